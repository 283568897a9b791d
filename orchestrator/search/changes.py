"""This module says what changed in each file between two trees, within a bounded size and time."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf

from evaluators.files.tree import File, Tree
from orchestrator.search.patch import patch
from orchestrator.text import size_of

FILE_PATCH_BYTES = 16_000
TOTAL_PATCH_BYTES = 64_000
CUT_MARK = "[the rest of the patch is left out]\n"
_MOST_WORK = 20_000_000  # for all the files together; about a second of difflib's time
_WORK_OF_A_MATCH = 20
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
    estimates = [_estimate(path, before, after) for path in after.changes_from(before)]
    work, changes = 0.0, []
    for cost, estimate in sorted(estimates, key=lambda each: each[0]):
        work += cost
        changes.append(_change(estimate.path, before, after) if work <= _MOST_WORK else estimate)
    room, bounded = TOTAL_PATCH_BYTES, []
    for change in sorted(changes, key=lambda change: len(change.patch or "")):
        text = change.patch and _first_lines(change.patch, min(room, FILE_PATCH_BYTES))
        room -= size_of(text or "")
        bounded.append(replace(change, patch=text))
    return sorted(bounded, key=lambda change: change.path)


def _estimate(path: str, before: Tree, after: Tree) -> tuple[float, FileDiff]:
    """Return the work that a file's patch would take, and its change as counted without one."""
    texts = [File(tree[path].content if path in tree else b"").text for tree in (before, after)]
    if texts[0] is None or texts[1] is None:
        return inf, FileDiff(path, None, None, None)
    old, new = _split(texts[0]), _split(texts[1])
    old_lines, new_lines = Counter(old), Counter(new)
    added, removed = (new_lines - old_lines).total(), (old_lines - new_lines).total()
    # A line that only moves, as in a permutation, shows in the pairs of neighbours.
    old_pairs, new_pairs = Counter(pairwise(old)), Counter(pairwise(new))
    joined, parted = (new_pairs - old_pairs).total(), (old_pairs - new_pairs).total()
    moved = max(min(joined // 2 - added, parted // 2 - removed), 0)
    counted, length = FileDiff(path, added + moved, removed + moved, None), min(len(old), len(new))
    if length > _MOST_LINES:
        return inf, counted
    # difflib scans the file for each change, and tries all equal lines but the commonest.
    common = len(new) // 100 + 1
    matches = sum(count * old_lines[line] for line, count in new_lines.items() if count <= common)
    return length * (joined + parted) + _WORK_OF_A_MATCH * matches, counted


def _change(path: str, before: Tree, after: Tree) -> FileDiff:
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
