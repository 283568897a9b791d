"""Calls an evaluator as its own tool would: `driver CANDIDATE_FOLDER OUTCOME_FILE SPLIT`."""

from __future__ import annotations

import importlib
import json
import os
import sys
import traceback
from pathlib import Path

from .job import Job, Outcome, as_json, rejected

_PROJECT_FILES = ("pyproject.toml", "setup.py")


def main() -> None:
    private = Path(__file__).resolve().parents[2]
    plan = json.loads((private / "plan.json").read_text("utf-8"))
    candidate, result = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
    job = Job(private / "task", candidate, plan["call"], sys.argv[3], plan["probe"])
    del sys.path[0]  # the working folder, which -m put there
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    os.chdir(job.task)
    _add_own_packages(job.task)
    try:
        outcome = importlib.import_module(f"{__package__}.tools.{plan['tool']}").run(job)
    except Exception:  # not from scoring, which the tools catch: the evaluator itself is broken
        outcome = {"score": None, "crash": traceback.format_exc()}
    last_stage = outcome.pop("last_stage", None)  # given if a cascade stopped at a threshold
    if plan["metric"]:
        outcome = {**outcome, "score": None} if last_stage else _by_metric(outcome, plan["metric"])
        last_stage = last_stage and _by_metric(last_stage, plan["metric"])
    outcome["last_score"] = (last_stage or outcome)["score"]
    result.write_text(json.dumps(outcome, default=as_json, skipkeys=True), "utf-8")
    sys.stdout.flush()
    os._exit(0)  # without waiting for threads that the evaluator gave up on


def _add_own_packages(task: Path) -> None:
    """Make the folder's packages importable, as they are where the user has installed them."""
    projects = [file.parent for name in _PROJECT_FILES for file in sorted(task.glob(f"*/{name}"))]
    folders = [task / "src", *projects, *(project / "src" for project in projects)]
    paths = [str(folder) for folder in folders if folder.is_dir()]
    sys.path += paths
    os.environ["PYTHONPATH"] = os.pathsep.join([os.environ["PYTHONPATH"], *paths])


def _by_metric(outcome: Outcome, name: str) -> Outcome:
    """Return a valid outcome with the metric that the user chose as its score."""
    metrics = outcome.get("metrics") or {}
    if outcome["score"] is None:
        return outcome
    if name not in metrics:
        reason = f"The evaluator returned no metric {name}, only: {', '.join(map(str, metrics))}."
        return {**outcome, **rejected(reason)}
    return {**outcome, "score": metrics[name]}


if __name__ == "__main__":
    main()
