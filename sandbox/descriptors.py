"""Raise this process's limit on open files, and name the limit when it is reached."""

import errno
import os
import resource
from contextlib import suppress

_WANTED = (65_536, 10_240)  # macOS may refuse the first, whatever its hard limit says
# Holds the soft limit from before it was raised. The run processes of `sla serve` inherit it.
_ORDINARY = "SLA_ORDINARY_OPEN_FILES"
CURE = "Raise the hard limit (`ulimit -Hn`, or systemd's LimitNOFILE), or lower workers.count"


def limit() -> int:
    """Return how many files this process may have open."""
    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return _WANTED[0] if soft == resource.RLIM_INFINITY else soft


def raise_limit() -> int:
    """Raise the soft limit towards the hard one, and return it."""
    before, hard = limit(), resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    for wanted in _WANTED:
        soft = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if soft > limit():
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
                os.environ.setdefault(_ORDINARY, str(before))
    return limit()


def ordinary_limit() -> int | None:
    """Return the soft limit from before it was raised, or None if it was not.

    Sandboxed programs get this one, since `select()` fails on descriptors above 1023.
    """
    before = os.environ.get(_ORDINARY, "")
    return min(int(before), limit()) if before.isdecimal() else None


def ran_out(error: BaseException) -> bool:
    """Return whether an error, or one that led to it, is a lack of descriptors."""
    errors = [error]
    for each in errors:
        if isinstance(each, OSError) and each.errno in (errno.EMFILE, errno.ENFILE):
            return True
        inner = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        # An error that is taken out of its group and raised again leads back to that group.
        causes = (*inner, each.__cause__ or each.__context__)
        errors += [cause for cause in causes if cause is not None and cause not in errors]
    return False


def explanation() -> str:
    """Return the sentences that tell a user of a lack of descriptors."""
    return f"Too many open files: sla ran out of file descriptors (its limit is {limit()}). {CURE}"
