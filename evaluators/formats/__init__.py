"""This package reads other tools' tasks and public benchmarks as tasks of our own.

`load.load_task` is the way in. It asks each registered format, in order, whether it recognises a
folder, and uses the first that does.

To add a format:

1. Write one module in this package that satisfies `Format`. `vliw` is a short example.
2. Import it here and add it to `FORMATS`.

If the format's evaluator loads the candidate itself, as OpenEvolve's does, write the module in
`tools/` to satisfy `ToolFormat`, and add it to `TOOL_FORMATS` instead. It names the module in
`runtime/tools/` that calls such an evaluator, so a new calling convention needs one there too.
"""

from pathlib import Path
from typing import Protocol

from evaluators.files.tree import Tree
from evaluators.formats import frontier_cpp, harbor, sol_execbench, vliw
from evaluators.formats.convert import ImportedTask
from evaluators.formats.options import ImportOptions
from evaluators.formats.source_folder import SourceFolder
from evaluators.formats.tools import coral, frontier, openevolve, shinka, skydiscover


class BaseFormat(Protocol):
    """What every format's module defines."""

    JUDGE_PATHS: tuple[str, ...]  # where in a folder the judge lies; no sandbox may read these

    def recognises(self, folder: Path) -> bool:
        """Return whether the folder is in this format."""


class Format(BaseFormat, Protocol):
    """A module that converts a folder to a complete task, judge included."""

    def read(self, folder: Path, options: ImportOptions) -> Tree:
        """Return the files of an equivalent task: task.yaml, seed/, public/ and private/."""


class ToolFormat(BaseFormat, Protocol):
    """A module that reads the folder of a tool whose evaluator loads the candidate itself."""

    def describe(self, source: SourceFolder) -> ImportedTask:
        """Return the folder's seed, evaluator and settings, for `convert` to wrap in a judge."""


FORMATS: list[Format] = [vliw, harbor, sol_execbench, frontier_cpp]
TOOL_FORMATS: list[ToolFormat] = [coral, frontier, skydiscover, openevolve, shinka]
