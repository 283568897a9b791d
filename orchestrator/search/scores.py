"""This module estimates a candidate's score and the noise from repeated measurements."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import fmean, median_low
from typing import Literal

from orchestrator.search.change import without_stalls
from orchestrator.search.objective import Objective

SAMPLES_POOLED = 16  # the latest, since noise changes over a run
REPEATS_IN_A_SCORE = 12  # the latest, since the machine's speed changes too
_WIDEST_SAMPLE = 5  # times the median spread
Purpose = Literal["first", "repeat", "holdout", "verify", "verify-wall"]  # of a measurement
VERIFYING = ("verify", "verify-wall")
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

    @classmethod
    def without_drift(cls, scores: Sequence[float]) -> "Sample":
        """Return a sample whose variation is that from one score to the next, without stalls."""
        usual = without_stalls(scores)
        steps = (later - earlier for earlier, later in pairwise(usual))
        return cls(len(usual), fmean(usual), sum(step * step for step in steps) / 2)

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

    def with_repeats(self, scores: Sequence[float], count: int) -> "ScoreEstimate":
        """Return the estimate from the latest `scores` of `count` repeats, without stalls.

        Repeats replace the first measurement, which may have been picked for its luck.
        """
        usual = Sample.of(without_stalls(scores))
        squares = (usual.spread or 0.0) ** 2 * (count - 1)
        return replace(self, score=usual.mean, repeats=Sample(count, usual.mean, squares))

    def held_if_past_bound(self, objective: Objective) -> "ScoreEstimate":
        """Return the estimate, held for review if it beats the bound and is not yet reviewed."""
        doubtful = self.review is None and objective.is_past_bound(self.score)
        return replace(self, review="held") if doubtful else self


def split_for(purpose: Purpose) -> Literal["search", "holdout"]:
    return "holdout" if purpose == "holdout" else "search"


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
    """Return the standard deviation of one measurement, estimated from the samples.

    A sample that varies far more than most had stalls in half of its scores, and is left out.
    """
    spreads = [sample.spread for sample in samples if sample.spread]
    widest = _WIDEST_SAMPLE * median_low(spreads) if spreads else 0.0
    samples = [sample for sample in samples if (sample.spread or 0) <= widest]
    freedom = sum(max(sample.count - 1, 0) for sample in samples)
    return math.sqrt(sum(sample.squares for sample in samples) / freedom) if freedom else None
