"""Estimates how two candidates differ, from pairs of scores that were measured side by side.

Noise and drift that both scores of a pair share cancel in their ratio. A stall, which hits one
measurement alone, gives a ratio far from the others, and that pair is left out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, median

Pair = tuple[float, float]  # a candidate's score, and that of the one that it is compared with

_STALL_DEVIATIONS = 4
_LEAST_STALL = 0.05  # as a logarithm of a ratio; a few scores can agree closely by chance
_WIDEST_LOGARITHM = 100
_LEAST_WIDTH = 1e-6  # of an interval whose ends differ in a percentage's four decimals
_DEVIATIONS_PER_MAD = 1 / NormalDist().inv_cdf(0.75)
_WEIGHT_OF_KNOWN_NOISE = 6  # in pairs; it is low because a machine's noise changes


@dataclass(frozen=True)
class ScoreChange:
    """How a score differs from another, and the interval, as fractions of that other score."""

    change: float
    low: float
    high: float
    rounds: int

    @property
    def has_spread(self) -> bool:
        """Whether the rounds differed enough to give an interval that is worth showing."""
        return self.high - self.low >= _LEAST_WIDTH

    def percentages(self) -> tuple[str, str]:
        """Return the change and its interval, with the digits that tell the ends apart."""
        scale = self.high - self.low if self.has_spread else abs(self.change)
        digits = (
            1 if scale >= 0.005 or not scale else min(4, 1 - math.floor(math.log10(scale * 100)))
        )
        change, low, high = (f"{x:+.{digits}%}" for x in (self.change, self.low, self.high))
        return change, f"{low} to {high}" if self.has_spread else "no spread"

    def describe(self) -> str:
        """Return the figures in words, such as `-4.9% (-6.1% to -3.7%, 5 rounds)`."""
        change, interval = self.percentages()
        return f"{change} ({interval}, {self.rounds} round{'s' * (self.rounds != 1)})"


@dataclass(frozen=True)
class Difference:
    """The mean difference within pairs of scores, with its standard error.

    Where all scores are positive, differences are between their logarithms, since a machine that
    slows down multiplies timings. Otherwise they are in the scores' own unit.
    """

    mean: float
    error: float  # infinite if nothing is known of the noise
    freedom: int
    kept: tuple[int, ...]  # the indexes of the pairs without a stall
    rounds: int
    baseline: float
    is_logarithmic: bool

    @classmethod
    def of(cls, pairs: Sequence[Pair], noise: float | None = None) -> "Difference":
        """Compare at least one pair. `noise` is one measurement's deviation, if it is known."""
        baseline = typical([score for _, score in pairs])
        known = None if noise is None else noise * math.sqrt(2)
        # Scores within their noise of zero are positive only by chance.
        is_far_from_zero = baseline > (known or 0)
        if is_logarithmic := is_far_from_zero and all(min(pair) > 0 for pair in pairs):
            differences = [math.log(ours) - math.log(theirs) for ours, theirs in pairs]
            known = known and known / baseline
            kept = _near_median(differences, known or 0.0)
        else:
            differences, kept = [ours - theirs for ours, theirs in pairs], range(len(pairs))
        usual = [differences[index] for index in kept]
        spread, freedom = _spread(usual, known)
        error = spread / math.sqrt(len(usual))
        return cls(fmean(usual), error, freedom, tuple(kept), len(pairs), baseline, is_logarithmic)

    def half_width(self, tail: float) -> float:
        """Return half the interval that misses the truth on each side with probability `tail`."""
        from scipy.special import stdtrit

        return self.error * float(stdtrit(max(self.freedom, 1), 1 - tail))

    def in_score_units(self, difference: float) -> float:
        return self.baseline * math.expm1(difference) if self.is_logarithmic else difference

    def change(self, tail: float = 0.025) -> ScoreChange | None:
        """Return the relative change, or None if the noise is unknown or swamps the baseline."""
        half = self.half_width(tail)
        if half >= (_WIDEST_LOGARITHM if self.is_logarithmic else abs(self.baseline)):
            return None
        bounds = (self.mean, self.mean - half, self.mean + half)
        change, low, high = (self.in_score_units(each) / abs(self.baseline) for each in bounds)
        return ScoreChange(change, low, high, self.rounds)


def measure_change(pairs: Sequence[Pair]) -> ScoreChange | None:
    """Return the change with its 95% interval, for a number of pairs that was fixed beforehand.

    There is none for fewer than two pairs, or against a score that may be zero.
    """
    return Difference.of(pairs).change() if pairs else None


def without_stalls(scores: Sequence[float]) -> list[float]:
    """Return the scores without the few that lie far from the rest.

    Scores that are not all positive are no timings or rates, and all of them count.
    """
    if not scores or min(scores) <= 0:
        return list(scores)
    return [scores[index] for index in _near_median([math.log(score) for score in scores], 0.0)]


def typical(scores: Sequence[float]) -> float:
    """Return the mean of repeated scores, without stalls."""
    return fmean(without_stalls(scores))


def _near_median(values: Sequence[float], known_spread: float) -> Sequence[int]:
    """Return the indexes of the values that are no outliers, which is at least half of them."""
    middle = median(values)
    spread = max(known_spread, median(abs(each - middle) for each in values) * _DEVIATIONS_PER_MAD)
    reach = max(_STALL_DEVIATIONS * spread, _LEAST_STALL)
    return [index for index, value in enumerate(values) if abs(value - middle) <= reach]


def _spread(differences: Sequence[float], known: float | None) -> tuple[float, int]:
    """Return one difference's standard deviation, and the degrees of freedom of that estimate.

    Known noise fills in for a small sample, but never argues down the noise that the sample shows.
    """
    freedom = len(differences) - 1
    own = math.dist(differences, [fmean(differences)] * len(differences)) ** 2 / max(freedom, 1)
    if known is None:
        return math.sqrt(own) if freedom else math.inf, freedom
    total = freedom + _WEIGHT_OF_KNOWN_NOISE
    pooled = (freedom * own + _WEIGHT_OF_KNOWN_NOISE * known**2) / total
    if own <= pooled:
        return math.sqrt(pooled), total
    # The less the sample agrees with the known noise, the less that noise adds to its certainty.
    return math.sqrt(own), freedom + round(_WEIGHT_OF_KNOWN_NOISE * known**2 / own)
