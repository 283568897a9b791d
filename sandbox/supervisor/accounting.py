"""Add up the wall time, processor time and instructions that a sandbox's processes use."""

from __future__ import annotations

import os
import resource
import time

from . import frames
from .counters import TASK_CLOCK, KernelCounter
from .processes import ProcessStat

_TICK = 1 / os.sysconf("SC_CLK_TCK")
CPUCLOCK_SCHED = 2  # linux/posix-timers_types.h


class Account:
    """What a sandbox has used since the last reading. Its clock runs from `start` to `stop`."""

    def __init__(self, own_cgroup: bool) -> None:
        self.cpu = ProcessorTime(own_cgroup)
        self._started: float | None = None
        self._counter: KernelCounter | None = None
        self._seconds = 0.0
        self._cpu_now = self._cpu_at_reading = 0.0
        self._count = frames.NOT_COUNTED

    def count(self, event: tuple[int, int]) -> None:
        """Count this event in the commands that start before the next `stop`."""
        self._counter = KernelCounter(event)

    def start(self) -> None:
        self._started = time.monotonic()

    def stop(self, found: list[ProcessStat]) -> None:
        """Stop the clock. `found` are all the processes, which must be stopped already."""
        if self._started is not None:
            self._seconds += time.monotonic() - self._started
            self._started = None
        self._cpu_now = max(self._cpu_now, self.cpu.total(found))
        if self._counter:
            count = self._counter.read()
            self._count = frames.NOT_COUNTED if count is None else count
            self._counter.close()
            self._counter = None

    def reading(self) -> bytes:
        """Return a `frames.USAGE`, and begin again from nothing."""
        usage = frames.USAGE.pack(self._seconds, self._cpu_now - self._cpu_at_reading, self._count)
        self._seconds, self._cpu_at_reading, self._count = 0.0, self._cpu_now, frames.NOT_COUNTED
        return usage


class ProcessorTime:
    """The processor time of all of the supervisor's descendants, living or not.

    The kernel adds a process's time to its parent's only if the parent waits for it, so one that
    ignores SIGCHLD makes its children's time vanish. A container's cgroup and a perf counter miss
    none of that. Where there is neither, a process counts for what it had used when last seen.
    Each of these is a lower bound, so the highest holds.
    """

    def __init__(self, own_cgroup: bool) -> None:
        self._last_seen: dict[int, int] = {}  # each process's own ticks, by pid
        self._ticks_of_vanished = 0
        self._cgroup_at_start = _cgroup_seconds() if own_cgroup and _is_alone() else None
        try:
            self._task_clock: KernelCounter | None = KernelCounter(TASK_CLOCK)
        except OSError:
            self._task_clock = None

    def observe(self, found: list[ProcessStat]) -> None:
        """Note what each process has used, in case it vanishes before the next look."""
        seen = {each.pid: each.own_ticks for each in found}
        for pid, ticks in self._last_seen.items():
            # A scan can miss a living process while its parent exits.
            if pid not in seen and os.path.exists(f"/proc/{pid}"):
                seen[pid] = ticks
            elif pid not in seen:
                self._ticks_of_vanished += ticks
        self._last_seen = seen

    def total(self, found: list[ProcessStat]) -> float:
        """Return the seconds so far, given all the processes that have not been reaped."""
        self.observe(found)
        reaped = _seconds_of(resource.RUSAGE_CHILDREN) + _TICK * sum(p.reaped_ticks for p in found)
        totals = [sum(map(_own_seconds, found)) + max(reaped, _TICK * self._ticks_of_vanished)]
        if self._task_clock:
            totals.append((self._task_clock.read() or 0) / 1e9)
        if self._cgroup_at_start is not None:
            totals.append((_cgroup_seconds() or 0) - self._cgroup_at_start)
        return max(totals)


def _own_seconds(process: ProcessStat) -> float:
    """Read a process's own clock, as clock_getcpuclockid(3) names it, which is finer than ticks."""
    try:
        return time.clock_gettime(~process.pid << 3 | CPUCLOCK_SCHED)
    except OSError:
        return _TICK * process.own_ticks


def _seconds_of(who: int) -> float:
    usage = resource.getrusage(who)
    return usage.ru_utime + usage.ru_stime


def _read_cgroup(name: str) -> list[bytes]:
    try:
        with open(f"/sys/fs/cgroup/{name}", "rb", buffering=0) as file:
            return file.read(8192).split()
    except OSError:
        return []


def _is_alone() -> bool:
    """Return whether the cgroup in view is this container's. Some engines show the machine's."""
    return (_read_cgroup("cgroup.procs") or _read_cgroup("cpuacct/cgroup.procs")) == [b"1"]


def _cgroup_seconds() -> float | None:
    """Return the processor time of this container's cgroup, less the supervisor's own."""
    own = time.process_time()  # first, since it brings the cgroup's figure up to date
    words = _read_cgroup("cpu.stat")
    if b"usage_usec" in words:  # cgroup v2
        return int(words[words.index(b"usage_usec") + 1]) / 1e6 - own
    words = _read_cgroup("cpuacct/cpuacct.usage")
    return int(words[0]) / 1e9 - own if words else None
