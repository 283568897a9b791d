"""Shows the outages that the gateway waits out: in the terminal, the log, the status and events."""

import math
import time
from datetime import UTC, datetime, timedelta
from functools import partial

import anyio
import structlog

from orchestrator.engine.run import Run
from orchestrator.gateway import Outage
from orchestrator.store.run.outage import OUTAGE_BEGAN, OUTAGE_ENDED, set_outage
from orchestrator.store.run.transaction import Transaction
from orchestrator.text import clip

SHOWN_AFTER = 2.0  # seconds, before which an outage is only in the live panel
EVENT_AFTER = 10.0  # an event brings a notification
# A provider that fails on and off for days must not bring one every few seconds.
REPEATED_EVENT_AFTER = 120.0
_REPEAT_SECONDS = 600.0
_POLL_SECONDS = 0.25
_CAUSE_SIZE = 500
log = structlog.get_logger()


async def show_outages(run: Run) -> None:
    """Follow the gateway's outages until cancelled."""
    last_event = -math.inf
    while True:
        await anyio.sleep(_POLL_SECONDS)
        if outage := run.gateway.outage:
            is_repeat = time.monotonic() - last_event < _REPEAT_SECONDS
            if await _follow(run, outage, REPEATED_EVENT_AFTER if is_repeat else EVENT_AFTER):
                last_event = time.monotonic()


async def _follow(run: Run, first: Outage, event_after: float) -> bool:
    """Show one outage until it ends, and return whether it lasted long enough for an event."""
    since, shown, shown_at, has_event = first.since, None, -math.inf, False
    began = f"{since.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    while outage := run.gateway.outage:
        cause, seconds = clip(outage.cause, _CAUSE_SIZE), _seconds_since(since)
        run.progress.outage = Outage(cause, since)
        # A cause may differ at each attempt, by the provider's id for the request.
        if seconds >= SHOWN_AFTER and cause != shown and seconds - shown_at >= EVENT_AFTER:
            if shown is None:
                log.warning("waiting for the provider", since=began, cause=cause)
            await run.store.write(partial(set_outage, cause=cause, since=since))
            shown, shown_at = cause, seconds
        if seconds >= event_after and not has_event:
            await _add_event(run, OUTAGE_BEGAN, f"since {began}: {cause}")
            has_event = True
        await anyio.sleep(_POLL_SECONDS)

    run.progress.outage = None
    if shown is not None:
        await run.store.write(partial(set_outage, cause=None, since=None))
    if shown is not None and not run.control.stop:  # a stop ends the wait, not the outage
        waited = timedelta(seconds=round(_seconds_since(since)))
        log.info("no longer waiting for the provider", waited=str(waited))
        if has_event:
            await _add_event(run, OUTAGE_ENDED, f"it waited for {waited}")
    return has_event


async def _add_event(run: Run, kind: str, detail: str) -> None:
    await run.store.write(partial(Transaction.add_event, kind=kind, detail=detail))


def _seconds_since(moment: datetime) -> float:
    return (datetime.now(UTC) - moment).total_seconds()
