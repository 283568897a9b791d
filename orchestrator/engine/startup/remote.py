"""Pausing a run whose evaluations wait for a node that may never come."""

from collections.abc import Callable

import anyio
import structlog

from orchestrator.engine.control import REVISING, Control, Stop
from orchestrator.engine.run import LiveProgress
from orchestrator.store.run.requests import pending_requests
from orchestrator.store.run_store import RunStore

_POLL_SECONDS = 0.5
log = structlog.get_logger()


async def pause_without_nodes(
    store: RunStore,
    control: Control,
    progress: LiveProgress,
    patience: float,
    is_stranded: Callable[[], bool],
) -> None:
    """Snapshots are stored before they are judged, so the resume scores those that are left."""
    while True:
        await anyio.sleep(_POLL_SECONDS)
        if not is_stranded():
            continue
        stop = control.stop
        if progress.running_since is None:  # nothing serves requests while the seed is scored
            if {"pause", "stop"} & {each.kind for each in await store.read(pending_requests)}:
                control.interrupt(Stop("paused", "user", "a person paused it"))
        elif stop and stop.status == "paused" and stop.reason != REVISING:
            log.warning(f"no node can evaluate; the run pauses without one in {patience:g} s")
            control.halt(stop)  # agents hand in their work meanwhile
            with anyio.move_on_after(patience) as waiting:
                while is_stranded():
                    await anyio.sleep(_POLL_SECONDS)
            if waiting.cancelled_caught:
                control.interrupt(stop)
