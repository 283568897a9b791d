"""Other processes change a run through control requests, since only its owner writes its state."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, select, update

from evaluators.files.tree import Tree
from orchestrator.store.database import Database
from orchestrator.store.inserts import insert_row
from orchestrator.store.lease import find_run
from orchestrator.store.run.history import History
from orchestrator.store.schema.search import requests, runs

if TYPE_CHECKING:
    from orchestrator.store.run.transaction import Transaction


@dataclass(frozen=True)
class ControlRequest:
    """A user's command to a run, such as a pause or a rescore."""

    id: int
    kind: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class ControlReply:
    """The answer to a control request."""

    text: str
    refused: bool = False
    seq: int | None = None  # of the transaction that stored it, if one has


def add_request(
    database: Database, run: str, kind: str, arguments: dict[str, Any], tree: Tree | None = None
) -> int:
    """Queue a request and return its id.

    A `tree` is stored with it, and its digest is added to the arguments as `tree`.
    """
    with database.writing() as connection:
        if tree is not None:
            arguments = arguments | {"tree": database.content.put(connection, tree)}
        return insert_request(connection, find_run(connection, run).id, kind, arguments)


def insert_request(
    connection: Connection, run_id: int, kind: str, arguments: dict[str, Any]
) -> int:
    """Queue a request within the caller's transaction, and return its id."""
    row = {"run_id": run_id, "kind": kind, "arguments": json.dumps(arguments)}
    return insert_row(connection, requests, row | {"made_at": datetime.now(UTC)})


def reply_to(database: Database, request: int) -> ControlReply | None:
    """Return the reply to a request, or None if it has not been served yet."""
    with database.reading() as connection:
        row = connection.execute(select(requests).where(requests.c.id == request)).one()
    return None if row.done_seq is None else ControlReply(row.answer, row.refused, row.done_seq)


def withdraw_request(database: Database, request: int) -> None:
    """Mark a request as refused, unless it has been served."""
    seq = select(runs.c.seq).where(runs.c.id == requests.c.run_id).scalar_subquery()
    waiting = update(requests).where(requests.c.id == request, requests.c.done_seq.is_(None))
    with database.writing() as connection:
        connection.execute(waiting.values(done_seq=seq, answer="it was withdrawn", refused=True))


def pending_requests(history: History) -> list[ControlRequest]:
    waiting = (requests.c.run_id == history.run_id, requests.c.done_seq.is_(None))
    rows = history.connection.execute(select(requests).where(*waiting).order_by(requests.c.id))
    return [ControlRequest(row.id, row.kind, json.loads(row.arguments)) for row in rows]


def set_reply(tx: "Transaction", request: ControlRequest, answer: ControlReply) -> None:
    """Store the reply to a request, and add it to the run's events."""
    done = {"done_seq": tx.seq, "answer": answer.text, "refused": answer.refused}
    tx.connection.execute(update(requests).where(requests.c.id == request.id).values(done))
    tx.add_event(f"{request.kind}-refused" if answer.refused else request.kind, answer.text)
