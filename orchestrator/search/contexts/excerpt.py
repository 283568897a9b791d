"""An excerpt shows the parts of a tree that bear on the score, and outlines the rest."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from pathspec import GitIgnoreSpec

from evaluators.files.tree import Tree
from orchestrator.search.contexts.definitions import definitions
from orchestrator.search.contexts.file_kinds import PUBLIC, is_data, is_source
from orchestrator.search.contexts.outline import outline
from orchestrator.search.contexts.places import Place, Places, used_by
from orchestrator.search.contexts.selection import Selection
from orchestrator.text import quote, size_of

SMALL_TREE = 8000  # bytes; choosing among so little would save nothing
# Beyond what is known to matter, code is added only until an excerpt has this size.
_USUAL_SIZE = 30_000
_OUTLINE_SIZE = 7000
_SMALL_DATA = 2000
_MOST_FILES_COMPARED = 60
_MOST_PLACES = 40  # of each kind: the changes to one file, a folder asked for, what reports name
_MOST_SEARCHED = 30_000  # characters of reports
_OPENING_LINES = 40
_ONE_MORE_FILE = 50  # bytes of outline


@dataclass(frozen=True)
class Excerpt:
    """A tree's files as text, and whether all of them are shown in full."""

    text: str
    whole: bool
    fixed: str = ""  # files that never change, for the cached part of a context
    has_more: bool = False  # some file is only listed, be it a public one
    by_choice: bool = False  # what is left out was not thought to matter


@dataclass(frozen=True)
class Clues:
    """What is known of which code matters. With none, all of a tree is taken to."""

    focus: Sequence[str] = ()  # gitignore patterns
    task: str = ""  # its description and commands, which name the benchmark
    assignment: str = ""
    profile: str = ""
    reports: str = ""
    attempts: Sequence[tuple[Tree, Tree]] = ()  # files before and after; only their places count
    requests: Sequence[str] = ()
    public: Tree = field(default_factory=Tree)
    is_selective: bool = False  # leave out what is irrelevant even if there is room for it
    to_edit: bool = False  # a reply will quote the lines that it changes


