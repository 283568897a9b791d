"""These queries say what a run is waiting for: a daemon, or its own trials so that it can stop."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from orchestrator.store.queue import queue_entries
from orchestrator.store.schema import search as t

PAUSING = "pausing"  # the event of a pause that nobody requested


@dataclass(frozen=True)
class QueuePlace:
    """Where a run stands in the daemons' queue."""

    is_claimed: bool  # a daemon has started its process
    running: list[str]  # the other runs that daemons have
    ahead: list[str]  # those that wait before it
    failures: int  # of its process, in a row


@dataclass(frozen=True)
class Stopping:
    """A live run's pause or stop, which has yet to take effect."""

    state: str  # pausing or stopping
    cause: str | None  # None if it was requested


def queue_place(connection: Connection, run: str) -> QueuePlace | None:
    entries = queue_entries(connection)
    for place, own in enumerate(entries):
        if own.run == run:
            running = [each.run for each in entries if each.daemon and each is not own]
            ahead = [each.run for each in entries[:place] if each.is_ready]
            return QueuePlace(bool(own.daemon), running, ahead, own.failures)
    return None


def stopping(connection: Connection, run_id: int) -> Stopping | None:
    """Return the pause or stop that a running run has been given since it started, if any."""
    event, request = t.events.c, t.requests.c
    kinds = event.kind.in_(("running", "pause", "stop", PAUSING))
    latest = select(event.kind, event.detail).where(event.run_id == run_id, kinds)
    given: dict[str, str | None] = {}
    for kind, detail in connection.execute(latest.order_by(event.id.desc())).all():
        if kind == "running":
            break
        given[kind] = detail
    pending = select(request.kind).where(request.run_id == run_id, request.done_seq.is_(None))
    requested = {*given, *connection.scalars(pending)}
    if "stop" in requested:
        return Stopping("stopping", None)
    return Stopping("pausing", given.get(PAUSING)) if requested & {"pause", PAUSING} else None
