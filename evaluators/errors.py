"""This module defines the error for bad input, and unwraps errors from exception groups."""


class InputError(Exception):
    """Bad input from the user. The message is complete: show it alone and exit 2."""


def first_of(error: BaseException) -> BaseException:
    """Return the first error inside the groups that concurrent tasks wrapped it in."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
