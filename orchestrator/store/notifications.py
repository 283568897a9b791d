"""Reads runs' events for the event stream, and tracks which of them daemons have notified of."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, Table, exists, select, update

from orchestrator.errors import may_pass
from orchestrator.search.lanes import SEED
from orchestrator.store.database import Database
from orchestrator.store.lease import database_clock
from orchestrator.store.run.history import COUNTED
from orchestrator.store.run.outage import OUTAGE_BEGAN
from orchestrator.store.schema.queue import queue
from orchestrator.store.schema.search import bests, events, runs, trials
from orchestrator.text import number

_POSITIONS = select(runs.c.name, runs.c.id, runs.c.seq, runs.c.tokens, runs.c.counted_trials)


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
        if not connection.execute(free.values(telling_until=now + seconds)).rowcount:
            return None
        told = connection.execute(select(queue.c.told_seq).filter_by(run_id=at.run_id)).scalar_one()
        found = events_since(connection, at, told)
        return [event for event in found if not _repeats_last_pause(connection, at.run_id, event)]


def end_notifying(database: Database, at: RunPosition) -> None:
    row = update(queue).where(queue.c.run_id == at.run_id)
    with database.writing() as connection:
        connection.execute(row.values(told_seq=at.step, telling_until=0.0))


def _repeats_last_pause(connection: Connection, run_id: int, event: Notification) -> bool:
    """Return whether a retry has only met the trouble that paused the run before."""
    if event.kind != OUTAGE_BEGAN and not (event.kind == "paused" and _passing(event.detail)):
        return False
    queued = select(queue.c.queued_seq).filter_by(run_id=run_id).scalar_subquery()
    pauses = select(events).filter_by(run_id=run_id, kind="paused")
    earlier = pauses.where(events.c.seq > queued, events.c.seq < event.step)
    last = connection.execute(earlier.order_by(events.c.id.desc()).limit(1)).first()
    reason = "provider" if event.kind == OUTAGE_BEGAN else _passing(event.detail)
    if last is None or _passing(last.detail) != reason:
        return False
    since = (trials.c.run_id == run_id, trials.c.end_seq.between(last.seq + 1, event.step))
    return not connection.scalar(select(exists().where(*since, trials.c.outcome.in_(COUNTED))))


def _passing(pause: str) -> str | None:
    """Return the reason in the detail of a `paused` event, if that trouble may pass."""
    reason, _, detail = pause.partition(": ")
    return reason if may_pass(reason, detail) else None
