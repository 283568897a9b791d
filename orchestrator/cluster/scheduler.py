"""This module makes all the requests to Dask: to list its workers, and to submit tasks."""

import logging
import platform
import uuid
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import anyio
import distributed
from distributed import Client, Future, Security

from orchestrator.cluster import tasks
from orchestrator.cluster.messages import Disconnected, NodeFault
from orchestrator.cluster.resources import DASK_VERSIONS, FreeResources
from orchestrator.cluster.ticket import Ticket
from orchestrator.cluster.unpickling import PickleRefused, refusing_pickles
from orchestrator.config.cluster import ClusterConfig, host_and_port
from orchestrator.errors import InputError

_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 120


class DaskClient:
    """The run process's client of Dask's scheduler."""

    def __init__(self, config: ClusterConfig) -> None:
        assert config.address is not None
        self.address = config.address
        self.is_in_this_process = False  # the scheduler
        self.own_host = ""  # this machine's address on its route to the scheduler
        self._config = config
        self._client: Client | None = None

    @property
    def is_connected(self) -> bool:
        return self._client is not None and self._client.status == "running"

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
        ours = {str(scheduler.id) for scheduler in distributed.Scheduler._instances}
        self.is_in_this_process = self._client.scheduler_info().get("id") in ours
        with self._connected() as client:
            assert client.scheduler_comm is not None
            self.own_host, _ = host_and_port(client.scheduler_comm.comm.local_address)

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client:
            with (
                anyio.move_on_after(_CONNECT_SECONDS, shield=True),
                suppress(OSError),
                refusing_pickles(),
            ):
                await client.close()

    async def heartbeats(self) -> dict[str, float]:
        """Return when the scheduler last heard each worker, by its clock. May raise OSError."""
        if not self.is_connected:
            await self.connect()
        with self._asking(self._config.patience) as client:
            assert client.scheduler is not None
            workers = (await client.scheduler.identity())["workers"]
        return {address: worker["last_seen"] for address, worker in workers.items()}

    async def add_plugin(self) -> None:
        """Give the scheduler sla's plugin, unless it has it. May raise OSError."""
        with self._asking() as client:
            assert client.scheduler is not None
            version = (await client.scheduler.versions())["packages"]["distributed"]
            if not DASK_VERSIONS.contains(version, prereleases=True):
                raise OSError(f"it has distributed {version}, and sla needs {DASK_VERSIONS}")
            await client.register_plugin(FreeResources())

    async def require_same_code(self, worker: str) -> None:
        """Raise NodeFault unless a worker has this version of sla, or Disconnected.

        It is not asked in a task, since a worker that cannot load a task closes.
        """
        digest = await anyio.to_thread.run_sync(tasks.code_digest)
        try:
            is_same = await self._run_on(worker, tasks.has_code, digest)
        except OSError:  # its cause came as a pickle, so ask for what any live worker can give
            try:
                await self._run_on(worker, platform.system)
            except OSError as error:
                raise Disconnected(f"Dask could not reach it ({error!r})") from None
            raise NodeFault(
                "Dask could not run sla there; install the run process's version, and see its log"
            ) from None
        if is_same is not True:
            raise NodeFault("its sla is not the run process's; install the same version on both")

    @contextmanager
    def task(
        self, kind: str, function: Callable[[Ticket], Any], ticket: Ticket, **placement: Any
    ) -> Iterator[Future[Any]]:
        """Submit a task, and release it on exit. May raise OSError."""
        key = f"sla-{kind}-{uuid.uuid4().hex}"
        with self._connected() as client:
            future = client.submit(function, ticket, key=key, **placement)
        try:
            yield future
        finally:
            future.release()

    async def text_of(self, future: Future[Any]) -> str:
        """Return the result of a task that has ended, or "" if it has none that is a text."""
        if future.status == "finished":
            with suppress(OSError), self._asking():
                return result if isinstance(result := await future, str) else ""
        return ""

    async def _run_on(self, worker: str, function: Callable[..., Any], *arguments: Any) -> object:
        with self._asking() as client:
            return (await client.run(function, *arguments, workers=[worker]))[worker]

    @contextmanager
    def _asking(self, seconds: float = _ANSWER_SECONDS) -> Iterator[Client]:
        with self._connected() as client, anyio.fail_after(seconds), refusing_pickles():
            yield client

    @contextmanager
    def _connected(self) -> Iterator[Client]:
        """Yield the client. Whatever Dask makes of an answer that it cannot use is an OSError."""
        if self._client is None or not self.is_connected:
            raise OSError("there is no connection to the scheduler")
        try:
            yield self._client
        except PickleRefused:
            raise OSError("the answer was an error; see the logs of Dask") from None
        except OSError:
            raise
        except Exception as error:
            raise OSError(repr(error)) from None


@asynccontextmanager
async def open_dask_client(config: ClusterConfig) -> AsyncIterator[DaskClient]:
    """Connect to Dask's scheduler, or raise InputError with the setting to fix."""
    for name, path in config.tls or ():
        try:
            if path:
                await (await anyio.open_file(path, "rb")).aclose()
        except OSError as error:
            raise InputError(f"cluster.tls.{name}: {path}: {error.strerror}") from None
    # It would print a traceback for a lost scheduler, which the run reports in a sentence.
    for name in ("client", "comm.utils"):
        logging.getLogger(f"distributed.{name}").setLevel(logging.CRITICAL)
    for name in ("core", "pickle"):  # likewise for a refused pickle
        logging.getLogger(f"distributed.protocol.{name}").disabled = True
    dask = DaskClient(config)
    try:
        try:
            await dask.connect()
        except (OSError, ImportError) as error:
            cause = f"{error}: {error.__cause__}" if error.__cause__ else error
            raise InputError(
                f"cluster.address: no connection to a Dask scheduler at {config.address} ({cause})"
            ) from None
        try:
            await dask.add_plugin()
        except OSError as error:
            raise InputError(
                f"cluster.address: install sla for the scheduler at {config.address}, "
                f"in the run process's version and with its `cluster` extra ({error})"
            ) from None
        yield dask
    finally:
        await dask.aclose()
