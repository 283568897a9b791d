"""The dashboard reads runbook runs, and how each went through its phases."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from orchestrator.errors import InputError
from orchestrator.runbook.state import Event, State
from orchestrator.store.lease import find_run
from orchestrator.store.runbooks import history_of
from orchestrator.store.schema.columns import timestamp
from orchestrator.store.schema.runbooks import runbook_runs
from orchestrator.store.schema.search import trials

_EVENTS_SHOWN = 200
_OUTCOME = select(trials.c.outcome).where(
    trials.c.run_id == runbook_runs.c.run_id, trials.c.id == runbook_runs.c.trial
)
_RUNS = select(runbook_runs, _OUTCOME.scalar_subquery().label("outcome"))


@dataclass(frozen=True)
class RunbookSummary:
    """A runbook run, as a row of a list."""

    id: int
    name: str | None  # None if it belongs to a trial
    trial: int | None
    runbook: str
    phases: list[str]
    phase: str
    status: str  # the runbook run's, or `unfinished` if its trial ended first
    updated_at: float


@dataclass(frozen=True)
class RunbookDetails(RunbookSummary):
    """A runbook run with its latest events. `cut` says whether earlier ones are left out."""

    events: list[tuple[float, Event]]  # the latest, oldest first
    cut: bool


@dataclass(frozen=True)
class RunbookPage:
    """One page of a list of runbook runs."""

    runbooks: list[RunbookSummary]  # the latest first
    earlier: int | None  # the `until` of the next page


def runbook_page(
    connection: Connection, run: str | None, size: int, until: int | None
) -> RunbookPage:
    """Return a page of the runbook runs of a run's trials, or the standalone ones if no run."""
    of = runbook_runs.c
    if run is None:
        place, query = of.id, _RUNS.where(of.run_id.is_(None))
    else:
        owned = of.run_id == find_run(connection, run).id
        place, query = of.trial, _RUNS.where(owned)
    if until is not None:
        query = query.where(place <= until)
    rows = connection.execute(query.order_by(place.desc()).limit(size + 1)).all()
    earlier = getattr(rows[-1], place.name) if rows[size:] else None
    return RunbookPage([_summary(row) for row in rows[:size]], earlier)


def runbook_details(connection: Connection, id: int) -> RunbookDetails:
    query = _RUNS.where(runbook_runs.c.id == id)
    row = connection.execute(query).first() if id < 2**31 else None  # the column's range
    if row is None:
        raise InputError(f"there is no runbook run {id}")
    history = history_of(connection, id, _EVENTS_SHOWN + 1)
    events = [(timestamp(time), event) for time, event in history[-_EVENTS_SHOWN:]]
    return RunbookDetails(**vars(_summary(row)), events=events, cut=len(history) > len(events))


def _summary(row: Row[Any]) -> RunbookSummary:
    phases = list(State.model_validate_json(row.state).pinned.runbook.nodes)
    updated_at = timestamp(row.updated_at)
    is_unfinished = row.outcome is not None and row.status not in ("finished", "abandoned")
    status = "unfinished" if is_unfinished else row.status
    return RunbookSummary(
        row.id, row.name, row.trial, row.runbook, phases, row.phase, status, updated_at
    )
