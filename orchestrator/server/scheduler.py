"""Starts queued runs, retries those that fail, and signals them when the daemon drains."""

import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import structlog

from evaluators.machine.slots import Kind
from orchestrator.api.run import run_spec_of
from orchestrator.api.run_process import ChildArgs, ChildExit, RunProcess
from orchestrator.config.load import changed_run_spec
from orchestrator.errors import InputError
from orchestrator.server.capacity import Allocation, Capacity, ResourceRequest
from orchestrator.store import queue
from orchestrator.store.database import Database
from orchestrator.store.lease import LEASE_SECONDS, Owner
from orchestrator.store.queue import QueueEntry

RETRY_SECONDS = (1, 5, 30, 120)  # after each failure in a row; one more pauses the run
# After each pause in a row for trouble that may pass. The last is repeated without end.
POSTPONE_SECONDS = (2, 5, 10, 20, 40, 80, 160, 300)
log = structlog.get_logger()


@dataclass(frozen=True)
class ClaimedRun:
    """A run that this daemon has claimed from the queue and started."""

    entry: QueueEntry
    allocation: Allocation
    process: RunProcess

    def signal_once(self, sent: signal.Signals) -> None:
        """Send a signal, unless it has been sent before.

        A second SIGINT would interrupt the trials that the first lets finish.
        """
        if sent not in self.process.signals:
            self.process.send_signal(sent)


