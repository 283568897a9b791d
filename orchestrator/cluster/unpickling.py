"""This module stops Dask's client from unpickling what workers send it.

Unpickling would let a node run code in the run process, and no setting of Dask's turns it off. A
pickle can do harm only through the classes and functions that it names, and Python reports each of
those to its audit hooks before it is looked up.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

_refusing = ContextVar("refusing_pickles", default=False)


class PickleRefused(EOFError):
    """Dask tried to open a pickle that names a class or function.

    Dask takes an EOFError for a garbled message: it drops the connection, and makes another.
    """


@contextmanager
def refusing_pickles() -> Iterator[None]:
    """Refuse pickles in this task, and for good in the tasks that it starts meanwhile.

    The rest of the process is not affected.
    """
    _add_hook()
    outer = _refusing.set(True)
    try:
        yield
    finally:
        _refusing.reset(outer)


@cache
def _add_hook() -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "pickle.find_class" and _refusing.get():
            raise PickleRefused("Dask sent a pickle, which the run process refuses")

    sys.addaudithook(audit)
