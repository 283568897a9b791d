"""Shrinks a model's contexts after one has overflowed, for every role and every later start."""

from dataclasses import replace

import structlog

from orchestrator.engine.run import AgentSlot, Run
from orchestrator.search.contexts.builder import SMALLEST_CONTEXT, Context
from orchestrator.store.run.context_limits import set_size, stored_sizes
from orchestrator.store.run.transaction import Transaction
from orchestrator.text import size_of

_COMPACT_BELOW = 8000  # bytes
# A change to any of these settings may change how much fits.
_IDENTITY = {"api", "name", "base_url", "context_tokens", "max_output_tokens"}
log = structlog.get_logger()


async def shrink_contexts(run: Run, slot: AgentSlot, overflowed: Context) -> None:
    """Make later contexts for the slot's model smaller than one that did not fit it."""
    size = max(size_of(overflowed.text) * 2 // 3, SMALLEST_CONTEXT)
    model = _model_of(run, slot)
    if not _cut(run, model, size):
        return
    detail = f"a context did not fit the model, so contexts are now cut to {size:,} bytes"
    log.warning(detail, hint="set model.context_tokens")

    def record(tx: Transaction) -> None:
        set_size(tx, model, size)
        tx.add_event("context-overflow", detail)

    await run.store.write(record)


async def restore_context_sizes(run: Run) -> None:
    """Apply the sizes that the run's earlier starts have stored."""
    for model, size in (await run.store.read(stored_sizes)).items():
        if _cut(run, model, size):
            detail = f"contexts are cut to {size:,} bytes, since a larger one did not fit the model"
            log.warning(detail, hint="set model.context_tokens")


def _cut(run: Run, model: str, size: int) -> bool:
    """Lower the limits of each slot with this model to `size`, and return whether any was above."""
    slots = [slot for slot in (run.advisor, *run.workers.values()) if slot]
    above = [slot for slot in slots if _model_of(run, slot) == model and slot.limits.size > size]
    for slot in above:
        compact = slot.limits.compact or size < _COMPACT_BELOW
        slot.limits = replace(slot.limits, size=size, compact=compact)
    return bool(above)


def _model_of(run: Run, slot: AgentSlot) -> str:
    """Return the key under which the slot's model is stored, or "" if it has no model."""
    model = run.config.model_of(slot.config)
    return model.model_dump_json(include=_IDENTITY) if model else ""
