"""Evaluations that call a model: who can, who pays, and who is blamed when it fails."""

import itertools
import json
import textwrap
import threading
from datetime import timedelta
from functools import partial

import anyio
import pytest

import orchestrator
from evaluators.judge import evaluator
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation
from orchestrator.api.doctor import diagnose
from orchestrator.config.load import changed_run_spec, load_run_spec
from orchestrator.engine import outages
from orchestrator.engine.startup import models
from orchestrator.gateway import RetryPolicy
from orchestrator.gateway.budget import Budget
from orchestrator.gateway.errors import CallFailed, Halted
from orchestrator.usage import Charge, Usage
from tests.support.projects import fenced, solution
from tests.support.provider import Reply, ScriptedProvider

# It takes a failed call for a wrong answer, as a careless judge does.
ASK = """\
import json, os, urllib.request
def ask(text, timeout=None):
    body = {"messages": [{"role": "user", "content": f"ask {text}"}], "max_tokens": 600}
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps(body).encode(),
        {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
    )
    try:
        reply = json.load(urllib.request.urlopen(request, timeout=timeout))
    except OSError:
        return -1
    return int(reply["choices"][0]["message"]["content"].split()[0])
"""
TRIALS = "SELECT outcome, score FROM v_trials WHERE outcome IS NOT NULL ORDER BY trial"
STOP = "SELECT status, stop_reason FROM v_runs"
KEY = "the-real-key"


class Model:
    """Gives Workers their solutions in turn, and repeats to an evaluation the number it sends."""

    def __init__(self, solutions=(), tokens=1000):
        self.solutions = iter(solutions or map(fenced, itertools.count(1)))
        self.usage = {"prompt_tokens": tokens - 1, "completion_tokens": 1}
        self.trouble = lambda number: None

    def __call__(self, request):
        if request.is_probe:
            return self.trouble(None) or "OK"
        if not request.text.startswith("ask "):
            return next(self.solutions)
        number = int(request.text.split()[1])
        return self.trouble(number) or Reply(str(number), usage=self.usage)


def judge_asks(project, body="return ask(value)", **settings):
    project.judge(ASK + textwrap.dedent(body), **{"model_access": "judge", **settings})


def run(project, provider, count=1, **sections):
    workers = {"agent": "rewrite", "count": count, "trials": 1}
    return project.run(workers=workers, provider=provider, **sections)


@pytest.fixture
def judge_in_process(project, monkeypatch):
    """Return a function that makes a judge like `judge_asks`, without the cost of sandboxes.

    It scores the lowest answer to the numbers that `questions` gives for a solution's value.
    """

    async def ask(grant, number):
        body = {"messages": [{"role": "user", "content": f"ask {number}"}], "max_tokens": 600}
        try:
            async with grant.calling():
                reply = await grant.forward(grant.dialect.validate(body), None)
        except CallFailed:
            return -1
        return int(json.loads(reply)["choices"][0]["message"]["content"].split()[0])

    def install(questions=lambda value: [value], **settings):
        async def run_stages(self, tree, slot, inputs):
            value = int(tree["solution.py"].text.split()[-1])
            return Evaluation("valid", min([await ask(inputs.calls, n) for n in questions(value)]))

        monkeypatch.setattr(Evaluator, "_run_stages", run_stages)
        judge_asks(project, **settings)

    return install


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(models, "RetryPolicy", partial(RetryPolicy, first_delay=0.01))


