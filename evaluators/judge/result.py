"""This module defines an evaluation, and reads one from what a judge returned."""

import json
import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

from evaluators.files.outputs import read_outputs
from evaluators.files.tree import Tree
from evaluators.judge.channel import BadMessage
from evaluators.judge.profile import ProfileResult
from evaluators.settings import suggestion
from evaluators.task_fields import Measure
from evaluators.text import clip

Status = Literal["valid", "invalid", "failed", "error"]
CountedBy = Literal["hardware", "valgrind"]
COUNTED_BY = "counted_by"  # the metric that is added to an evaluation that counted instructions
MODEL_TOKENS = "model_tokens"  # the one that is added to an evaluation with access to a model
MAX_FEEDBACK = 4000  # characters
MAX_METRICS = 4000  # characters of JSON
_MAX_METRIC_DEPTH = 4
_KEYS = ("score", "valid", "metrics", "feedback", "files")


@dataclass(frozen=True)
class Evaluation:
    """The result of scoring a candidate once."""

    status: Status
    score: float | None = None  # finite, and present exactly when valid
    metrics: dict[str, Any] = field(default_factory=dict)  # for agents; plain JSON
    feedback: str = ""  # for agents
    seconds: float = 0.0  # of the whole evaluation, without the wait for a slot
    log: str = ""  # for people only: it may hold hidden data
    judge_crashed: bool = False  # the judge raised, died or would not load
    files: Tree = field(default_factory=Tree)  # the judge's outputs; not for agents
    node: str = ""  # the machine that measured it, if not this one
    hardware: str = ""  # that machine's kind
    build_failed: bool = False
    answers: str = ""  # a short hash of each of the candidate's answers, in order; not stored
    is_out_of_bounds: bool = False  # invalid only since a number breaches a constraint; not stored
    unreported: str = ""  # the metrics that constraints name and the judge left out; not stored


class EvaluatorProtocol(Protocol):
    """Anything that has a task's judge score a tree, on this machine or on another."""

    async def evaluate(
        self,
        tree: Tree,
        *,
        split: str = "search",
        seed: int,
        rebuild: bool = False,
        measure: Measure | None = None,
        repeat: bool = False,
        counted_by: CountedBy | None = None,
        node: str = "",  # the machine to wait for, where there are several
    ) -> Evaluation: ...

    async def profile(self, tree: Tree) -> ProfileResult: ...


def read_judge_result(
    result: object, *, needs_score: bool = True, keep: Collection[str] = ()
) -> Evaluation:
    """Turn what a judge returned into an evaluation.

    This raises BadMessage where the mistake is the judge's, whatever the candidate did. A stage
    without a threshold needs no score: there `{"valid": true}` is enough. Of too many metrics,
    those named in `keep` are the last to go.
    """
    fields: dict[str, Any] = result if isinstance(result, dict) else {"score": result}
    for key in fields:
        if key not in _KEYS:
            raise BadMessage(f"the result has the unknown key {key!r}; {suggestion(key, _KEYS)}")
    files = read_outputs({} if fields.get("files") is None else fields["files"])
    return replace(_evaluation(fields, needs_score, keep), files=files)


def _evaluation(fields: dict[str, Any], needs_score: bool, keep: Collection[str]) -> Evaluation:
    valid, metrics = fields.get("valid", True), fields.get("metrics") or {}
    if not isinstance(valid, bool):
        raise BadMessage(f"`valid` must be true or false, not {valid!r:.60}")
    if not isinstance(metrics, dict):
        raise BadMessage(f"`metrics` must be a mapping, not {metrics!r:.60}")
    metrics = _metrics_that_fit({name: metrics[name] for name in keep if name in metrics} | metrics)
    feedback = clip(str(fields.get("feedback") or ""), MAX_FEEDBACK, unit="chars")
    if not valid:
        return Evaluation("invalid", None, metrics, feedback or "The judge rejected the candidate.")
    if not needs_score and "valid" in fields and "score" not in fields:
        return Evaluation("valid", None, metrics, feedback)
    score = finite(fields.get("score"))
    if score is None:
        reason = f"The score is {_kind_of(fields.get('score'))}, not a finite number."
        feedback = clip(f"{reason} {feedback}".strip(), MAX_FEEDBACK, unit="chars")
        return Evaluation("invalid", None, metrics, feedback)
    return Evaluation("valid", score, metrics, feedback)


def finite(value: object) -> float | None:
    """Return the value as a float, or None if it is not a finite number."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    try:
        return float(value) if math.isfinite(value) else None
    except OverflowError:
        return None


def _kind_of(score: object) -> str:
    """Describe a bad score without quoting it, since it may be the candidate's own text."""
    if score is None:
        return "missing"
    if isinstance(score, float):
        return str(score)
    return "too large" if type(score) is int else f"a {type(score).__name__}"


def _metrics_that_fit(metrics: dict[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    remaining = MAX_METRICS - 40  # the rest is for the count of those left out
    for name, value in metrics.items():
        entry = _storable({name: value}, depth=0)
        if (size := len(json.dumps(entry))) <= remaining:
            kept |= entry
            remaining -= size
    if left_out := len(metrics) - len(kept):
        kept["metrics_left_out"] = left_out
    return kept


def _storable(value: Any, depth: int) -> Any:
    """Return the value as plain JSON, with limits on its depth and the length of its text."""
    if isinstance(value, dict | list) and depth >= _MAX_METRIC_DEPTH:
        return "..."
    if isinstance(value, dict):
        return {
            clip(key, 100, unit="chars"): _storable(item, depth + 1) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_storable(item, depth + 1) for item in value]
    if isinstance(value, str):
        return clip(value, 500, unit="chars")
    return value if isinstance(value, int) and abs(value) < 2**63 else finite(value)
