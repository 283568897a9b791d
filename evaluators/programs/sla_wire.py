"""This module encodes the messages between the judge, the evaluator and the candidate.

A message is a header line and a body line of JSON. What JSON lacks travels as an object with one
`$kind` key. Decoding builds only plain data.
"""

from __future__ import annotations

import binascii
import json  # now, before a task's folder is on the path
import math
import os
import sys

TYPE_CHECKING = False  # importing typing would slow every launch
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_HEADER = 1 << 20
MAX_BODY = 256 << 20
MAX_DEPTH = 100
_LOADED_BY_JSON = (
    *("collections", "copyreg", "enum", "functools", "json"),
    *("keyword", "operator", "re", "reprlib", "types"),
)
_EXACT_INTEGER = 2**53  # the largest that every language's JSON reader keeps
_ARRAY_KINDS = "biufcSUmM"  # NumPy's kinds that hold no pointers


class NotPlainData(ValueError):
    """A value cannot be encoded, or a line cannot be decoded."""


def json_line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


def encode(value: object) -> bytes:
    line = json_line(_pack(value, 0))
    if len(line) > MAX_BODY:
        raise NotPlainData(f"more than {MAX_BODY >> 20} MiB when encoded")
    return line


def decode(line: bytes) -> Any:
    try:
        return json.loads(line, object_hook=_unpack)
    except Exception as error:  # a forged line can make JSON or NumPy raise nearly anything
        raise NotPlainData(f"cannot be decoded: {error!r:.200}") from None


def _pack(value: Any, depth: int) -> object:
    if depth > MAX_DEPTH:
        raise NotPlainData(f"nested more than {MAX_DEPTH} levels deep")
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic)):
        array = numpy.asarray(value)
        if array.dtype.kind not in _ARRAY_KINDS:
            raise NotPlainData(f"an array of {array.dtype} is not plain data")
        kind = "$array" if isinstance(value, numpy.ndarray) else "$scalar"
        return {kind: [array.dtype.str, array.shape, _base64(array.tobytes())]}
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, int):
        return value if abs(value) <= _EXACT_INTEGER else {"$int": hex(value)}
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": str(value)}
    if isinstance(value, complex):
        return {"$complex": _pack_items([value.real, value.imag], depth)}
    if isinstance(value, (bytes, bytearray)):
        return {"$bytes": _base64(value)}
    if isinstance(value, list):
        return _pack_items(value, depth)
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _pack(item, depth + 1) for key, item in value.items()}
        return {"$dict": [_pack_items(list(pair), depth) for pair in value.items()]}
    for container in (tuple, set, frozenset):
        if isinstance(value, container):
            return {f"${container.__name__}": _pack_items(list(value), depth)}
    raise NotPlainData(f"a {type(value).__name__} is not plain data")


def _pack_items(items: list[Any], depth: int) -> list[Any]:
    # Encoding is on the candidate's clock, so long uniform lists skip the walk.
    kinds = set(map(type, items))
    if (
        kinds <= {str, bool}
        or (kinds == {float} and math.isfinite(sum(items)))
        or (kinds == {int} and max(map(abs, items)) <= _EXACT_INTEGER)
    ):
        return items
    return [_pack(item, depth + 1) for item in items]


def _base64(content: bytes | bytearray) -> str:
    return binascii.b2a_base64(content, newline=False).decode()


def _array(parts: list[Any]) -> Any:
    numpy = __import__("numpy")  # only tasks that pass arrays need it
    name, shape, content = parts
    dtype = numpy.dtype(str(name))
    if dtype.kind not in _ARRAY_KINDS:
        raise NotPlainData(f"an array of {dtype} is not plain data")
    return numpy.frombuffer(bytearray(binascii.a2b_base64(content)), dtype).reshape(shape)


_BUILDERS: dict[str, Callable[[Any], object]] = {
    "$int": lambda digits: int(digits, 16),
    "$float": float,
    "$complex": lambda parts: complex(*parts),
    "$bytes": binascii.a2b_base64,
    "$tuple": tuple,
    "$set": set,
    "$frozenset": frozenset,
    "$dict": dict,
    "$array": _array,
    "$scalar": lambda parts: _array(parts)[()],
}


def _unpack(mapping: dict[str, Any]) -> object:
    if len(mapping) == 1:
        ((kind, content),) = mapping.items()
        if kind in _BUILDERS:
            return _BUILDERS[kind](content)
    return mapping


class Channel:
    """A sandboxed program's connection to the evaluator.

    It takes over standard input and output for messages, and sends prints to standard error.
    """

    def __init__(self) -> None:
        self._incoming = os.fdopen(os.dup(0), "rb", buffering=1 << 16)
        self._outgoing = os.fdopen(os.dup(1), "wb")
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        # Line by line, so that what was printed before a crash or a timeout reaches the log.
        sys.stdout = os.fdopen(1, "w", 1, "utf-8", "backslashreplace", closefd=False)

    def send(self, header: dict[str, Any], body: bytes = b"null\n") -> None:
        for stream in (sys.stdout, sys.stderr):
            try:  # noqa: SIM105 (contextlib is slow to import)
                stream.flush()
            except (AttributeError, OSError, ValueError):  # replaced or closed by the task's code
                pass
        self._outgoing.write(json_line(header))
        self._outgoing.write(body)
        self._outgoing.flush()

    def receive(self) -> tuple[dict[str, Any], bytes]:
        header = self._incoming.readline()
        if not header:
            os._exit(0)
        return json.loads(header), self._incoming.readline()


def add_to_path(position: int, folder: str) -> None:
    """Add a task's folder to `sys.path`. Its modules replace any that `json` has loaded."""
    sys.path.insert(position, folder)
    for name in _LOADED_BY_JSON:
        path = os.path.join(folder, name)
        if os.path.isfile(f"{path}.py") or os.path.isfile(f"{path}/__init__.py"):
            sys.modules.pop(name, None)
