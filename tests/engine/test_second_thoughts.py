"""Gains and plans that were made before a person changed the scores or the settings."""

import pytest

import orchestrator
from orchestrator.api import control
from orchestrator.api.run import fork
from tests.engine.test_merges import EDIT, parts


def scored(project, score):
    return project.column(f"SELECT min(candidate) FROM v_candidates WHERE score = {score}")[0]


def test_gains_that_a_cheat_hid_are_merged_once_it_is_disqualified(project_on_each_db):
    project = project_on_each_db
    parts(project, rule='if parts["a"] == 99: return 1000')
    # Worker 1 makes a real gain and then cheats, so that no merge onto it is any better.
    moves = '{(1, 1): ("a", 0, 4), (1, 2): ("a", 0, 99), (2, 1): ("b", 0, 9), (3, 1): ("c", 0, 2)}'
    script = EDIT + f"if epoch == 1 and (move := {moves}.get((worker, trial))): put(*move)"
    project.run(workers=project.agent("w", script, count=3, trials=2), budget={"epochs": 1})
    assert project.column("SELECT outcome FROM v_merges") == ["discarded"] * 2

    control.disqualify("r", scored(project, 1000), db=project.db)
    assert project.resume("budget.epochs=2").best_score == 4 + 9 + 2


@pytest.mark.parametrize("schedule", ["barrier", "rolling"])
def test_a_control_forked_in_mid_epoch_does_none_of_the_advisors_assignments(project, schedule):
    project.run(
        advisor=project.agent("advisor", 'plan("sieve")'),
        workers=project.agent("w", "submit(current() + 1)", count=1, trials=4),
        search={"schedule": schedule},
        budget={"trials": 1},
    )
    without = ["advisor=null", "advisor.agent=none", "budget.trials=3"]
    for name, more, direction, best in [
        ("open", [], "open-1", 3),
        ("sampling", ["search.best_of_n=true"], "open", 2),
    ]:
        fork("r", name=name, overrides=[*without, *more], db=project.db)
        assert orchestrator.resume(name, db=project.db).best_score == best
        own = f"SELECT direction FROM v_trials WHERE run = '{name}' AND NOT inherited"
        assert project.column(own) == [direction] * 2


def test_a_worker_goes_on_when_what_it_was_to_port_is_disqualified(project):
    advisor = """
    entry = {"worker": 1, "direction": f"d{epoch}", "proposal": "p"}
    if epoch > 1:
        entry |= {"start": "seed", "port": "best"}
    print(json.dumps({"assignments": [entry]}))
    """
    script = 'submit({(1, 1): 1000, (2, 2): 5}.get((epoch, trial), "None"))'
    workers = project.agent("w", script, count=1, trials=2)
    project.run(advisor=project.agent("advisor", advisor), workers=workers, budget={"trials": 3})

    control.disqualify("r", scored(project, 1000), db=project.db)
    status = project.resume("budget.trials=4", "budget.time=120s")
    assert (status.stop_reason, status.best_score) == ("trials", 5)
