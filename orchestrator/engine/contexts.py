"""Gathering from a run's history what one invocation is to see."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import structlog

from evaluators.settings import suggestion
from orchestrator.config.run import WorkersConfig
from orchestrator.engine.run import AgentSlot, Run
from orchestrator.search.contexts.builder import Context, PeerState
from orchestrator.search.evidence import MOST_ATTEMPTS, RECENT_ATTEMPTS, Evidence
from orchestrator.search.lanes import Lane
from orchestrator.search.practices.rules import ActivePractice, Audience, Role, choose, stray
from orchestrator.store.practices import ActivePractices
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction

_GENERATIONS_FOR_ADVISOR = 4
_GENERATIONS_FOR_WORKER = 2
_MOST_COMPANY = 15
_PRACTICES_SHARE = 6  # they take at most one part in this many of a context
_KIND = "practice-unused"
log = structlog.get_logger()


def advisor_context(
    run: Run,
    history: History,
    slot: AgentSlot,
    rejected: str | None,
    pages: Sequence[int],
    turns: int,
) -> Context:
    """`pages` of the raw record were asked for, and the Advisor may ask `turns` more times."""
    evidence = _evidence(run, history)
    if run.config.search.evidence == "record":
        shown = [epoch for epoch in (evidence.epoch - 1, *pages) if epoch]
        in_order = reversed(dict.fromkeys(reversed(shown)))
        record = {epoch: history.attempts_of(epoch) for epoch in in_order}
        evidence = replace(evidence, pages=record, pages_left=turns)
    else:
        evidence = _with_the_long_view(run, history, evidence)
    trees = history.trees_back_from(evidence.best, _GENERATIONS_FOR_ADVISOR)
    practices = _practices(run, history, slot)
    return run.contexts.for_advisor(slot.limits, evidence, trees, rejected, practices)


def worker_context(
    run: Run, history: History, slot: AgentSlot, lane: Lane, phases: Collection[str] = ()
) -> Context:
    """`phases` are those of the trial's runbook."""
    previous = history.attempt(lane.last_trial) if lane.last_trial else None
    has_tools = slot.agent.has_tools
    trees = history.trees_back_from(lane.candidate, 0 if has_tools else _GENERATIONS_FOR_WORKER)
    port = None
    if lane.porting:
        tip = history.candidate(lane.porting)
        port = history.tree(history.candidate(history.base_of(tip.id)).tree), history.tree(tip.tree)
    company = None if run.config.search.isolation else _company(run, history, lane)
    return run.contexts.for_worker(
        slot.limits,
        lane,
        previous,
        trees,
        has_tools=has_tools,
        port=port,
        company=company,
        practices=_practices(run, history, slot, phases),
    )


def audience_for(run: Run, slot: AgentSlot, phases: Collection[str]) -> Audience:
    role: Role = "workers" if isinstance(slot.config, WorkersConfig) else "advisor"
    model = slot.upstream.config.name if slot.upstream else None
    return Audience(role, run.task.spec.name, model, phases)


def _practices(
    run: Run, history: History, slot: AgentSlot, phases: Collection[str] = ()
) -> Sequence[ActivePractice]:
    size = min(run.config.practices.size, slot.limits.size // _PRACTICES_SHARE)
    return choose(ActivePractices.of(history).in_force(), audience_for(run, slot, phases), size)


def _evidence(run: Run, history: History) -> Evidence:
    workers = run.contexts.workers
    attempts = min(max(RECENT_ATTEMPTS, workers * run.config.workers.trials), MOST_ATTEMPTS)
    if run.config.search.schedule == "barrier":
        return history.evidence(workers, attempts)
    evidence = history.evidence(workers, attempts, rolling=True)
    taken_up = {lane.assignment for lane in evidence.lanes.values()}
    return replace(
        evidence,
        in_flight={trial.rank.worker: trial.rank for trial in history.open_trials()},
        waiting={w: each for w, each in history.last_plan().items() if each not in taken_up},
    )


def _with_the_long_view(run: Run, history: History, evidence: Evidence) -> Evidence:
    lost = history.lost_gains(run.objective) if run.config.search.lost_gains else []
    return replace(
        evidence,
        dead_ends=history.dead_ends(),
        runners_up=history.best_directions(run.objective.minimize),
        lost_gains=lost,
        offers=history.latest_offers(),
    )


def _company(run: Run, history: History, own: Lane) -> PeerState:
    evidence = _evidence(run, history)
    others = [w for w in evidence.lanes if w != own.assignment.worker][:_MOST_COMPANY]
    return PeerState(evidence, {w: history.tree(evidence.lanes[w].candidate.tree) for w in others})


def report_stray_practices(run: Run, tx: Transaction, worker: int, phases: Collection[str]) -> None:
    """Once for each. It is no error, since one library serves many runbooks."""
    if not (run.config.practices.use or run.config.practices.proposals):
        return
    rules = ActivePractices.of(tx)
    for rule in stray(rules.in_force(), audience_for(run, run.workers[worker], phases)):
        phase = str(rule.practice.phase)
        cause = "the Workers have no runbook"
        if phases:
            cause = f"the runbook has no phase {phase!r}; {suggestion(phase, phases)}"
        detail = f"{rule.label} reaches nobody: {cause}"
        if not rules.was_reported(_KIND, detail):
            tx.add_event(_KIND, detail)
            log.warning(detail)
