"""These models define and check the `environment` section of task.yaml."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from evaluators.settings import SettingsModel
from evaluators.task_fields import ImageName, MachinePath, Requirement, TaskPath, Variables, Workdir


class ScoringImage(SettingsModel):
    """The `environment.scoring` section: another image, in which candidates are scored."""

    dockerfile: TaskPath
    workdir: Workdir | None = None

    @field_validator("dockerfile")
    @classmethod
    def _has_a_folder(cls, path: str) -> str:
        if "/" not in path:
            raise ValueError(f"give it a folder of its own, such as scoring/{path}")
        return path


class EnvironmentSpec(SettingsModel):
    """The `environment` section: the software that the task's sandboxes have."""

    requirements: tuple[Requirement, ...] = ()
    image: ImageName | None = None
    dockerfile: TaskPath | None = None
    workdir: Workdir | None = None
    cpus: float | None = Field(default=None, ge=0.01)
    python: MachinePath | None = None
    read: tuple[MachinePath, ...] = Field(default=(), max_length=100)
    env: Variables = Field(default_factory=dict)
    scoring: ScoringImage | None = None
    git: bool = False  # whether the workspaces of setup, builds and candidates are repositories

    @property
    def dockerfiles(self) -> dict[str, str]:
        """The path of each Dockerfile, by its key in task.yaml."""
        scoring = self.scoring.dockerfile if self.scoring else None
        paths = {
            "environment.dockerfile": self.dockerfile,
            "environment.scoring.dockerfile": scoring,
        }
        return {key: path for key, path in paths.items() if path}

    @model_validator(mode="after")
    def _has_one_python(self) -> Self:
        if self.python and self.requirements:
            raise ValueError(
                "`python` is used as it is: install the requirements there, or leave `python` out"
            )
        if self.python and (self.image or self.dockerfile):
            raise ValueError("an image has its own Python, so leave `python` out")
        return self

    @model_validator(mode="after")
    def _has_one_image(self) -> Self:
        if self.image and self.dockerfile:
            raise ValueError("give image or dockerfile, not both")
        return self

    @model_validator(mode="after")
    def _workdir_is_in_a_finished_image(self) -> Self:
        if self.workdir and not (self.image or self.dockerfile):
            raise ValueError("`workdir` is a folder in an image, so needs `image` or `dockerfile`")
        if self.workdir and self.requirements:
            raise ValueError("with `workdir`, install the requirements in the image")
        if self.scoring and not self.workdir:
            raise ValueError("`scoring` applies only to an image with a `workdir`")
        return self
