"""The queue holds the runs that daemons are to keep going, and which daemon has claimed each."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Connection, Row, exists, insert, select, update

from orchestrator.errors import RunBusy, may_pass
from orchestrator.store.database import Database
from orchestrator.store.lease import Owner, database_clock, find_run, live_holder, live_owner
from orchestrator.store.schema.queue import queue
from orchestrator.store.schema.search import events, requests, runs, settings

if TYPE_CHECKING:
    from orchestrator.store.run.transaction import Transaction

# A person's pause or stop takes a run out of the queue, whichever process served it.
_PAUSED_OR_STOPPED = exists().where(
    requests.c.run_id == queue.c.run_id,
    requests.c.kind.in_(["pause", "stop"]),
    requests.c.done_seq > queue.c.queued_seq,
)
# So does resuming it in the foreground while a retry is due: from then on it is that person's.
_RESUMED_BY_HAND = queue.c.retry_seq.is_not(None) & exists().where(
    events.c.run_id == queue.c.run_id, events.c.seq > queue.c.retry_seq, events.c.kind == "running"
)
_WANTED = queue.c.wanted & ~_PAUSED_OR_STOPPED & ~_RESUMED_BY_HAND
# Release 70397f3 queued overrides with a run, to be stored as it starts. Applied again, they would
# undo later changes.
_OVERRIDES_APPLIED = exists().where(
    settings.c.run_id == queue.c.run_id,
    settings.c.seq > queue.c.queued_seq,
    events.c.run_id == settings.c.run_id,
    events.c.seq == settings.c.seq,
    events.c.kind == "running",
)


@dataclass(frozen=True)
class QueueEntry:
    """A run in the queue, whether it is running or waiting."""

    run: str
    run_id: int
    queued_at: float
    overrides: list[str]
    failures: int
    trials: int
    is_finished: bool
    daemon: Owner | None  # the live daemon that has claimed it
    is_ready: bool  # nobody has it, and it is not waiting to be tried again
    retries: int  # in a row, after trouble that may pass
    not_before: float
    stop_reason: str | None


def enqueue(connection: Connection, name: str) -> None:
    """Put a run at the end of the queue. If it is still pausing, it restarts once it has paused."""
    run = find_run(connection, name, lock=True)
    row = queue.c.run_id == run.id
    is_pausing = connection.scalar(select(_PAUSED_OR_STOPPED).select_from(queue).where(row))
    if run.status == "running" and not is_pausing and (owner := live_owner(run)):
        raise RunBusy(f"run {name!r} is being run by {owner}")
    values = {
        "wanted": True,
        "queued_at": run.now,
        "queued_seq": run.seq,
        "overrides": "[]",
        "failures": 0,
        "not_before": 0.0,
        "retries": 0,
        "retry_seq": None,
    }
    if not connection.execute(update(queue).where(row).values(values)).rowcount:
        connection.execute(insert(queue), values | {"run_id": run.id, "told_seq": run.seq})


def is_queued(connection: Connection, run_id: int) -> bool:
    query = select(queue.c.run_id).where(queue.c.run_id == run_id, _WANTED)
    return connection.scalar(query) is not None


def is_yet_to_start(connection: Connection, run_id: int) -> bool:
    """Return whether a run is in the queue and has not run since it was put there."""
    later = (events.c.run_id == queue.c.run_id, events.c.seq > queue.c.queued_seq)
    has_run = exists().where(*later, events.c.kind == "running")
    query = select(queue.c.run_id).where(queue.c.run_id == run_id, _WANTED, ~has_run)
    return connection.scalar(query) is not None


def next_try(connection: Connection, run: Row[Any]) -> float | None:
    """Return when a daemon is to resume a paused run by itself, or None if none will."""
    row = connection.execute(select(queue).where(queue.c.run_id == run.id, _WANTED)).first()
    if row is None:
        return None
    # A run that needs a person is in the queue too, until its daemon has seen its process end.
    was_cut_off = run.status == "running" or run.stop_reason in ("signal", "revising")
    if was_cut_off or row.not_before > run.now or may_pass(run.stop_reason, run.stop_detail):
        return float(max(row.not_before, run.heartbeat or 0))
    return None


def queue_entries(connection: Connection, *conditions: ColumnElement[bool]) -> list[QueueEntry]:
    """Return the queue's running and waiting runs, in the order in which they were queued."""
    query = select(
        queue,
        runs.c.name,
        runs.c.counted_trials,
        runs.c.status,
        runs.c.stop_reason,
        runs.c.owner,
        runs.c.heartbeat.label("run_heartbeat"),
        _OVERRIDES_APPLIED.label("applied"),
        database_clock(connection).label("now"),
    )
    query = query.join_from(queue, runs).where(_WANTED, *conditions)
    rows = connection.execute(query.order_by(queue.c.queued_at, queue.c.run_id))
    return [_entry(row) for row in rows]


