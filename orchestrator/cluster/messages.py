"""This module serialises the values sent to and from nodes, with each tree replaced by its hash.

The run process sends pickles, since a node runs its code anyway. A node sends JSON, which is
validated.
"""

import dataclasses
import io
import json
import pickle
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import msgpack
from pydantic import BaseModel, ConfigDict, TypeAdapter

from evaluators.files.tree import Tree
from orchestrator.config.model import ModelConfig
from orchestrator.text import clean

NODE_HEADER = "sla-node"  # in a claim: the token of the node's check
TOKEN_HEADER = "sla-token"  # in the answer to a claim: the job's token


class Disconnected(Exception):
    """The other side has gone, or has been silent for too long."""


class NodeFault(Exception):
    """A node has failed at its work, or has sent what it never should."""


class CallBody(NamedTuple):
    """The body of a call or of its answer, which travels as MessagePack."""

    value: bytes
    trees: list[str]  # the hashes of those in the value
    contents: dict[str, bytes]  # by hash: manifests and files that the other side may lack

    def pack(self) -> bytes:
        return bytes(msgpack.packb(self))

    @staticmethod
    def unpack(data: bytes) -> "CallBody":
        """Read a body, or raise ValueError."""
        return _BODY.validate_python(msgpack.unpackb(data))


_BODY = TypeAdapter(CallBody)


def dump_for_node(value: Any) -> tuple[bytes, dict[str, Tree]]:
    """Return a value as a pickle, and the trees in it by hash."""
    trees: dict[str, Tree] = {}

    class Pickler(pickle.Pickler):
        def persistent_id(self, item: Any) -> str | None:
            return trees.setdefault(item.digest, item).digest if isinstance(item, Tree) else None

        def reducer_override(self, item: Any) -> Any:
            if isinstance(item, ModelConfig) and item.headers:  # a key may be written in one
                return item.model_copy(update={"headers": None}).__reduce_ex__(2)
            return NotImplemented

    Pickler(packed := io.BytesIO()).dump(value)
    return packed.getvalue(), trees


def load_on_node(data: bytes, trees: Mapping[str, Tree]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, digest: str) -> Tree:
            return trees[digest]

    return Unpickler(io.BytesIO(data)).load()


def dump_on_node(value: Any) -> tuple[bytes, dict[str, Tree]]:
    """Return a value as JSON, and the trees in it by hash."""
    trees: dict[str, Tree] = {}
    return json.dumps(_plain(value, trees)).encode(), trees


def load_from_node(data: bytes, trees: Mapping[str, Tree], expected: Any) -> Any:
    """Read a value of the `expected` type, or raise ValueError."""
    try:
        return _adapter(expected).validate_python([_revived(json.loads(data), trees)])[0]
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


@cache
def _adapter(expected: Any) -> TypeAdapter[Any]:
    """Return a validator for a list of `expected`.

    The value goes in a list, since only then does the configuration reach a dataclass.
    """
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    return TypeAdapter(list[expected], config=config)


def _plain(value: Any, trees: dict[str, Tree]) -> Any:
    """Convert a value to JSON data, with a tag on each tree and mapping. Its trees are added."""
    if isinstance(value, Tree):
        trees[value.digest] = value
        return {"tree": value.digest}
    if isinstance(value, BaseModel):
        value = dict(value)
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {"mapping": {key: _plain(item, trees) for key, item in value.items()}}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item, trees) for item in value]
    return value


def _revived(value: Any, trees: Mapping[str, Tree]) -> Any:
    """Undo the tags of `_plain`, and clean every string."""
    match value:
        case {"tree": str(digest)} if digest in trees:
            return trees[digest]
        case {"mapping": dict(items)}:
            return {clean(key): _revived(item, trees) for key, item in items.items()}
        case dict():
            raise ValueError("neither a known tree nor a mapping")
        case list():
            return [_revived(item, trees) for item in value]
        case str():
            return clean(value)
    return value
