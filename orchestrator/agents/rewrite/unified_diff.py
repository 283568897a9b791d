"""This module applies a model's diff by its content, since models miscount lines."""

import re
from dataclasses import dataclass, field

from orchestrator.agents.rewrite.changes import UnifiedDiff, UnusableReply
from orchestrator.agents.rewrite.search_replace import places_of

_HEADER = re.compile(r"@@(?: -(\d{1,9}))?")


@dataclass
class _Hunk:
    """The lines of one place in a file, before and after."""

    start: int | None = None  # the index of its first line, as its header claims
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)


def apply_diff(diff: UnifiedDiff, text: str) -> str:
    """Return a file's text after the diff."""
    lines, added = text.split("\n"), 0
    for hunk in _hunks(diff):
        if not hunk.old:
            raise UnusableReply(f"a hunk for {diff.path} had no old lines to show its place")
        starts = places_of([*map(str.rstrip, hunk.old)], [*map(str.rstrip, lines)])
        if hunk.start is not None and hunk.start + added in starts:
            starts = [hunk.start + added]
        if len(starts) != 1:
            raise UnusableReply(
                f"the old lines of a hunk occur {len(starts)} times in {diff.path}, not once"
            )
        lines[starts[0] : starts[0] + len(hunk.old)] = hunk.new
        added += len(hunk.new) - len(hunk.old)
    return "\n".join(lines)


def is_applied(diff: UnifiedDiff, text: str) -> bool:
    """Return whether the text has a diff's changes already, so that the diff only illustrates."""
    present = {line.strip() for line in text.split("\n")}
    added, removed = ({x[1:].strip() for x in diff.lines if x[:1] == sign} - {""} for sign in "+-")
    return added <= present if added else not removed & present


def added_file(diff: UnifiedDiff) -> list[str]:
    """Return the lines of the file that a diff creates."""
    return [line for hunk in _hunks(diff) for line in hunk.new]


def _hunks(diff: UnifiedDiff) -> list[_Hunk]:
    hunks = [_Hunk()]
    for line in re.sub(r"\n+(?=\n@@|\Z)", "", "\n".join(diff.lines)).split("\n"):
        if header := _HEADER.match(line):
            hunks.append(_Hunk(int(header[1]) - 1 if header[1] else None))
        elif line[:1] in " +-":  # models drop the space that marks an empty line
            if not line.startswith("+"):
                hunks[-1].old.append(line[1:])
            if not line.startswith("-"):
                hunks[-1].new.append(line[1:])
        elif not line.startswith("\\"):
            raise UnusableReply(f"a line of the diff for {diff.path} began with no space, + or -")
    return [hunk for hunk in hunks if hunk.old != hunk.new]
