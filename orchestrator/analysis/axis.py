"""This module chooses a chart's axis of scores, so that the later gains can be seen."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.store.read.progress import ProgressSeries
from orchestrator.store.read.standing import DISQUALIFIED

_LEAST_SHARE = 0.2  # of the axis, for the better half of the bests
_SMALL_GAIN = 0.01  # of a score; the axis does not close in on less
_LOG_RATIO = 5  # of the largest score to the smallest, below which an axis is linear
_MARGIN = 0.07
UNTRUSTED = (DISQUALIFIED, "held")  # standings whose scores do not count


@dataclass(frozen=True)
class ScoreAxis:
    """The scale and range of an axis. A chart marks the scores beyond it at its edge."""

    is_log: bool
    low: float
    high: float


def axis_of_run(
    progress: ProgressSeries, minimize: bool, best_known: float | None
) -> ScoreAxis | None:
    """Return the axis for one run's bests, their holdouts and its trials."""
    trials = [t.score for t in progress.trials if t.standing not in UNTRUSTED]
    return choose_axis(
        _known([best.score for best in progress.bests]),
        minimize,
        required=_known([best.holdout_score for best in progress.bests[-1:]]),
        trials=_known(trials),
        optional=_known([best_known, *(best.holdout_score for best in progress.bests)]),
    )


def axis_of_runs(runs: Sequence[ProgressSeries], minimize: bool) -> ScoreAxis | None:
    """Return the axis for several runs' bests. It holds the last of each."""
    curves = [_known([best.score for best in run.bests]) for run in runs]
    bests = [score for curve in curves for score in curve]
    return choose_axis(bests, minimize, required=[curve[-1] for curve in curves if curve])


def choose_axis(
    bests: Sequence[float],
    minimize: bool,
    *,
    required: Sequence[float] = (),
    trials: Sequence[float] = (),
    optional: Sequence[float] = (),
) -> ScoreAxis | None:
    """Return an axis on which the better half of `bests` has room, or None if any will do.

    Worse bests are left off until it has. `trials` and `optional` scores are on it if near.
    """
    levels = sorted(set(bests), reverse=minimize)  # the worst first
    if not levels:
        return None
    focus = _focus(levels, trials)
    if not focus:
        return _with_margin(_Range.around([*levels, *required], levels), [*trials, *optional])
    for first in range(len(levels) // 2 + 1):
        core = _Range.around([*levels[first:], *focus, *required], focus)
        if core.size_of(focus) >= _LEAST_SHARE * core.size:
            break
    room = core.size_of(focus) / _LEAST_SHARE - core.size
    reach = min(max(room, core.size / 4), 2 * max(core.size, core.size_of(focus)))
    return _with_margin(core, [*levels, *trials, *optional], reach)


@dataclass(frozen=True)
class _Range:
    """A range of scores, measured in their logarithms if `is_log`."""

    is_log: bool
    low: float
    high: float

    @classmethod
    def around(cls, scores: Sequence[float], focus: Sequence[float]) -> "_Range":
        """Return the range of `scores`, on the scale that gives `focus` more of it."""
        linear = cls(False, min(scores), max(scores))
        if linear.low <= 0 or linear.high < _LOG_RATIO * linear.low:
            return linear
        log = cls(True, linear.low, linear.high)
        return max(linear, log, key=lambda each: each.size_of(focus) / each.size)

    @property
    def size(self) -> float:
        return self.position(self.high) - self.position(self.low)

    def size_of(self, scores: Sequence[float]) -> float:
        """Return the room that these scores take, or that a small gain would if that is more."""
        low, high = min(scores), max(scores)
        high = max(high, low + _SMALL_GAIN * abs(low))
        return self.position(high) - self.position(low)

    def position(self, score: float) -> float:
        if not self.is_log:
            return score
        return math.log(score) if score > 0 else -math.inf


def _focus(levels: Sequence[float], trials: Sequence[float]) -> list[float]:
    """Return the scores that must be told apart. One step from the seed has none of its own."""
    if len(levels) > 2:
        return list(levels[len(levels) // 2 :])
    best, step = levels[-1], abs(levels[-1] - levels[0])
    near = [score for score in trials if 0 < abs(score - best) < (step / 2 or math.inf)]
    if not near:
        return []
    distance = statistics.median_low(abs(score - best) for score in near)
    return [best, *(score for score in near if abs(score - best) <= distance)]


def _with_margin(
    core: _Range, others: Sequence[float], reach: float | None = None
) -> ScoreAxis | None:
    """Widen a range to the other scores within `reach` of it, and add a margin."""
    reach = core.size if reach is None else reach
    start, end = core.position(core.low), core.position(core.high)
    near = [at for at in map(core.position, others) if start - reach <= at <= end + reach]
    low, high = min([start, *near]), max([end, *near])
    low, high = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
    if not 0 < high - low < math.inf or (core.is_log and high > math.log(1e308)):
        return None
    ends = (math.exp(low), math.exp(high)) if core.is_log else (low, high)
    return ScoreAxis(core.is_log, *ends) if ends[0] or not core.is_log else None


def _known(scores: Sequence[float | None]) -> list[float]:
    return [score for score in scores if score is not None]
