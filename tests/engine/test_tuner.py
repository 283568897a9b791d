"""Whole runs in which the harness tunes the constants that a Worker has marked."""

import json
from dataclasses import replace

import pytest

import orchestrator
from orchestrator.api.control import disqualify
from orchestrator.api.run import fork
from orchestrator.config.search import SearchConfig
from orchestrator.engine.scorer import Scorer
from tests.support.projects import is_advisor, plan
from tests.support.provider import ScriptedProvider

ONE_EPOCH = {"budget": {"epochs": 1}}
TUNED = "SELECT score FROM v_candidates WHERE origin = 'tuning' AND run = 'r' ORDER BY candidate"


def program(mark, start=0, body="return K"):
    return f"K = {start}  # sla-tune: {mark}\ndef value():\n    {body}\n"


def marker(project, text, then=""):
    """Return Workers that write this program in their first trial, and change nothing later."""
    code = f"if epoch == 1:\n    open('solution.py', 'w').write({text!r})\n{then}"
    return project.agent("w", code, count=1, trials=1)


def steps(project, run="r"):
    rows = project.rows(f"SELECT setting, status FROM v_tuning WHERE run = '{run}' ORDER BY step")
    return [(*json.loads(setting).values(), status) for setting, status in rows]


def test_the_winner_is_a_candidate_and_the_advisor_hears_of_it(project):
    project.judge("return value + 100 * (candidate.split == 'holdout')", holdout=True)
    text = program("0..4", 1, "return 1 / (K - 2) and K") + "BAD = 1  # sla-tune: 9..1\n"

    def answer(request):
        return plan("mark") if is_advisor(request) else f"```python\n{text}```"

    with ScriptedProvider(answer) as provider:
        workers, budget = {"agent": "rewrite", "count": 1, "trials": 1}, {"tokens": "1M"}
        project.run(
            advisor={"agent": "builtin"},
            workers=workers,
            provider=provider,
            search={"tune": 9},
            budget=budget | {"epochs": 2},
        )
    assert sorted(steps(project)) == [(0, "valid"), (2, "failed"), (3, "valid"), (4, "valid")]
    query = (
        "SELECT label, origin, parent, score, holdout_score FROM v_candidates ORDER BY candidate"
    )
    assert project.rows(query)[:3] == [
        ("seed", "seed", None, 0, 100),
        ("1.1.1", "worker", 0, 1, 101),
        ("1.0.1", "tuning", 1, 4, 104),
    ]
    assert project.rows("SELECT best_candidate, trials FROM v_runs") == [(2, 2)]
    _, worker, advisor, _ = (request.text for request in provider.requests)
    assert "sla-tune: 1..256" in worker
    assert "4 settings tried, of which 1 gave no score" in advisor
    assert '"solution.py: K = ?": was "1", best at "4", an end of its range' in advisor
    assert "1.0.1, measured 4 and became the best" in advisor
    assert "the low end must be below" in advisor
    assert "a person's change" not in advisor
    assert len(project.rows("SELECT 1 FROM v_events WHERE kind = 'bad-mark'")) == 1


def test_a_study_goes_on_after_a_resume_and_in_a_fork(project_on_each_db):
    project = project_on_each_db
    workers = marker(project, program("0..1000"))  # it gains nothing, so the seed stays the best
    project.run(workers=workers, search={"tune": 2}, budget={"trials": 1})
    first = steps(project)
    assert project.column(TUNED) == [max(first)[0]]
    project.resume("budget.trials=2")
    assert len(set(steps(project))) == 4
    fork("r", name="f", at_epoch=1, overrides=["search.tune=4", "budget.trials=1"], db=project.db)
    assert steps(project, "f") == first
    orchestrator.resume("f", db=project.db)
    assert len(set(steps(project, "f"))) == 4
    assert steps(project, "f")[:2] == first


