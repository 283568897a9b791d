"""Giving a fork of the launcher the namespaces, and no more powers, than bubblewrap would.

Everything is taken from the old root first, and put in place once that is gone, so no link can
lead back into it. The numbers are those of the kernel's `linux/mount.h`.
"""

from __future__ import annotations

import _socket
import os
import stat
import struct
import sys

from . import syscalls
from .syscalls import call, syscall

_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_CLONE, _RECURSIVE, _BY_DESCRIPTOR, _HERE = 1, 0x8000, 0x1000, -100
_FROM_DESCRIPTOR, _TO_LINKS_TARGET = 0x04, 0x10
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_PROGRAMS = 1, 2, 4, 8
_ALL_AS_SLAVES = 1 << 14 | 1 << 19
_DETACH = 2

_BINDS = {
    "--bind": _NO_SUID | _NO_DEVICES,
    "--ro-bind": _NO_SUID | _NO_DEVICES | _READ_ONLY,
    "--dev-bind": _NO_SUID,
}
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_DEVICE_LINKS = {
    "fd": "/proc/self/fd",
    "stdin": "/proc/self/fd/0",
    "stdout": "/proc/self/fd/1",
    "stderr": "/proc/self/fd/2",
    "core": "/proc/kcore",
    "ptmx": "pts/ptmx",
}
_MACHINES_SETTINGS = ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")
TYPE_CHECKING = False


def make_root(options: list[tuple[str, ...]]) -> None:
    """Call it in a new mount namespace."""
    os.umask(0o022)
    call("mount", 0, b"/", 0, _ALL_AS_SLAVES, 0)
    steps = [step for option in options for step in _spelled_out(option)]
    copies = [_copy(step[1], _BINDS[step[0]]) for step in steps if step[0] in _BINDS]
    _leave_old_root()
    for step in steps:
        kind, place = step[0], step[-1]
        if kind in _BINDS:
            _attach(copies.pop(0), place)
        elif kind == "--proc":
            for path in _MACHINES_SETTINGS:
                if os.access(path, os.W_OK):
                    _attach(_copy(path, _BINDS["--ro-bind"]), path)
        elif kind == "--dir":
            os.makedirs(place, exist_ok=True)
        elif kind == "--symlink":
            os.symlink(step[1], place)
        elif kind == "--tmpfs":
            _mount(b"tmpfs", place, _NO_SUID | _NO_DEVICES, b"mode=755")
        elif kind == "devpts":
            _mount(b"devpts", place, _NO_SUID | _NO_PROGRAMS, b"newinstance,ptmxmode=666,mode=620")
        elif kind == "--remount-ro":
            _restrict(_HERE, place, 0, _READ_ONLY)
        else:
            raise ValueError(f"no such option: {kind}")


def _spelled_out(option: tuple[str, ...]) -> list[tuple[str, ...]]:
    if option != ("--dev", "/dev"):
        return [option]
    return [
        ("--tmpfs", "/dev"),
        *(("--dev-bind", f"/dev/{name}", f"/dev/{name}") for name in _DEVICES),
        *(("--symlink", target, f"/dev/{name}") for name, target in _DEVICE_LINKS.items()),
        ("--dir", "/dev/shm"),
        ("devpts", "/dev/pts"),
    ]


def _leave_old_root() -> None:
    _mount(b"tmpfs", "/tmp", _NO_SUID | _NO_DEVICES, b"mode=755")
    os.chdir("/tmp")
    # Now, since only root may mount a /proc while no other is in sight.
    _mount(b"proc", "proc", _NO_SUID | _NO_DEVICES | _NO_PROGRAMS, b"")
    call("pivot_root", b".", b".")
    call("umount2", b".", _DETACH)
    os.chdir("/")


def _mount(kind: bytes, place: str, flags: int, options: bytes) -> None:
    os.makedirs(place, exist_ok=True)
    call("mount", kind, os.fsencode(place), kind, flags, options)


def _copy(path: str, restrictions: int) -> int:
    """With the mounts below it, and not yet attached anywhere."""
    fd = syscall(_OPEN_TREE, _HERE, os.fsencode(path), _CLONE | _RECURSIVE | os.O_CLOEXEC)
    _restrict(fd, "", _BY_DESCRIPTOR | _RECURSIVE, restrictions)
    return fd


def _restrict(fd: int, path: str, flags: int, restrictions: int) -> None:
    attributes = struct.pack("=4Q", restrictions, 0, 0, 0)
    syscall(_MOUNT_SETATTR, fd, os.fsencode(path), flags, attributes, len(attributes))


def _attach(copy: int, place: str) -> None:
    if stat.S_ISDIR(os.fstat(copy).st_mode):
        os.makedirs(place, exist_ok=True)
    elif not os.path.exists(place):
        os.makedirs(os.path.dirname(place), exist_ok=True)
        os.mknod(place, 0o444)
    syscall(_MOVE_MOUNT, copy, b"", _HERE, os.fsencode(place), _FROM_DESCRIPTOR | _TO_LINKS_TARGET)
    os.close(copy)


if TYPE_CHECKING:
    from .confinement import Settings

# Root's supervisor stays root, out of its commands' reach, with only the powers to give them their
# uid, to signal them and to measure them.
POWERS_UNDER_ROOT = {"CAP_KILL": 5, "CAP_SETGID": 6, "CAP_SETUID": 7, "CAP_SYS_PTRACE": 19}

_MOUNTS, _UTS, _IPC, _USER, _PIDS, _NETWORK = (1 << bit for bit in (17, 26, 27, 28, 29, 30))
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_DROP_FROM_BOUNDING_SET = 24
_CAPABILITIES_VERSION = 0x20080522


def own_pid_namespace() -> int:
    return os.open("/proc/self/ns/pid", os.O_RDONLY)


def renew_pid_namespace(own: int) -> None:
    """Make the next child pid 1 of a new one."""
    syscalls.call("setns", own, _PIDS)
    syscalls.call("unshare", _PIDS)


def enter(settings: Settings) -> None:
    try:
        syscalls.call("unshare", _MOUNTS | _UTS | _IPC | (0 if settings["network"] else _NETWORK))
        if not settings["network"]:
            _start_loopback()
        make_root(settings["mounts"])
        if settings["uid"] is None:
            _become(*settings["ids"])
        _keep_only([] if settings["uid"] is None else list(POWERS_UNDER_ROOT.values()))
    except OSError as error:
        sys.exit(f"cannot make its namespaces: {error}")


def _start_loopback() -> None:
    handle = _socket.socket()
    syscalls.call(
        "ioctl", handle.fileno(), _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP)
    )
    handle.close()


def _become(uid: int, gid: int) -> None:
    """In a user namespace of its own, which counts its processes and cannot undo the mounts."""
    syscalls.call("unshare", _USER)
    for name, inner in (("uid_map", uid), ("gid_map", gid)):
        with open(f"/proc/self/{name}", "wb", buffering=0) as mapping:
            mapping.write(b"%d 0 1" % inner)


def _keep_only(powers: list[int]) -> None:
    with open("/proc/sys/kernel/cap_last_cap", "rb", buffering=0) as last:
        known = range(int(last.read(16)) + 1)
    for power in known:
        if power not in powers:
            syscalls.prctl(_DROP_FROM_BOUNDING_SET, power)
    kept = sum(1 << power for power in powers)
    header = struct.pack("=Ii", _CAPABILITIES_VERSION, 0)
    syscalls.call("capset", header, struct.pack("=6I", kept, kept, 0, 0, 0, 0))  # none inheritable
