"""Have the kernel count what the supervisor's commands do. See perf_event_open(2)."""

from __future__ import annotations

import os
import struct

from . import syscalls
from .processes import LINUX

# linux/perf_event.h. An event is a type and a config.
INSTRUCTIONS = (0, 1)  # PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS
TASK_CLOCK = (1, 1)  # PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK; in nanoseconds
PERF_FORMAT_TOTAL_TIME_ENABLED, PERF_FORMAT_TOTAL_TIME_RUNNING = 1, 2
PERF_FLAG_FD_CLOEXEC = 8
_DISABLED, _INHERIT, _EXCLUDE_KERNEL, _EXCLUDE_HV = 1 << 0, 1 << 1, 1 << 5, 1 << 6
_ENABLE_ON_EXEC = 1 << 12

# The first version of struct perf_event_attr: type, size, config, read_format and the bit fields.
_ATTRIBUTES = struct.Struct("=IIQ16xQQ16x")
_READING = struct.Struct("=QQQ")  # the count, and the time for which it was enabled and running
_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}


class KernelCounter:
    """A count over the commands that start from now on, and over all their descendants.

    It is off in the supervisor. Each fork inherits it, and turns it on by starting a program.
    """

    def __init__(self, event: tuple[int, int]) -> None:
        """Open the counter, or raise OSError if the kernel gives none."""
        self._fd = _open(event, _DISABLED | _INHERIT | _ENABLE_ON_EXEC)

    def read(self) -> int | None:
        """Return the count, or None if other users of the hardware kept it from counting."""
        count, enabled, running = _READING.unpack(os.read(self._fd, _READING.size))
        return count if running >= 0.999 * enabled else None

    def close(self) -> None:
        os.close(self._fd)


def can_count(event: tuple[int, int]) -> bool:
    """Return whether this event is counted. Some virtual machines give a counter that stays 0."""
    try:
        fd = _open(event, 0)
    except OSError:
        return False
    count: int = _READING.unpack(os.read(fd, _READING.size))[0]
    os.close(fd)
    return count > 0


def _open(event: tuple[int, int], flags: int) -> int:
    number = _PERF_EVENT_OPEN.get(os.uname().machine)
    if not LINUX or number is None:
        raise OSError("this system has no perf_event_open")
    kind, config = event
    times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING
    flags |= _EXCLUDE_KERNEL | _EXCLUDE_HV  # which is all that an ordinary user may ask for
    attributes = _ATTRIBUTES.pack(kind, _ATTRIBUTES.size, config, times, flags)
    this_process, any_cpu, no_group = 0, -1, -1
    return syscalls.syscall(
        number, attributes, this_process, any_cpu, no_group, PERF_FLAG_FD_CLOEXEC
    )
