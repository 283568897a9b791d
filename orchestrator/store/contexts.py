"""Contexts are stored in parts that they share, as plain text, so that a view can join them.

Where a part ends depends only on the text nearby. An edit therefore changes the part that holds it,
and leaves the others as they were.
"""

import json
import re
import zlib
from collections.abc import Iterator

from sqlalchemy import Connection, bindparam, select

from evaluators.files.tree import digest_of
from orchestrator.store.content import insert_if_absent
from orchestrator.store.schema.contexts import context_parts
from orchestrator.text import clean

_SHORTEST, _MEAN_EXCESS, _LONGEST = 256, 512, 4096  # characters of a part
_LONG_LINE = 1024
_DIGEST_LENGTH = 32
_DIGESTS_PER_QUERY = 500
_IDS = select(context_parts.c.digest, context_parts.c.id).where(
    context_parts.c.digest.in_(bindparam("digests", expanding=True))
)


def put_context(connection: Connection, text: str) -> str:
    """Store the parts of a context that are new, and return the ids of all as a JSON list."""
    parts = [(digest_of(part.encode())[:_DIGEST_LENGTH], part) for part in split(clean(text))]
    texts = dict(parts)
    ids = _stored_ids(connection, list(texts))
    # Sorted, so that two runs that insert the same parts cannot deadlock.
    if new := sorted(texts.keys() - ids.keys()):
        rows = [{"digest": digest, "text": texts[digest]} for digest in new]
        connection.execute(insert_if_absent(connection, context_parts), rows)
        ids |= _stored_ids(connection, new)
    return json.dumps([ids[digest] for digest, _ in parts], separators=(",", ":"))


def split(text: str) -> Iterator[str]:
    """Split text into parts, by content-defined chunking."""
    start = end = 0
    for piece in _pieces(text):
        end += len(piece)
        is_boundary = zlib.crc32(piece.encode()) % _MEAN_EXCESS < len(piece)
        if end - start >= (_SHORTEST if is_boundary else _LONGEST):
            yield text[start:end]
            start = end
    if start < end:
        yield text[start:]


def _pieces(text: str) -> Iterator[str]:
    """Yield the lines of a text, and the words of a long line, such as one of minified code."""
    for line in text.splitlines(keepends=True):
        if len(line) > _LONG_LINE:
            yield from re.findall(r"\W*\w+|\W+", line)
        else:
            yield line


def _stored_ids(connection: Connection, digests: list[str]) -> dict[str, int]:
    ids: dict[str, int] = {}
    for start in range(0, len(digests), _DIGESTS_PER_QUERY):
        batch = {"digests": digests[start : start + _DIGESTS_PER_QUERY]}
        ids |= {row.digest: row.id for row in connection.execute(_IDS, batch)}
    return ids
