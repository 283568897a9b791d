"""Tells agents of a task's constraints, tie-breaks and access to a model.

These sentences are added outside the templates, so that a user's cannot drop them unseen.
"""

from collections.abc import Mapping

from evaluators.judge.result import finite
from evaluators.task_spec import TaskSpec
from orchestrator.search.objective import Metrics
from orchestrator.text import number


def objective_rules(spec: TaskSpec) -> str:
    """Return the sentences that follow the task's description, or nothing."""
    sentences = []
    if spec.constraints:
        bounds = (f"`{name}` is {each.describe()}" for name, each in spec.constraints.items())
        sentences.append(
            f"A candidate is invalid, whatever its score, unless the judge finds that "
            f"{', and '.join(bounds)}."
        )
    if spec.tie_breaks:
        ends = {"minimize": "lower", "maximize": "higher"}
        order = (f"{ends[each.direction]} `{each.metric}`" for each in spec.tie_breaks)
        sentences.append(
            f"Between {_tied_scores(spec)}, the better candidate has the "
            f"{', and then the '.join(order)}. A gain in the score always counts for more."
        )
    if spec.evaluator.model_access in ("candidate", "both"):
        sentences.append(
            "While it is scored, a candidate can call a model through OPENAI_BASE_URL and "
            "OPENAI_API_KEY, or their ANTHROPIC_ twins; SLA_MODEL_API names the API. It fails if "
            f"an evaluation needs over {spec.evaluator.model_tokens:,} tokens."
        )
    return " ".join(sentences)


def standings(spec: TaskSpec, metrics: Mapping[str, Metrics]) -> str:
    """Return a line for each named candidate with its values of those metrics, or nothing."""
    lines = [
        f"{who}: {'; '.join(_standing(spec, name, own) for name in names)}.\n"
        for who, own in metrics.items()
        if (names := [name for name in spec.deciding_metrics if name in own])
    ]
    return "".join(["\nOn the constraints and tie-breaks:\n", *lines]) if lines else ""


def _tied_scores(spec: TaskSpec) -> str:
    if not (margin := spec.min_improvement):
        return "equal scores"
    within = f"{100 * margin.amount:g}%" if margin.relative else number(margin.amount)
    return f"scores that are within {within} of each other"


def _standing(spec: TaskSpec, name: str, metrics: Metrics) -> str:
    constraint = spec.constraints.get(name)
    bound = f" (must be {constraint.describe()})" if constraint else ""
    return f"{name} {number(finite(metrics[name]))}{bound}"
