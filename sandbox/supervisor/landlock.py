"""Landlock rules for any ABI. The numbers are those of the kernel's `linux/landlock.h`."""

from __future__ import annotations

import os
import stat
import struct

from .syscalls import syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = 1
_RULE_PATH, _RULE_PORT = 1, 2

# The first ABI that can restrict each of these.
ABI_RENAME = 2
ABI_TRUNCATE = 3
ABI_TCP = 4
ABI_DEVICES = 5
ABI_SCOPES = 6
ABI_UNIX_SOCKETS = 9

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1 << 0, 1 << 1, 1 << 2, 1 << 3
_REMOVE_FILE, _MAKE_CHAR, _MAKE_REG, _MAKE_BLOCK = 1 << 5, 1 << 6, 1 << 8, 1 << 11
_REFER, _TRUNCATE, _IOCTL_DEV, _RESOLVE_UNIX = 1 << 13, 1 << 14, 1 << 15, 1 << 16
_RIGHTS_BY_ABI = {
    1: _REFER - 1,
    ABI_RENAME: _REFER,
    ABI_TRUNCATE: _TRUNCATE,
    ABI_DEVICES: _IOCTL_DEV,
    ABI_UNIX_SOCKETS: _RESOLVE_UNIX,
}
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEV | _RESOLVE_UNIX
_BIND_TCP, _CONNECT_TCP = 1, 2
_SCOPE_ABSTRACT_SOCKETS, _SCOPE_SIGNALS = 1, 2

LIST = _READ_DIR
READ = _EXECUTE | _READ_FILE | _READ_DIR
WRITE = sum(_RIGHTS_BY_ABI.values()) & ~(_MAKE_CHAR | _MAKE_BLOCK)
DEVICE = _READ_FILE | _WRITE_FILE | _TRUNCATE | _IOCTL_DEV
OVERWRITE = _WRITE_FILE | _TRUNCATE
FILES_BY_NAME = _READ_FILE | _WRITE_FILE | _TRUNCATE | _MAKE_REG | _REMOVE_FILE


def kernel_abi() -> int:
    """0 where the kernel lacks Landlock or has it switched off."""
    try:
        return syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION)
    except OSError:
        return 0


class Ruleset:
    """Built once by the supervisor and entered by each command."""

    def __init__(
        self,
        abi: int,
        paths: list[tuple[str, int]],
        ports: list[int] | None,
        scope_signals: bool,
        scope_sockets: bool,
    ) -> None:
        """`ports` is None when a network namespace already confines the sandbox, or none must."""
        self._handled = sum(rights for since, rights in _RIGHTS_BY_ABI.items() if abi >= since)
        network = _BIND_TCP | _CONNECT_TCP if ports is not None and abi >= ABI_TCP else 0
        scopes = 0
        if abi >= ABI_SCOPES:
            scopes |= _SCOPE_ABSTRACT_SOCKETS if scope_sockets else 0
            scopes |= _SCOPE_SIGNALS if scope_signals else 0
        # Older kernels accept a longer structure whose unknown fields are zero.
        attributes = struct.pack("=QQQ", self._handled, network, scopes)
        self._fd = syscall(_CREATE_RULESET, attributes, len(attributes), 0)
        for path, rights in paths:
            self._allow(path, rights)
        if network:
            for port in ports or ():
                syscall(_ADD_RULE, self._fd, _RULE_PORT, struct.pack("=QQ", _CONNECT_TCP, port), 0)

    def enter(self) -> None:
        syscall(_RESTRICT_SELF, self._fd, 0)

    def _allow(self, path: str, rights: int) -> None:
        try:
            fd = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except (FileNotFoundError, PermissionError):
            return  # what cannot be reached needs no rule
        if not stat.S_ISDIR(os.fstat(fd).st_mode):
            rights &= _FILE_RIGHTS
        rule = struct.pack("=Qi", rights & self._handled, fd)
        syscall(_ADD_RULE, self._fd, _RULE_PATH, rule, 0)
        os.close(fd)
