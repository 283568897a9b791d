"""An excerpt shows as much of a tree as fits a context, and lists the rest."""

import difflib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from evaluators.files.tree import Tree
from orchestrator.text import clip, fence, size_of

_LANGUAGES = {".py": "python", ".rs": "rust", ".js": "javascript", ".sh": "bash", ".h": "c"}
_SMALLEST_PART = 400
_LINES_AROUND_A_CHANGE = 12
_MOST_LINES_COMPARED = 20_000  # difflib can take quadratic time


@dataclass(frozen=True)
class Excerpt:
    """A tree's files as text, and whether all of them are shown in full."""

    text: str
    whole: bool


def excerpt(
    tree: Tree, ancestors: Sequence[Tree], is_editable: Callable[[str], bool], max_bytes: int
) -> Excerpt:
    """Return the whole tree if it fits, or else a file list and the parts changed most recently."""
    if not tree:
        return Excerpt("(no files yet)", whole=True)
    if sum(len(file.content) for file in tree.values()) <= max_bytes:
        text = "\n\n".join(_whole_file(tree, path, is_editable) for path in tree)
        if size_of(text) <= max_bytes:
            return Excerpt(text, whole=True)

    before = _last_different_text(tree, ancestors)
    ordered = [*before, *sorted(tree.keys() - before, key=lambda p: (not is_editable(p), p))]
    sections = [_file_list(tree, ordered, max_bytes // 4)]
    left = max_bytes - size_of(sections[0])
    for path in ordered:
        if left < _SMALLEST_PART:
            break
        whole = _whole_file(tree, path, is_editable) if len(tree[path].content) < left else ""
        if whole and size_of(whole) + 2 <= left:
            section = whole
        elif (path in before or len(sections) == 1) and (content := tree[path].text):
            part = clip(_changed_parts(before.get(path, ""), content), left - _SMALLEST_PART // 2)
            section = f"PARTS OF FILE: {path}\n{fence(part)}"
        else:
            continue
        if size_of(section) + 2 <= left:
            sections.append(section)
            left -= size_of(section) + 2
    return Excerpt("\n\n".join(sections), whole=False)


def language_of(path: str) -> str:
    suffix = PurePosixPath(path).suffix
    return _LANGUAGES.get(suffix, suffix[1:] if suffix[1:].isalnum() else "")


def _whole_file(tree: Tree, path: str, is_editable: Callable[[str], bool]) -> str:
    heading = f"FILE: {path}" + ("" if is_editable(path) else " (protected)")
    text = tree[path].text
    if text is None:
        return f"{heading} (not text; {len(tree[path].content)} bytes)"
    return f"{heading}\n{fence(text, language_of(path))}"


def _last_different_text(tree: Tree, ancestors: Sequence[Tree]) -> dict[str, str]:
    """Map each file that changed to its text in the nearest ancestor where it differed."""
    before: dict[str, str] = {}
    for ancestor in ancestors:
        for path in tree.changes_from(ancestor):
            if path in tree and path not in before:
                before[path] = (ancestor[path].text or "") if path in ancestor else ""
    return before


def _file_list(tree: Tree, ordered: Sequence[str], max_bytes: int) -> str:
    lines = [f"Too large to show whole: what is not shown below was left out. {len(tree)} files:"]
    max_bytes -= size_of(lines[0])
    for listed, path in enumerate(ordered):
        line = f"- {path} ({len(tree[path].content)} bytes)"
        max_bytes -= size_of(line) + 1
        if max_bytes < 30:
            lines.append(f"- and {len(ordered) - listed} more")
            break
        lines.append(line)
    return "\n".join(lines)


def _changed_parts(before: str, after: str) -> str:
    old, new = before.splitlines(), after.splitlines()
    if not old or old == new:
        return after
    parts = (
        f"[lines {start + 1}-{end}]\n" + "\n".join(new[start:end])
        for start, end in _changed_ranges(old, new)
    )
    return "\n".join(parts)


def _changed_ranges(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        differing = (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
        first = next(differing, min(len(old), len(new)))
        yield max(first - _LINES_AROUND_A_CHANGE, 0), min(first + 200, len(new))
        return
    for group in difflib.SequenceMatcher(a=old, b=new).get_grouped_opcodes(_LINES_AROUND_A_CHANGE):
        yield group[0][3], group[-1][4]
