"""The run process starts here: it owns a run from taking the lease until a pause or the end.

A new run and a resumed one take the same path, which `_search_under_lease` lays out.
"""

import math
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import anyio
import structlog

from evaluators.formats import harbor
from orchestrator.concurrency import background_tasks
from orchestrator.config.load import RunSpec, changed_run_spec, reloaded_task, task_folder
from orchestrator.config.unused import setting_warnings
from orchestrator.engine.control import REVISING, Control, Stop
from orchestrator.engine.extension import binding_limits, describe_binding
from orchestrator.engine.final_verification import verify_if_ending
from orchestrator.engine.judge_model import ModelUnavailable
from orchestrator.engine.loop import search
from orchestrator.engine.outage_display import show_outages
from orchestrator.engine.overflow import restore_context_sizes
from orchestrator.engine.pause_display import show_pausing
from orchestrator.engine.reconcile import paused_if_estimated, stays_paused
from orchestrator.engine.recovery import interrupt_open_trials
from orchestrator.engine.requests import serve_pending, serve_while_running
from orchestrator.engine.run import LiveProgress, Run
from orchestrator.engine.scratch import SCRATCH_PREFIX, scratch_folder
from orchestrator.engine.startup import open_run
from orchestrator.engine.startup.drift import record_fingerprints
from orchestrator.engine.stored_settings import stored_form, stored_run_spec, with_frozen_prices
from orchestrator.errors import (
    InputError,
    RunBusy,
    RunSuspended,
    StorageError,
    first_of,
    is_disk_full,
)
from orchestrator.signals import pause_on_signals
from orchestrator.store.database import Database
from orchestrator.store.lease import Owner, take_lease, wait_for_remote_lease
from orchestrator.store.leased_store import heartbeat
from orchestrator.store.run.history import History
from orchestrator.store.run.requests import pending_requests
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.run_store import RunStore
from sandbox import descriptors, remove_abandoned

log = structlog.get_logger()


async def run_search(
    database: Database, name: str, overrides: Sequence[str], progress: LiveProgress
) -> None:
    """Search until the run pauses or ends."""
    while await _search_under_lease(database, name, overrides, progress):
        overrides = ()


async def handle_requests(database: Database, name: str) -> None:
    """Serve the control requests to a run that is not live, without searching."""
    control, progress = Control(), LiveProgress()
    with _own_run(database, name, progress) as (store, scratch):
        async with _heartbeat_and_signals(store, control, progress):
            with control.cancel_scope:
                await serve_pending(store, scratch)
            if control.stop and store.lease.status == "queued":
                await _record_stop(store, control.stop, progress)
    if control.stop:  # only a signal sets it
        raise RunSuspended("interrupted; the request stays queued for the run's next start")


async def _search_under_lease(
    database: Database, name: str, overrides: Sequence[str], progress: LiveProgress
) -> bool:
    """Take the lease, serve waiting requests, open the run, search, and record the stop.

    Return whether a control request has come in for which the run must start again.
    """
    control = Control()
    with _own_run(database, name, progress) as (store, scratch):
        try:
            async with _heartbeat_and_signals(store, control, progress):
                with control.cancel_scope:
                    replies, was_stopped = await serve_pending(store, scratch)
                    for reply in replies:
                        log.warning(reply.text)
                    if not was_stopped:
                        with _pausing_without_model(control):
                            await _open_and_search(store, overrides, control, progress, scratch)
                if control.stop and (progress.running_since or store.lease.status == "queued"):
                    await _record_stop(store, control.stop, progress)
        except Exception as error:
            if progress.running_since is None:
                raise
            await _pause_after_error(error, store, progress)
            return False
        if control.stop and control.stop.status == "finished":
            return bool(await store.read(pending_requests))
        return bool(control.stop and control.stop.reason == REVISING)


@contextmanager
def _pausing_without_model(control: Control) -> Iterator[None]:
    """Pause the run if the judge's model cannot be called for the seed."""
    try:
        yield
    except* ModelUnavailable as group:
        fault = first_of(group)
        assert isinstance(fault, ModelUnavailable)
        log.warning(str(fault))
        control.stop = fault.stop


@contextmanager
def _own_run(
    database: Database, name: str, progress: LiveProgress
) -> Iterator[tuple[RunStore, Path]]:
    """Hold the run's lease, and yield its store and a scratch folder."""
    wait_for_remote_lease(database, name)
    with scratch_folder() as scratch:
        lease = take_lease(database, name, Owner.this_process(scratch))
        progress.run, progress.trials = name, lease.counted_trials
        progress.earlier_seconds, progress.running_since = lease.active_seconds, None
        progress.outage = None
        if lease.dead_owner:
            _clear_scratch_of(lease.dead_owner)
        with RunStore(database, lease) as store:
            yield store, scratch


@asynccontextmanager
async def _heartbeat_and_signals(
    store: RunStore, control: Control, progress: LiveProgress
) -> AsyncIterator[None]:
    """Keep the lease alive, and turn signals into a pause, for as long as the block lasts."""

    async def save_active_time() -> None:
        await store.write(lambda tx: tx.set_active_seconds(progress.seconds))

    def drain(cause: str) -> None:
        log.warning("pausing once the running trials finish; Ctrl-C again interrupts them")
        progress.doing = "pausing"
        control.drain(Stop("paused", "signal", cause))

    def interrupt(cause: str) -> None:
        store.shorten_retries()
        control.interrupt(Stop("paused", "signal", cause))

    def is_searching() -> bool:
        return progress.running_since is not None

    async with background_tasks() as tasks:
        tasks.start_soon(heartbeat, save_active_time)
        tasks.start_soon(pause_on_signals, drain, interrupt, is_searching)
        yield


