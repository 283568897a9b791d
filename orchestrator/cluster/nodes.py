"""This module works out which nodes may do a run's work, and the Dask resources that it takes."""

from dataclasses import dataclass, field
from typing import Literal

from evaluators.evaluator_spec import EvaluatorSpec
from evaluators.machine.hardware_id import hardware_kind, may_be_timed
from orchestrator.cluster.resources import PREFIX
from orchestrator.config.run import RunConfig

JobKind = Literal["trial", "evaluation"]

_NO_LIMIT = 2**52  # sums of whole numbers up to here are exact as floats


@dataclass(frozen=True)
class Machine:
    """What a node reports of its hardware and resources."""

    name: str
    threads: int
    resources: dict[str, float]  # as its Dask worker declares them
    gpus: int  # that it can give to sandboxes
    processor: str
    gpu_models: str


@dataclass(eq=False)
class Node:
    """A Dask worker, and what it can do for this run."""

    address: str
    token: str = field(repr=False)  # of its check, with which it claims jobs
    machine: Machine
    hardware: str
    room: dict[JobKind, int]
    resources: dict[str, float]  # that its worker is to offer to sla's tasks


class FitNodes:
    """The nodes that have passed one run's check, among which Dask places its tasks."""

    def __init__(
        self, config: RunConfig, evaluator: EvaluatorSpec, hardware: str | None, *, trials: bool
    ) -> None:
        """Start with no nodes.

        `hardware` is what the judge's earlier scores in this run were measured on.
        """
        self.version = 0  # changes whenever `fit_for` may give another answer
        self._nodes: list[Node] = []
        self._trials = trials
        self._config = config
        self._evaluator = evaluator
        workers, choice = config.workers, config.cluster.hardware
        needs = {"slots": 1, "memory": workers.memory, "gpu": workers.gpus}
        self._trial_needs = {name: amount for name, amount in needs.items() if amount}
        self._pins = choice == "same" or (choice == "auto" and may_be_timed(evaluator))
        self._pinned = hardware if self._pins else None

    def node_for(self, run: str, address: str, token: str, machine: Machine) -> Node:
        """Work out how many trials and evaluations a machine can take at once."""
        cluster, evaluator = self._config.cluster, self._evaluator
        declared = {name.lower(): amount for name, amount in machine.resources.items()}
        has = {
            "slots": declared.get("slots", machine.threads),
            "memory": declared.get("memory", _NO_LIMIT),
            "gpu": min(declared.get("gpu", machine.gpus), machine.gpus),
        }
        hardware = hardware_kind(machine.processor, machine.gpu_models if evaluator.gpus else "")

        def times(needs: dict[str, int]) -> int:
            return int(min([_NO_LIMIT, *(has[name] // n for name, n in needs.items() if n)]))

        room: dict[JobKind, int] = {"trial": 0, "evaluation": 0}
        if self._trials:
            room["trial"] = times(self._trial_needs)
        is_chosen = not cluster.evaluate_on or declared.get(cluster.evaluate_on.lower(), 0) > 0
        if cluster.takes_evaluations and is_chosen and self._pinned in (None, hardware):
            fits = times({"memory": evaluator.memory, "gpu": evaluator.gpus})
            room["evaluation"] = min(fits, evaluator.concurrency)
        resources = {PREFIX + name: amount for name, amount in has.items()}
        resources[_evaluations_of(run)] = room["evaluation"]
        return Node(address, token, machine, hardware, room, resources)

    def add(self, node: Node) -> None:
        self._nodes.append(node)
        self.version += 1

    def discard(self, node: Node) -> None:
        if node in self._nodes:
            self._nodes.remove(node)
            self.version += 1

    def fit_for(self, kind: JobKind, machine: str = "") -> list[Node]:
        """Return the nodes that may do this kind of work: those named `machine`, if any may."""
        fit = [
            node
            for node in self._nodes
            if node.room[kind] > 0 and (kind == "trial" or self._pinned in (None, node.hardware))
        ]
        return [node for node in fit if node.machine.name == machine] or fit

    def admit(self, kind: JobKind, token: str) -> Node | None:
        """Return the node with this token, if it may do the work.

        The first node to evaluate decides the hardware of timed scores.
        """
        node = next((node for node in self.fit_for(kind) if node.token == token), None)
        if node and kind == "evaluation" and self._pins and not self._pinned:
            self._pinned = node.hardware
            self.version += 1
        return node

    def resources_for(self, run: str, kind: JobKind, nodes: list[Node]) -> dict[str, float]:
        """Return the resources that a task takes on any of these nodes.

        An evaluation takes none that a trial holds, since the trial may be waiting for it.
        """
        if not nodes:  # no worker has this one, so the task waits where `adapt()` sees it
            return {f"{PREFIX}checked-node": 1}
        if kind == "evaluation":
            return {_evaluations_of(run): 1}
        needs = self._trial_needs
        # What every node declares is held under its own name too, against other users' tasks.
        declared = set.intersection(*(set(node.machine.resources) for node in nodes))
        held = {name: needs[name.lower()] for name in declared if name.lower() in needs}
        return {**held, **{PREFIX + name: amount for name, amount in needs.items()}}

    def wanted_for(self, kind: JobKind) -> str:
        """Describe what a node must have to do this kind of work."""
        settings = self._config.workers if kind == "trial" else self._evaluator
        wants = [f"{settings.memory / 2**30:.3g} GiB of `memory` if it declares any"]
        wants += [f"{settings.gpus} GPUs"] * bool(settings.gpus)
        if kind == "trial":
            return ", ".join(["a slot", *wants])
        if resource := self._config.cluster.evaluate_on:
            wants.append(f"the resource `{resource}`")
        if hardware := self._pinned:
            wants.append(f"the hardware of this run's scores ({hardware}; see cluster.hardware)")
        return ", ".join(wants)


def _evaluations_of(run: str) -> str:
    return f"{PREFIX}evaluations-{run}"
