"""This module reads JSON as models write it, forgiving only slips that have one meaning.

Single quotes, bare keys, comments, trailing commas and stray backslashes are such slips. A value
that was cut off is never completed.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

_STARTS_TRIED = 20
_DECODER = json.JSONDecoder(strict=False)
_TOKEN = re.compile(
    r"""\s*+(?:(?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
    r"|(?P<comment>(?://|#)[^\n]*|/\*.*?\*/)|(?P<word>[\w.+-]+)|(?P<mark>[][{}:,]))",
    re.DOTALL,
)
_ESCAPE_OR_QUOTE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|.)|"', re.DOTALL)
_PYTHON_WORDS = {"None": "null", "True": "true", "False": "false"}


def last_object_with(text: str, key: str) -> dict[str, Any] | None:
    """Return the last object in `text` that has this key in any case, with its keys lowered."""
    pattern = rf"""\b{key}["']?\s*:"""
    for value in _values_around(text, pattern, "{"):
        if key in (lowered := with_lower_keys(value)):
            return dict(lowered)
    return None


def last_list_with(text: str, key: str) -> list[Any] | None:
    """Return the last list in `text` whose items are all objects with this key."""
    for value in _values_around(text, rf"""\b{key}["']?\s*:""", "["):
        if all(isinstance(item, dict) and key in with_lower_keys(item) for item in value):
            return list(value)
    return None


def with_lower_keys(value: Any) -> Any:
    return {k.lower(): v for k, v in value.items()} if isinstance(value, dict) else value


def _values_around(text: str, pattern: str, opening: str) -> Iterator[Any]:
    """Yield the values that start with `opening` and hold a match of `pattern`, last first."""
    places = [match.start() for match in re.finditer(pattern, text, re.IGNORECASE)]
    for place in islice(reversed(places), _STARTS_TRIED):
        start = place
        for _ in range(_STARTS_TRIED):
            if (start := text.rfind(opening, 0, start)) < 0:
                break
            try:
                value, end = _value_at(text, start)
            except (ValueError, RecursionError):
                continue
            if end > place:
                yield value


def _value_at(text: str, start: int) -> tuple[Any, int]:
    """Return the object or list that starts here, and where it ends. Raise ValueError if none."""
    with suppress(ValueError):
        return _DECODER.raw_decode(text, start)
    tokens: list[str] = []
    depth, end = 0, start
    while token := _TOKEN.match(text, end):
        end, mark = token.end(), token["mark"]
        if token["string"]:
            tokens.append(f'"{_ESCAPE_OR_QUOTE.sub(_escaped, token["string"][1:-1])}"')
        elif token["word"]:
            tokens.append(_PYTHON_WORDS.get(token["word"], token["word"]))
        elif mark:
            if mark in "]}" and tokens[-1] == ",":
                tokens.pop()
            elif mark == ":" and not tokens[-1].startswith('"'):
                tokens[-1] = f'"{tokens[-1]}"'
            tokens.append(mark)
            depth += (mark in "[{") - (mark in "]}")
            if not depth:
                break
    return _DECODER.decode(" ".join(tokens)), end


def _escaped(found: re.Match[str]) -> str:
    """Return an escape or a quotation mark inside a string, as JSON has it."""
    text = found[0]
    if text in ('"', "\\'"):
        return '\\"' if text == '"' else "'"
    return text if len(text) > 2 or text[1] in '"\\/bfnrt' else f"\\{text}"
