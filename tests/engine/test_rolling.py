"""Rolling epochs: no Worker waits for another, or for a plan."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from orchestrator.api.control import change_settings
from tests.support.projects import fenced, is_advisor, plan, wait_until
from tests.support.provider import ScriptedProvider


def test_a_slow_trial_holds_up_nobody_and_still_counts_for_its_own_assignment(project_on_each_db):
    project, scores = project_on_each_db, count(1)
    third_plan_is_in_force, went_on = threading.Event(), threading.Event()
    fast_trials = count(1)

    def answer(request):
        if is_advisor(request):
            epoch = int(re.search(r"Plan epoch (\d+)", request.text)[1])
            if epoch == 2:
                assert went_on.wait(120)
            return {1: plan("fast", "slow"), 2: plan(None, "next")}.get(epoch, plan("third"))
        direction = re.search(r"Direction: (\w+)", request.text)[1]
        if direction == "slow":
            assert third_plan_is_in_force.wait(120)
            return fenced(1000)
        if direction == "fast" and next(fast_trials) == 3:
            went_on.set()
        if direction == "third":
            third_plan_is_in_force.set()
        return fenced(2000 if direction == "next" else next(scores))

    with ScriptedProvider(answer) as provider:
        status = project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 2, "trials": 2},
            provider=provider,
            search={"schedule": "rolling"},
            budget={"target": 2000, "tokens": "10M"},
        )

    assert (status.stop_reason, set(status.outcomes) <= {"kept", "discarded"}) == ("target", True)
    # Worker 1 passed its two trials while the second plan was being made.
    assert project.column("SELECT count(*) FROM v_trials WHERE epoch = 1 AND worker = 1")[0] >= 3
    slow = project.rows(
        "SELECT epoch, direction, score FROM v_trials WHERE worker = 2 ORDER BY trial"
    )
    assert slow[0] == (1, "slow", 1000)
    assert slow[1][1:] == ("next", 2000)
    assert slow[1][0] >= 3
    [third] = project.column("SELECT text FROM v_contexts WHERE role = 'advisor' AND epoch = 3")
    assert 'In flight: trial 1.2.1, on "try slow"\n  Next: "next", "try next"' in third
    assert status.epochs - 1 <= status.trials / 2


def test_a_trial_budget_is_exact_and_the_schedule_can_change_on_resume(project):
    workers = project.agent("w", "submit(current() + worker)", count=3, trials=2)
    status = project.run(workers=workers, search={"schedule": "rolling"}, budget={"trials": 7})
    assert (status.stop_reason, sum(status.outcomes.values())) == ("trials", 7)
    status = project.resume("search.schedule=barrier", "budget.trials=12")
    assert status.outcomes == {"kept": 12}


def test_patience_counts_from_when_a_slow_trial_became_the_best(project):
    planning_the_third = threading.Event()

    def answer(request):
        if is_advisor(request):
            if "Plan epoch 3" in request.text:
                planning_the_third.set()
                wait_until(lambda: project.has_rows("SELECT 1 FROM v_runs WHERE best_score = 9"))
            return plan("fast", "slow")
        if "Direction: slow" in request.text and not planning_the_third.is_set():
            assert planning_the_third.wait(120)
            return fenced(9)
        return fenced(-1)

    with ScriptedProvider(answer) as provider:
        status = project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 2, "trials": 1},
            provider=provider,
            search={"schedule": "rolling", "stall_epochs": 99},
            budget={"patience": 3, "tokens": "10M"},
        )
    # It was assigned in the first epoch and scored in the second.
    assert (status.stop_reason, status.epochs) == ("patience", 2 + 3)


def test_workers_of_the_last_plan_can_be_called_back_while_the_run_is_live(project):
    called_back, gate, scores = threading.Event(), threading.Event(), count(1)
    gate.set()

    def answer(request):
        if "Direction: open-2" in request.text and not gate.is_set():
            called_back.set()
        assert gate.wait(120)
        return fenced(next(scores))

    with ScriptedProvider(answer) as provider, ThreadPoolExecutor(1) as pool:
        project.run(
            workers={"agent": "rewrite", "count": 2, "trials": 9},
            provider=provider,
            search={"schedule": "rolling"},
            budget={"trials": 1, "tokens": "10M"},
        )
        gate.clear()
        resumed = pool.submit(project.resume, "workers.count=1", "budget.trials=3")
        wait_until(lambda: project.has_rows("SELECT 1 FROM v_trials WHERE outcome IS NULL"))
        change_settings("r", ["workers.count=2"], db=project.db)
        wait_until(lambda: called_back.is_set() or resumed.done())
        gate.set()
        assert resumed.result().stop_reason == "trials"
    assert called_back.is_set()
