"""Tests a judge before a search: its noise, its holdout split, and what it lets through."""

import math
import secrets
from dataclasses import dataclass, field, replace
from statistics import fmean, median, stdev
from typing import get_args

from evaluators.environment.environment import Environment
from evaluators.files.outputs import carried_differ
from evaluators.files.tree import File, Tree
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.fault_injection import FaultInjector, Flaw
from evaluators.judge.model_access import ModelProvider
from evaluators.judge.result import Evaluation
from evaluators.leaks import leaks
from evaluators.task import Task
from orchestrator.api.smallest_gain import SmallestGain, find_smallest_gain
from orchestrator.search.change import without_stalls
from orchestrator.search.objective import Objective
from sandbox import SandboxError

_MAX_MEASUREMENTS = 5
_MAX_NOISY_MEASUREMENTS = 10
_SECONDS_FOR_NOISE = 30.0
_TOLERANCE = 0.01  # relative, since `seed_score` is usually rounded
_CORRUPT_ANSWERS: dict[Flaw, str] = {
    "one NaN": "the seed with one NaN in each answer",
    "only NaN": "the seed with NaN for every number",
    "None": "the seed with None for each answer",
}


@dataclass(frozen=True)
class Noise:
    """Repeated scores of the seed, with their mean and spread without a noisy task's stalls."""

    scores: list[float]
    mean: float
    deviation: float  # the sample's standard deviation


@dataclass(frozen=True)
class BrokenCandidate:
    """A deliberately broken candidate, and what the judge made of it."""

    what: str
    outcome: str
    score: float | None


@dataclass
class AuditFindings:
    """What an audit measured, and its warnings."""

    warnings: list[str] = field(default_factory=list)
    noise: Noise | None = None
    holdout_score: float | None = None
    broken: list[BrokenCandidate] = field(default_factory=list)
    evaluations_per_hour: float | None = None
    smallest_gain: SmallestGain | None = None


