"""Measure what one evaluation of a trivial task costs.

From the project's folder: python -m benchmarks.evaluation [KIND] [COUNT]
"""

import gc
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anyio

from evaluators.environment.environment import prepare_environment
from evaluators.judge.evaluator import Evaluator
from sandbox import select_backend
from tests.evaluators.tasks import make_task, tree_of

TASK = make_task("def evaluate(candidate): return candidate.call('solution.py:f')")


def clocks() -> list[float]:
    """Return, in ms, wall time, this process's CPU, and that of the descendants waited for."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return [1000 * each for each in (time.monotonic(), *(u.ru_utime + u.ru_stime for u in usages))]


async def evaluate(kind: str, count: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        scratch.chmod(0o711)
        backend = await select_backend(kind, scratch=scratch)
        evaluator = Evaluator(TASK, await prepare_environment(TASK, backend, scratch))
        for number in range(count):
            tree = tree_of({"solution.py": f"def f(): return {number}"})
            evaluation = await evaluator.evaluate(tree, seed=1)
            assert evaluation.score == number, evaluation
        return backend.name


def measure(kind: str, count: int) -> tuple[str, list[float]]:
    before = clocks()
    tier = anyio.run(evaluate, kind, count)
    gc.collect()  # ends the launcher, which brings in the time of all its sandboxes
    return tier, [end - start for start, end in zip(before, clocks(), strict=True)]


def bare_python() -> float:
    """Return the CPU time, in ms, of starting Python and doing nothing."""
    before = clocks()[2]
    for _ in range(20):
        subprocess.run([sys.executable, "-I", "-S", "-c", ""], check=True)
    return (clocks()[2] - before) / 20


def main(kind: str = "auto", count: str = "200") -> None:
    measure(kind, 1)  # imports
    (_, one), (tier, many) = measure(kind, 1), measure(kind, 1 + int(count))
    wall, own, sandboxes = ((b - a) / int(count) for a, b in zip(one, many, strict=True))
    bare = bare_python()
    print(f"{tier}, for each evaluation: {wall:.1f} ms of wall time")
    print(f"  CPU {own + sandboxes:.1f} ms: daemon {own:.1f}, sandboxes {sandboxes:.1f}")
    print(f"  {(own + sandboxes) / bare:.1f} times a bare start of Python ({bare:.1f} ms)")


if __name__ == "__main__":
    main(*sys.argv[1:])
