"""Guidance, people's candidates, pause, stop and new limits, live or not."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

import orchestrator
from orchestrator.api import control
from tests.support.projects import fenced, is_advisor, plan, solution, wait_until
from tests.support.provider import ScriptedProvider

ADVISORS = "SELECT text FROM v_contexts WHERE role = 'advisor' ORDER BY invocation"


class Gated:
    """A live run whose Workers answer only when they are let through."""

    def __init__(self):
        self.gate, self.scores = threading.Semaphore(0), count(1)
        self.waiting = 0

    def __call__(self, request):
        if is_advisor(request):
            workers = int(re.search(r"for Workers? (?:1 to )?(\d+)", request.text)[1])
            return plan(*"abc"[:workers])
        self.waiting += 1
        self.gate.acquire(timeout=120)
        return fenced(next(self.scores))

    def await_calls(self, calls):
        wait_until(lambda: self.waiting >= calls)


@pytest.fixture
def live(project):
    gated = Gated()
    with ScriptedProvider(gated) as provider, ThreadPoolExecutor(1) as pool:
        gated.result = pool.submit(
            project.run,
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 1, "trials": 1},
            provider=provider,
            budget={"epochs": 2, "tokens": "10M"},
        )
        gated.await_calls(1)
        yield gated
        gated.gate.release(100)


def test_steering_a_live_run(live, project):
    db = project.db
    assert "added guidance 1" in project.sla("steer", "r", "Try a sieve.").stdout
    control.steer("r", "Avoid <tables>.", db=db)
    project.write("mine/solution.py", solution(500))
    assert "500, the new best" in control.offer("r", project.folder / "mine", db=db)
    control.change_settings("r", ["workers.count=3", "budget.epochs=9"], db=db)
    live.gate.release()
    live.await_calls(4)

    control.withdraw("r", 1, db=db)
    control.change_settings("r", ["workers.count=2"], db=db)
    live.gate.release(3)
    live.await_calls(6)
    assert "running trials finish" in control.pause("r", db=db)
    live.gate.release(2)
    status = live.result.result()

    assert (status.status, status.stop_reason, status.best_score) == ("paused", "user", 500)
    assert project.column("SELECT count(*) FROM v_trials GROUP BY epoch ORDER BY epoch") == [
        1,
        3,
        2,
    ]
    assert set(status.outcomes) <= {"kept", "discarded"}
    seen = [
        ("Try a sieve." in text, "Avoid <tables>." in text) for text in project.column(ADVISORS)
    ]
    assert seen == [(False, False), (True, True), (False, True)]
    assert "- 1.0.1, a person's change to seed: measured 500" in project.column(ADVISORS)[1]
    assert project.rows("SELECT worker, parent FROM v_candidates WHERE score = 500") == [(None, 0)]
    assert (
        project.rows("SELECT * FROM v_contexts WHERE role = 'worker' AND text LIKE '%sieve%'") == []
    )
    listed = json.loads(project.sla("steer", "r", "--json").stdout)
    assert listed == [{"number": 2, "text": "Avoid <tables>."}]


def test_a_lower_token_budget_holds_from_the_next_call(live, project):
    [held] = project.column("SELECT tokens FROM v_runs")
    control.change_settings("r", [f"budget.tokens={held}", "budget.epochs=99"], db=project.db)
    live.gate.release(100)
    status = live.result.result()
    assert status.stop_reason == "tokens"
    assert status.tokens <= held


def test_stop_ends_a_live_run_without_waiting_for_its_workers(live, project):
    control.stop("r", db=project.db)
    status = live.result.result()
    assert (status.status, status.stop_reason) == ("finished", "user")
    assert status.outcomes == {"interrupted": 1}
    assert project.resume().outcomes == status.outcomes


def test_steering_a_run_that_is_not_live(project_on_each_db):
    project, db = project_on_each_db, project_on_each_db.db
    project.run(
        workers=project.agent("w", "submit(epoch)", count=1, trials=1), budget={"epochs": 1}
    )
    assert control.pause("r", db=db) == "the run has finished already"

    mine = project.write("mine/solution.py", solution("'text'")).parent
    assert control.offer("r", mine, db=db).endswith("invalid: not a number")
    project.write("mine/solution.py", solution(1))
    for ask, cause in [
        (lambda: control.offer("r", mine, db=db), "those of candidate 1"),
        (lambda: control.offer("r", mine / "none", db=db), "not a folder"),
        (lambda: control.steer("r", "hurry", db=db), "has none"),
        (lambda: control.withdraw("r", 3, db=db), "no guidance 3"),
        (lambda: control.change_settings("r", ["workers.trials=2"], db=db), "resume --set"),
        (lambda: control.change_settings("r", ["budget.epochs=lots"], db=db), "budget.epochs"),
    ]:
        with pytest.raises(orchestrator.InputError, match=cause):
            ask()

    control.change_settings("r", ["budget.epochs=2"], db=db)
    assert project.rows("SELECT status, stop_reason FROM v_runs") == [("paused", "extended")]
    assert project.resume().best_score == 2
    control.change_settings("r", ["budget.epochs=3"], db=db)
    assert control.stop("r", db=db) == "the run is finished"
    assert project.resume().trials == 2
