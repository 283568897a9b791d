"""Which runs may go on beside each other, and on which GPUs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from orchestrator.config.load import RunSpec


@dataclass(frozen=True)
class ResourceRequest:
    least_gpus: int = 0  # with which its Workers and evaluations can take turns
    most_gpus: int = 0  # with which none of them waits
    alone: bool = False

    @classmethod
    def of(cls, run_spec: RunSpec) -> "ResourceRequest":
        workers, evaluator = run_spec.config.workers, run_spec.task.spec.evaluator
        cluster = run_spec.config.cluster  # what is sent there uses the cluster's hardware
        working = 0 if cluster.takes_trials else workers.gpus
        judging = 0 if cluster.takes_evaluations else evaluator.gpus
        return cls(
            max(working, judging),
            working * workers.count + judging * evaluator.concurrency,
            alone=evaluator.exclusive and not cluster.takes_evaluations,
        )


@dataclass(frozen=True)
class Allocation:
    gpus: Sequence[str] | None  # UUIDs; None where the daemon knows of no GPUs
    alone: bool


@dataclass(frozen=True)
class Capacity:
    """A run keeps its GPUs while it goes on: runs that swapped them could deadlock."""

    runs: int
    gpus: Sequence[str] | None

    def could_ever_hold(self, need: ResourceRequest) -> bool:
        return need.least_gpus <= len(self.gpus or ())

    def is_full(self, held: Collection[Allocation]) -> bool:
        return len(held) >= self.runs or any(share.alone for share in held)

    def share_for(self, need: ResourceRequest, held: Collection[Allocation]) -> Allocation | None:
        """None if it must wait. One that can never fit gets all, and says what it lacks."""
        if self.is_full(held) or (held and need.alone):
            return None
        if self.gpus is None:
            return Allocation(None, need.alone)
        taken = {gpu for share in held for gpu in share.gpus or ()}
        free = [gpu for gpu in self.gpus if gpu not in taken]
        if len(free) < min(need.least_gpus, len(self.gpus)):
            return None
        return Allocation(free[: need.most_gpus], need.alone)
