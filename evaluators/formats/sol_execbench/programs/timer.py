"""This module times the solution from a process that never loads it.

The solution runs in a child, the runner, and the two share one block of memory. In a round, the
clock starts before fresh inputs appear there, and stops once the outputs have been copied away.
So no work on them can be done earlier or later. A round's time without any call, measured before
the solution is loaded, is subtracted.
"""

from __future__ import annotations

import ctypes
import math
import mmap
import os
import pickle
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

import torch
from torch.multiprocessing.reductions import reduce_tensor

from . import runner
from .batch import Batch
from .inputs import draw
from .outputs import summarise
from .problem import device, problem, release_memory, synchronize

_PR_GET_DUMPABLE, _PR_SET_DUMPABLE = 3, 4
_IDLE_ROUNDS = 7
_LEAST_SHARE = 0.02  # of a round that counts as the solution's, whatever noise suggests
# CUDA shares whole allocations, and PyTorch gives a multiple of this size one of its own.
_BLOCK = 32 << 20
# Kernels that a build left in these caches must not run in this process.
_NO_CACHES = {"CUDA_CACHE_DISABLE": "1", "USE_PYTORCH_KERNEL_CACHE": "0"}


class RunnerFailed(Exception):
    """The runner did not do as it was told. The argument is its reply, empty if it has ended."""


class RunnerProcess:
    """The timer's handle on a runner."""

    def __init__(self, environment: dict[str, str], inherited: list[int]) -> None:
        commands, self._commands = os.pipe()
        self._replies, replies = os.pipe()
        code = f"from {__package__}.runner import serve; serve({commands}, {replies})"
        self._process = subprocess.Popen(
            [sys.executable, "-usBc", code],
            cwd="/",
            env={**environment, "PYTHONPATH": os.pathsep.join(sys.path)},
            pass_fds=[commands, replies, *inherited],
        )
        os.close(commands)
        os.close(replies)

    def ask(self, *command: object) -> None:
        with suppress(BrokenPipeError), open(self._commands, "wb", closefd=False) as pipe:
            pickle.dump(command, pipe)
        if (reply := os.read(self._replies, 1)) != runner.DONE:
            raise RunnerFailed(reply)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._commands)
        os.close(self._replies)


