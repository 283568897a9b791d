"""Chooses the practices that an agent's context holds. By default a run has none."""

from collections.abc import Collection, Sequence

import structlog

from evaluators.settings import suggestion
from orchestrator.config.roles import WorkersConfig
from orchestrator.engine.run import AgentSlot, Run
from orchestrator.search.practices.rules import (
    ActivePractice,
    Audience,
    Role,
    choose_practices,
    with_unknown_phase,
)
from orchestrator.store.practices import ActivePractices
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction

_SHARE_OF_CONTEXT = 6  # they take at most one part in this many
_UNUSED_EVENT = "practice-unused"
log = structlog.get_logger()


def practices_for(
    run: Run, history: History, slot: AgentSlot, phases: Collection[str] = ()
) -> Sequence[ActivePractice]:
    """Return the practices in force that apply to this agent and fit its context."""
    size = min(run.config.practices.size, slot.limits.size // _SHARE_OF_CONTEXT)
    return choose_practices(
        ActivePractices.of(history).in_force(), _audience(run, slot, phases), size
    )


def report_unused_practices(
    run: Run, tx: Transaction, worker: int, phases: Collection[str]
) -> None:
    """Warn, once for each, of practices for a phase that the Workers do not have.

    That is no error, since one library serves many runbooks.
    """
    if not (run.config.practices.use or run.config.practices.proposals):
        return
    practices = ActivePractices.of(tx)
    for unused in with_unknown_phase(
        practices.in_force(), _audience(run, run.workers[worker], phases)
    ):
        phase = str(unused.practice.phase)
        cause = "the Workers have no runbook"
        if phases:
            cause = f"the runbook has no phase {phase!r}; {suggestion(phase, phases)}"
        detail = f"{unused.label} reaches nobody: {cause}"
        if not practices.was_reported(_UNUSED_EVENT, detail):
            tx.add_event(_UNUSED_EVENT, detail)
            log.warning(detail)


def _audience(run: Run, slot: AgentSlot, phases: Collection[str]) -> Audience:
    role: Role = "workers" if isinstance(slot.config, WorkersConfig) else "advisor"
    model = slot.upstream.config.name if slot.upstream else None
    return Audience(role, run.task.spec.name, model, phases)
