"""Reads the `sla-tune:` marks in a candidate's files, and writes new values in their place."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from evaluators.edit_rules import edit_outside_blocks, has_blocks
from evaluators.files.tree import File, Tree
from evaluators.task import Task
from orchestrator.search.tuning.literals import (
    NUMBER,
    STRING,
    SourceLiteral,
    code_before,
    last_literal,
    number_in,
    written_like,
)
from orchestrator.text import clean, clip

MOST_MARKS = 32
_MOST_PROBLEMS = 10
_LONGEST_LINE = 1000
_LARGEST_INTEGER = 2**53  # Optuna computes in floats
_KEYWORD = "sla-tune"
_BOUND = rf"([+-]?(?:{NUMBER}))(\w*)"
_END = r"\s*(?:$|\\$|#|//|/\*|\*/|-->|\*\)|-?\}|\]\]|=#|;|--\s)"  # of the line, or of the comment
_RANGE = re.compile(rf"\s*{_BOUND}\s*\.\.\s*{_BOUND}(\s+log)?{_END}")
_CHOICE = rf"""{STRING}|(?:(?!\*/|-->|\*\))[^\s|"'`]|(?<=\d)'(?=\d))+"""
_CHOICES = re.compile(rf"\s*((?>{_CHOICE})(?:\s*\|\s*(?>{_CHOICE}))+){_END}")
_EXPECTED = "expected LOW..HIGH, LOW..HIGH log, or choices parted by |"

Value = int | float | str
Setting = Mapping[str, Value]  # by the marks' names


class _BadMark(Exception):
    """A mark cannot be tuned. The message says why."""


@dataclass(frozen=True)
class NumberRange:
    """The numbers that a constant may take: whole ones if the bounds are `int`."""

    low: int | float
    high: int | float
    log: bool

    @property
    def is_whole(self) -> bool:
        return isinstance(self.low, int)

    def __contains__(self, value: object) -> bool:
        is_of_kind = isinstance(value, int | float) and isinstance(value, int) == self.is_whole
        return is_of_kind and self.low <= value <= self.high  # type: ignore[operator]

    def rounded(self, value: float) -> int | float:
        """Round to a thousandth of the range or finer, so that the source stays readable."""
        if self.is_whole:
            return int(value)
        width = min(self.high - self.low, value) if self.log else self.high - self.low
        return min(max(round(value, 3 - math.floor(math.log10(width))), self.low), self.high) + 0.0


@dataclass(frozen=True)
class Mark:
    """A marked constant."""

    name: str  # its file and its code, without the value, so that it outlasts edits elsewhere
    path: str
    line: int  # from 0
    literal: SourceLiteral
    values: NumberRange | tuple[str, ...]

    @property
    def value(self) -> Value:
        """The value that the files hold, which may lie outside `values`."""
        if isinstance(self.values, tuple):
            return self.literal.text
        number = number_in(self.literal.text)
        assert number is not None
        return number if self.values.is_whole else float(number)

    def text_of(self, value: Value) -> str:
        if value == self.value:
            return self.literal.text
        return value if isinstance(value, str) else written_like(self.literal.text, value)


@dataclass(frozen=True)
class MarkedFiles:
    """A candidate's files, with their marks and what is wrong with the others."""

    tree: Tree
    marks: Sequence[Mark]
    problems: Sequence[str]

    @property
    def setting(self) -> Setting:
        return {mark.name: mark.value for mark in self.marks}

    @property
    def template(self) -> str:
        """A digest that is shared by all files that differ only in the marked values."""
        return self._with_texts({mark.name: "?" for mark in self.marks}).digest

    def with_setting(self, setting: Setting) -> Tree:
        return self._with_texts({m.name: m.text_of(setting[m.name]) for m in self.marks})

    def _with_texts(self, texts: Mapping[str, str]) -> Tree:
        files, by_path = dict(self.tree), defaultdict(list)
        for mark in self.marks:
            by_path[mark.path].append(mark)
        for path, marks in by_path.items():
            files[path] = _edited(files[path], {mark: texts[mark.name] for mark in marks})
        return Tree(files)


def _has_keyword(file: File) -> bool:
    return _KEYWORD.encode() in file.content and file.mode != "link" and b"\0" not in file.content


def find_marks(task: Task, tree: Tree) -> MarkedFiles:
    """Return the marks in the files that a Worker may edit."""
    marks: dict[str, Mark] = {}
    problems = []
    for path, number, line in _lines_with_keyword(task, tree):
        try:
            if mark := _read_mark(path, number, line):
                if len(marks) == MOST_MARKS:
                    raise _BadMark(f"only the first {MOST_MARKS} marks are tuned")
                _require_inside_blocks(task, tree[path], mark)
                name = mark.name if mark.name not in marks else f"{mark.name} (line {number + 1})"
                marks[name] = replace(mark, name=name)
        except _BadMark as problem:
            problems.append(clean(f"{clip(path, 100)}: {clip(line.strip(), 120)}: {problem}"))
    return MarkedFiles(tree, list(marks.values()), problems[:_MOST_PROBLEMS])


def _lines_with_keyword(task: Task, tree: Tree) -> Iterator[tuple[str, int, str]]:
    for path, file in tree.items():
        if _has_keyword(file) and task.is_editable(path):
            for number, line in enumerate(_lines_of(file)):
                if _KEYWORD in line:
                    yield path, number, line.rstrip()


def _read_mark(path: str, number: int, line: str) -> Mark | None:
    """Return a line's mark, or None if the keyword is in no comment."""
    if len(line) > _LONGEST_LINE:
        raise _BadMark(f"the line has over {_LONGEST_LINE:,} characters")
    for keyword in re.finditer(rf"{_KEYWORD}\b", line):
        if (code := code_before(line, keyword.start())) is None:
            continue
        rest = line[keyword.end() :].lstrip()
        if not rest.startswith(":"):
            raise _BadMark(f"a colon must follow {_KEYWORD}")
        literal, values = _read_values(code, rest[1:])
        shown = f"{code[: literal.start]}?{code[literal.end :]}"
        name = clean(f"{clip(path, 100)}: {clip(' '.join(shown.split()), 100)}")
        return Mark(name, path, number, literal, values)
    return None


def _read_values(code: str, text: str) -> tuple[SourceLiteral, NumberRange | tuple[str, ...]]:
    """Return the constant in `code`, and the values that `text` allows it."""
    if bounds := _RANGE.match(text):
        literal = _unquoted(_require_literal(code))
        return literal, _range_for(literal, bounds)
    if not (listed := _CHOICES.match(text)) or clean(listed[1]) != listed[1]:
        raise _BadMark(_EXPECTED)
    choices = tuple(dict.fromkeys(re.findall(_CHOICE, listed[1])))
    if len(choices) < 2:
        raise _BadMark("there is only one choice")
    literal = _require_literal(code, choices)
    if not any(re.match(STRING, choice) for choice in choices):
        literal = _unquoted(literal)
    if any(number_in(choice) is None for choice in choices):  # they bring their own suffixes
        literal = SourceLiteral(literal.start, literal.text + literal.suffix)
    return literal, choices


def _require_literal(code: str, words: Sequence[str] = ()) -> SourceLiteral:
    if literal := last_literal(code, words):
        return literal
    raise _BadMark("no literal comes before the comment on this line")


def _unquoted(literal: SourceLiteral) -> SourceLiteral:
    """Return what is inside a string, as in a shell's `JOBS="4"`, or else the literal."""
    is_string = re.fullmatch(STRING, literal.text)
    return SourceLiteral(literal.start + 1, literal.text[1:-1]) if is_string else literal


def _range_for(literal: SourceLiteral, bounds: re.Match[str]) -> NumberRange:
    value, low, high = map(number_in, (literal.text, bounds[1], bounds[3]))
    assert low is not None
    assert high is not None
    if value is None:
        raise _BadMark("a range needs a number as the last literal before the comment")
    if {bounds[2], bounds[4]} - {"", literal.suffix}:  # such as 64k, which would be read as 64
        raise _BadMark("a bound may have no suffix but the constant's own")
    if not all(abs(number) < 1e300 for number in (value, low, high)):
        raise _BadMark("a number is too large")
    is_float = (
        isinstance(value, float)
        or re.fullmatch(r"_?[fFdD]\d*", literal.suffix)
        or any("." in text for text in (bounds[1], bounds[3]))
        or low % 1
        or high % 1
    )
    kind = float if is_float else int
    if not is_float and max(abs(low), abs(high)) > _LARGEST_INTEGER:
        raise _BadMark("a range of whole numbers must lie within 2^53 of zero")
    if kind(low) >= kind(high):
        raise _BadMark("the low end must be below the high end")
    if bounds[5] and low <= 0:
        raise _BadMark("a log range must be above zero")
    return NumberRange(kind(low), kind(high), bool(bounds[5]))


def _require_inside_blocks(task: Task, file: File, mark: Mark) -> None:
    seed = task.seed.get(mark.path) if task.spec.evolve_blocks else None
    if seed and has_blocks(seed) and edit_outside_blocks(file, _edited(file, {mark: "?"})):
        raise _BadMark("it is outside the EVOLVE-BLOCK markers")


def _lines_of(file: File) -> list[str]:
    return file.content.decode(errors="surrogateescape").split("\n")


def _edited(file: File, texts: Mapping[Mark, str]) -> File:
    """Return the file with these texts in the place of the marks' literals."""
    lines = _lines_of(file)
    for mark, text in texts.items():
        line, literal = lines[mark.line], mark.literal
        before, after = line[: literal.start], line[literal.end :]
        gap = " " * (text.startswith("-") and before.endswith("-"))  # `--` is an operator
        lines[mark.line] = before + gap + text + after
    return replace(file, content="\n".join(lines).encode(errors="surrogateescape"))
