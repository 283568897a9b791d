"""Puts a lane's toolbox in a Worker's home, and reads back what the Worker leaves there."""

from collections.abc import Callable
from pathlib import Path

import anyio

from evaluators.files.snapshot import MAX_FILES, TreeTooLarge, read_tree, write_tree
from evaluators.files.tree import Tree
from orchestrator.search.toolbox import MOST_TOOLS, TOOLBOX_SIZE, bounded

TOOLBOX_IN_HOME = "sla-toolbox"
_MOST_BYTES_READ = 32 * TOOLBOX_SIZE


class ToolboxFolder:
    """The folder behind `$SLA_TOOLBOX`. Make it before the sandbox's first command."""

    def __init__(self, home: Path, tools: Tree) -> None:
        self.tools = tools  # as they were last read
        self.note: str | None = None  # says what that reading left out
        self._initial = tools
        self._folder = home / TOOLBOX_IN_HOME
        write_tree(tools, self._folder)

    async def read(self) -> Tree:
        """Return the files that fit. If the folder cannot be read, the last reading stands."""
        await anyio.to_thread.run_sync(self._read)
        return self.tools

    def _read(self) -> None:
        bytes_left = _MOST_BYTES_READ

        def refuse(_path: str, size: Callable[[], int]) -> str | None:
            nonlocal bytes_left
            if (wanted := size()) > min(TOOLBOX_SIZE, bytes_left):
                return "too large"
            bytes_left -= wanted
            return None

        try:
            found = read_tree(self._folder, ignore=_is_cache, refuse=refuse, base=self.tools)
        except TreeTooLarge:
            self.note = f"the toolbox held over {MAX_FILES:,} files, so it was not saved"
            return
        except OSError as error:  # the run process is short of descriptors
            self.note = f"the toolbox cannot be read: {error.strerror}, so it was not saved"
            return
        if "." in found.dropped:
            self.note = f"the toolbox {found.dropped['.']}, so it was not saved"
            return
        self.tools, self.note = bounded(found.tree, self._initial), None
        if lost := len(found.dropped) + found.unlisted + len(found.tree) - len(self.tools):
            self.note = (
                f"dropped {lost:,} of the toolbox's files: it keeps up to {MOST_TOOLS} ordinary "
                f"files, of {TOOLBOX_SIZE >> 20} MiB in all"
            )


def _is_cache(path: str) -> bool:
    return path.endswith("__pycache__/")
