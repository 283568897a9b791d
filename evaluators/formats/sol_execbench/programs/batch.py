"""This module lays out a batch of calls in the memory that the timer shares with the runner."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import torch

from .problem import Workload, dtype_of

_ALIGNMENT = 512  # bytes, as PyTorch's allocator gives


@dataclass(frozen=True)
class Field:
    """The place of one tensor in a call's inputs or outputs."""

    offset: int
    shape: tuple[int, ...]
    dtype: torch.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape) * int(self.dtype.itemsize)

    def bytes_in(self, row: torch.Tensor) -> torch.Tensor:
        return row[self.offset : self.offset + self.size]

    def tensor_in(self, row: torch.Tensor) -> torch.Tensor:
        return self.bytes_in(row).view(self.dtype).view(self.shape)


@dataclass(frozen=True)
class Batch:
    """A workload's calls in one round. Each has a row of bytes for inputs, and one for outputs."""

    calls: int
    arguments: list[Any]  # a Field for each tensor; scalars are the same in every call
    outputs: list[Field]
    input_size: int  # of one row
    output_size: int

    @classmethod
    def of(cls, workload: Workload, example: list[Any]) -> Batch:
        """Lay out the workload's calls, whose arguments are like those of the example."""
        tensors = [(each.shape, each.dtype) for each in example if torch.is_tensor(each)]
        inputs, input_size = _pack(tensors)
        declared = [(each["shape"] or (), dtype_of(each["dtype"])) for each in workload["outputs"]]
        outputs, output_size = _pack(declared)
        arguments = [inputs.pop(0) if torch.is_tensor(each) else each for each in example]
        return cls(workload["calls"], arguments, outputs, input_size, output_size)

    @property
    def size(self) -> int:
        return self.calls * (self.input_size + self.output_size)

    def input_rows(self, memory: torch.Tensor) -> torch.Tensor:
        return memory[: self.calls * self.input_size].view(self.calls, self.input_size)

    def output_rows(self, memory: torch.Tensor) -> torch.Tensor:
        return memory[self.calls * self.input_size : self.size].view(self.calls, self.output_size)

    def arguments_in(self, row: torch.Tensor) -> list[Any]:
        return [each.tensor_in(row) if isinstance(each, Field) else each for each in self.arguments]

    def outputs_in(self, row: torch.Tensor) -> list[torch.Tensor]:
        return [field.tensor_in(row) for field in self.outputs]

    def write(self, values: list[Any], row: torch.Tensor) -> None:
        """Store one call's tensors in its row of inputs."""
        for field, value in zip(self.arguments, values, strict=True):
            if isinstance(field, Field):
                field.bytes_in(row).copy_(value.contiguous().flatten().view(torch.uint8))


def _pack(tensors: list[tuple[Any, torch.dtype]]) -> tuple[list[Field], int]:
    fields, end = [], 0
    for shape, dtype in tensors:
        fields.append(Field(end, tuple(shape), dtype))
        end += math.ceil(fields[-1].size / _ALIGNMENT) * _ALIGNMENT
    return fields, max(end, _ALIGNMENT)
