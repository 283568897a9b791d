"""Scores a task's seed, or a candidate, outside any run."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from evaluators.files.tree import File, Tree
from evaluators.formats.convert import score_warnings
from evaluators.formats.load import judge_paths, load_task
from evaluators.formats.options import ImportOptions
from evaluators.formats.packages import refuse_missing_package
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.model_access import ModelProvider
from evaluators.judge.result import Evaluation
from evaluators.settings import Document, InputError, SettingsModel
from evaluators.task import Task
from orchestrator.api.context_check import focus_warnings, profile_warnings
from orchestrator.api.judge_audit import BrokenCandidate, JudgeAudit, Noise
from orchestrator.api.seal import decide_sealing, import_warnings
from orchestrator.api.smallest_gain import SmallestGain
from orchestrator.concurrency import block_on
from orchestrator.config.load import with_models_spelt_out
from orchestrator.config.model import ModelConfig
from orchestrator.config.run import BudgetConfig, JudgeConfig, SandboxConfig
from orchestrator.config.sdk_address import with_sdk_address
from orchestrator.engine.long_jobs import LongJobs
from orchestrator.engine.scorer import tie_break_warnings
from orchestrator.engine.scratch import scratch_folder
from orchestrator.engine.startup.environment import confined_environment
from orchestrator.engine.startup.models import describe_spend, judge_model_without_run
from orchestrator.gateway import with_prices
from orchestrator.search.objective import Objective
from orchestrator.store.database import default_files
from sandbox import KINDS, SandboxError


@dataclass(frozen=True)
class CheckResult:
    """The score of a seed or candidate, and what testing the judge found."""

    task: str
    valid: bool
    outcome: str  # valid, invalid or failed
    score: float | None
    metric: str
    metrics: dict[str, Any]
    feedback: str
    log: str  # what the judge and the candidate printed
    judge_crashed: bool
    seconds: float
    integrity: str  # `sealed`: the judge is out of the candidate's reach; else `shared`
    sandbox: str
    notes: list[str]
    seed_score: float | None  # as task.yaml states it
    best_known: float | None
    past_bound: bool
    warnings: list[str]
    # The rest is measured only in a full check of the seed.
    noise: Noise | None = None
    holdout_score: float | None = None
    broken: list[BrokenCandidate] = field(default_factory=list)
    evaluations_per_hour: float | None = None
    smallest_gain: SmallestGain | None = None  # on a noisy task


class _Overrides(SettingsModel):
    imported: ImportOptions = ImportOptions()
    model: ModelConfig | None = None
    judge: JudgeConfig = JudgeConfig()
    budget: BudgetConfig = BudgetConfig()


def check(
    task: str | Path,
    candidate: str | Path | None = None,
    *,
    sandbox: str = "auto",
    quick: bool = False,
    overrides: Sequence[str] = (),
) -> CheckResult:
    """Score the seed as a run would, then test the judge unless `quick`.

    With `candidate`, only score the files in that folder. `overrides` are `imported.KEY=VALUE`, and
    for evaluations that call a model, the settings of `model`, `judge.model` and `budget`.
    """
    document = Document.from_data({})
    for override in overrides:
        document = with_models_spelt_out(document).with_overrides([override])
    options = document.parse(_Overrides)
    loaded = load_task(str(task), Path.cwd(), options.imported)
    score = partial(check_tree, model=options.judge.model or options.model, budget=options.budget)
    if sandbox not in KINDS:
        raise InputError(f"--sandbox: choose from {', '.join(KINDS)}")
    settings = SandboxConfig.model_validate({"kind": sandbox})
    loaded = decide_sealing(loaded, settings, default_files())
    if candidate is None:
        return score(loaded, loaded.seed, sandbox, audit=not quick)
    if not Path(candidate).is_dir():
        raise InputError(f"--candidate: {candidate} is not a folder")
    folder = Path(candidate).resolve()
    # Unlike a Worker, a person may bring carried files, such as those of an export.
    carried = {
        n: File((folder / n).read_bytes()) for n in loaded.spec.carry if (folder / n).is_file()
    }
    checked = loaded.snapshot(folder, Tree({**loaded.seed, **carried}))
    return score(loaded, checked.tree, sandbox, checked.notes, checked.violation)


def check_tree(
    task: Task,
    tree: Tree,
    sandbox: str,
    notes: tuple[str, ...] = (),
    violation: str | None = None,
    *,
    audit: bool = False,
    model: ModelConfig | None = None,
    budget: BudgetConfig | None = None,
) -> CheckResult:
    """Score `tree` once, and with `audit` test the judge too.

    A `violation` of the edit rules makes the tree invalid without running the judge.
    """

    async def measure(provider: ModelProvider | None = None) -> CheckResult:
        with scratch_folder() as scratch:
            hidden = judge_paths(task.folder) if task.folder else []
            hidden += default_files()
            settings = SandboxConfig.model_validate({"kind": sandbox})
            environment = await confined_environment(settings, task, scratch, hidden)
            if violation:
                evaluation = Evaluation("invalid", feedback=violation)
            else:
                evaluator = Evaluator(task, environment, model=provider)
                evaluation = await evaluator.evaluate(tree, seed=secrets.randbits(31))
            if tree is task.seed:
                refuse_missing_package(task, evaluation)
            result = _result(task, evaluation, environment.backend.name, notes)
            if not audit or evaluation.judge_crashed:
                return result
            with LongJobs().track("measuring the noise and testing the judge; --quick skips both"):
                found = await JudgeAudit(task, environment, provider).run(evaluation)
            return replace(
                result,
                warnings=result.warnings
                + found.warnings
                + await profile_warnings(task, environment),
                noise=found.noise,
                holdout_score=found.holdout_score,
                broken=found.broken,
                evaluations_per_hour=found.evaluations_per_hour,
                smallest_gain=found.smallest_gain,
            )

    async def measure_with_model() -> CheckResult:
        assert model is not None
        priced, limits = with_prices(with_sdk_address(model)), budget or BudgetConfig()
        async with judge_model_without_run(priced, task.spec.evaluator, limits) as (own, gateway):
            result = await measure(own)
        return replace(result, notes=[*result.notes, describe_spend(priced, gateway)])

    return block_on(measure_with_model if model and task.spec.evaluator.model_access else measure)


def _result(
    task: Task, evaluation: Evaluation, backend: str, notes: tuple[str, ...]
) -> CheckResult:
    if evaluation.status == "error":
        raise SandboxError(evaluation.log or evaluation.feedback)
    spec, warnings = (
        task.spec,
        import_warnings(task) + score_warnings(task, evaluation) + focus_warnings(task),
    )
    warnings += tie_break_warnings(task, evaluation)
    past_bound = Objective.of(spec).is_past_bound(evaluation.score)
    if past_bound:
        warnings.append(
            f"The score is past the task's bound of {spec.bound:.10g}, so a run would hold it for "
            "review. Suspect the judge or the bound."
        )
    if backend == "none":
        warnings.append("Without a sandbox, a candidate can read private/ and forge its score.")
    return CheckResult(
        task=spec.name,
        valid=evaluation.status == "valid",
        outcome=evaluation.status,
        score=evaluation.score,
        metric=spec.metric,
        metrics=evaluation.metrics,
        feedback=evaluation.feedback,
        log=evaluation.log,
        judge_crashed=evaluation.judge_crashed,
        seconds=evaluation.seconds,
        integrity="shared" if backend == "none" else spec.evaluator.integrity,
        sandbox=backend,
        notes=list(notes),
        seed_score=spec.seed_score,
        best_known=spec.best_known.score if spec.best_known else None,
        past_bound=past_bound,
        warnings=warnings,
    )
