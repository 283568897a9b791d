"""A node's time with one run, in a thread of its own. It ends when the daemon hangs up."""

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
from evaluators.settings import InputError
from orchestrator.cluster.errand import Errand
from orchestrator.cluster.parcels import OnANode
from orchestrator.cluster.peer import Peer
from orchestrator.cluster.site import Furnish, Machine, Site, refuse_reach
from orchestrator.cluster.trees import TreeCache
from orchestrator.cluster.wire import Disconnected, Ticket
from orchestrator.errors import first_of
from sandbox import SandboxError

_stays: dict[str, tuple[BlockingPortal, Site, TreeCache]] = {}
log = structlog.get_logger()


def begin(ticket: Ticket, name: str, worker: Any) -> Future[None]:
    """Not on Dask's event loop: the judge's clock runs on this one."""
    connected: Future[None] = Future()
    stay = partial(_stay, ticket, name, worker, connected)
    threading.Thread(target=anyio.run, args=[stay], name="sla-stay", daemon=True).start()
    return connected


def attend_in(name: str, ticket: Ticket) -> None:
    if stay := _stays.get(name):
        portal, site, cache = stay
        with suppress(CancelledError):  # with its stay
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
            except Exception as group:  # whatever it is, the daemon's user must hear of it
                cause = first_of(group)
                is_known = isinstance(cause, InputError | SandboxError | OSError)
                await daemon.call("unfit", str(cause) if is_known else repr(cause))
    except Disconnected as error:
        log.info("the daemon has gone, so its work here has ended", cause=str(error))


async def _serve(daemon: Peer, name: str, worker: Any, cache: TreeCache) -> None:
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
    security = worker.security
    keys = [security.tls_worker_key or security.tls_worker_cert]
    files = [key for key in keys if key and "\n" not in key]  # else it is the key itself
    return [Path(path) for path in (*files, worker.local_directory)]
