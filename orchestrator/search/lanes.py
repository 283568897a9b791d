"""These rules decide which candidate each Worker builds on, and which is the best."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from orchestrator.search.objective import MetricsOf, Objective

SEED = 0  # the first candidate's id
NO_WORKER = 1_000_000  # in the rank of a merge or a person's candidate, after every Worker's
_LABEL = re.compile(r"(\d{1,15})\.(\d{1,15})\.(\d{1,15})", re.ASCII)


class Outcome(StrEnum):
    """How a trial ended."""

    KEPT = "kept"  # valid, and its lane retains it
    DISCARDED = "discarded"  # valid, but not seen to be better than its lane's candidate
    INVALID = "invalid"  # the judge rejected it, or it broke an edit rule
    FAILED = "failed"  # it crashed or passed a limit while it was judged
    UNCHANGED = "unchanged"  # the Worker changed no file
    HELD = "held"  # it scored past the task's bound, and awaits a person
    ERROR = "error"  # the provider, the agent's program or the machine failed
    INTERRUPTED = "interrupted"  # a stop, a crash or a lost node cut it off

    @property
    def measured(self) -> bool:
        """Return whether the trial got a score."""
        return self in (Outcome.KEPT, Outcome.DISCARDED)

    @property
    def counts(self) -> bool:
        """Return whether the trial counts.

        Faults are no evidence, and use up no trial.
        """
        return self not in (Outcome.ERROR, Outcome.INTERRUPTED)


class TrialKey(NamedTuple):
    """A trial's place in the run, which timing cannot change."""

    epoch: int
    worker: int
    trial: int

    @property
    def label(self) -> str:
        """Return the name by which an Advisor refers to the trial's candidate.

        Candidate ids will not do, since they depend on timing.
        """
        if not self.trial:
            return "seed"
        return f"{self.epoch}.{self.worker % NO_WORKER}.{self.trial}"

    @classmethod
    def of_label(cls, label: str) -> "TrialKey | None":
        """Return the key that a label such as `3.1.2` stands for, or None if it is no label."""
        if not (match := _LABEL.fullmatch(label)):
            return None
        epoch, worker, trial = map(int, match.groups())
        return cls(epoch, worker or NO_WORKER, trial)


@dataclass(frozen=True)
class Candidate:
    """One version of the task's files, with its current score."""

    id: int
    tree: str
    score: float | None
    rank: TrialKey
    direction: str | None
    disqualified: bool = False  # if so, it has no score
    held: bool = False  # it has no score until a person approves it


@dataclass(frozen=True)
class Assignment:
    """What the Advisor asks of one Worker for one epoch."""

    epoch: int
    worker: int
    direction: str
    proposal: str
    start: int | None = None  # a candidate to start from, whatever the lane holds
    port: int | None = None  # a candidate whose change the Worker is shown


@dataclass(frozen=True)
class Lane:
    """One Worker's assignment, the candidate that it builds on, and how it has fared."""

    assignment: Assignment
    candidate: Candidate
    since_epoch: int
    fresh: bool = True  # nothing valid has come of this direction yet
    last_trial: int | None = None
    trials_without_gain: int = 0
    idle_trials: int = 0  # in a row that moved no score or metric
    fixed: bool = False  # in best-of-N, every trial starts from the same files and knows nothing
    port_is_void: bool = False  # the candidate to port has lost its score since the plan
    toolbox: str | None = None  # the tree of its Worker's own scripts
    is_done: bool = False  # its Worker has said that the assignment is carried out

    @property
    def porting(self) -> int | None:
        """Return the candidate to port, until the assignment gives one that the lane retains."""
        epoch, worker, _ = self.candidate.rank
        is_done = (epoch, worker) == (self.assignment.epoch, self.assignment.worker)
        return None if is_done or self.port_is_void else self.assignment.port


def assign(lane: Lane | None, assignment: Assignment, start: Candidate) -> Lane:
    """Return the lane with a new assignment.

    The same direction goes on from the lane's own candidate. A new one restarts at `start`, which
    is the global best unless the assignment names another.
    """
    if lane and goes_on(lane, assignment):
        return replace(lane, assignment=assignment, is_done=False)
    is_new = lane is None or not _has_direction(lane, assignment)
    return Lane(assignment, start, since_epoch=assignment.epoch, fresh=is_new)


def goes_on(lane: Lane, assignment: Assignment) -> bool:
    """Return whether an assignment continues a lane, with all that the lane remembers."""
    return _has_direction(lane, assignment) and assignment.start in (None, lane.candidate.id)


def _has_direction(lane: Lane, assignment: Assignment) -> bool:
    return lane.assignment.direction == assignment.direction and not lane.fixed


def sampling_lane(assignment: Assignment, origin: Candidate) -> Lane:
    """Return a best-of-N lane, in which every trial starts from `origin`."""
    return Lane(assignment, origin, assignment.epoch, fresh=False, fixed=True)


def retains(lane: Lane, is_ahead: bool) -> bool:
    """Return whether a valid candidate replaces the lane's.

    A direction's first valid candidate is retained even if it is worse. On a noisy task a
    candidate need only be ahead in its duel, so that gains too small to confirm can add up.
    """
    return lane.fresh or is_ahead


def advance(
    lane: Lane,
    trial: int,
    kept: Candidate | None,
    improved: bool,
    idle: bool = False,
    undecided: bool = False,
) -> Lane:
    """Return the lane after a trial that counts."""
    if lane.fixed:
        return lane
    return replace(
        lane,
        candidate=kept or lane.candidate,
        fresh=lane.fresh and kept is None,
        last_trial=trial,
        trials_without_gain=0 if improved else lane.trials_without_gain + (not undecided),
        idle_trials=lane.idle_trials + 1 if idle else 0,
    )


def displaces(
    objective: Objective, challenger: Candidate, best: Candidate, metrics_of: MetricsOf
) -> bool:
    """Return whether a valid candidate becomes the global best. If equal, the earlier does."""
    if objective.beats(best, challenger, metrics_of):
        return False
    return objective.beats(challenger, best, metrics_of) or challenger.rank < best.rank
