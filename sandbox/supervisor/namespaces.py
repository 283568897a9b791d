"""Give a fork of the launcher the namespaces, mounts and capabilities that bubblewrap would."""

from __future__ import annotations

import _socket
import os
import stat
import struct
import sys

from . import overlayfs
from .syscalls import PR_CAPBSET_DROP, call, prctl, syscall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .confinement import SupervisorSettings

# The same numbers on x86_64 and aarch64.
SYS_open_tree = 428
SYS_move_mount = 429
SYS_mount_setattr = 442

# linux/sched.h
CLONE_NEWNS = 0x00020000
CLONE_NEWUTS = 0x04000000
CLONE_NEWIPC = 0x08000000
CLONE_NEWUSER = 0x10000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000

# linux/mount.h
MS_NOSUID = 2
MS_NODEV = 4
MS_NOEXEC = 8
MS_REC = 1 << 14
MS_SLAVE = 1 << 19
OPEN_TREE_CLONE = 1
MOVE_MOUNT_F_EMPTY_PATH = 0x04
MOVE_MOUNT_T_SYMLINKS = 0x10
MOUNT_ATTR_RDONLY = 0x01
MOUNT_ATTR_NOSUID = 0x02
MOUNT_ATTR_NODEV = 0x04
MOUNT_ATTR_IDMAP = 0x100000

# sys/mount.h
MNT_DETACH = 2

# linux/fcntl.h
AT_FDCWD = -100
AT_EMPTY_PATH = 0x1000
AT_RECURSIVE = 0x8000

# linux/sockios.h and linux/if.h
SIOCSIFFLAGS = 0x8914
IFF_UP = 1

# linux/capability.h
_LINUX_CAPABILITY_VERSION_3 = 0x20080522
# Root's supervisor stays root, out of its commands' reach, with only the capabilities to give them
# their uid, to signal them and to measure them.
ROOT_CAPABILITIES = {"CAP_KILL": 5, "CAP_SETGID": 6, "CAP_SETUID": 7, "CAP_SYS_PTRACE": 19}

