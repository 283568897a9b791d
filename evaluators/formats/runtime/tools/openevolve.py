"""`evaluate(path)` or a cascade of stages. SkyDiscover's Python evaluators are the same."""

from __future__ import annotations

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from ..job import Job, Outcome, raised, rejected

_VALIDITY = ("validity", "valid", "runs_successfully")
_FAILURES = ("error", "exception", "failure_reason", "failure_stage", "validation_errors")


@dataclass
class EvaluationResult:
    metrics: dict[str, Any]
    artifacts: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, metrics: dict[str, Any]) -> EvaluationResult:
        return cls(metrics)

    def to_dict(self) -> dict[str, Any]:
        return self.metrics

    def has_artifacts(self) -> bool:
        return bool(self.artifacts)


def run(job: Job) -> Outcome:
    evaluator = job.load(job.settings["evaluator"])
    program, thresholds = job.program(), job.settings["thresholds"]
    merged, stopped = EvaluationResult({}), None
    for index, stage in enumerate(job.settings["stages"]):
        if not hasattr(evaluator, stage):
            raise AttributeError(f"{job.settings['evaluator']} must define {stage}(program_path)")
        try:
            result = _as_result(getattr(evaluator, stage)(program))
        except Exception as error:
            outcome = raised(error)
            break
        merged.metrics.update(result.metrics)
        merged.artifacts.update(result.artifacts)
        outcome = outcome_of(merged, job.settings["features"])
        if outcome["score"] is None:
            break
        if index < len(thresholds) and _score(merged.metrics, []) < thresholds[index]:
            note = f"The later stages run from a score of {thresholds[index]:g} in {stage}."
            stopped = stopped or {**outcome, "feedback": f"{note}\n{outcome['feedback']}".strip()}
            if not job.is_probe:  # which must see all that a better candidate will meet
                break
    return {**stopped, "last_stage": outcome} if stopped else outcome


def _as_result(returned: Any) -> EvaluationResult:
    if hasattr(returned, "metrics"):
        return EvaluationResult(dict(returned.metrics), dict(returned.artifacts or {}))
    if not isinstance(returned, dict):
        raise TypeError(f"the evaluator returned a {type(returned).__name__}, not a dict")
    metrics = dict(returned)
    nested: dict[str, Any] = {
        key: metrics.pop(key) if isinstance(metrics.get(key), dict) else {}
        for key in ("metrics", "artifacts")
    }
    return EvaluationResult({**metrics, **nested["metrics"]}, nested["artifacts"])


def outcome_of(result: EvaluationResult, features: list[str]) -> Outcome:
    metrics, artifacts = result.metrics, result.artifacts
    texts = {name: value for name, value in metrics.items() if isinstance(value, str) and value}
    notes = {**texts, **artifacts}
    first_failures = sorted(notes, key=lambda name: name not in _FAILURES)
    feedback = "\n".join(f"{name}: {_as_text(notes[name])}" for name in first_failures)
    score_first = sorted(metrics, key=lambda name: name != "combined_score")  # so it is never cut
    numbers = {name: metrics[name] for name in score_first if name not in texts}
    score = _score(metrics, features)
    if (
        "error" in texts
        or metrics.get("timeout") is True
        or any(_number(metrics.get(name)) == 0 for name in _VALIDITY)
        or (score <= 0 and any(notes.get(name) for name in _FAILURES))
    ):
        return {**rejected(feedback), "metrics": numbers}
    return {"score": score, "metrics": numbers, "feedback": feedback}


def _score(metrics: dict[str, Any], features: list[str]) -> float:
    if "combined_score" in metrics:
        score = _number(metrics["combined_score"])
        return float("nan") if score is None else score
    # As in OpenEvolve, whose mean passes over NumPy's integers too.
    numbers = {
        name: float(value)
        for name, value in metrics.items()
        if isinstance(value, (int, float)) and not isinstance(value, bool) and value == value
    }
    counted = [n for name, n in numbers.items() if name not in features] or list(numbers.values())
    return sum(counted) / len(counted) if counted else float("nan")


def _number(value: Any) -> float | None:
    is_scalar = isinstance(value, Real) or getattr(value, "shape", None) == ()
    return float(value) if is_scalar else None


def _as_text(artifact: object) -> str:
    return f"({len(artifact):,} bytes)" if isinstance(artifact, bytes) else str(artifact)
