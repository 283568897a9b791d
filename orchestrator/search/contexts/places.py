"""This module finds the places in a tree that a profile, a report, a request or a change means."""

import difflib
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import PurePosixPath

from evaluators.files.tree import Tree
from orchestrator.search.contexts.definitions import Definition, definitions, has_grammar
from orchestrator.search.contexts.file_kinds import PUBLIC, is_source

_HOT_FUNCTIONS = 15
_NEGLIGIBLE = 0.01  # of the hottest function's time
_MOST_NAMESAKES = 3  # a name that more files or functions have means none of them
_MOST_INDEXED = 8_000_000  # bytes of source
_MOST_LINES_COMPARED = 3000  # difflib can take quadratic time
_MOST_FOLLOWED = 300  # files, for their imports
_LINES_AROUND = 12
_LONGEST_FUNCTION = 150  # lines; of a longer one, a change brings in only its surroundings

_PATH = re.compile(r"([\w./+@-]*\w)(?::(\d{1,9}))?")
_NAME = re.compile(r"[A-Za-z_]\w*")
_CODE_NAME = re.compile(r"\w+(?=[`(])|\w*(?:_|[a-z][A-Z])\w*")
_CPROFILE_ROW = re.compile(r"\s*[\d/]+\s+(\d+\.\d+)(?:\s+[\d.]+){3}\s+(.+):(\d+)\((.+)\)")
_IMPORT = re.compile(r"^.{0,80}?\b(?:import|from|include|require|use|mod)\b.*", re.MULTILINE)
_LINE_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")


@dataclass(frozen=True)
class Place:
    """A whole file, or some of its lines, counted from 1."""

    path: str
    lines: tuple[int, int] | None = None


class Places:
    """Finds places in one tree."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def files_in(self, text: str) -> list[str]:
        """Return the files that a text names, in the order of their first mention."""
        words = dict.fromkeys(word for word, _ in _PATH.findall(text) if re.search("[./]", word))
        return list(dict.fromkeys(path for word in words for path in self._files_called(word)))

    def mentioned(self, text: str) -> list[Place]:
        """Return the functions that a report or a proposal names, and then the files."""
        words = (word for word in re.finditer(r"\w+[`(]?", text) if len(word[0]) < 100)
        names = dict.fromkeys(found[0] for word in words if (found := _CODE_NAME.match(word[0])))
        functions = [place for name in names for place in self._functions_called(name)]
        return [*functions, *map(Place, self.files_in(text))]

    def hot(self, profile: str) -> list[Place]:
        """Return the functions that a profile names, hottest first.

        cProfile's rows are ranked by a function's own time. Any other profiler's are taken as they
        come, and may name a function, a file and a line in any form.
        """
        lines = profile.splitlines()
        if rows := [row for line in lines if (row := _CPROFILE_ROW.fullmatch(line))]:
            rows.sort(key=lambda row: -float(row[1]))
            least = float(rows[0][1]) * _NEGLIGIBLE
            each = (self._in_cprofile(r[2], int(r[3]), r[4]) for r in rows if float(r[1]) >= least)
        else:
            each = (self._in_row(line) for line in lines)
        return list(islice(dict.fromkeys(p for places in each for p in places), _HOT_FUNCTIONS))

    def asked_for(self, request: str) -> list[Place]:
        """Return what `path`, `folder`, `path:name` or `path:first-last` stands for."""
        if files := self._files_called(request) or self._files_under(request):
            return [Place(path) for path in files]
        name, _, part = request.partition(":")
        files = self._files_called(name)
        if lines := _LINE_RANGE.fullmatch(part):
            first = int(lines[1])
            if lines[2]:
                return [Place(path, (first, int(lines[2]))) for path in files]
            return [self.around(path, first, first) for path in files]
        wanted = "." + part.strip(":").replace("::", ".")
        return [
            _place_of(path, each)
            for path in files
            for each in self._definitions(path)
            if f".{each.full_name}".replace("::", ".").endswith(wanted)
        ]

    def differing(self, path: str, other: str) -> list[Place]:
        """Return the places where the tree's version of a file differs from another text."""
        ours = (self._tree[path].text or "").split("\n")
        return [self.around(path, *lines) for lines in _differing(other.split("\n"), ours)]

    def around(self, path: str, first: int, last: int) -> Place:
        """Return the function that holds some lines, or else the lines with their surroundings."""
        for each in reversed(self._definitions(path)):
            is_short = each.last - each.first < _LONGEST_FUNCTION
            if each.first <= first and last <= each.last and is_short and not each.is_class:
                return _place_of(path, each)
        return Place(path, (max(first - _LINES_AROUND, 1), last + _LINES_AROUND))

    def _in_cprofile(self, file: str, line: int, name: str) -> list[Place]:
        """Find a row's function by its name, since the profile may be an ancestor's."""
        files = self._files_ending_in(file)
        named = [(p, d) for p in files for d in self._definitions(p) if d.name == name]
        if named:
            return [_place_of(*min(named, key=lambda found: abs(found[1].first - line)))]
        # The rest are inner functions, comprehensions, and modules' top levels.
        mark = "" if name.startswith("<") and len(files) == 1 else f"def {name}"
        lines = {path: (self._tree[path].text or "").split("\n") for path in files}
        here = [path for path in files if any(mark in text for text in lines[path][line - 1 :][:3])]
        if name == "<module>":
            return [Place(path) for path in here]
        return [self.around(path, line, line) for path in here]

    def _in_row(self, row: str) -> list[Place]:
        words = [(word, line) for word, line in _PATH.findall(row) if re.search("[./]", word)]
        files = [(path, line) for word, line in words for path in self._files_called(word)]
        names = _NAME.findall(row)
        if not files:  # as from a binary without debugging symbols
            found = (self._functions_called(name) for name in reversed(names))
            return next(filter(None, found), []) if re.search(r"\d", row) else []
        places = []
        for path, line in files:
            named = [d for d in self._definitions(path) if _last_name(d) in names]
            if functions := [each for each in named if not each.is_class]:
                places.append(_place_of(path, _best_match(functions, names, int(line or 0))))
            else:
                places.append(self.around(path, int(line), int(line)) if line else Place(path))
        return places

    def _files_called(self, word: str) -> list[str]:
        word = (
            word.removeprefix("./").replace("$SLA_PUBLIC/", PUBLIC).replace("SLA_PUBLIC/", PUBLIC)
        )
        if word in self._tree:
            return [word]
        files = self._files_ending_in(word)
        return files if len(files) <= _MOST_NAMESAKES else []

    def _files_ending_in(self, word: str) -> list[str]:
        word = word.removeprefix("./")
        namesakes = self._by_file_name.get(posixpath.basename(word), [])
        return [path for path in namesakes if f"/{path}".endswith(f"/{word}")]

    def _files_under(self, folder: str) -> list[str]:
        inside = f"/{folder.removeprefix('./').strip('/*')}/"
        return [path for path in self._tree if f"/{path}".startswith((inside, f"/..{inside}"))]

    def _functions_called(self, name: str) -> list[Place]:
        found = self._by_function_name.get(name, [])
        return found if len(found) <= _MOST_NAMESAKES else []

    def _definitions(self, path: str) -> tuple[Definition, ...]:
        return definitions(path, self._tree[path])

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self._tree:
            index.setdefault(posixpath.basename(path), []).append(path)
        return index

    @cached_property
    def _by_function_name(self) -> dict[str, list[Place]]:
        index: dict[str, list[Place]] = {}
        left = _MOST_INDEXED
        for path, file in self._tree.items():
            if has_grammar(path) and is_source(path) and (left := left - len(file.content)) >= 0:
                for each in self._definitions(path):
                    if not each.is_class:
                        index.setdefault(_last_name(each), []).append(_place_of(path, each))
        return index


