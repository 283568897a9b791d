"""Holds an agent's sandbox to `workers.disk`, and ends its invocation when it writes too much."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

import anyio

from sandbox import OutOfDisk, Sandbox, SandboxBackend, SandboxSpec
from sandbox.disk_watch import DiskWatch


@asynccontextmanager
async def open_watched(
    backend: SandboxBackend, spec: SandboxSpec, watch: DiskWatch, keep: Collection[str]
) -> AsyncIterator[Sandbox]:
    """Open a sandbox under a watch. If that ends it, delete the bulk of what it wrote.

    Otherwise those files could enter the candidate, and fill the disk again wherever that is
    copied. The paths in `keep` are spared.
    """
    try:
        async with backend.open(spec) as box, watch.enforce(box.storage):
            yield box
    except OutOfDisk as ending:
        with anyio.CancelScope(shield=True):
            removed = await anyio.to_thread.run_sync(watch.remove_bulk, keep)
        dropped = f". {removed:,} of its new files were dropped" if removed else ""
        raise OutOfDisk(f"the agent was stopped because it {ending}{dropped}") from None
