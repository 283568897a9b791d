"""Evaluations take turns. Where it can disturb nothing, the next ones' sandboxes start early."""

import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

import anyio

from evaluators.environment.environment import Environment
from evaluators.machine.hardware_id import usable_cores
from evaluators.task import Task
from sandbox.base import Gpu

_MOST_AHEAD = 2  # evaluations that open or close their sandboxes while others are measured


class EvaluationSlot:
    """Leave for one evaluation to open sandboxes. The task's code runs only in `measuring`."""

    def __init__(
        self, gpus: Sequence[Gpu], turn: Callable[[], AbstractAsyncContextManager[object]]
    ) -> None:
        self.gpus = gpus
        self._turn = turn
        self._started = time.monotonic()
        self._waited = 0.0

    @property
    def seconds(self) -> float:
        """So far, without the waiting."""
        return time.monotonic() - self._started - self._waited

    @asynccontextmanager
    async def measuring(self) -> AsyncIterator[None]:
        asked = time.monotonic()
        async with self._turn():
            self._waited += time.monotonic() - asked
            yield


class EvaluationLimiter:
    def __init__(self, task: Task, environment: Environment) -> None:
        self._settings = task.spec.evaluator
        self._environment = environment
        self._turns = anyio.Semaphore(self._settings.concurrency, fast_acquire=True)
        # Each starts two interpreters. Short of cores, an early start only slows those before it.
        spare = usable_cores() // 2 - self._settings.concurrency
        admitted = self._settings.concurrency + min(max(spare, 0), _MOST_AHEAD)
        self._admitted = anyio.Semaphore(admitted, fast_acquire=True)

    @asynccontextmanager
    async def admission(self) -> AsyncIterator[EvaluationSlot]:
        settings = self._settings
        # A timing needs quiet, and a build or a sandbox with GPUs needs the turn's resources.
        if settings.noisy or settings.exclusive or settings.build or settings.gpus:
            quiet = (
                self._environment.exclusive_access.pause_agents
                if settings.exclusive
                else nullcontext
            )
            async with self._turn() as gpus:
                yield EvaluationSlot(gpus, quiet)
        else:
            async with self._admitted:
                yield EvaluationSlot((), self._turn)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[Sequence[Gpu]]:
        async with self._turns, self._environment.gpus.for_evaluation(self._settings.gpus) as gpus:
            yield gpus
