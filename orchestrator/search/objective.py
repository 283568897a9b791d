"""The objective says what a run optimises, and is the one place where scores are compared."""

from dataclasses import dataclass

from evaluators.task_spec import TaskSpec


@dataclass(frozen=True)
class Objective:
    """A task's metric, and whether lower or higher is better."""

    metric: str
    minimize: bool
    bound: float | None = None  # no honest score is better

    @classmethod
    def of(cls, spec: TaskSpec) -> "Objective":
        return cls(spec.metric, spec.direction == "minimize", spec.bound)

    def gain(self, score: float, over: float) -> float:
        """Return how much better `score` is than `over`; it is negative if `score` is worse."""
        return over - score if self.minimize else score - over

    def is_past_bound(self, score: float | None) -> bool:
        return self.bound is not None and self.better(score, self.bound)

    def better(self, score: float | None, than: float | None) -> bool:
        """Return whether `score` is strictly better. Any score beats having none."""
        if score is None or than is None:
            return score is not None
        return self.gain(score, than) > 0

    def best_of(self, score: float | None, other: float | None) -> float | None:
        return other if self.better(other, score) else score
