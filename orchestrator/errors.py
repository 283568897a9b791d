"""These errors are reported to the user in a sentence, without a traceback."""

from evaluators.errors import InputError, first_of

__all__ = ["InputError", "RunBusy", "RunSuspended", "StorageError", "first_of"]


class StorageError(Exception):
    """The database could not be reached or written."""


class RunSuspended(StorageError):
    """A run had to stop where not even its pause could be stored. It can be resumed."""


class RunBusy(Exception):
    """Another process owns the run."""
