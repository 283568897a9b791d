"""This module loads the problem as the reader resolved it, and chooses the device."""

from __future__ import annotations

import json
import os
from functools import cache
from pathlib import Path
from typing import Any

import torch

PUBLIC = Path(__file__).resolve().parents[1]
Workload = dict[str, Any]  # as `definition.resolve` gives it


@cache
def problem() -> dict[str, Any]:
    return dict(json.loads((PUBLIC / "problem.json").read_bytes()))


@cache
def reference() -> dict[str, Any]:
    """Return the names that the problem's reference code defines."""
    import runpy

    return runpy.run_path(str(PUBLIC / "reference.py"))


@cache
def device() -> torch.device:
    if not problem()["on_gpu"]:
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise RuntimeError(
            f"PyTorch {torch.__version__} finds no GPU (CUDA_VISIBLE_DEVICES is "
            f"{os.environ.get('CUDA_VISIBLE_DEVICES')!r}), and this task is timed on one."
        )
    return torch.device("cuda:0")


def dtype_of(name: str) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, name)
    return dtype


def synchronize() -> None:
    """Wait for all of this process's work on the device, in every stream."""
    if device().type == "cuda":
        torch.cuda.synchronize()


def release_memory() -> None:
    """Give unused GPU memory back, since three processes share the device."""
    if device().type == "cuda":
        torch.cuda.empty_cache()


def as_outputs(returned: Any, workload: Workload) -> list[Any]:
    """Return a function's result as a list, in the order of the problem's outputs."""
    if isinstance(returned, dict):
        return [returned.get(output["name"]) for output in workload["outputs"]]
    return list(returned) if isinstance(returned, (tuple, list)) else [returned]
