"""These options adjust a task that is read from another tool's folder."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from evaluators.environment.spec import EnvironmentSpec
from evaluators.settings import SettingsModel
from evaluators.task_fields import Direction, MachinePath, TaskPath, as_list

FieldName = Annotated[str, Field(min_length=1, max_length=100)]


class RewardOptions(SettingsModel):
    """The `imported.reward` section: how a Harbor task's reward becomes a score."""

    field: FieldName | None = None
    direction: Direction | None = None
    valid: Annotated[tuple[FieldName, ...], BeforeValidator(as_list)] | None = None


class ImportOptions(SettingsModel):
    """The `imported` section of a run's config."""

    requirements: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()  # besides its own
    integrity: Literal["auto", "sealed", "shared"] = "auto"
    config: TaskPath | None = None  # which of the folder's files holds the tool's settings
    program: TaskPath | None = None  # and which is the seed
    reward: RewardOptions | None = None
    seed: MachinePath | None = None  # files to lay over those of a Harbor task's image
    metric: str | None = None  # which of the evaluator's metrics is the score, if not the tool's
    task: dict[str, Any] = Field(default_factory=dict)  # laid over the task.yaml that is made

    @field_validator("requirements")
    @classmethod
    def _are_packages(cls, requirements: tuple[str, ...]) -> tuple[str, ...]:
        return EnvironmentSpec(requirements=requirements).requirements

    @field_validator("task")
    @classmethod
    def _leaves_the_judge(cls, task: dict[str, Any]) -> dict[str, Any]:
        evaluator = task.get("evaluator")
        for key in ("integrity", "python", "command", "stages"):
            if isinstance(evaluator, dict) and key in evaluator:
                raise ValueError(f"evaluator.{key} follows from the folder, and cannot be set")
        return task
