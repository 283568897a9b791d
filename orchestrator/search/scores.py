"""This module estimates a candidate's score from its measurements, and settles noisy duels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Literal

from orchestrator.search.objective import Objective

SAMPLES_POOLED = 60  # the latest, since noise changes over a run
# In standard errors. With a look after each round, an equal challenger clears it about once in a
# hundred duels.
_CLEAR_WIN = 2.75
_CLEAR_LOSS_AT_FIRST = -0.5
Purpose = Literal["first", "repeat", "holdout"]  # of a measurement
Review = Literal["held", "approved"]


@dataclass(frozen=True)
class Sample:
    """The count, mean and variation of repeated measurements of one tree."""

    count: int = 0
    mean: float = 0.0
    squares: float = 0.0  # the sum of squared deviations from the mean

    @classmethod
    def of(cls, scores: Iterable[float]) -> "Sample":
        sample = cls()
        for score in scores:
            sample = sample.plus(score)
        return sample

    def plus(self, score: float) -> "Sample":
        """Return the sample with one more measurement."""
        mean = self.mean + (score - self.mean) / (self.count + 1)
        return Sample(self.count + 1, mean, self.squares + (score - self.mean) * (score - mean))

    @property
    def spread(self) -> float | None:
        """Return the standard deviation of one measurement."""
        return math.sqrt(self.squares / (self.count - 1)) if self.count > 1 else None


@dataclass(frozen=True)
class ScoreEstimate:
    """What a tree is taken to score, and whether that score is held for review."""

    score: float | None
    repeats: Sample = field(default_factory=Sample)
    review: Review | None = None

    @property
    def standing(self) -> float | None:
        """Return the score that the search may use, which is None while it is held."""
        return None if self.review == "held" else self.score

    def with_repeat(self, score: float) -> "ScoreEstimate":
        """Return the estimate with one more repeat.

        Repeats replace the first measurement, which may have been picked for its luck.
        """
        repeats = self.repeats.plus(score)
        return replace(self, score=repeats.mean, repeats=repeats)

    def held_if_past_bound(self, objective: Objective) -> "ScoreEstimate":
        """Return the estimate, held for review if it beats the bound and is not yet reviewed."""
        doubtful = self.review is None and objective.is_past_bound(self.score)
        return replace(self, review="held") if doubtful else self


@dataclass
class Duel:
    """A comparison in rounds of one fresh measurement of each side, until the answer is clear.

    The measurement that made the challenger look better is left out, since it was chosen for luck.
    """

    objective: Objective
    pool: Sequence[Sample]
    most_rounds: int
    margin: float = 0.0
    challenger: list[float] = field(default_factory=list)
    incumbent: list[float] = field(default_factory=list)

    @property
    def challenger_goes_first(self) -> bool:
        """Return true in every other round, so that a steady drift cancels."""
        return len(self.challenger) % 2 == 1

    @property
    def won(self) -> bool | None:
        """Return whether the challenger has won, or None while another round is needed."""
        rounds = len(self.challenger)
        if rounds == 0:
            return None
        challenger, incumbent = fmean(self.challenger), fmean(self.incumbent)
        lead = self._lead(self.objective.gain(challenger, incumbent), rounds)
        ahead = looks_better(self.objective, challenger, incumbent, self.margin)
        if lead >= _CLEAR_WIN and ahead and rounds >= min(2, self.most_rounds):
            return True
        if rounds >= self.most_rounds:
            return False
        # The bar for going on rises until, at the last round, it meets the bar for a win.
        used = (rounds - 1) / (self.most_rounds - 1)
        needed = _CLEAR_LOSS_AT_FIRST + used * (_CLEAR_WIN - _CLEAR_LOSS_AT_FIRST)
        return False if lead < needed or (lead >= _CLEAR_WIN and not ahead) else None

    @property
    def samples(self) -> list[Sample]:
        return [Sample.of(self.challenger), Sample.of(self.incumbent)]

    def _lead(self, gain: float, rounds: int) -> float:
        """Return the lead in standard errors, discounted for how little is known of the noise."""
        samples = [*self.pool, *self.samples]
        spread, freedom = pooled_spread(samples), _degrees_of_freedom(samples)
        if spread is None or gain == 0:
            return 0.0
        if spread == 0:
            return math.copysign(math.inf, gain)
        t = gain / (spread * math.sqrt(2 / rounds))
        # Wallace's (1959) approximation of the normal deviate with the same tail as Student's t.
        z = math.sqrt(freedom * math.log1p(t * t / freedom)) * (8 * freedom + 1) / (8 * freedom + 3)
        return math.copysign(z, t)


def split_for(purpose: Purpose) -> Literal["search", "holdout"]:
    return "holdout" if purpose == "holdout" else "search"


def looks_better(objective: Objective, score: float, than: float, margin: float) -> bool:
    """Return whether `score` leads by more than `margin`.

    Only such an apparent winner is worth repeats.
    """
    return objective.gain(score, than) > margin


def samples_near(samples: Sequence[Sample], score: float) -> Sequence[Sample]:
    """Return the samples whose means are close to `score`, or all if none is.

    Only those say something about the noise at this score, since a timing's noise shrinks with the
    timing.
    """

    def is_near(sample: Sample) -> bool:
        reach = max(abs(score) / 2, abs(sample.mean) / 2, 10 * (sample.spread or 0))
        return abs(sample.mean - score) <= reach

    return [sample for sample in samples if is_near(sample)] or samples


def pooled_spread(samples: Sequence[Sample]) -> float | None:
    """Return the standard deviation of one measurement, estimated from all the samples."""
    freedom = _degrees_of_freedom(samples)
    return math.sqrt(sum(sample.squares for sample in samples) / freedom) if freedom else None


def _degrees_of_freedom(samples: Sequence[Sample]) -> int:
    return sum(max(sample.count - 1, 0) for sample in samples)
