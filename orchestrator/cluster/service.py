"""This is the run process's side of a cluster, which gets each piece of work to a free node."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

import anyio

from orchestrator.agents.base import NodeLost
from orchestrator.cluster.door import Door, Guest, open_door
from orchestrator.cluster.peer import Refused
from orchestrator.cluster.reception import TICK_SECONDS, Equip, Note, Reception
from orchestrator.cluster.roster import Duty, Node, Roster
from orchestrator.cluster.scheduler import Scheduler, open_scheduler
from orchestrator.cluster.wire import Disconnected, Malformed, Wire
from orchestrator.concurrency import background_tasks
from orchestrator.config.cluster import ClusterConfig, host_and_port

Condition = Callable[[], bool]
Watch = Callable[[Condition], Coroutine[Any, Any, None]]

_SECONDS_TO_START = 5.0  # after which work that Dask has not started may go to another node

# A trial that waits for the judge leaves its node's GPUs idle, so it is best evaluated there.
_visiting: ContextVar[Node | None] = ContextVar("visiting", default=None)


class Cluster:
    """The nodes of one run, as the engine uses them."""

    def __init__(
        self, scheduler: Scheduler, door: Door, roster: Roster, reception: Reception
    ) -> None:
        self.door = door
        self._scheduler = scheduler
        self._roster = roster
        self._reception = reception
        self._awaited: set[Duty] = set()
        self._queues: dict[Duty, anyio.Lock] = {"trial": anyio.Lock(), "evaluation": anyio.Lock()}

    @property
    def dask_ports(self) -> set[int | None]:
        addresses = [*self._reception.workers, self._scheduler.address]
        return {host_and_port(address)[1] for address in addresses}

    def is_stranded(self) -> bool:
        """Return whether an evaluation is waiting that no node could take."""
        return self._queues["evaluation"].locked() and not self._roster.fit_for("evaluation")

    @asynccontextmanager
    async def visit(
        self, duty: Duty, is_wanted: Condition = lambda: True, machine: str = ""
    ) -> AsyncIterator[tuple[Node, Wire]]:
        """Wait until a node connects for this work, and yield the node and the connection.

        It is a node on that `machine`, if there is one. If the node then fails at the work,
        NodeLost is raised.
        """
        while True:
            node = await self._free_node(duty, is_wanted, machine)
            try:
                async with (
                    self.door.expecting() as guest,
                    self._scheduler.task(node, duty, guest.ticket) as task,
                ):
                    if wire := await self._arrival(guest, node, duty, task.done, is_wanted):
                        outer = _visiting.set(node)
                        try:
                            yield node, wire
                        finally:
                            _visiting.reset(outer)
                        return
                    if task.status == "error":
                        node.fault = "Dask's task failed; see the logs of its worker and scheduler"
            except (Disconnected, Refused) as error:
                if isinstance(error, Malformed | Refused):
                    node.fault = str(error)
                raise NodeLost(f"the node {node.machine.name} was lost: {error}") from None
            finally:
                self._roster.give_back(node, duty)

    async def _free_node(self, duty: Duty, is_wanted: Condition, machine: str) -> Node:
        async with self._queues[duty]:  # first come, first served
            while is_wanted():
                wish = _visiting.get(), machine
                if self._scheduler.is_connected and (node := self._roster.take(duty, *wish)):
                    self._awaited.discard(duty)
                    return node
                changed = self._roster.changed
                await self._say_if_none_is_fit(duty)
                with anyio.move_on_after(TICK_SECONDS):
                    await changed.wait()
        raise NodeLost("the run stopped before a node was free")

    async def _say_if_none_is_fit(self, duty: Duty) -> None:
        if not (self._roster.fit_for(duty) or self._reception.is_checking or duty in self._awaited):
            self._awaited.add(duty)
            await self._reception.warn(
                "waiting-for-nodes",
                f"waiting for a node for {duty}s: one must pass its check and have "
                f"{self._roster.wanted_for(duty)}. Workers at {self._scheduler.address}: "
                f"{len(self._reception.workers)}",
            )

    async def _arrival(
        self, guest: Guest, node: Node, duty: Duty, has_ended: Condition, is_wanted: Condition
    ) -> Wire | None:
        """Wait for the node to connect, or return None if the work had better go elsewhere.

        Another run may hold the node's resources.
        """
        overdue = anyio.current_time() + _SECONDS_TO_START
        while True:
            with anyio.move_on_after(TICK_SECONDS):
                await guest.arrived.wait()
            if guest.wire:
                node.passed_over = 0
                return guest.wire
            now = anyio.current_time()
            has_rival = now > overdue and set(self._roster.free_for(duty)) - {node}
            if has_rival or has_ended() or not is_wanted() or node not in self._roster.nodes:
                node.passed_over = now
                return None


@asynccontextmanager
async def open_cluster(
    config: ClusterConfig,
    roster: Roster,
    equip: Equip,
    note: Note,
    watch: Watch | None,
) -> AsyncIterator[Cluster]:
    """Connect to Dask and start to accept nodes.

    On exit, the nodes end the run's work and remove its files.
    """
    async with open_scheduler(config) as scheduler:
        host, port = host_and_port(config.listen) if config.listen else (None, None)
        host = host or await scheduler.own_host()
        async with open_door(host, port or 0, config.patience) as door:
            reception = Reception(scheduler, door, roster, equip, note)
            cluster = Cluster(scheduler, door, roster, reception)
            async with background_tasks() as tasks:
                tasks.start_soon(reception.watch)
                if watch:
                    tasks.start_soon(watch, cluster.is_stranded)
                yield cluster
