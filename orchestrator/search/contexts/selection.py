"""A selection collects files and parts of files until its room is used, and renders them."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Mapping
from functools import cache
from itertools import groupby

from evaluators.files.tree import Tree
from orchestrator.search.contexts.definitions import definitions
from orchestrator.search.contexts.file_kinds import language_of, readable, shown_path
from orchestrator.search.contexts.places import Place
from orchestrator.text import clip, fence, size_of

_SMALLEST_DUPLICATE = 200  # bytes; a shorter file is as cheap as a reference to its twin
_GAP = 2  # bytes between sections


class Selection:
    """The files chosen so far, in the order in which they were first added.

    No line is shown twice, and a file with the content of another is only named.
    """

    def __init__(
        self,
        tree: Tree,
        is_editable: Callable[[str], bool],
        room: int,
        to_edit: bool = False,
        elsewhere: Collection[str] = (),
    ) -> None:
        """Start with nothing. The files `elsewhere` are whole in another part of the context."""
        self.room = room
        self.used = 0
        self.whole = set(elsewhere)
        self._tree = tree
        self._is_editable = is_editable
        self._readable = cache(lambda path: readable(path, tree[path], to_edit))
        self._split = cache(
            lambda path: (self._readable(path)[0] or "").removesuffix("\n").split("\n")
        )
        self._sections: dict[str, str] = {}
        self._lines: dict[str, set[int]] = {}
        self._by_content = {tree[path].digest: path for path in reversed(list(elsewhere))}

    @property
    def left(self) -> int:
        return self.room - self.used

    @property
    def text(self) -> str:
        return "\n\n".join(self._sections.values())

    @property
    def in_part(self) -> Mapping[str, set[int]]:
        return self._lines

    def size_of(self, path: str) -> int:
        """Return about how many bytes it would take to show a file whole."""
        if path in self.whole or self.twin_of(path):
            return 0
        return size_of(self._readable(path)[0] or "")

    def twin_of(self, path: str) -> str | None:
        """Return another file with the same content that is shown whole, if there is one."""
        file = self._tree[path]
        is_large = len(file.content) >= _SMALLEST_DUPLICATE and self._readable(path)[0]
        return self._by_content.get(file.digest) if is_large else None

    def shows(self, place: Place) -> bool:
        """Return whether all of a place is shown."""
        if place.path in self.whole or place.lines is None:
            return place.path in self.whole
        first, last = place.lines
        lines = range(max(first, 1), min(last, len(self._split(place.path))) + 1)
        return self._lines.get(place.path, set()).issuperset(lines)

    def add(self, place: Place, most: float = float("inf")) -> bool:
        """Add a place if that takes at most `most` bytes and they are left. Say if it is shown."""
        path, most = place.path, min(most, self.left)
        if path in self.whole:
            return True
        text, note = self._readable(path)
        # A notebook's lines are not those of its file.
        if place.lines is None or text is None or self.twin_of(path) or path.endswith(".ipynb"):
            return self._add_whole(path, text, note, most)
        first, last = place.lines
        count = len(self._split(path))
        lines = self._lines.get(path, set()).union(range(max(first, 1), min(last, count) + 1))
        if len(lines) == count:
            return self._add_whole(path, text, note, most)
        return bool(lines) and self._add_lines(path, lines, most)

    def grow(self, path: str, most: int, start: int = 1) -> None:
        """Show up to `most` more bytes of a file: around what is shown, or else from `start`."""
        most = min(most, self.left)
        if self.add(Place(path), most) or not self._readable(path)[0]:
            return
        shown = sorted(self._lines.get(path, ()))
        hidden = sorted(set(range(1, len(self._split(path)) + 1)).difference(shown))

        def distance(line: int) -> int:
            at = bisect_left(shown, line)
            return min(abs(line - near) for near in shown[max(at - 1, 0) : at + 1])

        if shown and start == 1:
            near = range(shown[0] - most, shown[-1] + most)
            hidden = sorted(filter(near.__contains__, hidden), key=distance)
        else:
            hidden = [line for line in hidden if line >= start]
        hidden = hidden[: max(most, 0)]  # a line takes a byte at least
        allowed = most + self._size_now(path) - _GAP
        count = bisect_right(
            range(1, len(hidden) + 1),
            allowed,
            key=lambda count: size_of(self._parts(path, [*shown, *hidden[:count]])),
        )
        if count:
            self._add_lines(path, {*shown, *hidden[:count]}, most)

    def _add_whole(self, path: str, text: str | None, note: str, most: float) -> bool:
        file = self._tree[path]
        heading = f"FILE: {self._name(path)}"
        if text is None:
            section = f"{heading} (not text; {len(file.content)} bytes)"
        elif twin := self.twin_of(path):
            section = f"{heading} is identical to {shown_path(twin)}."
        elif len(text) > most + self._size_now(path):
            return False
        else:
            section = f"{heading}{note and f' ({note})'}\n{fence(text, language_of(path))}"
        if not self._set(path, section, most):
            return False
        self.whole.add(path)
        self._lines.pop(path, None)
        self._by_content.setdefault(file.digest, path)
        return True

    def _add_lines(self, path: str, lines: set[int], most: float) -> bool:
        if fits := self._set(path, self._parts(path, lines), most):
            self._lines[path] = lines
        return fits

    def _parts(self, path: str, numbers: Collection[int]) -> str:
        lines = self._split(path)
        classes = [each for each in definitions(path, self._tree[path]) if each.is_class]
        parts = []
        for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
            first, last = (run_lines := [number for _, number in run])[0], run_lines[-1]
            holders = [f", in {each.name}" for each in classes if each.first < first <= each.last]
            parts.append(f"[lines {first}-{last}{''.join(holders[-1:])}]")
            longest = self.room // 2
            parts += (x if len(x) <= longest else clip(x, longest) for x in lines[first - 1 : last])
        return f"PARTS OF FILE: {self._name(path)}\n" + fence("\n".join(parts), language_of(path))

    def _name(self, path: str) -> str:
        return shown_path(path) + ("" if self._is_editable(path) else " (protected)")

    def _size_now(self, path: str) -> int:
        return size_of(self._sections[path]) + _GAP if path in self._sections else 0

    def _set(self, path: str, section: str, most: float) -> bool:
        more = size_of(section) + _GAP - self._size_now(path)
        if more > most:
            return False
        self._sections[path], self.used = section, self.used + more
        return True
