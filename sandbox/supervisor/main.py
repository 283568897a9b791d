"""Start a sandbox's commands, hold them to its limits, and kill them when the input closes."""

from __future__ import annotations

import marshal
import os
import time

from . import frames, syscalls
from .accounting import Account
from .confinement import Confinement
from .counters import can_count
from .processes import (
    LINUX,
    Descendants,
    ProcessStat,
    ignore_termination_signals,
    oom_kills,
    pipe_woken_by,
    send_signal,
    signal,
)
from .streams import GatewayListener, Streams, StreamSink, StreamSource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .confinement import SupervisorSettings

_MEASURE_EVERY = 0.05  # seconds
_TICKS_WHILE_FROZEN = 2  # of 10 ms: a thread may run on for a moment after its process has stopped


def main(enter_namespaces: Callable[[SupervisorSettings], None] | None = None) -> None:
    """Read the settings from the first frame, then supervise until the input closes.

    `enter_namespaces` makes the sandbox's namespaces. It is None if the sandbox has none, or if
    this process was started inside them.
    """
    decoder = frames.Decoder()
    received: list[tuple[int, int, bytes]] = []
    while not received:
        data = os.read(0, frames.CHUNK)
        if not data:
            return
        received = decoder.feed(data)
    settings: SupervisorSettings = marshal.loads(received[0][2])
    if enter_namespaces:
        enter_namespaces(settings)
    _prepare_process(settings)
    supervisor = Supervisor(settings)
    try:
        supervisor.serve(decoder)
    finally:
        supervisor.kill_all()
    os._exit(0)  # finalising the interpreter would only keep the host waiting


class SupervisedCommand:
    """A command that is running."""

    def __init__(self, channel: int) -> None:
        self.channel = channel
        self.started = time.monotonic()
        self.limit = ""  # the name of the limit that ended it


