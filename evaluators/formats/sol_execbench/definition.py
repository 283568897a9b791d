"""This module reads a SOL-ExecBench problem's files, and resolves each workload's shapes."""

import ast
import json
import math
import operator
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from evaluators.errors import InputError
from evaluators.formats.source_folder import ForeignConfig
from evaluators.settings import Document, decode_text

DEFINITION, WORKLOADS, METADATA = "definition.json", "workload.jsonl", "metadata.json"
_DTYPE = r"^(bool|int(8|16|32|64)|b?float16|float(32|64|8_e4m3fn|8_e5m2|4_e2m1(fn_x2)?))$"
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_Model = TypeVar("_Model", bound=ForeignConfig)


class _Axis(ForeignConfig):
    type: Literal["const", "var", "expr"]
    value: NonNegativeInt | None = None
    expression: str = ""


class _Tensor(ForeignConfig):
    shape: list[str | int] | None = None  # None for a scalar
    dtype: str = Field(pattern=_DTYPE)
    description: str | None = None


class KernelDefinition(ForeignConfig):
    """The content of definition.json."""

    name: str = Field(min_length=1)
    description: str | None = None
    axes: dict[str, _Axis]
    inputs: dict[str, _Tensor]
    outputs: dict[str, _Tensor] = Field(min_length=1)
    reference: str
    custom_inputs_entrypoint: str | None = None


class _Input(ForeignConfig):
    type: Literal["random", "scalar", "custom", "safetensors"] = "random"
    value: bool | int | float = 0
    path: str = ""
    tensor_key: str = ""


class _Tolerance(ForeignConfig):
    max_atol: NonNegativeFloat = 0.01
    max_rtol: NonNegativeFloat = 0.01
    required_matched_ratio: float = Field(default=0.99, ge=0, le=1)
    max_error_cap: NonNegativeFloat | None = None
    allow_negative_inf: bool = False


class _Workload(ForeignConfig):
    axes: dict[str, NonNegativeInt]
    inputs: dict[str, _Input] = Field(default_factory=dict)
    tolerance: _Tolerance = _Tolerance()


class _Target(ForeignConfig):
    index: NonNegativeInt
    sol_ms: NonNegativeFloat | None = None
    baseline_latency_ms: NonNegativeFloat | None = None


class _Targets(ForeignConfig):
    per_workload: tuple[_Target, ...] = ()


class _Metadata(ForeignConfig):
    sol: _Targets | None = None


def read_definition(folder: Path) -> KernelDefinition:
    return _parse(_text(folder / DEFINITION), str(folder / DEFINITION), KernelDefinition)


def read_workloads(folder: Path, definition: KernelDefinition) -> list[dict[str, Any]]:
    """Return each workload as plain data, with its baseline and limit if metadata.json has them."""
    workloads = []
    for number, line in enumerate(_text(folder / WORKLOADS).splitlines(), 1):
        if line.strip():
            source = f"{folder / WORKLOADS}, line {number}"
            try:
                workloads.append(_resolve(definition, _parse(line, source, _Workload)))
            except (ValueError, ArithmeticError, SyntaxError) as error:
                raise InputError(f"{source}: {error}") from None
    if not workloads:
        raise InputError(f"{folder / WORKLOADS} has no workload")
    if (path := folder / METADATA).exists() and (sol := _parse(_text(path), path, _Metadata).sol):
        for target in sol.per_workload:
            if target.index >= len(workloads):
                raise InputError(f"{path}: {WORKLOADS} has no workload of index {target.index}")
            times = {"sol_ms": target.sol_ms, "baseline_ms": target.baseline_latency_ms}
            workloads[target.index] |= {} if None in times.values() else times
    return workloads


def size_of(workload: Mapping[str, Any]) -> int:
    """Return the bytes of one call's inputs and outputs."""
    size = 0
    for tensor in (*workload["inputs"], *workload["outputs"]):
        bits = re.search(r"\d+", tensor["dtype"])
        size += math.prod(tensor["shape"] or ()) * (int(bits[0]) if bits else 8) // 8
    return size


def _text(path: Path) -> str:
    return decode_text(path.read_bytes(), str(path))


def _parse(text: str, source: str | Path, model: type[_Model]) -> _Model:
    try:
        data = json.loads(text)
    except ValueError as error:
        raise InputError(f"{source}: not JSON: {error}") from None
    if not isinstance(data, dict):
        raise InputError(f"{source}: expected a JSON object")
    return Document.from_data(data, str(source)).parse(model)


def _resolve(definition: KernelDefinition, workload: _Workload) -> dict[str, Any]:
    axes = {name: a.value for name, a in definition.axes.items() if a.value is not None}
    axes |= workload.axes
    for name, axis in definition.axes.items():
        if axis.type == "expr":
            axes[name] = _size(axis.expression, axes)

    def tensor(name: str, spec: _Tensor) -> dict[str, Any]:
        return {
            "name": name,
            "shape": None if spec.shape is None else [_size(str(n), axes) for n in spec.shape],
            "dtype": "float4_e2m1fn_x2" if spec.dtype == "float4_e2m1" else spec.dtype,
            "description": spec.description or "",
        }

    kinds = {name: workload.inputs.get(name, _Input()) for name in definition.inputs}
    if not definition.custom_inputs_entrypoint and any(k.type == "custom" for k in kinds.values()):
        raise ValueError(f"an input is custom, but {DEFINITION} has no custom_inputs_entrypoint")
    return {
        "label": " ".join(f"{name}={n}" for name, n in workload.axes.items()) or "the fixed shape",
        "axes": axes,
        "inputs": [
            tensor(n, spec) | kinds[n].model_dump() for n, spec in definition.inputs.items()
        ],
        "outputs": [tensor(name, spec) for name, spec in definition.outputs.items()],
        "tolerance": workload.tolerance.model_dump(),
    }


def _size(expression: str, axes: Mapping[str, int]) -> int:
    """Evaluate arithmetic on the axes, without running any code."""

    def value(node: ast.expr) -> float:
        match node:
            case ast.Constant(int(number) | float(number)):
                return number
            case ast.Name(name) if name in axes:
                return axes[name]
            case ast.Name(name):
                raise ValueError(f"the axis {name} has no value")
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(operand))
        raise ValueError(f"the size {expression!r} is not arithmetic on the axes")

    size = value(ast.parse(expression.strip(), mode="eval").body)
    if size < 0 or size != int(size):
        raise ValueError(f"the size {expression!r} is {size}, not a whole number")
    return int(size)
