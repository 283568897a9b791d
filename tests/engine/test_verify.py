"""`sla verify`, the verification at a run's end, and where their figure is quoted."""

import json
import os
import random
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import anyio
import pytest
from structlog.testing import capture_logs
from typer.testing import CliRunner

import orchestrator
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation
from orchestrator import InputError, RunSuspended
from orchestrator.cli import app
from orchestrator.search.duel import Duel
from tests.support.projects import fenced, solution, wait_until
from tests.support.provider import ScriptedProvider

pytestmark = pytest.mark.slow
VERIFYING = "FROM v_measurements WHERE purpose LIKE 'verify%'"


class QuickJudge:
    """Scores a solution's value with 1% noise and no sandbox, since rounds are many."""

    def __init__(self):
        self.rng = random.Random(0)
        self.before = None  # may give another evaluation, from the value and the options

    async def evaluate(self, tree, **options):
        scope = {}
        exec(tree["solution.py"].content, scope)
        value = scope["value"]()
        other = self.before and await self.before(value, **options)
        return other or Evaluation("valid", value * self.rng.gauss(1, 0.01))


@pytest.fixture
def judge(monkeypatch):
    judge = QuickJudge()
    monkeypatch.setattr(Evaluator, "evaluate", judge.evaluate)
    return judge


def search(project, values, seed=100, verify=None, trials=None, sandbox="none", **evaluator):
    project.write("task/seed/solution.py", solution(seed))
    project.judge("return value", **({"noisy": True} | evaluator))
    replies = iter(values)
    with ScriptedProvider(lambda request: fenced(next(replies))) as provider:
        return project.run(
            workers={"agent": "rewrite", "count": 1},
            provider=provider,
            verify=verify or {},
            sandbox={"kind": sandbox},
            budget={"tokens": "9M", "trials": trials or len(values)},
        )


def sla(project, *words, status=0):
    done = CliRunner().invoke(app, [*map(str, words), "--db", project.db])
    assert done.exit_code == status, done.output
    return done


def status_of(project, run="r"):
    with project.records() as records:
        return records.status(run)


def when_verifying(project, judge, act):
    """Call `act` once, in a verification's second round, and wait there to be cancelled."""

    async def before(value, **options):
        if project.column(f"SELECT count(*) {VERIFYING}") == [2]:
            judge.before = None
            await anyio.to_thread.run_sync(act)
            await anyio.sleep(60)

    judge.before = before


def test_a_noisy_run_ends_verified_and_quotes_that_until_it_is_stale(project_on_each_db, judge):
    project = project_on_each_db
    status = search(project, [110, 120])
    found = status.verification
    assert (status.status, found.candidate, found.rounds, found.wall) == ("finished", 2, 20, None)
    assert 0.17 < found.low < found.change < found.high < 0.23
    rounds = project.rows(
        f"SELECT count(*), min(candidate), max(candidate) {VERIFYING} GROUP BY seed"
    )
    assert rounds == [(2, 0, 2)] * 20
    assert project.rows("SELECT change, stale FROM v_verifications") == [(found.change, False)]

    words, folder = found.describe(), project.folder
    assert words in sla(project, "status", "r").stdout
    assert words in sla(project, "status").stdout
    exported = sla(project, "export", "r", folder / "out", "--git", "--json")
    assert words in exported.stderr
    assert json.loads(exported.stdout)["verification"]["low"] == found.low
    assert words in subprocess.check_output(["git", "log", "-1"], cwd=folder / "out", text=True)
    assert "`sla verify r 1`" in sla(project, "export", "r", "--patch", "--candidate", 1).stderr
    assert orchestrator.fork("r", name="now", db=project.db).verification == found
    assert orchestrator.fork("r", name="early", at_epoch=0, db=project.db).verification is None

    orchestrator.disqualify("r", 2, db=project.db)
    status = status_of(project)
    assert (status.best_candidate, status.verification) == (1, None)
    assert status.verification_note.startswith("not verified since the best")
    assert project.column("SELECT stale FROM v_verifications WHERE run = 'r'") == [True]
    with pytest.raises(InputError, match="candidate 2 is disqualified"):
        orchestrator.verify("r", 2, db=project.db)
    again = json.loads(sla(project, "verify", "r", "--rounds", 8, "--json").stdout)
    assert (again["candidate"], again["rounds"]) == (1, 8)
    assert again["change"] == status_of(project).verification.change == pytest.approx(0.1, abs=0.03)
    assert status_of(project).best_score == status.best_score


