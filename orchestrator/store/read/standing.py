"""These queries give trials' results as they stand, for the terminal, the dashboard and reports.

A trial's `outcome` records how it ended. A duel, a review or a rescore may say more, or otherwise.
"""

from typing import Any

from sqlalchemy import Column, ColumnElement, ScalarSelect, Table, case, func, literal, select

from orchestrator.search.duel import Verdict
from orchestrator.search.lanes import Outcome
from orchestrator.store.run.history import History
from orchestrator.store.schema import search as t

# Besides the outcomes, a trial's standing can be one of these.
DISQUALIFIED = "disqualified"
APPROVED = "approved"  # it was held
UNDECIDED = "undecided"  # its duel could not tell it from its parent
PROMOTED = "promoted"  # it was discarded, and went on to win a duel
RESCORED = "rescored"  # it was not valid, but is under a fixed judge

_MOST_TRIALS_FOR_A_STATUS = 1000
_trial = t.trials.c
_VALID = (Outcome.KEPT.value, Outcome.DISCARDED.value, Outcome.HELD.value)
_NOT_VALID = (Outcome.INVALID.value, Outcome.FAILED.value)


def standing_of(history: History) -> ColumnElement[str | None]:
    """Return the column that gives each trial's standing, which is null while it is open."""
    if not _may_differ_from_outcomes(history):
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
        duel.judge_version + "" == history.judge_version(),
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


def count_outcomes(history: History) -> dict[str, int]:
    counts = select(t.outcome_counts).where(_owned(history, t.outcome_counts))
    return {row.outcome: row.trials for row in history.connection.execute(counts)}


def count_standings_if_quick(history: History, ended: int) -> dict[str, int] | None:
    """Count the standings of a run with `ended` trials, unless that would read too many."""
    is_slow = ended > _MOST_TRIALS_FOR_A_STATUS and _may_differ_from_outcomes(history)
    return None if is_slow else count_standings(history)


def count_standings(history: History) -> dict[str, int]:
    """Return how many of the run's ended trials have each standing."""
    if not _may_differ_from_outcomes(history):
        return count_outcomes(history)
    ended = (_owned(history, t.trials), _trial.outcome.is_not(None))
    each = select(standing_of(history).label("standing")).select_from(t.trials).where(*ended)
    column = each.subquery().c.standing
    return {
        row[0]: row[1]
        for row in history.connection.execute(select(column, func.count()).group_by(column))
    }


def _may_differ_from_outcomes(history: History) -> bool:
    columns = (t.revisions.c.seq, t.duels.c.candidate)
    latest = (select(func.max(each)).where(_owned(history, each.table)) for each in columns)
    return any(map(history.connection.scalar, latest))


def _owned(history: History, table: Table) -> ColumnElement[bool]:
    """Match the run's rows, as `RunBrowser.owns` does."""
    own: ColumnElement[bool] = table.c.run_id == select(literal(history.run_id)).scalar_subquery()
    return own


def _latest(column: Column[Any], candidate: ColumnElement[int]) -> ScalarSelect[Any]:
    """Select a column of the latest estimate of a trial's candidate or parent."""
    of = t.estimates.c
    estimates = select(column).where(of.run_id == _trial.run_id, of.candidate == candidate)
    return _of_trial(estimates.order_by(of.seq.desc()))


def _of_trial(query: Any) -> ScalarSelect[Any]:
    first: ScalarSelect[Any] = query.limit(1).correlate(t.trials).scalar_subquery()
    return first
