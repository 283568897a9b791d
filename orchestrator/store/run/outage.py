"""Stores the outage that a run is waiting out, for other processes to show."""

from datetime import datetime
from typing import TYPE_CHECKING

from sqlalchemy import update

from orchestrator.store.schema.search import runs

if TYPE_CHECKING:
    from orchestrator.store.run.transaction import Transaction

OUTAGE_BEGAN, OUTAGE_ENDED = "outage", "outage-ended"  # kinds of event


def set_outage(tx: "Transaction", cause: str | None, since: datetime | None) -> None:
    """Store the outage, or with None that there is none."""
    ours = update(runs).filter_by(id=tx.run_id)
    tx.connection.execute(ours.values(outage_cause=cause, outage_since=since))
