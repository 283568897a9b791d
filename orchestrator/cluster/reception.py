"""This module checks each of Dask's workers, and offers it work for as long as it answers."""

import secrets
from collections.abc import Awaitable, Callable

import anyio
import structlog

from orchestrator.cluster.door import Door
from orchestrator.cluster.parcels import OnTheDaemon
from orchestrator.cluster.peer import Peer, Refused, Service
from orchestrator.cluster.roster import Node, Roster
from orchestrator.cluster.scheduler import Scheduler
from orchestrator.cluster.site import Furnish, Machine
from orchestrator.cluster.wire import GREETING_SECONDS, Disconnected, Malformed
from orchestrator.text import clean, clip

Note = Callable[[str, str], Awaitable[None]]  # stores an event: its kind, and its detail
Equip = Callable[[Node], Furnish]

TICK_SECONDS = 0.5
_PATIENCES_UNTIL_RECHECK = 5
log = structlog.get_logger()


class Reception:
    """The watcher of Dask's workers, which adds those that pass their check to the roster."""

    def __init__(
        self, scheduler: Scheduler, door: Door, roster: Roster, equip: Equip, note: Note
    ) -> None:
        self.workers: set[str] = set()  # Dask's, by address
        self._scheduler = scheduler
        self._door = door
        self._roster = roster
        self._equip = equip
        self._note = note
        self._hosted: set[str] = set()
        self._checking: set[str] | None = None  # until Dask has first been asked

    @property
    def is_checking(self) -> bool:
        """Return whether some worker has yet to pass or fail its check."""
        return self._checking is None or bool(self._checking)

    async def watch(self) -> None:
        """Poll Dask for its workers, and start a task for each new one."""
        was_there = True
        async with anyio.create_task_group() as hosts:
            while True:
                try:
                    self.workers, was_there = set(await self._scheduler.workers()), True
                except OSError as error:
                    if was_there:
                        await self.warn("scheduler-lost", f"waiting for Dask's scheduler: {error}")
                    self.workers, was_there = set(), False
                new = self.workers - self._hosted
                self._hosted |= new
                self._checking = (self._checking or set()) | new
                for address in new:
                    hosts.start_soon(self._host, address)
                await anyio.sleep(TICK_SECONDS)

    async def warn(self, kind: str, detail: str) -> None:
        """Log a warning, and store it as an event of the run."""
        detail = clip(clean(detail), 4000)
        log.warning(detail)
        await self._note(kind, detail)

    async def _host(self, address: str) -> None:
        """Manage one worker until it is refused or lost, then wait before it may be retried."""
        check = _Check(address, self._roster, self._equip)
        wait = self._door.patience * _PATIENCES_UNTIL_RECHECK
        log.info("checking a node", address=address)
        try:
            await self._keep(check)
        except (Refused, Malformed) as error:
            await self.warn("node-refused", f"the node {check.name} gets no work: {error}")
        except Disconnected as error:
            await self.warn("node-lost", f"the node {check.name} is gone: {error}")
            wait = 4 * TICK_SECONDS
        self._checked(address)
        with anyio.move_on_after(wait):
            while address in self.workers:
                await anyio.sleep(TICK_SECONDS)
        self._hosted.remove(address)

    async def _keep(self, check: "_Check") -> None:
        """Have a worker connect and pass its check, and then hold the connection open."""
        async with self._door.expecting() as guest:
            try:
                await self._scheduler.begin_stay(check.address, guest.ticket, check.stay)
                with anyio.fail_after(GREETING_SECONDS):
                    await guest.arrived.wait()
            except OSError as error:
                raise Disconnected(f"Dask could not reach it ({error!r})") from None
            except Exception as error:  # also whatever Dask makes of an answer that it cannot use
                raise Refused(str(error)) from None
            assert guest.wire is not None
            services: dict[str, Service] = {
                "arrive": check.arrive,
                "ready": check.ready,
                "unfit": check.unfit,
            }
            async with Peer(OnTheDaemon(), services).talking(guest.wire, self._door.patience):
                await check.passed.wait()
                assert check.node is not None
                log.info("a node has joined", node=check.name)
                await self._note("node-joined", clip(check.summary, 4000))
                await self._employ(check.node)

    async def _employ(self, node: Node) -> None:
        """Keep a node on the roster until it leaves or fails, and then raise the cause."""
        self._roster.enrol(node)
        self._checked(node.address)
        try:
            while node.address in self.workers and not node.fault:
                await anyio.sleep(TICK_SECONDS)
        finally:
            self._roster.strike_off(node)
        while node.busy.total():  # its other work may still end well
            await anyio.sleep(TICK_SECONDS)
        raise Refused(node.fault) if node.fault else Disconnected("it has left Dask")

    def _checked(self, address: str) -> None:
        self._checking = (self._checking or set()) - {address}


class _Check:
    """The calls that a node makes to the run process as it gets ready."""

    def __init__(self, address: str, roster: Roster, equip: Equip) -> None:
        self.address = self.name = address
        self.stay = secrets.token_hex(8)
        self.node: Node | None = None
        self.passed = anyio.Event()
        self.summary = ""
        self._roster = roster
        self._equip = equip

    async def arrive(self, machine: Machine) -> Furnish:
        self.name = machine.name
        self.node = self._roster.node_for(self.address, self.stay, machine)
        return self._equip(self.node)

    async def ready(self, sandbox: str, remarks: list[str]) -> None:
        if self.node is None:
            raise Malformed("it was ready before it had been given the task")
        room = self.node.room
        self.summary = (
            f"{self.name} ({self.node.hardware}) has room for trials: {room['trial']}, "
            f"evaluations: {room['evaluation']}. sandbox: {sandbox}. {' '.join(remarks)}"
        ).strip()
        if remarks:
            log.warning(self.summary)
        self.passed.set()

    async def unfit(self, why: str) -> None:
        raise Malformed(why)
