"""This module makes untrusted text safe to store, and limits its size."""

import re
from typing import Literal

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def clean(text: str) -> str:
    """Replace the characters that Postgres or UTF-8 cannot hold: NUL and lone surrogates."""
    return _UNSTORABLE.sub("\ufffd", text)


def clip(text: str | bytes, size: int, *, unit: Literal["bytes", "chars"] = "bytes") -> str:
    """Return the text, cleaned and cut to at most `size` bytes or characters.

    The cut is in the middle, since errors tend to come last. Contexts are limited in bytes, and
    keep twice as much of the head as of the tail. Feedback and logs are limited in characters,
    keep equal parts, and say how long they were.
    """
    if isinstance(text, bytes):
        text = text.decode(errors="replace")
    if unit == "bytes":
        data = clean(text).encode()
        if len(data) <= size:
            return data.decode()
        marker = " [... cut ...] "
        kept = max(size - len(marker), 0)
        head = data[: kept - kept // 3].decode(errors="ignore")
        tail = data[len(data) - kept // 3 :].decode(errors="ignore")
    else:
        text = clean(text.encode(errors="replace").decode())  # a lone surrogate becomes "?"
        if len(text) <= size:
            return text
        marker = f" [... cut from {len(text):,} characters ...] "
        half = max(1, (size - len(marker)) // 2)
        head, tail = text[:half], text[-half:]
    return (head + marker + tail)[:size]