class Supervisor:
    """The parent of a sandbox's commands: it acts on the host's frames and enforces limits."""

    def __init__(self, settings: SupervisorSettings) -> None:
        self._settings = settings
        self._confinement = Confinement(settings)
        self._descendants = Descendants()
        self._streams = Streams()
        self._commands: dict[int, SupervisedCommand] = {}  # by pid
        self._has_children = False
        self._next_measurement = 0.0
        self._stored = 0
        self._oom_kills = oom_kills() if settings["own_cgroup"] else 0
        self._ticks_at_freeze: int | None = None
        self._account: Account | None = None
        self._timed_command: int | None = None  # the channel whose exit freezes the sandbox
        self._timed_answer: StreamSource | None = None  # or the output whose lines do
        self._listener: GatewayListener | None = None
        if settings["namespaces"] and settings["gateway_port"] is not None:
            self._listener = GatewayListener(settings["gateway_port"], self._streams)

    def serve(self, decoder: frames.Decoder) -> None:
        """Handle frames, output and exits until the host closes the input."""
        child_exited = pipe_woken_by(signal.SIGCHLD)
        broker = self._confinement.broker
        self._streams.send_frame(frames.DONE, 0)
        while True:
            watched = [0, child_exited, broker.fd] if broker else [0, child_exited]
            if self._listener and self._listener.can_accept():
                watched.append(self._listener.fd)
            ready = self._streams.pump(watched, _MEASURE_EVERY if self._has_children else None)
            if self._timed_answer and self._timed_answer.lines_awaited <= 0:
                self._freeze()
            if child_exited in ready:
                os.read(child_exited, frames.CHUNK)
                self._reap()
            if broker and (broker.fd in ready or broker.has_blocked_calls):
                broker.serve()
            if self._listener and self._listener.fd in ready:
                self._listener.accept()
            if 0 in ready:
                data = os.read(0, frames.CHUNK)
                if not data:
                    return
                for frame in decoder.feed(data):
                    self._handle_frame(*frame)
            if self._has_children and time.monotonic() >= self._next_measurement:
                self._enforce_limits()

    def kill_all(self) -> None:
        self._commands.clear()
        if os.getpid() == 1:
            self._descendants.kill_and_reap_namespace()
        self._reap()
        while self._has_children:
            self._descendants.kill()
            self._reap()

    def _handle_frame(self, kind: int, channel: int, payload: bytes) -> None:
        if kind == frames.START:
            self._start(channel, *marshal.loads(payload))
        elif kind == frames.KILL:
            self._kill(channel)
        elif kind == frames.FREEZE:
            self._freeze()
            usage = self._account.reading() if self._account else b""
            self._streams.send_frame(frames.DONE, channel, usage)
        elif kind == frames.THAW:
            self._thaw()
            self._streams.send_frame(frames.DONE, channel)
        elif kind == frames.ACCOUNT:
            self._account = Account(self._settings["own_cgroup"])
        elif kind == frames.TIME:
            self._time(channel, **marshal.loads(payload))
        elif kind == frames.CAN_COUNT:
            answer = b"yes" if can_count(marshal.loads(payload)) else b""
            self._streams.send_frame(frames.DONE, channel, answer)
        else:
            self._streams.handle(kind, channel, payload)

    def _time(
        self,
        channel: int,
        data: bytes,
        ends: bool = False,
        command: tuple[list[bytes], dict[bytes, bytes]] | None = None,
        event: tuple[int, int] | None = None,
        lines: int = 0,
    ) -> None:
        """Thaw the sandbox, and give `data` to a command, whose input then `ends` or goes on.

        The sandbox freezes again when a new `command` exits, in which `event` is counted, or when
        a running one has written that many `lines`.
        """
        if self._account and event:
            self._account.count(event)
        self._thaw()
        if command:
            self._start(channel, *command)
            self._timed_command = channel
        elif answer := self._streams.sources.get(channel + 1):
            answer.lines_awaited = lines
            self._timed_answer = answer
        self._streams.handle(frames.END if ends else frames.DATA, channel, data)

    def _start(self, channel: int, argv: list[bytes], env: dict[bytes, bytes]) -> None:
        (stdin, feed), (output, stdout), (errors, stderr) = os.pipe(), os.pipe(), os.pipe()
        child_fds = [stdin, stdout, stderr]
        if self._settings["uid"] is not None and LINUX:
            for fd in child_fds:
                os.fchmod(fd, 0o666)  # or another uid could not open /dev/stdout
        command = SupervisedCommand(channel)
        pid = os.fork()
        if pid == 0:
            mark = self._settings["first_mark"] + channel
            self._confinement.exec_command(argv, env, child_fds, mark)
        for fd in child_fds:
            os.close(fd)
        for fd in (feed, output, errors):
            os.set_blocking(fd, False)
        self._streams.sinks[channel] = StreamSink(feed)
        window = frames.TIMED_WINDOW if self._account else frames.WINDOW
        self._streams.sources[channel + 1] = StreamSource(output, window)
        self._streams.sources[channel + 2] = StreamSource(errors, window)
        self._commands[pid] = command
        self._descendants.groups.add(pid)
        if not self._has_children:
            self._next_measurement = time.monotonic() + _MEASURE_EVERY
        self._has_children = True
        if self._ticks_at_freeze is not None:
            send_signal(pid, signal.SIGSTOP)

    def _kill(self, channel: int) -> None:
        for pid, command in self._commands.items():
            if command.channel == channel:
                send_signal(pid, signal.SIGKILL)
                send_signal(-pid, signal.SIGKILL)
        self._descendants.kill(self._settings["first_mark"] + channel)

    def _freeze(self) -> None:
        self._timed_command = self._timed_answer = None
        if self._ticks_at_freeze is None:
            found = self._descendants.stop()
            self._ticks_at_freeze = _user_ticks(found)
            if self._account:
                self._account.stop(found)

    def _thaw(self) -> None:
        found = self._descendants.scan()
        if self._account:
            self._account.start()
        if self._ran_while_frozen(found):
            self._kill_for_limit("time")
        else:
            self._descendants.resume(found)
        self._ticks_at_freeze = None

    def _reap(self) -> None:
        # Bounded, so that a stream of dying orphans cannot keep the limits from being measured.
        for _ in range(4096):
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                self._has_children = False
                return
            if pid == 0:
                return
            if pid in self._commands:
                self._report_exit(pid, os.waitstatus_to_exitcode(status))
        send_signal(os.getpid(), signal.SIGCHLD)  # come back for the rest

    def _report_exit(self, pid: int, returncode: int) -> None:
        command = self._commands[pid]
        seconds = time.monotonic() - command.started
        if returncode in (-signal.SIGXFSZ, 128 + signal.SIGXFSZ):
            command.limit = "file size"
        elif returncode != 0 and not command.limit:
            self._enforce_limits()  # a fork bomb's first process often dies of a refused fork
        self._measure_memory_folders()
        del self._commands[pid]
        self._streams.close_sink(command.channel)
        self._streams.finish(command.channel + 1)
        self._streams.finish(command.channel + 2)
        payload = frames.EXIT_STATUS.pack(returncode, seconds) + command.limit.encode()
        self._streams.send_frame(frames.EXIT, command.channel, payload)
        if command.channel == self._timed_command:
            self._freeze()

    def _enforce_limits(self) -> None:
        found = self._descendants.scan()
        if self._account:
            self._account.cpu.observe(found)
        if len(found) > self._settings["processes"]:
            self._kill_for_limit("processes")
        elif sum(each.threads for each in found) > self._settings["threads"]:
            self._kill_for_limit("threads")
        elif self._oom_killed() or self._over_memory(found):
            self._kill_for_limit("memory")
        elif self._ran_while_frozen(found):
            self._kill_for_limit("time")
        self._next_measurement = time.monotonic() + _MEASURE_EVERY

    def _oom_killed(self) -> bool:
        """Return whether the kernel has killed a process for memory since the last call.

        Memory can reach the cgroup's ceiling between two measurements.
        """
        if not self._settings["own_cgroup"]:
            return False
        before, self._oom_kills = self._oom_kills, oom_kills()
        return self._oom_kills > before

    def _over_memory(self, found: list[ProcessStat]) -> bool:
        available = self._settings["memory"] - self._measure_memory_folders()
        return (
            sum(each.resident for each in found) > available
            and sum(each.proportional() for each in found) > available
        )

    def _measure_memory_folders(self) -> int:
        """Return the bytes in the folders that are held in memory, and tell the host of changes."""
        usages = map(os.statvfs, self._settings["memory_folders"])
        stored = sum((each.f_blocks - each.f_bfree) * each.f_frsize for each in usages)
        if stored != self._stored:
            self._stored = stored
            self._streams.send_frame(frames.STORED, 0, frames.SIZE.pack(stored))
        return stored

    def _ran_while_frozen(self, found: list[ProcessStat]) -> bool:
        """Return whether the processes have used CPU time since the freeze.

        A stopped process can wake itself, with a timer that sends SIGCONT.
        """
        before = self._ticks_at_freeze
        return before is not None and _user_ticks(found) > before + _TICKS_WHILE_FROZEN

    def _kill_for_limit(self, limit: str) -> None:
        for command in self._commands.values():
            command.limit = command.limit or limit
        self._descendants.kill()


def _user_ticks(found: list[ProcessStat]) -> int:
    return sum(each.user_ticks for each in found)


def _prepare_process(settings: SupervisorSettings) -> None:
    """Make this process the reaper of its commands' orphans, and protect it from them."""
    ignore_termination_signals()
    if settings["uid"] is not None:
        for folder in settings["memory_folders"]:
            os.chmod(folder, 0o1777)
    if LINUX:
        try:
            with open("/proc/self/oom_score_adj", "wb", buffering=0) as preference:
                preference.write(b"1000")  # short of memory, the kernel spares the host
        except OSError:
            pass  # some containers forbid it
        syscalls.prctl(syscalls.PR_SET_CHILD_SUBREAPER, 1)
        # This forbids ptrace, and reaching the supervisor's pipes through /proc.
        syscalls.prctl(syscalls.PR_SET_DUMPABLE, 0)
