"""These functions create a run, either from its settings and seed or as a fork of another."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Table,
    case,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)
from sqlalchemy.exc import IntegrityError

from evaluators.files.tree import Tree
from orchestrator.errors import InputError
from orchestrator.store.content import BlobStore
from orchestrator.store.database import RECONNECT_SECONDS, Database
from orchestrator.store.inserts import insert_row
from orchestrator.store.run.history import COUNTED, StoredSettings
from orchestrator.store.run.spend import add_settled_calls
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.schema import metadata
from orchestrator.store.schema import search as t

# For each `*_seq` column, the other columns that are filled in with it.
_FILLED_IN = {
    "trials.work_seq": ("report", "notes", "fault", "end_reason", "last_candidate", "freed"),
    "trials.end_seq": (
        "outcome",
        "score",
        "detail",
        "metrics",
        "idle",
        "ended_at",
        "active_seconds",
        "settled_tokens",
        "settled_usd",
    ),
    "offers.end_seq": ("outcome",),
    "invocations.transcript_seq": ("transcript",),
}


def create_run(
    database: Database,
    name: str,
    settings: StoredSettings,
    seed: Tree,
    variant: str | None = None,
    also: Callable[[Connection, str], None] | None = None,
) -> None:
    """Store a new run, with its settings and its seed.

    `also` is called with the connection and the name, and writes in the same transaction.
    """
    with database.writing(wait=RECONNECT_SECONDS) as connection:
        row = {
            "name": name,
            "status": "queued",
            "variant": variant,
            "created_at": datetime.now(UTC),
        }
        try:
            run_id = insert_row(connection, t.runs, row)
        except IntegrityError:
            raise InputError(
                f"a run named {name!r} exists; continue it with --resume, or choose another --name"
            ) from None
        tx = Transaction(connection, database.content, run_id, seq=0)
        tx.set_settings(settings)
        tx.add_seed(seed)
        if also:
            also(connection, name)


def discard_if_unused(database: Database, name: str) -> None:
    """Delete a run that could not start, to free its name."""
    unused = (t.runs.c.tokens == 0, t.runs.c.status == "queued", t.runs.c.lease.is_(None))
    with database.writing() as connection:
        connection.execute(delete(t.runs).where(t.runs.c.name == name, *unused))


def fork_point(connection: Connection, run: Row[Any], epoch: int | None, tokens: int | None) -> int:
    """Return the seq of the last transaction that a fork keeps, by default the latest."""
    if epoch is not None:
        return _seq_after_epoch(connection, run, epoch)
    return int(run.seq) if tokens is None else _seq_at_tokens(connection, run, tokens)


def copy_run(
    connection: Connection,
    content: BlobStore,
    parent: Row[Any],
    seq: int,
    name: str,
    variant: str | None,
) -> Transaction:
    """Copy a run's history up to `seq` into a new run, and return its next transaction."""
    row = {"name": name, "variant": variant, "parent_run": parent.id, "fork_seq": seq}
    row |= {"status": "paused", "created_at": datetime.now(UTC), "seq": seq + 1}
    try:
        fork = insert_row(connection, t.runs, row)
    except IntegrityError:
        raise InputError(f"a run named {name!r} exists; choose another name") from None
    for table in metadata.sorted_tables:
        if "run_id" in table.c and "seq" in table.c:
            columns = _columns_as_of(table, seq) | {"run_id": literal(fork)}
            # A call in flight stays with the parent, as does the work that it paid for.
            known = table.c.settled_seq if table is t.calls else table.c.seq
            rows = select(*columns.values()).where(table.c.run_id == parent.id, known <= seq)
            connection.execute(insert(table).from_select(list(columns), rows))
    _recount(connection, fork)
    return Transaction(connection, content, fork, seq + 1)


