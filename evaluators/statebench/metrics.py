"""This module turns outcomes into accuracies, their intervals and the depth where they fall."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

CaseOutcome = Literal["correct", "wrong", "unreadable", "too_long", "cut_off"]
_Z = 1.959964  # for 95%


@dataclass(frozen=True)
class CaseResult:
    """How a model did on one case."""

    outcome: CaseOutcome
    right: Mapping[str, bool]  # for each variable; empty if there was no answer to judge
    tokens: int


@dataclass(frozen=True)
class Rate:
    """A share, with its 95% confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, shares: Sequence[float]) -> "Rate | None":
        """Return the mean and Wilson's interval, with one observation for each case.

        Variables of one case fail together, so counting them one by one would make the interval too
        narrow.
        """
        if not shares:
            return None
        mean, weight = sum(shares) / len(shares), _Z**2 / len(shares)
        centre = (mean + weight / 2) / (1 + weight)
        reach = math.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
        return cls(mean, max(0.0, centre - reach), min(1.0, centre + reach))


@dataclass(frozen=True)
class Accuracy:
    """How a model did on a group of cases.

    The rates are among the cases that were answered: `correct` or `wrong`.
    """

    cases: int
    outcomes: dict[str, int]
    whole_state: Rate | None
    per_variable: Rate | None
    by_variable: dict[str, Rate | None]
    tokens: int

    @classmethod
    def of(cls, results: Sequence[CaseResult]) -> "Accuracy":
        counts = Counter(result.outcome for result in results)
        answers = [result.right for result in results if result.right]
        by_variable = defaultdict(list)
        for answer in answers:
            for name, right in answer.items():
                by_variable[name].append(right)
        return cls(
            cases=len(results),
            outcomes={outcome: counts[outcome] for outcome in get_args(CaseOutcome)},
            whole_state=Rate.of([all(answer.values()) for answer in answers]),
            per_variable=Rate.of([sum(answer.values()) / len(answer) for answer in answers]),
            by_variable={name: Rate.of(marks) for name, marks in by_variable.items()},
            tokens=sum(result.tokens for result in results),
        )


@dataclass(frozen=True)
class Limit:
    """The depth up to which a model's accuracy stays at or above a threshold."""

    holds_to: int | None  # the last depth before the first that falls or is unanswered
    falls_at: int | None  # the first depth below the threshold
    unanswered_at: int | None  # the first where most cases have no answer, if that comes sooner

    @classmethod
    def of(cls, scores: Mapping[int, Accuracy], threshold: float) -> "Limit":
        held = None
        for depth in sorted(scores):
            score = scores[depth]
            rate, answered = score.whole_state, score.outcomes["correct"] + score.outcomes["wrong"]
            if rate is None or 2 * answered < score.cases:
                return cls(held, None, depth)
            if rate.value < threshold:
                return cls(held, depth, None)
            held = depth
        return cls(held, None, None)
