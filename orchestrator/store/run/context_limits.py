"""Stores the size to which a model's contexts are cut, once a larger one has overflowed."""

from sqlalchemy import insert, select

from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.schema.search import context_limits


def stored_sizes(history: History) -> dict[str, int]:
    """Return the latest size in bytes, for each model that has one."""
    of = context_limits.c
    query = select(of.model, of.size).where(of.run_id == history.run_id).order_by(of.seq)
    return {row.model: row.size for row in history.connection.execute(query)}


def set_size(tx: Transaction, model: str, size: int) -> None:
    row = {"run_id": tx.run_id, "seq": tx.seq, "model": model, "size": size}
    tx.connection.execute(insert(context_limits), row)
