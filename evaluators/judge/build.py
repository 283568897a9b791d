"""This module runs `evaluator.build` on a candidate's tree, over what setup left."""

import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from anyio import to_thread

from evaluators.environment.environment import Environment
from evaluators.environment.large_files import move_to_layer
from evaluators.environment.prepared import (
    PathTooLong,
    PreparedWorkspace,
    own_layer,
    restore_files,
    settle_mtimes,
)
from evaluators.environment.shell import run_commands
from evaluators.files.snapshot import TreeTooLarge
from evaluators.files.tree import Tree
from evaluators.task import Task
from sandbox import remove_folder
from sandbox.base import Gpu


class BuildFailed(Exception):
    """The build failed. It sees no hidden input, so agents may read all of the message."""


@asynccontextmanager
async def built(
    tree: Tree, task: Task, environment: Environment, gpus: Sequence[Gpu] = ()
) -> AsyncIterator[None]:
    """Build the tree, if the task has a build, and keep the result for the block.

    Inside the block, the environment's `candidate_workspace` is a copy of that build.
    """
    if not task.spec.evaluator.build:
        yield
        return
    async with environment.builds.holding(tree, lambda: _build(tree, task, environment, gpus)):
        yield


async def build_again(
    tree: Tree, task: Task, environment: Environment, gpus: Sequence[Gpu]
) -> None:
    """Build a tree whose build is cached, only to learn whether building still works."""
    if environment.builds.of(tree):
        unused = await _build(tree, task, environment, gpus)
        await to_thread.run_sync(remove_folder, unused.folder)


async def _build(
    tree: Tree, task: Task, environment: Environment, gpus: Sequence[Gpu]
) -> PreparedWorkspace:
    settings = task.spec.evaluator
    protected = Tree({path: file for path, file in tree.items() if not task.is_editable(path)})
    async with environment.disk.watch() as watch, environment.prepared_workspace(tree) as workspace:
        spec = environment.spec(workspace, limits=settings.generous_limits, gpus=gpus)
        async with environment.backend.open(spec) as sandbox, watch.enforce(sandbox.storage):
            failure = await run_commands(
                sandbox, settings.build, settings.build_timeout, "evaluator.build_timeout"
            )
        if failure:
            raise BuildFailed(f"The build failed: {failure}")
        try:
            # A build runs the candidate's code, which must not rewrite the tests.
            await to_thread.run_sync(restore_files, workspace, protected)
            await to_thread.run_sync(settle_mtimes, workspace.parent)
        except (PathTooLong, TreeTooLarge) as error:
            raise BuildFailed(f"The build failed: it left {error}.") from None
        folder = Path(tempfile.mkdtemp(prefix="built-", dir=environment.scratch))
        await to_thread.run_sync(environment.keep, workspace, folder)
        if environment.copy_on_write:
            await to_thread.run_sync(move_to_layer, folder, tree)
        layers = (*own_layer(folder), *environment.layers_of(workspace))
    return PreparedWorkspace(folder, tree, layers=layers)
