"""These classes are the changes that a reply can ask for."""

from dataclasses import dataclass


class UnusableReply(Exception):
    """A reply could not be applied. The message tells the next trial what was wrong."""


@dataclass(frozen=True)
class WholeFile:
    """The code block under a `FILE:` line."""

    path: str
    lines: list[str]
    is_closed: bool = True


@dataclass(frozen=True)
class Deletion:
    """A `DELETE:` line."""

    path: str


@dataclass(frozen=True)
class SearchReplace:
    """The lines between a SEARCH and a REPLACE marker, the divider among them."""

    path: str
    lines: list[str]
    rivals: tuple[str, ...] = ()  # other files that the sentence before it names


@dataclass(frozen=True)
class UnifiedDiff:
    """The hunks of a diff of one file."""

    path: str
    lines: list[str]


@dataclass(frozen=True)
class LooseBlock:
    """A code block under no `FILE:` line. It may be a whole file, a part or an example."""

    path: str | None  # the file whose name stands just above it, or else the only editable one
    lines: list[str]
    is_closed: bool = True


Change = WholeFile | Deletion | SearchReplace | UnifiedDiff | LooseBlock
