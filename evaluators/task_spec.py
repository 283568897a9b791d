"""These models define and check the settings in task.yaml."""

import re
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from evaluators.environment.spec import EnvironmentSpec
from evaluators.evaluator_spec import EvaluatorSpec, Margin
from evaluators.files.outputs import MAX_OUTPUTS
from evaluators.settings import Duration, SettingsModel
from evaluators.task_fields import (
    CommandName,
    Direction,
    ImportPath,
    MetricName,
    Pattern,
    ShellCommand,
    ShellCommands,
    TaskPath,
    as_list,
)

_TIE_ON_NOISY_TASK = 0.01  # of the score


class Constraint(SettingsModel):
    """The values that one of the judge's metrics may have, both ends included."""

    min: float | None = Field(
        default=None, description="The lowest value that the metric may have."
    )
    max: float | None = Field(
        default=None, description="The highest value that the metric may have."
    )

    @model_validator(mode="before")
    @classmethod
    def _names_its_bound(cls, value: object) -> object:
        if not isinstance(value, dict) or all(each is None for each in value.values()):
            raise ValueError("give min, max or both, as in {max: 512}")
        return value

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so no candidate could be valid")
        return self

    def allows(self, value: float) -> bool:
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)

    def describe(self) -> str:
        """Return the bounds in words, such as `at most 512`."""
        ends = {"at least": self.min, "at most": self.max}
        return " and ".join(f"{word} {end:.15g}" for word, end in ends.items() if end is not None)


class TieBreak(SettingsModel):
    """One of the judge's metrics, which decides between candidates with the same score."""

    metric: MetricName = Field(description="The name of one of the judge's metrics.")
    direction: Direction = Field(description="Whether a lower or a higher value wins the tie.")


class BestKnown(SettingsModel):
    """The best score known for the task, and where it comes from."""

    score: float = Field(allow_inf_nan=False, description="The best score that is known.")
    source: str = Field(min_length=1, max_length=1000, description="Where that score comes from.")


class SeedSource(SettingsModel):
    """Where in a git repository the seed came from."""

    commit: str = Field(description="The commit's hash, as `git rev-parse HEAD` prints it.")
    subfolder: TaskPath | None = Field(
        default=None,
        description="The folder of the repository that the seed holds. The default is the whole "
        "repository.",
    )

    @field_validator("commit")
    @classmethod
    def _is_a_hash(cls, commit: str) -> str:
        if not re.fullmatch(r"[0-9a-fA-F]{7,64}", commit):
            raise ValueError(f"expected a hash, as `git rev-parse HEAD` prints, not {commit!r}")
        return commit


class RecordList(SettingsModel):
    """A list of finds in a JSON object, which a merge unites."""

    file: TaskPath = Field(description="The JSON file that holds the list.")
    field: str = Field(description="The field of the file's object that holds the list.")
    key: str = Field(description="The field that tells the list's records apart.")
    accepted: str | None = Field(
        default=None,
        description="The metric in which the judge lists the keys of the records that it accepted. "
        "A merge then prefers an accepted record to a rejected one with the same key.",
    )


