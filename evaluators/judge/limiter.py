"""The limiter decides when an evaluation may run, and gives it its share of the machine."""

import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

import anyio

from evaluators.environment.environment import Environment
from evaluators.task import Task
from sandbox.base import Gpu


class EvaluationSlot:
    """One running evaluation's GPUs and clock."""

    def __init__(
        self, gpus: Sequence[Gpu], pause_agents: Callable[[], AbstractAsyncContextManager[object]]
    ) -> None:
        self.gpus = gpus
        self._pause_agents = pause_agents
        self._started = time.monotonic()
        self._waited = 0.0

    @property
    def seconds(self) -> float:
        """The evaluation's time so far, without the time that it spent waiting."""
        return time.monotonic() - self._started - self._waited

    @asynccontextmanager
    async def measuring(self) -> AsyncIterator[None]:
        """Keep agents paused while the judge runs, if the task is `exclusive`."""
        asked = time.monotonic()
        async with self._pause_agents():
            self._waited += time.monotonic() - asked
            yield


class EvaluationLimiter:
    """A limit of `evaluator.concurrency` on the evaluations that run at once."""

    def __init__(self, task: Task, environment: Environment) -> None:
        self._settings = task.spec.evaluator
        self._environment = environment
        self._running = anyio.Semaphore(self._settings.concurrency, fast_acquire=True)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[EvaluationSlot]:
        """Wait for a free slot and for the GPUs that the task needs, and hold both."""
        settings, environment = self._settings, self._environment
        pause = environment.exclusive_access.pause_agents if settings.exclusive else nullcontext
        async with self._running, environment.gpus.for_evaluation(settings.gpus) as gpus:
            yield EvaluationSlot(gpus, pause)
