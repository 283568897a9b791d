"""The edit rules turn what a Worker left into a candidate's files."""

import re
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from evaluators.files.outputs import OUTPUTS_FOLDER, with_carried
from evaluators.files.snapshot import (
    TreeTooLarge,
    check_size,
    folders_above,
    paths_and_folders,
    read_tree,
    safe_files,
)
from evaluators.files.tree import File, Tree

# A marker has a line to itself, in a comment of any language.
_MARKER = re.compile(rb"[^\w\"'`]*EVOLVE-BLOCK-(START|END)\b.*")
USUAL_CACHES = (
    ".git",
    ".sla/",
    f"/{OUTPUTS_FOLDER}",  # also as a file or a link, which would be in an export's way
    "__pycache__/",
    "*.py[co]",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    ".ipynb_checkpoints/",
    ".venv/",
    "*.egg-info/",
    "node_modules/",
    ".DS_Store",
)
_MAX_NAMED = 10


@dataclass(frozen=True)
class CheckedFiles:
    """A candidate's files after the edit rules, with what was dropped and any rule broken."""

    tree: Tree
    notes: tuple[str, ...] = ()  # what was dropped, and why
    violation: str | None = None  # makes the trial `invalid`


@dataclass(frozen=True)
class EditRules:
    """A task's rules on which files a Worker may change, and which are ignored."""

    editable: GitIgnoreSpec
    ignored: GitIgnoreSpec
    carry: tuple[str, ...]  # only the judge writes these: a change is undone, but is allowed
    in_blocks: Mapping[str, File]  # the seed's files that may change only between markers

    def snapshot(self, folder: Path, parent: Tree, made: Set[str]) -> CheckedFiles:
        """Read a Worker's folder and apply the rules, leaving out the paths that setup `made`."""
        # As in git, ignore rules do not apply to what is already tracked.
        tracked = paths_and_folders(parent)

        def is_ignored(path: str) -> bool:
            if path in tracked:
                return False
            by_setup = path in made or not made.isdisjoint(folders_above(path))
            return by_setup or self.ignored.match_file(path)

        try:
            found = read_tree(folder, ignore=is_ignored, base=parent)
        except TreeTooLarge as error:
            return _too_large(parent, error)
        if "." in found.dropped:
            return CheckedFiles(parent, violation=f"the workspace {found.dropped['.']}")
        return self._check(found.tree, parent, found.dropped)

    def apply_edit_rules(self, tree: Tree, parent: Tree) -> CheckedFiles:
        """Apply the rules to a tree that was edited in memory."""
        try:
            check_size(len(tree), sum(len(file.content) for file in tree.values()))
        except TreeTooLarge as error:
            return _too_large(parent, error)
        files = {p: f for p, f in tree.items() if p in parent or not self.ignored.match_file(p)}
        return self._check(files, parent, {})

    def _check(
        self, files: Mapping[str, File], parent: Tree, dropped: Mapping[str, str]
    ) -> CheckedFiles:
        """Drop the files that a candidate cannot hold, and report changes to protected ones."""
        left, files = Tree(files), with_carried(files, parent, self.carry)
        undone = dict.fromkeys(files.changes_from(left), "only the judge writes carried files")
        outside = {p for p in files if p not in parent and not self.editable.match_file(p)}
        sound = safe_files({path: file for path, file in files.items() if path not in outside})
        reasons = {**dropped, **undone, **dict.fromkeys(outside, "not editable"), **sound.dropped}
        notes = [f"dropped {_quoted(path)}: {why}" for path, why in sorted(reasons.items())]
        violations = [
            f"{'changed' if path in sound.tree else 'deleted'} the protected file {_quoted(path)}"
            for path, file in parent.items()
            if sound.tree.get(path) != file and not self.editable.match_file(path)
        ]
        violations += [
            f"{violation} {_quoted(path)}"
            for path, file in self.in_blocks.items()
            if (violation := edit_outside_blocks(file, sound.tree.get(path)))
        ]
        return CheckedFiles(
            sound.tree, _first_few(notes), "; ".join(_first_few(violations)) or None
        )


def ignore_rules(gitignore: bytes = b"", patterns: Iterable[str] = ()) -> GitIgnoreSpec:
    """Return rules that ignore the usual caches, a .gitignore's lines and `patterns`."""
    lines = []
    for line in gitignore.decode("utf-8-sig", errors="replace").splitlines():
        with suppress(ValueError, re.error):  # git, too, passes over a malformed line
            GitIgnoreSpec.from_lines([line])
            lines.append(line)
    return GitIgnoreSpec.from_lines([*USUAL_CACHES, *lines, *patterns])


def has_blocks(file: File) -> bool:
    """Return whether the file has an EVOLVE-BLOCK-START marker."""
    return b"EVOLVE-BLOCK-START" in file.content and (b"START", None) in _outline(file)


def edit_outside_blocks(before: File, after: File | None) -> str | None:
    """Describe what an edit did wrong to a file with blocks, or return None.

    Blank lines and line ends do not count.
    """
    if after is None or after.mode == "link":
        return "deleted"
    old, new = _outline(before), _outline(after)
    if [marker for marker, _ in old if marker] != [marker for marker, _ in new if marker]:
        return "added or removed an EVOLVE-BLOCK marker in"
    return None if old == new else "changed lines outside the EVOLVE-BLOCK markers in"


def _outline(file: File) -> list[tuple[bytes | None, bytes | None]]:
    """Return each marker, and each line outside the blocks."""
    outline: list[tuple[bytes | None, bytes | None]] = []
    inside = False
    for line in file.content.removeprefix(b"\xef\xbb\xbf").splitlines():
        if marker := _MARKER.fullmatch(line):
            outline.append((marker[1], None))
            inside = marker[1] == b"START"
        elif not inside and line.strip():
            outline.append((None, line.rstrip()))
    return outline


def _too_large(parent: Tree, error: TreeTooLarge) -> CheckedFiles:
    return CheckedFiles(parent, violation=f"the workspace holds {error}")


def _quoted(path: str) -> str:
    return repr(path if len(path) <= 120 else f"{path[:58]}...{path[-58:]}")


def _first_few(lines: list[str]) -> tuple[str, ...]:
    more = [f"and {len(lines) - _MAX_NAMED:,} more"] if len(lines) > _MAX_NAMED else []
    return (*lines[:_MAX_NAMED], *more)
