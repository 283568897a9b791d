"""This module copies Python values across the seal as plain data, with their types.

A packed value is a scalar, or a list that starts with its kind. Mutable containers become nodes
with keys, which `Heap` keeps alike on both sides. Numbers that are no part of a value travel as
text, since `sla check` corrupts all others to test the evaluator.
"""

from __future__ import annotations

import marshal
import sys
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Iterable
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from typing import Any

_SCALARS = frozenset((type(None), bool, int, float, complex, str, bytes))
_MAPPINGS: dict[str, Any] = {k.__name__: k for k in (dict, OrderedDict, Counter, defaultdict)}
_SEQUENCES: dict[str, Any] = {k.__name__: k for k in (list, set, deque, bytearray)}
_CONTAINERS = {kind: name for name, kind in {**_MAPPINGS, **_SEQUENCES}.items()}
_VIEWS = {type(getattr({}, name)()): name for name in ("keys", "values", "items")}
_TYPES = {kind.__name__: kind for kind in (int, float, bool, str, list, dict, set, tuple)}
_PLAIN_ARRAYS = "biufcSUmM"
_UNUSED = 2  # references to an object that only a table holds: the table's and the argument's
_enums: dict[tuple[str, str, tuple[str, ...]], Any] = {}  # by module, name and members
_tuple_types: dict[tuple[str, str, str], Any] = {}  # by module, name and fields