def claim(database: Database, run: str, daemon: Owner) -> QueueEntry | None:
    """Claim a run for a daemon, or return None if another daemon was quicker."""
    with database.writing() as connection:
        row = queue.c.run_id == find_run(connection, run, lock=True).id
        for entry in queue_entries(connection, row):
            if entry.is_ready:
                held = {"daemon": daemon.to_json(), "heartbeat": database_clock(connection)}
                connection.execute(update(queue).where(row).values(held | {"retry_seq": None}))
                return entry
    return None


def renew_claims(database: Database, daemon: Owner, run_ids: Sequence[int]) -> None:
    ours = (queue.c.daemon == daemon.to_json(), queue.c.run_id.in_(run_ids))
    with database.writing() as connection:
        connection.execute(update(queue).where(*ours).values(heartbeat=database_clock(connection)))


def requeue(
    database: Database, entry: QueueEntry, daemon: Owner, failures: int, seconds: float = 0
) -> None:
    """Release a claim. The run keeps its place, and may start again after `seconds`."""
    with database.writing() as connection:
        later = database_clock(connection) + seconds
        _release(connection, entry, daemon, failures=failures, not_before=later)


def postpone(
    database: Database, entry: QueueEntry, daemon: Owner, retries: int, seconds: float, cause: str
) -> None:
    """Release a claim on a run whose trouble may pass, so that it starts again after `seconds`.

    `cause` is stored where the run process could not do that itself.
    """
    with database.writing() as connection:
        run = find_run(connection, entry.run, lock=True)
        seq = run.seq
        if not live_owner(run):
            if run.status == "running":
                next_transaction(database, connection, run).set_stopped("paused", "storage", cause)
                seq += 1
            elif run.stop_reason in ("storage", "judge"):
                connection.execute(update(runs).filter_by(id=run.id).values(stop_detail=cause))
        due = {"retries": retries, "retry_seq": seq, "not_before": run.now + seconds}
        _release(connection, entry, daemon, failures=0, **due)


def dequeue(database: Database, entry: QueueEntry, daemon: Owner, fault: str | None = None) -> None:
    """Remove a claimed run from the queue.

    `fault` says why the run cannot go on, where the run process could not record that itself.
    """
    with database.writing() as connection:
        run = find_run(connection, entry.run, lock=True)
        if _release(connection, entry, daemon, wanted=False) and fault and not live_owner(run):
            tx = next_transaction(database, connection, run)
            if run.status == "finished":
                tx.add_event("resume-refused", fault)
            else:
                tx.set_stopped("paused", "fault", fault)


def next_transaction(database: Database, connection: Connection, run: Row[Any]) -> "Transaction":
    """Begin a change to a run with no live owner. Its seq fences off one that was only asleep."""
    # Imported here, since `sla status` must start quickly.
    from orchestrator.store.run.transaction import Transaction

    connection.execute(update(runs).where(runs.c.id == run.id).values(seq=run.seq + 1))
    return Transaction(connection, database.content, run.id, run.seq + 1)


def _release(connection: Connection, entry: QueueEntry, daemon: Owner, **values: Any) -> bool:
    """Release a claim, and return whether `values` were set.

    They are set only if the run has not been queued again since it was claimed.
    """
    ours = update(queue).where(queue.c.run_id == entry.run_id, queue.c.daemon == daemon.to_json())
    applied = connection.execute(ours.where(queue.c.queued_at == entry.queued_at).values(values))
    connection.execute(ours.values(daemon=None))
    return applied.rowcount == 1


def _entry(row: Row[Any]) -> QueueEntry:
    daemon = live_holder(row.daemon, row.heartbeat, row.now)
    has_owner = daemon or live_holder(row.owner, row.run_heartbeat, row.now)
    return QueueEntry(
        row.name,
        row.run_id,
        row.queued_at,
        [] if row.applied else json.loads(row.overrides),
        row.failures,
        row.counted_trials,
        row.status == "finished",
        daemon,
        is_ready=not has_owner and row.now >= row.not_before,
        retries=row.retries,
        not_before=row.not_before,
        stop_reason=row.stop_reason,
    )