class TaskSpec(SettingsModel):
    """The whole of task.yaml."""

    name: str = Field(min_length=1, max_length=100, description="The task's name.")
    description: str | None = Field(
        default=None,
        description="The goal, as agents read it. A task needs either this or `description_file`.",
    )
    description_file: TaskPath | None = Field(
        default=None,
        description="A file that holds the description. It is in the task's folder, outside "
        "`private/`.",
    )
    metric: str = Field(
        default="score",
        min_length=1,
        max_length=100,
        description="What the score is called, such as `seconds`.",
    )
    direction: Direction = Field(description="Whether a lower or a higher score is better.")
    bound: float | None = Field(
        default=None,
        allow_inf_nan=False,
        description="The best score that is possible. A better score is held until you approve or "
        "disqualify its candidate.",
    )
    constraints: dict[MetricName, Constraint] = Field(
        default_factory=dict,
        max_length=20,
        description="Bounds on the judge's metrics, by each metric's name. A candidate outside a "
        "bound is invalid.",
    )
    tie_breaks: tuple[TieBreak, ...] = Field(
        default=(),
        max_length=5,
        description="Metrics that decide between equal scores. The first one on which two "
        "candidates differ decides.",
    )
    seed_score: float | None = Field(
        default=None,
        allow_inf_nan=False,
        description="What the seed typically scores. `sla tasks` lists it, and `sla check` "
        "compares it with the measured score.",
    )
    best_known: BestKnown | None = Field(
        default=None,
        description="The record for this task. `sla tasks` lists it, and `sla check` compares it "
        "with the measured score.",
    )
    source: SeedSource | None = Field(
        default=None,
        description="Where in a git repository the seed came from. `sla export --onto` starts its "
        "branch there.",
    )
    editable: tuple[Pattern, ...] = Field(
        default=("*",),
        min_length=1,
        description="Gitignore patterns for the files that Workers may add, change or delete.",
    )
    evolve_blocks: bool = Field(
        default=False,
        description="Whether a file of the seed that has `EVOLVE-BLOCK-START` and "
        "`EVOLVE-BLOCK-END` comment lines may change only between them.",
    )
    ignore: tuple[Pattern, ...] = Field(
        default=(),
        description="Gitignore patterns for files that are never part of a candidate, such as "
        "`target/`.",
    )
    carry: tuple[TaskPath, ...] = Field(
        default=(),
        max_length=MAX_OUTPUTS,
        description="The names of the judge's output `files` that a candidate hands on to its "
        "descendants.",
    )
    commands: dict[CommandName, ShellCommands] = Field(
        default_factory=dict,
        max_length=20,
        description="Shell commands by name, which the judge finds in `candidate.commands`. "
        "`{{name}}` stands for a command in the description, `setup`, `checks`, `profile` and "
        "`evaluator.build`.",
    )
    unite: tuple[RecordList, ...] = Field(
        default=(),
        description="JSON lists in which each record counts by itself. A merge keeps the records "
        "of both sides.",
    )
    focus: Annotated[tuple[Pattern, ...], BeforeValidator(as_list)] = Field(
        default=(),
        description="Gitignore patterns for the files that contexts show first, in this order.",
    )
    profile: ShellCommand | None = Field(
        default=None,
        description="A shell command that profiles each new best, and is not timed. The Advisor "
        "and the Workers see its output.",
    )
    environment: EnvironmentSpec = Field(
        default=EnvironmentSpec(),
        description="The software that the Workers, the candidates and the judge have in their "
        "sandboxes.",
    )
    setup: ShellCommands = Field(
        default=(), description="Shell commands that run once on the seed, with a network."
    )
    setup_timeout: Duration = Field(
        default=7200.0, description="The time limit of all the `setup` commands together."
    )
    checks: ShellCommands = Field(
        default=(),
        description="Public checks, which are shell commands that exit with a status other than 0 "
        "on failure. A runbook runs them in the Worker's workspace. They decide no score.",
    )
    import_path: ImportPath | None = Field(
        default=None,
        description="The candidate's folders that hold its Python modules, such as `[src]`. They "
        "come first on a Worker's `PYTHONPATH`. The default is `.` with `environment.python`, and "
        "otherwise none.",
    )
    evaluator: EvaluatorSpec = Field(
        default=EvaluatorSpec(), description="These settings name the judge, and say how it is run."
    )

    @property
    def python_path(self) -> tuple[str, ...]:
        """The candidate's folders that come first on a Worker's PYTHONPATH.

        An interpreter of the user's may have the same library installed, and `candidate.call`
        puts the candidate before that.
        """
        if self.import_path is None:
            return (".",) if self.environment.python else ()
        return self.import_path

    @property
    def deciding_metrics(self) -> tuple[str, ...]:
        """The metrics that the constraints and the tie-breaks name."""
        return tuple(dict.fromkeys([*self.constraints, *(tie.metric for tie in self.tie_breaks)]))

    @property
    def min_improvement(self) -> Margin | None:
        """The least gain that wins a duel. Noisy scores that differ by less than it are tied."""
        if self.evaluator.min_improvement is None and self.tie_breaks and self.evaluator.noisy:
            return Margin(amount=_TIE_ON_NOISY_TASK, relative=True)
        return self.evaluator.min_improvement

    @field_validator("tie_breaks")
    @classmethod
    def _tie_breaks_can_decide(
        cls, tie_breaks: tuple[TieBreak, ...], info: ValidationInfo
    ) -> tuple[TieBreak, ...]:
        names = [each.metric for each in tie_breaks]
        for name in names:
            if name == info.data.get("metric"):
                raise ValueError(f"{name!r} is the score itself; name one of the judge's metrics")
            if names.count(name) > 1:
                raise ValueError(f"{name!r} is named twice")
        return tie_breaks

    @field_validator("description_file")
    @classmethod
    def _description_is_not_private(cls, path: str | None) -> str | None:
        if path and path.startswith("private/"):
            raise ValueError("agents read the description, so it cannot be in private/")
        return path

    @model_validator(mode="after")
    def _setup_timeout_is_for_a_setup(self) -> Self:
        if "setup_timeout" in self.model_fields_set and not self.setup:
            raise ValueError("`setup_timeout` applies only with `setup`")
        return self

    @model_validator(mode="after")
    def _has_one_description(self) -> Self:
        if (self.description is None) == (self.description_file is None):
            raise ValueError("give either description or description_file, to state the goal")
        return self
