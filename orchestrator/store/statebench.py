"""This module stores StateBench sweeps, with their calls and results, and reads them back."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import anyio
from sqlalchemy import Connection, Row, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from evaluators.settings import InputError, suggestion
from evaluators.statebench.case import Case, State, bucket_of
from evaluators.statebench.metrics import CaseOutcome, CaseResult
from orchestrator.store.database import Database
from orchestrator.store.inserts import insert_row
from orchestrator.store.lease import (
    Lease,
    LeasedTable,
    Owner,
    database_clock,
    lease_row,
    live_owner,
)
from orchestrator.store.leased_store import LeasedStore
from orchestrator.store.run.spend import charge_columns
from orchestrator.store.schema.statebench import answers, calls, cases, replies, sweeps
from orchestrator.usage import Charge

_SWEEPS = LeasedTable("sweep", sweeps, counter="writes")
Reply = tuple[str, bool]  # its text, and whether it was cut off


@dataclass(frozen=True)
class SweepStatus:
    """How far a sweep has got, and what it has spent."""

    sweep: str
    model: str
    status: str
    stop_detail: str | None
    planned: int
    finished: int
    tokens: int
    usd: float | None  # None if a call had no price


@dataclass(frozen=True)
class FinishedCase:
    """The result of one case under one condition, with what reports group it by."""

    form: str
    tier: str
    variables: int
    distractors: str
    distractor_share: float
    condition: str
    assignments: int
    token_bucket: int
    result: CaseResult


class SweepStore(LeasedStore):
    """The writer of the sweep whose lease this process holds.

    Its public fields describe the sweep when the lease was taken. It is also the gateway's ledger,
    where an invocation is the id of a case.
    """

    _SHORT_RETRY_SECONDS = 1.0

    def __init__(
        self, database: Database, connection: Connection, lease: Lease, config: str
    ) -> None:
        super().__init__(database, lease)
        sweep_id = lease.row_id
        self.config = config
        self.tokens, self.usd, self.all_priced = spend(connection, sweep_id)
        self.has_results = has_results(connection, sweep_id)
        begun = connection.execute(
            select(cases.c.name, cases.c.condition, cases.c.outcome, cases.c.detail).where(
                cases.c.sweep_id == sweep_id
            )
        ).all()
        self.finished = {(row.name, row.condition) for row in begun if row.outcome}
        self.failed = {(row.name, row.condition) for row in begun if row.detail} - self.finished
        self._output_caps: dict[int, int] = {}

    async def renew(self) -> None:
        """Renew the lease with an empty write."""
        await self._write(lambda connection: None)

    async def set_running(self, model: str, config: str) -> None:
        await self._update_sweep(status="running", stop_detail=None, model=model, config=config)

    async def set_stopped(self, cause: str | None) -> None:
        """Mark the sweep as paused by `cause`, or as finished if there is none."""
        await self._update_sweep(status="paused" if cause else "finished", stop_detail=cause)

    async def open_case(self, case: Case, condition: str) -> tuple[int, list[Reply]]:
        """Find or add a case, and return its id and the replies that are paid for already."""
        identity = {"sweep_id": self.lease.row_id, "name": case.recipe.id, "condition": condition}
        row = await anyio.to_thread.run_sync(_case_columns, case)  # too slow for a transaction

        def change(connection: Connection) -> tuple[int, list[Reply]]:
            case_id = connection.scalar(select(cases.c.id).filter_by(**identity))
            if case_id is None:
                case_id = insert_row(connection, cases, identity | row)
            stored = select(replies).filter_by(case_id=case_id).order_by(replies.c.step)
            return case_id, [(reply.text, reply.truncated) for reply in connection.execute(stored)]

        return await self._write(change)

    async def add_reply(self, case_id: int, step: int, text: str, truncated: bool) -> None:
        added = insert(replies).values(case_id=case_id, step=step, text=text, truncated=truncated)
        await self._write(lambda connection: connection.execute(added))

    async def note_failure(self, case_id: int, detail: str) -> None:
        noted = update(cases).filter_by(id=case_id).values(detail=detail)
        await self._write(lambda connection: connection.execute(noted))

    async def finish_case(
        self,
        case_id: int,
        outcome: CaseOutcome,
        detail: str | None,
        expected: State,
        answered: State,
    ) -> None:
        rows = [
            {"position": position, "variable": name, "expected": expected[name], "answered": value}
            for position, (name, value) in enumerate(answered.items())
        ]

        def change(connection: Connection) -> None:
            ended = update(cases).filter_by(id=case_id).values(outcome=outcome, detail=detail)
            connection.execute(ended)
            if rows:
                connection.execute(insert(answers).values(case_id=case_id), rows)

        await self._write(change)
        self._output_caps.pop(case_id, None)

    async def reserve(self, invocation: int, model: str, bound: Charge) -> int:
        self._output_caps[invocation] = bound.usage.output
        row = {"case_id": invocation, "model": model, **charge_columns(bound)}
        return await self._write(lambda connection: insert_row(connection, calls, row))

    async def settle(self, call: int, charge: Charge) -> None:
        settled = update(calls).filter_by(id=call).values(charge_columns(charge))
        await self._write(lambda connection: connection.execute(settled))

    def output_cap(self, case_id: int) -> int:
        """Return the output cap of a case's latest call, which a low budget may have reduced."""
        return self._output_caps[case_id]

    async def _update_sweep(self, **values: str | None) -> None:
        changed = update(sweeps).filter_by(id=self.lease.row_id).values(values)
        await self._write(lambda connection: connection.execute(changed))


