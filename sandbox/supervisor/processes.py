"""Finding, measuring, stopping and killing the supervisor's descendants."""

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
_PATIENCE = 2.0  # seconds; a process stuck in the kernel obeys its signal when it comes out


def _read(pid: int, name: str) -> bytes:
    """Empty if the process has gone or keeps this file to itself."""
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.read(8192)
    except OSError:
        return b""


def mark_of(pid: int) -> int:
    words = _read(pid, "limits").partition(b"Max file locks")[2].split()
    return int(words[1]) if words and words[1].isdigit() else -1


def memory_kills() -> int:
    """How many processes of this container's cgroup the kernel has killed for memory."""
    for name in ("memory.events", "memory/memory.oom_control"):  # cgroup v2, v1
        try:
            with open(f"/sys/fs/cgroup/{name}", "rb", buffering=0) as file:
                words = file.read(8192).partition(b"\noom_kill ")[2].split()
        except OSError:
            continue
        return int(words[0]) if words else 0
    return 0


def send(pid: int, number: int) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.kill(pid, number)
    except (ProcessLookupError, PermissionError):
        pass


def outlast_signals() -> None:
    """A batch system signals every process of a job. The daemon decides when sandboxes end."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Pid 1 gets only the signals that it has a handler for.
        signal.signal(number, signal.SIG_DFL if os.getpid() == 1 else lambda *_: None)


def pipe_woken_by(number: int) -> int:
    woken, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    signal.signal(number, lambda *_: None)
    return woken


class Status:
    """One reading of `/proc/PID/stat`."""

    def __init__(self, pid: int, line: bytes) -> None:
        fields = line.rpartition(b")")[2].split()
        self.pid = pid
        self.parent = int(fields[1])
        self.user_ticks = int(fields[11]) + int(fields[13])  # its own and its reaped children's
        self.threads = max(1, int(fields[17]))
        self.resident = int(fields[21]) * _PAGE
        self.awake = fields[0] in b"RS"
        self.dead = fields[0] in b"ZX" and self.threads == 1
        if fields[0] == b"Z" and self.threads > 1:
            self.resident = _resident_of_threads(pid)

    def proportional(self) -> int:
        """Resident memory with shared pages divided among their users. Slow to read."""
        words = _read(self.pid, "smaps_rollup").partition(b"\nPss:")[2].split()
        return int(words[0]) * 1024 if words else self.resident


def _resident_of_threads(pid: int) -> int:
    """A process whose first thread has exited reports its memory only through the others."""
    try:
        readings = [_read(pid, f"task/{tid}/statm") for tid in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return 0
    return max((int(each.split()[1]) * _PAGE for each in readings if each), default=0)


def _status(pid: int) -> Status | None:
    line = _read(pid, "stat")
    return Status(pid, line) if line else None


class Descendants:
    """Orphans stay among them, since the supervisor is pid 1 or a subreaper.

    Without Linux's /proc only the commands' process groups are known, and nothing is measured.
    """

    def __init__(self) -> None:
        self._me = os.getpid()
        self._strangers: set[tuple[str, int]] = set()  # the inode tells a reused pid apart
        self._missed = False  # one vanished during the last scan, and may have left a child
        self.groups: set[int] = set()

    def scan(self) -> list[Status]:
        if not LINUX:
            return []
        with os.scandir("/proc") as entries:
            listed = {(entry.name, entry.inode()) for entry in entries if entry.name.isdigit()}
        self._strangers &= listed
        self._missed = False
        ours = {self._me: True, 0: False}
        ours.update((int(name), False) for name, _ in self._strangers)
        found = []
        for key in listed - self._strangers:
            status = _status(int(key[0]))
            verdict = self._descends(status, ours) if status else None
            if status is None or verdict is None:
                self._missed = True
            elif not verdict:
                self._strangers.add(key)
            elif status.pid != self._me:
                found.append(status)
        return found

    def _descends(self, status: Status, ours: dict[int, bool]) -> bool | None:
        """None if an ancestor exited meanwhile."""
        if self._me == 1:
            return True
        line = [status.pid]
        while line[-1] not in ours:
            line.append(status.parent)
            if status.parent not in ours:
                parent = _status(status.parent)
                if parent is None:
                    # With /proc mounted `hidepid`, other users' processes exist unseen.
                    again = _status(status.pid)
                    return False if again and again.parent == status.parent else None
                status = parent
        ours.update(dict.fromkeys(line, ours[line[-1]]))
        return ours[line[0]]

    def stop(self) -> list[Status]:
        """Signal until a scan finds none new and none awake, so that no fork slips through."""
        self._broadcast(signal.SIGSTOP)
        stopped: set[int] = set()
        started = time.monotonic()
        while True:
            found = self.scan()
            waited = time.monotonic() - started
            pending = [each.pid for each in found if each.awake or each.pid not in stopped]
            if not (pending or self._missed) or waited > _PATIENCE:
                return found
            for pid in pending:
                send(pid, signal.SIGSTOP)
            if stopped:
                time.sleep(min(waited / 4, 0.005))  # they need a processor to stop on
            stopped.update(pending)

    def resume(self, found: list[Status]) -> None:
        self._broadcast(signal.SIGCONT)
        for each in found:
            send(each.pid, signal.SIGCONT)

    def kill(self, mark: int | None = None) -> None:
        """Kill those that bear the mark, or all."""
        if mark is None:
            self._broadcast(signal.SIGKILL)
        deadline = time.monotonic() + _PATIENCE
        seen: set[int] = set()
        while time.monotonic() < deadline:
            found = [each for each in self.scan() if mark is None or mark_of(each.pid) == mark]
            pending = [each.pid for each in found if not each.dead or each.pid not in seen]
            if not (pending or self._missed):
                return
            for pid in pending:
                send(pid, signal.SIGKILL)
            seen.update(pending)
            time.sleep(0.0005)

    def kill_and_reap_namespace(self) -> None:
        """For pid 1, which need not look for them."""
        self._broadcast(signal.SIGKILL)
        try:
            while True:
                os.wait()
        except ChildProcessError:
            pass

    def _broadcast(self, number: int) -> None:
        if self._me == 1:
            send(-1, number)  # everything else in this pid namespace, at one stroke
        elif not LINUX:
            for group in self.groups:
                send(-group, number)
