"""A link to a supervisor that a launcher forks (see `supervisor.launcher`), and that launcher."""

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
from sandbox.client.connection import PYTHON_CRASHED, SECONDS_TO_END, SupervisorConnection
from sandbox.supervisor import frames

_SECONDS_TO_OBEY = 60.0  # generous: to give up on a launcher ends all of its sandboxes


class LauncherProcess:
    def __init__(self, argv: Sequence[str], first_request: Sequence[int]) -> None:
        self._requests, theirs = socket.socketpair()
        with theirs, ExitStack() as unless_started:
            unless_started.enter_context(self._requests)
            self.request(first_request)  # before it can fail, so that the leash tells of that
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
        socket.send_fds(self._requests, [b"!"], descriptors)

    def refuse_requests(self) -> None:
        with suppress(OSError):
            self._requests.shutdown(socket.SHUT_WR)

    def kill(self) -> None:
        """The group, since under bubblewrap the launcher is the child of this process."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def dismiss(self) -> None:
        self._requests.close()
        try:
            self._process.wait(SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            self.kill()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(SECONDS_TO_END)


class LauncherClient:
    """Its process starts on first use, again if it died or hung, and ends with this object."""

    def __init__(self, argv: Sequence[str]) -> None:
        self._argv = argv
        self._process: LauncherProcess | None = None
        self._dismiss: Callable[[], object] = lambda: None
        self._lock = threading.Lock()

    def fork(self, streams: Sequence[socket.socket]) -> LauncherProcess:
        """Gives the process that took the request."""
        descriptors = [each.fileno() for each in streams]
        with self._lock:
            if self._process:
                with suppress(ConnectionError):
                    self._process.request(descriptors)
                    return self._process
                self._process = None
                self._dismiss()
            self._process = LauncherProcess(self._argv, descriptors)
            self._dismiss = weakref.finalize(self, self._process.dismiss)
            return self._process


class ForkedConnection(SupervisorConnection):
    def __init__(self, launcher: LauncherClient) -> None:
        super().__init__()
        self.returncode: int | None = None  # stays so if the launcher does not live to tell
        self._launcher = launcher
        self._loop = asyncio.get_running_loop()
        self._sockets: list[socket.socket] = []
        self._unsent = bytearray()
        self._exited = asyncio.Event()
        self._patience: asyncio.TimerHandle | None = None

    async def launch(self) -> None:
        try:
            with ExitStack() as stack:
                theirs = [stack.enter_context(self._new_socket()) for _ in range(3)]
                self._parent = self._launcher.fork(theirs)
        except OSError as error:
            self._finish()
            raise SandboxError(f"cannot start a sandbox: {error}") from error
        self._frames, self._errors, self._leash = self._sockets
        # By number: the loop formats a socket's address whenever it looks for one in vain.
        self._loop.add_reader(self._frames.fileno(), self._read, self._frames, 1)
        self._loop.add_reader(self._errors.fileno(), self._read, self._errors, 2)
        self._loop.add_reader(self._leash.fileno(), self._hear_ending)

    async def close(self) -> None:
        if not self._sockets:
            return
        with suppress(OSError):
            self._frames.shutdown(socket.SHUT_WR)
        with anyio.move_on_after(SECONDS_TO_END):
            await self._exited.wait()
        self.kill()
        await self._exited.wait()

    def kill(self) -> None:
        if self._sockets and not self._patience:
            self._patience = self._loop.call_later(_SECONDS_TO_OBEY, self._give_up)
            with suppress(OSError):
                self._leash.send(b"!")

    @property
    def crashed(self) -> bool:
        return self.returncode in (PYTHON_CRASHED, None)

    def _ending(self) -> str:
        return "its launcher ended" if self.returncode is None else f"exit status {self.returncode}"

    def _new_socket(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        self._sockets.append(ours)
        return theirs

    def _write(self, data: bytes) -> None:
        waiting = bool(self._unsent)
        if self._sockets:
            self._unsent += data
            if not waiting and not self._flush():
                self._loop.add_writer(self._frames, self._write_on)

    def _write_on(self) -> None:
        if self._flush():
            self._loop.remove_writer(self._frames)

    def _flush(self) -> bool:
        try:
            del self._unsent[: self._frames.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # the leash will tell why
        return not self._unsent

    def _read(self, stream: socket.socket, fd: int) -> bool:
        """Whether there may be more just now."""
        try:
            data = stream.recv(frames.CHUNK)
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        if data:
            self._hear(fd, data)
        else:
            self._loop.remove_reader(stream)
        return bool(data)

    def _hear_ending(self) -> None:
        try:
            self.returncode = int(self._leash.recv(16))
        except (OSError, ValueError):
            # The launcher is dead, but bubblewrap may hold its socket open a moment longer.
            self._parent.refuse_requests()
        while self._read(self._frames, 1) or self._read(self._errors, 2):
            pass
        self._finish()

    def _give_up(self) -> None:
        self._parent.kill()
        self._parent.refuse_requests()
        self._finish()

    def _finish(self) -> None:
        if self._patience:
            self._patience.cancel()
        while self._sockets:
            with self._sockets.pop() as each:
                self._loop.remove_reader(each.fileno())
                self._loop.remove_writer(each.fileno())
        self._lose()
        self._exited.set()