_BIND_ATTRIBUTES = {
    "--bind": MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV,
    "--ro-bind": MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_RDONLY,
    "--dev-bind": MOUNT_ATTR_NOSUID,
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
_READ_ONLY_IN_PROC = ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")


def own_pid_namespace() -> int:
    """Open this process's pid namespace, for `renew_pid_namespace`."""
    return os.open("/proc/self/ns/pid", os.O_RDONLY)


def renew_pid_namespace(own: int) -> None:
    """Make the next child pid 1 of a new pid namespace."""
    call("setns", own, CLONE_NEWPID)
    call("unshare", CLONE_NEWPID)


def enter(settings: SupervisorSettings) -> None:
    """Move this process into new namespaces and a new root, and drop its capabilities."""
    try:
        network = 0 if settings["network"] else CLONE_NEWNET
        call("unshare", CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | network)
        if not settings["network"]:
            _start_loopback()
        call("mount", 0, b"/", 0, MS_REC | MS_SLAVE, 0)
        if settings["overlays"]:
            _mount_overlays(settings)
        _make_root(settings["mounts"])
        if settings["uid"] is None:
            _enter_user_namespace(*settings["ids"])
        _keep_capabilities([] if settings["uid"] is None else list(ROOT_CAPABILITIES.values()))
    except OSError as error:
        sys.exit(f"cannot make its namespaces: {error}")


def _start_loopback() -> None:
    handle = _socket.socket()
    call("ioctl", handle.fileno(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    handle.close()


def _enter_user_namespace(uid: int, gid: int) -> None:
    """Become `uid` and `gid` in a new user namespace.

    The kernel counts that namespace's processes apart, and they cannot undo the mounts.
    """
    call("unshare", CLONE_NEWUSER)
    for name, inner in (("uid_map", uid), ("gid_map", gid)):
        with open(f"/proc/self/{name}", "wb", buffering=0) as mapping:
            mapping.write(b"%d 0 1" % inner)


def _keep_capabilities(capabilities: list[int]) -> None:
    """Drop all other capabilities, from the bounding set too."""
    with open("/proc/sys/kernel/cap_last_cap", "rb", buffering=0) as last:
        known = range(int(last.read(16)) + 1)
    for capability in known:
        if capability not in capabilities:
            prctl(PR_CAPBSET_DROP, capability)
    kept = sum(1 << capability for capability in capabilities)
    header = struct.pack("=Ii", _LINUX_CAPABILITY_VERSION_3, 0)
    call("capset", header, struct.pack("=6I", kept, kept, 0, 0, 0, 0))  # none inheritable


def _mount_overlays(settings: SupervisorSettings) -> None:
    """Mount folders over their layers in the old root, from which the new one is then made."""
    if settings["uid"] is not None:
        # The layers are the host's, and serve many uids at once. These mounts show them as ours.
        owners = _new_id_map(*settings["ids"], settings["uid"])
        for layer in (layer for _, layers, _ in settings["overlays"] for layer in layers):
            _attach(_clone_tree(layer, MOUNT_ATTR_IDMAP | MOUNT_ATTR_RDONLY, owners), layer)
        os.close(owners)
    for overlay in settings["overlays"]:
        overlayfs.mount(*overlay)


def _new_id_map(uid: int, gid: int, shown_as: int) -> int:
    """Return a descriptor for a user namespace that maps `uid` and `gid` to `shown_as`.

    Only a process can make one, so a child does, and waits until it has been opened.
    """
    ours, theirs = _socket.socketpair()
    if (child := os.fork()) == 0:
        try:
            ours.close()
            call("unshare", CLONE_NEWUSER)
            theirs.send(os.readlink(b"/proc/self"))  # this /proc is of another pid namespace
            theirs.recv(1)
        finally:
            os._exit(0)
    theirs.close()
    try:
        if not (pid := ours.recv(16).decode()):
            raise OSError("no user namespace can be made")
        for name, stored in (("uid_map", uid), ("gid_map", gid)):
            with open(f"/proc/{pid}/{name}", "wb", buffering=0) as mapping:
                mapping.write(b"%d %d 1" % (stored, shown_as))
        return os.open(f"/proc/{pid}/ns/user", os.O_RDONLY)
    finally:
        ours.close()
        os.waitpid(child, 0)


def _make_root(options: list[tuple[str, ...]]) -> None:
    """Build the root that bubblewrap's `options` describe. Call this in a new mount namespace.

    Everything is cloned from the old root first, and attached once that is gone, so no symbolic
    link can lead back into it.
    """
    os.umask(0o022)
    steps = [step for option in options for step in _expand_option(option)]
    trees = [
        _clone_tree(step[1], _BIND_ATTRIBUTES[step[0]])
        for step in steps
        if step[0] in _BIND_ATTRIBUTES
    ]
    _pivot_to_empty_root()
    for step in steps:
        kind, target = step[0], step[-1]
        if kind in _BIND_ATTRIBUTES:
            _attach(trees.pop(0), target)
        elif kind == "--proc":
            for path in _READ_ONLY_IN_PROC:
                if os.access(path, os.W_OK):
                    _attach(_clone_tree(path, _BIND_ATTRIBUTES["--ro-bind"]), path)
        elif kind == "--dir":
            os.makedirs(target, exist_ok=True)
        elif kind == "--symlink":
            os.symlink(step[1], target)
        elif kind == "--tmpfs":
            _mount(b"tmpfs", target, MS_NOSUID | MS_NODEV, b"mode=755")
        elif kind == "devpts":
            _mount(b"devpts", target, MS_NOSUID | MS_NOEXEC, b"newinstance,ptmxmode=666,mode=620")
        elif kind == "--remount-ro":
            _mount_setattr(AT_FDCWD, target, 0, MOUNT_ATTR_RDONLY)
        else:
            raise ValueError(f"no such option: {kind}")


def _expand_option(option: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Return the steps of an option. Only `--dev` has more than one."""
    if option != ("--dev", "/dev"):
        return [option]
    return [
        ("--tmpfs", "/dev"),
        *(("--dev-bind", f"/dev/{name}", f"/dev/{name}") for name in _DEVICES),
        *(("--symlink", target, f"/dev/{name}") for name, target in _DEVICE_LINKS.items()),
        ("--dir", "/dev/shm"),
        ("devpts", "/dev/pts"),
    ]


def _pivot_to_empty_root() -> None:
    _mount(b"tmpfs", "/tmp", MS_NOSUID | MS_NODEV, b"mode=755")
    os.chdir("/tmp")
    # Mount it now: once no other /proc is visible, only root may mount one.
    _mount(b"proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, b"")
    call("pivot_root", b".", b".")
    call("umount2", b".", MNT_DETACH)
    os.chdir("/")


def _mount(kind: bytes, target: str, flags: int, options: bytes) -> None:
    os.makedirs(target, exist_ok=True)
    call("mount", kind, os.fsencode(target), kind, flags, options)


def _clone_tree(path: str, attributes: int, id_map: int = 0) -> int:
    """Return a descriptor for a detached copy of `path` and of the mounts below it."""
    flags = OPEN_TREE_CLONE | AT_RECURSIVE | os.O_CLOEXEC
    fd = syscall(SYS_open_tree, AT_FDCWD, os.fsencode(path), flags)
    _mount_setattr(fd, "", AT_EMPTY_PATH | AT_RECURSIVE, attributes, id_map)
    return fd


def _mount_setattr(fd: int, path: str, flags: int, attributes: int, id_map: int = 0) -> None:
    mount_attr = struct.pack("=4Q", attributes, 0, 0, id_map)
    syscall(SYS_mount_setattr, fd, os.fsencode(path), flags, mount_attr, len(mount_attr))


def _attach(tree: int, target: str) -> None:
    """Mount a tree from `_clone_tree` at `target`, which is created if it is missing."""
    if stat.S_ISDIR(os.fstat(tree).st_mode):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.mknod(target, 0o444)
    flags = MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS
    syscall(SYS_move_mount, tree, b"", AT_FDCWD, os.fsencode(target), flags)
    os.close(tree)
