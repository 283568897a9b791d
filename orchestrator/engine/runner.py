"""One process's time with a run, from taking its lease to a pause or the end.

A new run and a resumed one both start here.
"""

import errno
import math
import signal
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import anyio
import structlog

from evaluators.settings import InputError
from orchestrator.config.load import RunSpec, changed_run_spec, reloaded_task, task_folder
from orchestrator.engine.control import REVISING, Control, Stop
from orchestrator.engine.loop import search
from orchestrator.engine.recovery import interrupt_open_trials
from orchestrator.engine.requests import serve_pending, serve_while_running
from orchestrator.engine.run import LiveProgress, Run
from orchestrator.engine.scratch import SCRATCH_PREFIX, scratch_folder
from orchestrator.engine.startup import open_run
from orchestrator.engine.startup.drift import record_fingerprints
from orchestrator.engine.stored_settings import stored_form, stored_run_spec, with_frozen_prices
from orchestrator.errors import RunBusy, RunSuspended, StorageError, first_of
from orchestrator.store.database import Database
from orchestrator.store.lease import LEASE_SECONDS, Owner, take_lease, wait_for_remote_lease
from orchestrator.store.run.history import History
from orchestrator.store.run.requests import pending_requests
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.run_store import RunStore
from sandbox import remove_abandoned

_Work = Callable[[RunStore, Control, LiveProgress, Path], Awaitable[None]]
log = structlog.get_logger()


async def run_search(
    database: Database, name: str, overrides: Sequence[str], progress: LiveProgress
) -> None:
    """Search until the run pauses or ends."""
    while await _run_under_lease(database, name, progress, partial(_work, overrides=overrides)):
        overrides = ()


async def handle_requests(database: Database, name: str) -> None:
    """Serve people's requests to a run that is not live, and search no further."""
    await _run_under_lease(database, name, LiveProgress(), None)


async def _run_under_lease(
    database: Database, name: str, progress: LiveProgress, work: _Work | None
) -> bool:
    """Whether a request came in that needs a new sitting."""
    control = Control()
    wait_for_remote_lease(database, name)
    with scratch_folder() as scratch:
        lease = take_lease(database, name, Owner.this_process(scratch))
        progress.run, progress.trials = name, lease.counted_trials
        progress.earlier_seconds, progress.running_since = lease.active_seconds, None
        if lease.dead_owner:
            _clear_scratch_of(lease.dead_owner)
        with RunStore(database, lease) as store:
            try:
                async with _watching(store, control, progress):
                    with control.cancel_scope:
                        answers, was_stopped = await serve_pending(store, scratch)
                        for answer in answers if work else ():
                            log.warning(answer.text)
                        if work and not was_stopped:
                            await work(store, control, progress, scratch)
                    if control.stop and (progress.running_since or lease.status == "queued"):
                        await _record_stop(store, control.stop, progress)
            except Exception as group:
                if progress.running_since is None:
                    raise
                await _pause_on(first_of(group), store, progress)
                return False
            stop = control.stop
            if stop and stop.reason == "signal" and not work:
                raise RunSuspended("interrupted; the request stays queued for the run's next start")
            if stop and stop.status == "finished":
                return bool(await store.read(pending_requests))
            return bool(stop and stop.reason == REVISING)


@asynccontextmanager
async def _watching(
    store: RunStore, control: Control, progress: LiveProgress
) -> AsyncIterator[None]:
    async with anyio.create_task_group() as background:
        background.start_soon(_keep_lease, store, progress)
        if threading.current_thread() is threading.main_thread():
            background.start_soon(_obey_signals, control, store, progress)
        yield
        background.cancel_scope.cancel()


async def _pause_on(error: BaseException, store: RunStore, progress: LiveProgress) -> None:
    """Trouble with storage is an ordinary pause. Anything else is recorded and raised again."""
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    is_storage = is_full or isinstance(error, StorageError)
    stop = Stop("paused", "storage" if is_storage else "fault", str(error))
    try:
        await _record_stop(store, stop, progress)
    except (StorageError, RunBusy):
        if is_storage:
            raise RunSuspended(
                f"the run has paused: {error}. What was stored is safe; fix that, then resume it"
            ) from None
    if not is_storage:
        raise error


async def _work(
    store: RunStore,
    control: Control,
    progress: LiveProgress,
    scratch: Path,
    overrides: Sequence[str],
) -> None:
    before = await store.read(stored_run_spec)
    run_spec = with_frozen_prices(changed_run_spec(before, overrides)) if overrides else before
    if await store.read(History.status) == "finished" and run_spec == before:
        log.info("the run has finished; `--set` with a larger budget extends it")
        return
    if store.lease.status != "queued":
        _warn_if_task_moved_on(run_spec)
    progress.metric, progress.budget = run_spec.task.spec.metric, run_spec.config.budget

    async with open_run(run_spec, store, control, progress, scratch) as run:

        def begin(tx: Transaction) -> None:
            backend = run.environment.backend
            if run_spec != before:
                tx.set_settings(stored_form(run_spec))
            tx.settle_abandoned_calls()
            tx.set_running(backend.name)
            tx.add_event("running", " ".join([f"sandbox: {backend.name}.", *backend.gaps]))

        await store.write(begin)
        await record_fingerprints(run_spec.task, store, progress.run)
        progress.running_since = time.monotonic()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_stop_on_time, run)
            tasks.start_soon(serve_while_running, run)
            await search(run)
            tasks.cancel_scope.cancel()


async def _record_stop(store: RunStore, stop: Stop, progress: LiveProgress) -> None:
    def record(tx: Transaction) -> None:
        interrupt_open_trials(tx, resumable=stop.status == "paused")
        tx.set_active_seconds(progress.seconds)
        tx.set_stopped(stop.status, stop.reason, stop.detail)

    await store.write(record)


async def _keep_lease(store: RunStore, progress: LiveProgress) -> None:
    while True:
        await anyio.sleep(LEASE_SECONDS / 10)
        await store.write(lambda tx: tx.set_active_seconds(progress.seconds))


async def _stop_on_time(run: Run) -> None:
    while True:
        left = (run.config.budget.time or math.inf) - run.progress.seconds
        if left <= 0:
            run.control.halt(Stop("finished", "time", "budget.time was reached"))
        with anyio.move_on_after(left if left > 0 else None):
            await run.control.changed.wait()  # the limit may change


async def _obey_signals(control: Control, store: RunStore, progress: LiveProgress) -> None:
    asked_before = False
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    heeded = [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]
    with anyio.open_signal_receiver(*heeded) as signals:
        async for received in signals:
            stop = Stop("paused", "signal", f"it was sent {received.name}")
            if received == signal.SIGINT and not asked_before and progress.running_since:
                log.warning("pausing once the running trials finish; Ctrl-C again interrupts them")
                progress.doing = "pausing"
                control.drain(stop)
            else:
                store.shorten_retries()
                control.interrupt(stop)
            asked_before = True


def _clear_scratch_of(owner: Owner) -> None:
    folder = Path(owner.scratch)
    if owner.known_dead and folder.name.startswith(SCRATCH_PREFIX) and folder.is_dir():
        with suppress(OSError):  # it may be another user's
            remove_abandoned(folder)


def _warn_if_task_moved_on(run_spec: RunSpec) -> None:
    source = str(task_folder(run_spec.config))
    try:
        if reloaded_task(run_spec).files.digest == run_spec.task.files.digest:
            return
        state = "has changed"
    except InputError:
        state = "is gone or unreadable"
    log.warning(f"the task's folder {state}; the run goes on with its stored copy", folder=source)
