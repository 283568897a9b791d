"""This module decides whether an imported evaluator is sealed, by trying it on the seed.

The decision is made once, and the task records it.
"""

import json
import math
import re
import secrets
from dataclasses import dataclass
from statistics import fmean, variance

from evaluators.environment.environment import Environment
from evaluators.errors import InputError
from evaluators.formats.convert import Integrity, SealingDecision, plan_of, with_sealing
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation
from evaluators.task import Task
from sandbox import SandboxError

_REPEATS = 3  # of sealed and of shared, if their first scores differ
_SAME = 1e-6
_STANDARD_ERRORS = 4
_NOISY_SHARE = 0.05  # three scores say little of their spread, so this much always passes as noise
_MISSING = re.compile(r"No module named \\?'(\w+)")


@dataclass(frozen=True)
class _Probe:
    evaluation: Evaluation
    score: float | None  # of the last stage, whether or not the seed earns it
    obstacle: str | None


async def choose_sealing(task: Task, environment: Environment) -> SealingDecision:
    """Seal the evaluator, unless it then treats the seed differently than in a shared sandbox."""

    async def probe(integrity: Integrity) -> _Probe:
        return await _probe(with_sealing(task, SealingDecision(integrity), probe=True), environment)

    shared, sealed = await probe("shared"), await probe("sealed")
    if sealed.obstacle:
        return SealingDecision("shared", sealed.obstacle)
    if shared.score is None:  # sharing would not help
        return SealingDecision("sealed")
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


def refuse_missing_package(task: Task, seed: Evaluation) -> None:
    """Raise InputError if an imported task's seed has no score because a module is missing."""
    missing = _MISSING.search(f"{seed.feedback}\n{seed.log}")
    if missing and seed.score is None and plan_of(task):
        packages = ", ".join(_declared_packages(task))
        raise InputError(
            f"{task.folder}: the task needs the module {missing[1]}. Add its package, as in "
            f"--set 'imported.requirements=[{missing[1]}]'"
            + (f". The folder lists: {packages}" if packages else "")
        )


def _declared_packages(task: Task) -> list[str]:
    lists = [f.text or "" for path, f in task.files.items() if path.endswith("/requirements.txt")]
    names = re.findall(r"^[A-Za-z][\w.-]*", "\n".join(lists), re.MULTILINE)
    for path, file in task.files.items():
        if path.endswith("/pyproject.toml"):
            for listed in re.findall(r"^dependencies *= *\[(.*?)\]$", file.text or "", re.M | re.S):
                names += re.findall(r"\"([A-Za-z][\w.-]*)", listed)
    return list(dict.fromkeys(names))[:30]
