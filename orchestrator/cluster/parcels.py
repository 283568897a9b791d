"""This module serialises the values sent to and from nodes, with each tree replaced by its hash.

The run process sends pickles, since a node runs its code anyway. A node sends JSON, which is
validated.
"""

import dataclasses
import io
import json
import pickle
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict, TypeAdapter

from evaluators.files.tree import Tree
from orchestrator.cluster.wire import Malformed
from orchestrator.text import clean

Lend = Callable[[Tree], str]


class Packing(Protocol):
    """One side's way to serialise values. `lend` offers a tree to the peer, and gives its hash."""

    def pack(self, value: Any, lend: Lend) -> bytes: ...

    def unpack(self, data: bytes, trees: Mapping[str, Tree], expected: Any) -> Any: ...


class OnTheDaemon:
    """The run process's serialiser, which writes pickles and reads validated JSON."""

    def pack(self, value: Any, lend: Lend) -> bytes:
        class Pickler(pickle.Pickler):
            def persistent_id(self, item: Any) -> str | None:
                return lend(item) if isinstance(item, Tree) else None

        Pickler(packed := io.BytesIO()).dump(value)
        return packed.getvalue()

    def unpack(self, data: bytes, trees: Mapping[str, Tree], expected: Any) -> Any:
        try:
            return _adapter(expected).validate_python([_revived(json.loads(data), trees)])[0]
        except (ValueError, KeyError, RecursionError) as error:
            raise Malformed(f"it sent an unusable value: {error!s:.300}") from None


class OnANode:
    """A node's serialiser, which writes JSON and reads pickles."""

    def pack(self, value: Any, lend: Lend) -> bytes:
        return json.dumps(_plain(value, lend)).encode()

    def unpack(self, data: bytes, trees: Mapping[str, Tree], expected: Any) -> Any:
        class Unpickler(pickle.Unpickler):
            def persistent_load(self, digest: str) -> Tree:
                return trees[digest]

        return Unpickler(io.BytesIO(data)).load()


@cache
def _adapter(expected: Any) -> TypeAdapter[Any]:
    """Return a validator for a list of `expected`.

    The value goes in a list, since only then does the configuration reach a dataclass.
    """
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    return TypeAdapter(list[expected], config=config)


def _plain(value: Any, lend: Lend) -> Any:
    """Convert a value to JSON data, with a tag on each tree and mapping."""
    if isinstance(value, Tree):
        return {"tree": lend(value)}
    if isinstance(value, BaseModel):
        value = dict(value)
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {"mapping": {key: _plain(item, lend) for key, item in value.items()}}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item, lend) for item in value]
    return value


def _revived(value: Any, trees: Mapping[str, Tree]) -> Any:
    """Undo the tags of `_plain`, and clean every string."""
    match value:
        case {"tree": str(digest)}:
            return trees[digest]
        case {"mapping": dict(items)}:
            return {clean(key): _revived(item, trees) for key, item in items.items()}
        case dict():
            raise ValueError("neither a tree nor a mapping")
        case list():
            return [_revived(item, trees) for item in value]
        case str():
            return clean(value)
    return value
