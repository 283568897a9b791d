"""These errors are reported to the user in a sentence, without a traceback."""

import errno
import shlex
import sys

from evaluators.errors import InputError, first_of

__all__ = [
    "OUTAGE_MESSAGE",
    "InputError",
    "RunBusy",
    "RunSuspended",
    "StorageError",
    "first_of",
    "install_command",
    "is_disk_full",
    "may_pass",
]

OUTAGE_MESSAGE = "the provider was unavailable"  # opens the detail of a pause after an outage


class StorageError(Exception):
    """The database could not be reached or written."""


class RunSuspended(StorageError):
    """A run had to stop where not even its pause could be stored. It can be resumed."""


class RunBusy(Exception):
    """Another process owns the run."""


def install_command(extra: str) -> str:
    """Return the command that adds an extra to this installation, wherever it came from."""
    return shlex.join([sys.executable, "-m", "pip", "install", f"sla-orchestrator[{extra}]"])


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def may_pass(reason: str | None, detail: str | None) -> bool:
    """Return whether the cause of a run's pause may pass without a person's help."""
    is_outage = reason == "provider" and (detail or "").startswith(OUTAGE_MESSAGE)
    return is_outage or reason in ("storage", "judge")
