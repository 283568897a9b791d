"""Totals a run's estimated charges, and replaces them by the provider's own figure.

This is the one change that rewrites history. It corrects every stored amount of spend as if the
provider had reported that usage at the time, so that curves, totals and later forks all agree.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from itertools import accumulate
from typing import Any

from sqlalchemy import ColumnElement, Row, Table, bindparam, delete, func, select, update

from orchestrator.store.run import spend
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.schema import search as t
from orchestrator.usage import Charge, Usage


@dataclass(frozen=True)
class Amount:
    """Some tokens, and the dollars of those that have a price."""

    tokens: int = 0
    usd: float = 0.0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, self.usd + other.usd)


def estimated_spend(history: History) -> Amount:
    """Return the charges that stand at their reservation, without the calls in flight."""
    sums = select(func.sum(t.calls.c.tokens), func.sum(t.calls.c.usd))
    tokens, usd = history.connection.execute(sums.where(_is_estimated(history))).one()
    return Amount(int(tokens or 0), usd or 0.0)


def replace_estimates(tx: Transaction, tokens: int) -> Amount:
    """Share `tokens` among the estimated calls in proportion, and return what the run gets back."""
    query = select(t.calls).where(_is_estimated(tx)).order_by(t.calls.c.settled_seq, t.calls.c.seq)
    calls = tx.connection.execute(query).all()
    charges = list(map(_scaled, calls, _shares(tokens, [call.tokens for call in calls])))
    changes, refunds = [], []
    for call, charge in zip(calls, charges, strict=True):
        changes.append({"is_seq": call.seq, **spend.charge_columns(charge)})
        usd = (call.usd or 0.0) - (charge.usd or 0.0)
        refunds.append(Amount(call.tokens - charge.usage.tokens, usd))
    _update_each(tx, t.calls, ["seq"], changes)
    _correct_curves(tx, [call.settled_seq for call in calls], refunds)
    _recount(tx)
    return sum(refunds, Amount())


def _is_estimated(history: History) -> ColumnElement[bool]:
    of = t.calls.c
    return (of.run_id == history.run_id) & of.estimated & of.settled_seq.is_not(None)


def _shares(total: int, weights: Sequence[int]) -> list[int]:
    """Split `total` in proportion to `weights`, into whole numbers that add up to it."""
    whole = sum(weights) or 1
    ends = [total * so_far // whole for so_far in accumulate(weights)]
    return [end - start for start, end in zip([0, *ends], ends, strict=False)]


def _scaled(call: Row[Any], tokens: int) -> Charge:
    """Return a call's charge with each of its parts, and its cost, scaled down to `tokens`."""
    parts = Usage(call.uncached, call.cached, call.cache_write, call.output)
    usd = None if call.usd is None else call.usd * (tokens / (call.tokens or 1))
    return Charge(Usage(*_shares(tokens, astuple(parts))), usd)


def _correct_curves(tx: Transaction, settled: Sequence[int], refunds: Sequence[Amount]) -> None:
    """Lower the spend that is stored with each candidate, best and trial.

    `settled` has the seq at which each of the refunded calls was settled, in rising order.
    """
    totals = list(accumulate(refunds, initial=Amount()))

    def refund_by(seq: int) -> Amount:
        return totals[bisect_right(settled, seq)]

    def rows(table: Table, *columns: str) -> Sequence[Row[Any]]:
        query = select(*(table.c[name] for name in columns)).where(table.c.run_id == tx.run_id)
        return tx.connection.execute(query).all()

    made, changes = {}, []
    for row in rows(t.candidates, "id", "seq", "tokens"):
        made[row.id] = row.seq
        if refund := refund_by(row.seq).tokens:
            changes.append({"is_id": row.id, "tokens": row.tokens - refund})
    _update_each(tx, t.candidates, ["id"], changes)

    revisions, changes = {row.seq for row in rows(t.revisions, "seq")}, []
    for row in rows(t.bests, "seq", "position", "candidate", "tokens"):
        # A revision's points have the spend at which their candidates were made.
        if refund := refund_by(made[row.candidate] if row.seq in revisions else row.seq).tokens:
            key = {"is_seq": row.seq, "is_position": row.position}
            changes.append(key | {"tokens": row.tokens - refund})
    _update_each(tx, t.bests, ["seq", "position"], changes)

    changes = []
    for row in rows(t.trials, "id", "end_seq", "settled_tokens", "settled_usd"):
        if row.end_seq and (back := refund_by(row.end_seq)).tokens:
            tokens, usd = row.settled_tokens - back.tokens, max(row.settled_usd - back.usd, 0.0)
            changes.append({"is_id": row.id, "settled_tokens": tokens, "settled_usd": usd})
    _update_each(tx, t.trials, ["id"], changes)


def _update_each(
    tx: Transaction, table: Table, keys: Sequence[str], changes: Sequence[dict[str, Any]]
) -> None:
    """Update the run's rows. Each change has new values, and `is_NAME` for each of `keys`."""
    if changes:
        each = [table.c[name] == bindparam(f"is_{name}") for name in keys]
        tx.connection.execute(update(table).where(table.c.run_id == tx.run_id, *each), changes)


def _recount(tx: Transaction) -> None:
    """Compute the run's cached totals from its calls again."""
    of, run = t.calls.c, t.runs.c

    def total(column: ColumnElement[Any], *conditions: ColumnElement[bool]) -> ColumnElement[Any]:
        query = select(func.coalesce(func.sum(column), 0))
        return query.where(of.run_id == tx.run_id, *conditions).scalar_subquery()

    ours = update(t.runs).where(run.id == tx.run_id)
    totals = {"tokens": total(of.tokens), "usd": total(of.usd), "estimated_tokens": 0}
    tx.connection.execute(ours.values(totals))
    inherited = total(of.tokens, of.seq <= run.fork_seq)
    tx.connection.execute(ours.where(run.fork_seq.is_not(None)).values(fork_tokens=inherited))
    tx.connection.execute(delete(t.spend).where(t.spend.c.run_id == tx.run_id))
    spend.add_settled_calls(tx.connection, tx.run_id)
