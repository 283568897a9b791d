"""This module applies a SEARCH and REPLACE edit, where only one reading of it is possible."""

import re

from orchestrator.agents.rewrite.changes import SearchReplace, UnusableReply
from orchestrator.agents.rewrite.fences import Fence

_DIVIDER = re.compile(r"={7}\s*")
_LOOSE_DIVIDER = re.compile(r"\s*={4,}\s*")
_TITLE = re.compile(r"\w[\w ]{5}\w")  # of a section, which a divider would underline
_OPENS_A_BLOCK = (":", "{", "(", "[", ",")


def apply_search_replace(edit: SearchReplace, text: str) -> str:
    """Return a file's text after the edit."""
    lines, path = text.split("\n"), edit.path
    old, new = _sides(edit, text)
    if not any(line.strip() for line in old):
        if text:
            raise UnusableReply(f"an edit of {path} had no SEARCH text")
        return "\n".join(new)
    # Whole lines first, so that `x = 1` is not made ambiguous by `max = 10`.
    for same in (str, str.rstrip, str.strip):
        if starts := places_of([*map(same, old)], [*map(same, lines)]):
            _require_one(len(starts), path)
            start, end = starts[0], starts[0] + len(old)
            new = _indented_like(lines[start:end], old, new, path)
            return "\n".join([*lines[:start], *new, *lines[end:]])
    return _replace_within_lines(text, old, new, path)


def places_of(part: list[str], lines: list[str]) -> list[int]:
    """Return each index at which `lines` holds `part`."""
    return [
        i for i, line in enumerate(lines) if line == part[0] and lines[i : i + len(part)] == part
    ]


def _sides(edit: SearchReplace, text: str) -> tuple[list[str], list[str]]:
    """Split an edit at its divider, which the code on either side may have look-alikes of."""
    lines = edit.lines
    dividers = [i for i, line in enumerate(lines) if _DIVIDER.fullmatch(line)]
    dividers = dividers or [i for i, line in enumerate(lines) if _LOOSE_DIVIDER.fullmatch(line)]
    if not dividers:
        raise UnusableReply("an edit lacked its `=======` line")
    # A line that the file has just there is a part of the SEARCH text.
    whole = f"\n{_stripped(text.split(chr(10)))}\n"
    own = (i for i in dividers[:-1] if not i or f"\n{_stripped(lines[: i + 1])}\n" not in whole)
    at = next(own, dividers[-1])
    old, new = lines[:at], lines[at + 1 :]
    extra = [i for i in dividers if i > at and not _TITLE.fullmatch(lines[i - 1].strip())]
    if extra == [len(lines) - 1]:
        new.pop()
    elif extra:
        raise UnusableReply(f"an edit of {edit.path} had more than one `=======` line")
    if "```" not in text and not edit.path.endswith(".md"):
        return _unfenced(old), _unfenced(new)
    return old, new


def _stripped(lines: list[str]) -> str:
    return "\n".join(line.strip() for line in lines)


def _unfenced(lines: list[str]) -> list[str]:
    is_fenced = len(lines) > 1 and Fence.opened_by(lines[0]) and Fence.opened_by(lines[-1])
    return lines[1:-1] if is_fenced else lines


def _replace_within_lines(text: str, old: list[str], new: list[str], path: str) -> str:
    """Replace text that starts or ends inside a line, though never inside a name or a number."""
    wanted = "\n".join(old)
    before = r"(?<!\w)(?<!\d\.)" if re.match(r"\w", wanted) else ""
    after = r"(?!\w|\.\d)" if re.match(r"\w", wanted[-1]) else ""
    found = list(re.finditer(before + re.escape(wanted) + after, text))
    _require_one(len(found), path)
    start, end = found[0].span()
    indent = text[text.rfind("\n", 0, start) + 1 : start]
    if indent.isspace() and new:
        new = _indented_like([indent + old[0], *old[1:]], old, new, path)
        start -= len(indent)
    return text[:start] + "\n".join(new) + text[end:]


def _require_one(count: int, path: str) -> None:
    if count != 1:
        raise UnusableReply(f"the SEARCH text occurs {count} times in {path}, not once")


def _indented_like(found: list[str], old: list[str], new: list[str], path: str) -> list[str]:
    """Return the new lines, moved sideways as the old ones must be to equal those `found`."""
    actual, given, replacing = (_indents(lines) for lines in (found, old, new))
    if actual == given or not replacing:
        return new
    unclear = UnusableReply(
        f"the SEARCH text is not indented as in {path}, so the place of the new lines is unclear; "
        "copy lines exactly, with their indentation"
    )
    if replacing[0] != given[0]:
        raise unclear
    only_first_is_off: bool | None
    if len(given) > 1:
        only_first_is_off = actual[1:] == given[1:]
    elif given[0] or len(replacing) == 1:
        only_first_is_off = False
    elif (only_first_is_off := _keeps_later_indentation(new, actual[0])) is None:
        raise unclear
    if only_first_is_off:
        first = next(i for i, line in enumerate(new) if line.strip())
        return [*new[:first], actual[0] + new[first].lstrip(), *new[first + 1 :]]

    margin, true_margin = min(given, key=len), min(actual, key=len)
    is_uniform = [true_margin + indent.removeprefix(margin) for indent in given] == actual
    if not is_uniform or not all(indent.startswith(margin) for indent in replacing):
        raise unclear
    return [true_margin + line.removeprefix(margin) if line.strip() else line for line in new]


def _keeps_later_indentation(new: list[str], indent: str) -> bool | None:
    """Return whether the lines after the first are indented as in the file, or None if unclear.

    The edit quotes one line without its `indent`, so only the new lines' own shape can tell.
    """
    first, second, *_ = (line for line in new if line.strip())
    depth = len(_indents([second])[0])
    if first.rstrip().endswith(_OPENS_A_BLOCK):
        keeps = depth > len(indent)
    elif depth in (0, len(indent)):
        keeps = depth > 0
    else:
        return None
    # What follows a gap without indentation may be meant for the top level.
    return None if not keeps and re.search(r"\S\n\s*\n\S", "\n".join(new)) else keeps


def _indents(lines: list[str]) -> list[str]:
    return [line[: len(line) - len(line.lstrip())] for line in lines if line.strip()]
