"""Bounding and quoting text that agents or candidates wrote."""

import json
import re

from evaluators.text import clean, clip

__all__ = ["BYTES_PER_TOKEN", "clean", "clip", "fence", "number", "quote", "size_of"]

BYTES_PER_TOKEN = 2.5  # cautious: code and numbers take more tokens than prose
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # JSON leaves these


def size_of(text: str) -> int:
    return len(text.encode())


def quote(text: str, size: int) -> str:
    """One quoted line, so that the text cannot pose as a part of the prompt around it."""
    room = size
    while True:  # cutting after the escaping could part a quotation mark from its backslash
        quoted = json.dumps(clip(text.strip(), room), ensure_ascii=False).translate(_LINE_BREAKS)
        if size_of(quoted) <= size + 2 or room <= 0:
            return quoted
        room = room * 3 // 4


def fence(text: str, language: str = "") -> str:
    """A Markdown code block that the text cannot close."""
    longest = max((len(run) for run in re.findall("`{3,}", text)), default=2)
    ticks = "`" * (longest + 1)
    return f"{ticks}{language}\n{text.removesuffix(chr(10))}\n{ticks}"


def number(score: float | None) -> str:
    return "none" if score is None else f"{score:.10g}"
