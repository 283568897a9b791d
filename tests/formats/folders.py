"""These helpers write small tasks of our own in the layouts of other tools."""

from textwrap import dedent

import anyio

from evaluators.files.tree import File, Tree
from evaluators.judge.evaluator import Evaluator
from orchestrator.config.run import SandboxConfig
from orchestrator.engine.startup.environment import confined_environment

LOAD = """\
import importlib.util
def load(path):
    spec = importlib.util.spec_from_file_location("program", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
"""


def program(expression):
    return f"# EVOLVE-BLOCK-START\ndef value():\n    return {expression}\n# EVOLVE-BLOCK-END\n"


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def openevolve(folder, evaluator, seed=None, config="prompt: {system_message: Raise it.}"):
    files = {
        "evaluator.py": LOAD + dedent(evaluator),
        "initial_program.py": dedent(seed) if seed else program(1),
        "config.yaml": config,
    }
    return write(folder, files)


def evaluations(task, scratch, path, *sources):
    """Score the seed once with each of `sources` as its file `path`."""

    async def evaluate():
        evaluator = Evaluator(task, await confined_environment(SandboxConfig(), task, scratch, []))
        trees = [Tree({**task.seed, path: File(dedent(source).encode())}) for source in sources]
        return [await evaluator.evaluate(tree, seed=0) for tree in trees]

    return anyio.run(evaluate)