class QueueScheduler:
    """Claims runs from the queue, and looks after their processes.

    Its state is in the queue, so another daemon can take over wherever this one stops.
    """

    def __init__(
        self, database: Database, capacity: Capacity, slots: Mapping[Kind, int], scratch: Path
    ) -> None:
        self.children: dict[str, ClaimedRun] = {}
        self.is_draining = False
        self._database = database
        self._capacity = capacity
        self._slots = dict(slots)
        self._scratch = scratch
        self._daemon = Owner.this_process(scratch)
        self._requests: dict[tuple[str, float], ResourceRequest] = {}
        self._renewed_at = self._recovered_at = 0.0
        self._last_tick = time.time()

    def tick(self) -> None:
        """Renew claims, handle exits, pause runs that have left the queue, and start what fits."""
        self._renew_claims()
        ended = [child for child in self.children.values() if child.process.status is not None]
        queued = {entry.run: entry for entry in self._waiting()}
        for child in ended:
            self._handle_exit(child, queued.get(child.entry.run))
            del self.children[child.entry.run]
            child.process.close()
        for run, child in self.children.items():
            if run not in queued or queued[run].queued_at != child.entry.queued_at:
                child.signal_once(signal.SIGINT)  # its pause may have been served before it began
        if self._has_just_recovered():
            return
        if not ended:  # else `queued` is stale: an ended run may be back in the queue
            self._start_what_fits(list(queued.values()))

    @property
    def has_live_children(self) -> bool:
        return any(child.process.status is None for child in list(self.children.values()))

    def signal_all(self, sent: signal.Signals) -> None:
        for child in list(self.children.values()):
            child.signal_once(sent)

    def _waiting(self) -> list[QueueEntry]:
        with self._database.reading() as connection:
            return queue.queue_entries(connection)

    def _has_just_recovered(self) -> bool:
        """Return whether there was a long gap between ticks a moment ago.

        An outage of the database expires the leases of live processes too, so they need time to
        renew them before anything is taken over.
        """
        now = time.time()
        if now - self._last_tick > LEASE_SECONDS / 2:
            self._recovered_at = now
        self._last_tick = now
        return 0 <= now - self._recovered_at < LEASE_SECONDS / 3

    def _renew_claims(self) -> None:
        if self.children and time.monotonic() - self._renewed_at > LEASE_SECONDS / 6:
            run_ids = [child.entry.run_id for child in self.children.values()]
            queue.renew_claims(self._database, self._daemon, run_ids)
            self._renewed_at = time.monotonic()

    def _start_what_fits(self, queued: list[QueueEntry]) -> None:
        """Start runs strictly in order, so that small ones cannot starve a large one."""
        for entry in queued:
            held = [child.allocation for child in self.children.values()]
            if self.is_draining or self._capacity.is_full(held):
                return
            if not entry.is_ready or entry.run in self.children:
                continue
            request = self._request_of(entry)
            if self._is_for_another_daemon(request):
                continue
            if (allocation := self._capacity.allocate(request, held)) is None:
                return
            if claimed := queue.claim(self._database, entry.run, self._daemon):
                self._start(claimed, allocation)

    def _is_for_another_daemon(self, request: ResourceRequest) -> bool:
        """Return whether a run needs more GPUs than this daemon has, and others may exist."""
        return not (self._database.file or self._capacity.could_ever_hold(request))

    def _request_of(self, entry: QueueEntry) -> ResourceRequest:
        key = (entry.run, entry.queued_at)
        if key not in self._requests:
            request = ResourceRequest()
            with suppress(InputError, ValueError):  # the run's own process will report it
                run_spec = run_spec_of(self._database, entry.run)
                request = ResourceRequest.of(
                    changed_run_spec(run_spec, entry.overrides) if entry.overrides else run_spec
                )
            if self._is_for_another_daemon(request):
                gpus = request.least_gpus
                log.warning("left for a daemon with more GPUs", run=entry.run, gpus=gpus)
            self._requests[key] = request
        return self._requests[key]

    def _start(self, entry: QueueEntry, allocation: Allocation) -> None:
        self._requests.pop((entry.run, entry.queued_at), None)  # a live run can change its settings
        args = ChildArgs(
            db=self._database.url.render_as_string(hide_password=False),
            run=entry.run,
            parent="daemon",
            overrides=entry.overrides,
            slots=self._slots,
            slots_folder=str(self._scratch),
        )
        try:
            self.children[entry.run] = ClaimedRun(
                entry, allocation, RunProcess(args, allocation.gpus)
            )
            log.info("started", run=entry.run)
        except OSError as error:
            self._retry(entry, entry.failures + 1, f"its process could not start: {error}")

    def _handle_exit(self, child: ClaimedRun, now: QueueEntry | None) -> None:
        """Dequeue, requeue or retry a run whose process has exited.

        `now` is its current entry, or None if a person has taken the run out of the queue.
        """
        entry, status = child.entry, child.process.status
        # With overrides yet to be applied, a finished run is one that is being extended.
        if now is None or (now.is_finished and not now.overrides):
            queue.dequeue(self._database, entry, self._daemon)
            log.info("left the queue", run=entry.run)
        elif status == ChildExit.BUSY or child.process.signals:
            queue.requeue(self._database, entry, self._daemon, entry.failures)
            log.info("back in the queue", run=entry.run)
        elif status in (ChildExit.FINISHED, ChildExit.PAUSED):
            queue.dequeue(self._database, entry, self._daemon)
            log.info("left the queue", run=entry.run)
        elif status == ChildExit.POSTPONED or _still_cannot_start(now):
            earlier = 0 if now.trials > entry.trials else entry.retries
            self._postpone(entry, earlier + 1, _cause_of_failure(child.process))
        elif status == ChildExit.REFUSED:
            self._give_up(entry, _cause_of_failure(child.process))
        else:
            earlier = 0 if now.trials > entry.trials else entry.failures
            self._retry(entry, earlier + 1, _cause_of_failure(child.process))

    def _retry(self, entry: QueueEntry, failures: int, cause: str) -> None:
        if failures > len(RETRY_SECONDS):
            self._give_up(entry, f"it failed {failures} times in a row. The last: {cause}")
            return
        seconds = RETRY_SECONDS[failures - 1]
        queue.requeue(self._database, entry, self._daemon, failures, seconds)
        log.warning(f"failed; trying again in {seconds} s", run=entry.run, cause=cause)

    def _postpone(self, entry: QueueEntry, retries: int, cause: str) -> None:
        seconds = POSTPONE_SECONDS[min(retries, len(POSTPONE_SECONDS)) - 1]
        queue.postpone(self._database, entry, self._daemon, retries, seconds, cause)
        log.warning(f"paused; trying again in {seconds} s", run=entry.run, cause=cause)

    def _give_up(self, entry: QueueEntry, cause: str) -> None:
        queue.dequeue(self._database, entry, self._daemon, cause)
        log.error("paused", run=entry.run, cause=cause)


def _still_cannot_start(entry: QueueEntry) -> bool:
    """Return whether a retry ended before the run had left its pause for storage or the judge.

    A full disk or a judge's missing data fails the checks at start-up in many ways.
    """
    return entry.retries > 0 and entry.stop_reason in ("storage", "judge")


def _cause_of_failure(process: RunProcess) -> str:
    status = process.status or 0
    how = f"by signal {-status}" if status < 0 else f"with status {status}"
    return process.error or f"its process ended {how}"
