"""The dashboard reads a run's trials, a page at a time, and the epochs that planned them."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, func, select

from orchestrator.errors import InputError
from orchestrator.store.read.run import RunBrowser
from orchestrator.store.runbooks import TrialOwner, of_trial
from orchestrator.store.schema import search as t
from orchestrator.store.schema.columns import timestamp

_DIRECTIONS_LISTED = 50
_trial, _assignment = t.trials.c, t.assignments.c
_ITS_ASSIGNMENT = [_trial[key] == _assignment[key] for key in ("run_id", "epoch", "worker")]


@dataclass(frozen=True)
class TrialSummary:
    """A trial, as a row of a list."""

    trial: int
    epoch: int
    worker: int
    direction: str
    outcome: str | None  # None while it runs
    parent: int
    parent_score: float | None
    candidate: int | None
    score: float | None
    tokens: int
    started_at: float
    ended_at: float | None


@dataclass(frozen=True)
class TrialDetails(TrialSummary):
    """A trial with its proposal, the Worker's report and the judge's feedback."""

    proposal: str
    report: str
    detail: str | None
    runbook: int | None  # the runbook run that it followed
    duel: str | None = None  # the sentence on its duel


@dataclass(frozen=True)
class TrialPage:
    """One page of a list of trials."""

    trials: list[TrialSummary]  # the latest first
    earlier: int | None  # the `until` of the next page


@dataclass(frozen=True)
class PlannedWork:
    """One Worker's assignment in an epoch."""

    worker: int
    direction: str
    proposal: str


@dataclass(frozen=True)
class Epoch:
    """An epoch's plan, and the trials that carried it out."""

    epoch: int
    last_epoch: int
    fallback: bool  # no plan was usable
    assignments: list[PlannedWork]
    trials: list[TrialSummary]
    advised: bool  # an Advisor was invoked for it


@dataclass(frozen=True)
class DirectionTally:
    """How the trials of one direction have fared."""

    direction: str
    first_epoch: int
    last_epoch: int
    improved: int
    not_better: int
    inconclusive: int
    best_score: float | None
    undecided: int = 0


def trial_page(browser: RunBrowser, size: int, until: int | None, outcome: str | None) -> TrialPage:
    conditions = [] if until is None else [_trial.id <= until]
    if outcome:
        conditions.append(_trial.outcome == outcome)
    rows = browser.rows(_trials(browser, *conditions).order_by(_trial.id.desc()).limit(size + 1))
    return TrialPage([_summary(row) for row in rows[:size]], rows[-1].id if rows[size:] else None)


def trial_details(browser: RunBrowser, trial: int) -> TrialDetails:
    texts = (_assignment.proposal, _trial.report, _trial.detail)
    for row in browser.rows(_trials(browser, _trial.id == trial).add_columns(*texts)):
        duel = None if row.candidate is None else browser.history.duel_record(row.candidate)
        return TrialDetails(
            **vars(_summary(row)),
            proposal=row.proposal,
            report=row.report,
            detail=row.detail,
            runbook=of_trial(browser.connection, TrialOwner(browser.run.id, trial)),
            duel=duel.describe() if duel else None,
        )
    raise InputError(f"run {browser.run.name!r} has no trial {trial}")


def epoch_details(browser: RunBrowser, epoch: int) -> Epoch:
    opened = browser.rows(select(t.epochs).where(browser.owns(t.epochs), t.epochs.c.epoch == epoch))
    of = t.invocations.c
    advisor = (browser.owns(t.invocations), of.trial.is_(None), of.epoch == epoch)
    advised = bool(browser.rows(select(of.seq).where(*advisor, of.role == "advisor").limit(1)))
    if not (opened or advised):
        raise InputError(f"run {browser.run.name!r} has no epoch {epoch}")
    plan = select(_assignment.worker, _assignment.direction, _assignment.proposal).where(
        browser.owns(t.assignments), _assignment.epoch == epoch
    )
    trials = _trials(browser, _trial.epoch == epoch).order_by(_trial.worker, _trial.number)
    return Epoch(
        epoch,
        browser.history.last_epoch(),
        any(row.fallback for row in opened),
        [PlannedWork(*row) for row in browser.rows(plan.order_by(_assignment.worker))],
        [_summary(row) for row in browser.rows(trials)],
        advised,
    )


def recent_directions(browser: RunBrowser) -> list[DirectionTally]:
    of = t.tallies.c
    query = select(*(of[name] for name in DirectionTally.__annotations__))
    current = query.where(browser.owns(t.tallies), of.replaced_seq.is_(None))
    latest = current.order_by(of.last_epoch.desc()).limit(_DIRECTIONS_LISTED)
    return [DirectionTally(*row) for row in browser.rows(latest)]


def _trials(browser: RunBrowser, *conditions: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    call, invocation = t.calls.c, t.invocations.c
    # Nested, as in `v_trials`: given a join, SQLite may read all the run's calls for each trial.
    of_invocation = select(func.sum(call.tokens)).where(
        call.run_id == invocation.run_id, call.invocation == invocation.seq
    )
    tokens = select(func.sum(of_invocation.correlate(t.invocations).scalar_subquery())).where(
        invocation.run_id == _trial.run_id, invocation.trial == _trial.id
    )
    names = "id epoch worker outcome parent parent_score candidate score started_at ended_at"
    return select(
        *(_trial[name] for name in names.split()),
        _assignment.direction,
        tokens.correlate(t.trials).scalar_subquery().label("tokens"),
    ).where(browser.owns(t.trials), *_ITS_ASSIGNMENT, *conditions)


def _summary(row: Row[*tuple[Any, ...]]) -> TrialSummary:
    return TrialSummary(
        row.id,
        row.epoch,
        row.worker,
        row.direction,
        row.outcome,
        row.parent,
        row.parent_score,
        row.candidate,
        row.score,
        int(row.tokens or 0),
        timestamp(row.started_at),
        row.ended_at and timestamp(row.ended_at),
    )