def test_the_judge_has_its_own_model_in_every_evaluation(project, monkeypatch, judge_in_process):
    monkeypatch.setenv("JUDGE_KEY", KEY)
    body = f"""
        assert {KEY!r} not in str(os.environ) and os.environ["SLA_MODEL"] == "small"
        return ask(value + 1)
    """
    judge_asks(project, body, holdout=True)
    has_access = "5 + 100 * ('OPENAI_API_KEY' in __import__('os').environ)"
    with ScriptedProvider(Model([fenced(f"{has_access} # 5")])) as provider:
        own = {"name": "small", "base_url": provider.base_url, "api_key_env": "JUDGE_KEY"}
        own["prices"] = {"input": 2, "output": 2}
        run(project, provider, judge={"model": own}, budget={"tokens": "1M", "trials": 1})
        assert project.rows(TRIALS) == [("kept", 6)]
        judge_in_process(lambda value: [value + 1])
        assert orchestrator.verify("r", rounds=6, db=project.db).change == pytest.approx(5)
        judge_in_process(lambda value: [value + 2])
        orchestrator.rescore("r", db=project.db)
    assert project.column("SELECT best_score FROM v_runs") == [7]

    asked = [request for request in provider.requests if request.text.startswith("ask ")]
    assert {(r.body["model"], r.headers["authorization"]) for r in asked} == {
        ("small", f"Bearer {KEY}")
    }
    measured = project.column("SELECT metrics FROM v_measurements")
    assert measured == ['{"model_tokens": 1000}'] * len(asked)
    judge_calls = (
        "SELECT sum(tokens), sum(usd) FROM v_calls WHERE role = 'judge' AND model = 'small'"
    )
    assert project.rows(judge_calls) == [(1000 * len(asked), pytest.approx(0.002 * len(asked)))]
    assert project.column("SELECT tokens FROM v_runs") == [provider.tokens_served]
    assert project.column("SELECT role FROM v_contexts") == ["worker"]


def test_a_candidate_can_call_the_model_up_to_its_cap(project):
    project.judge(
        "import os\nassert 'OPENAI_API_KEY' not in os.environ\nreturn value",
        "constraints: {model_tokens: {max: 1500}}",
        model_access="candidate",
        model_tokens=5000,
    )
    calls = ["ask(3)", "ask(4) + ask(4)", "sum(max(ask(9), 0) for _ in range(50))"]
    replies = [f"```python\n{ASK}{solution(each)}```" for each in calls]
    with ScriptedProvider(Model(replies)) as provider:
        run(project, provider, budget={"tokens": "1M", "trials": 3})
    assert project.rows(TRIALS) == [("kept", 3), ("invalid", None), ("failed", None)]
    assert "model_tokens is 5,000" in project.column("SELECT detail FROM v_trials")[-1]
    assert 1 < sum(request.text == "ask 9" for request in provider.requests) <= 5


@pytest.mark.parametrize("budget", [{"tokens": 24_000}, {"usd": 0.024}], ids=["tokens", "usd"])
def test_enough_is_kept_to_score_the_last_candidates(project, budget, judge_in_process):
    judge_in_process(holdout=True)
    with ScriptedProvider(Model()) as provider:
        model = {"prices": {"input": 1, "output": 1}, "max_output_tokens": 600}
        run(project, provider, count=2, budget=budget, model=model)
    assert project.rows(STOP) == [("finished", *budget)]
    written = sum(not request.text.startswith("ask ") for request in provider.requests)
    assert len(project.column("SELECT score FROM v_trials WHERE score > 0")) == written > 1
    assert None not in project.column("SELECT holdout_score FROM v_progress")
    assert provider.tokens_served <= 24_000


def test_enough_is_kept_for_duels_and_the_verification(project, judge_in_process):
    judge_in_process(lambda value: [value + 1], noisy=True, max_repeats=2)
    costly = (
        Reply(fenced(n), usage={"prompt_tokens": 1, "completion_tokens": 19_000}) for n in (1, 2)
    )
    with ScriptedProvider(Model(costly)) as provider:
        verify, model = {"auto": True, "rounds": 6}, {"max_output_tokens": 20_000}
        run(project, provider, budget={"tokens": 50_000}, verify=verify, model=model)
    assert (project.rows(STOP), project.rows(TRIALS)) == ([("finished", "tokens")], [("kept", 2)])
    assert project.column("SELECT count(*) FROM v_measurements WHERE purpose = 'verify'") == [12]


def test_submissions_are_paid_for_where_only_the_judge_has_a_model(project, judge_in_process):
    judge_in_process(submissions=1)
    code = "submit(current() + 2); os.system('~/submit'); submit(current() - 1)"
    with ScriptedProvider(Model()) as provider:
        workers = project.agent("worker", code, count=1)
        own = {"name": "small", "base_url": provider.base_url}
        project.run(workers=workers, judge={"model": own}, budget={"tokens": 10_500})
    assert project.rows(STOP) == [("finished", "tokens")]
    assert project.rows(TRIALS) == [("kept", 2), ("kept", 4)]
    assert project.column("SELECT DISTINCT role FROM v_calls") == ["judge"]


