"""This module checks the timed calls' outputs against the reference, and scores their times."""

from __future__ import annotations

import json
import math
import secrets
import sys
from collections.abc import Callable
from statistics import fmean, geometric_mean, median
from typing import Any

import torch

from . import runner, timer
from .inputs import draw
from .outputs import Summary, difference, summarise
from .problem import Workload, as_outputs, device, dtype_of, problem, reference, release_memory

_TIMER = "../public/sla_sol_timer.py"
_ON_A_CPU = (
    "This is wall time on a CPU, for the smallest workloads only. It is not the benchmark's score."
)


class WrongAnswer(Exception):
    """The solution's outputs are not the reference's."""


class SolutionFailed(Exception):
    """The solution raised an exception, or its process ended."""


def evaluate(candidate: Any) -> dict[str, Any]:
    try:
        return verdict(lambda name, *arguments: candidate.call(f"{_TIMER}:{name}", *arguments))
    except SolutionFailed as failure:
        raise candidate.Error(str(failure)) from None


def main() -> None:
    """Judge the solution in the current folder, for a Worker."""
    try:
        result = verdict(lambda name, *arguments: getattr(timer, name)(*arguments))
    except SolutionFailed as failure:
        sys.exit(str(failure))
    print(result.pop("feedback"), json.dumps(result), sep="\n")
    sys.exit("score" not in result)


def verdict(ask_timer: Callable[..., Any]) -> dict[str, Any]:
    workloads, scalar_seed = problem()["workloads"], _new_seed()
    device()  # a missing GPU is not the candidate's failure
    ask_timer("start", scalar_seed)
    try:
        measured = [_measure(ask_timer, index, scalar_seed) for index in range(len(workloads))]
    except WrongAnswer as wrong:
        return {"valid": False, "feedback": str(wrong)}
    times = [milliseconds for milliseconds, _ in measured]
    metrics: dict[str, Any] = {"latency_ms": geometric_mean(times), "device": "cpu"}
    notes = [_ON_A_CPU]
    if device().type == "cuda":
        metrics["device"], notes = torch.cuda.get_device_name(), []
        if without := sum(not has_graph for _, has_graph in measured):
            notes = [f"{without} workloads had no CUDA graph, so their times include the host's."]
    score = metrics["latency_ms"]
    if problem()["has_targets"]:
        metrics["sol_score"] = fmean(map(sol_score, times, workloads))
        score = 1000 * (1 - metrics["sol_score"])
        if "B200" not in metrics["device"]:
            notes += [
                "The baselines and limits are a B200's, so this is not the benchmark's score."
            ]
    lines = map(_describe, times, workloads)
    return {"score": score, "metrics": metrics, "feedback": "\n".join([*notes, *lines])}


def sol_score(milliseconds: float, workload: Workload) -> float:
    """Return a workload's score: 0.5 at the baseline's time, and 1 at the hardware's limit."""
    limit: float = workload["sol_ms"]
    gap: float = workload["baseline_ms"] - limit
    if milliseconds <= limit:
        return 1.0
    return 1 / (1 + (milliseconds - limit) / gap) if gap > 0 else 0.0


def _measure(ask_timer: Callable[..., Any], index: int, scalar_seed: int) -> tuple[float, bool]:
    """Return a call's median time on a workload, and whether the calls ran in a CUDA graph."""
    workload = problem()["workloads"][index]
    calls = range(workload["calls"])
    rounds: list[dict[str, Any]] = [
        {
            "seeds": [_new_seed() for _ in calls],
            "checked": secrets.SystemRandom().sample(calls, workload["checked"]),
            "sample_seed": _new_seed(),
        }
        for _ in range(problem()["rounds"])
    ]
    answer = ask_timer("measure", index, [_new_seed() for _ in calls], rounds)
    where = f"At {workload['label']},"
    if answer.get("failure") == runner.MALFORMED:
        raise WrongAnswer(f"{where} run did not return plain tensors of the right shape and dtype.")
    if "failure" in answer:
        what = "raised an exception" if answer["failure"] == runner.RAISED else "ended its process"
        raise SolutionFailed(f"{where} the solution {what}.")
    scalars = [None if torch.is_tensor(each) else each for each in draw(workload, scalar_seed)]
    for asked, measured in zip(rounds, answer["rounds"], strict=True):
        for call, outputs in zip(asked["checked"], measured["outputs"], strict=True):
            expected = _expected(workload, scalars, asked["seeds"][call], asked["sample_seed"])
            for spec, got, wanted in zip(workload["outputs"], outputs, expected, strict=True):
                if fault := difference(got, wanted, workload["tolerance"]):
                    raise WrongAnswer(f"{where} the output {spec['name']} {fault}.")
    release_memory()
    times = [each["milliseconds"] for each in answer["rounds"]]
    if not all(map(math.isfinite, times)):
        raise WrongAnswer(f"{where} a time is not a number.")
    return median(times), answer["has_graph"]


def _expected(workload: Workload, scalars: list[Any], seed: int, sample_seed: int) -> list[Summary]:
    """Run the reference on the inputs that the seed gives, and summarise its outputs."""
    drawn = zip(draw(workload, seed), scalars, strict=True)
    with torch.no_grad():
        returned = reference()["run"](*(each if torch.is_tensor(each) else s for each, s in drawn))
    summaries = []
    for spec, value in zip(workload["outputs"], as_outputs(returned, workload), strict=True):
        output = torch.as_tensor(value, dtype=dtype_of(spec["dtype"]))
        if list(output.shape) != (spec["shape"] or []):
            raise ValueError(f"The reference's {spec['name']} does not have its declared shape.")
        summaries.append(summarise(output, sample_seed))
    return summaries


def _describe(milliseconds: float, workload: Workload) -> str:
    line = f"{workload['label']}: {milliseconds:.4g} ms"
    if problem()["has_targets"]:
        line += f" (baseline {workload['baseline_ms']:.4g}, limit {workload['sol_ms']:.4g})"
    return line


def _new_seed() -> int:
    """Return a seed that the solution cannot work out from the inputs that it has seen."""
    return secrets.randbits(63)
