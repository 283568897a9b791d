"""This plugin has Dask's scheduler count the resources that are free, for sla's tasks alone.

By itself, the scheduler compares a task's needs with all that a worker has. It then leaves a trial
waiting on a full worker beside an idle one, and work stealing, which counts threads, does not move
it. With the plugin, a task waits on the scheduler until some worker has room, where `adapt()` sees
it too. The queue, its order and the choice of a worker are still Dask's.
"""

from collections.abc import Iterable
from typing import Any

from distributed import Scheduler, SchedulerPlugin
from distributed.scheduler import TaskState
from packaging.specifiers import SpecifierSet

PREFIX = "sla-"  # of the resources that are counted in this way
# The plugin writes to the scheduler's own tables, and Dask would only log its errors.
DASK_VERSIONS = SpecifierSet(">=2026.8,<2026.12")


class FreeResources(SchedulerPlugin):
    """Keeps the scheduler's table of resources at the amounts that no task holds."""

    name = "sla-free-resources"
    idempotent = True  # runs share it

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def transition(self, key: Any, start: str, finish: str, *args: Any, **kwargs: Any) -> None:
        if finish != "waiting" and "processing" not in (start, finish):
            return
        if names := _counted_resources([self._scheduler.tasks[key]]):
            self._recount(names)
            if start == "processing":
                self._scheduler.loop.add_callback(self._retry_waiting, kwargs["stimulus_id"])

    def _recount(self, names: set[str]) -> None:
        # Not from `used_resources`, which Dask resets whenever a worker's resources are set.
        for worker in self._scheduler.workers.values():
            held = [task.resource_restrictions or {} for task in worker.processing]
            for name in names & worker.resources.keys():
                free = worker.resources[name] - sum(each.get(name, 0) for each in held)
                self._scheduler.resources[name][worker.address] = free

    def _retry_waiting(self, stimulus_id: str) -> None:
        scheduler = self._scheduler
        waiting = [task for task in scheduler.unrunnable if _counted_resources([task])]
        self._recount(_counted_resources(waiting))
        waiting.sort(key=lambda task: task.priority or (), reverse=True)  # Dask starts at the end
        scheduler.transitions({task.key: "processing" for task in waiting}, stimulus_id)


def _counted_resources(tasks: Iterable[TaskState]) -> set[str]:
    names = (name for task in tasks for name in task.resource_restrictions or ())
    return {name for name in names if name.startswith(PREFIX)}
