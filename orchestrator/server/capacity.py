"""Decides which runs may be live at the same time, and on which GPUs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from orchestrator.config.load import RunSpec


@dataclass(frozen=True)
class ResourceRequest:
    """What a run needs of the daemon's machine."""

    least_gpus: int = 0  # enough for its Workers and evaluations to alternate
    most_gpus: int = 0  # enough that none of them waits
    alone: bool = False  # its evaluations are exclusive, so no other run may be live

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
    """What the daemon has given to a live run."""

    gpus: Sequence[str] | None  # UUIDs; None where the daemon knows of no GPUs
    alone: bool


@dataclass(frozen=True)
class Capacity:
    """The number of runs and the GPUs that a daemon can give out.

    A run keeps its GPUs while it is live, since runs that swapped them could deadlock.
    """

    runs: int
    gpus: Sequence[str] | None

    def could_ever_hold(self, request: ResourceRequest) -> bool:
        return request.least_gpus <= len(self.gpus or ())

    def is_full(self, held: Collection[Allocation]) -> bool:
        return len(held) >= self.runs or any(allocation.alone for allocation in held)

    def allocate(self, request: ResourceRequest, held: Collection[Allocation]) -> Allocation | None:
        """Return the run's allocation, or None if it must wait.

        A run that can never fit gets every GPU, and then reports what it lacks.
        """
        if self.is_full(held) or (held and request.alone):
            return None
        if self.gpus is None:
            return Allocation(None, request.alone)
        taken = {gpu for allocation in held for gpu in allocation.gpus or ()}
        free = [gpu for gpu in self.gpus if gpu not in taken]
        if len(free) < min(request.least_gpus, len(self.gpus)):
            return None
        return Allocation(free[: request.most_gpus], request.alone)
