"""This module draws a workload's inputs from a seed. The judge and the timer get the same ones.

The distributions are SOL-ExecBench's, which chooses them by an input's name and description.
"""

from __future__ import annotations

import math
import random
import re
from functools import cache
from typing import Any

import torch

from .problem import PUBLIC, Workload, device, dtype_of, problem, reference

_NORM = r"(norm|.*norm\d*)"
_UNIFORM = {"A": (-1.0, -0.001), "A_log": (-5.0, -1.0), "A_cumsum": (-0.1, 0.0), "g": (-5.0, 0.0)}
_BINARY = r"binary|\{0, 1\}|0 or 1|1\.0 for valid|0\.0 for masked"
_FP4_MIDPOINTS = (0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0)  # between E2M1's magnitudes


def draw(workload: Workload, seed: int) -> list[Any]:
    """Return the arguments of one call."""
    random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if device().type == "cuda":
        torch.cuda.manual_seed(seed)
    inputs = workload["inputs"]
    custom = {}
    if any(each["type"] == "custom" for each in inputs):
        scalars = {each["name"]: each["value"] for each in inputs if each["type"] == "scalar"}
        custom = reference()[problem()["custom_inputs"]](workload["axes"] | scalars, device())
    values = [custom[each["name"]] if each["type"] == "custom" else _value(each) for each in inputs]
    return [value.to(device()) if torch.is_tensor(value) else value for value in values]


def _value(spec: dict[str, Any]) -> Any:
    if spec["type"] == "scalar":
        return spec["value"]
    if spec["type"] == "safetensors":
        return _stored(spec["path"])[spec["tensor_key"]].clone()
    dtype = dtype_of(spec["dtype"])
    if spec["shape"] is None:
        return _plain([], dtype).item()
    if dtype.is_floating_point and dtype.itemsize > 1:
        return _by_name(spec["name"], spec["description"].lower(), spec["shape"], dtype).to(dtype)
    return _plain(spec["shape"], dtype)


@cache
def _stored(path: str) -> Any:
    from safetensors.torch import load_file

    return load_file(PUBLIC / path)


def _plain(shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    if not dtype.is_floating_point:
        low, high = {torch.bool: (0, 2), torch.int8: (-128, 128)}.get(dtype, (-1024, 1024))
        return torch.randint(low, high, shape, dtype=dtype, device=device())
    if dtype.itemsize > 1:
        return torch.randn(shape, dtype=dtype, device=device())
    normal = torch.randn(shape, device=device())
    if "float4" not in str(dtype):
        return normal.clamp_(-2, 2).to(dtype)
    magnitudes = torch.bucketize(normal.abs(), torch.tensor(_FP4_MIDPOINTS, device=device()))
    codes = (magnitudes + 8 * (normal < 0)).to(torch.uint8)
    return (codes[..., ::2] + 16 * codes[..., 1::2]).view(dtype)


def _by_name(name: str, about: str, shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    """Draw a floating-point input from the distribution that its role calls for."""

    def named(pattern: str) -> bool:
        return bool(re.fullmatch(pattern, name))

    blank = torch.empty(shape, dtype=dtype, device=device())
    is_square = len(shape) > 1 and shape[-1] == shape[-2]
    is_causal = named("(attention|causal)_mask") or (
        "attention mask" in about and "causal" in about
    )
    if named(f"{_NORM}_(weight|bias)"):
        return blank.fill_(name.endswith("weight"))
    if is_square and is_causal:
        return blank.fill_(torch.finfo(dtype).min).triu_(1)
    if named("(x|text|aspect_ratio|drop|attention)_mask") or (
        named(".*_mask") and re.search(_BINARY, about)
    ):
        return blank.bernoulli_(0.5)
    if named("(rope_)?(cos|sin)|(cos|sin)_cached"):
        angles = _plain(shape, torch.float32).clamp_(-math.pi, math.pi)
        return angles.cos() if "cos" in name else angles.sin()
    if named(r"(.*_)?(r?std|var)\d*|variance\d*|.*_variance"):
        return blank.normal_().abs_() + 0.1
    if name in _UNIFORM:
        blank.uniform_(*_UNIFORM[name])
        return blank.cumsum(-1) if name == "A_cumsum" else blank
    if named("(attn|attention|routing)_weights") or ("softmax" in about and "output" in about):
        return _plain(shape, torch.float32).softmax(-1)
    if len(shape) > 1 and named(r"(weight|.*_(weights?|projs?|weight_matrix))\d*"):
        return blank.normal_() / math.sqrt(shape[-1])
    return blank.normal_()
