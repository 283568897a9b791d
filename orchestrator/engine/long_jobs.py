"""Keeps the terminal informed of work that gives no result for a long time, such as a duel."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import structlog

EVENT = "still working"  # of the log's lines; the live panel shows the jobs themselves
FIRST_LINE_SECONDS = 3.0
_MOST_SILENT_SECONDS = 60.0
log = structlog.get_logger()


@dataclass(eq=False)
class LongJob:
    """A piece of work under way. Whoever does it keeps `stage` up to date."""

    name: str
    stage: str = ""
    began: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    def describe(self) -> str:
        return f"{self.name}: {self.stage}" if self.stage else self.name


class LongJobs:
    """The jobs that are under way in one run."""

    def __init__(self) -> None:
        self.current: list[LongJob] = []

    @contextmanager
    def track(self, name: str) -> Iterator[LongJob]:
        """List a job while the block lasts, and log its stage at growing intervals.

        A timer writes the lines, since one measurement may itself take hours.
        """
        job, loop = LongJob(name), asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def write_line() -> None:
            nonlocal timer
            log.info(EVENT, on=job.describe(), seconds=round(job.seconds))
            timer = loop.call_later(min(2 * job.seconds, _MOST_SILENT_SECONDS), write_line)

        timer = loop.call_later(FIRST_LINE_SECONDS, write_line)
        self.current.append(job)
        try:
            yield job
        finally:
            self.current.remove(job)
            timer.cancel()
