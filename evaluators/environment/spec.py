"""These models define and check the `environment` section of task.yaml."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from evaluators.settings import SettingsModel
from evaluators.task_fields import ImageName, MachinePath, Requirement, TaskPath, Variables, Workdir


class ScoringImage(SettingsModel):
    """The `environment.scoring` section: another image, in which candidates are scored."""

    dockerfile: TaskPath = Field(
        description="The Dockerfile of the scoring image. It needs a folder of its own, as in "
        "`scoring/Dockerfile`."
    )
    workdir: Workdir | None = Field(
        default=None,
        description="The path of the workspace in the scoring image. The default is "
        "`environment.workdir`.",
    )

    @field_validator("dockerfile")
    @classmethod
    def _has_a_folder(cls, path: str) -> str:
        if "/" not in path:
            raise ValueError(f"give it a folder of its own, such as scoring/{path}")
        return path


class EnvironmentSpec(SettingsModel):
    """The `environment` section: the software that the task's sandboxes have."""

    requirements: tuple[Requirement, ...] = Field(
        default=(), description="The Python packages to install, such as `[numpy==2.2.6]`."
    )
    image: ImageName | None = Field(
        default=None,
        description="The name of a Docker image for every sandbox. The task then needs Docker.",
    )
    dockerfile: TaskPath | None = Field(
        default=None,
        description="A Dockerfile outside `private/`, in place of `image`. The task then needs "
        "Docker.",
    )
    workdir: Workdir | None = Field(
        default=None,
        description="The path in the image at which every sandbox has its workspace, such as "
        "`/app`. `sla` then adds a layer with its own Python to the image, and refuses "
        "`requirements`.",
    )
    cpus: float | None = Field(
        default=None,
        ge=0.01,
        description="The number of CPUs for each sandbox, unless the run sets `sandbox.cpus`. The "
        "task then needs Docker.",
    )
    python: MachinePath | None = Field(
        default=None,
        description="The path of an existing Python interpreter, which is used as it is, in place "
        "of `requirements`.",
    )
    read: tuple[MachinePath, ...] = Field(
        default=(),
        max_length=100,
        description="Files and folders on this machine that every sandbox can read. They are "
        "never stored.",
    )
    env: Variables = Field(
        default_factory=dict,
        description="Environment variables for every sandbox. A value may use `$PATH`, `$HOME`, "
        "`$TMPDIR`, `$SLA_PUBLIC` and the variable's own earlier value, which are all the "
        "sandbox's.",
    )
    scoring: ScoringImage | None = Field(
        default=None,
        description="Another image, in which candidates are scored. It needs `workdir`.",
    )
    git: bool = Field(
        default=False,
        description="Whether setup, builds and candidates run in a git repository whose one "
        "commit holds their files.",
    )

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
