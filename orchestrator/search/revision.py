"""These rules recompute the best, the lanes and the totals after a person changes the scores."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from orchestrator.search.evidence import DirectionStats
from orchestrator.search.lanes import Candidate, Lane, displaces
from orchestrator.search.objective import Objective
from orchestrator.search.scores import ScoreEstimate

# In standard errors. It is more than a duel asks, since the run's luckiest repeats compete here.
_BEYOND_DOUBT = 4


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


Ancestry = Mapping[int, ScoredCandidate]  # by id, parents before their children


def with_descendants(ancestry: Ancestry, tree: str) -> set[int]:
    """Return the ids of every candidate with this tree, and of all that were built on one."""
    found: set[int] = set()
    for entry in ancestry.values():
        if entry.candidate.tree == tree or found.intersection(entry.parents):
            found.add(entry.candidate.id)
    return found


def successive_bests(
    objective: Objective,
    ancestry: Ancestry,
    is_proven: Callable[[ScoredCandidate, ScoredCandidate], bool],
) -> list[ScoredCandidate]:
    """Return the candidates that would have been the best in turn, by the current scores.

    `is_proven(challenger, best)` says whether a better score is to be believed.
    """
    bests: list[ScoredCandidate] = []
    for entry in ancestry.values():
        if entry.candidate.score is None:
            continue
        if not bests or (
            displaces(objective, entry.candidate, bests[-1].candidate)
            and is_proven(entry, bests[-1])
        ):
            bests.append(entry)
    return bests


def proven_despite_noise(
    entry: ScoredCandidate, best: ScoredCandidate, noise: float | None, margin: float
) -> bool:
    """Return whether a candidate's lead over the best is to be believed on a noisy task.

    A better mean is not enough: the loser of a duel may have one too.
    """
    if entry.was_best or entry.estimate.review == "approved":
        return True
    ours, theirs = entry.estimate, best.estimate
    if noise is None or ours.repeats.count < 2 or ours.score is None or theirs.score is None:
        return False
    error = noise * math.sqrt(1 / ours.repeats.count + 1 / max(theirs.repeats.count, 1))
    return abs(ours.score - theirs.score) > max(margin, _BEYOND_DOUBT * error)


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


def with_own_gains(objective: Objective, lane: Lane, gains: Iterable[Candidate]) -> Lane:
    """Return the lane at the best of the gains that it made, if that beats what it holds."""
    for gain in gains:
        is_own = gain.rank.worker == lane.assignment.worker and gain.rank.epoch >= lane.since_epoch
        if is_own and not lane.fixed and objective.better(gain.score, lane.candidate.score):
            lane = Lane(lane.assignment, gain, lane.since_epoch, fresh=False)
    return lane


def recounted(
    objective: Objective, trials: Iterable[PastTrial], ancestry: Ancestry, noisy: bool
) -> list[DirectionStats]:
    """Return each direction's totals by the current scores.

    `trials` are those that count, earliest first.
    """
    totals: dict[str, DirectionStats] = {}
    for trial in trials:
        score = None if trial.candidate is None else ancestry[trial.candidate].candidate.score
        ahead = objective.better(score, ancestry[trial.parent].candidate.score)
        improved = ahead and (trial.kept or not noisy)
        empty = DirectionStats(trial.direction, trial.epoch, trial.epoch)
        stats = totals.get(trial.direction) or empty
        totals[trial.direction] = stats.with_trial(objective, trial.epoch, score, improved)
    return list(totals.values())
