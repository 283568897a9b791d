"""Decides, round by round, whether a challenger beats an incumbent on a noisy task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from statistics import stdev

from evaluators.evaluator_spec import Margin
from orchestrator.search.change import Difference, Pair, ScoreChange, typical, without_stalls
from orchestrator.search.lanes import TrialKey
from orchestrator.search.objective import Objective
from orchestrator.search.scores import Sample

# The chance that an equal challenger seems to win at one look. It shrinks after the first rounds,
# so that all looks together, those in idle time included, stay under 1%: see benchmarks/noise.py.
_TAIL, _FIRST_ROUNDS = 0.0015, 6
_TIE_TAIL = 0.01  # the chance at one look that a loss of the whole margin passes for a tie
_ROUNDS_TO_WIN = 4  # without a stall; fewer could all be stalls of the incumbent
_ROUNDS_TO_GIVE_UP = 3
_BUSY_SPREAD = 0.1  # of one round's ratio
_WORTH_GOING_ON = (1.2, 2.6)  # the lead in standard errors, at the first and at the last round
_LARGE_GAIN = 0.07  # of the incumbent's score
_ROUNDS_FOR_LARGE_GAIN = 12  # at least
_LEAD_FOR_LARGE_GAIN = -0.6  # in place of the first of `_WORTH_GOING_ON`
_ROUNDS_FOR_SMALL_GAIN = 30  # at most, unless a verdict is near
_IDLE_ROUNDS, _MOST_IDLE_ROUNDS = 3, 90  # times `most_rounds`, and in all


class Verdict(StrEnum):
    """How a duel ended for its challenger."""

    WON = "won"
    LOST = "lost"  # it is worse, or its scores are exactly the incumbent's
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class DuelRecord:
    """What a candidate's duel has shown so far."""

    incumbent: TrialKey
    verdict: Verdict
    is_ahead: bool  # by its score; a duel that is won without that was won by the tie-breaks
    change: ScoreChange | None

    def describe(self) -> str:
        """Return the one sentence that agents and people are told of the duel."""
        finding = {
            Verdict.WON: "it is better",
            Verdict.LOST: "it is not better",
            Verdict.UNDECIDED: "it is undecided, which is no evidence against it",
        }[self.verdict]
        is_certain = self.change and self.change.low * self.change.high > 0
        if self.verdict == Verdict.UNDECIDED and self.is_ahead and is_certain:
            finding = "it is undecided, since it is ahead but not yet by enough to count"
        if self.verdict == Verdict.WON and not self.is_ahead:
            finding = "it ties on the score and is better by the tie-breaks"
        other = self.incumbent.label if self.incumbent.trial else "the seed"
        figures = f": the score changes by {self.change.describe()}" if self.change else ""
        return f"Measured side by side with {other}, {finding}{figures}."


