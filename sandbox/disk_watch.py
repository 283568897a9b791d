"""End a sandbox that writes more than its limit, or that is filling the scratch disk.

Quotas need root, so this measures instead. Reading the disk's free space is cheap, and is done
often. A sandbox's folders are walked when enough of that space has gone for it to matter, and
otherwise only now and then.
"""

import errno
import math
import os
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import anyio
from anyio import to_thread

from sandbox.base import GIB, MIB, SandboxError
from sandbox.disk_use import BLOCK, SandboxStorage
from sandbox.file_groups import FileGroup, FileGroups, group_key, name_largest, size_text

_FASTEST_WRITES = 4 * GIB  # a second; it sets how soon the free space is read again
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25  # seconds
_ROUTINE_PAUSE = 2.0  # seconds, at least, between walks that nothing calls for
_GRACE = 2.0  # seconds for another run to end the sandbox that filled the disk


class Space(NamedTuple):
    """An amount of each thing that a disk can run out of."""

    size: float
    files: float


_FULL_BELOW = Space(MIB, 16)
# A disk is nearly full when a tenth of it is left, within these bounds.
_LEAST_MARGIN, _MOST_MARGIN = Space(2 * MIB, 100), Space(512 * MIB, 20_000)


class OutOfDisk(Exception):
    """A sandbox was ended for what it wrote. The message holds names that the sandbox chose."""


def free_space(folder: Path) -> Space:
    disk = os.statvfs(folder)
    # Some file systems have no fixed number of inodes, and report none.
    return Space(disk.f_bavail * disk.f_frsize, disk.f_favail if disk.f_files else 2**62)


def is_full(folder: Path) -> bool:
    """Return whether the disk is full, when a program's failure says nothing about it."""
    return _is_below(free_space(folder), _FULL_BELOW)


def _is_below(free: Space, least: Space) -> bool:
    return free.size < least.size or free.files < least.files


class DiskWatch:
    """What one sandbox has written, and whether that has ended it."""

    def __init__(self, watcher: "DiskWatcher", limit: float, setting: str) -> None:
        self.limit = limit
        self.verdict: str | None = None  # why it was ended
        self.written = Space(0, 0)  # on the disk, at the last walk
        self.unexplained = 0.0  # the bytes that the disk has lost since that walk
        self.walked_at = time.monotonic()
        self.free_at_start = Space(0, 0)
        self.is_running = False
        self._watcher = watcher
        self._setting = setting
        self._storage: SandboxStorage | None = None
        self._at_start, self._groups = FileGroups(), FileGroups()
        self._scope = anyio.CancelScope()

    @asynccontextmanager
    async def enforce(self, storage: SandboxStorage) -> AsyncIterator[None]:
        """Watch a sandbox for the block, and cut that short with OutOfDisk if it writes too much.

        What its folders hold at the start does not count.
        """
        self._storage = storage
        self._at_start = await to_thread.run_sync(partial(storage.measure, open_files=False))
        self.free_at_start, self.is_running = self._watcher.read_free_space(), True
        failure = None
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._watcher.keep_checking)
                with self._scope:
                    try:
                        yield
                    except Exception as error:  # perhaps from a write that the disk refused
                        failure = error
                tasks.cancel_scope.cancel()
            if not self.verdict:
                await self._watcher.check_at_end(self)
        finally:
            self.is_running = False
        if self.verdict:
            raise OutOfDisk(self.verdict)
        if failure:
            raise failure

    def remove_bulk(self, first_sizes: Mapping[str, int]) -> list[str]:
        """Delete the workspace's files that ended the sandbox, and return their paths.

        These are the new files of each group that holds a twentieth of what it wrote, and any file
        of `first_sizes` that has grown by half of that total.
        """
        assert self._storage
        # It went on writing for a moment after the last walk.
        groups = self._storage.measure(open_files=False).since(self._at_start)
        total = max(self._total, groups.size, BLOCK)
        bulk = {key for key, group in groups.items() if group.size >= total / 20}

        def is_bulk(path: str, size: int) -> bool:
            if path in first_sizes:
                return size - first_sizes[path] > total / 2 + BLOCK
            return group_key(path, size) in bulk

        return self._storage.remove(is_bulk)

    @property
    def headroom(self) -> float:
        """The bytes left below its limit, if all that the disk has lost was its doing."""
        return self.limit - self._total - self.unexplained

    async def walk(self, *, open_files: bool = True) -> None:
        """Measure the sandbox, and end it if it has passed its limit."""
        assert self._storage
        before = self.unexplained
        found = await to_thread.run_sync(partial(self._storage.measure, open_files=open_files))
        if self.verdict or not self.is_running:
            return
        self._groups = found.since(self._at_start)
        self.written = Space(max(self._groups.size, 0), max(self._groups.files, 0))
        self.unexplained, self.walked_at = max(self.unexplained - before, 0), time.monotonic()
        if self._total > self.limit:
            self.end(f"more than {self._setting} allows ({size_text(int(self.limit))})")

    def end(self, cause: str) -> None:
        groups = list(self._groups.values())
        if self._storage and (size := self._storage.in_memory()):
            groups.append(FileGroup("/tmp and /dev/shm", size, size))
        self.verdict = f"wrote {size_text(self._total)}, {cause}. Largest: {name_largest(groups)}"
        self._scope.cancel()

    @property
    def _total(self) -> int:
        return int(self.written.size) + (self._storage.in_memory() if self._storage else 0)


