"""This module says what changed in each file between two trees, within a bounded size and time."""

from collections import Counter
from dataclasses import dataclass, replace

from evaluators.files.tree import File, Tree
from orchestrator.search.patch import patch
from orchestrator.text import size_of

FILE_PATCH_BYTES = 16_000
TOTAL_PATCH_BYTES = 64_000
CUT_MARK = "[the rest of the patch is left out]\n"
# difflib's time grows with a file's lines times its changed lines, and faster in the longest files.
_MOST_WORK = 20_000_000
_MOST_LINES = 50_000


@dataclass(frozen=True)
class FileDiff:
    """The change to one file. A binary file has no counts of lines."""

    path: str
    added: int | None
    removed: int | None
    patch: str | None


def file_changes(before: Tree, after: Tree) -> list[FileDiff]:
    """Return the change to each file, by path. The shortest patches get their room first."""
    changes = [_change(path, before, after) for path in after.changes_from(before)]
    room, bounded = TOTAL_PATCH_BYTES, []
    for change in sorted(changes, key=lambda change: len(change.patch or "")):
        text = change.patch and _first_lines(change.patch, min(room, FILE_PATCH_BYTES))
        room -= size_of(text or "")
        bounded.append(replace(change, patch=text))
    return sorted(bounded, key=lambda change: change.path)


def _change(path: str, before: Tree, after: Tree) -> FileDiff:
    old, new = (File(tree[path].content if path in tree else b"").text for tree in (before, after))
    if old is None or new is None:
        return FileDiff(path, None, None, None)
    old_lines, new_lines = (Counter(_split(text)) for text in (old, new))
    added, removed = (new_lines - old_lines).total(), (old_lines - new_lines).total()
    length = min(old_lines.total(), new_lines.total())
    if length > _MOST_LINES or length * (added + removed) > _MOST_WORK:
        return FileDiff(path, added, removed, None)
    text = patch(*(Tree({path: tree[path]} if path in tree else {}) for tree in (before, after)))
    return FileDiff(path, *_count_lines(text), text)


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _count_lines(text: str) -> tuple[int, int]:
    """Return how many lines a patch adds and removes."""
    marks, in_hunks = Counter[str](), False
    for line in _split(text):
        in_hunks = line.startswith("@@") or (in_hunks and not line.startswith("diff "))
        marks[line[:1]] += in_hunks
    return marks["+"], marks["-"]


def _first_lines(text: str, size: int) -> str | None:
    """Cut text to `size` bytes at the end of a line, and mark the cut. Return None if none fits."""
    if size_of(text) <= size:
        return text
    head = text.encode()[: max(size - len(CUT_MARK), 0)].rpartition(b"\n")[0]
    return f"{head.decode()}\n{CUT_MARK}" if head else None
