"""This module finds where a Markdown code block starts and ends, as models write them."""

import re
from collections import deque
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

_OPENING = re.compile(
    r"(?P<indent>[ \t]*+(?:[-*] +|\d+[.)] +)?)(?P<ticks>`{3,}+|~{3,}+)(?P<info>[^`]*)"
)
_OPENING_AFTER_PROSE = re.compile(r"(?P<prose>[^`]+?[:.] ?)(?P<fence>`{3,}[\w+]*\s*)")
_NOT_CODE = {
    *("text", "txt", "plain", "plaintext", "output", "console", "log", "math", "latex"),
    *("sh", "bash", "shell", "zsh", "json", "yaml", "yml", "toml", "md", "markdown"),
}
_SOURCE_SUFFIXES = re.compile(r"\.(py|c|h|cc|cpp|hpp|cu|rs|go|js|ts|java|jl|lua|rb|r|zig|dart)")


@dataclass(frozen=True)
class Fence:
    """The line that opens a code block."""

    indent: int
    ticks: str
    info: str

    @classmethod
    def opened_by(cls, line: str) -> Self | None:
        found = _OPENING.fullmatch(line)
        return cls(len(found["indent"]), found["ticks"], found["info"].strip()) if found else None

    @property
    def language(self) -> str:
        return re.split(r"[\s:]", self.info.lower())[0]

    def may_hold(self, path: str) -> bool:
        """Return False if the block is marked as output, commands or data, and `path` is source."""
        is_source = _SOURCE_SUFFIXES.fullmatch(PurePosixPath(path).suffix)
        return not (is_source and self.language in _NOT_CODE)

    def take_block(self, lines: deque[str], *, may_end_on_code: bool) -> tuple[list[str], bool]:
        """Take the block's lines and its closing fence. Return them, and whether it had one."""
        start = rf"[ \t]{{0,{self.indent + 3}}}{self.ticks}"
        closing = re.compile(rf"{start}{self.ticks[0]}*\s*")
        nested = re.compile(rf"{start}\w+\s*")  # an example in a README or a docstring
        after_code = re.compile(rf"([^`]*[^`\s])[ \t]*{self.ticks}\s*")

        def fences_left() -> int:
            return sum(bool(closing.fullmatch(x) or nested.fullmatch(x)) for x in lines)

        block: list[str] = []
        depth, quotes = 1, 0
        while lines and depth:
            line = lines.popleft()
            if nested.fullmatch(line):
                depth += 1
            elif closing.fullmatch(line):
                in_docstring = self.language.startswith("py") and quotes % 2 and fences_left()
                depth += 1 if in_docstring and depth == 1 else -1
            elif may_end_on_code and (last := after_code.fullmatch(line)) and not fences_left() % 2:
                block.append(last[1])  # the later fences pair up, so none of them is ours
                depth = 0
            quotes += line.count('"""')
            if depth:
                block.append(line)
        return without_indent(block, self.indent), not depth


def split_off_fence(line: str) -> list[str]:
    """Return a line as two, if its prose ends in the opening of a code block."""
    found = _OPENING_AFTER_PROSE.fullmatch(line)
    return [found["prose"], found["fence"]] if found and not Fence.opened_by(line) else [line]


def without_indent(lines: list[str], indent: int) -> list[str]:
    """Remove the indentation of a list item from its lines, provided that all of them have it."""
    if any(line[:indent].strip() for line in lines):
        return lines
    return [line[indent:] for line in lines]
