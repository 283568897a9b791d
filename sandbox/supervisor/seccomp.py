"""Refusing system calls: a list of refusals, compiled to a classic BPF program."""

from __future__ import annotations

import os
import struct
from errno import EACCES, ENOSYS, EPERM, EPROTONOSUPPORT

from . import landlock, syscalls
from .processes import RLIMIT_LOCKS

_AUDIT_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
MACHINES = tuple(_AUDIT_ARCHITECTURES)

# Numbers on each of MACHINES; None where it has no such call.
_CALLS: dict[str, tuple[int | None, int | None]] = {
    "add_key": (248, 217),
    "bpf": (321, 280),
    "clone": (56, 220),
    "clone3": (435, 435),
    "io_uring_setup": (425, 425),
    "ioctl": (16, 29),
    "keyctl": (250, 219),
    "kill": (62, 129),
    "listen": (50, 201),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "msgctl": (71, 187),
    "msgget": (68, 186),
    "msgrcv": (70, 188),
    "msgsnd": (69, 189),
    "open": (2, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "prlimit64": (302, 261),
    "request_key": (249, 218),
    "semctl": (66, 191),
    "semget": (64, 190),
    "semop": (65, 193),
    "semtimedop": (220, 192),
    "sendmmsg": (307, 269),
    "sendmsg": (46, 211),
    "sendto": (44, 206),
    "setrlimit": (160, 164),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "shmget": (29, 194),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "truncate": (76, 45),
    "unshare": (272, 97),
    "userfaultfd": (323, 282),
}

_LOAD, _AND, _JUMP_EQUAL, _JUMP_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _ERRNO, _KILL_PROCESS = 0x7FFF0000, 0x00050000, 0x80000000
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_X32_CALLS = 0x40000000
_MODE_FILTER = 2
_WORD = 0xFFFFFFFF
_CLONE_NEWUSER = 0x10000000
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C
_AF_UNIX, _AF_INET, _AF_INET6 = 1, 2, 10
_SOCK_STREAM, _SOCK_SEQPACKET, _SOCKET_TYPE = 1, 5, 0xF
_IPPROTO_TCP = 6
_MSG_FASTOPEN = 0x20000000


class Argument:
    """A test of half of a call's argument: the low 32 bits, unless `high`."""

    def __init__(
        self, index: int, value: int, *, mask: int = _WORD, equal: bool = True, high: bool = False
    ) -> None:
        self.offset = _ARGUMENTS_AT + 8 * index + 4 * high
        self.value = value & _WORD
        self.mask = mask
        self.equal = equal


class Filter:
    def __init__(self, machine: str) -> None:
        self._column = MACHINES.index(machine)
        # The same calls have other numbers in the 32-bit conventions, so those end the process.
        self._program = [
            (_LOAD, 0, 0, _ARCHITECTURE_AT),
            (_JUMP_EQUAL, 0, 2, _AUDIT_ARCHITECTURES[machine]),
            (_LOAD, 0, 0, _NUMBER_AT),
            (_JUMP_AT_LEAST, 0, 1, _X32_CALLS),
            (_RETURN, 0, 0, _KILL_PROCESS),
        ]

    def refuse(self, call: str, error: int, *when: Argument) -> None:
        """Make `call` fail with `error` when all the tests hold."""
        number = _CALLS[call][self._column]
        if number is None:
            return
        block = [(_RETURN, 0, 0, _ERRNO | error)]
        for test in reversed(when):
            jumps = (0, len(block)) if test.equal else (len(block), 0)
            block[:0] = [
                (_LOAD, 0, 0, test.offset),
                (_AND, 0, 0, test.mask),
                (_JUMP_EQUAL, *jumps, test.value),
            ]
        self._program += [(_LOAD, 0, 0, _NUMBER_AT), (_JUMP_EQUAL, 0, len(block), number), *block]

    def enter(self) -> None:
        program = [*self._program, (_RETURN, 0, 0, _ALLOW)]
        code = b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
        header = struct.pack("HP", len(program), syscalls.address_of(code))
        syscalls.prctl(syscalls.SET_SECCOMP, _MODE_FILTER, header)


def on_every_tier(calls: Filter) -> None:
    # Ways round this filter, stores that outlive a sandbox, and kernel code that no task needs.
    for call in ("io_uring_setup", "add_key", "request_key", "keyctl", "bpf", "userfaultfd"):
        calls.refuse(call, ENOSYS)
    calls.refuse("clone3", ENOSYS)  # its flags are out of a filter's sight; libc then uses clone
    for call in ("clone", "unshare"):
        calls.refuse(call, EPERM, Argument(0, _CLONE_NEWUSER, mask=_CLONE_NEWUSER))
    for typing_into_a_terminal in (_TIOCSTI, _TIOCLINUX):
        calls.refuse("ioctl", EPERM, Argument(1, typing_into_a_terminal))
    # No process changes another's limits, or the one that marks which command it belongs to.
    calls.refuse("setrlimit", EPERM, Argument(0, RLIMIT_LOCKS))
    for high in (False, True):
        setting = Argument(2, 0, equal=False, high=high)
        calls.refuse("prlimit64", EPERM, setting, Argument(0, 0, equal=False))
        calls.refuse("prlimit64", EPERM, setting, Argument(1, RLIMIT_LOCKS))


def without_namespaces(calls: Filter, abi: int, gateway: bool, network: bool) -> None:
    """What Landlock of this ABI leaves open when bubblewrap is not around it."""
    _sockets(
        calls, unix=abi >= landlock.ABI_UNIX_SOCKETS, tcp=gateway and not network, network=network
    )
    for call in (
        *("shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl"),
        *("msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink"),
    ):
        calls.refuse(call, ENOSYS)
    if abi < landlock.ABI_SCOPES:
        # This stops accidents such as `kill $PPID`. There are other ways to send a signal.
        for target in (-1, os.getpid(), -os.getpid(), os.getppid()):
            calls.refuse("kill", EPERM, Argument(0, target))
    if abi < landlock.ABI_TRUNCATE:
        calls.refuse("truncate", EACCES)
        calls.refuse("openat2", ENOSYS)
        for call, flags in (("open", 1), ("openat", 2)):
            for not_writing in (os.O_RDONLY, os.O_ACCMODE):
                emptying = Argument(flags, os.O_TRUNC | not_writing, mask=os.O_TRUNC | os.O_ACCMODE)
                calls.refuse(call, EACCES, emptying)


def _sockets(calls: Filter, *, unix: bool, tcp: bool, network: bool) -> None:
    families = [_AF_UNIX] * unix + [_AF_INET] * tcp + [_AF_INET, _AF_INET6] * network
    calls.refuse("socket", EACCES, *(Argument(0, family, equal=False) for family in families))
    not_stream = Argument(1, _SOCK_STREAM, mask=_SOCKET_TYPE, equal=False)
    calls.refuse("socketpair", EACCES, Argument(0, _AF_UNIX, equal=False))
    if not unix:
        # Half of a datagram pair can still send to any address.
        not_packets = Argument(1, _SOCK_SEQPACKET, mask=_SOCKET_TYPE, equal=False)
        calls.refuse("socketpair", EACCES, not_stream, not_packets)
    if tcp:
        # Landlock sees only plain TCP, and only `bind` and `connect`.
        internet = Argument(0, _AF_INET)
        calls.refuse("socket", EACCES, internet, not_stream)
        not_tcp = (Argument(2, protocol, equal=False) for protocol in (0, _IPPROTO_TCP))
        calls.refuse("socket", EPROTONOSUPPORT, internet, *not_tcp)
        calls.refuse("listen", EACCES)
        for call, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
            calls.refuse(call, EACCES, Argument(flags, _MSG_FASTOPEN, mask=_MSG_FASTOPEN))
