"""Move the bulk of what a setup or a build made into a layer, to be mounted rather than copied.

A tree's own files never go there. So a sandbox's own folder holds all of them, and a snapshot
needs no layer.
"""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from evaluators.files.snapshot import folders_above
from evaluators.files.tree import Tree
from sandbox.layers import is_opaque

PARTS = ("workspace", "home")
LAYER = "layer"  # beside the PARTS, with PARTS of its own
# About as much is still copied as takes the time of one mount. A file counts as one, and one more
# for each 64 KiB.
_MOST_COPIED = 32
_BLOCKS_PER_FILE = 128


def move_to_layer(folder: Path, tree: Tree) -> None:
    """Move what is not the tree's from the PARTS of `folder` to its layer, but for the smallest."""
    costs = {path: _cost(folder / path) for path in made_paths(folder, tree, merged_only=True)}
    copied = 0
    for path in sorted(costs, key=lambda path: (costs[path], path)):
        copied += costs[path]
        # Links stay where the host can see them, so that it makes nothing beneath one.
        if copied > _MOST_COPIED and not (folder / path).is_symlink():
            _move(folder / path, folder / LAYER / path)


def made_paths(folder: Path, tree: Tree, *, merged_only: bool = False) -> Iterator[str]:
    """Yield the topmost paths in the PARTS of `folder` that are not the tree's.

    `merged_only` leaves out the folders through which no layer would show.
    """
    files = {f"workspace/{path}" for path in tree}
    folders = {above for path in files for above in folders_above(path)}
    pending = [part for part in PARTS if (folder / part).exists()]
    while pending:
        parent = pending.pop()
        for path in (f"{parent}/{name}" for name in os.listdir(folder / parent)):
            if path not in folders:
                yield from [path] * (path not in files)
            elif _is_folder(folder / path) and not (merged_only and is_opaque(folder / path)):
                pending.append(path)


def _is_folder(path: Path) -> bool:
    return stat.S_ISDIR(path.lstat().st_mode)


def _cost(path: Path) -> int:
    """Return what it costs to copy a file or folder, counting no further than is needed."""
    cost, pending = 0, [path]
    while pending and cost <= _MOST_COPIED:
        status = (path := pending.pop()).lstat()
        cost += 1 + status.st_blocks // _BLOCKS_PER_FILE
        if stat.S_ISDIR(status.st_mode):
            pending += path.iterdir()
    return cost


def _move(source: Path, target: Path) -> None:
    """Move a file or folder, and keep the time of the folder that it leaves."""
    before = source.parent.stat()
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)
    os.utime(source.parent, ns=(before.st_atime_ns, before.st_mtime_ns))