class Timer:
    """The judge's agent in the candidate's sandbox."""

    def __init__(self, folder: str, seed: int) -> None:
        """Measure the idle rounds. `seed` draws the scalars, and nothing of the solution's runs."""
        self._folder, self._environment = folder, dict(os.environ)
        os.environ.update(_NO_CACHES)
        torch.set_num_threads(1)  # idle threads spin, beside the solution's
        self._workloads = problem()["workloads"]
        self._is_gpu = self._use_graph = device().type == "cuda"
        self._file = [] if self._is_gpu else [os.memfd_create("batch")]
        self._runner = RunnerProcess(self._environment, self._file)
        self._batches = [Batch.of(each, draw(each, seed)) for each in self._workloads]
        release_memory()
        self._shared = self._allocate(max(batch.size for batch in self._batches))
        self._private = torch.zeros_like(self._shared)
        cache = torch.cuda.get_device_properties(0).L2_cache_size if self._is_gpu else 0
        self._cache_filler = torch.empty(2 * cache, dtype=torch.uint8, device=device())
        self._share()
        self._idle_seconds = [
            min(self._round(batch, list(range(workload["checked"]))) for _ in range(_IDLE_ROUNDS))
            for workload, batch in zip(self._workloads, self._batches, strict=True)
        ]
        _deny_tracing()
        self._is_loaded = False

    def measure(self, index: int, warm_up: list[int], rounds: list[Any]) -> dict[str, Any]:
        """Time a workload. Each round names the seeds of its calls, and those to be checked."""
        try:
            has_graph = self._prepare(index, warm_up)
            measured = [self._measure_round(index, **each) for each in rounds]
            self._runner.ask("release")
        except RunnerFailed as failure:
            return {"failure": failure.args[0]}
        release_memory()
        return {"rounds": measured, "has_graph": has_graph}

    def _prepare(self, index: int, seeds: list[int]) -> bool:
        """Have the runner warm the solution up, and return whether it made a CUDA graph."""
        batch = self._batches[index]
        use_graph = self._use_graph and batch.calls > 1
        if not self._is_loaded:
            self._runner.ask("load", self._folder)
            self._is_loaded = True
        self._draw(index, seeds, self._shared)
        try:
            self._runner.ask("prepare", self._workloads[index], batch, use_graph)
        except RunnerFailed as failure:
            if failure.args[0] != runner.NO_GRAPH or not use_graph:
                raise
            self._restart_without_graphs()
            return self._prepare(index, seeds)
        return use_graph

    def _measure_round(
        self, index: int, seeds: list[int], checked: list[int], sample_seed: int
    ) -> dict[str, Any]:
        batch = self._batches[index]
        self._draw(index, seeds, self._private)
        seconds = self._round(batch, checked)
        own = max(seconds - self._idle_seconds[index], _LEAST_SHARE * seconds)
        rows = batch.output_rows(self._private)
        outputs = [[summarise(o, sample_seed) for o in batch.outputs_in(rows[i])] for i in checked]
        return {"milliseconds": 1000 * own / batch.calls, "outputs": outputs}

    def _round(self, batch: Batch, checked: list[int]) -> float:
        """Have the runner call the solution on the private inputs, and return the seconds."""
        inputs = [batch.input_rows(each) for each in (self._private, self._shared)]
        written, kept = (batch.output_rows(each) for each in (self._shared, self._private))
        outputs = [(written[call], kept[call]) for call in checked]
        written.zero_()
        synchronize()
        started = time.perf_counter()
        _copy(*inputs)
        self._cache_filler.fill_(1)
        synchronize()
        self._runner.ask("run")
        for pair in outputs:
            _copy(*pair)
        synchronize()
        return time.perf_counter() - started

    def _draw(self, index: int, seeds: list[int], memory: torch.Tensor) -> None:
        batch = self._batches[index]
        for seed, row in zip(seeds, batch.input_rows(memory), strict=True):
            batch.write(draw(self._workloads[index], seed), row)
        synchronize()
        release_memory()

    def _allocate(self, size: int) -> torch.Tensor:
        if self._is_gpu:
            return torch.zeros(
                math.ceil(size / _BLOCK) * _BLOCK, dtype=torch.uint8, device=device()
            )
        os.ftruncate(self._file[0], size)
        return torch.frombuffer(mmap.mmap(self._file[0], size), dtype=torch.uint8)

    def _share(self) -> None:
        if self._is_gpu:
            self._runner.ask("share_gpu", *reduce_tensor(self._shared))
        else:
            self._runner.ask("share_file", *self._file)

    def _restart_without_graphs(self) -> None:
        self._runner.close()
        self._runner = RunnerProcess(self._environment, self._file)
        self._use_graph = self._is_loaded = False
        self._share()


def _copy(source: torch.Tensor, target: torch.Tensor) -> None:
    """Copy with a kernel. Unlike a GPU's copy engine, that runs beside no other process's work."""
    torch.bitwise_or(source.view(torch.int64), 0, out=target.view(torch.int64))


def _deny_tracing() -> None:
    """Close this process's memory and descriptors to the other processes of its user."""
    prctl = ctypes.CDLL(None).prctl
    if prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0) or prctl(_PR_GET_DUMPABLE, 0, 0, 0, 0):
        raise RuntimeError("The timer cannot protect its memory in this sandbox.")


_timers: list[Timer] = []


def start(seed: int) -> None:
    _timers.append(Timer(os.getcwd(), seed))


def measure(index: int, warm_up: list[int], rounds: list[Any]) -> dict[str, Any]:
    return _timers[-1].measure(index, warm_up, rounds)
