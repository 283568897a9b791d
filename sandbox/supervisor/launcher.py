"""Forks a supervisor for each sandbox, so that none pays for an interpreter and its imports.

It learns nothing of any sandbox: a supervisor reads its settings after the fork. Commands are new
programs, so they have none of its memory. Each request is a byte with three descriptors: one for
the frames, one for errors, and a leash, on which a byte from the daemon kills the supervisor, and
its return code goes back.
"""

from __future__ import annotations

import _socket
import gc
import os
import select

from . import frames, namespaces
from . import main as supervisor
from .processes import outlast_signals, pipe_woken_by, send, signal


class ForkServer:
    def __init__(self, with_namespaces: bool) -> None:
        self._pid_namespace = namespaces.own_pid_namespace() if with_namespaces else None
        self._requests = _socket.socket(fileno=os.dup(0))
        self._child_exited = pipe_woken_by(signal.SIGCHLD)
        self._leashes: dict[int, int] = {}  # by pid
        self._watched = {0, self._child_exited}

    def serve(self) -> None:
        """Returns in each fork, and never in the launcher."""
        while True:
            poll = select.poll()
            for fd in self._watched:
                poll.register(fd, select.POLLIN)
            fd = max(poll.poll())[0]  # one at a time, as each step may close others; requests last
            if fd == self._child_exited:
                os.read(fd, frames.CHUNK)
                self._reap()
            elif fd != 0:
                self._heed(fd)
            elif self._launch(*self._next_request()):
                return

    def _next_request(self) -> list[int]:
        _, attached, _, _ = self._requests.recvmsg(1, _socket.CMSG_SPACE(3 * 4))
        if not attached:
            os._exit(0)  # the daemon has gone, as each supervisor will see for itself
        return memoryview(attached[0][2]).cast("i").tolist()

    def _launch(self, conversation: int, errors: int, leash: int) -> bool:
        """Whether this is now the supervisor."""
        try:
            pid = self._fork()
        except OSError as error:
            _write(errors, f"cannot fork: {error.strerror}".encode())
            _write(leash, b"1")
            os.close(leash)
        else:
            if pid == 0:
                self._leave_behind([conversation, conversation, errors], leash)
                return True
            self._leashes[pid] = leash
            self._watched.add(leash)
        os.close(conversation)
        os.close(errors)
        return False

    def _fork(self) -> int:
        if self._pid_namespace is not None:
            namespaces.renew_pid_namespace(self._pid_namespace)
        return os.fork()

    def _leave_behind(self, streams: list[int], leash: int) -> None:
        for standard, fd in enumerate(streams):
            os.dup2(fd, standard)
        waker = signal.set_wakeup_fd(-1)
        own = {self._requests.detach(), self._pid_namespace, self._child_exited, waker}
        for each in {*own, *streams, leash, *self._leashes.values()}:
            if each is not None:
                os.close(each)
        os.setsid()

    def _heed(self, leash: int) -> None:
        self._watched.remove(leash)
        if os.read(leash, 1):  # or else the daemon has gone, and the supervisor has work to do
            send(next(pid for pid, fd in self._leashes.items() if fd == leash), signal.SIGKILL)

    def _reap(self) -> None:
        while self._leashes:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            leash = self._leashes.pop(pid)
            self._watched.discard(leash)
            _write(leash, b"%d" % os.waitstatus_to_exitcode(status))
            os.close(leash)


def _write(fd: int, data: bytes) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.write(fd, data)
    except OSError:
        pass  # the daemon has gone


def main(with_namespaces: bool) -> None:
    outlast_signals()
    launcher = ForkServer(with_namespaces)
    gc.freeze()  # or each fork would copy the pages that a collection touches
    launcher.serve()
    supervisor.main(namespaces.enter if with_namespaces else None)
