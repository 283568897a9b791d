"""A node serves each run in a thread of its own, from its check until the check's token dies."""

import json
import socket
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import structlog
from anyio.from_thread import BlockingPortal
from distributed import WorkerPlugin
from distributed.utils import sync

from evaluators.environment.environment import Environment
from evaluators.files.tree import Tree
from evaluators.machine.hardware_id import gpu_models, processor, usable_gpus
from orchestrator.cluster.client import ClaimUnanswered, JobClient, RunClient
from orchestrator.cluster.messages import Disconnected
from orchestrator.cluster.nodes import Machine
from orchestrator.cluster.ticket import Ticket
from orchestrator.cluster.work import NodeRuntime, Work
from orchestrator.config.cluster import host_and_port
from orchestrator.errors import InputError, first_of
from sandbox import SandboxError

# Sent to a node, which calls it with the paths of its own that sandboxes must not read.
OpenRuntime = Callable[[Sequence[Path]], AbstractAsyncContextManager[NodeRuntime]]

_PROBE = """
import json, socket, sys
for host, port in json.load(sys.stdin):
    try:
        socket.create_connection((host, port), timeout=3).close()
        print(f"{host}:{port}")
    except OSError:
        pass
"""
log = structlog.get_logger()


@dataclass(frozen=True)
class _JoinedRun:
    thread: threading.Thread
    portal: BlockingPortal
    leave: Callable[[], None]
    run_job: Callable[[Ticket], Awaitable[bool]]


class _JoinedRuns(WorkerPlugin):
    """The runs that one worker serves. Their sandboxes and files go when the worker closes."""

    name = "sla-runs"

    def __init__(self) -> None:
        self.by_id: dict[str, _JoinedRun] = {}

    async def teardown(self, worker: Any) -> None:
        for run in list(self.by_id.values()):
            with suppress(RuntimeError):  # it has just ended by itself
                run.portal.start_task_soon(run.leave)
            await anyio.to_thread.run_sync(run.thread.join)


def join_run(ticket: Ticket, worker: Any) -> None:
    """Start the thread that serves a run, and wait until the node has passed or failed its check.

    The thread has an event loop apart from Dask's, since the judge's clock runs on it.
    """

    async def add_plugin() -> None:
        if _JoinedRuns.name not in worker.plugins:
            await worker.plugin_add(_JoinedRuns())

    sync(worker.loop, add_plugin)
    checked: Future[None] = Future()
    serve = partial(_serve_run, ticket, worker, checked)
    threading.Thread(target=anyio.run, args=[serve], name="sla-run", daemon=True).start()
    checked.result()


def claim_and_run(ticket: Ticket, worker: Any) -> bool:
    """Run one trial or evaluation in the thread of its run. Return False if the run is lost."""
    runs = worker.plugins.get(_JoinedRuns.name)
    if run := runs and runs.by_id.get(ticket.run):
        with suppress(CancelledError):  # when the run's thread ends
            return bool(run.portal.call(run.run_job, ticket))
    return False


async def _serve_run(ticket: Ticket, worker: Any, checked: Future[None]) -> None:
    try:
        async with aclosing(RunClient(ticket)) as client, client.claim(ticket) as check:
            try:
                await _check_and_serve(check, ticket.run, worker, checked)
            except* Exception as group:  # whatever it is, the run's user must hear of it
                await check.call("fail", _describe(group))
    except Exception as error:
        log.info("this node has left a run", cause=str(error))
        if not checked.done():
            checked.set_exception(error)
    if not checked.done():
        checked.set_result(None)


