"""`evaluate.py --program_path P --results_dir D`, and the helper that most such scripts call."""

from __future__ import annotations

import importlib.util
import json
import math
import statistics
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..job import Job, Outcome, as_json, new_folder, rejected


def run(job: Job) -> Outcome:
    results = new_folder()
    script = job.settings.get("evaluator", "evaluate.py")
    command = [sys.executable, script, "--program_path", job.program()]
    subprocess.run([*command, "--results_dir", str(results), *job.settings["extra"]], check=False)
    try:
        verdict, metrics = (
            json.loads((results / name).read_text("utf-8"))
            for name in ("correct.json", "metrics.json")
        )
    except (OSError, ValueError):
        return rejected(f"{script} did not write correct.json and metrics.json.")
    feedback = metrics.get("text_feedback") or ""
    lines = [verdict.get("error"), *(feedback if isinstance(feedback, list) else [feedback])]
    return {
        "score": metrics.get("combined_score") if verdict.get("correct") else None,
        "metrics": metrics.get("public"),
        "private": metrics.get("private"),
        "feedback": "\n".join(str(line) for line in lines if line),
    }


def run_shinka_eval(
    program_path: str,
    results_dir: str,
    experiment_fn_name: str,
    num_runs: int,
    get_experiment_kwargs: Callable[[int], dict[str, Any]] | None = None,
    aggregate_metrics_fn: Callable[[list[Any]], dict[str, Any]] | None = None,
    validate_fn: Callable[[Any], tuple[bool, str | None]] | None = None,
    *_options: object,
    **_named_options: object,
) -> tuple[dict[str, Any], bool, str | None]:
    """Every run takes place, one after another: options for plots, workers and stops are unused."""
    results, seconds, errors = [], [], []
    try:
        spec: Any = importlib.util.spec_from_file_location("program", program_path)
        program = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(program)
        for index in range(num_runs):
            kwargs = get_experiment_kwargs(index) if get_experiment_kwargs else {"seed": index + 1}
            started = time.perf_counter()
            results.append(getattr(program, experiment_fn_name)(**kwargs))
            seconds.append(time.perf_counter() - started)
            is_valid, reason = validate_fn(results[-1]) if validate_fn else (True, None)
            if not is_valid:
                errors.append(f"Validation failed: {reason}")
        metrics = aggregate_metrics_fn(results) if aggregate_metrics_fn else {}
        metrics.pop("extra_data", None)
        metrics.update(
            execution_time_mean=statistics.fmean(seconds),
            execution_time_std=statistics.pstdev(seconds),
            num_valid_runs=num_runs - len(errors),
            num_invalid_runs=len(errors),
            all_validation_errors=list(errors),
        )
        if not math.isfinite(metrics.get("combined_score", 0)):
            errors.append("combined_score is not finite")
    except Exception as error:
        traceback.print_exc()
        metrics, errors = {"combined_score": 0.0}, [str(error)]
    first_error = errors[0] if errors else None
    save_json_results(results_dir, metrics, not errors, first_error)
    return metrics, not errors, first_error


def save_json_results(
    results_dir: str, metrics: dict[str, Any], correct: bool, error: str | None = None
) -> None:
    folder = Path(results_dir)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metrics.json").write_text(json.dumps(metrics, default=as_json))
    (folder / "correct.json").write_text(json.dumps({"correct": correct, "error": error}))
