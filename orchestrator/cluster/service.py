"""This is the run process's side of a cluster, which checks Dask's workers and submits jobs."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import Any, NoReturn

import anyio
import structlog
from distributed import Future

from orchestrator.agents.base import NodeLost
from orchestrator.cluster import tasks
from orchestrator.cluster.messages import Disconnected, NodeFault
from orchestrator.cluster.nodes import FitNodes, JobKind, Machine, Node
from orchestrator.cluster.runtime import OpenRuntime
from orchestrator.cluster.scheduler import DaskClient, open_dask_client
from orchestrator.cluster.server import NodeServer, RemoteJob, open_node_server
from orchestrator.concurrency import background_tasks
from orchestrator.config.cluster import ClusterConfig, host_and_port
from orchestrator.text import clean, clip

Condition = Callable[[], bool]
Watch = Callable[[Condition], Coroutine[Any, Any, None]]
AddEvent = Callable[[str, str], Awaitable[None]]  # stores an event: its kind, and its detail
RuntimeFor = Callable[[Node], OpenRuntime]

_POLL_SECONDS = 0.5
_PATIENCES_UNTIL_RECHECK = 5
_SECONDS_TO_FINISH = 1.0
# Dask starts the highest first. The time of submission is taken off, so that older jobs go first.
_PRIORITY = {"trial": 0.0, "evaluation": 1e10, "evaluation on one node": 2e10, "check": 3e10}
log = structlog.get_logger()


class Cluster:
    """The nodes of one run, as the engine uses them."""

    def __init__(
        self,
        dask: DaskClient,
        server: NodeServer,
        nodes: FitNodes,
        runtime_for: RuntimeFor,
        add_event: AddEvent,
    ) -> None:
        self.server = server
        self._dask = dask
        self._nodes = nodes
        self._runtime_for = runtime_for
        self._add_event = add_event
        self._heard: dict[str, tuple[float, float]] = {}  # by the scheduler's clock, and by ours
        self._silent: set[str] = set()
        self._checking: set[str] = set()
        self._has_listed_workers = False
        self._jobs: dict[Node, dict[RemoteJob, Future[str]]] = {}
        self._faults: dict[Node, NodeFault | Disconnected] = {}  # why they get no more work
        self._unclaimed: Counter[JobKind] = Counter()
        self._warned_of: set[JobKind] = set()

    @property
    def dask_ports(self) -> set[int | None]:
        return {host_and_port(address)[1] for address in [*self._heard, self._dask.address]}

    def is_stranded(self) -> bool:
        """Return whether an evaluation is waiting that no node could take."""
        return self._unclaimed["evaluation"] > 0 and not self._nodes.fit_for("evaluation")

    @asynccontextmanager
    async def job(
        self, kind: JobKind, is_wanted: Condition = lambda: True, machine: str = ""
    ) -> AsyncIterator[tuple[Node, RemoteJob]]:
        """Submit a job to Dask, wait until a node claims it, and yield both.

        It is a node on that `machine`, if one is fit. If the node then fails, NodeLost is raised.
        """
        with self.server.job() as job, ExitStack() as task:
            node, future = await self._submit(job, kind, is_wanted, machine, task)
            if (jobs := self._jobs.get(node)) is None:
                raise NodeLost(f"the node {node.machine.name} was lost as it began")
            jobs[job] = future
            try:
                yield node, job
                await _let_finish(future)
            except (Disconnected, NodeFault) as error:
                if isinstance(error, NodeFault):
                    self._withdraw(node, error)
                raise NodeLost(f"the node {node.machine.name} was lost: {error}") from None
            finally:
                del jobs[job]

    async def _submit(
        self, job: RemoteJob, kind: JobKind, is_wanted: Condition, machine: str, task: ExitStack
    ) -> tuple[Node, Future[str]]:
        """Keep a task for the job in Dask, held by `task`, until a node claims it.

        The task names the nodes that may take it, so it is replaced when those change.
        """
        nodes, claimants, submitted = self._nodes, list[Node](), time.time()

        def admit(token: str) -> bool:
            claimants.extend(filter(None, [nodes.admit(kind, token)]))
            return bool(claimants)

        def submit(fit: list[Node]) -> Future[str] | None:
            ticket = task.enter_context(self.server.ticket(job, admit))
            placement = {
                "workers": [node.address for node in fit] or None,
                "resources": nodes.resources_for(self.server.run, kind, fit),
                "priority": _PRIORITY["evaluation on one node" if machine else kind] - submitted,
            }
            with suppress(OSError):  # the scheduler is away, and `watch_workers` says so
                return task.enter_context(self._dask.task(kind, tasks.run_job, ticket, **placement))
            return None

        self._unclaimed[kind] += 1
        try:
            future, version = None, nodes.version
            while not claimants:
                if not is_wanted():
                    raise NodeLost("the run stopped before a node was free")
                if future is None or future.done() or version != nodes.version:
                    task.close()
                    future, version = submit(nodes.fit_for(kind, machine)), nodes.version
                await self._warn_if_no_node(kind)
                with anyio.move_on_after(_POLL_SECONDS):
                    await job.claimed.wait()
                if future and not claimants:
                    await self._withdraw_if_left(future)
        finally:
            self._unclaimed[kind] -= 1
        assert future is not None
        self._warned_of.discard(kind)
        return claimants[0], future

    async def _withdraw_if_left(self, future: Future[str]) -> None:
        """Give up a node whose task reports that it has lost its connection to the run."""
        if address := await self._dask.text_of(future):
            for node in self._jobs:
                if node.address == address:
                    self._withdraw(node, Disconnected("it lost its connection to the run process"))

    def _withdraw(self, node: Node, cause: NodeFault | Disconnected) -> None:
        """Give a node no more work. It leaves the run once its other jobs have ended."""
        if node in self._jobs:
            self._nodes.discard(node)
            self._faults.setdefault(node, cause)

    async def watch_workers(self) -> None:
        """Follow Dask's list of workers and their heartbeats, and start a task for each new one."""
        managed: set[str] = set()

        async def manage(address: str) -> None:
            await self._manage(address)
            managed.remove(address)

        was_there = True
        async with anyio.create_task_group() as managers:
            while True:
                try:
                    beats, was_there = await self._dask.heartbeats(), True
                except OSError as error:
                    if was_there:
                        await self.warn("scheduler-lost", f"waiting for Dask's scheduler: {error}")
                    beats, was_there = {a: beat for a, (beat, _) in self._heard.items()}, False
                self._note_heartbeats(beats)
                for address in beats.keys() - self._silent - managed if was_there else ():
                    managed.add(address)
                    self._checking.add(address)
                    managers.start_soon(manage, address)
                self._has_listed_workers = True
                await anyio.sleep(_POLL_SECONDS)

    async def warn(self, kind: str, detail: str) -> None:
        """Log a warning, and store it as an event of the run."""
        detail = clip(clean(detail), 4000)
        log.warning(detail)
        await self._add_event(kind, detail)

    def _note_heartbeats(self, beats: dict[str, float]) -> None:
        """Apply `patience` to Dask's heartbeats. Its own limit is the scheduler's to set."""
        now, before = anyio.current_time(), self._heard
        self._heard = {
            address: before[address] if before.get(address, [None])[0] == beat else (beat, now)
            for address, beat in beats.items()
        }
        limit = now - self.server.patience
        self._silent = {address for address, (_, heard) in self._heard.items() if heard < limit}

    async def _manage(self, address: str) -> None:
        """Use one worker until it is refused or lost, then wait before it may be checked again."""

        async def raise_when_gone() -> None:
            while address in self._heard:
                if address in self._silent:
                    raise Disconnected(f"it was silent for {self.server.patience:g} s")
                await anyio.sleep(_POLL_SECONDS)
            raise Disconnected("it has left Dask")

        log.info("checking a node", address=address)
        check = _NodeCheck(address, self.server.run, self._nodes, self._runtime_for)
        try:
            async with background_tasks() as watchers:
                watchers.start_soon(raise_when_gone)
                await self._check_and_use(check)
        except NodeFault as fault:
            wait = self.server.patience * _PATIENCES_UNTIL_RECHECK
            kind, cause, detail = "node-refused", str(fault), "gets no work"
        except Disconnected as loss:
            wait = 4 * _POLL_SECONDS
            kind, cause, detail = "node-lost", str(loss), "is gone"
        if node := check.node:
            self._faults.pop(node, None)
            for job in self._jobs.pop(node, ()):
                job.fail(Disconnected(cause))
        await self.warn(kind, f"the node {check.name} {detail}: {cause}")
        self._checking.discard(address)
        with anyio.move_on_after(wait), suppress(Disconnected):
            await raise_when_gone()

    async def _check_and_use(self, check: "_NodeCheck") -> NoReturn:
        """Check a worker, and let it have work until it raises NodeFault or Disconnected."""
        await self._dask.require_same_code(check.address)
        with self.server.job() as job:
            check.token = job.token
            async with job.serving([check.describe_node, check.ready]):
                try:
                    await self._dask.add_plugin()  # the scheduler may be a new one
                    await self._run_check(check, job)
                except OSError as error:
                    raise Disconnected(f"Dask could not start its check: {error}") from None
                assert check.node is not None
                node = check.node
                log.info("a node has joined", node=check.name)
                await self._add_event("node-joined", clip(check.summary, 4000))
                jobs = self._jobs[node] = {}
                self._nodes.add(node)
                self._checking.discard(check.address)
                try:
                    while jobs or node not in self._faults:
                        await anyio.sleep(_POLL_SECONDS)
                        for running, future in jobs.items():
                            if future.status in ("finished", "error"):
                                running.fail(Disconnected("its task ended without a result"))
                finally:
                    self._nodes.discard(node)
        raise self._faults[node]

    async def _run_check(self, check: "_NodeCheck", job: RemoteJob) -> None:
        """Run the check as the worker's first task, so that `adapt()` does not take it for idle."""
        placement = {"workers": [check.address], "priority": _PRIORITY["check"]}
        with (
            self.server.ticket(job) as ticket,
            self._dask.task("check", tasks.check_node, ticket, **placement) as future,
        ):
            while not check.passed.is_set():
                if future.done():
                    if future.cancelled() or job.claimed.is_set():
                        raise Disconnected("its check ended without a result")
                    failure = "Dask's task failed; see the logs of its worker and scheduler"
                    raise NodeFault(await self._dask.text_of(future) or failure)
                with anyio.move_on_after(_POLL_SECONDS):
                    await check.passed.wait()
            await _let_finish(future)

    async def _warn_if_no_node(self, kind: JobKind) -> None:
        is_news = self._has_listed_workers and not self._checking and kind not in self._warned_of
        if is_news and not self._nodes.fit_for(kind):
            self._warned_of.add(kind)
            await self.warn(
                "waiting-for-nodes",
                f"waiting for a node for {kind}s: one must pass its check and have "
                f"{self._nodes.wanted_for(kind)}. Workers at {self._dask.address}: "
                f"{len(self._heard)}",
            )