class DiskWatcher:
    """Watches the sandboxes that share a scratch folder."""

    def __init__(self, scratch: Path) -> None:
        self.times_full = 0  # readings that found the disk full
        self._times_relieved = 0  # sandboxes ended for filling it
        self._scratch = scratch
        self._watches: list[DiskWatch] = []
        self._free = free_space(scratch)
        disk = os.statvfs(scratch)
        whole = Space(disk.f_blocks * disk.f_frsize, disk.f_files)
        bounds = zip(whole, _LEAST_MARGIN, _MOST_MARGIN, strict=True)
        self._margin = Space(*(min(max(each / 10, least), most) for each, least, most in bounds))
        self._checking = anyio.Lock()
        self._relieving = anyio.Lock()
        self._next_routine_walk = 0.0

    @asynccontextmanager
    async def watch(self, limit: int | None = None, setting: str = "") -> AsyncIterator[DiskWatch]:
        """Yield a watch for a sandbox whose workspace is made and removed within the block.

        `setting` names the `limit`. Without a limit, only filling the disk ends the sandbox.
        """
        watch, relieved = DiskWatch(self, limit or math.inf, setting), self._times_relieved
        self._watches.append(watch)
        try:
            try:
                yield watch
            finally:
                self._watches.remove(watch)
        except OSError as error:
            if error.errno == errno.ENOSPC:
                was_full = is_full(self._scratch)
                if await self.wait_for_room() and (was_full or self._times_relieved > relieved):
                    raise SandboxError("another sandbox filled the disk for a moment") from error
            raise

    async def wait_for_room(self) -> bool:
        """Wait while the disk is full and a sandbox may be the cause. Return if there is room."""
        deadline = time.monotonic() + _GRACE
        while _is_below(self.read_free_space(), _FULL_BELOW):
            if self._relieving.locked() or self._is_freeing:
                deadline = time.monotonic() + _GRACE
            elif time.monotonic() > deadline:
                return False
            await anyio.sleep(_SHORTEST_PAUSE)
        return True

    def read_free_space(self) -> Space:
        """Return the free space, and tell each watch how much has gone since the last reading."""
        before, self._free = self._free, free_space(self._scratch)
        files = max(before.files - self._free.files, 0)
        if lost := max(before.size - self._free.size, files * BLOCK):
            for watch in self._running:
                watch.unexplained += lost
        self.times_full += _is_below(self._free, _FULL_BELOW)
        return self._free

    async def keep_checking(self) -> None:
        """Check every sandbox until cancelled. Each has a task here, and one of those works."""
        async with self._checking:
            while True:
                headroom = [watch.headroom for watch in self._running]
                least = min([self._free.size - self._margin.size, *headroom])
                await anyio.sleep(
                    min(max(least / _FASTEST_WRITES, _SHORTEST_PAUSE), _LONGEST_PAUSE)
                )
                started = time.monotonic()
                await self._relieve()
                for watch in self._running:
                    if watch.headroom < 0:
                        await watch.walk()
                await anyio.sleep(time.monotonic() - started)  # leave time for other work
                await self._walk_routinely()

    async def check_at_end(self, watch: DiskWatch) -> None:
        """Check a sandbox that has finished, perhaps too quickly for any other check."""
        await self._relieve()
        if watch.limit < math.inf and not watch.verdict:
            await watch.walk(open_files=False)

    async def _walk_routinely(self) -> None:
        """Walk one sandbox now and then, since space freed elsewhere can hide its writes."""
        started = time.monotonic()
        if started < self._next_routine_walk:
            return
        due = [
            watch
            for watch in self._running
            if watch.limit < math.inf and started - watch.walked_at > _ROUTINE_PAUSE
        ]
        if due:
            await min(due, key=lambda watch: watch.walked_at).walk()
            self._next_routine_walk = started + 200 * (time.monotonic() - started)

    async def _relieve(self) -> None:
        """End the sandbox that has written most, if the disk is nearly full by sandboxes' doing."""
        if not _is_below(self.read_free_space(), self._margin):
            return
        async with self._relieving:
            if self._is_freeing or not self._may_have_a_filler():
                return
            for watch in self._running:
                if watch.unexplained >= _FULL_BELOW.size / 4:
                    await watch.walk()
            if not self._is_freeing and (filler := self._filler()):
                self._times_relieved += 1
                setting = " before it reached workers.disk" if filler.limit < math.inf else ""
                filler.end(f"which filled the scratch disk{setting}")

    def _may_have_a_filler(self) -> bool:
        """Return whether walks could find one, which spares them on a disk that is always short."""
        lost = max((watch.unexplained for watch in self._running), default=0)
        size = sum(watch.written.size for watch in self._running) + lost
        short_of_files = self._free.files < self._margin.files
        return size >= (self._margin.files * BLOCK if short_of_files else self._margin.size)

    def _filler(self) -> DiskWatch | None:
        """Return the sandbox to end, or None if there is room or something else has taken it."""
        running = self._running
        for kind, free in enumerate(self.read_free_space()):
            if running and free < self._margin[kind]:
                written = [watch.written[kind] for watch in running]
                most = running[written.index(max(written))]
                lost = most.free_at_start[kind] - free
                if sum(written) >= max(self._margin[kind], lost / 3):
                    return most
        return None

    @property
    def _running(self) -> list[DiskWatch]:
        return [watch for watch in self._watches if watch.is_running and not watch.verdict]

    @property
    def _is_freeing(self) -> bool:
        """Whether a sandbox has been ended whose folders are not yet removed."""
        return any(watch.verdict for watch in self._watches)
