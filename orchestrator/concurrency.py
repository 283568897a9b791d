"""Tasks that serve a block of code for as long as it lasts."""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

import anyio
import structlog
from anyio.abc import TaskGroup

from orchestrator.errors import first_of

T = TypeVar("T")


@asynccontextmanager
async def background_tasks() -> AsyncIterator[TaskGroup]:
    """They are cancelled as the block ends. An error comes out as itself, not in a group."""
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
            tasks.cancel_scope.cancel()
    except ExceptionGroup as group:
        raise first_of(group) from None


def block_on(work: Callable[[], Awaitable[T]]) -> T:
    if not structlog.is_configured():  # its default is stdout, which belongs to the caller
        structlog.configure(logger_factory=lambda *_: structlog.PrintLogger(sys.stderr))
    try:
        return anyio.run(work)
    except BaseExceptionGroup as group:
        error = first_of(group)
    raise error
