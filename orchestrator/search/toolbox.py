"""A toolbox is a lane's folder of its own scripts. These are the bounds that it is held to."""

from evaluators.files.snapshot import safe_files
from evaluators.files.tree import File, Tree

MOST_TOOLS = 50
TOOLBOX_SIZE = 1 << 20


def bounded(found: Tree, before: Tree) -> Tree:
    """Return the files that fit a toolbox: first those that it had `before`, then the smallest."""
    kept, room = dict[str, File](), TOOLBOX_SIZE
    for path in sorted(found, key=lambda path: (path not in before, len(found[path].content))):
        size = len(found[path].content)
        if size <= room and len(kept) < MOST_TOOLS:
            kept[path], room = found[path], room - size
    return safe_files(kept).tree