@dataclass(frozen=True)
class Duel:
    """A paired comparison that is looked at after each round, until the answer is clear.

    A round measures both sides afresh. No other measurement counts, since the machine has changed
    since then, and since a challenger may have been picked for its luck.
    """

    objective: Objective
    most_rounds: int
    noise: float | None = None  # the deviation of one measurement, from earlier repeats
    margin: Margin | None = None  # the least gain that wins
    pairs: tuple[Pair, ...] = ()
    by_tie_break: bool = False  # the challenger has won, though not by its score

    def after(self, pair: Pair) -> "Duel":
        """Return the duel with one more round: the challenger's score and the incumbent's."""
        return replace(self, pairs=(*self.pairs, pair))

    @property
    def challenger_goes_first(self) -> bool:
        """Return true in every other round, so that drift and the effects of order cancel."""
        return len(self.pairs) % 2 == 1

    @property
    def verdict(self) -> Verdict:
        """Return the verdict by the rounds so far."""
        if self.by_tie_break:
            return Verdict.WON
        kept = self._difference.kept if self.pairs else ()
        has_both_orders = len({index % 2 for index in kept}) == min(2, self.most_rounds)
        if not has_both_orders:
            return Verdict.UNDECIDED
        gain, half = self._gain, self._difference.half_width(_tail(len(self.pairs)))
        if gain <= -half:
            # Two pairs that outvote a third may be the stalls themselves.
            is_clear = len(kept) >= min(_ROUNDS_TO_GIVE_UP, len(self.pairs))
            return Verdict.LOST if is_clear else Verdict.UNDECIDED
        is_last = len(self.pairs) >= self.most_rounds
        needed = min(_ROUNDS_TO_WIN - is_last, self.most_rounds)
        is_clear = gain > half and len(kept) >= needed and not self._is_too_early
        return Verdict.WON if is_clear and self._passes_margin(gain) else Verdict.UNDECIDED

    @property
    def is_over(self) -> bool:
        """Return whether there is a verdict, or none is to be expected from the rounds left."""
        rounds = len(self.pairs)
        if rounds >= self.most_rounds or self.verdict != Verdict.UNDECIDED:
            return True
        if not rounds or len(self._difference.kept) < _ROUNDS_TO_GIVE_UP:
            return False
        gain, error = self._gain, self._difference.error
        if self.is_tie or (self.is_ahead and not self._passes_margin(gain + error)):
            return True
        first, last = _WORTH_GOING_ON
        # On a busy machine, many rounds can hide even a large gain.
        if self._in_score_units(gain + 3 * error) > _LARGE_GAIN * abs(self._difference.baseline):
            bar = _LEAD_FOR_LARGE_GAIN + (last - _LEAD_FOR_LARGE_GAIN) * rounds / self.most_rounds
            return rounds >= _ROUNDS_FOR_LARGE_GAIN and self.lead <= bar
        used = min(rounds / min(self.most_rounds, _ROUNDS_FOR_SMALL_GAIN), 1)
        return abs(self.lead) <= first + used**2 * (last - first)

    @property
    def is_worth_idle_time(self) -> bool:
        """Return whether the challenger may yet win, in rounds that delay nothing else."""
        idle_rounds = min(_IDLE_ROUNDS * self.most_rounds, _MOST_IDLE_ROUNDS)
        used = len(self.pairs) / (self.most_rounds + idle_rounds)
        if used >= 1 or self.verdict != Verdict.UNDECIDED:
            return False
        if not self.is_over:
            return True
        may_matter = self._passes_margin(self._gain + self._difference.error)
        return may_matter and self.lead > used * _WORTH_GOING_ON[1]

    @property
    def is_level(self) -> bool:
        """Return whether the challenger is shown to be no worse than by the margin.

        Being undecided is not enough, since noise can hide a loss.
        """
        if not self.pairs or len(self._difference.kept) < min(_ROUNDS_TO_WIN, self.most_rounds):
            return False
        worst = self._gain - self._difference.half_width(_TIE_TAIL)
        return self.is_tie or (self._is_within_margin(worst) and not self._is_too_early)

    @property
    def is_tie_settled(self) -> bool:
        """Return whether the challenger `is_level`, or the rounds left will hardly show it so."""
        rounds = len(self.pairs)
        if rounds >= self.most_rounds or self.is_level:
            return True
        if rounds < _ROUNDS_TO_GIVE_UP:
            return False
        error = self._difference.error
        at_the_end = 2 * error * math.sqrt(rounds / self.most_rounds)
        return not self._is_within_margin(self._gain + 2 * error - at_the_end)

    @property
    def lead(self) -> float:
        """Return how far the challenger is ahead, in standard errors."""
        if not self.pairs or not self._gain:
            return 0.0
        error = self._difference.error
        return self._gain / error if error else math.copysign(math.inf, self._gain)

    @property
    def is_tie(self) -> bool:
        """Return whether the two sides have had exactly the same scores."""
        return bool(self.pairs) and all(ours == theirs for ours, theirs in self.pairs)

    @property
    def is_ahead(self) -> bool:
        """Return whether the challenger is more likely to be better than worse."""
        return bool(self.pairs) and self._gain > 0 and not self.by_tie_break

    @property
    def change(self) -> ScoreChange | None:
        """Return the challenger's change, with an interval that holds over all the looks."""
        return self._difference.change(_tail(len(self.pairs))) if self.pairs else None

    @property
    def samples(self) -> list[Sample]:
        """Return what each side's scores say of the noise, if there are enough to show a stall."""
        if len(self.pairs) < _ROUNDS_TO_GIVE_UP:
            return []
        kept = [self.pairs[index] for index in self._difference.kept]
        return [Sample.without_drift(side) for side in zip(*kept, strict=True)]

    @cached_property
    def _difference(self) -> Difference:
        return Difference.of(self.pairs, self.noise)

    @property
    def _gain(self) -> float:
        return self.objective.gain(self._difference.mean, 0)

    @property
    def _is_too_early(self) -> bool:
        """Return whether the machine is so busy that a few rounds may agree by chance."""
        difference = self._difference
        spread = difference.error * math.sqrt(len(difference.kept))
        is_busy = difference.is_logarithmic and spread > _BUSY_SPREAD
        return is_busy and len(self.pairs) < min(2 * _ROUNDS_TO_WIN, self.most_rounds)

    def _in_score_units(self, gain: float) -> float:
        sign = self.objective.gain(1, 0)
        return sign * self._difference.in_score_units(sign * min(gain, 100))

    def _passes_margin(self, gain: float) -> bool:
        return self._in_score_units(gain) > self._least_gain

    def _is_within_margin(self, gain: float) -> bool:
        if self._difference.is_logarithmic:
            gain = max(gain, -100)  # or its power could overflow
        return self._in_score_units(gain) >= -self._least_gain

    @property
    def _least_gain(self) -> float:
        return self.margin.of(self._difference.baseline) if self.margin else 0.0


def smallest_gain(scores: Sequence[float], most_rounds: int) -> float | None:
    """Return the gain that a duel of all its rounds confirms four times in five.

    `scores` are repeats of one tree, and the gain is a fraction of their score. There is no answer
    for fewer than two scores, or for a score of zero.
    """
    from scipy.special import stdtrit

    usual = without_stalls(scores)
    if len(usual) < 2 or not typical(scores):
        return None
    rounds = max(1.0, most_rounds * (len(usual) / len(scores)) ** 2)  # a stall spoils its round
    error = stdev(usual) / abs(typical(scores)) * math.sqrt(2 / rounds)
    return error * float(sum(stdtrit(rounds + 5, [1 - _tail(most_rounds), 0.8])))


def _tail(rounds: int) -> float:
    return _TAIL * min(1.0, _FIRST_ROUNDS / rounds)
