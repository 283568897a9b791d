"""Make the Linux system calls that Python does not wrap."""

from __future__ import annotations

import ctypes
import os

# linux/prctl.h
PR_SET_DUMPABLE = 4
PR_SET_SECCOMP = 22
PR_CAPBSET_DROP = 24
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38

_libc = ctypes.CDLL(None, use_errno=True)


def syscall(number: int, *arguments: int | bytes) -> int:
    return call("syscall", number, *arguments)


def prctl(option: int, first: int, second: int | bytes = 0) -> None:
    call("prctl", option, first, second, 0, 0)


def call(function: str, *arguments: int | bytes) -> int:
    """Call a function of the C library, and raise OSError if it returns a negative number."""
    # Some are variadic and read whole words, where ctypes would pass C ints.
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{function} {arguments[0]!r}: {os.strerror(code)}")
    return result


def address_of(data: bytes) -> int:
    """Return the address of `data`, which is valid for as long as the caller keeps `data`."""
    return ctypes.c_size_t.from_buffer(ctypes.c_char_p(data)).value
