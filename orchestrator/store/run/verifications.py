"""Stores verifications, and finds the one that still holds for a candidate."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from itertools import groupby
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Row, insert, select

from orchestrator.search.lanes import SEED
from orchestrator.search.verification import ChangeFromSeed, Verification
from orchestrator.store.run.history import History
from orchestrator.store.schema import search as t
from orchestrator.store.schema.verifications import verifications

if TYPE_CHECKING:
    from orchestrator.store.run.transaction import Transaction

_FIGURES = [field.name for field in fields(ChangeFromSeed)]


def latest_seq(history: History) -> int:
    query = select(t.runs.c.seq).where(t.runs.c.id == history.run_id)
    return int(history.connection.execute(query).scalar_one())


def add_verification(tx: "Transaction", verification: Verification, as_of: int) -> None:
    """Store a verification whose candidates were chosen after the transaction `as_of`."""
    figures = [(each, "verify") for each in (verification, *verification.leaders)]
    if verification.wall:
        figures.append((verification.wall, "verify-wall"))
    shared = {
        "run_id": tx.run_id,
        "seq": tx.seq,
        "as_of": as_of,
        "judge_version": tx.judge_version(),
        "verified_at": datetime.now(UTC),
    }
    for position, (figure, purpose) in enumerate(figures):
        own = {name: getattr(figure, name) for name in _FIGURES}
        row = {**shared, **own, "position": position, "purpose": purpose}
        tx.connection.execute(insert(verifications), row)
    if verification.failure:  # on record, even if a later verification passes
        tx.add_event("verify-failed", verification.describe())


def verification_made_in(history: History, seq: int) -> Verification:
    [found] = _read(history, verifications.c.seq == seq)
    return found


def current_verification(history: History, candidate: int) -> Verification | None:
    """Return a candidate's latest verification, unless the best or a score has changed since.

    While the seed is the best, that of any other candidate stands in for the seed's own.
    """
    for found in _read(history, verifications.c.as_of >= history.best_changed_at()):
        if found.candidate != SEED and candidate in (found.candidate, SEED):
            return found
    return None


def was_verified(history: History) -> bool:
    """Return whether the run has a verification from before its best or a score last changed."""
    of = verifications.c
    query = select(of.seq).where(of.run_id == history.run_id, of.as_of < history.best_changed_at())
    return history.connection.scalar(query.limit(1)) is not None


def _read(history: History, condition: ColumnElement[bool]) -> Iterator[Verification]:
    """Yield the verifications that match, latest first."""
    of = verifications.c
    query = select(verifications).where(of.run_id == history.run_id, condition)
    rows = history.connection.execute(query.order_by(of.seq.desc(), of.position)).all()
    for _, group in groupby(rows, key=lambda row: row.seq):
        yield _verification_of(list(group))


def _verification_of(rows: Sequence[Row[Any]]) -> Verification:
    def figures(purpose: str) -> list[ChangeFromSeed]:
        chosen = (row for row in rows if row.purpose == purpose)
        return [ChangeFromSeed(*(getattr(row, name) for name in _FIGURES)) for row in chosen]

    quoted, *leaders = figures("verify")
    wall = next(iter(figures("verify-wall")), None)
    return Verification(**vars(quoted), wall=wall, leaders=leaders)