def test_an_interruption_leaves_nothing_and_a_new_best_or_judge_makes_it_stale(project, judge):
    status = search(project, [110], verify={"auto": False, "rounds": 6})
    when_verifying(project, judge, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(RunSuspended, match="nothing was verified"):
        orchestrator.verify("r", db=project.db)
    assert status_of(project) == status

    assert orchestrator.verify("r", db=project.db).rounds == 6
    orchestrator.offer("r", project.write("mine/solution.py", solution(150)).parent, db=project.db)
    assert status_of(project).verification is None
    assert orchestrator.verify("r", db=project.db) == status_of(project).verification
    project.judge("return value + 0", noisy=True)
    orchestrator.rescore("r", db=project.db)
    assert (status_of(project).best_candidate, status_of(project).verification) == (2, None)


@pytest.mark.parametrize("settles", [True, False])
def test_a_leader_that_proves_better_is_promoted_and_then_measured_afresh(
    project, judge, monkeypatch, settles
):
    wobble = cycle([2.2, -1.8])

    async def busy(value, **options):
        return Evaluation("valid", 100 + (next(wobble) if value > 100 else 0))

    judge.before = busy
    monkeypatch.setattr("orchestrator.engine.leaders._IDLE_SECONDS", 1e6)
    assert search(project, [104], verify={"auto": False}, max_repeats=2).best_candidate == 0
    judge.before = None
    # If it does not settle, only the verification's own rounds show that it is worth more.
    is_worth_more = property(lambda duel: settles and duel.verdict == "undecided")
    monkeypatch.setattr(Duel, "is_worth_idle_time", is_worth_more)
    with capture_logs() as lines:
        found = orchestrator.verify("r", rounds=12, db=project.db)
    assert lines[0]["event"].startswith("candidate 1 may beat the best, so the undecided duels")
    assert "`sla verify r 1` skips" in lines[0]["event"]
    assert (found.candidate, found.rounds, status_of(project).verification) == (1, 12, found)
    purposes = project.column("SELECT purpose FROM v_measurements ORDER BY measured_at")
    assert purposes[-25:] == ["repeat"] + ["verify"] * 24
    assert purposes.count("verify") == (24 if settles else 48)


def test_a_counted_run_is_verified_in_wall_time_too(project, judge):
    async def count(value, measure=None, **options):
        return Evaluation("valid", value if measure != "wall" else 1 + value / 100)

    judge.before = count
    found = search(project, [120], measure="instructions").verification
    assert (found.change, found.rounds) == (pytest.approx(0.2), 6)
    assert (found.wall.change, found.wall.rounds) == (pytest.approx(0.1), 20)
    assert "in wall time" in found.describe()


def test_an_unbeaten_seed_costs_no_measurement(project, judge):
    assert search(project, [50]).verification_note is None
    found = orchestrator.verify("r", db=project.db)
    assert (found.change, found.rounds) == (0, 0)
    assert project.column(f"SELECT count(*) {VERIFYING}") == [0]
    assert orchestrator.verify("r", 1, rounds=6, db=project.db).high < -0.4
    assert orchestrator.verify("r", "seed", rounds=6, db=project.db).rounds == 6
    assert status_of(project).verification is None
    with pytest.raises(InputError, match="give 6 to"):
        orchestrator.verify("r", rounds=5, db=project.db)


@pytest.mark.parametrize(("seed", "why"), [(0, "seed scores 0"), (None, "seed has no score")])
def test_a_seed_that_gives_no_fraction_is_named_as_the_cause(project, judge, seed, why):
    async def exact(value, **options):
        return Evaluation("invalid") if value is None else Evaluation("valid", value)

    judge.before = exact
    status = search(project, [5], seed=seed)
    assert (status.status, status.best_candidate, status.verification) == ("finished", 1, None)
    assert why in status.verification_note
    with pytest.raises(InputError, match=why):
        orchestrator.verify("r", db=project.db)


def test_a_failure_is_the_candidates_only_if_the_seed_passes(project, judge):
    status = search(project, [120], verify={"auto": False})
    assert "selection may flatter; `sla verify r`" in status.verification_note
    broken = {100, 120}

    async def fail(value, **options):
        return value in broken and Evaluation("invalid", feedback="no\x1b[2J data")

    judge.before = fail
    with pytest.raises(InputError, match="the seed had no score"):
        orchestrator.verify("r", db=project.db)
    assert status_of(project) == status

    broken.remove(100)
    said = sla(project, "verify", "r", status=1).stdout
    assert "not verified: candidate 1 was invalid in round 1: no\\x1b[2J data" in said
    assert status_of(project).verification.change is None
    judge.before = None
    orchestrator.verify("r", rounds=6, db=project.db)
    orchestrator.report(["r"], project.folder / "report.html", db=project.db)
    report = (project.folder / "report.html").read_text()
    assert "Verified change" in report
    assert "was invalid in round 1" in report


@pytest.mark.parametrize("how", ["ctrl-c", "stop", "time"])
def test_the_verification_at_the_end_can_be_cut_short(project, judge, how):
    acts = {
        "ctrl-c": lambda: os.kill(os.getpid(), signal.SIGINT),
        "stop": lambda: orchestrator.stop("r", db=project.db),
        "time": lambda: None,
    }
    when_verifying(project, judge, acts[how])
    status = search(project, [120], verify={"time": "0.5s" if how == "time" else "1h"})
    assert (status.status, status.stop_reason, status.verification) == ("finished", "trials", None)
    assert project.column(f"SELECT count(*) {VERIFYING}") <= [2]
    refusals = project.column("SELECT detail FROM v_events WHERE kind = 'verify-refused'")
    assert ["verify.time allowed" in each for each in refusals] == [True] * (how == "time")


def test_a_live_run_verifies_while_it_works_and_a_pause_verifies_nothing(project, judge):
    may_go_on = []

    def values():
        yield 120
        wait_until(lambda: may_go_on)
        yield 150

    with ThreadPoolExecutor() as pool:
        running = pool.submit(search, project, values(), trials=9)
        wait_until(lambda: project.has_rows("SELECT 1 FROM v_trials WHERE trial = 2"))
        assert orchestrator.verify("r", rounds=6, db=project.db).candidate == 1
        assert status_of(project).status == "running"
        orchestrator.pause("r", db=project.db)
        may_go_on.append(True)
    status = running.result()
    assert (status.status, status.best_candidate, status.verification) == ("paused", 2, None)
    assert orchestrator.verify("r", rounds=6, db=project.db).candidate == 2
    assert status_of(project).status == "paused"


def test_a_task_that_is_not_noisy_is_verified_only_on_request_with_the_real_judge(project):
    assert search(project, [125], sandbox="auto", noisy=False).verification_note is None
    found = json.loads(sla(project, "verify", "r", "--json").stdout)
    assert [found[key] for key in ("low", "change", "high")] == pytest.approx([0.25] * 3)
    assert found["rounds"] == 6
    sla(project, "report", "r", "-o", project.folder / "report.html")
    assert '+25.0%<dd class="note">no spread' in (project.folder / "report.html").read_text()


def test_a_task_that_is_not_noisy_has_no_leaders(project, judge):
    async def exact(value, **options):
        return Evaluation("valid", value)

    judge.before = exact
    search(project, [90], noisy=False)  # a lane retains its first valid candidate
    assert project.column("SELECT outcome FROM v_trials") == ["kept"]
    assert orchestrator.verify("r", db=project.db).rounds == 0
    assert not project.rows("SELECT 1 FROM v_duels")
