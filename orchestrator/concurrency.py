"""Tasks that serve a block of code for as long as it lasts."""

import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio
import structlog

from evaluators.concurrency import background_tasks
from orchestrator.errors import first_of

__all__ = ["background_tasks", "block_on"]

T = TypeVar("T")


def block_on(work: Callable[[], Awaitable[T]]) -> T:
    if not structlog.is_configured():  # its default is stdout, which belongs to the caller
        structlog.configure(logger_factory=lambda *_: structlog.PrintLogger(sys.stderr))
    try:
        return anyio.run(work)
    except BaseExceptionGroup as group:
        error = first_of(group)
    raise error
