"""Evidence is what the Advisor is told of a run. None of it depends on timing, ids or faults."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from evaluators.files.tree import Tree
from evaluators.judge.result import Evaluation
from orchestrator.search.duel import DuelRecord, Verdict
from orchestrator.search.lanes import Assignment, Candidate, Lane, Outcome, TrialKey
from orchestrator.search.merges import LostGain
from orchestrator.search.objective import Objective
from orchestrator.search.tuning.study import TUNED, StudyReport

# The most that is ever read, so that a summary costs the same however long the run.
RECENT_ATTEMPTS = 30
MOST_ATTEMPTS = 90  # where one epoch has more than that
MOST_DIRECTIONS = 30
MOST_OLD_DIRECTIONS = 8  # of each kind
MOST_OFFERS = 5
MOST_EPOCHS = 10


@dataclass(frozen=True)
class Diagnostics:
    """The judge's feedback and metrics for one candidate."""

    feedback: str = ""
    metrics: str = "{}"  # JSON

    @classmethod
    def of(cls, evaluation: Evaluation | None) -> "Diagnostics":
        return cls(evaluation.feedback, json.dumps(evaluation.metrics)) if evaluation else cls()


@dataclass(frozen=True)
class Profile:
    """What the task's `profile` command printed for a candidate, or for one of its ancestors."""

    output: str
    candidate: Candidate  # the one that was profiled
    generations: int = 0  # back from the candidate that was asked for

    @property
    def is_own(self) -> bool:
        return not self.generations


@dataclass(frozen=True)
class FinishedTrial:
    """A finished trial that counts, as agents are shown it."""

    assignment: Assignment
    number: int  # within its assignment
    outcome: Outcome
    score: float | None
    parent_score: float | None
    diagnostics: Diagnostics
    report: str  # the Worker's claim
    twin: TrialKey | None = None  # an earlier trial that gave the very same files
    was_cut_off: bool = False  # by a limit, so its files may have been half edited
    duel: DuelRecord | None = None
    said_done: bool = False  # its Worker said that the assignment was carried out

    @property
    def rank(self) -> TrialKey:
        return TrialKey(self.assignment.epoch, self.assignment.worker, self.number)

    def as_now_scored(self, candidate: Candidate, evaluation: Evaluation | None) -> "FinishedTrial":
        """Return the trial with its candidate's current score and diagnostics.

        A disqualification or a new judge may have withdrawn the old score, which must not be shown.
        """
        if candidate.disqualified:
            why = Diagnostics("disqualified: it did not solve the task as stated")
            return replace(
                self, outcome=Outcome.INVALID, score=None, diagnostics=why, report="", duel=None
            )
        if candidate.score is not None:
            outcome = self.outcome if self.outcome.measured else Outcome.DISCARDED
        elif evaluation and evaluation.status == "failed":
            outcome = Outcome.FAILED
        else:
            outcome = Outcome.HELD if candidate.held else Outcome.INVALID
        # A valid evaluation of a candidate without a score must not give that score away.
        withheld = evaluation and evaluation.status == "valid" and candidate.score is None
        diagnostics = Diagnostics.of(None if withheld else evaluation)
        return replace(self, outcome=outcome, score=candidate.score, diagnostics=diagnostics)


@dataclass(frozen=True)
class UnfinishedWork:
    """The files that an interrupted attempt at a trial left, and what the judge made of them."""

    files: Tree
    score: float | None
    diagnostics: Diagnostics


@dataclass(frozen=True)
class DirectionStats:
    """Totals over all the trials of one direction."""

    direction: str
    first_epoch: int
    last_epoch: int
    improved: int = 0  # measured, and better than its parent
    not_better: int = 0  # measured: evidence against the idea
    inconclusive: int = 0  # broken, incorrect or unchanged
    best_score: float | None = None
    undecided: int = 0  # measured, but noise hides which is better

    def with_trial(
        self,
        objective: Objective,
        epoch: int,
        score: float | None,
        improved: bool,
        undecided: bool = False,
    ) -> "DirectionStats":
        """Return the totals with one more trial counted."""
        return replace(
            self,
            last_epoch=max(self.last_epoch, epoch),
            improved=self.improved + improved,
            not_better=self.not_better + (score is not None and not improved and not undecided),
            undecided=self.undecided + undecided,
            inconclusive=self.inconclusive + (score is None),
            best_score=objective.best_of(self.best_score, score),
        )

    def with_verdict_changed(self, old: Verdict, new: Verdict) -> "DirectionStats":
        """Return the totals after more rounds have changed the verdict on one trial."""
        counts = {
            Verdict.WON: self.improved,
            Verdict.LOST: self.not_better,
            Verdict.UNDECIDED: self.undecided,
        }
        if counts[old]:
            counts |= {old: counts[old] - 1, new: counts[new] + 1}
        improved, not_better, undecided = counts.values()
        return replace(self, improved=improved, not_better=not_better, undecided=undecided)


@dataclass(frozen=True)
class UnassignedCandidate:
    """A challenger to the best that no Worker made: a merge, the tuner's or a person's."""

    rank: TrialKey
    onto: Candidate  # its first parent
    gain: Candidate | None  # what a merge brings in; None for the others
    candidate: Candidate | None
    outcome: str | None
    duel: DuelRecord | None = None

    @property
    def is_tuned(self) -> bool:
        return self.candidate is not None and self.candidate.direction == TUNED


@dataclass(frozen=True)
class TuningResult:
    """What came of tuning a candidate's constants."""

    parent: Candidate
    report: StudyReport
    candidate: Candidate | None  # the winner, if it has just challenged the best
    outcome: str | None


@dataclass(frozen=True)
class Evidence:
    """Everything that the Advisor may be shown when it plans an epoch."""

    epoch: int  # the one to be planned
    seed_score: float | None
    best: Candidate
    best_diagnostics: Diagnostics
    progress: Sequence[tuple[int, float | None]]  # the best score as each recent epoch opened
    lanes: Mapping[int, Lane]
    tallies: Sequence[DirectionStats]  # latest first
    attempts: Sequence[FinishedTrial]  # latest first
    noise: float | None = None  # the standard deviation of one measurement near the best
    best_repeats: int = 0
    dead_ends: Sequence[DirectionStats] = ()  # most tried first; may repeat `tallies`
    runners_up: Sequence[DirectionStats] = ()  # best first; may repeat `tallies`
    lost_gains: Sequence[LostGain] = ()  # largest first
    offers: Sequence[UnassignedCandidate] = ()  # the latest that were scored
    tunings: Sequence[TuningResult] = ()  # latest first
    bad_marks: Sequence[str] = ()  # in the best
    guidance: Sequence[str] = ()
    in_flight: Mapping[int, TrialKey] = field(default_factory=dict)  # by Worker
    waiting: Mapping[int, Assignment] = field(default_factory=dict)  # until that trial ends
    # The raw record of trials, one page for each epoch.
    pages: Mapping[int, Sequence[FinishedTrial]] = field(default_factory=dict)
    pages_left: int = 0  # how many more times the Advisor may ask for other pages
    profile: Profile | None = None  # the best's, or its nearest profiled ancestor's

    @property
    def best_age(self) -> int:
        """Return the number of whole epochs since the best was found."""
        return self.epoch - 1 - self.best.rank.epoch
