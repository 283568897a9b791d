"""Make the `connect` and `listen` calls of commands that have no network namespace.

A seccomp filter cannot read an address, and Landlock restricts neither the host of a TCP connection
nor, before ABI 9, the path of a Unix socket. So the filter passes these calls to the supervisor,
which checks a copy of the address, and makes the call itself on a copy of the descriptor. A command
gains nothing by changing either afterwards. See seccomp_unotify(2).
"""

from __future__ import annotations

import _socket
import ctypes
import os
import select
import struct
from errno import EACCES, EINVAL, EISCONN, ENOENT

from .processes import signal
from .syscalls import call, syscall

# The same numbers on x86_64 and aarch64.
SYS_pidfd_open = 434
SYS_pidfd_getfd = 438

# linux/seccomp.h
SECCOMP_IOCTL_NOTIF_RECV = 0xC0502100
SECCOMP_IOCTL_NOTIF_SEND = 0xC0182101
SECCOMP_IOCTL_NOTIF_ID_VALID = 0x80082102  # its first number, which every kernel still accepts
_NOTIFICATION = struct.Struct("=QI4xi12xi4xQi28x")  # id, thread, syscall and three arguments
_RESPONSE = struct.Struct("=QqiI")

_LONGEST_ADDRESS = 128
_LONGEST_WAIT = 0.002  # seconds in `connect`, during which nothing else is supervised
# Any process on the machine can connect to an abstract name, so only the one that CUDA needs is
# allowed, and not those that a desktop's programs look for.
_CUDA_SOCKET = b"\0cuda-"


