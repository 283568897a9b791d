"""Find, measure, stop and kill the supervisor's descendants."""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal as signal
else:
    import _signal as signal  # `signal` imports `enum`, which costs a third of the launch

# Linux ignores this limit, but children inherit it and anyone can read it. So it serves as a mark
# that says which command a process came from, however it has detached itself since.
RLIMIT_LOCKS = 10
MARKS_PER_SANDBOX = 1 << 31

LINUX = sys.platform == "linux"
_PAGE = os.sysconf("SC_PAGE_SIZE")
_SIGNAL_TIMEOUT = 2.0  # seconds; a process stuck in the kernel gets its signal when it comes out


def _read_proc(pid: int, name: str) -> bytes:
    """Read `/proc/PID/NAME`, or return nothing if the process has gone or the file is private."""
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.read(8192)
    except OSError:
        return b""


def mark_of(pid: int) -> int:
    """Return the mark that a process inherited from its command, or -1."""
    words = _read_proc(pid, "limits").partition(b"Max file locks")[2].split()
    return int(words[1]) if words and words[1].isdigit() else -1


def oom_kills() -> int:
    """Return how many processes of this container's cgroup the kernel has killed for memory."""
    for name in ("memory.events", "memory/memory.oom_control"):  # cgroup v2, v1
        try:
            with open(f"/sys/fs/cgroup/{name}", "rb", buffering=0) as file:
                words = file.read(8192).partition(b"\noom_kill ")[2].split()
        except OSError:
            continue
        return int(words[0]) if words else 0
    return 0


def send_signal(pid: int, number: int) -> None:
    """Signal a process, unless it has gone or is out of reach."""
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.kill(pid, number)
    except (ProcessLookupError, PermissionError):
        pass


def ignore_termination_signals() -> None:
    """Survive SIGINT, SIGTERM and SIGHUP.

    A batch system signals every process of a job, but the host decides when sandboxes end.
    """
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Pid 1 gets only the signals that it has a handler for.
        signal.signal(number, signal.SIG_DFL if os.getpid() == 1 else lambda *_: None)


def pipe_woken_by(number: int) -> int:
    """Return a descriptor that becomes readable when the signal `number` arrives."""
    woken, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    signal.signal(number, lambda *_: None)
    return woken


class ProcessStat:
    """One reading of `/proc/PID/stat`."""

    def __init__(self, pid: int, line: bytes) -> None:
        fields = line.rpartition(b")")[2].split()
        self.pid = pid
        self.parent = int(fields[1])
        self.user_ticks = int(fields[11]) + int(fields[13])  # its own and its reaped children's
        self.own_ticks = int(fields[11]) + int(fields[12])  # in user and kernel mode
        self.reaped_ticks = int(fields[13]) + int(fields[14])
        self.threads = max(1, int(fields[17]))
        self.resident = int(fields[21]) * _PAGE
        self.awake = fields[0] in b"RS"
        self.dead = fields[0] in b"ZX" and self.threads == 1
        if fields[0] == b"Z" and self.threads > 1:
            self.resident = _resident_of_threads(pid)

    def proportional(self) -> int:
        """Return resident memory with shared pages divided among their users. This is slow."""
        words = _read_proc(self.pid, "smaps_rollup").partition(b"\nPss:")[2].split()
        return int(words[0]) * 1024 if words else self.resident


def _resident_of_threads(pid: int) -> int:
    """Return the resident memory of a process whose first thread has exited.

    Such a process reports its memory only through its other threads.
    """
    try:
        readings = [_read_proc(pid, f"task/{tid}/statm") for tid in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return 0
    return max((int(each.split()[1]) * _PAGE for each in readings if each), default=0)


def _status(pid: int) -> ProcessStat | None:
    line = _read_proc(pid, "stat")
    return ProcessStat(pid, line) if line else None


class Descendants:
    """Every process that the supervisor's commands have started.

    Orphans stay among them, since the supervisor is pid 1 or a subreaper. Without Linux's /proc
    only the commands' process groups are known, and nothing is measured.
    """

    def __init__(self) -> None:
        self._own_pid = os.getpid()
        self._unrelated: set[tuple[str, int]] = set()  # the inode tells a reused pid apart
        self._missed = False  # one vanished during the last scan, and may have left a child
        self.groups: set[int] = set()

    def scan(self) -> list[ProcessStat]:
        """Return a reading of each descendant."""
        if not LINUX:
            return []
        with os.scandir("/proc") as entries:
            listed = {(entry.name, entry.inode()) for entry in entries if entry.name.isdigit()}
        self._unrelated &= listed
        self._missed = False
        ours = {self._own_pid: True, 0: False}
        ours.update((int(name), False) for name, _ in self._unrelated)
        found = []
        for key in listed - self._unrelated:
            status = _status(int(key[0]))
            descends = self._descends(status, ours) if status else None
            if status is None or descends is None:
                self._missed = True
            elif not descends:
                self._unrelated.add(key)
            elif status.pid != self._own_pid:
                found.append(status)
        return found

    def _descends(self, status: ProcessStat, ours: dict[int, bool]) -> bool | None:
        """Return whether a process is a descendant, or None if an ancestor exited meanwhile."""
        if self._own_pid == 1:
            return True
        chain = [status.pid]
        while chain[-1] not in ours:
            chain.append(status.parent)
            if status.parent not in ours:
                parent = _status(status.parent)
                if parent is None:
                    # With /proc mounted `hidepid`, other users' processes exist unseen.
                    again = _status(status.pid)
                    return False if again and again.parent == status.parent else None
                status = parent
        ours.update(dict.fromkeys(chain, ours[chain[-1]]))
        return ours[chain[0]]

    def stop(self) -> list[ProcessStat]:
        """Send SIGSTOP until a scan finds none new and none awake, so no fork slips through."""
        self._broadcast(signal.SIGSTOP)
        stopped: set[int] = set()
        started = time.monotonic()
        while True:
            found = self.scan()
            waited = time.monotonic() - started
            pending = [each.pid for each in found if each.awake or each.pid not in stopped]
            if not (pending or self._missed) or waited > _SIGNAL_TIMEOUT:
                return found
            for pid in pending:
                send_signal(pid, signal.SIGSTOP)
            if stopped:
                time.sleep(min(waited / 4, 0.005))  # they must be scheduled in order to stop
            stopped.update(pending)

    def resume(self, found: list[ProcessStat]) -> None:
        self._broadcast(signal.SIGCONT)
        for each in found:
            send_signal(each.pid, signal.SIGCONT)

    def kill(self, mark: int | None = None) -> None:
        """Kill the descendants that have this mark, or all of them."""
        if mark is None:
            self._broadcast(signal.SIGKILL)
        deadline = time.monotonic() + _SIGNAL_TIMEOUT
        seen: set[int] = set()
        while time.monotonic() < deadline:
            found = [each for each in self.scan() if mark is None or mark_of(each.pid) == mark]
            pending = [each.pid for each in found if not each.dead or each.pid not in seen]
            if not (pending or self._missed):
                return
            for pid in pending:
                send_signal(pid, signal.SIGKILL)
            seen.update(pending)
            time.sleep(0.0005)

    def kill_and_reap_namespace(self) -> None:
        """Kill and reap every other process, without a scan. Only pid 1 may call this."""
        self._broadcast(signal.SIGKILL)
        try:
            while True:
                os.wait()
        except ChildProcessError:
            pass

    def _broadcast(self, number: int) -> None:
        if self._own_pid == 1:
            send_signal(-1, number)  # everything else in this pid namespace, at once
        elif not LINUX:
            for group in self.groups:
                send_signal(-group, number)
