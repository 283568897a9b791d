"""Start the launcher (see `supervisor.launcher`), and connect to the supervisors that it forks."""

import asyncio
import os
import signal
import socket
import subprocess
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

import anyio

from sandbox.base import SandboxError
from sandbox.client.connection import EXIT_TIMEOUT, PYTHON_CRASHED, SupervisorConnection
from sandbox.supervisor import frames

_KILL_TIMEOUT = 60.0  # seconds; generous, as to give up on a launcher ends all of its sandboxes


class LauncherProcess:
    """A running launcher, and the socket on which it takes requests."""

    def __init__(self, argv: Sequence[str], first_request: Sequence[int]) -> None:
        self._requests, theirs = socket.socketpair()
        with theirs, ExitStack() as unless_started:
            unless_started.enter_context(self._requests)
            self.request(first_request)  # first, so that the control socket reports a failure
            self._process = subprocess.Popen(
                argv,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"LC_ALL": "C"},
                cwd="/",
                start_new_session=True,  # keeps the terminal, and its Ctrl-C, away
            )
            unless_started.pop_all()

    def request(self, descriptors: Sequence[int]) -> None:
        """Ask for a supervisor that uses these descriptors: frames, errors and control."""
        socket.send_fds(self._requests, [b"!"], descriptors)

    def refuse_requests(self) -> None:
        """Make further requests fail, so that `LauncherClient` starts a new launcher."""
        with suppress(OSError):
            self._requests.shutdown(socket.SHUT_WR)

    def kill(self) -> None:
        """Kill the process group, since under bubblewrap the launcher is this process's child."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def stop(self) -> None:
        """Ask the launcher to exit, and kill it if it does not."""
        self._requests.close()
        try:
            self._process.wait(EXIT_TIMEOUT)
        except subprocess.TimeoutExpired:
            self.kill()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(EXIT_TIMEOUT)


class LauncherClient:
    """Keeps a launcher running.

    The launcher starts on first use, starts again if it died or hung, and ends with this object.
    """

    def __init__(self, argv: Sequence[str]) -> None:
        self._argv = argv
        self._process: LauncherProcess | None = None
        self._stop_process: Callable[[], object] = lambda: None
        self._lock = threading.Lock()

    def fork(self, streams: Sequence[socket.socket]) -> LauncherProcess:
        """Request a supervisor, and return the launcher that took the request."""
        descriptors = [each.fileno() for each in streams]
        with self._lock:
            if self._process:
                with suppress(ConnectionError):
                    self._process.request(descriptors)
                    return self._process
                self._process = None
                self._stop_process()
            self._process = LauncherProcess(self._argv, descriptors)
            self._stop_process = weakref.finalize(self, self._process.stop)
            return self._process


class ForkedConnection(SupervisorConnection):
    """A connection to a supervisor that the launcher forks."""

    def __init__(self, launcher: LauncherClient) -> None:
        super().__init__()
        self.returncode: int | None = None  # stays None if the launcher dies first
        self._launcher = launcher
        self._loop = asyncio.get_running_loop()
        self._sockets: list[socket.socket] = []
        self._unsent = bytearray()
        self._exited = asyncio.Event()
        self._kill_timer: asyncio.TimerHandle | None = None

    async def launch(self) -> None:
        try:
            with ExitStack() as stack:
                theirs = [stack.enter_context(self._new_socket()) for _ in range(3)]
                self._launcher_process = self._launcher.fork(theirs)
        except OSError as error:
            self._finish()
            raise SandboxError(f"cannot start a sandbox: {error}") from error
        self._frames, self._errors, self._control = self._sockets
        # Pass numbers: given a socket, the loop formats its address on each failed look-up.
        self._loop.add_reader(self._frames.fileno(), self._read, self._frames, 1)
        self._loop.add_reader(self._errors.fileno(), self._read, self._errors, 2)
        self._loop.add_reader(self._control.fileno(), self._on_exit)

    async def close(self) -> None:
        if not self._sockets:
            return
        with suppress(OSError):
            self._frames.shutdown(socket.SHUT_WR)
        with anyio.move_on_after(EXIT_TIMEOUT):
            await self._exited.wait()
        self.kill()
        await self._exited.wait()

    def kill(self) -> None:
        if self._sockets and not self._kill_timer:
            self._kill_timer = self._loop.call_later(_KILL_TIMEOUT, self._give_up)
            with suppress(OSError):
                self._control.send(b"!")

    @property
    def crashed(self) -> bool:
        return self.returncode in (PYTHON_CRASHED, None)

    def _describe_exit(self) -> str:
        return "its launcher ended" if self.returncode is None else f"exit status {self.returncode}"

    def _new_socket(self) -> socket.socket:
        """Make a socket pair, keep one end, and return the other."""
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        self._sockets.append(ours)
        return theirs

    def _write(self, data: bytes) -> None:
        waiting = bool(self._unsent)
        if self._sockets:
            self._unsent += data
            if not waiting and not self._flush():
                self._loop.add_writer(self._frames, self._on_writable)

    def _on_writable(self) -> None:
        if self._flush():
            self._loop.remove_writer(self._frames)

    def _flush(self) -> bool:
        """Send what the socket will take, and return whether nothing is left."""
        try:
            del self._unsent[: self._frames.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # the control socket will say why
        return not self._unsent

    def _read(self, stream: socket.socket, fd: int) -> bool:
        """Read once from `stream`, and return whether there may be more just now."""
        try:
            data = stream.recv(frames.CHUNK)
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        if data:
            self._on_data(fd, data)
        else:
            self._loop.remove_reader(stream)
        return bool(data)

    def _on_exit(self) -> None:
        try:
            self.returncode = int(self._control.recv(16))
        except (OSError, ValueError):
            # The launcher is dead, but bubblewrap may hold its socket open a moment longer.
            self._launcher_process.refuse_requests()
        while self._read(self._frames, 1) or self._read(self._errors, 2):
            pass
        self._finish()

    def _give_up(self) -> None:
        """Kill a launcher that has not killed the supervisor in time."""
        self._launcher_process.kill()
        self._launcher_process.refuse_requests()
        self._finish()

    def _finish(self) -> None:
        if self._kill_timer:
            self._kill_timer.cancel()
        while self._sockets:
            with self._sockets.pop() as each:
                self._loop.remove_reader(each.fileno())
                self._loop.remove_writer(each.fileno())
        self._mark_lost()
        self._exited.set()