async def _check_and_serve(check: JobClient, run: str, worker: Any, checked: Future[None]) -> None:
    """Prepare this node for the run, report that it is ready, and take jobs until cancelled."""
    machine = await anyio.to_thread.run_sync(_machine_of, worker)
    open_runtime, resources = await check.call("describe_node", machine)
    async with open_runtime(_secrets_of(worker)) as runtime, BlockingPortal() as portal:
        ports = [worker.address, worker.scheduler.address, *filter(None, [worker.nanny])]
        await refuse_reach(runtime.environment, ports, agents=runtime.calls_gateway)
        check.run.trees.keep(runtime.task.files)
        await anyio.to_thread.run_sync(
            partial(sync, worker.loop, worker.set_resources, **resources)
        )
        runs, leaving = worker.plugins[_JoinedRuns.name].by_id, anyio.Event()
        run_job = partial(_run_job, check, runtime)
        runs[run] = joined = _JoinedRun(threading.current_thread(), portal, leaving.set, run_job)
        try:
            backend = runtime.environment.backend
            await check.call("ready", backend.name, [*backend.gaps, *runtime.remarks])
            checked.set_result(None)
            await leaving.wait()
            await portal.stop(cancel_remaining=True)
        finally:
            if runs.get(run) is joined:  # else the node has been checked again meanwhile
                del runs[run]


async def _run_job(check: JobClient, runtime: NodeRuntime, ticket: Ticket) -> bool:
    """Do a job. Return False if the run process could not be reached to claim it.

    If the node fails at the job, the run process hears why, and has it done elsewhere.
    """
    try:
        async with check.run.claim(ticket, check.token) as job:
            try:
                work: Work = await job.call("start")
                result = await work.run(runtime, job)
                await runtime.environment.disk.wait_for_room()
                runtime.require_disk_space()
            except* Exception as group:
                await job.call("fail", _describe(group))
            else:
                await job.call("finish", result)
    except Disconnected as error:
        return not isinstance(error, ClaimUnanswered)
    return True


def _describe(group: BaseException) -> str:
    """Return what to tell the run process of an error. A lost connection is raised again."""
    error = first_of(group)
    if isinstance(error, Disconnected):
        raise error
    return str(error) if isinstance(error, InputError | SandboxError | OSError) else repr(error)


def _machine_of(worker: Any) -> Machine:
    host = socket.gethostname()
    name = f"{host}/{str(worker.name).rpartition('/')[2]}"  # an unnamed worker goes by its address
    resources = dict(worker.state.total_resources)
    return Machine(name, worker.state.nthreads, resources, usable_gpus(), processor(), gpu_models())


def _secrets_of(worker: Any) -> Sequence[Path]:
    """Return the worker's paths that sandboxes must not read."""
    security = worker.security
    keys = [security.tls_worker_key or security.tls_worker_cert]
    files = [key for key in keys if key and "\n" not in key]  # else it is the key itself
    return [Path(path) for path in (*files, worker.local_directory)]


async def refuse_reach(environment: Environment, addresses: Sequence[str], *, agents: bool) -> None:
    """Raise InputError if a sandbox can connect to any of Dask's addresses.

    Whoever reaches one of Dask's ports can run code outside any sandbox.
    """
    targets = [
        found[4][:2]
        for address in addresses
        for found in await anyio.getaddrinfo(*host_and_port(address), type=socket.SOCK_STREAM)
    ]
    backend = environment.backend
    with socket.create_server(("127.0.0.1", 0)) as gateway:
        port = gateway.getsockname()[1] if agents else None
        async with (
            environment.workspace(Tree()) as folder,
            backend.open(environment.spec(folder, gateway_port=port)) as box,
        ):
            argv = [str(backend.python), "-I", "-S", "-c", _PROBE]
            result = await box.run(argv, stdin=json.dumps(targets).encode(), timeout=120)
    if result.returncode:
        raise InputError(f"the probe of Dask's ports failed: {result.stderr[-500:]!r}")
    if reached := result.stdout.decode().split():
        raise InputError(
            f"a probe in the {backend.name} sandbox reached Dask at {', '.join(reached)}. "
            "A cluster needs bubblewrap, Docker, or Landlock on Linux 6.7 or later"
        )
