"""Three-way merges of trees. Not by merge3, which is under the GPL while sla is not."""

from difflib import SequenceMatcher
from typing import NamedTuple

from evaluators.tree import File, Tree

_MOST_LINES = 20_000  # comparing can take quadratic time


class Conflict(Exception):
    pass


class _Edit(NamedTuple):
    """The base's lines from `start` to before `end` are replaced."""

    start: int
    end: int
    lines: tuple[bytes, ...]


def merged(base: Tree, ours: Tree, theirs: Tree) -> Tree:
    """`ours`, with the change from `base` to `theirs`."""
    files = dict(ours)
    for path in theirs.changes_from(base):
        if file := _merged_file(base.get(path), ours.get(path), theirs.get(path)):
            files[path] = file
        else:
            files.pop(path, None)
    return Tree(files)


def _merged_file(base: File | None, ours: File | None, theirs: File | None) -> File | None:
    if ours in (base, theirs):
        return theirs
    if not (base and ours and theirs) or None in (base.text, ours.text, theirs.text):
        raise Conflict
    versions = [file.content.splitlines(keepends=True) for file in (base, ours, theirs)]
    if max(map(len, versions)) > _MOST_LINES:
        raise Conflict
    mode = ours.mode if theirs.mode == base.mode else theirs.mode
    return File(b"".join(_merged_lines(*versions)), mode)


def _merged_lines(base: list[bytes], ours: list[bytes], theirs: list[bytes]) -> list[bytes]:
    """As in git, two different edits conflict unless an unchanged line lies between them."""
    lines: list[bytes] = []
    done = None
    for edit in sorted(_edits(base, ours) | _edits(base, theirs)):
        if done is not None and edit.start <= done:
            raise Conflict
        lines += [*base[done : edit.start], *edit.lines]
        done = edit.end
    return lines + base[done:]


def _edits(base: list[bytes], changed: list[bytes]) -> set[_Edit]:
    return {
        _Edit(start, end, tuple(changed[first:last]))
        for kind, start, end, first, last in SequenceMatcher(None, base, changed).get_opcodes()
        if kind != "equal"
    }
