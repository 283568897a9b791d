"""This module summarises an output, and compares the solution's summary with the reference's.

An output can be gigabytes, so only its summary leaves the candidate's sandbox.
"""

from __future__ import annotations

import hashlib
import math
from typing import Any

import torch

SAMPLE = 1 << 16  # elements of a floating-point output that are compared
_PART = 1 << 26  # elements counted at once, since a sum first widens them to eight bytes
Summary = dict[str, Any]


def summarise(output: torch.Tensor, seed: int) -> Summary:
    """Return a hash of integers. Return a sample of floats, with counts over all of them."""
    flat = output.contiguous().flatten()
    if not flat.dtype.is_floating_point:
        return {"hash": hashlib.sha256(_as_bytes(flat)).hexdigest()}
    flat = flat.float() if flat.dtype.itemsize == 1 else flat
    sample = flat
    if len(flat) > SAMPLE:
        places = torch.randint(len(flat), (SAMPLE,), generator=torch.Generator().manual_seed(seed))
        sample = flat[places.to(flat.device)]
    return {
        "sample": _as_bytes(sample.float()),
        "is_zero": not flat.any(),
        "has_nan_or_inf": not (flat < math.inf).all(),
        "minus_infinities": sum(int(part.isneginf().sum()) for part in flat.split(_PART)),
    }


def difference(actual: Summary, expected: Summary, tolerance: dict[str, Any]) -> str | None:
    """Say how an output fails the benchmark's rules, or return None if it passes."""
    if "hash" in expected:
        return None if actual == expected else "differs from the reference; integers must be exact"
    allowed = expected["minus_infinities"] if tolerance["allow_negative_inf"] else 0
    if actual["has_nan_or_inf"] or actual["minus_infinities"] != allowed:
        return "has NaN or infinite values, or lacks the reference's"
    if actual["is_zero"] and not expected["is_zero"]:
        return "is all zeros"
    if not expected["sample"]:
        return None
    got, wanted = (
        torch.frombuffer(bytearray(each["sample"]), dtype=torch.float32)
        for each in (actual, expected)
    )
    if not torch.equal(got.isfinite(), finite := wanted.isfinite()):
        return "is not finite in the same places as the reference"
    errors, sizes = (got - wanted)[finite].abs(), wanted[finite].abs()
    wrong = int((errors > tolerance["max_atol"] + tolerance["max_rtol"] * sizes).sum())
    matched, needed = 1 - wrong / max(len(errors), 1), tolerance["required_matched_ratio"]
    if matched < needed:
        return (
            f"has {matched:.2%} of its elements within {tolerance['max_atol']:g} + "
            f"{tolerance['max_rtol']:g} times the reference's, and needs {needed:.2%}; "
            f"the largest error is {errors.max():.3g}"
        )
    cap = tolerance["max_error_cap"]
    if cap is not None and (errors > cap).any():
        return f"has an error of {errors.max():.3g}, and may have none above {cap:g}"
    return None


def _as_bytes(flat: torch.Tensor) -> bytes:
    return bytes(flat.cpu().numpy().tobytes())
