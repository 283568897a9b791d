"""This module decides whose failure it is when the disk fills during an evaluation."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from evaluators.errors import first_of
from evaluators.judge.result import Evaluation
from sandbox import OutOfDisk, SandboxError
from sandbox.disk_watch import DiskWatch, DiskWatcher


async def with_disk_checked(
    evaluate: Callable[[], Awaitable[Evaluation]], disk: DiskWatcher
) -> Evaluation:
    """Run an evaluation, which fails if the candidate or its build fills the disk.

    Any other failure while the disk was full says nothing of the candidate: it raises SandboxError.
    """
    times_full = disk.times_full
    try:
        evaluation = await evaluate()
        if evaluation.status != "valid" and disk.times_full > times_full:
            raise SandboxError("the scratch disk was full during the evaluation")
    except* OutOfDisk as endings:
        # The names of its files may hold hidden inputs, so only the log has them.
        log = f"The candidate {first_of(endings)}."
        evaluation = Evaluation("failed", feedback="The candidate filled the disk.", log=log)
    finally:
        if disk.times_full > times_full:
            await disk.wait_for_room()
    return evaluation


@asynccontextmanager
async def judge_watch(disk: DiskWatcher) -> AsyncIterator[DiskWatch]:
    """Yield a watch for the judge's sandbox, whose writes are not the candidate's fault."""
    try:
        async with disk.watch() as watch:
            yield watch
    except OutOfDisk as ending:
        raise SandboxError(f"the judge {ending}") from None
