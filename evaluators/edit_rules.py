"""The edit rules turn what a Worker left into a candidate's files."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pathspec import GitIgnoreSpec

from evaluators.files.outputs import OUTPUTS_FOLDER, clashing_paths, with_carried
from evaluators.files.snapshot import (
    Snapshot,
    TreeTooLarge,
    check_files,
    folders_above,
    paths_and_folders,
    read_tree,
    safe_files,
)
from evaluators.files.tree import File, Tree
from sandbox import descriptors
from sandbox.file_groups import quoted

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
_MAX_NAMED_IN_FOLDER = 3
_MAX_PROTECTED_GROWTH = 1 << 20  # bytes; a smaller change is stored, for people to see
_TRIES_WITHOUT_DESCRIPTORS = 20
_CARRIED = "only the judge writes carried files"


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

        refuse = partial(self._reason_to_drop, parent)
        try:
            found = _patiently(
                lambda: read_tree(folder, ignore=is_ignored, refuse=refuse, base=parent)
            )
        except TreeTooLarge as error:
            return _too_large(parent, error)
        if "." in found.dropped:
            return CheckedFiles(parent, violation=f"the workspace {found.dropped['.']}")
        return self._check(found, parent)

    def apply_edit_rules(self, tree: Tree, parent: Tree) -> CheckedFiles:
        """Apply the rules to a tree that was edited in memory."""
        files, dropped = {}, {}
        for path, file in tree.items():
            if path in parent or not self.ignored.match_file(path):
                if why := self._reason_to_drop(parent, path, partial(len, file.content)):
                    dropped[path] = why
                else:
                    files[path] = file
        sound = safe_files(files)
        try:
            check_files({path: len(file.content) for path, file in sound.tree.items()})
        except TreeTooLarge as error:
            return _too_large(parent, error)
        return self._check(Snapshot(sound.tree, {**dropped, **sound.dropped}), parent)

    def _reason_to_drop(self, parent: Tree, path: str, size: Callable[[], int]) -> str | None:
        """Return why no candidate can hold a file, if its path and size are enough to tell."""
        known = parent.get(path)
        if self.carry and (path in self.carry or clashing_paths([path], self.carry)):
            return None if known and size() == len(known.content) else _CARRIED
        if known is None:
            return None if self.editable.match_file(path) else "not editable"
        if self.editable.match_file(path) or size() <= len(known.content) + _MAX_PROTECTED_GROWTH:
            return None
        return "a large file in the place of a protected one"

    def _check(self, found: Snapshot, parent: Tree) -> CheckedFiles:
        """Put back the carried files, and report what was dropped and changes to protected ones."""
        files = with_carried(found.tree, parent, self.carry)
        undone = dict.fromkeys(files.changes_from(found.tree), _CARRIED)
        sound = safe_files(files) if undone else Snapshot(files, {})
        dropped = {**found.dropped, **undone, **sound.dropped}
        violations = [
            f"{'changed' if path in sound.tree or path in dropped else 'deleted'} "
            f"the protected file {quoted(path)}"
            for path, file in parent.items()
            if sound.tree.get(path) != file and not self.editable.match_file(path)
        ]
        violations += [
            f"{violation} {quoted(path)}"
            for path, file in self.in_blocks.items()
            if (violation := edit_outside_blocks(file, sound.tree.get(path)))
        ]
        notes = _first_few(_notes_on(dropped), found.unlisted)
        return CheckedFiles(sound.tree, notes, "; ".join(_first_few(violations)) or None)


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


def _patiently(read: Callable[[], Snapshot]) -> Snapshot:
    """Read a workspace, waiting a few seconds for descriptors rather than lose its work."""
    for _ in range(_TRIES_WITHOUT_DESCRIPTORS):
        try:
            return read()
        except OSError as error:
            if not descriptors.ran_out(error):
                raise
        time.sleep(0.25)
    return read()


def _notes_on(dropped: Mapping[str, str]) -> list[str]:
    """Say what was dropped, in one note for a folder that lost many files for one reason."""
    alike = defaultdict(list)
    for path, why in sorted(dropped.items()):
        alike[path.partition("/")[0], why].append(path)
    notes = []
    for (folder, why), paths in alike.items():
        if len(paths) > _MAX_NAMED_IN_FOLDER:
            files = f"{len(paths):,} files in {quoted(f'{folder}/')}, such as {quoted(paths[0])}"
            notes.append(f"dropped {files}: {why}")
        else:
            notes += [f"dropped {quoted(path)}: {why}" for path in paths]
    return notes


def _first_few(lines: list[str], unlisted: int = 0) -> tuple[str, ...]:
    more = len(lines[_MAX_NAMED:]) + unlisted
    return (*lines[:_MAX_NAMED], *([f"and {more:,} more"] if more else []))
