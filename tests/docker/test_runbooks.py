"""A runbook's command, checks and saved workspace work in a container."""

from tests.docker.test_runs import DOCKER
from tests.runbook.test_trials import REPAIRER, TRIALS, checked, worker


def test_an_early_stop_is_repaired_in_a_container(engine, project):
    checked(project)
    project.run(workers=worker(project, REPAIRER), budget={"trials": 1}, sandbox=DOCKER)
    assert project.rows(TRIALS) == [("kept", 2, "a fine number")]
