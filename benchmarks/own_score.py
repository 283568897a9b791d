"""Print the score that a tool's own code gives to the seed of one of its examples.

    PYTHON own_score.py TOOL CHECKOUT EXAMPLE

It shares nothing with `sla`'s adapters, and runs the checkout's code unconfined.
"""

import asyncio
import importlib
import json
import subprocess
import sys
import tempfile
import types
from pathlib import Path

import yaml


def without_initialisers(checkout, *packages):
    """Make packages importable without running their `__init__.py`.

    Those files import model clients and much else that scoring does not need.
    """
    for name in packages:
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [str(checkout.joinpath(*name.split(".")))]


def openevolve(checkout, example):
    without_initialisers(checkout, "openevolve")
    from openevolve.config import EvaluatorConfig
    from openevolve.evaluator import Evaluator
    from openevolve.utils.metrics_utils import get_fitness_score

    config = yaml.safe_load(min(example.glob("config*.yaml")).read_text())
    settings = EvaluatorConfig()
    vars(settings).update(config.get("evaluator", {}), use_llm_feedback=False)
    evaluator = Evaluator(settings, str(example / "evaluator.py"))
    metrics = asyncio.run(evaluator.evaluate_program((example / "initial_program.py").read_text()))
    return get_fitness_score(metrics, config.get("database", {}).get("feature_dimensions"))


def skydiscover(checkout, example):
    seed = str(example / "initial_program.py")
    if (example / "evaluator.py").exists():
        sys.path.insert(0, str(example))
        return importlib.import_module("evaluator").evaluate(seed)["combined_score"]
    printed = subprocess.check_output([sys.executable, example / "evaluator/evaluator.py", seed])
    return json.loads(printed)["combined_score"]


def shinka(checkout, example):
    import runpy

    without_initialisers(checkout, "shinka", "shinka.core", "shinka.utils")
    from shinka.core.wrap_eval import run_shinka_eval

    sys.modules["shinka.core"].run_shinka_eval = run_shinka_eval
    sys.path.insert(0, str(example))
    with tempfile.TemporaryDirectory() as results:
        sys.argv[1:] = ["--program_path", str(example / "initial.py"), "--results_dir", results]
        runpy.run_path(str(example / "evaluate.py"), run_name="__main__")
        correct = json.loads(Path(results, "correct.json").read_text())["correct"]
        metrics = json.loads(Path(results, "metrics.json").read_text())
    return metrics["combined_score"] if correct else None


def coral(checkout, example):
    without_initialisers(checkout, "coral")
    from coral.config import GraderConfig

    sys.path.insert(0, str(example / "eval"))
    settings = yaml.safe_load((example / "task.yaml").read_text())["grader"]
    grader = importlib.import_module("grader").Grader(GraderConfig(**settings))
    grader.private_dir = str(example)
    grader.get_python_command = lambda: [sys.executable]  # or uv would install into the checkout
    return asyncio.run(grader.grade(str(example / "seed"), [])).aggregated


if __name__ == "__main__":
    tool, checkout, example = sys.argv[1:]
    score = globals()[tool](Path(checkout), Path(checkout, example))
    print(f"\n{json.dumps(None if score is None else float(score))}")
