"""The queue holds the runs that daemons are to keep going, and which daemon has claimed each.

It also tracks which of a run's events the daemons have sent notifications for.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, exists, insert, select, update

from orchestrator.errors import RunBusy
from orchestrator.search.lanes import SEED
from orchestrator.store.database import Database
from orchestrator.store.lease import Owner, database_clock, find_run, live_holder, live_owner
from orchestrator.store.schema.queue import queue
from orchestrator.store.schema.search import bests, events, requests, runs, settings
from orchestrator.text import number

# A person's pause or stop takes a run out of the queue, whichever process served it.
_PAUSED_OR_STOPPED = exists().where(
    requests.c.run_id == queue.c.run_id,
    requests.c.kind.in_(["pause", "stop"]),
    requests.c.done_seq > queue.c.queued_seq,
)
_WANTED = queue.c.wanted & ~_PAUSED_OR_STOPPED
# Overrides are stored as the run starts. Applied again, they would undo later changes.
_OVERRIDES_APPLIED = exists().where(
    settings.c.run_id == queue.c.run_id,
    settings.c.seq > queue.c.queued_seq,
    events.c.run_id == settings.c.run_id,
    events.c.seq == settings.c.seq,
    events.c.kind == "running",
)
_POSITIONS = select(runs.c.name, runs.c.id, runs.c.seq, runs.c.tokens, runs.c.counted_trials)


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


@dataclass(frozen=True)
class RunPosition:
    """How far a run has got."""

    run: str
    run_id: int
    step: int  # the seq of its latest transaction
    tokens: int
    trials: int


@dataclass(frozen=True)
class Notification:
    """One event of a run, or one new best, for notifications and the event stream."""

    run: str
    step: int  # the seq of the transaction that stored it
    kind: str  # `best`, or a kind from `v_events`
    detail: str
    candidate: int | None = None
    score: float | None = None


def enqueue(connection: Connection, name: str, overrides: Sequence[str] = ()) -> None:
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
        "overrides": json.dumps(list(overrides)),
        "failures": 0,
        "not_before": 0.0,
    }
    if not connection.execute(update(queue).where(row).values(values)).rowcount:
        connection.execute(insert(queue), values | {"run_id": run.id, "told_seq": run.seq})


def is_yet_to_start(connection: Connection, run_id: int) -> bool:
    """Return whether a run is in the queue and has not run since it was put there."""
    later = (events.c.run_id == queue.c.run_id, events.c.seq > queue.c.queued_seq)
    has_run = exists().where(*later, events.c.kind == "running")
    query = select(queue.c.run_id).where(queue.c.run_id == run_id, _WANTED, ~has_run)
    return connection.scalar(query) is not None


def queue_entries(connection: Connection, *conditions: ColumnElement[bool]) -> list[QueueEntry]:
    """Return the queue's running and waiting runs, in the order in which they were queued."""
    query = select(
        queue,
        runs.c.name,
        runs.c.counted_trials,
        runs.c.status,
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
                connection.execute(update(queue).where(row).values(held))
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


def dequeue(database: Database, entry: QueueEntry, daemon: Owner, fault: str | None = None) -> None:
    """Remove a claimed run from the queue.

    `fault` says why the run cannot go on, where the run process could not record that itself.
    """
    # Imported here, since `sla status` must start quickly.
    from orchestrator.store.run.transaction import Transaction

    with database.writing() as connection:
        run = find_run(connection, entry.run, lock=True)
        if _release(connection, entry, daemon, wanted=False) and fault and not live_owner(run):
            # The new seq also fences off an owner that was only asleep.
            connection.execute(update(runs).where(runs.c.id == run.id).values(seq=run.seq + 1))
            tx = Transaction(connection, database.content, run.id, run.seq + 1)
            if run.status == "finished":
                tx.add_event("resume-refused", fault)
            else:
                tx.set_stopped("paused", "fault", fault)


def positions(connection: Connection) -> list[RunPosition]:
    return [RunPosition(*row) for row in connection.execute(_POSITIONS.order_by(runs.c.id))]


def events_since(connection: Connection, at: RunPosition, seq: int) -> list[Notification]:
    """Return a run's events and new bests after `seq` and up to `at`, oldest first."""

    def rows_of(table: Table, order: str) -> Iterable[Row[Any]]:
        later = (table.c.run_id == at.run_id, table.c.seq > seq, table.c.seq <= at.step)
        return connection.execute(select(table).where(*later).order_by(table.c[order]))

    # A revision writes the whole curve in one transaction, and its last point is the best.
    last = {row.seq: (row.candidate, row.score) for row in rows_of(bests, "position")}
    found = [
        Notification(
            at.run, when, "best", f"candidate {candidate} scores {number(score)}", candidate, score
        )
        for when, (candidate, score) in last.items()
        if candidate != SEED
    ]
    found += [Notification(at.run, row.seq, row.kind, row.detail) for row in rows_of(events, "id")]
    return sorted(found, key=lambda event: event.step)


def unnotified(connection: Connection, kinds: Collection[str], seconds: float) -> list[RunPosition]:
    """Return the queued runs that have a new best, or an event of these kinds, to notify of.

    Only runs that were active in the last `seconds` are included.
    """
    best = exists().where(bests.c.run_id == queue.c.run_id, bests.c.seq > queue.c.told_seq)
    event = exists().where(
        events.c.run_id == queue.c.run_id, events.c.seq > queue.c.told_seq, events.c.kind.in_(kinds)
    )
    since = database_clock(connection) - seconds
    recent = (runs.c.heartbeat > since) | (queue.c.heartbeat > since)
    query = _POSITIONS.join_from(runs, queue).where(recent, best | event)
    return [RunPosition(*row) for row in connection.execute(query)]


def begin_notifying(
    database: Database, at: RunPosition, seconds: float
) -> list[Notification] | None:
    """Claim the sending of a run's notifications up to `at`, and return the events to send.

    The result is None if another daemon is sending them or has sent them. The claim expires after
    `seconds` unless `end_notifying` ends it.
    """
    with database.writing() as connection:
        now = database_clock(connection)
        free = update(queue).where(
            queue.c.run_id == at.run_id, queue.c.told_seq < at.step, queue.c.telling_until < now
        )
        taken = free.values(telling_until=now + seconds).returning(queue.c.told_seq)
        told = connection.scalar(taken)
        return None if told is None else events_since(connection, at, told)


def end_notifying(database: Database, at: RunPosition) -> None:
    row = update(queue).where(queue.c.run_id == at.run_id)
    with database.writing() as connection:
        connection.execute(row.values(told_seq=at.step, telling_until=0.0))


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
    )
