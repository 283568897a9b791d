"""The roster lists the nodes that have passed their check, and the capacity that each has free."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import anyio

from evaluators.machine.hardware_id import hardware_kind, may_be_timed
from evaluators.task_spec import EvaluatorSpec
from orchestrator.cluster.site import Machine
from orchestrator.config.run import RunConfig

Duty = Literal["trial", "evaluation"]


@dataclass(eq=False)
class Node:
    """A Dask worker with its capacity for this run, and how much of that is in use."""

    address: str  # of its Dask worker
    stay: str
    machine: Machine
    hardware: str
    room: dict[Duty, int]
    claims: dict[str, float]  # of its declared resources, by each trial
    busy: Counter[Duty] = field(default_factory=Counter)
    passed_over: float = 0  # when Dask last left work for it waiting
    fault: str | None = None  # why it gets no more work


class Roster:
    """The usable nodes of one run, among which work is placed."""

    def __init__(
        self, config: RunConfig, evaluator: EvaluatorSpec, hardware: str | None, *, trials: bool
    ) -> None:
        """Start with no nodes.

        `hardware` is what the judge's earlier scores in this run were measured on.
        """
        self.nodes: list[Node] = []
        self.changed = anyio.Event()  # replaced each time that it is set
        self._trials = trials
        self._config = config
        self._evaluator = evaluator
        choice = config.cluster.hardware
        self._pins = choice == "same" or (choice == "auto" and may_be_timed(evaluator))
        self.pinned = hardware if self._pins else None

    def node_for(self, address: str, stay: str, machine: Machine) -> Node:
        """Work out how many trials and evaluations a machine can take at once."""
        cluster, workers, evaluator = self._config.cluster, self._config.workers, self._evaluator
        names = {name.lower(): name for name in machine.resources}
        declared = {name.lower(): amount for name, amount in machine.resources.items()}
        has = {"slots": machine.threads, **declared}
        has["gpu"] = min(has.get("gpu", machine.gpus), machine.gpus)
        hardware = hardware_kind(machine.processor, machine.gpu_models if evaluator.gpus else "")

        def times(needs: dict[str, int], most: float) -> int:
            fits = [has[name] // each for name, each in needs.items() if each and name in has]
            return int(min([most, *fits]))

        needs = {"slots": 1, "memory": workers.memory, "gpu": workers.gpus}
        room: dict[Duty, int] = {"trial": 0, "evaluation": 0}
        if self._trials:
            room["trial"] = times(needs, has["slots"])
        is_chosen = not cluster.evaluate_on or declared.get(cluster.evaluate_on.lower(), 0) > 0
        if cluster.takes_evaluations and is_chosen and self.pinned in (None, hardware):
            evaluation = {"memory": evaluator.memory, "gpu": evaluator.gpus}
            room["evaluation"] = times(evaluation, evaluator.concurrency)
        claims = {names[n]: float(each) for n, each in needs.items() if each and n in names}
        return Node(address, stay, machine, hardware, room, claims)

    def enrol(self, node: Node) -> None:
        self.nodes.append(node)
        self._announce()

    def strike_off(self, node: Node) -> None:
        self.nodes.remove(node)
        self._announce()

    def fit_for(self, duty: Duty) -> list[Node]:
        """Return the nodes that can do this kind of work, whether or not they are busy."""
        return [
            node
            for node in self.nodes
            if node.room[duty] > 0
            and not node.fault
            and (duty == "trial" or self.pinned in (None, node.hardware))
        ]

    def free_for(self, duty: Duty) -> list[Node]:
        return [node for node in self.fit_for(duty) if node.busy[duty] < node.room[duty]]

    def take(self, duty: Duty, preferred: Node | None = None, machine: str = "") -> Node | None:
        """Reserve a place on the least busy node, or on `preferred`; return None if all are full.

        Dask's own choice counts threads, and would queue work on a full node. Work that names
        a `machine` waits for it, as long as that can still do the work.
        """
        named = [n for n in self.fit_for(duty) if n.machine.name == machine and not n.passed_over]
        free = [node for node in self.free_for(duty) if not (machine and named) or node in named]
        if not free:
            return None
        node = min(free, key=lambda n: (n.passed_over, n.busy[duty] / n.room[duty], n.busy.total()))
        node = preferred if preferred and preferred in free and not preferred.passed_over else node
        node.busy[duty] += 1
        if duty == "evaluation" and self._pins:
            self.pinned = node.hardware
        return node

    def give_back(self, node: Node, duty: Duty) -> None:
        """Release a place that `take` reserved."""
        node.busy[duty] -= 1
        self._announce()

    def wanted_for(self, duty: Duty) -> str:
        """Describe what a node must have to do this kind of work."""
        settings = self._config.workers if duty == "trial" else self._evaluator
        wants = [f"{settings.memory / 2**30:.3g} GiB of `memory` if it declares any"]
        wants += [f"{settings.gpus} GPUs"] * bool(settings.gpus)
        if duty == "trial":
            return ", ".join(["a slot", *wants])
        if resource := self._config.cluster.evaluate_on:
            wants.append(f"the resource `{resource}`")
        if self.pinned:
            wants.append(f"the hardware of this run's scores ({self.pinned}; see cluster.hardware)")
        return ", ".join(wants)

    def _announce(self) -> None:
        self.changed.set()
        self.changed = anyio.Event()
