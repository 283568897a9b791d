"""A whole run of eight Workers against a provider that fails in spells, a third of the time."""

import itertools
import random
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, replace

from orchestrator.gateway.retrier import PROBE_OUTPUT_TOKENS
from tests.support.agent_clis import MODELS, Cli
from tests.support.projects import is_advisor, plan
from tests.support.provider import Reply, ScriptedProvider

WORKERS = 8
BUDGET = 500_000_000
# In seconds, at a pace of 1.
SPELL = (30, 120)
REPLY = (1, 5)
IDLE_TIMEOUT = 20
FAULTS = ("overload", "overload under 200", "5xx", "rate limit", "reset", "silent", "cut")


class Storm:
    """The provider's script. Every call that arrives in a spell gets one of `FAULTS` at random.

    Each spell follows a calm of twice its length. Otherwise a Worker makes `steps` commands that
    each add about 5,000 tokens to its conversation and raise its score.
    """

    def __init__(self, seed, pace, steps, shell_call):
        self.faults = Counter()
        self.spells = 0
        self.idle_timeout = max(IDLE_TIMEOUT * pace, 3)
        self._pace, self._steps, self._shell_call = pace, steps, shell_call
        self._lengths, self._random = random.Random(seed), random.Random(-seed)
        self._scores = itertools.count(1)
        self._lock = threading.Lock()
        self._spell_begins = self._spell_ends = None

    def __call__(self, request):
        with self._lock:
            reply = self._answer(request)
            return self._fail(reply) if self._is_in_a_spell() else reply

    def _is_in_a_spell(self):
        now = time.monotonic()
        self._spell_ends = self._spell_ends or now
        while now >= self._spell_ends:
            length = self._lengths.uniform(*SPELL) * self._pace
            self._spell_begins = self._spell_ends + 2 * length
            self._spell_ends = self._spell_begins + length
            self.spells += 1
        return now >= self._spell_begins

    def _answer(self, request):
        delay = self._random.uniform(*REPLY) * self._pace
        if request.is_probe:
            return Reply("OK.", delay=delay / 5)
        if is_advisor(request):
            return Reply(plan(*(f"idea-{n}" for n in range(WORKERS))), delay=delay)
        if len(request.tool_results) >= self._steps:
            return Reply("I raised the value.", delay=delay)
        command = f"echo 'def value(): return {next(self._scores)}' > solution.py; seq 4200"
        return Reply("Next. " * 300, [self._shell_call(command)], delay=delay)

    def _fail(self, reply):
        pick = self._random.choice
        fault = pick(FAULTS)
        self.faults[fault] += 1
        match fault:
            case "overload":
                return Reply("Overloaded", status=529)
            case "overload under 200":
                return Reply("Overloaded", error=pick(["overloaded_error", "server_error"]))
            case "5xx":
                status = pick([500, 502, 503, 504])
                return Reply("Try again", status=status, delay=reply.delay * (status == 504))
            case "rate limit":
                wait = pick([0, 1, 10]) * self._pace
                return Reply("Slow down", status=429, headers={"retry-after": str(wait)})
            case "reset":
                return replace(reply, reset=True)
            case "cut":
                return replace(reply, cut=True)
        end_of_silence = threading.Event()
        timer = threading.Timer(3 * self.idle_timeout, end_of_silence.set)
        timer.daemon = True
        timer.start()
        return replace(reply, hold=end_of_silence, cut=True)


@dataclass(frozen=True)
class StormResult:
    """What a run through a storm did, and what it cost."""

    storm: Storm
    outcomes: dict
    calls: int
    tokens: int
    served: int
    estimated: int
    estimated_calls: int  # other than probes


def run_through_a_storm(project, *, agent, seed, trials, pace=1, steps=12):
    """Run a search to its end, and assert that the storm cost it nothing but time and estimates."""
    if agent == "builtin":
        role = {"agent": agent, "trim": 0}  # the script counts steps, which a trim would hide
        apis = ["anthropic", "openai-responses", "openai-chat"]
        storm = Storm(seed, pace, steps, lambda command: ("shell", {"command": command}))
        models = [{"api": api, "name": "scripted"} for api in apis]
    else:
        cli = Cli(agent)
        role, models = cli.role, [MODELS[agent]]
        storm = Storm(seed, pace, steps, cli.agent.shell_call)
    with ScriptedProvider(storm) as provider:
        provider.requests = deque(maxlen=0)  # they would fill the memory
        models = [{**model, "base_url": provider.base_url} for model in models]
        status = project.run(
            advisor={"agent": "builtin", "model": models[0]},
            workers={**role, "count": WORKERS, "models": models},
            gateway={"idle_timeout": storm.idle_timeout},
            budget={"tokens": BUDGET, "trials": trials},
        )

    assert (status.status, status.stop_reason) == ("finished", "trials"), status.stop_detail
    lost = "SELECT detail FROM v_trials WHERE outcome IN ('error', 'interrupted')"
    assert project.column(lost) == []
    assert status.unplanned_epochs == 0
    assert provider.tokens_served <= status.tokens <= BUDGET
    estimates = project.rows("SELECT tokens, output_tokens FROM v_calls WHERE estimated")
    result = StormResult(
        storm,
        status.outcomes,
        calls=project.column("SELECT count(*) FROM v_calls")[0],
        tokens=status.tokens,
        served=provider.tokens_served,
        estimated=sum(tokens for tokens, _ in estimates),
        estimated_calls=sum(output > PROBE_OUTPUT_TOKENS for _, output in estimates),
    )
    assert result.estimated_calls <= WORKERS * storm.spells, "more than the calls in flight"
    return result
