"""This module dates a tree's files so that build tools see what must be rebuilt.

A tree holds no times. An adopted image's working folder often holds build products, and `make`
trusts any that is no older than its sources.
"""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from evaluators.files.tree import File, Tree

# ELF files, static libraries, Java classes and WebAssembly.
_COMPILED = (b"\x7fELF", b"!<arch>\n", b"\xca\xfe\xba\xbe", b"\0asm")
_LONG_AGO_NS, _STEP_NS = 10**18, 10**6


def is_compiled(file: File) -> bool:
    return file.content.startswith(_COMPILED)


@dataclass(frozen=True)
class FileTimes:
    """The order in time of a task's files."""

    seed: Tree
    build_context: Tree  # of the image, so people wrote these files

    @cached_property
    def _authored(self) -> set[str]:
        return {file.digest for file in self.build_context.values()}

    def apply(self, workspace: Path, tree: Tree, paths: Iterable[str]) -> None:
        """Date the files of `tree` that were just written: compiled code first, and edits last."""
        now = time.time_ns()
        for path in paths:
            if file := tree.get(path):
                date = (
                    _LONG_AGO_NS if is_compiled(file) else now + self._rank(path, file) * _STEP_NS
                )
                os.utime(workspace / path, ns=(date, date), follow_symlinks=False)

    def _rank(self, path: str, file: File) -> int:
        """Rank a file higher the likelier it is to be an edited source, and not made from one."""
        original = self.seed.get(path)
        if original is None:
            return 2
        if original == file:
            return 0
        return 3 if original.digest in self._authored else 1
