"""An outline lists a tree's files, and the functions and classes in them, within a size."""

import posixpath
from collections.abc import Sequence

from evaluators.files.tree import File, Tree
from orchestrator.search.contexts.definitions import Definition, definitions
from orchestrator.search.contexts.file_kinds import is_source, shown_path
from orchestrator.text import clip, size_of

_FEW_FILES = 12  # all of so few are listed one by one
_MOST_PARSED = 300
_SHORTEST_LINE = 15
_LAST_LINE = 40  # bytes kept for the count of what is not listed


def outline(tree: Tree, room: int, first: Sequence[str] = ()) -> str:
    """List the files with their sizes, and their definitions with line numbers, in `room` bytes.

    The paths in `first` lead, and are the last to lose their definitions. Source code follows.
    Tests, documentation and data are summed up by folder.
    """
    leading = [path for path in dict.fromkeys(first) if path in tree]
    rest = sorted(tree.keys() - set(leading))
    source = list(filter(is_source, rest))
    others = list(dict.fromkeys([*source, *rest]))
    alone = len(others) if len(others) <= _FEW_FILES else len(source)
    alone = min(alone, max(room, 0) // _SHORTEST_LINE)
    while True:
        named, grouped = leading + others[:alone], others[alone:]
        entries = [(_file_line(path, tree[path]), 1) for path in named] + _by_folder(tree, grouped)
        if not alone or sum(size_of(line) + 1 for line, _ in entries) <= room:
            break
        alone = alone // 2 if len(entries) - alone < room // _SHORTEST_LINE else 0
    lines = _as_many_as_fit(entries, room)
    if sum(size_of(line) + 1 for line, _ in entries) <= room:
        _add_definitions(lines, tree, named[:_MOST_PARSED], room)
    return "\n".join(lines)


def _file_line(path: str, file: File) -> str:
    return f"- {shown_path(path)} ({len(file.content)} bytes)"


def _by_folder(tree: Tree, paths: Sequence[str]) -> list[tuple[str, int]]:
    """Return a line for each top-level folder or file among the paths, with its count of files."""
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault("".join(path.partition("/")[:2]), []).append(path)
    entries = []
    for members in groups.values():
        if len(members) == 1:
            entries.append((_file_line(members[0], tree[members[0]]), 1))
            continue
        folder, size = posixpath.commonpath(members), sum(len(tree[p].content) for p in members)
        line = f"- {shown_path(folder)}/ ({len(members)} files, {size} bytes)"
        entries.append((line, len(members)))
    return entries


def _as_many_as_fit(entries: Sequence[tuple[str, int]], room: int) -> list[str]:
    if sum(size_of(line) + 1 for line, _ in entries) <= room:
        return [line for line, _ in entries]
    lines: list[str] = []
    left = room - _LAST_LINE
    for line, _ in entries:
        if (left := left - size_of(line) - 1) < 0:
            break
        lines.append(line)
    unlisted = sum(files for _, files in entries[len(lines) :])
    return [*lines, f"- and {unlisted} more files"] if room >= _LAST_LINE else []


def _add_definitions(lines: list[str], tree: Tree, paths: Sequence[str], room: int) -> None:
    """Extend the files' lines with top-level definitions, and then with methods, while they fit."""
    left = room - sum(size_of(line) + 1 for line in lines)
    first_copies = {tree[path].content: path for path in reversed(paths)}
    for with_methods in (False, True):
        for number, path in enumerate(paths):
            if left < _LAST_LINE:
                return
            if not (listed := _listed(definitions(path, tree[path]), with_methods)):
                continue
            if (original := first_copies[tree[path].content]) != path:
                listed = f"a copy of {shown_path(original)}"
            most = left + size_of(lines[number])
            line = f"{_file_line(path, tree[path])}: {listed}"
            if size_of(line) > most and (with_methods or most < room // 8):
                continue
            # One file of thousands of functions must leave room for the others.
            lines[number] = clip(line, min(most, max(room // len(paths), room // 3)))
            left = most - size_of(lines[number])


def _listed(found: Sequence[Definition], with_methods: bool) -> str:
    members: dict[Definition | None, list[str]] = {}
    for each in reversed(found):  # so that a class comes after its members
        inner = ", ".join(reversed(members.get(each, []))) if with_methods else ""
        entry = f"{each.name}:{each.first}" + (f" {{{inner}}}" if inner else "")
        members.setdefault(each.parent, []).append(entry)
    return ", ".join(reversed(members.get(None, [])))