class BrokeredCall:
    """A command's `connect` or `listen`, which waits for its result."""

    def __init__(self, listener: int) -> None:
        received = ctypes.create_string_buffer(_NOTIFICATION.size)
        call("ioctl", listener, SECCOMP_IOCTL_NOTIF_RECV, ctypes.addressof(received))
        self.listener = listener
        self.id, self.thread, self.number, self.fd, self.second, self.third = _NOTIFICATION.unpack(
            received.raw
        )
        self.was_interrupted = False

    def copy_socket(self) -> _socket.socket:
        with open(f"/proc/{self.thread}/status", "rb", buffering=0) as status:
            pid = int(status.read(8192).partition(b"\nTgid:")[2].split()[0])
        process = syscall(SYS_pidfd_open, pid, 0)
        try:
            fd = syscall(SYS_pidfd_getfd, process, self.fd, 0)
        finally:
            os.close(process)
        try:
            return _socket.socket(fileno=fd)
        except OSError:
            os.close(fd)
            raise

    def copy_address(self) -> bytes:
        if not 0 < self.third <= _LONGEST_ADDRESS or self.second >> 63:
            raise OSError(EINVAL, "not an address")
        with open(f"/proc/{self.thread}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), self.third, self.second)

    def require_waiting(self) -> None:
        """Raise OSError if the caller has gone, since its pid may then be another process's."""
        call("ioctl", self.listener, SECCOMP_IOCTL_NOTIF_ID_VALID, struct.pack("=Q", self.id))

    def answer(self, error: int) -> None:
        response = _RESPONSE.pack(self.id, 0, -error, 0)
        try:  # noqa: SIM105 (contextlib is slow to import)
            call("ioctl", self.listener, SECCOMP_IOCTL_NOTIF_SEND, response)
        except OSError:
            pass  # the caller has gone


class SocketBroker:
    """Lets commands use Unix sockets in their own folders, and reach the gateway or the network."""

    def __init__(
        self, folders: list[str], gateway_port: int | None, network: bool, listen_number: int
    ) -> None:
        self._network = network
        self._folders = tuple(f"{folder}/" for folder in folders)
        self._gateway = None  # the start of its `struct sockaddr_in`
        if gateway_port is not None:
            port_and_host = struct.pack("!H4B", gateway_port, 127, 0, 0, 1)
            self._gateway = struct.pack("=H", _socket.AF_INET) + port_and_host
        self._listen_number = listen_number
        self._inbox, self._outbox = _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_DGRAM)
        self._poll = select.epoll()
        self._poll.register(self._inbox.fileno(), select.EPOLLIN)
        self._blocked: list[BrokeredCall] = []  # until their servers accept other connections
        self.fd = self._poll.fileno()  # readable when `serve` has work
        signal.signal(signal.SIGALRM, lambda *_: None)

    def register(self, listener: int) -> None:
        """Pass the listener of a new command's filter to the supervisor. Its fork calls this."""
        rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))
        self._outbox.sendmsg([b"!"], [rights])

    @property
    def has_blocked_calls(self) -> bool:
        return bool(self._blocked)

    def serve(self) -> None:
        """Try one blocked call again, and make each command's next call."""
        if self._blocked:
            self._make(self._blocked.pop(0))
        for fd, events in self._poll.poll(0):
            if fd == self._inbox.fileno():
                for _, _, listener in self._inbox.recvmsg(1, _socket.CMSG_SPACE(4))[1]:
                    self._poll.register(struct.unpack("i", listener)[0], select.EPOLLIN)
            elif events & select.EPOLLIN:
                try:
                    request = BrokeredCall(fd)
                except OSError:
                    continue  # a signal ended the call first
                self._make(request)
            else:  # all of the command's processes have ended
                self._blocked = [each for each in self._blocked if each.listener != fd]
                self._poll.unregister(fd)
                os.close(fd)

    def _make(self, request: BrokeredCall) -> None:
        try:
            socket = request.copy_socket()
            try:
                make = self._listen if request.number == self._listen_number else self._connect
                make(socket, request)
            finally:
                socket.close()
        except InterruptedError:
            request.was_interrupted = True
            self._blocked.append(request)
        except OSError as error:
            has_connected = request.was_interrupted and error.errno == EISCONN
            request.answer(0 if has_connected else error.errno or EACCES)
        else:
            request.answer(0)

    def _listen(self, socket: _socket.socket, request: BrokeredCall) -> None:
        request.require_waiting()
        allowed = self._network
        if socket.family == _socket.AF_UNIX:
            name = os.fsencode(socket.getsockname())
            allowed = name[:1] not in (b"", b"\0") or name.startswith(_CUDA_SOCKET)
        if not allowed:
            raise OSError(EACCES, "only a socket in a folder may listen")
        call("listen", socket.fileno(), request.second & 0x7FFFFFFF)

    def _connect(self, socket: _socket.socket, request: BrokeredCall) -> None:
        address = request.copy_address()
        request.require_waiting()
        if socket.family != _socket.AF_UNIX and (self._network or address[:8] == self._gateway):
            _connect_briefly(socket, address)
        elif socket.family == _socket.AF_UNIX and (path := address[2:].partition(b"\0")[0]):
            file = self._open_own(os.path.join(b"/proc/%d/cwd" % request.thread, path))
            try:
                _connect_briefly(socket, address[:2] + b"/proc/self/fd/%d\0" % file)
            finally:
                os.close(file)
        else:
            raise OSError(EACCES, "an address outside the sandbox")

    def _open_own(self, path: bytes) -> int:
        """Open a path that leads into the sandbox's folders. Any other seems not to exist."""
        try:
            file = os.open(path, os.O_PATH)
        except OSError:
            raise OSError(ENOENT, "no such socket") from None
        if not os.readlink(f"/proc/self/fd/{file}").startswith(self._folders):
            os.close(file)
            raise OSError(ENOENT, "no such socket")
        return file


def _connect_briefly(socket: _socket.socket, address: bytes) -> None:
    """Connect, or raise InterruptedError if the server's queue is full.

    A timer ends the wait, because the command shares the socket's flags and could change them.
    """
    signal.setitimer(signal.ITIMER_REAL, _LONGEST_WAIT, _LONGEST_WAIT)
    try:
        call("connect", socket.fileno(), address, len(address))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
