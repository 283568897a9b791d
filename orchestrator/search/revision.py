"""These rules recompute the best, the lanes and the totals after a person changes the scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from orchestrator.search.duel import Verdict
from orchestrator.search.evidence import DirectionStats
from orchestrator.search.lanes import Candidate, Lane, displaces
from orchestrator.search.objective import MetricsOf, Objective
from orchestrator.search.scores import ScoreEstimate


@dataclass(frozen=True)
class ScoredCandidate:
    """A candidate with its parents, its score estimate and its place in the run."""

    candidate: Candidate
    parents: tuple[int, ...]
    tokens: int  # spent when it was made
    estimate: ScoreEstimate
    was_best: bool


@dataclass(frozen=True)
class PastTrial:
    """The facts of a finished trial from which its direction's totals are recounted."""

    direction: str
    epoch: int
    parent: int
    candidate: int | None
    kept: bool
    verdict: Verdict | None = None  # of its duel


Ancestry = Mapping[int, ScoredCandidate]  # by id, parents before their children


def with_descendants(ancestry: Ancestry, tree: str) -> set[int]:
    """Return the ids of every candidate with this tree, and of all that were built on one."""
    found: set[int] = set()
    for entry in ancestry.values():
        if entry.candidate.tree == tree or found.intersection(entry.parents):
            found.add(entry.candidate.id)
    return found


def successive_bests(
    objective: Objective, ancestry: Ancestry, metrics_of: MetricsOf
) -> list[ScoredCandidate]:
    """Return the candidates that would have been the best in turn, by the current scores."""
    bests: list[ScoredCandidate] = []
    for entry in ancestry.values():
        if entry.candidate.score is None:
            continue
        if not bests or displaces(objective, entry.candidate, bests[-1].candidate, metrics_of):
            bests.append(entry)
    return bests


def successive_winners(
    objective: Objective,
    ancestry: Ancestry,
    former: Sequence[int],
    wins: Sequence[tuple[int, str]],
    metrics_of: MetricsOf,
) -> list[ScoredCandidate]:
    """Return the bests of a noisy task, whose scores from different times cannot be compared.

    They are the `former` bests that still have a score, and then each candidate that has beaten
    the one before it. `wins` has the winners of duels with the losers' trees, largest gain first.
    """
    scored = {n: entry for n, entry in ancestry.items() if entry.candidate.score is not None}
    bests = [scored[number] for number in former if number in scored] or list(scored.values())[:1]
    approved = [entry for entry in scored.values() if entry.estimate.review == "approved"]
    while bests:
        best = bests[-1].candidate
        winners = [scored[n] for n, loser in wins if loser == best.tree and n in scored]
        winners += [
            each for each in approved if displaces(objective, each.candidate, best, metrics_of)
        ]
        if not (winners := [each for each in winners if each not in bests]):
            break
        bests.append(winners[0])
    return bests


def rewound(lane: Lane, ancestry: Ancestry, best: Candidate) -> Lane:
    """Return the lane at its last candidate that still has a score, or else at the global best."""
    entry = ancestry[lane.candidate.id]
    if entry.candidate.score is not None or entry.candidate.id == best.id:
        return lane
    while entry.parents:
        entry = ancestry[entry.parents[0]]
        epoch, worker, _ = entry.candidate.rank
        if worker != lane.assignment.worker or epoch < lane.since_epoch:
            break
        if entry.candidate.score is not None:
            return replace(lane, candidate=entry.candidate, last_trial=None)
    return Lane(lane.assignment, best, lane.since_epoch)


def has_disqualified_work(lane: Lane, ancestry: Ancestry) -> bool:
    """Return whether a candidate that the lane made, retained or not, is disqualified."""
    ranks = (entry.candidate.rank for entry in ancestry.values() if entry.candidate.disqualified)
    return any(r.worker == lane.assignment.worker and r.epoch >= lane.since_epoch for r in ranks)


def with_own_gains(
    objective: Objective, lane: Lane, gains: Iterable[Candidate], metrics_of: MetricsOf
) -> Lane:
    """Return the lane at the best of the gains that it made, if that beats what it holds."""
    for gain in gains:
        is_own = gain.rank.worker == lane.assignment.worker and gain.rank.epoch >= lane.since_epoch
        if is_own and not lane.fixed and objective.beats(gain, lane.candidate, metrics_of):
            lane = Lane(lane.assignment, gain, lane.since_epoch, fresh=False)
    return lane


def recounted(
    objective: Objective,
    trials: Iterable[PastTrial],
    ancestry: Ancestry,
    noisy: bool,
    metrics_of: MetricsOf,
) -> list[DirectionStats]:
    """Return each direction's totals by the current scores.

    `trials` are those that count, earliest first.
    """
    totals: dict[str, DirectionStats] = {}
    for trial in trials:
        score, ahead = None, False
        if trial.candidate is not None:
            own, parent = ancestry[trial.candidate].candidate, ancestry[trial.parent].candidate
            score, ahead = own.score, objective.beats(own, parent, metrics_of)
        improved = ahead and (trial.kept or not noisy)
        verdict = trial.verdict if score is not None else None
        if verdict:
            improved = verdict == Verdict.WON
        empty = DirectionStats(trial.direction, trial.epoch, trial.epoch)
        stats = totals.get(trial.direction) or empty
        totals[trial.direction] = stats.with_trial(
            objective, trial.epoch, score, improved, verdict == Verdict.UNDECIDED
        )
    return list(totals.values())
