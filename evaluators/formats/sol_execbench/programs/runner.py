"""This program calls the solution on the timer's command.

The solution can subvert it, so nothing trusts it once `load` has run. Its replies are single bytes.
"""

from __future__ import annotations

import ctypes
import importlib
import inspect
import mmap
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from functools import cache
from typing import Any

import torch

from .batch import Batch
from .inputs import draw
from .problem import Workload, as_outputs, device, problem, release_memory, synchronize

DONE, RAISED, MALFORMED, NO_GRAPH = b"d", b"r", b"m", b"g"
_WARM_UP_CALLS = 3


class MalformedOutput(Exception):
    """The solution's result is not the tensors that the problem declares."""


class NotCapturable(Exception):
    """The solution cannot run in a CUDA graph. A failed capture can spoil the process."""


class Solution:
    """The function `run` of solution.py, which may take its outputs as further arguments."""

    def __init__(self, folder: str) -> None:
        os.chdir(folder)
        sys.path.insert(0, folder)
        self._run = importlib.import_module("solution").run
        parameters = inspect.signature(self._run).parameters.values()
        self._required = sum(
            each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
            for each in parameters
        )

    def call(self, workload: Workload, arguments: list[Any], outputs: list[torch.Tensor]) -> None:
        if self._required == len(arguments) + len(outputs):
            self._run(*arguments, *outputs)
            return
        returned = as_outputs(self._run(*arguments), workload)
        if len(returned) != len(outputs):
            raise MalformedOutput(f"run returned {len(returned)} outputs instead of {len(outputs)}")
        for spec, value, output in zip(workload["outputs"], returned, outputs, strict=True):
            if type(value) is not torch.Tensor:
                raise MalformedOutput(
                    f"{spec['name']} is a {type(value).__name__}, not a plain tensor"
                )
            if (value.shape, value.dtype) != (output.shape, output.dtype):
                raise MalformedOutput(
                    f"{spec['name']} is {value.dtype} {list(value.shape)}, "
                    f"instead of {output.dtype} {list(output.shape)}"
                )
            output.copy_(value)


class Runner:
    """The commands that the timer can give."""

    def __init__(self) -> None:
        self._calls: Callable[[], object] = self._idle

    def share_file(self, descriptor: int) -> None:
        self._memory = torch.frombuffer(mmap.mmap(descriptor, 0), dtype=torch.uint8)

    def share_gpu(self, rebuild: Callable[..., torch.Tensor], arguments: tuple[Any, ...]) -> None:
        self._memory = rebuild(*arguments)

    def load(self, folder: str) -> None:
        self._solution = Solution(folder)

    def prepare(self, workload: Workload, batch: Batch, use_graph: bool) -> None:
        """Warm the solution up, and make `run` call it on each row of the batch."""
        outputs = batch.output_rows(self._memory)
        rows = zip(batch.input_rows(self._memory), outputs, strict=True)
        calls = [(batch.arguments_in(given), batch.outputs_in(wanted)) for given, wanted in rows]

        def call_each(count: int | None = None) -> None:
            for call in calls[:count]:
                self._solution.call(workload, *call)

        outputs.zero_()  # a solution may count on zeros in every call, timed or not
        call_each(_WARM_UP_CALLS)
        outputs.zero_()
        synchronize()
        self._calls = _captured(call_each) if use_graph else call_each

    def run(self) -> None:
        self._calls()
        synchronize()

    def release(self) -> None:
        self._calls = self._idle
        release_memory()

    def _idle(self) -> None:
        """Touch the device, so that a round without calls also pays for switching processes."""
        self._memory[:1].zero_()


def _captured(calls: Callable[[], None]) -> Callable[[], object]:
    """Record the calls as a CUDA graph, which keeps Python's cost of a launch off the clock."""
    graph, stream = torch.cuda.CUDAGraph(), _blocking_stream()
    try:
        with torch.cuda.graph(graph, stream=stream):
            calls()
    except Exception as error:
        raise NotCapturable from error
    graph.replay()  # the first replay uploads it
    synchronize()
    return lambda: graph.replay()


@cache
def _blocking_stream() -> torch.cuda.Stream:
    """Return a stream whose capture fails if a kernel is launched on the default stream.

    Beside PyTorch's own streams, such a kernel runs once and is silently left out of the graph.
    """
    cuda: Any = torch.cuda
    handle = ctypes.c_void_p()
    cuda.check_error(cuda.cudart().cudaStreamCreate(ctypes.addressof(handle)))
    stream: torch.cuda.Stream = cuda.ExternalStream(handle.value)
    return stream


def serve(commands: int, replies: int) -> None:
    runner = Runner()
    with open(commands, "rb") as incoming, torch.no_grad():
        while incoming.peek(1):
            name, *arguments = pickle.load(incoming)
            try:
                getattr(runner, name)(*arguments)
                reply = DONE
            except NotCapturable as error:
                print(f"No CUDA graph could be captured: {error.__cause__}", file=sys.stderr)
                reply = NO_GRAPH
            except MalformedOutput as error:
                print(error, file=sys.stderr)
                reply = MALFORMED
            except BaseException:  # whatever the solution raises, SystemExit too
                traceback.print_exc()
                reply = RAISED
            os.write(replies, reply)
    os._exit(0)


def warm_up() -> None:
    """Call the solution once on each workload, so that a build fills the compilers' caches."""
    solution = Solution(os.getcwd())
    for workload in problem()["workloads"]:
        arguments = draw(workload, 0)
        batch = Batch.of(workload, arguments)
        row = torch.zeros(batch.output_size, dtype=torch.uint8, device=device())
        try:
            with torch.no_grad():
                solution.call(workload, arguments, batch.outputs_in(row))
        except MalformedOutput:
            return  # the judge says so
        synchronize()
