"""One run of deterministic agents, killed and resumed until it finishes."""

import random
import re
import signal
import time
from dataclasses import dataclass

from sandbox import remove_folder
from tests.crash import agents
from tests.crash.gains import GainLog
from tests.crash.state import State
from tests.support.projects import TASK, Project, wait_until
from tests.support.provider import ScriptedProvider

AMPLE_TOKENS = 10_000_000
_SHARE_IN_START_UP = 0.25
_PATIENCE_SECONDS = 300
_PAUSED = 3
_STARTED = re.compile(r"\bevent=seed\b")


@dataclass(frozen=True)
class Pace:
    """How long an undisturbed run took, so that kills spread alike on fast and slow machines."""

    start_up: float
    epoch: float


@dataclass(frozen=True)
class Result:
    state: State
    kills: list[set[str]]  # the phases that each one fell in
    pace: Pace | None  # if there was no kill
    gains_kept: list[float]  # for how long each had stood when a kill or an edit came
    gains_lost: list[float]


def run_to_the_end(
    launch,
    folder,
    db,
    scratch,
    *,
    seed,
    budget,
    pace=None,
    most_kills=0,
    schedule="barrier",
    long=False,
):
    """Check every promise after each kill, and again at the end.

    Half of the kills also delete the scratch folder. With `long`, trials take many checkpoints.
    Without a `pace`, a kill comes as soon as there is one.
    """
    project, chance = Project(folder, db, scratch), random.Random(seed)
    budget = {"tokens": AMPLE_TOKENS, **budget}
    state, kills = State(), []
    project.judge(agents.JUDGE)
    project.write("task/task.yaml", TASK.replace("[solution.py]", "[solution.py, bonus*]"))
    for worker in range(1, agents.WORKERS + 1):
        project.write(f"task/seed/bonus{worker}", "")
    workers = project.agent("w", agents.WORKER, count=agents.WORKERS, trials=agents.TRIALS)
    if long:
        workers |= project.agent("w", agents.LONG_WORKER, checkpoint=agents.CHECKPOINT_SECONDS)
    gains, stored = GainLog(), []
    with ScriptedProvider(gains.watching(agents.script(seed))) as provider:
        config = project.configure(
            advisor={"agent": "builtin"},
            workers=workers,
            provider=provider,
            model={"max_output_tokens": 600},
            budget=budget,
            search={"schedule": schedule},
        )
        arguments = ["run", str(config), "--name", "r", "--resume", "--db", db]
        while True:
            daemon = launch(arguments, {"SLA_SCRATCH": str(scratch)}, folder / "log")
            try:
                if len(kills) < most_kills and pace is None:
                    wait_until(lambda: project.has_rows("SELECT 1 FROM checkpoint_files"))
                elif len(kills) < most_kills:
                    _wait_for_a_random_moment(daemon, chance, pace)
                else:
                    start_up = _wait(daemon, _PATIENCE_SECONDS, for_start=True)
                    search = _wait(daemon, _PATIENCE_SECONDS)
                    assert not daemon.alive, f"the run hangs:\n{daemon.output}"
            finally:
                gains.note_kill()
                status, survivors = daemon.kill()
            assert status in (0, _PAUSED, -signal.SIGKILL), daemon.output
            assert not survivors, f"processes were left: {survivors}"

            earlier, state = state, State(db)
            state.check_keeps(earlier)
            announced = state.check_holds_what_was_announced(daemon.output)
            state.check_counts_once(schedule)
            state.check_ledger(provider.tokens_served, budget["tokens"])
            if status != -signal.SIGKILL:
                assert status == 0 or state.runs[0].stop_reason == "estimated", daemon.output
                break
            kills.append(state.phases(earlier))
            stored += state.checkpointed_gains() if long else []
            if len(kills) % 2:
                for left in scratch.iterdir():
                    remove_folder(left)

    assert announced or kills, f"the log was not understood:\n{daemon.output}"
    assert all(trial.outcome for trial in state.trials), "a trial was left running"
    assert all(offer.outcome for offer in state.offers), "a merge was left unscored"
    assert all(call.settled_seq for call in state.calls), "a reservation was left open"
    assert list(scratch.iterdir()) == [], "scratch folders were left"
    assert not state.checkpoint_files, "checkpoints were left"
    scores = {trial.id: trial.score for trial in state.trials if trial.outcome == "kept"}
    assert all(scores.get(t, 0) >= gain for t, gain in stored), "a checkpoint's gain was lost"
    kept, lost = gains.ages(state)
    pace = None if most_kills else Pace(start_up, search / len(state.epochs))
    return Result(state, kills, pace, kept, lost)


def _wait_for_a_random_moment(daemon, chance, pace):
    if chance.random() < _SHARE_IN_START_UP:
        _wait(daemon, chance.uniform(0, pace.start_up))
    else:
        _wait(daemon, _PATIENCE_SECONDS, for_start=True)
        _wait(daemon, chance.uniform(0, pace.epoch))


def _wait(daemon, seconds, for_start=False):
    """Return the time waited, which is less if the daemon exits."""
    began = time.monotonic()
    while daemon.alive and (left := began + seconds - time.monotonic()) > 0:
        if for_start and _STARTED.search(daemon.output):
            break
        time.sleep(min(left, 0.02))
    return time.monotonic() - began