def _seq_after_epoch(connection: Connection, run: Row[Any], epoch: int) -> int:
    """Return the last seq before the planning of the next epoch began."""
    own = t.epochs.c.run_id == run.id
    last = connection.scalar(select(func.max(t.epochs.c.epoch)).where(own)) or 0
    if not 0 <= epoch <= last:
        raise InputError(f"run {run.name!r} has no epoch {epoch}; fork it at epoch 0 to {last}")
    of = t.invocations.c
    advisors = (of.run_id == run.id, of.trial.is_(None), of.role == "advisor")
    starts = [
        connection.scalar(select(func.min(of.seq)).where(*advisors, of.epoch == epoch + 1)),
        connection.scalar(select(t.epochs.c.seq).where(own, t.epochs.c.epoch == epoch + 1)),
    ]
    return int(min((seq - 1 for seq in starts if seq), default=run.seq))


def _seq_at_tokens(connection: Connection, run: Row[Any], tokens: int) -> int:
    """Return the last seq at which no more than `tokens` had been spent."""
    if tokens > run.tokens:
        raise InputError(f"run {run.name!r} has spent only {run.tokens:,} tokens; fork it at fewer")
    of = t.calls.c
    so_far = func.sum(of.tokens).over(order_by=of.settled_seq).label("so_far")
    settled = (of.run_id == run.id, of.settled_seq.is_not(None))
    spend = select(of.settled_seq, so_far).where(*settled).subquery()
    past = connection.scalar(select(func.min(spend.c.settled_seq)).where(spend.c.so_far > tokens))
    return int(past - 1 if past else run.seq)


def _columns_as_of(table: Table, seq: int) -> dict[str, ColumnElement[Any]]:
    """Return a table's columns, with whatever was filled in after `seq` blanked out."""
    columns: dict[str, ColumnElement[Any]] = {column.name: column for column in table.c}
    for marker in (column for column in table.c if column.name.endswith("_seq")):
        for name in (marker.name, *_FILLED_IN.get(f"{table.name}.{marker.name}", ())):
            blank = None if table.c[name].nullable else ""
            columns[name] = case((marker <= seq, table.c[name]), else_=blank)
    if table is t.trials:
        of = t.candidates.c
        saved = (of.run_id == table.c.run_id, of.trial == table.c.id, of.seq <= seq)
        latest = select(func.max(of.id)).where(*saved).scalar_subquery()
        columns["candidate"] = case((table.c.end_seq <= seq, table.c.candidate), else_=latest)
    return columns


def _recount(connection: Connection, run: int) -> None:
    """Recompute the totals that a run caches from its history."""

    def over(table: Table, value: ColumnElement[Any], *conditions: ColumnElement[bool]) -> Any:
        query = select(value).select_from(table).where(table.c.run_id == run, *conditions)
        return connection.scalar(query) or 0

    calls, count = t.calls.c, func.count()
    tokens = int(over(t.calls, func.sum(calls.tokens)))
    totals: Mapping[str, Any] = {
        "tokens": tokens,
        "fork_tokens": tokens,
        "usd": over(t.calls, func.sum(calls.usd)),
        "unpriced_calls": over(t.calls, count, calls.usd.is_(None)),
        "estimated_tokens": int(over(t.calls, func.sum(calls.tokens), calls.estimated)),
        "truncated_contexts": over(t.invocations, count, t.invocations.c.truncated),
        "unplanned_epochs": over(t.epochs, count, t.epochs.c.fallback),
        "counted_trials": over(t.trials, count, t.trials.c.outcome.in_(COUNTED)),
        "active_seconds": max(
            over(table, func.max(table.c.active_seconds)) for table in (t.epochs, t.trials)
        ),
    }
    connection.execute(update(t.runs).where(t.runs.c.id == run).values(totals))
    add_settled_calls(connection, run)
    of = t.trials.c
    ended = select(of.run_id, of.outcome, count).where(of.run_id == run, of.outcome.is_not(None))
    by_outcome = ended.group_by(of.run_id, of.outcome)
    connection.execute(
        insert(t.outcome_counts).from_select(["run_id", "outcome", "trials"], by_outcome)
    )
