"""Compare a no-op evaluation with and without 140 MB of `node_modules` from the task's setup.

From the project's folder: python -m benchmarks.prepared [KIND] [ROUNDS]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import anyio

from evaluators.environment.environment import prepare_environment
from evaluators.environment.setup import set_up
from evaluators.judge.evaluator import Evaluator
from sandbox import remove_folder, select_backend
from tests.evaluators.tasks import make_task, tree_of

JUDGE = "def evaluate(candidate): return candidate.call('solution.py:f')"
# 700 packages of 30 files each, most of them under 2 kB and a few large, as npm's are.
INSTALL = """
import os
for package in range(700):
    for number, size in enumerate([1000] * 20 + [6000] * 9 + [126_000]):
        folder = f"node_modules/package-{package}/lib/{number % 4}"
        os.makedirs(folder, exist_ok=True)
        with open(f"{folder}/{number}.js", "wb") as file:
            file.write(os.urandom(size))
"""
FILES = {"seed/install.py": INSTALL, "seed/solution.py": "def f(): return 0"}
TASKS = {
    "without": make_task(JUDGE, FILES),
    "with node_modules": make_task(JUDGE, FILES, setup="python install.py"),
}


async def compare(scratch: Path, kind: str, rounds: int) -> None:
    backend = await select_backend(kind, scratch=scratch)
    evaluators = {}
    for name, task in TASKS.items():
        environment = await set_up(task, await prepare_environment(task, backend, scratch))
        evaluators[name] = Evaluator(task, environment)
    seconds = {name: [] for name in TASKS}
    for number in range(rounds):  # in turns, so that load falls on both alike
        tree = tree_of({"install.py": INSTALL, "solution.py": f"def f(): return {number}"})
        for name, evaluator in evaluators.items():
            started = time.monotonic()
            evaluation = await evaluator.evaluate(tree, seed=1)
            seconds[name].append(time.monotonic() - started)
            assert evaluation.score == number, evaluation
    medians = {name: statistics.median(each) for name, each in seconds.items()}
    print(f"{backend.name}, {'copy-on-write' if environment.copy_on_write else 'copying'}:")
    for name, median in medians.items():
        print(f"  {name}: {1000 * median:.0f} ms, {median / medians['without']:.2f} times")


def main(kind: str = "auto", rounds: str = "40") -> None:
    folder = Path(tempfile.mkdtemp())  # it also holds the cache of setups
    try:
        (folder / "run").mkdir()
        for each in (folder, folder / "run"):
            each.chmod(0o711)
        anyio.run(compare, folder / "run", kind, int(rounds))
    finally:
        remove_folder(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
