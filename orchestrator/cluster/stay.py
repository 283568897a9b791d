"""A node serves each run in a thread of its own, until the run process closes the connection."""

import socket
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import structlog
from anyio.from_thread import BlockingPortal

from evaluators.machine.hardware_id import gpu_models, processor, usable_gpus
from orchestrator.cluster.errand import Errand
from orchestrator.cluster.parcels import OnANode
from orchestrator.cluster.peer import Peer
from orchestrator.cluster.site import Furnish, Machine, Site, refuse_reach
from orchestrator.cluster.trees import TreeCache
from orchestrator.cluster.wire import Disconnected, Ticket
from orchestrator.errors import InputError, first_of
from sandbox import SandboxError

_stays: dict[str, tuple[BlockingPortal, Site, TreeCache]] = {}
log = structlog.get_logger()


def begin(ticket: Ticket, name: str, worker: Any) -> Future[None]:
    """Start the thread that serves a run, and return a future that is done once it connects.

    The thread has an event loop apart from Dask's, since the judge's clock runs on it.
    """
    connected: Future[None] = Future()
    stay = partial(_stay, ticket, name, worker, connected)
    threading.Thread(target=anyio.run, args=[stay], name="sla-stay", daemon=True).start()
    return connected


def attend_in(name: str, ticket: Ticket) -> None:
    """Run one trial or evaluation in the thread of the named run, if that is still there."""
    if stay := _stays.get(name):
        portal, site, cache = stay
        with suppress(CancelledError):  # when the run's thread ends
            portal.call(lambda: Errand(site, cache).run(ticket))


async def _stay(ticket: Ticket, name: str, worker: Any, connected: Future[None]) -> None:
    try:
        wire = await ticket.dial()
    except Disconnected as error:
        connected.set_exception(RuntimeError(str(error)))
        return
    connected.set_result(None)
    cache = TreeCache()
    daemon = Peer(OnANode(), {}, cache)
    try:
        async with daemon.talking(wire, ticket.patience):
            try:
                await _serve(daemon, name, worker, cache)
            except Exception as group:  # whatever it is, the run's user must hear of it
                cause = first_of(group)
                is_known = isinstance(cause, InputError | SandboxError | OSError)
                await daemon.call("unfit", str(cause) if is_known else repr(cause))
    except Disconnected as error:
        log.info("the daemon has gone, so its work here has ended", cause=str(error))


async def _serve(daemon: Peer, name: str, worker: Any, cache: TreeCache) -> None:
    """Prepare this node for the run, report that it is ready, and wait until cancelled."""
    machine = await anyio.to_thread.run_sync(_machine_of, worker)
    furnish: Furnish = await daemon.call("arrive", machine)
    async with furnish(_secrets_of(worker)) as site, BlockingPortal() as portal:
        ports = [worker.address, worker.scheduler.address, *filter(None, [worker.nanny])]
        await refuse_reach(site.environment, ports, agents=site.agent is not None)
        cache.keep(site.task.files)
        _stays[name] = portal, site, cache
        try:
            backend = site.environment.backend
            await daemon.call("ready", backend.name, [*backend.gaps, *site.remarks])
            await anyio.sleep_forever()
        finally:
            del _stays[name]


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
