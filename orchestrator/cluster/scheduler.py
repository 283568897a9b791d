"""This module makes all the requests to Dask: to list its workers, and to start work on one."""

import logging
import platform
import socket
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from distributed import Client, Future, Security

from orchestrator.cluster import entry
from orchestrator.cluster.peer import Refused
from orchestrator.cluster.roster import Duty, Node
from orchestrator.cluster.unpickling import PickleRefused, refusing_pickles
from orchestrator.cluster.wire import GREETING_SECONDS, Ticket
from orchestrator.config.cluster import ClusterConfig, host_and_port
from orchestrator.errors import InputError

_CONNECT_SECONDS = 10


class Scheduler:
    """The run process's client of Dask's scheduler."""

    def __init__(self, config: ClusterConfig) -> None:
        assert config.address is not None
        self.address = config.address
        self._config = config
        self._client: Client | None = None

    async def connect(self) -> None:
        tls = self._config.tls
        security = tls and Security(
            require_encryption=True,
            tls_ca_file=tls.ca_file,
            tls_client_cert=tls.cert,
            tls_client_key=tls.key,
        )
        await self.aclose()
        with refusing_pickles():
            self._client = Client(
                self.address,
                asynchronous=True,
                security=security,
                set_as_default=False,
                timeout=min(_CONNECT_SECONDS, self._config.patience),
            )
            await self._client

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client:
            with (
                anyio.move_on_after(_CONNECT_SECONDS, shield=True),
                suppress(OSError),
                refusing_pickles(),
            ):
                await client.close()

    async def workers(self) -> list[str]:
        """Return the workers' addresses. Raise OSError while the scheduler cannot be reached."""
        if self._client is None or self._client.status != "running":
            await self.connect()
        assert self._client is not None
        try:
            with anyio.fail_after(self._config.patience), refusing_pickles():
                return list(await self._client.nthreads())
        except RuntimeError as error:  # the client has closed meanwhile
            raise OSError(str(error)) from None

    async def begin_stay(self, worker: str, ticket: Ticket, name: str) -> None:
        """Ask a worker to connect to this run.

        This raises OSError if the worker is out of reach, and Refused if it cannot begin.
        """
        release = await anyio.to_thread.run_sync(entry.release)
        try:
            why = await self._run_on(worker, entry.begin_stay, ticket, name, release)
        except TimeoutError:
            raise
        except OSError:  # its cause came as a pickle, so ask for what any live worker can give
            await self._run_on(worker, platform.system)
            why = "Dask could not run sla there; install the daemon's version, and see its log"
        if why:
            raise Refused(why)

    async def has_sla(self) -> bool:
        """Return whether the scheduler has sla, without which it cannot read its tasks."""
        assert self._client is not None
        try:
            with anyio.fail_after(4 * GREETING_SECONDS), refusing_pickles():
                return bool(await self._client.run_on_scheduler(entry.release))
        except OSError:
            return False

    async def _run_on(self, worker: str, function: Callable[..., Any], *arguments: Any) -> str:
        if self._client is None:
            raise OSError("the scheduler is away")
        try:
            with anyio.fail_after(4 * GREETING_SECONDS), refusing_pickles():
                return str((await self._client.run(function, *arguments, workers=[worker]))[worker])
        except PickleRefused:
            raise OSError("the scheduler had no answer from it") from None

    @asynccontextmanager
    async def task(self, node: Node, duty: Duty, ticket: Ticket) -> AsyncIterator[Future[None]]:
        """Submit a Dask task for a node, and withdraw it on exit unless it has started.

        Dask starts it once the resources are free.
        """
        assert self._client is not None
        future = self._client.submit(
            entry.attend,
            ticket,
            node.stay,
            key=f"sla-{duty}-{uuid.uuid4().hex}",
            workers=[node.address],
            # Evaluations claim nothing, since trials that hold it may be waiting for them.
            resources=node.claims if duty == "trial" else None,
        )
        try:
            yield future
        finally:
            future.release()

    @property
    def is_connected(self) -> bool:
        return self._client is not None and self._client.status == "running"

    async def own_host(self) -> str:
        """Return this machine's address on the route to the scheduler. Nothing is sent."""
        found = await anyio.getaddrinfo(*host_and_port(self.address), type=socket.SOCK_DGRAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        with socket.socket(family, socket.SOCK_DGRAM) as route:
            route.connect(address)
            return str(route.getsockname()[0])


@asynccontextmanager
async def open_scheduler(config: ClusterConfig) -> AsyncIterator[Scheduler]:
    """Connect to Dask's scheduler, or raise InputError with the setting to fix."""
    for name, path in config.tls or ():
        try:
            if path:
                await (await anyio.open_file(path, "rb")).aclose()
        except OSError as error:
            raise InputError(f"cluster.tls.{name}: {path}: {error.strerror}") from None
    # It would print a traceback for a lost scheduler, which the run reports in a sentence.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    for name in ("core", "pickle"):  # likewise for a refused pickle
        logging.getLogger(f"distributed.protocol.{name}").disabled = True
    logging.getLogger("distributed.comm.utils").setLevel(logging.CRITICAL)
    scheduler = Scheduler(config)
    try:
        try:
            await scheduler.connect()
        except (OSError, ImportError) as error:
            cause = f"{error}: {error.__cause__}" if error.__cause__ else error
            raise InputError(
                f"cluster.address: no connection to a Dask scheduler at {config.address} ({cause})"
            ) from None
        if not await scheduler.has_sla():
            raise InputError(f"cluster.address: install sla for the scheduler at {config.address}")
        yield scheduler
    finally:
        await scheduler.aclose()
