"""The `spend` table totals a run's calls by role and model, so that no read has to sum them."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from sqlalchemy import Connection, TextClause, func, select, text

from orchestrator.store.schema import search as t
from orchestrator.usage import Charge


@dataclass(frozen=True)
class Spend:
    """What one role has spent on one model. A fork's spend includes what it inherited."""

    role: str
    model: str
    calls: int
    uncached: int
    cached: int
    cache_write: int
    output: int
    tokens: int
    estimated: int  # tokens of calls that stand at their reservation
    usd: float | None  # None if a call had no price


_RECENT_CALLS = 20
_COUNTS = [field.name for field in fields(Spend) if field.type is int]
_SUMS = [*_COUNTS, "usd", "unpriced_calls"]
_COLUMNS = ", ".join(["run_id", "role", "model", *_SUMS])
# Given a join or an equality, a database may read all the run's invocations to find the role.
# As in `Scope`, a subquery hides the run from statistics that predate it.
_OF_CALLS = """
    SELECT run_id,
        (SELECT role FROM invocations i WHERE i.run_id = c.run_id AND i.seq <= c.invocation
         ORDER BY i.seq DESC LIMIT 1),
        model,
        1, uncached, cached, cache_write, output, tokens,
        CASE WHEN estimated THEN tokens ELSE 0 END,
        coalesce(usd, 0), CASE WHEN usd IS NULL THEN 1 ELSE 0 END
    FROM calls c WHERE run_id = (SELECT CAST(:run AS integer)) AND"""
_STORED = f"SELECT {_COLUMNS} FROM spend WHERE run_id = :run"
_OPEN = f"{_OF_CALLS} settled_seq IS NULL"


def _totals(rows: str) -> str:
    sums = ", ".join(f"sum({name}) AS {name}" for name in _SUMS)
    return f"""WITH part ({_COLUMNS}) AS ({rows})
        SELECT run_id, role, model, {sums} FROM part GROUP BY run_id, role, model"""


def _add_to_spend(rows: str) -> TextClause:
    increments = ", ".join(f"{name} = spend.{name} + excluded.{name}" for name in _SUMS)
    return text(
        f"""INSERT INTO spend ({_COLUMNS}) {_totals(rows)}
        ON CONFLICT (run_id, role, model) DO UPDATE SET {increments}"""
    )


_ADD_CALL = _add_to_spend(f"{_OF_CALLS} seq = :call")


def charge_columns(charge: Charge) -> dict[str, Any]:
    """Return a charge as the columns that every table of calls has."""
    totals = {"tokens": charge.usage.tokens, "usd": charge.usd, "estimated": charge.estimated}
    return asdict(charge.usage) | totals


def add_call(connection: Connection, run: int, call: int) -> None:
    """Add a call that has just been settled to the totals."""
    connection.execute(_ADD_CALL, {"run": run, "call": call})


def add_settled_calls(connection: Connection, run: int) -> None:
    """Add all the settled calls of a run that has no totals yet, such as a new fork."""
    connection.execute(_add_to_spend(f"{_OF_CALLS} settled_seq IS NOT NULL"), {"run": run})


def settled(connection: Connection, run: int) -> tuple[int, float]:
    """Return the settled calls' tokens, and the dollars of those that have a price."""
    sums = select(func.sum(t.spend.c.tokens), func.sum(t.spend.c.usd))
    tokens, usd = connection.execute(sums.where(t.spend.c.run_id == run)).one()
    return int(tokens or 0), usd or 0.0


def smallest_recent_call(connection: Connection, run: int) -> tuple[int, float]:
    """Return the fewest tokens and dollars that a recent answered call took, or zeros."""
    of = t.calls.c
    answered = select(of.tokens, of.usd).where(of.run_id == run, ~of.estimated, of.tokens > 0)
    calls = connection.execute(answered.order_by(of.seq.desc()).limit(_RECENT_CALLS)).all()
    return min((c.tokens for c in calls), default=0), min((c.usd or 0 for c in calls), default=0)


def by_role(connection: Connection, run: int, *, with_open: bool) -> list[Spend]:
    """Return the totals, largest first. `with_open` adds the reservations of calls in flight."""
    rows = f"{_STORED} UNION ALL {_OPEN}" if with_open else _STORED
    found = [
        Spend(
            row.role,
            row.model,
            **{name: int(getattr(row, name)) for name in _COUNTS},
            usd=None if row.unpriced_calls else row.usd,
        )
        for row in connection.execute(text(_totals(rows)), {"run": run})
    ]
    return sorted(found, key=lambda each: -each.tokens)
