"""These options adjust a task that is read from another tool's folder."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from evaluators.environment.spec import EnvironmentSpec
from evaluators.settings import SettingsModel
from evaluators.task_fields import Direction, MachinePath, TaskPath, as_list

FieldName = Annotated[str, Field(min_length=1, max_length=100)]


class RewardOptions(SettingsModel):
    """The `imported.reward` section: how a Harbor task's reward becomes a score."""

    field: FieldName | None = Field(
        default=None,
        description="The field of `reward.json` that is the score, such as `timing.median`. The "
        "default is `reward`, or else `score`, or else the only field.",
    )
    direction: Direction | None = Field(
        default=None,
        description="Whether a lower or a higher reward is better. The default is `maximize`.",
    )
    valid: Annotated[tuple[FieldName, ...], BeforeValidator(as_list)] | None = Field(
        default=None,
        description="The fields of `reward.json` that must each be true, or at least 1, for a "
        "candidate to be valid.",
    )


class ImportOptions(SettingsModel):
    """The `imported` section of a run's config."""

    requirements: Annotated[tuple[str, ...], BeforeValidator(as_list)] = Field(
        default=(),
        description="Python packages to add. NumPy and SciPy are installed if the folder mentions "
        "either, and nothing else is. The folder's own packages, including those in `src/`, need "
        "no entry.",
    )
    integrity: Literal["auto", "sealed", "shared"] = Field(
        default="auto",
        description="Whether the other tool's evaluator runs apart from the candidate (`sealed`) "
        "or in the same sandbox (`shared`). With `auto`, the seed is scored to find out whether "
        "sealing works.",
    )
    config: TaskPath | None = Field(
        default=None,
        description="The file in the folder that holds the other tool's settings. By default it "
        "is found by that tool's usual names.",
    )
    program: TaskPath | None = Field(
        default=None,
        description="The file in the folder that is the seed. By default it is found by that "
        "tool's usual names.",
    )
    reward: RewardOptions | None = Field(
        default=None, description="How a Harbor task's reward becomes a score."
    )
    seed: MachinePath | None = Field(
        default=None,
        description="Files to lay over those of a Harbor task's image. Give a folder, a git "
        "bundle or CORAL's text bundle.",
    )
    metric: str | None = Field(
        default=None,
        description="Which of the evaluator's metrics is the score, in place of the other tool's "
        "choice. If lower is better, add `task: {direction: minimize}`.",
    )
    task: dict[str, Any] = Field(
        default_factory=dict,
        description="Any keys of `task.yaml`, which override those that are read from the folder.",
    )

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