def excerpt(
    tree: Tree,
    ancestors: Sequence[Tree],
    is_editable: Callable[[str], bool],
    max_bytes: int,
    clues: Clues | None = None,
    elsewhere: Sequence[str] = (),
) -> Excerpt:
    """Show what matters most within `max_bytes`, but for the files that are shown `elsewhere`."""
    clues = clues or Clues()
    files = with_public(tree, clues.public)

    def may_edit(path: str) -> bool:
        return not path.startswith(PUBLIC) and is_editable(path)

    def choose(room: int) -> tuple[Selection, list[Place]]:
        shown = Selection(files, may_edit, room - size_of(notes), clues.to_edit, elsewhere)
        return shown, chooser.fill(shown)

    chooser = _Chooser(files, [(each, tree) for each in ancestors], may_edit, clues)
    notes = "" if tree else "(no files yet)\n\n"
    if unknown := ", ".join(chooser.unknown_requests):
        notes += f"Asked for, but not found: {quote(unknown, min(300, max_bytes // 8))}.\n\n"
    shown, wanted = choose(max_bytes)
    rest = _outline_of_the_rest(
        files, shown, chooser.likely_wanted, min(_OUTLINE_SIZE, max_bytes // 4)
    )
    if size_of(rest) > shown.left:
        shown, wanted = choose(max_bytes - size_of(rest) - _ONE_MORE_FILE)
        rest = _outline_of_the_rest(
            files,
            shown,
            chooser.likely_wanted,
            min(_OUTLINE_SIZE, shown.left + _ONE_MORE_FILE + size_of(rest)),
        )
    text = f"{notes}{shown.text}\n\n{rest}".strip()
    by_choice = clues.is_selective and all(map(shown.shows, wanted))
    return Excerpt(text, shown.whole.issuperset(tree), has_more=bool(rest), by_choice=by_choice)


def with_public(tree: Tree, public: Tree) -> Tree:
    return Tree({**tree, **{PUBLIC + p: file for p, file in public.items()}}) if public else tree


def focus_files(files: Tree, patterns: Iterable[str]) -> list[str]:
    """Return the files that match, in the order of the patterns."""
    found: list[str] = []
    for pattern in patterns:
        spec = GitIgnoreSpec.from_lines([pattern.removeprefix("!").removeprefix("..")])
        # A public file is matched only by a pattern that names its folder.
        paths = (path for path in files if "public/" in pattern or not path.startswith(PUBLIC))
        matches = dict.fromkeys(path for path in paths if spec.match_file(path.removeprefix("../")))
        if pattern.startswith("!"):
            found = [path for path in found if path not in matches]
        else:
            found += matches
    return list(dict.fromkeys(found))


def always_wanted(files: Tree, clues: Clues) -> tuple[list[str], list[str]]:
    """Return the `focus` files, and the others that the task names."""
    focus = focus_files(files, clues.focus)
    named = [path for path in Places(files).files_in(clues.task) if path not in focus]
    return focus, [p for p in named if not is_data(p) or len(files[p].content) < _SMALL_DATA]


@dataclass
class _Chooser:
    """Decides what goes into a selection, and in which order."""

    files: Tree
    lineage: Sequence[tuple[Tree, Tree]]
    is_editable: Callable[[str], bool]
    clues: Clues

    def fill(self, shown: Selection) -> list[Place]:
        """Add what matters most, and return the places that only a lack of room would leave out."""
        own = [path for path in self.files if not path.startswith(PUBLIC)]
        focus, named = always_wanted(self.files, self.clues)
        cut: list[str] = []  # relevant as a whole, but too large
        self._add_all(shown, self._requested, cut)
        self._add_all(shown, map(Place, focus), cut)
        for path in named:
            shown.add(Place(path), shown.room // 4)
        if _all_fit(shown, own, min(SMALL_TREE, shown.left) if self.clues.is_selective else None):
            self._add_whole(shown, sorted(own, key=lambda path: not self.is_editable(path)))
        if cut or not shown.whole.issuperset(own):
            self._add_all(shown, self._assigned, cut)
            if any(map(self.is_editable, [*focus, *(place.path for place in self._hot)])):
                self._fill_by_clues(shown, own)
            else:
                self._fill_with_code(shown, own, cut)
        for number, path in enumerate(cut):
            shown.grow(path, shown.left // (len(cut) - number))
        self._add_whole(shown, [path for path in self.files if shown.twin_of(path)])
        whole = [*focus, *filter(is_source, named), *cut]
        functions = [place for place in [*self._assigned, *self._hot] if place.lines]
        return [*self._requested, *map(Place, whole), *functions]

    def _fill_by_clues(self, shown: Selection, own: Sequence[str]) -> None:
        """Add the functions that the clues name, and then their files, up to the usual size."""
        places = [*self._hot, *self._changed, *self._reported]
        for place in places:
            if place.lines and not shown.add(place) and place in self._hot[:3]:
                shown.grow(place.path, shown.left // 2, place.lines[0])
        for path in [place.path for place in places if not place.lines]:
            shown.add(Place(path), max(_USUAL_SIZE - shown.used, shown.left // 8))
        for number, path in enumerate(dict.fromkeys(place.path for place in places)):
            shown.add(Place(path), _USUAL_SIZE - shown.used if number else shown.left // 2)
        for path in list(shown.in_part):
            if (found := definitions(path, self.files[path])) and found[0].first > 1:
                opening = Place(path, (1, min(found[0].first - 1, _OPENING_LINES)))
                shown.add(opening, _USUAL_SIZE - shown.used)
        code = [path for path in own if self.is_editable(path) and is_source(path)]
        if _all_fit(shown, code, _USUAL_SIZE - shown.used):
            self._add_whole(shown, code)
        elif not self._hot:  # without a profile, the best guess is what the shown files use
            for path in used_by(self.files, [*shown.whole, *shown.in_part], code):
                shown.add(Place(path), _USUAL_SIZE - shown.used)

    def _fill_with_code(self, shown: Selection, own: Sequence[str], cut: list[str]) -> None:
        """Add as much code as fits, since nothing says which of it decides the score."""
        places = [*self._hot, *self._changed, *self._reported]
        touched = list(dict.fromkeys(place.path for place in places))
        self._add_all(shown, map(Place, touched), cut)
        editable = [path for path in own if self.is_editable(path)]
        code = [path for path in editable if is_source(path)] or editable
        code += [path for path in own if is_source(path) and not self.is_editable(path)]
        if not _all_fit(shown, code, shown.left):
            code = list(dict.fromkeys([*used_by(self.files, shown.whole, code), *code]))
        limit = shown.used + shown.left // (2 if cut else 1)
        for path in code:
            shown.add(Place(path), limit - shown.used)
        if not cut:
            cut += [path for path in code if path not in shown.whole][:1]
        usual = _USUAL_SIZE if self.clues.is_selective else shown.room
        for path in sorted(own, key=shown.size_of):
            most = min(usual - shown.used, shown.left // 8 if cut else shown.left)
            shown.add(Place(path), most)

    def _add_all(self, shown: Selection, places: Iterable[Place], cut: list[str]) -> None:
        """Add places. Of those that are too large, add the parts that matter most."""
        missed = [place for place in places if not shown.add(place)]
        for place in missed:
            if place.lines:
                shown.grow(place.path, shown.left // len(missed), place.lines[0])
            elif place.path not in cut and len(cut) < _MOST_PLACES:
                cut.append(place.path)
                limit = shown.used + shown.left // (2 * len(missed))
                for part in [*self._assigned, *self._hot, *self._changed, *self._reported]:
                    if part.path == place.path and part.lines:
                        shown.add(part, shown.left // 2)
                shown.grow(place.path, limit - shown.used)

    @staticmethod
    def _add_whole(shown: Selection, paths: Iterable[str]) -> None:
        for path in paths:
            shown.add(Place(path))

    @cached_property
    def _places(self) -> Places:
        return Places(self.files)

    @cached_property
    def _hot(self) -> list[Place]:
        return self._places.hot(self.clues.profile)

    @cached_property
    def _assigned(self) -> list[Place]:
        """The functions that the assignment names, and then whole each file that it touches."""
        places = self._places.mentioned(self.clues.assignment)[:_MOST_PLACES]
        named = [place for place in places if place.lines or self.is_editable(place.path)]
        return list(dict.fromkeys([*named, *(Place(place.path) for place in named)]))

    @cached_property
    def _reported(self) -> list[Place]:
        places = self._places.mentioned(self.clues.reports[:_MOST_SEARCHED])
        return [place for place in places if is_source(place.path)][:_MOST_PLACES]

    @cached_property
    def _changed(self) -> list[Place]:
        """The places that the latest ancestors changed, and then those that other attempts did."""
        others: dict[tuple[str, str], None] = {}
        for before, after in [*self.lineage, *self.clues.attempts]:
            for path in after.changes_from(before):
                if path in self.files:
                    other = (before if after.get(path) == self.files[path] else after).get(path)
                    others.setdefault((path, (other and other.text) or ""))
        places = []
        for path, text in islice(others, _MOST_FILES_COMPARED):
            places += self._places.differing(path, text)[:_MOST_PLACES] if text else [Place(path)]
        return list(dict.fromkeys(places))

    @cached_property
    def _answers(self) -> dict[str, list[Place]]:
        """The places that each request stands for, the latest request first."""
        requests = reversed(self.clues.requests)
        return {each: self._places.asked_for(each)[:_MOST_PLACES] for each in requests}

    @property
    def _requested(self) -> list[Place]:
        return [place for places in self._answers.values() for place in places]

    @cached_property
    def likely_wanted(self) -> list[str]:
        """The files that the profile names, and then those that they use."""
        hot = list(dict.fromkeys(place.path for place in self._hot))
        return [*hot, *used_by(self.files, hot, list(filter(is_source, self.files)))] if hot else []

    @property
    def unknown_requests(self) -> list[str]:
        return [request for request, places in self._answers.items() if not places]


def _all_fit(shown: Selection, paths: Iterable[str], most: int | None) -> bool:
    left = shown.left if most is None else most
    return all((left := left - shown.size_of(path) - len(path) - 30) >= 0 for path in paths)


def _outline_of_the_rest(files: Tree, shown: Selection, first: Sequence[str], room: int) -> str:
    """Say what was left out, and outline it. The paths in `first` lead."""
    rest = Tree({path: file for path, file in files.items() if path not in shown.whole})
    if not rest:
        return ""
    in_part = list(shown.in_part)
    heading = (
        f"Of {len(files)} files, {len(rest) - len(in_part)} were left out and {len(in_part)} "
        "shown only in part. These are, with their definitions as name:line:\n"
    )
    return heading + outline(rest, room - size_of(heading), [*in_part, *first])