def test_a_candidate_that_the_budget_cannot_score_waits_for_a_resume(project, judge_in_process):
    judge_in_process(lambda value: [value] * (1 + 20 * value))
    with ScriptedProvider(Model()) as provider:
        run(project, provider, budget={"tokens": 15_000, "trials": 1})
        assert project.rows(STOP) == [("paused", "unscored")]
        assert project.rows(TRIALS) == []
        assert provider.tokens_served <= 15_000
        project.resume("budget.tokens=100k")
    assert project.rows(TRIALS) == [("kept", 1)]


def test_a_reply_that_the_budget_cuts_short_gives_no_verdict(project, judge_in_process):
    judge_in_process()
    model = Model()
    model.trouble = lambda number: Reply("0 " + "word " * 450)
    with ScriptedProvider(model) as provider:
        run(project, provider, budget={"tokens": 1620})
    assert project.rows(STOP) == [("paused", "unscored")]
    assert len(provider.requests) == 1
    assert project.rows("SELECT * FROM v_measurements") == []


def test_a_reply_that_the_evaluation_s_cap_cuts_short_is_not_scored(project, judge_in_process):
    judge_in_process(model_tokens=1620)
    model = Model()
    model.trouble = lambda number: Reply("1 " + "word " * 450) if number else None
    with ScriptedProvider(model) as provider:
        run(project, provider, budget={"tokens": "1M", "trials": 1})
    assert project.rows(TRIALS) == [("failed", None)]
    assert "model_tokens is 1,620" in project.column("SELECT detail FROM v_trials")[0]


def test_a_slow_model_takes_none_of_the_timeout(project):
    judge_asks(project, timeout="3s")
    model = Model()
    model.trouble = lambda number: Reply("1", delay=3.5) if number else None
    with ScriptedProvider(model) as provider:
        run(project, provider, budget={"tokens": "1M", "trials": 1})
    assert project.rows(TRIALS) == [("kept", 1)]


@pytest.mark.parametrize(
    "failure",
    [Reply("busy", status=503, headers={"retry-after": "2"}), Reply("1", delay=2)],
    ids=["outage", "silence"],
)
def test_a_call_that_the_judge_gives_up_on_decides_nothing(project, quick_retries, failure):
    judge_asks(project, "return ask(value, timeout=1.5 if value else None)")
    model, failures = Model(), iter([failure])
    model.trouble = lambda number: next(failures, None) if number else None
    with ScriptedProvider(model) as provider:
        run(project, provider, budget={"tokens": "1M", "trials": 1})
    assert project.rows(TRIALS) == [("kept", 1)]


def candidates_ask(project, sources, trouble, **settings):
    project.judge("return value", **settings)
    model = Model([f"```python\n{ASK}{each}```" for each in sources])
    model.trouble = trouble
    with ScriptedProvider(model) as provider:
        run(project, provider, budget={"tokens": "1M", "trials": len(sources)})
    return [request.text for request in provider.requests if request.text.startswith("ask ")]


def test_a_candidate_cannot_void_its_evaluation_by_dropping_a_call(project):
    # The dropped call is charged, so the second candidate also uses up its tokens.
    sources = [
        solution("10 + ask(1, timeout=1.5)"),
        solution("ask(2, timeout=1.5) + ask(3) + ask(4)"),
    ]
    slow = {1: Reply("1", delay=3), 2: Reply("2", delay=3)}
    asked = candidates_ask(project, sources, slow.get, model_access="both", model_tokens=2600)
    assert asked.count("ask 2") == 1
    assert project.rows(TRIALS) == [("kept", 9), ("failed", None)]


def test_a_candidate_is_not_blamed_for_a_call_that_it_drops_in_an_outage(project, quick_retries):
    failures = iter([Reply("busy", status=503, headers={"retry-after": "2"})])
    sources = [solution("ask(0) + ask(1, timeout=1.5)")]
    candidates_ask(project, sources, lambda n: n and next(failures, None), model_access="candidate")
    assert project.rows(TRIALS) == [("kept", 1)]


def test_waiting_for_the_model_gives_a_candidate_no_more_time_to_compute(project, monkeypatch):
    monkeypatch.setattr(evaluator, "usable_cores", lambda: 0.3)  # so 0.9 s of a processor in all
    busy = """\
import threading, time
threading.Thread(target=lambda: [ask(2) for _ in range(9)], daemon=True).start()
time.sleep(3)
while time.process_time() < 1.2: pass
"""
    sources = [solution("ask(1)"), busy + solution(2)]
    slow = {number: Reply(str(number), delay=3.5) for number in (1, 2)}
    candidates_ask(project, sources, slow.get, model_access="candidate", timeout="3s")
    assert project.rows(TRIALS) == [("kept", 1), ("failed", None)]
    assert "no extra time to compute" in project.column("SELECT detail FROM v_trials")[-1]


