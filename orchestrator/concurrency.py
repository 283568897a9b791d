"""This module runs async code from blocking code, and tasks in the background of a block."""

import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio
import structlog

from evaluators.concurrency import background_tasks
from orchestrator.errors import first_of

__all__ = ["background_tasks", "block_on", "log_to_stderr_by_default"]

T = TypeVar("T")


def block_on(work: Callable[[], Awaitable[T]]) -> T:
    """Run `work` in a new event loop, and raise any error as itself, not in a group."""
    log_to_stderr_by_default()
    try:
        return anyio.run(work)
    except BaseExceptionGroup as group:
        error = first_of(group)
    raise error


def log_to_stderr_by_default() -> None:
    if not structlog.is_configured():  # its default is stdout, which belongs to the caller
        structlog.configure(logger_factory=lambda *_: structlog.PrintLogger(sys.stderr))
