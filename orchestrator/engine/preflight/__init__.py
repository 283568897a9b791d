"""The checks before a run's first paid call. `sla doctor` makes the same checks."""

import structlog

from orchestrator.engine.preflight.dry_run import distinct_stacks, dry_run
from orchestrator.engine.preflight.estimate import BudgetEstimate, estimate_epochs, render_samples
from orchestrator.engine.run import Run
from orchestrator.store.run.past_spend import SpendReader

__all__ = [
    "BudgetEstimate",
    "distinct_stacks",
    "dry_run",
    "estimate_epochs",
    "preflight",
    "render_samples",
]

log = structlog.get_logger()


async def preflight(run: Run) -> None:
    """Raise InputError for a template or an agent that would fail once tokens were being spent."""
    workers = list(run.workers.values())
    slots = [run.advisor, *workers] if run.advisor else workers
    render_samples(run.contexts, slots)
    past = await run.store.read(
        lambda h: SpendReader(h.connection, h.content, h.run_id).past_spend()
    )
    estimate = estimate_epochs(run.config, run.contexts, run.advisor, workers, past)
    for slot in distinct_stacks(slots):
        run.progress.doing = f"trying out the {slot.config.agent} agent"
        await dry_run(slot, run.task, run.environment)
    if estimate.is_short:
        log.warning(estimate.summary, hint="`sla doctor` shows the assumptions")
    elif past.means:
        log.info(estimate.summary, tokens_per_epoch=estimate.tokens_per_epoch)
