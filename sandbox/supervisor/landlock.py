"""Build and apply a Landlock ruleset, for any version of its ABI. See landlock(7)."""

from __future__ import annotations

import os
import stat
import struct

from .syscalls import syscall

# The same numbers on x86_64 and aarch64.
SYS_landlock_create_ruleset = 444
SYS_landlock_add_rule = 445
SYS_landlock_restrict_self = 446

# linux/landlock.h
LANDLOCK_CREATE_RULESET_VERSION = 1 << 0
LANDLOCK_RULE_PATH_BENEATH = 1
LANDLOCK_RULE_NET_PORT = 2
LANDLOCK_ACCESS_FS_EXECUTE = 1 << 0
LANDLOCK_ACCESS_FS_WRITE_FILE = 1 << 1
LANDLOCK_ACCESS_FS_READ_FILE = 1 << 2
LANDLOCK_ACCESS_FS_READ_DIR = 1 << 3
LANDLOCK_ACCESS_FS_REMOVE_FILE = 1 << 5
LANDLOCK_ACCESS_FS_MAKE_CHAR = 1 << 6
LANDLOCK_ACCESS_FS_MAKE_REG = 1 << 8
LANDLOCK_ACCESS_FS_MAKE_BLOCK = 1 << 11
LANDLOCK_ACCESS_FS_REFER = 1 << 13
LANDLOCK_ACCESS_FS_TRUNCATE = 1 << 14
LANDLOCK_ACCESS_FS_IOCTL_DEV = 1 << 15
LANDLOCK_ACCESS_FS_RESOLVE_UNIX = 1 << 16
LANDLOCK_ACCESS_NET_BIND_TCP = 1 << 0
LANDLOCK_ACCESS_NET_CONNECT_TCP = 1 << 1
LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET = 1 << 0
LANDLOCK_SCOPE_SIGNAL = 1 << 1

# The first ABI that can restrict each of these.
ABI_RENAME = 2
ABI_TRUNCATE = 3
ABI_TCP = 4
ABI_DEVICES = 5
ABI_SCOPES = 6
ABI_UNIX_SOCKETS = 9

_RIGHTS_BY_ABI = {
    1: LANDLOCK_ACCESS_FS_REFER - 1,  # every bit below it
    ABI_RENAME: LANDLOCK_ACCESS_FS_REFER,
    ABI_TRUNCATE: LANDLOCK_ACCESS_FS_TRUNCATE,
    ABI_DEVICES: LANDLOCK_ACCESS_FS_IOCTL_DEV,
    ABI_UNIX_SOCKETS: LANDLOCK_ACCESS_FS_RESOLVE_UNIX,
}
_ALL_RIGHTS = sum(_RIGHTS_BY_ABI.values())
# The only rights that a rule may give to a path that is not a folder.
_FILE_RIGHTS = (
    LANDLOCK_ACCESS_FS_EXECUTE
    | LANDLOCK_ACCESS_FS_WRITE_FILE
    | LANDLOCK_ACCESS_FS_READ_FILE
    | LANDLOCK_ACCESS_FS_TRUNCATE
    | LANDLOCK_ACCESS_FS_IOCTL_DEV
    | LANDLOCK_ACCESS_FS_RESOLVE_UNIX
)
_TCP_RIGHTS = LANDLOCK_ACCESS_NET_BIND_TCP | LANDLOCK_ACCESS_NET_CONNECT_TCP

# The sets of rights that `sandbox.mounts` grants.
LIST = LANDLOCK_ACCESS_FS_READ_DIR
READ = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR
WRITE = _ALL_RIGHTS & ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK)
OVERWRITE = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_TRUNCATE
DEVICE = OVERWRITE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_IOCTL_DEV
FILES_BY_NAME = (
    OVERWRITE
    | LANDLOCK_ACCESS_FS_READ_FILE
    | LANDLOCK_ACCESS_FS_MAKE_REG
    | LANDLOCK_ACCESS_FS_REMOVE_FILE
)


def kernel_abi() -> int:
    """Return the kernel's Landlock ABI, or 0 if it lacks Landlock or has it switched off."""
    try:
        return syscall(SYS_landlock_create_ruleset, 0, 0, LANDLOCK_CREATE_RULESET_VERSION)
    except OSError:
        return 0


class Ruleset:
    """A Landlock ruleset, which the supervisor builds once and each command enters."""

    def __init__(
        self,
        abi: int,
        paths: list[tuple[str, int]],
        ports: list[int] | None,
        scope_signals: bool,
        scope_sockets: bool,
    ) -> None:
        """Allow the given rights under each of `paths`, and TCP connections to `ports`.

        `ports` is None when a network namespace already confines the sandbox, or when the sandbox
        may use the network.
        """
        self._handled = sum(rights for since, rights in _RIGHTS_BY_ABI.items() if abi >= since)
        network = _TCP_RIGHTS if ports is not None and abi >= ABI_TCP else 0
        scopes = 0
        if abi >= ABI_SCOPES:
            scopes |= LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET if scope_sockets else 0
            scopes |= LANDLOCK_SCOPE_SIGNAL if scope_signals else 0
        # Older kernels accept a longer structure whose unknown fields are zero.
        attributes = struct.pack("=QQQ", self._handled, network, scopes)  # landlock_ruleset_attr
        self._fd = syscall(SYS_landlock_create_ruleset, attributes, len(attributes), 0)
        for path, rights in paths:
            self._allow(path, rights)
        if network:
            for port in ports or ():
                rule = struct.pack("=QQ", LANDLOCK_ACCESS_NET_CONNECT_TCP, port)
                syscall(SYS_landlock_add_rule, self._fd, LANDLOCK_RULE_NET_PORT, rule, 0)

    def enter(self) -> None:
        syscall(SYS_landlock_restrict_self, self._fd, 0)

    def _allow(self, path: str, rights: int) -> None:
        try:
            fd = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except (FileNotFoundError, PermissionError):
            return  # what cannot be reached needs no rule
        if not stat.S_ISDIR(os.fstat(fd).st_mode):
            rights &= _FILE_RIGHTS
        rule = struct.pack("=Qi", rights & self._handled, fd)  # landlock_path_beneath_attr
        syscall(SYS_landlock_add_rule, self._fd, LANDLOCK_RULE_PATH_BENEATH, rule, 0)
        os.close(fd)
