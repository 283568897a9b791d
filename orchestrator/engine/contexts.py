"""Reads from a run's history what one invocation is to see, and has its context built."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from orchestrator.engine.lane_notes import briefing, facilities, lane_record
from orchestrator.engine.practices import practices_for
from orchestrator.engine.run import AgentSlot, Run
from orchestrator.engine.starting_point import StartingPoint
from orchestrator.search.contexts.advisor import FileRequests
from orchestrator.search.contexts.builder import Context, PeerState, duration
from orchestrator.search.contexts.excerpt import SMALL_TREE
from orchestrator.search.evidence import MOST_ATTEMPTS, RECENT_ATTEMPTS, Evidence, UnfinishedWork
from orchestrator.search.lanes import Lane
from orchestrator.search.objective import Metrics
from orchestrator.search.tuning.marks import find_marks
from orchestrator.store.run.history import History

_GENERATIONS_FOR_ADVISOR = 4
_GENERATIONS_FOR_WORKER = 2
_MOST_CHANGES = 9
_MOST_PEERS = 15


def advisor_context(
    run: Run,
    history: History,
    slot: AgentSlot,
    rejected: str | None,
    pages: Sequence[int],
    turns: int,
    requests: FileRequests,
) -> Context:
    """Build the Advisor's context.

    It has asked for these `pages` of the raw record, and may ask `turns` more times.
    """
    evidence = _evidence(run, history)
    if run.config.search.evidence == "record":
        shown = [epoch for epoch in (evidence.epoch - 1, *pages) if epoch]
        in_order = reversed(dict.fromkeys(reversed(shown)))
        record = {epoch: history.finished_trials_of(epoch) for epoch in in_order}
        evidence = replace(evidence, pages=record, pages_left=turns)
    else:
        evidence = _with_tuning(run, history, _with_summary(run, history, evidence))
    trees = history.trees_back_from(evidence.best, _GENERATIONS_FOR_ADVISOR)
    practices = practices_for(run, history, slot)
    if run.config.search.profile:
        evidence = replace(evidence, profile=history.profile(evidence.best))
    needs_choice = sum(len(file.content) for file in trees[0].values()) > SMALL_TREE
    attempts = history.latest_changes(_MOST_CHANGES) if needs_choice else []
    workers = run.config.workers
    limits = [
        duration(workers.timeout),
        *([f"{workers.tokens:,} tokens"] if workers.tokens else []),
    ]
    return run.contexts.for_advisor(
        slot.limits,
        evidence,
        trees,
        rejected,
        practices,
        requests=requests,
        attempts=attempts,
        trial_size=" or ".join(limits) if workers.briefing else "",
    )


def worker_context(
    run: Run,
    history: History,
    slot: AgentSlot,
    start: StartingPoint,
    phases: Collection[str] = (),
    unfinished: UnfinishedWork | None = None,
) -> Context:
    """Build a Worker's context. `phases` are those of the trial's runbook."""
    lane, has_tools = start.lane, slot.agent.has_tools
    previous = history.attempt(lane.last_trial) if lane.last_trial else None
    trees = history.trees_back_from(lane.candidate, 0 if has_tools else _GENERATIONS_FOR_WORKER)
    peers = None if run.config.search.isolation else _peer_state(run, history, lane)
    return run.contexts.for_worker(
        slot.limits,
        lane,
        previous,
        trees,
        has_tools=has_tools,
        port=start.port,
        company=peers,
        practices=practices_for(run, history, slot, phases),
        unfinished=unfinished,
        ported=start.ported,
        facilities=facilities(run, start),
        record=lane_record(run, history, start, previous),
        briefing=briefing(run, history, slot, lane, previous),
        metrics=_metrics_to_show(history, lane) if run.task.spec.deciding_metrics else None,
    )


def _metrics_to_show(history: History, lane: Lane) -> dict[str, Metrics]:
    """Return the metrics of a lane's candidate, and of the best as its assignment was made."""
    best, shown = history.best_at_plan(lane.assignment.epoch), {"Your files": lane.candidate}
    if best.score is not None and not lane.fixed:
        shown["The best, as this assignment was made"] = best
    return {name: history.metrics_of(each.tree) for name, each in shown.items()}


def _evidence(run: Run, history: History) -> Evidence:
    workers = run.contexts.workers
    attempts = min(max(RECENT_ATTEMPTS, workers * run.config.workers.trials), MOST_ATTEMPTS)
    if run.config.search.schedule == "barrier":
        return history.evidence(workers, attempts)
    evidence = history.evidence(workers, attempts, rolling=True)
    applied = {lane.assignment for lane in evidence.lanes.values()}
    waiting = {w: each for w, each in history.last_plan().items() if each not in applied}
    return replace(
        evidence,
        in_flight={trial.rank.worker: trial.rank for trial in history.open_trials()},
        waiting={w: each for w, each in waiting.items() if not history.has_finished(w)},
    )


def _with_summary(run: Run, history: History, evidence: Evidence) -> Evidence:
    """Add dead ends, runners-up, lost gains and unassigned candidates to the evidence."""
    lost = history.lost_gains(run.objective) if run.config.search.lost_gains else []
    return replace(
        evidence,
        dead_ends=history.dead_ends(),
        runners_up=history.best_directions(run.objective.minimize),
        lost_gains=lost,
        offers=history.latest_offers(),
    )


def _with_tuning(run: Run, history: History, evidence: Evidence) -> Evidence:
    if not run.config.search.is_tuning:
        return evidence
    problems = find_marks(run.task, history.tree(evidence.best.tree)).problems
    return replace(evidence, tunings=history.tuning_results(evidence.epoch), bad_marks=problems)


def _peer_state(run: Run, history: History, own: Lane) -> PeerState:
    evidence = _evidence(run, history)
    others = [w for w in evidence.lanes if w != own.assignment.worker][:_MOST_PEERS]
    return PeerState(evidence, {w: history.tree(evidence.lanes[w].candidate.tree) for w in others})