def create_sweep(database: Database, name: str, model: str, config: str, planned: int) -> bool:
    """Store a new sweep, or return False if the name is taken."""
    row = {"name": name, "model": model, "config": config, "planned": planned}
    try:
        with database.writing() as connection:
            connection.execute(
                insert(sweeps).values(**row, status="paused", created_at=datetime.now(UTC))
            )
    except IntegrityError:
        return False
    return True


def open_sweep_store(database: Database, name: str) -> SweepStore:
    """Take a sweep's lease, or raise `RunBusy`. Use the store in a `with` block to release it."""
    with database.writing() as connection:
        sweep = find_sweep(connection, name, lock=True)
        token = lease_row(connection, _SWEEPS, sweep, Owner.this_process(scratch=Path()))
        connection.execute(update(sweeps).filter_by(id=sweep.id).values(writes=0))
        lease = Lease(_SWEEPS, sweep.id, token, seq=0)
        return SweepStore(database, connection, lease, sweep.config)


def sweep_names(connection: Connection) -> list[str]:
    """Return the names of all sweeps, oldest first."""
    return list(connection.scalars(select(sweeps.c.name).order_by(sweeps.c.id)))


def find_sweep(connection: Connection, name: str, *, lock: bool = False) -> Row[Any]:
    """Return a sweep's row, with the database's time as `now`, or raise `InputError`."""
    query = select(sweeps, database_clock(connection).label("now")).where(sweeps.c.name == name)
    row = connection.execute(query.with_for_update() if lock else query).first()
    if row is None:
        names = sweep_names(connection)
        hint = suggestion(name, names) if names else "`sla statebench run` starts one"
        raise InputError(f"there is no sweep named {name!r}; {hint}")
    return row


def spend(connection: Connection, sweep_id: int) -> tuple[int, float, bool]:
    """Return a sweep's tokens, its dollars, and whether every call had a price."""
    totals = func.sum(calls.c.tokens), func.sum(calls.c.usd), func.count(calls.c.usd), func.count()
    query = select(*totals).join_from(calls, cases).where(cases.c.sweep_id == sweep_id)
    tokens, usd, priced, made = connection.execute(query).one()
    return int(tokens or 0), usd or 0.0, priced == made


def has_results(connection: Connection, sweep_id: int) -> bool:
    """Return whether the sweep has stored any reply or outcome."""
    begun = cases.c.outcome.is_not(None) | replies.c.step.is_not(None)
    query = select(cases.c.id).outerjoin(replies).where(cases.c.sweep_id == sweep_id, begun)
    return connection.execute(query.limit(1)).first() is not None


def sweep_status(connection: Connection, name: str) -> SweepStatus:
    sweep = find_sweep(connection, name)
    status, detail = sweep.status, sweep.stop_detail
    if status == "running" and not live_owner(sweep):
        status, detail = "paused", "its process ended without notice"
    outcomes = select(func.count(cases.c.outcome)).where(cases.c.sweep_id == sweep.id)
    finished = connection.execute(outcomes).scalar_one()
    tokens, usd, priced = spend(connection, sweep.id)
    cost = usd if priced else None
    return SweepStatus(name, sweep.model, status, detail, sweep.planned, finished, tokens, cost)


def finished_cases(connection: Connection, name: str) -> list[FinishedCase]:
    ours = cases.c.sweep_id == find_sweep(connection, name).id
    right: defaultdict[int, dict[str, bool]] = defaultdict(dict)
    for row in connection.execute(select(answers).join(cases).where(ours).order_by("position")):
        right[row.case_id][row.variable] = row.expected == row.answered
    tokens = select(func.sum(calls.c.tokens)).where(calls.c.case_id == cases.c.id)
    query = select(cases, tokens.scalar_subquery().label("tokens"))
    return [
        FinishedCase(
            row.form,
            row.tier,
            row.variables,
            row.distractors,
            row.distractor_share,
            row.condition,
            row.assignments,
            row.token_bucket,
            CaseResult(row.outcome, right[row.id], int(row.tokens or 0)),
        )
        for row in connection.execute(query.where(ours, cases.c.outcome.is_not(None)))
    ]


def _case_columns(case: Case) -> dict[str, Any]:
    return {key: value for key, value in asdict(case.recipe).items() if key in cases.c} | {
        "trace_id": case.recipe.trace_id,
        "dependency_depth": case.trace.dependency_depth(),
        "token_bucket": bucket_of(case.tokens),
    }