def used_by(tree: Tree, users: Iterable[str], modules: Iterable[str]) -> list[str]:
    """Return the modules that some files import, and then those that these do, and so on."""
    unseen: dict[str, list[str]] = {}
    for path in modules:
        file = PurePosixPath(path)
        name = file.parent.name if file.stem in ("__init__", "mod", "index") else file.stem
        unseen.setdefault(name, []).append(path)
    queue = sorted(users)
    first = len(queue)
    for path in islice(queue, _MOST_FOLLOWED):  # it grows meanwhile
        for name in _NAME.findall(" ".join(_IMPORT.findall(tree[path].text or ""))):
            queue += unseen.pop(name, [])
    return queue[first:]


def _place_of(path: str, definition: Definition) -> Place:
    return Place(path, (definition.first, definition.last))


def _last_name(definition: Definition) -> str:
    return re.split("[.:]", definition.name)[-1]


def _best_match(functions: Iterable[Definition], names: list[str], line: int) -> Definition:
    """Pick the function whose class is named too, and among equals the one nearest to a line."""

    def distance(each: Definition) -> tuple[int, int]:
        named = sum(part in names for part in _NAME.findall(each.full_name))
        return -named, 0 if each.first <= line <= each.last else abs(each.first - line)

    return min(functions, key=distance)


def _differing(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the first and last line of each run of `new` that differs from `old`."""
    head = len(posixpath.commonprefix([old, new]))
    tail = len(posixpath.commonprefix([old[head:][::-1], new[head:][::-1]]))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        known = set(old)
        yield from ((head + n, head + n) for n, line in enumerate(new, 1) if line not in known)
        return
    for kind, _, _, start, end in difflib.SequenceMatcher(a=old, b=new).get_opcodes():
        if kind != "equal":
            yield head + start + 1, head + max(end, start + 1)
