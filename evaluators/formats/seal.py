"""This module decides whether an imported evaluator is sealed, by trying it on the seed.

The decision is made once, and the task records it.
"""

import json
import math
import secrets
from dataclasses import dataclass
from statistics import fmean, variance

from evaluators.environment.environment import Environment
from evaluators.formats.convert import Integrity, SealingDecision, with_sealing
from evaluators.formats.packages import refuse_missing_package
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation
from evaluators.task import Task
from sandbox import SandboxError

_REPEATS = 3  # of sealed and of shared, if their first scores differ
_PATIENCE, _SLOWDOWN = 20.0, 3  # sealed, it may take these seconds and this many times as long
_SAME = 1e-6
_STANDARD_ERRORS = 4
_NOISY_SHARE = 0.05  # three scores say little of their spread, so this much always passes as noise


@dataclass(frozen=True)
class _Probe:
    evaluation: Evaluation
    score: float | None  # of the last stage, whether or not the seed earns it
    obstacle: str | None


async def choose_sealing(task: Task, environment: Environment) -> SealingDecision:
    """Seal the evaluator, unless it then treats the seed differently than in a shared sandbox."""

    async def probe(integrity: Integrity, patience: float | None = None) -> _Probe:
        tried = with_sealing(task, SealingDecision(integrity), probe=True, patience=patience)
        return await _probe(tried, environment)

    shared = await probe("shared")
    sealed = await probe("sealed", _PATIENCE + _SLOWDOWN * shared.evaluation.seconds)
    if sealed.obstacle:
        return SealingDecision("shared", sealed.obstacle)
    if shared.score is None:  # sharing would not help
        return SealingDecision("sealed")
    if sealed.score is None and sealed.evaluation.seconds >= task.spec.evaluator.timeout:
        cause = (
            f"the seed runs out of time when sealed, and takes {shared.evaluation.seconds:.0f} s"
        )
        return SealingDecision("shared", f"{cause} otherwise")
    if sealed.score is None:
        reason = sealed.evaluation.feedback.partition("\n")[0][:300]
        return SealingDecision("shared", f"the seed has no score when sealed ({reason})")
    if math.isclose(sealed.score, shared.score, rel_tol=_SAME):
        return SealingDecision("sealed")
    sealed_scores, shared_scores = [sealed.score], [shared.score]
    for _ in range(_REPEATS - 1):
        ways: list[tuple[Integrity, list[float]]] = [
            ("sealed", sealed_scores),
            ("shared", shared_scores),
        ]
        for integrity, scores in ways:
            if (score := (await probe(integrity)).score) is not None:
                scores.append(score)
    if _within_noise(sealed_scores, shared_scores):
        return SealingDecision("sealed", noisy=len(set(sealed_scores)) > 1)
    cause = (
        f"the seed scores {fmean(sealed_scores):.6g} when sealed, "
        f"but {fmean(shared_scores):.6g} otherwise"
    )
    return SealingDecision("shared", cause, noisy=len(set(shared_scores)) > 1)


def _within_noise(first: list[float], second: list[float]) -> bool:
    error = math.sqrt(sum(variance(each) / len(each) for each in (first, second) if len(each) > 1))
    margin = max(_STANDARD_ERRORS * error, _NOISY_SHARE * abs(fmean(second))) if error else 0
    return abs(fmean(first) - fmean(second)) <= margin


async def _probe(task: Task, environment: Environment) -> _Probe:
    evaluation = await Evaluator(task, environment).evaluate(task.seed, seed=secrets.randbits(31))
    if evaluation.status == "error":
        raise SandboxError(evaluation.log or evaluation.feedback)
    if task.spec.evaluator.integrity == "shared":
        refuse_missing_package(task, evaluation)
    report = evaluation.files.get("probe.json")
    found = json.loads(report.content) if report else {}
    score = found.get("score")
    is_score = isinstance(score, int | float) and math.isfinite(score)
    return _Probe(evaluation, score if is_score else None, found.get("obstacle"))
