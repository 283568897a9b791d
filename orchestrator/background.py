"""Tasks that serve a block of code for as long as it lasts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from anyio.abc import TaskGroup

from orchestrator.errors import first_of


@asynccontextmanager
async def background_tasks() -> AsyncIterator[TaskGroup]:
    """They are cancelled as the block ends. An error comes out as itself, not in a group."""
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
            tasks.cancel_scope.cancel()
    except ExceptionGroup as group:
        raise first_of(group) from None
