"""Records that a run is pausing, for those who watch it from another process."""

import anyio

from orchestrator.engine.run import Run
from orchestrator.store.read.waiting import PAUSING

_SHOWN_AFTER = 2.0  # seconds


async def show_pausing(run: Run) -> None:
    """Add an event once a pause has had to wait. One that was requested has its own event."""
    while not run.control.stop:
        await run.control.changed.wait()
    await anyio.sleep(_SHOWN_AFTER)
    stop = run.control.stop
    if stop.status == "paused" and stop.reason != "user":
        await run.store.write(lambda tx: tx.add_event(PAUSING, stop.detail))
