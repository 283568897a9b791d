"""Fault injection corrupts a working candidate's answers, to see whether the judge notices."""

import base64
import json
import math
import re
import struct
from typing import Any, Literal

from evaluators.judge.channel import NO_BODY
from evaluators.programs.sla_wire import json_line

Flaw = Literal["one NaN", "only NaN", "None"]

_DECIMAL = re.compile(rb"(?<![\w.])-?\d+\.\d+(?:[eE][-+]?\d+)?(?![\w.])")
_FLOAT_FORMATS = {"<f2": "<e", "<f4": "<f", "<f8": "<d"}  # NumPy's names, and struct's


class FaultInjector:
    """A filter that puts one kind of flaw into every answer on its way to the judge."""

    def __init__(self, flaw: Flaw) -> None:
        self.flaw = flaw
        self.applied = False  # an answer without numbers cannot be given a NaN

    def answer(self, encoded: bytes) -> bytes:
        """Corrupt the answer to a call, which is encoded as in `sla_wire`."""
        try:
            value = json.loads(encoded)
            corrupted = None if self.flaw == "None" else self._with_nan(value)
        except (ValueError, TypeError, RecursionError):  # forged: the judge refuses it anyway
            return encoded
        if corrupted == value:
            return encoded
        self.applied = True
        return NO_BODY if corrupted is None else json_line(corrupted)

    def output(self, printed: bytes) -> bytes:
        """Corrupt a command's output.

        Only decimals change, since other digits may be any kind of data.
        """
        if self.flaw == "None":
            return printed
        corrupted, count = _DECIMAL.subn(b"nan", printed, count=int(self.flaw == "one NaN"))
        self.applied |= count > 0
        return corrupted

    def _with_nan(self, value: Any) -> Any:
        if type(value) in (int, float):
            return {"$float": "nan"}
        if array := _as_array(value):
            kind, dtype, shape, content = array
            if dtype not in _FLOAT_FORMATS or not content:
                return value
            nan = struct.pack(_FLOAT_FORMATS[dtype], math.nan)
            count = 1 if self.flaw == "one NaN" else len(content) // len(nan)
            corrupted = nan * count + content[len(nan) * count :]
            return {kind: [dtype, shape, base64.b64encode(corrupted).decode()]}
        if not (parts := _parts(value)):
            return value
        # The largest part is the solution; a total beside it stays finite, or is rightly ignored.
        largest = max(parts, key=lambda key: _count_numbers(parts[key]))
        for key in [largest] if self.flaw == "one NaN" else parts:
            parts[key] = self._with_nan(parts[key])
        return parts if isinstance(value, dict) else list(parts.values())


def _parts(value: object) -> dict[Any, Any]:
    if isinstance(value, list):
        return dict(enumerate(value))
    return dict(value) if isinstance(value, dict) else {}


def _as_array(value: object) -> tuple[str, str, object, bytes] | None:
    for kind in ("$array", "$scalar"):
        if isinstance(value, dict) and kind in value:
            dtype, shape, content = value[kind]
            return kind, dtype, shape, base64.b64decode(content)
    return None


def _count_numbers(value: object) -> int:
    if array := _as_array(value):
        _, dtype, _, content = array
        size = struct.calcsize(_FLOAT_FORMATS.get(dtype, ""))
        return len(content) // size if size else 0
    return 1 if type(value) in (int, float) else sum(map(_count_numbers, _parts(value).values()))
