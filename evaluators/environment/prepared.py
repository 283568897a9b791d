"""This module keeps what a setup or a build left, and makes disposable copies of it.

A sandbox made these folders, so nothing here follows a link in them.
"""

import os
import stat
import subprocess
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

import anyio
from anyio import to_thread

from evaluators.environment.large_files import LAYER, PARTS
from evaluators.files.snapshot import folders_above, paths_and_folders, read_tree, write_tree
from evaluators.files.tree import Tree
from evaluators.text import clip
from sandbox import SandboxError, remove_folder

_LONGEST_PATH = 3000  # bytes; `cp` needs room for the folders above
# Keeps times, holes and inner hard links; and where the file system can, shares the blocks.
_COPY = ("cp", "-a", "--reflink=auto") if sys.platform == "linux" else ("cp", "-a")
RECENT_BUILDS = 4  # besides the incumbents' and those in use


class PathTooLong(Exception):
    """A sandbox left a path that is too long to copy."""


@dataclass(frozen=True)
class PreparedWorkspace:
    """A workspace and a home, as a setup or a build left them."""

    folder: Path  # holds the PARTS
    tree: Tree  # from which it was made
    made: frozenset[str] = frozenset()  # by setup: the topmost paths that are not the tree's
    layers: tuple[Path, ...] = ()  # with the rest of the PARTS' files, the topmost first
    in_layer: frozenset[str] = frozenset()  # the topmost paths in setup's, as `home/.cache`

    async def copy_to(
        self, outer: Path, tree: Tree, clear_in_home: Collection[str] = ()
    ) -> tuple[Path, ...]:
        """Make a copy, and return the layers that it must be mounted over.

        In it, only the files that `tree` changes are newer than what was built.
        """
        replaced = [f"workspace/{path}" for path in tree.changes_from(self.tree)]
        replaced += [f"home/{name}" for name in clear_in_home]
        layers = self.layers
        if self._has_in_layer(replaced):  # its files would show again beside the new ones
            await _copy_parts(layers[0], outer)
            layers = ()
        await _copy_parts(self.folder, outer)
        os.utime(self.folder)  # it is still in use
        await to_thread.run_sync(apply_changes, outer / "workspace", tree, self.tree)
        for name in clear_in_home:
            await to_thread.run_sync(remove_folder, outer / "home" / name)
        return layers

    def _has_in_layer(self, paths: Iterable[str]) -> bool:
        return any(not self.in_layer.isdisjoint([path, *folders_above(path)]) for path in paths)


def own_layer(folder: Path) -> tuple[Path, ...]:
    """Return the layer that `move_to_layer` made in `folder`, if it made one."""
    return (folder / LAYER,) if (folder / LAYER).exists() else ()


def parts_in(folder: Path) -> list[str]:
    """Return the PARTS that a folder has. A layer need not have both."""
    return [part for part in PARTS if (folder / part).exists()]


async def _copy_parts(folder: Path, outer: Path) -> None:
    parts = parts_in(folder) if folder.name == LAYER else PARTS
    argv = [*_COPY, *(str(folder / part) for part in parts), str(outer)]
    copied = await anyio.run_process(argv, stdin=subprocess.DEVNULL, check=False)
    if copied.returncode:
        raise SandboxError(
            f"cannot copy the prepared files: {clip(copied.stderr, 1000, unit='chars')}"
        )


class BuildCache:
    """The recent builds of one task's candidates.

    Their folders lie in the run's scratch folder, and end with it.
    """

    def __init__(self) -> None:
        self.incumbents: Collection[str] = ()  # digests of the trees that others must beat
        self._kept: dict[str, PreparedWorkspace] = {}  # the least recently used first
        self._users: Counter[str] = Counter()
        self._locks: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()

    def of(self, tree: Tree) -> PreparedWorkspace | None:
        return self._kept.get(tree.digest)

    @asynccontextmanager
    async def holding(
        self, tree: Tree, build: Callable[[], Awaitable[PreparedWorkspace]]
    ) -> AsyncIterator[None]:
        """Build the tree unless it is cached, and keep its build for as long as the block lasts."""
        key = tree.digest
        self._users += Counter([key])
        try:
            lock = self._locks.setdefault(key, anyio.Lock())
            async with lock:
                built = self._kept.pop(key, None)
                if built is None or not built.folder.exists():
                    built = await build()
                self._kept[key] = built
            await self._trim()
            yield
        finally:
            self._users -= Counter([key])

    async def _trim(self) -> None:
        spare = [key for key in self._kept if key not in self.incumbents and not self._users[key]]
        for built in [self._kept.pop(key) for key in spare[:-RECENT_BUILDS]]:
            await to_thread.run_sync(remove_folder, built.folder)


def apply_changes(workspace: Path, tree: Tree, present: Tree) -> None:
    """Turn the files of `present` into those of `tree`, touching only those that differ."""
    changed = tree.changes_from(present)
    for path in changed:
        _clear_path(workspace, path, keep_folders=path not in tree)
    write_tree(Tree({path: tree[path] for path in changed if path in tree}), workspace)
    emptied = {folder for path in changed if path not in tree for folder in folders_above(path)}
    for folder in sorted(emptied, reverse=True):
        if _first_non_folder(workspace, folder) is None and not os.listdir(workspace / folder):
            (workspace / folder).rmdir()


def restore_files(workspace: Path, tree: Tree) -> list[str]:
    """Undo what a sandbox did to these files, and name those that it had changed."""
    tracked = paths_and_folders(tree)
    found = read_tree(workspace, ignore=lambda path: path not in tracked, base=tree).tree
    if changed := tree.changes_from(found):
        settle_mtimes(workspace.parent)
        apply_changes(workspace, tree, found)
    return changed


def _clear_path(workspace: Path, path: str, *, keep_folders: bool) -> None:
    obstacle = _first_non_folder(workspace, path)
    if obstacle or not keep_folders:
        remove_folder(obstacle or workspace / path)


def _first_non_folder(workspace: Path, path: str) -> Path | None:
    """Return the first component of the path that is not a real folder. It may not exist."""
    for part in path.split("/"):
        workspace /= part
        if workspace.is_symlink() or not workspace.is_dir():
            return workspace
    return None


def walk_parts(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the relative path and status of everything in the PARTS and their layer, in order."""
    pending = [*PARTS, *(layer.name for layer in own_layer(folder))]
    while pending:
        path = pending.pop()
        if len(os.fsencode(path.removeprefix(f"{LAYER}/"))) > _LONGEST_PATH:
            raise PathTooLong(f"a path of over {_LONGEST_PATH:,} bytes")
        status = os.lstat(f"{folder}/{path}")
        yield path, status
        if stat.S_ISDIR(status.st_mode):
            pending += [f"{path}/{name}" for name in sorted(os.listdir(f"{folder}/{path}"))]


def settle_mtimes(folder: Path) -> None:
    """Make sure that whatever is written from now on is newer than everything here."""
    os.utime(folder)
    now = folder.stat().st_mtime_ns
    for path, status in walk_parts(folder):
        if status.st_mtime_ns > now:
            os.utime(folder / path, ns=(now, now), follow_symlinks=False)
    while folder.stat().st_mtime_ns == now:  # some file systems count whole seconds
        time.sleep(0.005)
        os.utime(folder)