class Heap:
    """One side's table of the mutable objects that both sides hold.

    Every message brings the changes made to them since the last. An object leaves both tables when
    either side lets go of it. A subclass says what becomes of the objects that have no copy.
    """

    def __init__(self, prefix: str, *, takes_changes: bool = True) -> None:
        self._prefix = prefix
        self._takes_changes = takes_changes
        self._objects: dict[str, Any] = {}
        self._keys: dict[int, str] = {}
        self._states: dict[str, object] = {}  # of each, as the other side knows it
        self._last_sent: dict[str, int] = {}  # the number of the message
        self._made = self._sent = self._received = 0
        self._reached: list[str] = []

    def refer(self, value: Any) -> list[Any]:
        """Pack an object that has no copy."""
        raise NotImplementedError

    def resolve(self, kind: str, *parts: Any) -> Any:
        """Unpack what the other side's `refer` made."""
        raise NotImplementedError

    def record_type(self, value: Any) -> list[Any] | None:
        """Describe the class of an object that only holds data, or return None for any other."""
        raise NotImplementedError

    def new_record(self, description: list[Any]) -> Any:
        raise NotImplementedError

    def notice_changes(self, changed: list[Any]) -> None:
        """Hear of the objects that the other side has changed."""

    def encode(self, values: list[Any]) -> dict[str, Any]:
        """Return a message with these values. The list is emptied, so that it keeps none alive."""
        self._sent += 1
        changed = [key for key in list(self._objects) if self._state(key) != self._states.get(key)]
        self._reached = list(changed)
        packed, nodes = self._pack_all(values), {}
        values.clear()
        for key in self._reached:  # which grows meanwhile
            if key not in nodes:
                nodes[key] = self._node(self._objects[key])
                self._states[key], self._last_sent[key] = _fingerprint(nodes[key]), self._sent
        dropped = []
        for key in list(self._objects):  # containers come before what they keep alive
            if self._is_unused(key):
                self._drop(key)
                dropped.append(key)
        self._forget_copies()
        seen = str(self._received)
        return {"values": packed, "nodes": nodes, "changed": changed, "drop": dropped, "seen": seen}

    def decode(self, message: dict[str, Any]) -> list[Any]:
        """Apply a message's changes, and return its values."""
        self._received += 1
        nodes = message["nodes"]
        known = [key for key in message["changed"] if key in self._objects and self._takes_changes]
        new = [key for key in nodes if key not in self._objects]
        for key in new:
            self._add(key, self._empty(nodes[key]))
        # Records come first, innermost first, since their fields decide their hashes.
        for key in sorted([*reversed(new), *known], key=lambda key: nodes[key][0] != "record"):
            self._fill(self._objects[key], nodes[key])
        self.notice_changes([self._objects[key] for key in known])
        values = self._unpack_all(message["values"])
        for key in message["drop"]:  # unless it has been sent again since
            if key in self._objects and self._last_sent.get(key, 0) <= int(message["seen"]):
                self._drop(key)
        self._states.update({key: self._state(key) for key in new + known if key in self._objects})
        self._forget_copies()
        return values

    def restart_count(self) -> None:
        """Count messages from zero, as both sides do after a fork."""
        self._sent = self._received = 0
        self._last_sent.clear()

    def _add(self, key: str, value: Any) -> None:
        self._objects[key], self._keys[id(value)] = value, key

    def _drop(self, key: str) -> None:
        del self._keys[id(self._objects.pop(key))]
        self._states.pop(key, None)
        self._last_sent.pop(key, None)

    def _is_unused(self, key: str) -> bool:
        if sys.getrefcount(self._objects[key]) > _UNUSED:
            return False
        value = self._objects[key]
        kind = self._kind(value)
        if kind == "array":  # a view changes with its base
            return value.base is None or sys.getrefcount(value.base) <= _UNUSED
        return kind != "record" or not key.startswith(self._prefix)  # one's own may be returned

    def _forget_copies(self) -> None:
        if not self._takes_changes:
            for key in [
                key for key, value in self._objects.items() if self._kind(value) != "record"
            ]:
                self._drop(key)

    def _state(self, key: str) -> object:
        return _fingerprint(self._node(self._objects[key]))

    def _kind(self, value: Any) -> str | None:
        """Return the kind of node that a value becomes, if any."""
        kind, numpy, torch = type(value), sys.modules.get("numpy"), sys.modules.get("torch")
        if kind in _CONTAINERS:
            return _CONTAINERS[kind]
        if numpy and kind is numpy.ndarray and value.dtype.kind in _PLAIN_ARRAYS + "O":
            return "objects" if value.dtype.kind == "O" else "array"
        if torch and kind is torch.Tensor and _has_numpy_view(value):
            return "tensor"
        return "record" if self.record_type(value) else None

    def _node(self, value: Any) -> list[Any]:
        kind = self._kind(value)
        if kind in _MAPPINGS:
            pairs = list(value.items())
            parts = [[key for key, _ in pairs], [item for _, item in pairs]]
            factory = self._pack(getattr(value, "default_factory", None))
            return [kind, factory, *map(self._pack_all, parts)]
        if kind in _SEQUENCES:
            items = bytes(value) if kind == "bytearray" else self._pack_all(value)
            return [kind, str(getattr(value, "maxlen", None) or ""), items]
        if kind == "array":
            return [kind, value.flags.writeable, value.flags.fnc, value.copy()]
        if kind == "tensor":
            return [kind, True, False, value.numpy().copy()]
        if kind == "objects":
            return [kind, [str(length) for length in value.shape], self._pack_all(value.flat)]
        names = [name for name in vars(value) if not name.startswith("_")]
        return [kind, self.record_type(value), names, self._pack_all(map(vars(value).get, names))]

    def _empty(self, node: list[Any]) -> Any:
        kind = node[0]
        if kind == "deque":
            return deque(maxlen=int(node[1]) if node[1] else None)
        if kind in _MAPPINGS or kind in _SEQUENCES:
            return (_MAPPINGS.get(kind) or _SEQUENCES[kind])()
        if kind == "objects":
            return __import__("numpy").empty([int(length) for length in node[1]], dtype=object)
        if kind == "record":
            return self.new_record(node[1])
        array = __import__("numpy").array(node[3], order="F" if node[2] else "C")
        array.flags.writeable = bool(node[1])
        return __import__("torch").from_numpy(array) if kind == "tensor" else array

    def _fill(self, value: Any, node: list[Any]) -> None:
        kind = self._kind(value)
        if kind in _MAPPINGS:
            pairs = dict(zip(*map(self._unpack_all, node[2:])))  # noqa: B905
            value.clear()
            value.update(pairs)
            if kind == "defaultdict":
                value.default_factory = self._unpack(node[1])
        elif kind in _SEQUENCES:
            items = node[2] if kind == "bytearray" else self._unpack_all(node[2])
            value.clear()
            (value.update if kind == "set" else value.extend)(items)
        elif kind == "objects":
            for index, item in zip(__import__("numpy").ndindex(value.shape), node[2]):  # noqa: B905
                value[index] = self._unpack(item)
        elif kind == "record":
            fields = dict(zip(node[2], self._unpack_all(node[3])))  # noqa: B905
            private = {name: item for name, item in vars(value).items() if name.startswith("_")}
            vars(value).clear()
            vars(value).update({n: item for n, item in fields.items() if n[0] != "_"}, **private)
        else:
            array = value.numpy() if kind == "tensor" else value
            if array.flags.writeable:
                if array.shape != node[3].shape:
                    array.shape = node[3].shape
                array[...] = node[3]

    def _pack_all(self, items: Iterable[Any]) -> list[Any]:
        items = list(items)
        return items if _SCALARS.issuperset(map(type, items)) else list(map(self._pack, items))

    def _pack(self, value: Any) -> Any:
        kind, numpy = type(value), sys.modules.get("numpy")
        if kind in _SCALARS:
            return value
        if kind in (tuple, frozenset):
            return [kind.__name__, self._pack_all(value)]
        if numpy and issubclass(kind, numpy.generic) and value.dtype.kind in _PLAIN_ARRAYS:
            return value
        if id(value) not in self._keys and self._kind(value):
            self._made += 1
            self._add(f"{self._prefix}{self._made}", value)
        if id(value) in self._keys:
            self._reached.append(self._keys[id(value)])
            return ["node", self._keys[id(value)]]
        if parts := _parts(value):
            return [parts[0], self._pack_all(parts[1:])]
        if numpy and kind.__module__.startswith("jax") and hasattr(kind, "__dlpack__"):
            return ["frozen array", [numpy.asarray(value)]]
        return ["other", *self.refer(value)]

    def _unpack_all(self, items: list[Any]) -> list[Any]:
        return list(map(self._unpack, items)) if list in map(type, items) else list(items)

    def _unpack(self, packed: Any) -> Any:
        if type(packed) is not list:
            return packed
        if packed[0] == "node":
            return self._objects[packed[1]]
        if packed[0] == "other":
            return self.resolve(*packed[1:])
        return _BUILDERS[packed[0]](*self._unpack_all(packed[1]))