def test_a_setting_past_the_bound_is_held_and_a_disqualified_one_ends_the_study(project):
    project.judge("return value", top="bound: 50")
    workers = marker(project, program("1 | 2 | 3 | 99", start=1))
    project.run(workers=workers, search={"tune": 9}, budget={"epochs": 1})
    assert project.rows("SELECT score, review FROM v_candidates WHERE origin = 'tuning'") == [
        (None, "held"),
        (3, None),
    ]
    disqualify("r", "best", db=project.db)
    assert project.resume("budget.epochs=2").best_score == 1
    assert len(steps(project)) == 3


def test_on_a_noisy_task_drift_is_no_gain_and_the_winner_duels(project, monkeypatch):
    project.judge("return value", noisy=True)
    real, tried = Scorer.try_together, []

    async def drifting(scorer, trees):
        found = await real(scorer, trees)
        tried.extend(each.score for each in found)
        return [replace(each, score=each.score + 1000 * len(tried)) for each in found]

    monkeypatch.setattr(Scorer, "try_together", drifting)
    workers = marker(project, program("10 | 20 | 30", start=20))
    project.run(workers=workers, search={"tune": 5}, budget={"epochs": 1})
    assert [score == 20 for score in tried] == [False, True, True, False]
    assert sorted(project.column("SELECT score - untuned_score FROM v_tuning")) == [-10, 10]
    [(score, repeats)] = project.rows(TUNED.replace("score", "score, repeats"))
    assert score == 30 == project.column("SELECT best_score FROM v_runs")[0]
    assert repeats >= 2


def test_auto_cuts_off_a_setting_that_outlasts_the_trials_and_holds_nothing_against_it(project):
    body = "return __import__('time').sleep(K) or 1"
    project.run(workers=marker(project, program("0 | 600", 0, body), "time.sleep(1)"), **ONE_EPOCH)
    assert steps(project) == [("600", "interrupted")]
    assert project.column(TUNED) == []


def test_it_can_be_turned_off_and_is_off_for_best_of_n(project):
    assert not SearchConfig(best_of_n=True).is_tuning
    project.run(workers=marker(project, program("0..9", 1)), search={"tune": 0}, **ONE_EPOCH)
    assert steps(project) == []
    assert "sla-tune" not in project.column("SELECT text FROM v_contexts")[0]


def test_with_rolling_epochs_it_works_beside_the_trials_and_stops_at_the_target(project):
    workers = marker(project, program("1 | 7 | 8", 1), "time.sleep(0.2)")
    search = {"tune": 2, "schedule": "rolling", "stall_epochs": 1000}
    status = project.run(workers=workers, search=search, budget={"target": 7})
    assert status.stop_reason == "target"
    assert project.column(TUNED) == [status.best_score]
    assert len(steps(project)) == 1


@pytest.mark.parametrize("trouble", ["pause", "judge"])
def test_a_pause_or_a_broken_judge_loses_no_setting(project, monkeypatch, trouble):
    real, evaluate, calls = Scorer.try_together, Scorer._evaluate_tree, []

    async def broken(scorer, *arguments, **options):
        failure = await evaluate(scorer, scorer.task.seed, "first", 0)
        return type(failure)("invalid", feedback="no data")

    async def troubled(scorer, trees):
        if len(calls) == 1:
            if trouble == "judge":
                patch.setattr(Scorer, "_evaluate_tree", broken)
            else:
                scorer.judge_check.on_fault()  # a pause, as any other
        calls.append(trees)
        return await real(scorer, trees)

    with monkeypatch.context() as patch:
        patch.setattr(Scorer, "try_together", troubled)
        workers = marker(project, program("1..4", 1))
        status = project.run(workers=workers, search={"tune": 9}, budget={"trials": 1})
    assert len(steps(project)) == (1 if trouble == "judge" else 2)
    if trouble == "judge":
        assert (status.status, status.stop_reason) == ("paused", "judge")
    else:
        assert project.column(TUNED) == [max(steps(project))[0]]
    assert project.resume("search.tune=10").best_score == 4
    assert sorted(steps(project)) == [(2, "valid"), (3, "valid"), (4, "valid")]
