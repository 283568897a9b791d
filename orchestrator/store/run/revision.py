"""A revision changes scores after the fact. Unlike the search, it reads and writes a whole run."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import bindparam, delete, func, insert, select, update

from orchestrator.search.duel import Verdict
from orchestrator.search.lanes import Candidate, Outcome
from orchestrator.search.revision import Ancestry, PastTrial, ScoredCandidate
from orchestrator.search.scores import ScoreEstimate
from orchestrator.store.run.history import COUNTED, History
from orchestrator.store.run.scores import candidate_of, estimate_of
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.schema import search as t

_FAILURES = (Outcome.INVALID.value, Outcome.FAILED.value)


def estimates(history: History) -> dict[int, ScoreEstimate]:
    """Return the latest estimate of every candidate that has been evaluated."""
    query = select(t.estimates).where(t.estimates.c.run_id == history.run_id)
    rows = history.connection.execute(query.order_by(t.estimates.c.candidate, t.estimates.c.seq))
    return {row.candidate: estimate_of(row) for row in rows}


def ancestry(history: History) -> Ancestry:
    """Return every candidate of the run, with its parents and its score."""
    known, parents = estimates(history), defaultdict(list)
    edges = select(t.parents).where(t.parents.c.run_id == history.run_id)
    for edge in history.connection.execute(
        edges.order_by(t.parents.c.candidate, t.parents.c.position)
    ):
        parents[edge.candidate].append(edge.parent)
    query = select(t.candidates).where(t.candidates.c.run_id == history.run_id)
    were_best = set(bests(history))
    entries = {}
    for row in history.connection.execute(query.order_by(t.candidates.c.id)):
        estimate = known.get(row.id, ScoreEstimate(None))
        candidate = candidate_of(row, estimate, row.disqualified_seq is not None)
        entries[row.id] = ScoredCandidate(
            candidate, tuple(parents[row.id]), row.tokens, estimate, was_best=row.id in were_best
        )
    return entries


def past_trials(history: History) -> list[PastTrial]:
    """Return every counted trial of the run, by epoch."""
    trial, assignment = t.trials.c, t.assignments.c
    same = [trial[key] == assignment[key] for key in ("run_id", "epoch", "worker")]
    query = select(assignment.direction, trial.epoch, trial.parent, trial.candidate, trial.outcome)
    counted = query.where(*same, trial.run_id == history.run_id, trial.outcome.in_(COUNTED))
    rows = history.connection.execute(counted.order_by(trial.epoch)).all()
    duels = history.duel_records({row.candidate for row in rows} - {None})
    verdicts = {candidate: duel.verdict for candidate, duel in duels.items()}
    return [
        PastTrial(
            row.direction,
            row.epoch,
            row.parent,
            row.candidate,
            row.outcome == Outcome.KEPT,
            verdicts.get(row.candidate),
        )
        for row in rows
    ]


def bests(history: History) -> list[int]:
    """Return the ids of the candidates that have been the best in turn."""
    of = t.bests.c
    current = select(of.candidate).where(of.run_id == history.run_id, of.replaced_seq.is_(None))
    return list(history.connection.scalars(current.order_by(of.seq, of.position)))


def wins(history: History) -> list[tuple[int, str]]:
    """Return the winners of this judge's duels with the losers' trees, the largest gain first."""
    of = t.duels.c
    won = select(of.candidate, of.incumbent_tree).where(
        of.run_id == history.run_id,
        of.judge_version == history.judge_version(),
        of.verdict == Verdict.WON.value,
    )
    largest_first = won.order_by(func.abs(func.coalesce(of.change, 0)).desc(), of.seq)
    return [(winner, loser) for winner, loser in history.connection.execute(largest_first)]


def most_workers(history: History) -> int:
    """Return the largest number of Workers that the run has had."""
    query = select(func.max(t.lanes.c.worker)).where(t.lanes.c.run_id == history.run_id)
    return history.connection.scalar(query) or 0


def disqualify(tx: Transaction, tree: str, candidates: Iterable[int]) -> None:
    """Ban a tree, and mark the given candidates as disqualified."""
    tx.connection.execute(insert(t.bans), {"run_id": tx.run_id, "seq": tx.seq, "tree": tree})
    of = t.candidates.c
    each = (of.run_id == tx.run_id, of.id == bindparam("which"), of.disqualified_seq.is_(None))
    marking = update(t.candidates).where(*each).values(disqualified_seq=tx.seq)
    if rows := [{"which": candidate} for candidate in candidates]:
        tx.connection.execute(marking, rows)


def correct_trial(tx: Transaction, candidate: Candidate, outcome: Outcome) -> bool:
    """Give a candidate's new result to the trial that failed with it. Return whether one did."""
    of, (epoch, worker, number) = t.trials.c, candidate.rank
    place = (of.run_id == tx.run_id, of.epoch == epoch, of.worker == worker, of.number == number)
    failed = (*place, of.candidate == candidate.id, of.outcome.in_(_FAILURES))
    trial = tx.connection.execute(select(of.outcome, of.notes).where(*failed)).first()
    if trial is None:
        return False
    # A held score is told to no one, and its feedback could give it away.
    evaluation = None if candidate.held else tx.evaluation(candidate.id)
    feedback, metrics = (evaluation.feedback, evaluation.metrics) if evaluation else ("", {})
    corrected = {
        "outcome": outcome.value,
        "score": candidate.score,
        "detail": "; ".join(filter(None, [feedback, trial.notes])),
        "metrics": json.dumps(metrics),
        "idle": False,
    }
    tx.connection.execute(update(t.trials).where(*failed).values(corrected))
    tx.count_outcome(outcome)
    tx.count_outcome(Outcome(trial.outcome), -1)
    counts = t.outcome_counts.c
    tx.connection.execute(
        delete(t.outcome_counts).where(counts.run_id == tx.run_id, counts.trials == 0)
    )
    return True


def correct_offer(tx: Transaction, candidate: Candidate, outcome: Outcome) -> None:
    """Give a new outcome to the merge or user's offer that failed with a candidate, if one did."""
    of = t.offers.c
    own = (of.run_id == tx.run_id, of.epoch == candidate.rank.epoch, of.candidate == candidate.id)
    failed = update(t.offers).where(*own, of.outcome.in_((*_FAILURES, Outcome.ERROR.value)))
    tx.connection.execute(failed.values(outcome=outcome.value))


def replace_bests(tx: Transaction, bests: Sequence[ScoredCandidate]) -> None:
    """Replace the run's sequence of bests, and mark this transaction as a revision.

    Evidence from before a revision is read with the current scores.
    """
    key = {"run_id": tx.run_id, "seq": tx.seq}
    tx.connection.execute(insert(t.revisions), key)
    current = (t.bests.c.run_id == tx.run_id, t.bests.c.replaced_seq.is_(None))
    tx.connection.execute(update(t.bests).where(*current).values(replaced_seq=tx.seq))
    tokens = 0
    for position, entry in enumerate(bests):
        tokens = max(tokens, entry.tokens)  # a duel may promote a candidate after a younger one
        best = {"candidate": entry.candidate.id, "score": entry.candidate.score}
        tx.connection.execute(
            insert(t.bests), key | best | {"position": position, "tokens": tokens}
        )