async def _let_finish(future: Future[str]) -> None:
    """Wait for a task that is about to end, so that Dask's dashboard counts it as done.

    It must then be released at once, since Dask does not retire a worker that holds a result.
    """
    with anyio.move_on_after(_SECONDS_TO_FINISH):
        while not future.done():
            await anyio.sleep(0.01)


class _NodeCheck:
    """The calls that a node makes to the run process as it gets ready."""

    def __init__(self, address: str, run: str, nodes: FitNodes, runtime_for: RuntimeFor) -> None:
        self.address = self.name = address
        self.token = self.summary = ""
        self.node: Node | None = None
        self.passed = anyio.Event()
        self._run = run
        self._nodes = nodes
        self._runtime_for = runtime_for

    async def describe_node(self, machine: Machine) -> tuple[OpenRuntime, dict[str, float]]:
        if self.node:
            raise NodeFault("it described itself twice")
        self.name = machine.name
        self.node = self._nodes.node_for(self._run, self.address, self.token, machine)
        return self._runtime_for(self.node), self.node.resources

    async def ready(self, sandbox: str, remarks: list[str]) -> None:
        if self.node is None:
            raise NodeFault("it was ready before it had been given the task")
        room = self.node.room
        self.summary = (
            f"{self.name} ({self.node.hardware}) has room for trials: {room['trial']}, "
            f"evaluations: {room['evaluation']}. sandbox: {sandbox}. {' '.join(remarks)}"
        ).strip()
        if remarks:
            log.warning(self.summary)
        self.passed.set()


@asynccontextmanager
async def open_cluster(
    config: ClusterConfig,
    nodes: FitNodes,
    runtime_for: RuntimeFor,
    add_event: AddEvent,
    watch: Watch | None,
) -> AsyncIterator[Cluster]:
    """Connect to Dask and start to accept nodes.

    On exit, the nodes end the run's work and remove its files.
    """
    async with open_dask_client(config) as dask:
        host, port = host_and_port(config.listen) if config.listen else (None, None)
        async with open_node_server(host or dask.own_host, port or 0, config.patience) as server:
            cluster = Cluster(dask, server, nodes, runtime_for, add_event)
            if dask.is_in_this_process:
                await cluster.warn(
                    "scheduler-in-run-process",
                    "Dask's scheduler is in this process, so any node can run code beside the key "
                    "and the database. Start the scheduler in a process of its own",
                )
            async with background_tasks() as watchers:
                watchers.start_soon(cluster.watch_workers)
                if watch:
                    watchers.start_soon(watch, cluster.is_stranded)
                yield cluster
