"""These queries give trials' results as they stand, for the dashboard and reports.

A trial's `outcome` records how it ended. A duel, a review or a rescore may say more, or otherwise.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, ColumnElement, ScalarSelect, case, func, select

from orchestrator.search.duel import Verdict
from orchestrator.search.lanes import Candidate, Outcome
from orchestrator.store.read.run import RunBrowser
from orchestrator.store.schema import search as t

# Besides the outcomes, a trial's standing can be one of these.
DISQUALIFIED = "disqualified"
APPROVED = "approved"  # it was held
UNDECIDED = "undecided"  # its duel could not tell it from its parent
PROMOTED = "promoted"  # it was discarded, and went on to win a duel
RESCORED = "rescored"  # it was not valid, but is under a fixed judge

_DISQUALIFICATION = re.compile(r"disqualified candidate (\d+)(?: \((.*)\))?[,;]", re.DOTALL)
_trial = t.trials.c
_VALID = (Outcome.KEPT.value, Outcome.DISCARDED.value, Outcome.HELD.value)
_NOT_VALID = (Outcome.INVALID.value, Outcome.FAILED.value)


@dataclass(frozen=True)
class DuelSummary:
    """A candidate's duel, for a table."""

    verdict: str
    against: str | None  # the other candidate's label, unless that is its first parent
    change: float | None  # this and its interval are fractions of the other's score
    low: float | None
    high: float | None
    sentence: str


def first_parents(browser: RunBrowser, candidates: Collection[int]) -> dict[int, Candidate]:
    edge = t.parents.c
    edges = select(edge.candidate, edge.parent).where(
        browser.owns(t.parents), edge.candidate.in_(candidates), edge.position == 0
    )
    rows = browser.rows(edges) if candidates else []
    parents = browser.history.candidates({row.parent for row in rows})
    return {row.candidate: parents[row.parent] for row in rows}


def duel_summaries(browser: RunBrowser, candidates: Collection[int]) -> dict[int, DuelSummary]:
    duels = browser.history.duel_records(candidates)
    parents, summaries = first_parents(browser, list(duels)), {}
    for candidate, duel in duels.items():
        is_parent = candidate in parents and parents[candidate].rank == duel.incumbent
        against, found = None if is_parent else duel.incumbent.label, duel.change
        figures = (found.change, found.low, found.high) if found else (None, None, None)
        summaries[candidate] = DuelSummary(duel.verdict.value, against, *figures, duel.describe())
    return summaries


def disqualifications(browser: RunBrowser, candidates: Collection[int]) -> dict[int, str]:
    """Return, for each of these candidates that is disqualified, why it is."""
    made, event = t.candidates.c, t.events.c
    marked = select(made.id, made.disqualified_seq).where(
        browser.owns(t.candidates), made.id.in_(candidates), made.disqualified_seq.is_not(None)
    )
    if not (rows := browser.rows(marked)):
        return {}
    events = select(event.seq, event.detail).where(
        browser.owns(t.events), event.kind == "disqualify"
    )
    details = browser.rows(events)
    return {
        row.id: _why_disqualified(
            row.id, [each.detail for each in details if each.seq == row.disqualified_seq]
        )
        for row in rows
    }


def _why_disqualified(candidate: int, events: Sequence[str]) -> str:
    """Explain a disqualification from its transaction's events, which forks inherit."""
    matches = filter(None, map(_DISQUALIFICATION.match, events))
    reasons = {int(said[1]): f": {said[2]}" if said[2] else "" for said in matches}
    if candidate in reasons:
        return f"a person disqualified it{reasons[candidate]}"
    if len(reasons) != 1:
        return "it copies or builds on a disqualified candidate"
    [(cheat, reason)] = reasons.items()
    return f"it copies or builds on candidate {cheat}, which a person disqualified{reason}"


def standing(browser: RunBrowser) -> ColumnElement[str | None]:
    """Return the column that gives each trial's standing, which is null while it is open."""
    if not _may_differ_from_outcomes(browser):
        return _trial.outcome
    made, duel = t.candidates.c, t.duels.c
    banned = select(made.disqualified_seq).where(
        made.run_id == _trial.run_id, made.id == _trial.candidate
    )
    is_won = duel.verdict == Verdict.WON.value
    verdicts = select(duel.verdict).where(
        duel.run_id == _trial.run_id,
        duel.candidate == _trial.candidate,
        # As an expression, so that the duels are found by candidate and not by judge.
        duel.judge_version + "" == browser.history.judge_version(),
        is_won | (duel.incumbent == _trial.parent),
    )
    verdict = _of_trial(verdicts.order_by(is_won.desc(), duel.seq.desc()))
    if_won = case((_trial.outcome == Outcome.KEPT.value, _trial.outcome), else_=PROMOTED)
    by_duel = {Verdict.UNDECIDED.value: UNDECIDED, Verdict.WON.value: if_won}
    by_review = {"held": Outcome.HELD.value, "approved": APPROVED}
    has_no_score = _latest(t.estimates.c.score, _trial.candidate).is_(None)
    if_scored = case(
        (_trial.outcome.in_((*_NOT_VALID, Outcome.HELD.value)), RESCORED),
        else_=case(by_duel, value=verdict, else_=_trial.outcome),
    )
    return case(
        (_trial.outcome.is_(None), None),
        (_of_trial(banned).is_not(None), DISQUALIFIED),
        (_trial.outcome.not_in((*_VALID, *_NOT_VALID)), _trial.outcome),
        (
            has_no_score,
            case((_trial.outcome.in_(_VALID), Outcome.INVALID.value), else_=_trial.outcome),
        ),
        else_=case(
            by_review, value=_latest(t.estimates.c.review, _trial.candidate), else_=if_scored
        ),
    )


def current_score() -> ColumnElement[float | None]:
    """Return the column that gives each trial's score, even if it is held or disqualified."""
    is_judged = _trial.outcome.in_((*_VALID, *_NOT_VALID))
    return case((is_judged, _latest(t.estimates.c.score, _trial.candidate)))


def current_parent_score() -> ColumnElement[float | None]:
    return _latest(t.estimates.c.score, _trial.parent)


def count_standings(browser: RunBrowser) -> dict[str, int]:
    """Return how many of the run's ended trials have each standing."""
    if not _may_differ_from_outcomes(browser):
        counts = select(t.outcome_counts).where(browser.owns(t.outcome_counts))
        return {row.outcome: row.trials for row in browser.rows(counts)}
    ended = (browser.owns(t.trials), _trial.outcome.is_not(None))
    each = select(standing(browser).label("standing")).select_from(t.trials).where(*ended)
    column = each.subquery().c.standing
    return {row[0]: row[1] for row in browser.rows(select(column, func.count()).group_by(column))}


def _may_differ_from_outcomes(browser: RunBrowser) -> bool:
    return bool(browser.last(t.revisions, "seq") or browser.last(t.duels, "candidate"))


def _latest(column: Column[Any], candidate: ColumnElement[int]) -> ScalarSelect[Any]:
    """Select a column of the latest estimate of a trial's candidate or parent."""
    of = t.estimates.c
    estimates = select(column).where(of.run_id == _trial.run_id, of.candidate == candidate)
    return _of_trial(estimates.order_by(of.seq.desc()))


def _of_trial(query: Any) -> ScalarSelect[Any]:
    first: ScalarSelect[Any] = query.limit(1).correlate(t.trials).scalar_subquery()
    return first
