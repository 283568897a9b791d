"""This module runs async code from blocking code, and tasks in the background of a block."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio
import structlog
from anyio.from_thread import start_blocking_portal

from evaluators.concurrency import background_tasks
from orchestrator.errors import first_of
from orchestrator.signals import forwarding_signals

__all__ = ["background_tasks", "block_on", "log_to_stderr_by_default"]

T = TypeVar("T")


def block_on(work: Callable[[], Awaitable[T]]) -> T:
    """Run `work` in a new event loop, and raise any error as itself, not in a group.

    If this thread has a running loop already, as in a notebook, the new one gets another thread.
    """
    log_to_stderr_by_default()
    try:
        if not _has_running_loop():
            return anyio.run(work)
        with forwarding_signals(), start_blocking_portal() as portal:
            return portal.call(work)
    except BaseExceptionGroup as group:
        error = first_of(group)
    raise error


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def log_to_stderr_by_default() -> None:
    if not structlog.is_configured():  # its default is stdout, which belongs to the caller
        structlog.configure(logger_factory=lambda *_: structlog.PrintLogger(sys.stderr))
