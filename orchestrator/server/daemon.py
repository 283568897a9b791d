"""Runs `sla serve`: the scheduler, the notifier and the HTTP server in one process."""

import os
import shutil
import signal
import socket
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from ipaddress import ip_address
from urllib.parse import quote

import anyio
import structlog
import uvicorn
from anyio.to_thread import run_sync
from fastapi import FastAPI

from evaluators.machine.slots import Kind
from orchestrator.concurrency import block_on
from orchestrator.engine.scratch import scratch_folder
from orchestrator.errors import InputError, StorageError, first_of
from orchestrator.server.app import create_app
from orchestrator.server.capacity import Capacity
from orchestrator.server.notifications import Notifier
from orchestrator.server.options import Options, take_token
from orchestrator.server.scheduler import QueueScheduler
from orchestrator.store.database import Database, WaitWarning
from sandbox import SandboxUnavailable, descriptors
from sandbox.gpus import find_gpus

_TICK_SECONDS = 0.5
_FAULT_BACKOFF_SECONDS = 2
_LOCK_SECONDS = 10  # each tick tries again, and a longer wait would hold up the daemon's exit
_INTERRUPT_SECONDS = 30
_LAST_NOTIFICATIONS_SECONDS = 10
log = structlog.get_logger()


def serve(db: str | None, options: Options, announce: Callable[[str], None]) -> None:
    """Serve until a signal has drained the daemon.

    `announce` is called with the link that signs a browser in.
    """
    descriptors.raise_limit()
    is_token_given = bool(os.environ.get("SLA_TOKEN", "").strip())
    token = take_token()
    capacity = Capacity(options.runs, _gpus_to_share(options.gpus))
    slots: dict[Kind, int] = {"evaluations": options.evaluations}
    if options.workers:
        slots["workers"] = options.workers
    with (
        _listen(options.host, options.port) as listener,
        closing(Database(db, create=True)) as database,
        closing(Database(db)) as for_requests,  # slow requests may use up its connections
        scratch_folder() as scratch,
    ):
        database.lock_seconds = _LOCK_SECONDS
        app = create_app(for_requests, token, [options.host, *options.allowed_hosts])
        scheduler = QueueScheduler(database, capacity, slots, scratch)
        notifier = Notifier(database, options.webhook, options.command)
        # A lasting token does not belong in a log.
        is_shown = not is_token_given or os.isatty(1)
        link = _url_of(listener) + (f"?token={quote(token, safe='')}" if is_shown else "")

        async def until_drained() -> None:
            server = _Server(app)
            async with anyio.create_task_group() as serving:
                serving.start_soon(server.serve, [listener])
                await _schedule_until_drained(scheduler, notifier, options, lambda: announce(link))
                server.should_exit = app.state.is_closing = True

        log.info("serving", db=str(database), runs=options.runs, **slots)
        block_on(until_drained)


async def _schedule_until_drained(
    scheduler: QueueScheduler, notifier: Notifier, options: Options, on_ready: Callable[[], None]
) -> None:
    """Run the scheduler and the notifier until a signal comes, then drain."""
    own_thread = anyio.CapacityLimiter(1)  # slow requests must not starve the claims' heartbeat
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    handled = [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]

    warning = WaitWarning()

    async def tick() -> None:
        await _log_errors(lambda: run_sync(scheduler.tick, limiter=own_thread), warning)

    async def notify() -> None:
        await _log_errors(notifier.tell, warning)

    with anyio.open_signal_receiver(*handled) as signals:
        on_ready()
        async with anyio.create_task_group() as tasks:
            drained = anyio.Event()
            tasks.start_soon(_repeat, tick, drained)
            tasks.start_soon(_repeat, notify, drained)
            await anext(signals)
            await _drain(scheduler, options.drain_seconds, signals)
            drained.set()
            tasks.cancel_scope.deadline = anyio.current_time() + _LAST_NOTIFICATIONS_SECONDS


async def _drain(
    scheduler: QueueScheduler, seconds: float, signals: AsyncIterator[signal.Signals]
) -> None:
    """Stop the live runs with SIGINT, then SIGTERM, then SIGKILL.

    Each stage lasts until the runs have stopped, its time is up, or another signal comes.
    """
    scheduler.is_draining = True
    log.info(f"draining: running trials have {seconds:g} s to finish; signal again to interrupt")
    stages = {signal.SIGINT: seconds, signal.SIGTERM: _INTERRUPT_SECONDS, signal.SIGKILL: 1}
    for sent, timeout in stages.items():
        with anyio.move_on_after(timeout):
            while scheduler.has_live_children:
                scheduler.signal_all(sent)
                with anyio.move_on_after(0.1):
                    await anext(signals)
                    break


async def _repeat(work: Callable[[], Awaitable[None]], until: anyio.Event) -> None:
    """Call `work` on every tick, and once more after `until`, for what the last runs left."""
    while not until.is_set():
        await work()
        with anyio.move_on_after(_TICK_SECONDS):
            await until.wait()
    await work()


async def _log_errors(work: Callable[[], Awaitable[None]], warning: WaitWarning) -> None:
    """Call `work`, and log an error rather than raise it: every run would end with the daemon."""
    try:
        await work()
    except Exception as group:
        if isinstance(error := first_of(group), StorageError):
            warning.log_if_due(error)
        else:
            traceback.print_exception(error)
        await anyio.sleep(_FAULT_BACKOFF_SECONDS)


class _Server(uvicorn.Server):
    """A uvicorn server that leaves signals alone, so that it answers while the daemon drains."""

    def __init__(self, app: FastAPI) -> None:
        # No access log: it would hold the token of the link.
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            access_log=False,
            log_level="warning",
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot listen on {host} port {port}: {cause}") from None


def _url_of(listener: socket.socket) -> str:
    """Return the URL of the listener, with a warning if other machines can reach it."""
    host, port, *_ = listener.getsockname()
    if not ip_address(host).is_loopback:
        log.warning("listening beyond loopback, unencrypted; use an SSH tunnel or a TLS proxy")
    if ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def _gpus_to_share(limit: int | None) -> list[str] | None:
    """Return the UUIDs of up to `limit` GPUs, or None if the daemon knows of none."""
    if limit == 0:
        return []
    try:
        found = [gpu.uuid for gpu in find_gpus()]
    except SandboxUnavailable as error:
        if limit:
            raise InputError(f"--gpus is {limit}, but {error}") from None
        if shutil.which("nvidia-smi"):
            log.warning("no GPUs are shared", cause=str(error))
        return None
    if limit and limit > len(found):
        raise InputError(f"--gpus is {limit}, but the daemon can see only {len(found)}")
    return found[:limit]