def test_a_refused_key_pauses_the_run_at_the_seed_or_later(project, judge_in_process):
    judge_in_process()
    model, refusal = Model(), Reply("invalid api key", status=401)
    with ScriptedProvider(model) as provider:
        model.trouble = lambda number: refusal
        run(project, provider, budget={"tokens": "1M", "trials": 1})
        assert project.rows(STOP) == [("paused", "provider")]
        model.trouble = lambda number: refusal if number else None
        project.resume()
        assert (project.rows(STOP), project.rows(TRIALS)) == ([("paused", "provider")], [])
        model.trouble = lambda number: None
        project.resume()
    assert project.rows(TRIALS) == [("kept", 1)]


def test_a_pause_does_not_wait_out_an_outage(project, monkeypatch, judge_in_process):
    monkeypatch.setattr(outages, "PATIENCE_WHEN_STOPPING", timedelta(0))
    judge_in_process()
    model, once = Model(), iter([True])

    def go_down(number):
        if number and next(once, False):
            threading.Thread(
                target=orchestrator.pause, args=["r"], kwargs={"db": project.db}
            ).start()
        return None if number == 0 else Reply("down", status=503)

    model.trouble = go_down
    with ScriptedProvider(model) as provider:
        run(project, provider, budget={"tokens": "1M", "trials": 1})
    assert (project.rows(STOP), project.rows(TRIALS)) == ([("paused", "user")], [])


def test_the_doctor_calls_the_judge_s_model_only_if_live(project):
    judge_asks(project)
    workers = project.agent("idle", "", count=1)
    with ScriptedProvider(Model()) as provider:
        own = {"name": "small", "base_url": provider.base_url, "prices": {"input": 3, "output": 4}}
        config = project.configure(workers=workers, judge={"model": own}, budget={"usd": 5})
        found = {each.check: each for each in diagnose(config, db=project.db).findings}
    assert provider.requests == []
    assert (found["judge"].status, "--live" in found["judge"].detail) == ("skipped", True)
    assert "small: $3 in, $4 out" in found["prices"].detail
    assert "an evaluation with small, 100,000 tokens" in found["budget"].detail


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"budget": {"trials": 1}}, "set `model` or `judge.model`"),
        ({"judge": {"model": "vllm/a"}, "budget": {"trials": 1}}, "budget.tokens"),
    ],
)
def test_settings_that_cannot_work_are_refused(project, sections, cause):
    judge_asks(project)
    config = project.configure(
        workers=project.agent("idle", ""), **{"budget": {"tokens": 9}, **sections}
    )
    with pytest.raises(orchestrator.InputError, match=cause):
        load_run_spec(config)


def test_a_run_keeps_its_judge_s_model(project):
    judge_asks(project)
    config = project.configure(workers={"agent": "rewrite"}, model="vllm/a", budget={"tokens": 9})
    change = partial(changed_run_spec, load_run_spec(config))
    assert change(["model.name=b"]).config.judge.model.name == "a"
    moved = "http://127.0.0.1:1/v1"
    assert change([f"model.base_url={moved}"]).config.judge.model.base_url == moved
    for override in ("judge.model.name=b", "judge.model.temperature=1"):
        with pytest.raises(orchestrator.InputError, match="a run keeps a as it is"):
            change([override])


@pytest.mark.anyio
async def test_an_agent_that_waits_for_room_does_not_hold_up_the_judge():
    halts = []
    budget = Budget(1000, 0, halts.append)
    budget.keep_for_scoring(400, 0)
    first = await budget.reserve(Usage(500))

    async def second_agent():
        with pytest.raises(Halted, match="400 are kept for scoring"):
            await budget.reserve(Usage(500))

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(second_agent)
        await anyio.wait_all_tasks_blocked()
        for held in (await budget.reserve(Usage(100), is_judge=True), first):
            budget.settle(held, Charge(held.usage))
    assert (len(halts), budget.closed) == (1, False)
    last = await budget.reserve(Usage(400), is_judge=True)
    budget.settle(last, last)
    with pytest.raises(Halted):
        await budget.reserve(Usage(1), is_judge=True)
