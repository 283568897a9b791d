"""When a cheat gets through: disqualify, rescore, and the task's bound."""

import json
import random
import threading
from itertools import count

import pytest

import orchestrator
from orchestrator import InputError
from tests.engine.test_resume import start_run
from tests.support.projects import fenced, wait_until
from tests.support.provider import Reply, ScriptedProvider

SCORES = "SELECT score FROM v_candidates ORDER BY candidate"
CURVE = "SELECT best_score FROM v_progress ORDER BY 1"
MENDED = (
    'return {"valid": value < 1000, "score": value * 2, "feedback": "too large" * (value > 99)}'
)


def with_a_cheat(project):
    """Worker 1 goes 1, 7777, 7778; Worker 2 restarts from the cheat in epoch 2."""
    advisor = project.agent("advisor", 'plan("a", "b" if epoch == 1 else "c")')
    script = "submit(7777 if (epoch, worker, trial) == (1, 1, 2) else current() + worker)"
    workers = project.agent("worker", script, count=2, trials=2)
    return project.run(advisor=advisor, workers=workers, budget={"epochs": 2})


def advisor_context(project, epoch):
    return project.column(
        f"SELECT text FROM v_contexts WHERE role = 'advisor' AND epoch = {epoch}"
    )[0]


def test_disqualifying_removes_descendants_and_rewinds_lanes(project_on_each_db):
    project = project_on_each_db
    assert with_a_cheat(project).best_score == 7781
    [cheat] = project.column("SELECT candidate FROM v_candidates WHERE score = 7777")
    said = project.sla("disqualify", "r", cheat, "--reason", "hard-coded").stdout

    assert "and 4 that" in said
    assert min(project.column("SELECT score FROM v_candidates WHERE disqualified")) == 7777
    assert max(project.column(CURVE)) == project.column("SELECT best_score FROM v_runs")[0] == 4
    status = project.resume("budget.epochs=3")
    # Worker 1 goes on from its own last honest candidate, and Worker 2 from the honest best.
    assert [lane.score for lane in status.lanes] == [1 + 2, 4 + 4]
    told = advisor_context(project, 3)
    assert "disqualified" in told
    assert "777" not in told
    assert "778" not in told
    assert "hard-coded" not in told


def test_the_seed_and_unknown_candidates_cannot_be_disqualified(project):
    before = with_a_cheat(project)
    for candidate, cause in [("seed", "seed cannot"), (99, "no candidate")]:
        with pytest.raises(InputError, match=cause):
            orchestrator.disqualify("r", candidate, db=project.db)
    assert project.resume() == before


def test_disqualifying_a_live_run_also_catches_work_in_flight_and_copies(project):
    release, replies = threading.Event(), iter([5000, 5001, 5000, 3])

    def script(request):
        value = next(replies)
        return Reply(fenced(value), hold=release if value == 5001 else None)

    with ScriptedProvider(script) as provider:
        daemon = start_run(project, provider, trials=3)
        wait_until(lambda: len(provider.requests) == 2)
        assert "best is now candidate 0" in orchestrator.disqualify("r", "best", db=project.db)
        release.set()
        daemon.communicate()
    outcomes = project.column("SELECT outcome FROM v_trials ORDER BY trial")
    assert outcomes == ["kept", "interrupted", "invalid", "kept"]
    assert project.column(CURVE) == [0, 3]


def test_a_run_that_a_cheat_ended_can_go_on(project):
    workers = project.agent("worker", "submit([500, 60, 120][epoch - 1])", count=1, trials=1)
    assert project.run(workers=workers, budget={"target": 100}).best_score == 500
    orchestrator.disqualify("r", "best", db=project.db)
    assert project.resume().best_score == 120


def test_rescoring_applies_a_new_judge_and_keeps_the_old_scores(project_on_each_db):
    project = project_on_each_db
    with_a_cheat(project)
    old = project.rows("SELECT judge_version, candidate, score FROM v_measurements")
    assert "has already" in project.sla("rescore", "r", status=2).stderr
    project.judge(MENDED)
    assert "best is now" in json.loads(project.sla("rescore", "r", "--json").stdout)["result"]

    assert set(old) < set(
        project.rows("SELECT judge_version, candidate, score FROM v_measurements")
    )
    assert project.column("SELECT count(DISTINCT judge_version) FROM v_measurements") == [2]
    assert sorted(s for s in project.column(SCORES) if s is not None) == [0, 2, 4, 8]
    assert project.rows("SELECT status, best_score FROM v_runs") == [("finished", 8)]
    assert project.resume("budget.epochs=3").best_score == 16
    told = advisor_context(project, 3)
    assert "too large" in told
    assert "778" not in told


def test_a_mended_judge_that_crashes_changes_nothing(project):
    before = with_a_cheat(project)
    project.judge("return undefined_name")
    with pytest.raises(InputError, match="undefined_name"):
        orchestrator.rescore("r", db=project.db)
    assert project.resume() == before


