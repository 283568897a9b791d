"""This module reads and writes the JSON of agents and providers, which may be malformed."""

import json
from typing import Any

from orchestrator.gateway.errors import BadRequest

Json = dict[str, Any]


def parse_object(text: str | bytes) -> Json | None:
    """Return the JSON object in `text`, or None if it holds anything else."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def encode(body: Json) -> bytes:
    """Encode without escapes or padding, since every byte of a request is reserved as a token."""
    try:
        text = json.dumps(body, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"the request is not plain JSON: {error}") from None
    return text.encode(errors="replace")


def event(body: Json) -> bytes:
    """Encode a server-sent event that is named after the body's `type`."""
    return b"event: %s\ndata: %s\n\n" % (body["type"].encode(), encode(body))


def text_of(content: Any) -> str:
    """Return the text in a string or in a list of blocks."""
    if isinstance(content, list):
        return "".join(text_of(block.get("text")) for block in content if isinstance(block, dict))
    return content if isinstance(content, str) else ""


def count(counts: Any, name: str) -> int:
    """Return `counts[name]` if it is a plausible count, and otherwise 0."""
    value: int = counts.get(name, 0) if isinstance(counts, dict) else 0
    return value if is_count(value) else 0


def is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**31
