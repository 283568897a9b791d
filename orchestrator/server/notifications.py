"""Telling a webhook or a command of a new best, a pause or the end."""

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
from orchestrator.store import queue
from orchestrator.store.database import Database
from orchestrator.store.queue import EventBatch, Position
from orchestrator.text import clip

Target = Callable[[bytes], Awaitable[None]]
RETRY_SECONDS = (1, 5)
_STOPS = ("paused", "finished")
_TRY_SECONDS = 10
_TURN_SECONDS = 90  # enough for two messages with all their tries
_STALE_SECONDS = 24 * 3600  # a webhook added later is not told of every old run
_TEXT_SIZE = 1500
log = structlog.get_logger()


class NotDelivered(Exception):
    pass


async def post(url: str, message: bytes) -> None:
    """Errors leave the address out, since a webhook's is usually its secret."""
    try:
        async with httpx2.AsyncClient(timeout=_TRY_SECONDS) as client:
            headers = {"content-type": "application/json"}
            answer = await client.post(url, content=message, headers=headers)
    except httpx2.HTTPError as error:
        raise NotDelivered(f"the webhook was not reached: {type(error).__name__}") from None
    if not answer.is_success:
        raise NotDelivered(f"the webhook answered {answer.status_code}")


async def pipe(command: str, message: bytes) -> None:
    """The message holds agents' text, so it goes on stdin and never near the shell."""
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


class Notifier:
    """What has been told is stored, so a restart loses nothing and daemons do not all tell it."""

    def __init__(self, database: Database, webhook: str | None, command: str | None) -> None:
        self._database = database
        self._targets: list[Target] = [partial(post, webhook)] if webhook else []
        self._targets += [partial(pipe, command)] if command else []

    async def tell(self) -> None:
        if not self._targets:
            return
        async with anyio.create_task_group() as tasks:
            for at in await run_sync(self._untold):
                tasks.start_soon(self._tell_of, at)

    def _untold(self) -> list[Position]:
        with self._database.reading() as connection:
            return queue.unnotified(connection, _STOPS, _STALE_SECONDS)

    async def _tell_of(self, at: Position) -> None:
        untold = await run_sync(queue.begin_notifying, self._database, at, _TURN_SECONDS)
        if untold is None:
            return
        for item in _worth_telling(untold):
            async with anyio.create_task_group() as tasks:
                for target in self._targets:
                    tasks.start_soon(_deliver, target, item, _message(item, at))
        await run_sync(queue.end_notifying, self._database, at)


def _worth_telling(untold: Sequence[EventBatch]) -> list[EventBatch]:
    """The latest best and the latest stop, in their order."""
    latest = {
        item.kind == "best": item
        for item in untold
        if item.kind in ("best", *_STOPS) and not item.detail.startswith(f"{REVISING}:")
    }
    return sorted(latest.values(), key=lambda item: item.step)


def _message(item: EventBatch, at: Position) -> bytes:
    what = "has a new best" if item.kind == "best" else f"has {item.kind}"
    # Chat services show `text`, and would take markup in it for links and mentions.
    text = html.escape(clip(f"{item.run} {what}: {item.detail}", _TEXT_SIZE), quote=False)
    totals = {"tokens": at.tokens, "trials": at.trials}
    return json.dumps(asdict(item) | totals | {"text": text}).encode()


async def _deliver(target: Target, item: EventBatch, message: bytes) -> None:
    for pause in (0, *RETRY_SECONDS):
        await anyio.sleep(pause)
        try:
            with anyio.fail_after(_TRY_SECONDS):
                await target(message)
            return
        except NotDelivered as error:
            cause = str(error)
        except TimeoutError:
            cause = f"it took more than {_TRY_SECONDS} s"
    log.warning("a notification was not delivered", run=item.run, kind=item.kind, cause=cause)
