"""Bounding and quoting text that agents or candidates wrote."""

import json
import re

BYTES_PER_TOKEN = 2.5  # cautious: code and numbers take more tokens than prose
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CUT = " [... cut ...] "
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # JSON leaves these


def clean(text: str) -> str:
    """Without the characters that Postgres or UTF-8 cannot hold."""
    return _UNSTORABLE.sub("\ufffd", text)


def size_of(text: str) -> int:
    return len(text.encode())


def clip(text: str, size: int) -> str:
    """At most `size` bytes: the head and the tail, since errors tend to come last."""
    data = clean(text).encode()
    if len(data) <= size:
        return data.decode()
    room = max(size - len(_CUT), 0)
    head, tail = data[: room - room // 3], data[len(data) - room // 3 :]
    return (head.decode(errors="ignore") + _CUT + tail.decode(errors="ignore"))[:size]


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
