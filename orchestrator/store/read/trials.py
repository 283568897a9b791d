"""The dashboard reads a run's trials, a page at a time, and the epochs that planned them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, func, select

from orchestrator.errors import InputError
from orchestrator.store.read import results
from orchestrator.store.read.results import DuelSummary
from orchestrator.store.read.run import RunBrowser
from orchestrator.store.read.standing import (
    DISQUALIFIED,
    current_parent_score,
    current_score,
    standing_of,
)
from orchestrator.store.runbooks import TrialOwner, of_trial
from orchestrator.store.schema import search as t
from orchestrator.store.schema.columns import timestamp
from orchestrator.text import clip

_DIRECTIONS_LISTED = 50
_REASON_SIZE = 300
_FAILURES = ("invalid", "failed", "error", "interrupted", "unchanged")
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
    standing: str | None  # the outcome, or what has become of it since
    reason: str | None  # why it has no score that counts
    duel: DuelSummary | None
    parent: int
    parent_score: float | None
    candidate: int | None
    score: float | None  # also if it is held or disqualified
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
    transcript_version: list[int]  # it changes whenever its invocations do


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


def trial_page(
    browser: RunBrowser, size: int, until: int | None, standing: str | None
) -> TrialPage:
    conditions = [] if until is None else [_trial.id <= until]
    if standing:
        conditions.append(standing_of(browser.history) == standing)
    rows = browser.rows(_trials(browser, *conditions).order_by(_trial.id.desc()).limit(size + 1))
    return TrialPage(_summaries(browser, rows[:size]), rows[-1].id if rows[size:] else None)


def trial_details(browser: RunBrowser, trial: int) -> TrialDetails:
    texts = (_assignment.proposal, _trial.report)
    for row in browser.rows(_trials(browser, _trial.id == trial).add_columns(*texts)):
        [summary] = _summaries(browser, [row])
        return TrialDetails(
            **vars(summary),
            proposal=row.proposal,
            report=row.report,
            detail=row.detail,
            runbook=of_trial(browser.connection, TrialOwner(browser.run.id, trial)),
            transcript_version=_transcript_version(browser, trial),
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
        _summaries(browser, browser.rows(trials)),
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
    names = "id epoch worker outcome parent candidate detail started_at ended_at"
    return select(
        *(_trial[name] for name in names.split()),
        _assignment.direction,
        standing_of(browser.history).label("standing"),
        current_score().label("score"),
        current_parent_score().label("parent_score"),
        tokens.correlate(t.trials).scalar_subquery().label("tokens"),
    ).where(browser.owns(t.trials), *_ITS_ASSIGNMENT, *conditions)


def _summaries(browser: RunBrowser, rows: Sequence[Row[*tuple[Any, ...]]]) -> list[TrialSummary]:
    duels = results.duel_summaries(browser, {row.candidate for row in rows} - {None})
    banned = [row.candidate for row in rows if row.standing == DISQUALIFIED]
    bans = results.disqualifications(browser, banned)
    return [
        TrialSummary(
            row.id,
            row.epoch,
            row.worker,
            row.direction,
            row.outcome,
            row.standing,
            bans.get(row.candidate) or _reason(row),
            duels.get(row.candidate),
            row.parent,
            row.parent_score,
            row.candidate,
            row.score,
            int(row.tokens or 0),
            timestamp(row.started_at),
            row.ended_at and timestamp(row.ended_at),
        )
        for row in rows
    ]


def _reason(row: Row[*tuple[Any, ...]]) -> str | None:
    if row.standing == "held":
        return "its score is past the task's bound, and awaits review"
    if row.standing not in _FAILURES:
        return None
    if row.standing != row.outcome:
        return "it was not valid when measured again"
    unchanged = "the Worker changed no file" if row.outcome == "unchanged" else None
    return clip(row.detail, _REASON_SIZE, unit="chars") if row.detail else unchanged


def _transcript_version(browser: RunBrowser, trial: int) -> list[int]:
    """Return, for each of a trial's invocations, its checkpoint's size, or -1 once it has ended."""
    of, checkpoint = t.invocations.c, t.checkpoint_transcripts.c
    size = select(func.length(checkpoint.data)).where(
        checkpoint.run_id == of.run_id, checkpoint.invocation == of.seq
    )
    query = select(of.transcript, size.scalar_subquery()).where(
        browser.owns(t.invocations), of.trial == trial
    )
    return [-1 if final else size or 0 for final, size in browser.rows(query.order_by(of.seq))]
