"""This module limits and quotes the text that agents or candidates wrote."""

import json
import re

from evaluators.text import clean, clip

__all__ = ["BYTES_PER_TOKEN", "clean", "clip", "fence", "number", "printable", "quote", "size_of"]

BYTES_PER_TOKEN = 2.5  # cautious: code and numbers take more tokens than prose
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # JSON leaves these
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def size_of(text: str) -> int:
    """Return the text's length in bytes of UTF-8."""
    return len(text.encode())


def printable(text: str) -> str:
    """Return `text` with terminal escapes and direction overrides spelt out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def quote(text: str, size: int) -> str:
    """Return the text as one quoted line, of at most `size` bytes between the quotes.

    Quoted text cannot pose as a part of the prompt around it.
    """
    room = size
    while True:  # cutting after the escaping could part a quotation mark from its backslash
        quoted = json.dumps(clip(text.strip(), room), ensure_ascii=False).translate(_LINE_BREAKS)
        if size_of(quoted) <= size + 2 or room <= 0:
            return quoted
        room = room * 3 // 4


def fence(text: str, language: str = "") -> str:
    """Wrap the text in a Markdown code block that it cannot close."""
    longest = max((len(run) for run in re.findall("`{3,}", text)), default=2)
    ticks = "`" * (longest + 1)
    return f"{ticks}{language}\n{text.removesuffix(chr(10))}\n{ticks}"


def number(score: float | None) -> str:
    """Format a score to ten significant digits, or as "none"."""
    return "none" if score is None else f"{score:.10g}"
