"""Notice when the machine slept or this process was stopped."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

SHORTEST_STOP = 1.0  # seconds; a shorter gap may be an ordinary delay
_TICK_SECONDS = 0.1


class Gap(NamedTuple):
    """Seconds in which this process could not run."""

    stopped: float = 0.0  # by SIGSTOP or a frozen cgroup or VM; time-outs count these
    slept: float = 0.0  # with the machine suspended; time-outs leave these out


@contextmanager
def watch_for_stops(report: Callable[[Gap], None]) -> Iterator[None]:
    """Call `report` for each gap in the event loop's ticks during the block.

    After a gap, the report comes before the time-outs that were due later than the next tick.
    """
    loop, last = asyncio.get_running_loop(), _Clocks.now()
    timer: asyncio.TimerHandle

    def look() -> None:
        nonlocal last
        before, last = last, _Clocks.now()
        if any(gap := last.gap_since(before)):
            report(gap)

    def tick() -> None:
        nonlocal timer
        timer = loop.call_later(_TICK_SECONDS, tick)
        look()

    timer = loop.call_later(_TICK_SECONDS, tick)
    try:
        yield
    finally:
        timer.cancel()
        look()


class _Clocks(NamedTuple):
    awake: float
    with_sleep: float
    busy: float  # computing, or waiting for a processor

    @classmethod
    def now(cls) -> "_Clocks":
        busy = time.process_time() + _seconds_in_run_queue()
        return cls(time.monotonic(), _clock_with_sleep(), busy)

    def gap_since(self, earlier: "_Clocks") -> Gap:
        awake = self.awake - earlier.awake
        stopped = awake - (self.busy - earlier.busy)
        slept = self.with_sleep - earlier.with_sleep - awake
        return Gap(*(seconds if seconds >= SHORTEST_STOP else 0.0 for seconds in (stopped, slept)))


def _clock_with_sleep() -> float:
    clock = getattr(time, "CLOCK_BOOTTIME", None)
    return time.time() if clock is None else time.clock_gettime(clock)


def _seconds_in_run_queue() -> float:
    """Return how long this thread has waited for a processor, or 0 if the kernel does not say."""
    try:
        return int(Path("/proc/thread-self/schedstat").read_bytes().split()[1]) / 1e9
    except (OSError, IndexError, ValueError):
        return 0.0
