"""This module finds the build products that a verifier makes anew, and no candidate should keep."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

from pathspec import GitIgnoreSpec

from evaluators.files.tree import Tree

_SCRIPTS = (".sh", ".py")
_CACHES = ("__pycache__/", ".zig-cache/", "zig-cache/")
# A folder with finished programs is litter only if the verifier runs the tool that fills it.
_FOLDERS = {
    "zig build": "zig-out/",
    "cabal": "dist-newstyle/",
    "stack (build|install)": ".stack-work/",
}
_CARGO = "cargo (build|run|test|bench)"
_DOWNLOAD_CACHES = ("/.cache/uv/", "/.cache/pip/", "/.npm/")  # where the working folder is a home

Entry = TypeVar("Entry")


def runs(script: str, command: str) -> bool:
    """Return whether a script seems to run the command, as shell words or as a list of strings."""
    words = command.replace(" ", r"""["', ]+""")
    return bool(re.search(rf"^[^#\n]*?(?<![\w.-]){words}(?![\w.-])", script, re.MULTILINE))


def litter_of(tests: Tree, seed: Collection[str]) -> list[str]:
    """Return gitignore patterns for what the verifier's build tools leave in a workspace."""
    scripts = "\n".join(file.text or "" for path, file in tests.items() if path.endswith(_SCRIPTS))
    patterns = [*_CACHES, *(folder for tool, folder in _FOLDERS.items() if runs(scripts, tool))]
    if runs(scripts, _CARGO):
        crates = [path for path in seed if path.rpartition("/")[2] == "Cargo.toml"]
        patterns += [f"/{path.removesuffix('Cargo.toml')}target/" for path in crates]
    if runs(scripts, "make") and not any(path.endswith(".o") for path in seed):
        patterns.append("*.o")
    if not runs(scripts, "(uvx?|pip3?|npm|npx)"):
        patterns += _DOWNLOAD_CACHES
    return patterns


def without_litter(seed: Mapping[str, Entry], patterns: Sequence[str]) -> dict[str, Entry]:
    """Remove litter from the seed, since ignore rules do not apply to the files that it has."""
    litter = GitIgnoreSpec.from_lines(patterns)
    return {path: entry for path, entry in seed.items() if not litter.match_file(path)}