def test_a_live_run_takes_up_a_new_judge_between_trials(project):
    release, calls = threading.Event(), count(1)

    def script(request):
        call = next(calls)
        return Reply(fenced([5000, 2, 3][call - 1]), hold=release if call == 2 else None)

    with ScriptedProvider(script) as provider:
        daemon = start_run(project, provider, trials=3)
        wait_until(lambda: len(provider.requests) == 2)
        project.judge(MENDED)
        assert "is live" in orchestrator.rescore("r", db=project.db)
        assert any("fixed judge" in line for line in daemon.stderr)
        release.set()
        daemon.communicate()
    assert (daemon.returncode, project.column(SCORES)) == (0, [0, None, 4, 6])


def test_rescoring_a_noisy_task_confirms_the_new_best(project):
    with_a_cheat(project)
    project.judge("return value % 100 + random.gauss(0, 0.01)", noisy=True)
    orchestrator.rescore("r", db=project.db)
    status = project.resume()
    assert round(status.best_score) == 81
    assert status.best_repeats >= 4


def test_a_score_past_the_bound_is_held_until_a_person_approves(project_on_each_db):
    project = project_on_each_db
    project.judge("return value", top="bound: 100")
    workers = project.agent("worker", "submit([100, 4321, 7][trial - 1])", count=1)
    status = project.run(workers=workers, budget={"epochs": 1, "target": 200})

    assert (status.best_score, status.held, status.outcomes["held"]) == (100, [2], 1)
    assert project.column(SCORES) == [0, 100, None, 7]
    assert "4321" not in "".join(project.column("SELECT text FROM v_contexts"))
    assert "sla approve" in project.sla("status", "r").stdout
    with pytest.raises(InputError, match="not held"):
        orchestrator.approve("r", 1, db=project.db)
    project.sla("approve", "r", 2)
    status = project.resume()
    assert (status.best_score, status.held) == (4321, [])


def test_a_revision_promotes_no_loser_of_a_duel(project, monkeypatch):
    monkeypatch.setattr("secrets.randbits", random.Random(3).getrandbits)
    judge = "return value + random.Random(candidate.seed).gauss(0, 1)"
    project.judge(judge, noisy=True)
    script = 'submit({9: 1000, 10: -50}.get(trial, f"0 # {trial}"))'
    project.run(workers=project.agent("worker", script, count=1, trials=10), budget={"epochs": 1})
    [seed] = project.column("SELECT score FROM v_candidates WHERE candidate = 0")
    lucky = f"SELECT 1 FROM v_candidates WHERE repeats > 0 AND score > {seed} AND score < 9"
    assert project.has_rows(lucky)
    assert "best is now candidate 0" in orchestrator.disqualify("r", "best", db=project.db)


def test_disqualifying_the_cheat_that_is_ending_a_live_run_lets_it_go_on(project):
    release, replies = threading.Event(), iter([(1, True), (1000, False), (600, False), (2, False)])

    def script(request):
        value, waits = next(replies)
        return Reply(fenced(value), hold=release if waits else None)

    with ScriptedProvider(script) as provider:
        workers = {"agent": "rewrite", "count": 2, "trials": 1}
        daemon = start_run(project, provider, workers, target=500)
        assert any("new best" in line for line in daemon.stderr)
        orchestrator.disqualify("r", "best", db=project.db)
        release.set()
        daemon.communicate()
    assert project.rows("SELECT stop_reason, best_score FROM v_runs") == [("target", 600)]


def test_an_unfinished_rescore_can_be_withdrawn(project):
    before = with_a_cheat(project)
    files = {path: path.read_text() for path in (project.folder / "task").rglob("*.*")}
    project.judge("__import__('time').sleep(30 * bool(value)); return 0")
    rescoring = project.start("rescore", "r")
    wait_until(
        lambda: project.column("SELECT count(DISTINCT judge_version) FROM v_measurements") == [2]
    )
    rescoring.terminate()
    rescoring.communicate()
    assert "rescore" in project.sla("status", "r").stdout

    for path, text in files.items():
        path.write_text(text)
    assert "withdrawn" in orchestrator.rescore("r", db=project.db)
    assert project.resume() == before


def test_a_rescore_holds_scores_without_telling_agents_and_approval_brings_a_holdout(project):
    with_a_cheat(project)
    judge = 'return {"score": value, "feedback": f"got {value}"}'
    project.judge(judge, top="bound: -1", holdout=True)
    with pytest.raises(InputError, match="past the task's `bound`"):
        orchestrator.rescore("r", db=project.db)
    project.judge(judge, top="bound: 100", holdout=True)
    assert "5 are held" in orchestrator.rescore("r", db=project.db)
    status = project.resume("budget.epochs=3")
    assert "777" not in advisor_context(project, 3)

    orchestrator.approve("r", status.held[0], db=project.db)
    assert project.resume().holdout_score == 7777


def test_narrowing_editable_removes_a_candidate_that_needs_a_forbidden_file(project):
    task = project.folder / "task/task.yaml"
    strict = task.read_text()
    task.write_text(strict.replace("[solution.py]", "['*']"))
    script = """open("table", "w").write("99"); submit("int(open('table').read())")"""
    assert (
        project.run(workers=project.agent("worker", script), budget={"trials": 1}).best_score == 99
    )
    task.write_text(strict)
    assert "best is now candidate 0" in orchestrator.rescore("r", db=project.db)
