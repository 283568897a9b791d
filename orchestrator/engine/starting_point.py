"""Reads what a Worker's next trial starts from: its lane's files, a port, and its toolbox."""

from dataclasses import dataclass

from evaluators.files.outputs import with_carried
from evaluators.files.tree import Tree
from orchestrator.engine.run import Run
from orchestrator.search.lanes import Lane
from orchestrator.search.merges import Conflict
from orchestrator.search.records import MetricsOfSides, merged_with_records
from orchestrator.store.run.history import History


@dataclass(frozen=True)
class StartingPoint:
    """A lane as its next trial finds it."""

    lane: Lane
    number: int  # of that trial
    tree: Tree  # the lane's files
    port: tuple[Tree, Tree] | None  # a change to carry over: the files before it, and after
    ported: Tree | None  # `tree` with that change, if it applies cleanly
    toolbox: Tree | None  # None if the Worker gets none


def starting_point(run: Run, history: History, worker: int) -> StartingPoint:
    lane = history.lane(worker)
    assert lane is not None
    return starting_point_of(run, history, lane)


def starting_point_of(run: Run, history: History, lane: Lane) -> StartingPoint:
    worker, search = lane.assignment.worker, run.config.search
    number = history.trials_done_by(worker, lane.assignment.epoch) + 1
    tree = history.with_carried_outputs(lane.candidate.tree, run.task.spec.carry)
    port = ported = toolbox = None
    if lane.porting:
        tip = history.candidate(lane.porting)
        port = history.tree(history.candidate(history.base_of(tip.id)).tree), history.tree(tip.tree)
        metrics = history.metrics_of(lane.candidate.tree), history.metrics_of(tip.tree)
        ported = _with_port(run, tree, port, metrics) if search.apply_ports else None
    if search.toolbox and run.workers[worker].agent.has_tools and not lane.fixed:
        toolbox = history.tree(lane.toolbox) if lane.toolbox else Tree()
    return StartingPoint(lane, number, tree, port, ported, toolbox)


def _with_port(
    run: Run, tree: Tree, port: tuple[Tree, Tree], metrics: MetricsOfSides
) -> Tree | None:
    before, after = (with_carried(each, Tree(), run.task.spec.carry) for each in port)
    try:
        changed = merged_with_records(before, tree, after, run.task.spec.unite, metrics)
        files = run.task.apply_edit_rules(changed, tree)
    except Conflict:
        return None
    return None if files.violation or files.notes else files.tree
