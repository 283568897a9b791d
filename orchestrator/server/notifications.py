"""Notifies a webhook or a command of a run's new best, an outage, its pause or its end."""

import html
import json
import subprocess
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial

import anyio
import httpx2
import structlog
from anyio.to_thread import run_sync

from orchestrator.engine.control import REVISING
from orchestrator.errors import may_pass
from orchestrator.store import notifications
from orchestrator.store.database import Database
from orchestrator.store.notifications import Notification, RunPosition
from orchestrator.store.queue import is_queued
from orchestrator.store.run.outage import OUTAGE_BEGAN, OUTAGE_ENDED
from orchestrator.text import clip

Target = Callable[[bytes], Awaitable[None]]
RETRY_SECONDS = (1, 5)
_STOPS = ("paused", "finished")
_OUTAGES = (OUTAGE_BEGAN, OUTAGE_ENDED)
_PHRASES = {
    "best": "has a new best",
    "paused": "has paused",
    "finished": "has finished",
    OUTAGE_BEGAN: "is waiting for its provider",
    OUTAGE_ENDED: "is no longer waiting for its provider",
}
_ATTEMPT_SECONDS = 10
_CLAIM_SECONDS = 120  # enough for three messages with all their tries
_STALE_SECONDS = 24 * 3600  # a webhook added later is not told of every old run
_TEXT_SIZE = 1500
log = structlog.get_logger()


class NotDelivered(Exception):
    """One attempt to deliver a notification failed."""


class Notifier:
    """Sends notifications of the events in a database.

    What has been sent is stored, so a restart loses nothing and daemons do not repeat each other.
    """

    def __init__(self, database: Database, webhook: str | None, command: str | None) -> None:
        self._database = database
        self._targets: list[Target] = [partial(post_to_webhook, webhook)] if webhook else []
        self._targets += [partial(pipe_to_command, command)] if command else []

    async def tell(self) -> None:
        """Send the notifications that are due."""
        if not self._targets:
            return
        async with anyio.create_task_group() as tasks:
            for position in await run_sync(self._runs_with_events):
                tasks.start_soon(self._notify_run, position)

    def _runs_with_events(self) -> list[RunPosition]:
        with self._database.reading() as connection:
            return notifications.unnotified(connection, _STOPS + _OUTAGES, _STALE_SECONDS)

    def _will_be_retried(self, event: Notification, position: RunPosition) -> bool:
        reason, _, detail = event.detail.partition(": ")
        if event.kind != "paused" or not may_pass(reason, detail):
            return False
        with self._database.reading() as connection:
            return is_queued(connection, position.run_id)

    async def _notify_run(self, position: RunPosition) -> None:
        events = await run_sync(
            notifications.begin_notifying, self._database, position, _CLAIM_SECONDS
        )
        if events is None:
            return
        for event in _latest_of_each_sort(events):
            is_retried = await run_sync(self._will_be_retried, event, position)
            message = _message(event, position, is_retried)
            async with anyio.create_task_group() as tasks:
                for target in self._targets:
                    tasks.start_soon(_deliver, target, event, message)
        await run_sync(notifications.end_notifying, self._database, position)


async def post_to_webhook(url: str, message: bytes) -> None:
    """Post a message. Errors leave the URL out, since a webhook's URL is usually its secret."""
    try:
        async with httpx2.AsyncClient(timeout=_ATTEMPT_SECONDS) as client:
            headers = {"content-type": "application/json"}
            response = await client.post(url, content=message, headers=headers)
    except httpx2.HTTPError as error:
        raise NotDelivered(f"the webhook was not reached: {type(error).__name__}") from None
    if not response.is_success:
        raise NotDelivered(f"the webhook answered {response.status_code}")


async def pipe_to_command(command: str, message: bytes) -> None:
    """Run a shell command with a message on its stdin.

    The message holds agents' text, so it must never be part of the command line.
    """
    try:
        process = await anyio.open_process(command, stdout=subprocess.DEVNULL, stderr=None)
    except OSError as error:
        raise NotDelivered(f"the command did not start: {error}") from None
    async with process:
        assert process.stdin
        with suppress(OSError, anyio.BrokenResourceError):  # it need not read the message
            await process.stdin.send(message + b"\n")
            await process.stdin.aclose()
        if status := await process.wait():
            raise NotDelivered(f"the command ended with status {status}")


def _latest_of_each_sort(events: Sequence[Notification]) -> list[Notification]:
    """Return the latest new best, stop and news of an outage, in the order of their happening."""
    latest: dict[str, Notification] = {}
    for event in events:
        if event.kind == "best":
            latest["best"] = event
        elif event.kind in _OUTAGES:
            latest["outage"] = event
        elif event.kind in _STOPS and not event.detail.startswith(f"{REVISING}:"):
            latest["stop"] = event
            if "outage" in latest and latest["outage"].kind == OUTAGE_BEGAN:
                del latest["outage"]  # the run is not waiting any more
    return sorted(latest.values(), key=lambda event: event.step)


def _message(event: Notification, position: RunPosition, is_retried: bool) -> bytes:
    what = _PHRASES[event.kind] + ", and will be tried again" * is_retried
    # Chat services show `text`, and would take markup in it for links and mentions.
    text = html.escape(clip(f"{event.run} {what}: {event.detail}", _TEXT_SIZE), quote=False)
    totals = {"tokens": position.tokens, "trials": position.trials}
    return json.dumps(asdict(event) | totals | {"text": text}).encode()


async def _deliver(target: Target, event: Notification, message: bytes) -> None:
    """Send a message to one target with retries, and log a warning if every attempt fails."""
    for pause in (0, *RETRY_SECONDS):
        await anyio.sleep(pause)
        try:
            with anyio.fail_after(_ATTEMPT_SECONDS):
                await target(message)
            return
        except NotDelivered as error:
            cause = str(error)
        except TimeoutError:
            cause = f"it took more than {_ATTEMPT_SECONDS} s"
    log.warning("a notification was not delivered", run=event.run, kind=event.kind, cause=cause)
