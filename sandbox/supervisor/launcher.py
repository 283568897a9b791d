"""Fork a supervisor for each sandbox, so that none pays for an interpreter and its imports.

The launcher learns nothing of any sandbox: a supervisor reads its settings after the fork. Commands
are new programs, so they have none of its memory.

Each request is a byte with three descriptors: one for the frames, one for errors, and a control
socket. A byte from the host on the control socket kills the supervisor, and the supervisor's return
code is sent back on it.
"""

from __future__ import annotations

import _socket
import os
import select

from . import frames, namespaces
from .main import main as supervise
from .processes import ignore_termination_signals, pipe_woken_by, send_signal, signal


def main(with_namespaces: bool) -> None:
    """Run the launcher, and in each of its forks a supervisor."""
    ignore_termination_signals()
    launcher = ForkServer(with_namespaces)
    launcher.serve()
    supervise(namespaces.enter if with_namespaces else None)


class ForkServer:
    """The launcher's loop, which forks, kills and reaps supervisors."""

    def __init__(self, with_namespaces: bool) -> None:
        self._pid_namespace = namespaces.own_pid_namespace() if with_namespaces else None
        self._requests = _socket.socket(fileno=os.dup(0))
        self._child_exited = pipe_woken_by(signal.SIGCHLD)
        self._controls: dict[int, int] = {}  # each supervisor's control socket, by pid
        self._watched = {0, self._child_exited}

    def serve(self) -> None:
        """Serve requests. This returns in each fork, and never in the launcher."""
        while True:
            poll = select.poll()
            for fd in self._watched:
                poll.register(fd, select.POLLIN)
            fd = max(poll.poll())[0]  # one at a time, as each step may close others; requests last
            if fd == self._child_exited:
                os.read(fd, frames.CHUNK)
                self._reap()
            elif fd != 0:
                self._handle_control(fd)
            elif self._launch(*self._next_request()):
                return

    def _next_request(self) -> list[int]:
        _, attached, _, _ = self._requests.recvmsg(1, _socket.CMSG_SPACE(3 * 4))
        if not attached:
            os._exit(0)  # the host has gone, as each supervisor will see for itself
        return memoryview(attached[0][2]).cast("i").tolist()

    def _launch(self, frames_fd: int, errors_fd: int, control: int) -> bool:
        """Fork a supervisor. Return True in the fork and False in the launcher."""
        try:
            pid = self._fork()
        except OSError as error:
            _write(errors_fd, f"cannot fork: {error.strerror}".encode())
            _write(control, b"1")
            os.close(control)
        else:
            if pid == 0:
                self._detach_from_launcher([frames_fd, frames_fd, errors_fd], control)
                return True
            self._controls[pid] = control
            self._watched.add(control)
        os.close(frames_fd)
        os.close(errors_fd)
        return False

    def _fork(self) -> int:
        if self._pid_namespace is not None:
            namespaces.renew_pid_namespace(self._pid_namespace)
        return os.fork()

    def _detach_from_launcher(self, streams: list[int], control: int) -> None:
        """Make `streams` the standard ones, close the launcher's own, and start a session."""
        for standard, fd in enumerate(streams):
            os.dup2(fd, standard)
        waker = signal.set_wakeup_fd(-1)
        own = {self._requests.detach(), self._pid_namespace, self._child_exited, waker}
        for each in {*own, *streams, control, *self._controls.values()}:
            if each is not None:
                os.close(each)
        os.setsid()

    def _handle_control(self, control: int) -> None:
        """Kill the supervisor of this control socket if the host has asked for that."""
        self._watched.remove(control)
        if os.read(control, 1):  # or else the host has gone, and the supervisor must clean up
            pid = next(pid for pid, fd in self._controls.items() if fd == control)
            send_signal(pid, signal.SIGKILL)

    def _reap(self) -> None:
        while self._controls:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            control = self._controls.pop(pid)
            self._watched.discard(control)
            _write(control, b"%d" % os.waitstatus_to_exitcode(status))
            os.close(control)


def _write(fd: int, data: bytes) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.write(fd, data)
    except OSError:
        pass  # the host has gone