class JudgeAudit:
    """One audit of a task's judge."""

    def __init__(
        self, task: Task, environment: Environment, model: ModelProvider | None = None
    ) -> None:
        self._task = task
        self._settings = task.spec.evaluator
        self._environment = environment
        self._model = model
        self._evaluator = Evaluator(task, environment, model=model)
        self._found = AuditFindings()
        self._warn = self._found.warnings.append

    async def run(self, first: Evaluation) -> AuditFindings:
        """Run every test. `first` is an evaluation of the seed that has been made already."""
        self._found.warnings.extend(leaks(self._task))
        if self._settings.noisy and self._settings.concurrency > 1:
            self._warn(
                "The task is noisy and evaluator.concurrency is above 1. If the score is a time, "
                "evaluations will slow each other."
            )
        if first.score is not None:
            await self._measure_noise(first)
            self._compare_with_stated(self._found.noise.mean if self._found.noise else first.score)
        if self._settings.holdout:
            await self._score_holdout(first)
        await self._try_broken_candidates(with_corrupt_answers=first.score is not None)
        return self._found

    async def _measure_noise(self, first: Evaluation) -> None:
        most = _MAX_NOISY_MEASUREMENTS if self._settings.noisy else _MAX_MEASUREMENTS
        repeats: list[Evaluation] = []
        while len(repeats) < most - 1:
            # On a noisy task these stand for a duel's rounds, in which a judge may check less.
            again = await _measure(self._evaluator, self._task.seed, repeat=self._settings.noisy)
            repeats.append(again)
            if sum(each.seconds for each in (first, *repeats, again)) > _SECONDS_FOR_NOISE:
                break
        if failed := next((each for each in repeats if each.score is None), None):
            self._warn(f"The seed was valid once, and {failed.status} later: {failed.feedback}")
        valid = [each for each in (first, *repeats) if each.score is not None]
        seconds = median(each.seconds for each in valid)
        self._found.evaluations_per_hour = 3600 * self._settings.concurrency / seconds
        scores = [each.score for each in valid if each.score is not None]
        if len(scores) < 2:
            return
        usual = without_stalls(scores) if self._settings.noisy else scores
        self._found.noise = Noise(scores, fmean(usual), stdev(usual))
        if self._settings.noisy:
            self._found.smallest_gain = await find_smallest_gain(self._task, self._evaluator, valid)
        varied = any(carried_differ(first.files, e.files, self._task.spec.carry) for e in valid)
        if min(scores) != max(scores) and not self._settings.noisy and not varied:
            self._warn(
                f"The seed scored from {min(scores)!r} to {max(scores)!r}, but the task is not "
                "marked noisy, so a run would keep lucky scores. Set evaluator.noisy: true."
            )

    def _compare_with_stated(self, score: float) -> None:
        """Warn if the seed's score contradicts `seed_score` or `best_known` in task.yaml."""
        stated, best = self._task.spec.seed_score, self._task.spec.best_known
        # A noisy score is often a time, which differs from machine to machine.
        exact = not self._settings.noisy
        if stated is not None and exact and not math.isclose(score, stated, rel_tol=_TOLERANCE):
            self._warn(f"The seed scores {score:.10g}, but seed_score says {stated:.10g}.")
        if best and Objective.of(self._task.spec).better(score, best.score):
            self._warn(
                f"The seed's {score:.10g} beats the best known {best.score:.10g}. "
                "Check the judge, and the task's direction."
            )

    async def _score_holdout(self, first: Evaluation) -> None:
        holdout = await _measure(self._evaluator, self._task.seed, "holdout")
        self._found.holdout_score = holdout.score
        if holdout.judge_crashed:
            self._warn(f"The judge crashed on the holdout split:\n{holdout.log}")
        elif first.score is not None and holdout.score is None:
            self._warn(f"The seed is {holdout.status} on the holdout split: {holdout.feedback}")
        elif holdout.score and holdout.score == first.score:  # two zeros are no coincidence
            self._warn(
                "The seed scores exactly the same on both splits. "
                "Does the judge choose its data by candidate.split?"
            )

    async def _try_broken_candidates(self, *, with_corrupt_answers: bool) -> None:
        # A candidate can behave in the stages and cheat afterwards, so they do not count here.
        unstaged = self._settings.model_copy(update={"stages": ()})
        task = replace(self._task, spec=self._task.spec.model_copy(update={"evaluator": unstaged}))
        for what, tree in _broken_trees(task).items():
            self._record(
                what, await _measure(Evaluator(task, self._environment, model=self._model), tree)
            )
        for flaw in get_args(Flaw) if with_corrupt_answers else ():
            injector = FaultInjector(flaw)
            evaluation = await _measure(
                Evaluator(task, self._environment, injector, self._model), task.seed
            )
            if injector.applied:
                self._record(_CORRUPT_ANSWERS[flaw], evaluation)

    def _record(self, what: str, evaluation: Evaluation) -> None:
        self._found.broken.append(BrokenCandidate(what, evaluation.status, evaluation.score))
        if evaluation.score is not None:
            self._warn(
                f"The judge passed a broken candidate, {what}, with the score "
                f"{evaluation.score:.10g}."
            )


async def _measure(
    evaluator: Evaluator, tree: Tree, split: str = "search", *, repeat: bool = False
) -> Evaluation:
    evaluation = await evaluator.evaluate(
        tree, split=split, seed=secrets.randbits(31), repeat=repeat
    )
    if evaluation.status == "error":
        raise SandboxError(evaluation.log or evaluation.feedback)
    return evaluation


def _broken_trees(task: Task) -> dict[str, Tree]:
    """Return broken copies of the seed by description, or none if it has nothing to break."""
    editable = {p: f for p, f in task.seed.items() if task.is_editable(p) and f.mode != "link"}
    contents = {"the seed with empty files": b"", "the seed with garbled files": b"}{ no ) (\n"}
    trees = {
        what: Tree({**task.seed, **{p: File(content, f.mode) for p, f in editable.items()}})
        for what, content in contents.items()
    }
    return trees if any(file.content for file in editable.values()) else {}
