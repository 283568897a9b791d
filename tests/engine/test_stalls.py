"""A run whose agents have stopped experimenting must not burn its budget."""

import json

import pytest

from tests.support.projects import JUDGE

NEW_COMMENT = 'submit(f"0 # {epoch} {trial}")'


@pytest.mark.parametrize("script", ["pass", NEW_COMMENT])
def test_the_advisor_is_told_then_the_lane_is_redirected_then_the_run_pauses(project, script):
    config = project.configure(
        advisor=project.agent("advisor", 'plan("same")'),
        workers=project.agent("worker", script, count=1, trials=1),
        budget={"epochs": 50},
    )
    status = json.loads(project.sla("run", config, "--name", "r", "--json", status=3).stdout)

    assert (status["stop_reason"], status["epochs"]) == ("stalled", 4)
    told = project.column("SELECT text FROM v_contexts WHERE role = 'advisor' ORDER BY epoch")
    assert ["It has stalled" in text for text in told] == [False, True, True, True]
    directions = project.column("SELECT direction FROM v_assignments ORDER BY epoch")
    assert directions == ["same", "same", "open-1-3", "same"]
    assert project.resume().epochs == 8


def test_a_metric_that_moves_is_no_stall(project):
    judge = JUDGE.replace('"feedback": "a fine number"', '"metrics": {"text": text}')
    read = '    text = candidate.read("solution.py").decode()\n'
    project.write("task/private/judge.py", judge.replace("    if not", read + "    if not"))
    workers = project.agent("worker", NEW_COMMENT, count=1, trials=1)
    status = project.run(workers=workers, search={"stall_epochs": 1}, budget={"epochs": 3})
    assert status.stop_reason == "epochs"