async def _open_and_search(
    store: RunStore,
    overrides: Sequence[str],
    control: Control,
    progress: LiveProgress,
    scratch: Path,
) -> None:
    """Apply the overrides, open the run, mark it as running, and search until it stops."""
    before = await store.read(stored_run_spec)
    run_spec = with_frozen_prices(changed_run_spec(before, overrides)) if overrides else before
    if await _has_nothing_to_do(store, before, run_spec):
        return
    for warning in setting_warnings(run_spec.config, run_spec.task.spec):
        log.warning(warning)
    if store.lease.status != "queued":
        _warn_if_task_changed(run_spec)
    progress.metric, progress.budget = run_spec.task.spec.metric, run_spec.config.budget

    await store.reload_spend()
    async with open_run(run_spec, store, control, progress, scratch) as run:
        await restore_context_sizes(run)
        await _record_start(run, run_spec if run_spec != before else None)
        await record_fingerprints(run_spec.task, store, progress.run)
        progress.running_since = time.monotonic()
        async with background_tasks() as tasks:
            tasks.start_soon(_enforce_time_budget, run)
            tasks.start_soon(serve_while_running, run)
            tasks.start_soon(show_outages, run)
            tasks.start_soon(show_pausing, run)
            await search(run)
            await verify_if_ending(run)


async def _has_nothing_to_do(store: RunStore, before: RunSpec, after: RunSpec) -> bool:
    """Return whether the run has ended, or as good as, and its new settings do not change that."""
    binding = await store.read(lambda history: binding_limits(history, before, after))
    if await store.read(History.status) == "finished" and after == before:
        limits = f", and {describe_binding(binding)}" if binding else ""
        log.info(f"the run has finished{limits}; `--set` with a larger budget extends it")
        return True
    # What is left of the budget might pay for a small call, but not for a trial.
    budgets = before.config.budget, after.config.budget
    if await store.read(lambda history: stays_paused(history, *budgets)):
        if after != before:
            await store.write(lambda tx: tx.set_settings(stored_form(after)))
        log.warning("the run stays paused until `sla reconcile`, or a larger budget, gives it room")
        return True
    if binding:
        log.warning(f"the run can make no more trials, since {describe_binding(binding)}")
    return False


async def _record_start(run: Run, changed_spec: RunSpec | None) -> None:
    def record(tx: Transaction) -> None:
        backend = run.environment.backend
        if changed_spec:
            tx.set_settings(stored_form(changed_spec))
        tx.settle_abandoned_calls()
        tx.set_running(backend.name)
        tx.add_event("running", " ".join([f"sandbox: {backend.name}.", *backend.gaps]))

    await run.store.write(record)


async def _record_stop(store: RunStore, stop: Stop, progress: LiveProgress) -> None:
    def record(tx: Transaction) -> None:
        interrupt_open_trials(tx, resumable=stop.status == "paused")
        tx.set_active_seconds(progress.seconds)
        final = paused_if_estimated(tx, stop, progress.run)
        tx.set_stopped(final.status, final.reason, final.detail)

    await store.write(record)


async def _pause_after_error(error: Exception, store: RunStore, progress: LiveProgress) -> None:
    """Record a pause, and raise the error again unless it is of storage or of open files."""
    is_storage = is_disk_full(error) or isinstance(error, StorageError)
    lacks_files = descriptors.ran_out(error)
    detail = descriptors.explanation() if lacks_files else str(error)
    stop = Stop("paused", "storage" if is_storage else "fault", detail)
    try:
        await _record_stop(store, stop, progress)
    except (StorageError, RunBusy):
        if is_storage or lacks_files:
            raise RunSuspended(
                f"the run has paused: {detail}. What was stored is safe; fix that, then resume it"
            ) from error
    if not (is_storage or lacks_files):
        raise error


async def _enforce_time_budget(run: Run) -> None:
    while True:
        left = (run.config.budget.time or math.inf) - run.progress.seconds
        if left <= 0:
            run.control.halt(Stop("finished", "time", "budget.time was reached"))
        with anyio.move_on_after(left if left > 0 else None):
            await run.control.changed.wait()  # the limit may change


def _clear_scratch_of(owner: Owner) -> None:
    """Remove the scratch folder that a dead run process left on this machine."""
    folder = Path(owner.scratch)
    if owner.known_dead and folder.name.startswith(SCRATCH_PREFIX) and folder.is_dir():
        with suppress(OSError):  # it may be another user's
            remove_abandoned(folder)


def _warn_if_task_changed(run_spec: RunSpec) -> None:
    source = str(task_folder(run_spec.config))
    try:
        stored, fresh = run_spec.task, reloaded_task(run_spec)
        if fresh.files.digest == stored.files.digest or harbor.only_our_part_differs(stored, fresh):
            return
        state = "has changed"
    except InputError:
        state = "is gone or unreadable"
    log.warning(f"the task's folder {state}; the run goes on with its stored copy", folder=source)
