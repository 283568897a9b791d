"""Progress charts plot the best score, and each trial's, against what had been spent by then."""

import random
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, ColumnElement, ScalarSelect, func, select

from orchestrator.store.read.run import RunBrowser
from orchestrator.store.read.standing import current_score, standing_of
from orchestrator.store.run.spend import settled
from orchestrator.store.schema import search as t

MOST_TRIALS = 2000
MOST_BESTS = 500


@dataclass(frozen=True)
class SpendPoint:
    """What a run had spent at some point."""

    tokens: int
    usd: float
    seconds: float  # of the run's active time


@dataclass(frozen=True)
class TrialPoint(SpendPoint):
    """A trial's result, and the run's spend when the trial ended."""

    trial: int
    direction: str
    standing: str
    score: float | None


@dataclass(frozen=True)
class BestPoint(SpendPoint):
    """A new best, and the run's spend when it was found."""

    candidate: int
    score: float | None
    holdout_score: float | None


@dataclass(frozen=True)
class ProgressSeries:
    """The points of a progress chart, thinned out if the run is long."""

    trials: list[TrialPoint]
    trial_stride: int  # above 1, `trials` has one drawn at random from each so many
    bests: list[BestPoint]
    best_stride: int  # above 1, `bests` has the first, the last, and one in each so many
    end: SpendPoint


def progress(browser: RunBrowser, *, with_trials: bool = True) -> ProgressSeries:
    trial_stride, trials = _trials(browser) if with_trials else (1, [])
    best_stride, bests = _bests(browser)
    end = SpendPoint(*settled(browser.connection, browser.run.id), browser.run.active_seconds)
    return ProgressSeries(trials, trial_stride, bests, best_stride, end)


def _stride(count: int, most: int) -> int:
    """Return the smallest stride that leaves at most `most` of `count` items."""
    return max(1, -(-count // most))


def _trials(browser: RunBrowser) -> tuple[int, list[TrialPoint]]:
    trial, assignment = t.trials.c, t.assignments.c
    last = browser.last(t.trials)
    stride = _stride(last, MOST_TRIALS)
    # Every nth trial could always be the same Worker's. The seed keeps a live chart steady.
    draw = random.Random(0)
    chosen = [first + draw.randrange(stride) for first in range(1, last + 1, stride)]
    direction = select(assignment.direction).where(
        *(trial[key] == assignment[key] for key in ("run_id", "epoch", "worker"))
    )
    query = select(
        trial.settled_tokens,
        trial.settled_usd,
        trial.active_seconds,
        trial.id,
        direction.scalar_subquery(),
        standing_of(browser.history).label("standing"),
        current_score(),
    ).where(browser.owns(t.trials), trial.id.in_(chosen))
    rows = browser.rows(query.order_by(trial.id))
    return stride, [TrialPoint(*row) for row in rows if row.standing is not None]


def _bests(browser: RunBrowser) -> tuple[int, list[BestPoint]]:
    best, made, measured, trial = t.bests.c, t.candidates.c, t.measurements.c, t.trials.c
    current = (browser.owns(t.bests), best.replaced_seq.is_(None))
    count = browser.connection.scalar(select(func.count()).where(*current)) or 0
    stride = _stride(count, MOST_BESTS)
    place = func.row_number().over(order_by=(best.seq, best.position)).label("place")
    curve = select(best.candidate, best.score, best.tokens, place).where(*current).subquery()

    def of_candidate(column: Column[Any]) -> ScalarSelect[Any]:
        query = select(column).where(browser.owns(t.candidates), made.id == curve.c.candidate)
        return query.correlate(curve).scalar_subquery()

    holdout = select(measured.score).where(
        browser.owns(t.measurements),
        measured.tree == of_candidate(made.tree),
        measured.judge_version == browser.history.judge_version(),
        measured.purpose == "holdout",
    )

    def when_found(column: Column[Any]) -> ColumnElement[Any]:
        ended = select(column).where(browser.owns(t.trials)).limit(1)
        own = ended.where(trial.id == of_candidate(made.trial))
        # A merge or a person's candidate has no trial of its own.
        before = ended.where(trial.end_seq < of_candidate(made.seq)).order_by(trial.end_seq.desc())
        return func.coalesce(own.scalar_subquery(), before.scalar_subquery(), 0)

    query = select(
        curve,
        holdout.order_by(measured.seq.desc()).limit(1).scalar_subquery().label("holdout"),
        when_found(trial.settled_usd).label("usd"),
        when_found(trial.active_seconds).label("time"),
    ).where(((curve.c.place - 1) % stride == 0) | (curve.c.place == count))

    points, usd, seconds = [], 0.0, 0.0
    for row in sorted(browser.rows(query), key=lambda row: row.place):
        usd, seconds = max(usd, row.usd), max(seconds, row.time)  # duels end out of order
        points.append(BestPoint(row.tokens, usd, seconds, row.candidate, row.score, row.holdout))
    return stride, points
