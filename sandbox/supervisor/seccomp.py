"""List the syscalls that commands are denied, and compile them to a seccomp filter.

The filter is a classic BPF program. See seccomp(2).
"""

from __future__ import annotations

import os
import struct
from errno import EACCES, ENOENT, ENOSYS, EPERM, EPROTONOSUPPORT

from . import landlock, syscalls
from .processes import RLIMIT_LOCKS

# linux/bpf_common.h
BPF_LD, BPF_ALU, BPF_JMP, BPF_RET = 0x00, 0x04, 0x05, 0x06
BPF_W, BPF_ABS, BPF_K = 0x00, 0x20, 0x00
BPF_AND, BPF_JEQ, BPF_JGE = 0x50, 0x10, 0x30

# linux/seccomp.h
SECCOMP_SET_MODE_FILTER = 1
SECCOMP_MODE_FILTER = 2
SECCOMP_FILTER_FLAG_NEW_LISTENER = 1 << 3
SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV = 1 << 5
SECCOMP_RET_KILL_PROCESS = 0x80000000
SECCOMP_RET_ERRNO = 0x00050000
SECCOMP_RET_USER_NOTIF = 0x7FC00000
SECCOMP_RET_ALLOW = 0x7FFF0000

# linux/audit.h
AUDIT_ARCH_X86_64 = 0xC000003E
AUDIT_ARCH_AARCH64 = 0xC00000B7

# asm/unistd.h, where it is __X32_SYSCALL_BIT; Python would mangle that name inside a class.
X32_SYSCALL_BIT = 0x40000000

# linux/sched.h
CLONE_NEWUSER = 0x10000000

# asm/ioctls.h
TIOCSTI = 0x5412
TIOCLINUX = 0x541C

# sys/socket.h and netinet/in.h; SOCK_TYPE_MASK is in the kernel's own include/linux/net.h.
AF_UNIX, AF_INET, AF_INET6 = 1, 2, 10
SOCK_STREAM, SOCK_SEQPACKET, SOCK_TYPE_MASK = 1, 5, 0xF
IPPROTO_TCP = 6
MSG_FASTOPEN = 0x20000000

_AUDIT_ARCHITECTURES = {"x86_64": AUDIT_ARCH_X86_64, "aarch64": AUDIT_ARCH_AARCH64}
MACHINES = tuple(_AUDIT_ARCHITECTURES)

