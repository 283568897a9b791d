"""This module shares one machine's GPUs between a run's Workers and its evaluations."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

import anyio

from evaluators.errors import InputError
from evaluators.machine.slots import slot
from sandbox.base import Gpu, SandboxBackend, SandboxUnavailable
from sandbox.directories import spare_uids
from sandbox.gpus import find_gpus, require_nodes


class GpuPool:
    """The GPUs that a run's Workers and evaluations take and give back.

    Nobody holds some GPUs while waiting for more, and a Worker that waits for the judge lends its
    own to evaluations. So an evaluation only ever waits for work that is going on.
    """

    def __init__(self, gpus: Sequence[Gpu] = ()) -> None:
        self._gpus = list(gpus)
        self._with_workers: set[Gpu] = set()
        self._lent: set[Gpu] = set()
        self._with_evaluations: set[Gpu] = set()
        self._workers_queue, self._evaluations_queue = anyio.Lock(), anyio.Lock()
        self._changed: anyio.Event | None = None

    @property
    def all(self) -> Sequence[Gpu]:
        """The GPUs that `require` has found."""
        return self._gpus

    async def require(self, count: int, key: str, backend: SandboxBackend) -> None:
        """Find at least `count` GPUs, or raise an InputError that names the setting `key`.

        This must be called before anything asks for that many.
        """
        if count <= len(self._gpus):
            return
        try:
            found = await anyio.to_thread.run_sync(find_gpus)
            if not backend.image:  # Docker's runtime makes the nodes itself
                require_nodes(found, for_any_user=spare_uids() is not None)
        except SandboxUnavailable as error:
            raise InputError(f"{key} is {count}, but {error}") from None
        if count > len(found):
            raise InputError(
                f"{key} is {count}, but the GPUs that nvidia-smi lists and CUDA_VISIBLE_DEVICES "
                f"allows number {len(found)}"
            )
        self._gpus = found

    @asynccontextmanager
    async def for_evaluation(self, count: int) -> AsyncIterator[Sequence[Gpu]]:
        """Wait for `count` GPUs and for any slot shared between processes, and hold them."""

        def available() -> list[Gpu]:
            taken = self._with_evaluations | (self._with_workers - self._lent)
            # Lent ones last: their Workers' processes may hold memory on them.
            return sorted(self._all_but(taken), key=self._lent.__contains__)

        gpus = await self._take(count, available, self._evaluations_queue, self._with_evaluations)
        try:
            async with slot("evaluations"):  # last, so that a slot's holder never waits
                yield gpus
        finally:
            self._with_evaluations.difference_update(gpus)
            self._notify()

    @asynccontextmanager
    async def for_worker(self, count: int) -> AsyncIterator[Sequence[Gpu]]:
        """Wait for `count` GPUs, behind any waiting evaluation, and hold them."""

        def available() -> list[Gpu]:
            if self._evaluations_queue.locked():  # finished work goes first
                return []
            return self._all_but(self._with_workers | self._with_evaluations)

        gpus = await self._take(count, available, self._workers_queue, self._with_workers)
        try:
            yield gpus
        finally:
            self._with_workers.difference_update(gpus)
            self._notify()

    @asynccontextmanager
    async def lending(self, gpus: Sequence[Gpu]) -> AsyncIterator[None]:
        """Lend a waiting Worker's GPUs to evaluations only. The block ends once they are back."""
        self._lent.update(gpus)
        self._notify()
        try:
            yield
        finally:
            self._lent.difference_update(gpus)
        await self._until(lambda: self._with_evaluations.isdisjoint(gpus))

    async def _take(
        self, count: int, available: Callable[[], list[Gpu]], queue: anyio.Lock, held: set[Gpu]
    ) -> list[Gpu]:
        if not count:
            return []
        assert count <= len(self._gpus), "`require` comes first"
        try:
            async with queue:
                await self._until(lambda: len(available()) >= count)
                gpus = available()[:count]
                held.update(gpus)
                return gpus
        finally:
            self._notify()

    def _all_but(self, taken: set[Gpu]) -> list[Gpu]:
        return [gpu for gpu in self._gpus if gpu not in taken]

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed = self._changed or anyio.Event()
            await self._changed.wait()

    def _notify(self) -> None:
        if self._changed:
            self._changed.set()
            self._changed = None
