"""The objective says what a run optimises, and is the one place where scores are compared."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from evaluators.judge.result import finite
from evaluators.task_spec import TaskSpec, TieBreak

Metrics = Mapping[str, Any]
MetricsOf = Callable[[str], Metrics]  # gives those of a tree's first evaluation, by its digest


class Scored(Protocol):
    """A tree with its score, such as a candidate."""

    @property
    def tree(self) -> str: ...

    @property
    def score(self) -> float | None: ...


@dataclass(frozen=True)
class Objective:
    """A task's metric, whether lower or higher is better, and what decides between equal scores."""

    metric: str
    minimize: bool
    bound: float | None = None  # no honest score is better
    tie_breaks: tuple[TieBreak, ...] = ()

    @classmethod
    def of(cls, spec: TaskSpec) -> "Objective":
        return cls(spec.metric, spec.direction == "minimize", spec.bound, spec.tie_breaks)

    def gain(self, score: float, over: float) -> float:
        """Return how much better `score` is than `over`; it is negative if `score` is worse."""
        return over - score if self.minimize else score - over

    def is_past_bound(self, score: float | None) -> bool:
        return self.bound is not None and self.better(score, self.bound)

    def better(
        self, score: float | None, than: float | None, ties: tuple[Metrics, Metrics] = ({}, {})
    ) -> bool:
        """Return whether `score` is strictly better. Any score beats having none.

        Between equal scores the tie-breaks decide, by the two sides' metrics in `ties`.
        """
        if score is None or than is None:
            return score is not None
        return self.wins_tie(*ties) if score == than else self.gain(score, than) > 0

    def beats(self, challenger: Scored, other: Scored, metrics_of: MetricsOf) -> bool:
        """Return whether one candidate is `better` than another. Only a tie reads their metrics."""
        is_tie = self.tie_breaks and challenger.score == other.score
        ties = (metrics_of(challenger.tree), metrics_of(other.tree)) if is_tie else ({}, {})
        return self.better(challenger.score, other.score, ties)

    def wins_tie(self, metrics: Metrics, than: Metrics) -> bool:
        """Return whether `metrics` are ahead on the first tie-break on which the two differ."""
        return self.tie_order(metrics) > self.tie_order(than)

    def tie_order(self, metrics: Metrics) -> tuple[float, ...]:
        """Return a key that sorts the winner of a tie last. Any number beats having none."""
        values = ((finite(metrics.get(each.metric)), each.direction) for each in self.tie_breaks)
        return tuple(
            -math.inf if value is None else -value if direction == "minimize" else value
            for value, direction in values
        )

    def best_of(self, score: float | None, other: float | None) -> float | None:
        return other if self.better(other, score) else score
