"""Slots limit how many Workers or evaluations several processes run between them.

A slot is a locked file, so a dead holder keeps none.
"""

import fcntl
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

import anyio

Kind = Literal["workers", "evaluations"]
_POLL_SECONDS = 0.05


class Slots:
    """A fixed number of slots of one kind, kept as files in a shared folder."""

    def __init__(self, folder: Path, kind: Kind, count: int) -> None:
        self._files = [folder / f"{kind}-{number}" for number in range(count)]
        self._turnstile = folder / f"{kind}-turnstile"
        self._queue = anyio.Lock()

    async def take(self, holder: ExitStack, wanted: Callable[[], bool]) -> None:
        """Wait for a slot while it is `wanted`, and hold it until `holder` closes.

        Whoever waits holds the turnstile, so one that frees a slot cannot snatch it back.
        """
        async with self._queue:
            with ExitStack() as waiting:
                await _lock_one([self._turnstile], waiting, wanted)
                await _lock_one(self._files, holder, wanted)


shared_slots: ContextVar[Mapping[Kind, Slots] | None] = ContextVar("shared_slots", default=None)


@asynccontextmanager
async def slot(kind: Kind, wanted: Callable[[], bool] = lambda: True) -> AsyncIterator[None]:
    """Hold a slot for the block, if there is a limit of this kind.

    Once the slot is not `wanted`, the block is entered without one.
    """
    with ExitStack() as holder:
        if slots := (shared_slots.get() or {}).get(kind):
            await slots.take(holder, wanted)
        yield


async def _lock_one(files: Sequence[Path], holder: ExitStack, wanted: Callable[[], bool]) -> None:
    while wanted():
        if any(_try_lock(file, holder) for file in files):
            return
        await anyio.sleep(_POLL_SECONDS)


def _try_lock(file: Path, holder: ExitStack) -> bool:
    with ExitStack() as opened:
        handle = os.open(file, os.O_RDWR | os.O_CREAT, 0o600)
        opened.callback(os.close, handle)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        holder.push(opened.pop_all())
        return True
