"""These context managers run tasks beside a block of code for as long as the block lasts."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TypeVar

import anyio
from anyio.abc import TaskGroup, TaskStatus

from evaluators.errors import first_of

Resource = TypeVar("Resource")
First = TypeVar("First")
Second = TypeVar("Second")


@asynccontextmanager
async def background_tasks() -> AsyncIterator[TaskGroup]:
    """Yield a task group whose tasks are cancelled when the block ends.

    An error comes out as itself, not in a group.
    """
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
            tasks.cancel_scope.cancel()
    except ExceptionGroup as group:
        error = first_of(group)
        raise error from error.__cause__


@asynccontextmanager
async def renewable(
    opener: Callable[[], AbstractAsyncContextManager[Resource]],
) -> AsyncIterator[Callable[[], Awaitable[Resource]]]:
    """Yield a function that closes the resource that it last opened, and opens a new one."""
    only_one = anyio.Lock()
    released = anyio.Event()

    # In a task of its own, since the caller's cancel scopes need not nest with the resource's.
    async def hold(until: anyio.Event, task_status: TaskStatus[Resource]) -> None:
        async with only_one, opener() as resource:
            task_status.started(resource)
            await until.wait()

    async def renew() -> Resource:
        nonlocal released
        released.set()
        released = anyio.Event()
        resource: Resource = await tasks.start(hold, released)
        return resource

    async with anyio.create_task_group() as tasks:
        yield renew
        released.set()


@asynccontextmanager
async def together(
    first: AbstractAsyncContextManager[First], second: AbstractAsyncContextManager[Second]
) -> AsyncIterator[tuple[First, Second]]:
    """Act like `async with first, second`, but enter and leave both at the same time."""
    entered, finished = anyio.Event(), anyio.Event()
    held: list[First] = []

    async def hold_first() -> None:
        async with first as value:
            held.append(value)
            entered.set()
            await finished.wait()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(hold_first)
        async with second as value:
            await entered.wait()
            yield held[0], value
            finished.set()
