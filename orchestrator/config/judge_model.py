"""Chooses the model that a task's evaluations call, and holds a run to it."""

from evaluators.settings import Document
from evaluators.task_spec import TaskSpec
from orchestrator.config.model import ModelConfig
from orchestrator.config.run import JudgeConfig, RunConfig

_DECIDE_ANSWERS = {"name", "temperature", "reasoning_effort", "extra_body"}


def with_judge_model(config: RunConfig, task: TaskSpec, document: Document) -> RunConfig:
    """Return the settings with `judge.model` filled in, if the task's evaluations call one."""
    if not task.evaluator.model_access:
        return config
    cause = f"the evaluations of {task.name} call a model"
    if (model := config.judge.model or config.model) is None:
        raise document.error("judge.model", f"{cause}; set `model` or `judge.model`")
    if config.budget.tokens is None and config.budget.usd is None:
        raise document.error("budget", f"{cause}, so it needs `budget.tokens` or `budget.usd`")
    return config.model_copy(update={"judge": JudgeConfig(model=model)})


def with_same_judge_model(
    config: RunConfig, before: RunConfig, task: TaskSpec, document: Document
) -> RunConfig:
    """Return a stored run's changed settings, or refuse a judge's model that answers otherwise.

    A judge that shares the run's `model` follows it to a new address, key or price.
    """
    old = before.judge.model
    if old and task.evaluator.model_access:
        if old == before.model == config.judge.model and _answers_alike(config.model, old):
            config = config.model_copy(update={"judge": JudgeConfig(model=config.model)})
        if not _answers_alike(config.judge.model or config.model, old):
            cause = f"a run keeps {old.name} as it is, or its scores could not be compared"
            raise document.error("judge.model", f"{cause}; start a new run for another")
    return with_judge_model(config, task, document)


def _answers_alike(model: ModelConfig | None, other: ModelConfig) -> bool:
    return model is not None and all(
        getattr(model, k) == getattr(other, k) for k in _DECIDE_ANSWERS
    )
