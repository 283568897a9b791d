"""A runbook's checks run on a node, and its state stays with the run process."""

from orchestrator.cluster.work import TrialWork
from tests.cluster.rig import cut_jobs
from tests.runbook.test_trials import REPAIRER, TRIALS, checked, contexts, events, worker


def test_an_early_stop_is_repaired_although_a_node_is_lost(project, cluster, monkeypatch):
    cut_jobs(monkeypatch, TrialWork, {2})
    checked(project)
    workers = worker(project, REPAIRER, runbook_retries=1)
    project.run(workers=workers, budget={"trials": 1}, cluster=cluster.settings())
    assert events(project) == ["goto", "goto_blocked", "stop_blocked", "goto", "goto", "goto"]
    assert project.rows(TRIALS) == [("kept", 2, "a fine number")]
    _, lost, again = contexts(project)
    assert lost == again  # the state is the same
