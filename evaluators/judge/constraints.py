"""Holds an evaluation to the task's `constraints`, which are bounds on the judge's metrics."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evaluators.judge.result import Evaluation, finite
from evaluators.task_spec import Constraint, TaskSpec


def within_constraints(evaluation: Evaluation, spec: TaskSpec, *, repeat: bool) -> Evaluation:
    """Return the evaluation, or an invalid one that names each constraint that it breaches.

    A metric that is not a number breaches its constraint. Only in a `repeat`, where a judge may
    check less, can it be left out.
    """
    if evaluation.status != "valid":
        return evaluation
    values = {spec.metric: evaluation.score, **evaluation.metrics}
    breaches = {
        name: breach
        for name, constraint in spec.constraints.items()
        if (name in values or not repeat) and (breach := _breach(name, constraint, values))
    }
    if not breaches:
        return evaluation
    return replace(
        evaluation,
        status="invalid",
        score=None,
        feedback=" ".join([*breaches.values(), evaluation.feedback]).strip(),
        is_out_of_bounds=all(finite(values.get(name)) is not None for name in breaches),
        unreported=", ".join(name for name in spec.constraints if name not in values),
    )


def _breach(name: str, constraint: Constraint, values: Mapping[str, Any]) -> str | None:
    value = finite(values.get(name))
    if value is not None and constraint.allows(value):
        return None
    if value is None:  # it is not quoted, since it may be the candidate's own text
        found = "not a finite number" if name in values else "missing from the judge's metrics"
    else:
        short = f"{value:.10g}"
        found = repr(value) if constraint.allows(float(short)) else short
    return f"A constraint is breached: {name} is {found}, and must be {constraint.describe()}."
