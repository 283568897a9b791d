"""Holds an agent's sandbox to `workers.disk`, and ends its invocation when it writes too much."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from evaluators.files.snapshot import write_tree
from evaluators.files.tree import Tree
from sandbox import OutOfDisk, Sandbox, SandboxBackend, SandboxSpec
from sandbox.disk_watch import DiskWatch


@asynccontextmanager
async def open_watched(
    backend: SandboxBackend, spec: SandboxSpec, watch: DiskWatch, tree: Tree
) -> AsyncIterator[Sandbox]:
    """Open a sandbox under a watch. If that ends it, undo the bulk of what it wrote.

    Otherwise those files could enter the candidate, and fill the disk again wherever that is
    copied. `tree` holds the files that the trial started from.
    """
    try:
        async with backend.open(spec) as box, watch.enforce(box.storage):
            yield box
    except OutOfDisk as ending:
        with anyio.CancelScope(shield=True):
            removed = await anyio.to_thread.run_sync(_undo_bulk, spec, watch, tree)
        dropped = (
            f". What it wrote to {removed:,} of the workspace's files was dropped"
            if removed
            else ""
        )
        raise OutOfDisk(f"the agent was stopped because it {ending}{dropped}") from None


def _undo_bulk(spec: SandboxSpec, watch: DiskWatch, tree: Tree) -> int:
    removed = watch.remove_bulk({path: len(file.content) for path, file in tree.items()})
    write_tree(Tree({path: tree[path] for path in removed if path in tree}), spec.workspace)
    return len(removed)