# The __NR_ number of each syscall on each of MACHINES; None where it has no such syscall.
_SYSCALL_NUMBERS: dict[str, tuple[int | None, int | None]] = {
    "add_key": (248, 217),
    "bpf": (321, 280),
    "clone": (56, 220),
    "clone3": (435, 435),
    "connect": (42, 203),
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
    "prctl": (157, 167),
    "prlimit64": (302, 261),
    "request_key": (249, 218),
    "seccomp": (317, 277),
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

_LOAD = BPF_LD | BPF_W | BPF_ABS
_AND = BPF_ALU | BPF_AND | BPF_K
_JUMP_EQUAL = BPF_JMP | BPF_JEQ | BPF_K
_JUMP_AT_LEAST = BPF_JMP | BPF_JGE | BPF_K
_RETURN = BPF_RET | BPF_K
_OFFSET_NR, _OFFSET_ARCH, _OFFSET_ARGS = 0, 4, 16  # in struct seccomp_data
_WORD = 0xFFFFFFFF


class Argument:
    """A test of half of a syscall's argument: the low 32 bits, unless `high`."""

    def __init__(
        self, index: int, value: int, *, mask: int = _WORD, equal: bool = True, high: bool = False
    ) -> None:
        self.offset = _OFFSET_ARGS + 8 * index + 4 * high
        self.value = value & _WORD
        self.mask = mask
        self.equal = equal


class Filter:
    """A seccomp filter that allows every syscall that has not been denied."""

    def __init__(self, machine: str) -> None:
        self._column = MACHINES.index(machine)
        # The same calls have other numbers in the 32-bit conventions, so those kill the process.
        self._program = [
            (_LOAD, 0, 0, _OFFSET_ARCH),
            (_JUMP_EQUAL, 0, 2, _AUDIT_ARCHITECTURES[machine]),
            (_LOAD, 0, 0, _OFFSET_NR),
            (_JUMP_AT_LEAST, 0, 1, X32_SYSCALL_BIT),
            (_RETURN, 0, 0, SECCOMP_RET_KILL_PROCESS),
        ]

    def deny(self, call: str, error: int, *when: Argument) -> None:
        """Make the syscall `call` fail with the errno `error` when all the tests hold."""
        self._add(call, SECCOMP_RET_ERRNO | error, when)

    def pass_to_supervisor(self, call: str) -> None:
        """Make the syscall `call` wait for the supervisor: see `enter_with_listener`."""
        self._add(call, SECCOMP_RET_USER_NOTIF, ())

    def number_of(self, call: str) -> int:
        """Return the number of a syscall, or -1 if this machine has none."""
        return _SYSCALL_NUMBERS[call][self._column] or -1

    def _add(self, call: str, action: int, when: tuple[Argument, ...]) -> None:
        if (number := self.number_of(call)) < 0:
            return
        block = [(_RETURN, 0, 0, action)]
        for test in reversed(when):
            jumps = (0, len(block)) if test.equal else (len(block), 0)
            block[:0] = [
                (_LOAD, 0, 0, test.offset),
                (_AND, 0, 0, test.mask),
                (_JUMP_EQUAL, *jumps, test.value),
            ]
        self._program += [(_LOAD, 0, 0, _OFFSET_NR), (_JUMP_EQUAL, 0, len(block), number), *block]

    def enter(self) -> None:
        """Apply the filter to this process and to all that it starts."""
        syscalls.prctl(syscalls.PR_SET_SECCOMP, SECCOMP_MODE_FILTER, self._compile())

    def enter_with_listener(self, abi: int) -> int:
        """Do as `enter` does, and return the descriptor on which calls reach the supervisor."""
        flags = SECCOMP_FILTER_FLAG_NEW_LISTENER
        if abi >= landlock.ABI_RENAME:  # both came with Linux 5.19
            flags |= SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV  # so that no signal repeats a call
        number = self.number_of("seccomp")
        return syscalls.syscall(number, SECCOMP_SET_MODE_FILTER, flags, self._compile())

    def _compile(self) -> bytes:
        """Return a `struct sock_fprog`, which points into this object."""
        program = [*self._program, (_RETURN, 0, 0, SECCOMP_RET_ALLOW)]
        self._code = b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
        return struct.pack("HP", len(program), syscalls.address_of(self._code))


def deny_on_every_tier(rules: Filter) -> None:
    """Deny the syscalls that no confined command may use."""
    # Ways round this filter, keyrings that outlive a sandbox, and kernel code that no task needs.
    for call in ("io_uring_setup", "add_key", "request_key", "keyctl", "bpf", "userfaultfd"):
        rules.deny(call, ENOSYS)
    rules.deny("clone3", ENOSYS)  # a filter cannot read its flags; libc falls back to clone
    for call in ("clone", "unshare"):
        rules.deny(call, EPERM, Argument(0, CLONE_NEWUSER, mask=CLONE_NEWUSER))
    for request in (TIOCSTI, TIOCLINUX):  # these type into a terminal
        rules.deny("ioctl", EPERM, Argument(1, request))
    # No process changes another's limits, or the one that marks which command it belongs to.
    rules.deny("setrlimit", EPERM, Argument(0, RLIMIT_LOCKS))
    for high in (False, True):
        setting = Argument(2, 0, equal=False, high=high)
        rules.deny("prlimit64", EPERM, setting, Argument(0, 0, equal=False))
        rules.deny("prlimit64", EPERM, setting, Argument(1, RLIMIT_LOCKS))


def deny_without_namespaces(rules: Filter, abi: int) -> None:
    """Deny what Landlock of this ABI leaves open without namespaces, apart from sockets."""
    for call in (
        *("shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl"),
        *("msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink"),
    ):
        rules.deny(call, ENOSYS)
    if abi < landlock.ABI_SCOPES:
        # This stops accidents such as `kill $PPID`. There are other ways to send a signal.
        for target in (-1, os.getpid(), -os.getpid(), os.getppid()):
            rules.deny("kill", EPERM, Argument(0, target))
    if abi < landlock.ABI_TRUNCATE:
        rules.deny("truncate", EACCES)
        rules.deny("openat2", ENOSYS)
        for call, flags in (("open", 1), ("openat", 2)):
            for not_writing in (os.O_RDONLY, os.O_ACCMODE):
                truncates = Argument(
                    flags, os.O_TRUNC | not_writing, mask=os.O_TRUNC | os.O_ACCMODE
                )
                rules.deny(call, EACCES, truncates)


def deny_sockets(
    rules: Filter, abi: int, *, tcp: bool, network: bool, brokered: bool, gpus: bool
) -> None:
    """Deny all sockets but those allowed: Unix ones, outgoing TCP, or the whole network's.

    Unix sockets are allowed if something decides where they connect: Landlock or the broker.
    Otherwise a sandbox with GPUs may have ones that connect nowhere, since CUDA only listens.
    """
    by_landlock = abi >= landlock.ABI_UNIX_SOCKETS
    listen_only = gpus and not (by_landlock or brokered or tcp or network)
    unix = by_landlock or brokered or listen_only
    families = [AF_UNIX] * unix + [AF_INET] * tcp + [AF_INET, AF_INET6] * network
    rules.deny("socket", EACCES, *(Argument(0, family, equal=False) for family in families))
    not_stream = Argument(1, SOCK_STREAM, mask=SOCK_TYPE_MASK, equal=False)
    rules.deny("socketpair", EACCES, Argument(0, AF_UNIX, equal=False))
    if not by_landlock:
        # A datagram socket, even half of a pair, can send to any address without connecting.
        not_packets = Argument(1, SOCK_SEQPACKET, mask=SOCK_TYPE_MASK, equal=False)
        for call in ("socket", "socketpair"):
            rules.deny(call, EACCES, Argument(0, AF_UNIX), not_stream, not_packets)
    if listen_only:
        rules.deny("connect", ENOENT)  # CUDA looks for an MPS server, and goes on without one
    if brokered:
        for call in ("connect", "listen"):
            rules.pass_to_supervisor(call)
        # A later filter's listener could answer these calls in the supervisor's place.
        new_listener = SECCOMP_FILTER_FLAG_NEW_LISTENER
        rules.deny("seccomp", EPERM, Argument(1, new_listener, mask=new_listener))
        # This would hide a process from the broker, so it reports success and does nothing.
        rules.deny("prctl", 0, Argument(0, syscalls.PR_SET_DUMPABLE))
    elif tcp:
        rules.deny("listen", EACCES)
    if tcp:
        # Landlock sees only plain TCP, and only `bind` and `connect`.
        internet = Argument(0, AF_INET)
        rules.deny("socket", EACCES, internet, not_stream)
        not_tcp = (Argument(2, protocol, equal=False) for protocol in (0, IPPROTO_TCP))
        rules.deny("socket", EPROTONOSUPPORT, internet, *not_tcp)
        for call, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
            rules.deny(call, EACCES, Argument(flags, MSG_FASTOPEN, mask=MSG_FASTOPEN))