def _fingerprint(node: list[Any]) -> object:
    """Return what changes whenever a node does. Unlike `==`, it tells 1 from 1.0."""
    if node[0] in ("array", "tensor"):
        return node[3].shape, node[3].tobytes()
    return marshal.dumps(node, 2)  # the last version that ignores identity


def _has_numpy_view(tensor: Any) -> bool:
    try:
        tensor.numpy()
    except (TypeError, RuntimeError):  # on a GPU, sparse, or with a gradient
        return False
    return True


def _parts(value: Any) -> list[Any] | None:
    """Return the kind and the parts of an immutable value that has a builder."""
    kind = type(value)
    if issubclass(kind, Enum):
        base = next((each.__name__ for each in (int, str) if issubclass(kind, each)), "")
        members = tuple((name, each.value) for name, each in kind.__members__.items())
        parts = ["enum", kind.__module__, kind.__name__, base, members, value.name]
        _enums[kind.__module__, kind.__name__, tuple(kind.__members__)] = kind
        return parts if value.name in kind.__members__ else None  # not a union of flags
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        signature = (kind.__module__, kind.__name__, " ".join(kind._fields))
        if not _only_has_fields(kind):
            return None
        _tuple_types[signature] = kind
        return ["namedtuple", *signature, *value]
    if kind in _VIEWS:
        return ["view", _VIEWS[kind], *value]
    if kind in (range, slice):
        return [kind.__name__, value.start, value.stop, value.step]
    if kind is Fraction:
        return ["fraction", value.numerator, value.denominator]
    if kind is Decimal:
        return ["decimal", str(value)]
    return ["type", value.__name__] if kind is type and value in _TYPES.values() else None


@lru_cache(maxsize=None)  # noqa: UP033
def _only_has_fields(kind: Any) -> bool:
    return all(name.startswith("_") for name in set(dir(kind)) - {*dir(tuple), *kind._fields})


def _enum(module: str, name: str, base: str, members: Any, member: str) -> object:
    """Return this side's own member, or that of a like class. A name never causes an import."""
    kind: Any = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if not (type(kind) is type(Enum) and member in kind.__members__):
        signature = (module, name, tuple(each for each, _ in members))
        if signature not in _enums:
            if any(each.startswith("_") or callable(value) for each, value in members):
                raise TypeError("an enum that holds a function cannot cross the seal")
            make: Any = Enum
            _enums[signature] = make(name, members, module=module, type=_TYPES.get(base))
        kind = _enums[signature]
    return kind[member]


def _view(name: str, *items: Any) -> object:
    if name == "values":
        return dict(enumerate(items)).values()
    return dict(items).items() if name == "items" else dict.fromkeys(items).keys()


def _namedtuple(module: str, name: str, fields: str, *items: Any) -> object:
    """Return a tuple of this side's own class, or of a like one. A name never causes an import."""
    if any(map(callable, items)):  # under a name such as `sum`, it would pass for a method
        raise TypeError("a named tuple that holds a function cannot cross the seal")
    kind: Any = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    is_own = type(kind) is type and getattr(kind, "_fields", None) == tuple(fields.split())
    if not (is_own and issubclass(kind, tuple) and _only_has_fields(kind)):
        if (module, name, fields) not in _tuple_types:
            make: Any = namedtuple
            _tuple_types[module, name, fields] = make(name, fields, rename=True, module=module)
        kind = _tuple_types[module, name, fields]
    return kind._make(items)


_BUILDERS: dict[str, Callable[..., object]] = {
    "tuple": lambda *items: items,
    "frozenset": lambda *items: frozenset(items),
    "frozen array": lambda array: array,
    "enum": _enum,
    "namedtuple": _namedtuple,
    "view": _view,
    "range": range,
    "slice": slice,
    "fraction": Fraction,
    "decimal": Decimal,
    "type": _TYPES.__getitem__,
}
