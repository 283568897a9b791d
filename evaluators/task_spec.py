"""These models define and check the settings in task.yaml."""

import posixpath
import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from evaluators.environment.spec import EnvironmentSpec
from evaluators.files.outputs import MAX_OUTPUTS
from evaluators.settings import Count, Duration, SettingsModel, Size
from evaluators.task_fields import (
    Argument,
    CommandName,
    Direction,
    ImportPath,
    Measure,
    MetricName,
    Pattern,
    ShellCommand,
    ShellCommands,
    TaskPath,
    as_list,
)
from sandbox.base import MIB, Limits

_TIE_ON_NOISY_TASK = 0.01  # of the score
_SECONDS_FOR_A_DUEL, _MOST_QUICK_ROUNDS = 600, 100


class Margin(SettingsModel):
    """An amount in the score's own units, or a share of the score, written as `2%`."""

    amount: float = Field(ge=0, allow_inf_nan=False)
    relative: bool = False

    @model_validator(mode="before")
    @classmethod
    def _as_written(cls, value: object) -> object:
        if isinstance(value, dict):
            return value
        text = str(value).strip()
        try:
            number = float(text.removesuffix("%"))
        except ValueError:
            raise ValueError("expected a number, or a share such as 2%") from None
        return {"amount": number / 100, "relative": True} if "%" in text else {"amount": number}

    def of(self, score: float) -> float:
        """Return the margin around `score`, in the score's units."""
        return self.amount * abs(score) if self.relative else self.amount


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


class Stage(SettingsModel):
    """A cheap check that a candidate must pass before the full evaluation."""

    name: str = Field(
        min_length=1,
        max_length=100,
        pattern=r"^[^\x00-\x1f]*$",
        description="The stage's name, which the judge finds in `candidate.stage`.",
    )
    timeout: Duration | None = Field(
        default=None,
        description="The time limit of this stage. The default is `evaluator.timeout`.",
    )
    threshold: float | None = Field(
        default=None,
        description="The worst score that passes this stage. Without it, any valid result passes.",
    )


class EvaluatorSpec(SettingsModel):
    """The `evaluator` section: the judge, and how it is run."""

    python: TaskPath = Field(
        default="private/judge.py",
        description="The judge, which is a Python file in `private/` that defines "
        "`evaluate(candidate)`.",
    )
    command: tuple[Argument, ...] | None = Field(
        default=None,
        min_length=1,
        description="A judge in any language, in place of `python`. Give the program and its "
        "arguments, as in `[sh, private/judge.sh]`.",
    )
    build: ShellCommands = Field(
        default=(),
        description="Shell commands that build each candidate once. The build is not timed.",
    )
    build_timeout: Duration = Field(
        default=1800.0, description="The time limit of one candidate's build."
    )
    stages: tuple[Stage, ...] = Field(
        default=(),
        max_length=20,
        description="Cheap checks that run in order before the full evaluation. The first stage "
        "that a candidate fails ends its evaluation.",
    )
    timeout: Duration = Field(
        default=60.0,
        description="The time limit of one evaluation after its stages, for the judge and the "
        "candidate together.",
    )
    concurrency: Count = Field(
        default=1,
        description="How many evaluations run at once. Waiting for a turn counts against no "
        "timeout. If the score is a time, keep this at 1 and set `noisy`.",
    )
    show_output: bool = Field(
        default=False,
        description="Whether the candidate's output and tracebacks are added to the feedback that "
        "agents read. Use it only for a task with nothing to hide.",
    )
    measure: Measure | None = Field(
        default=None,
        description="What the judge finds in `candidate.measure`: wall time, processor time or a "
        "count of instructions. Set it only if the judge scores by that. It makes `noisy` true by "
        "default.",
    )
    noisy: bool = Field(
        default=False,
        description="Whether the same candidate can score differently from one evaluation to the "
        "next. If so, a candidate must win a duel to become the best.",
    )
    max_repeats: Annotated[Count, Field(le=1000)] = Field(
        default=8,
        description="The most rounds of a duel on a `noisy` task, apart from later rounds in the "
        "judge's idle time. If you leave it out, quick evaluations that call no model get up to "
        "100 rounds.",
    )
    min_improvement: Margin | None = Field(
        default=None,
        description="The smallest gain that matters on a `noisy` task, in the score's units or as "
        "a share such as `2%`. The default is 0.5% with `measure: instructions`, or else 1% with "
        "`tie_breaks`, or else none.",
    )
    holdout: bool = Field(
        default=False,
        description="Whether each new best is also scored on the holdout split, which no agent "
        "sees.",
    )
    submissions: int = Field(
        default=0,
        ge=0,
        le=1000,
        description="How many times a Worker may ask the judge for a score within a trial.",
    )
    memory: Size = Field(
        default=Limits().memory,
        description="The memory limit of all of a candidate's processes together, which must be "
        "at least 32MiB. The judge and the build get this or the default, whichever is more.",
    )
    processes: Count = Field(
        default=Limits().processes,
        description="The most processes that a candidate may have. The judge and the build get "
        "this or the default, whichever is more.",
    )
    gpus: int = Field(
        default=0, ge=0, le=1000, description="How many NVIDIA GPUs the candidate has to itself."
    )
    judge_gpus: bool = Field(
        default=False, description="Whether the judge can use the candidate's GPUs too."
    )
    pipes: bool = Field(
        default=False,
        description="Whether the judge and the candidate share two named pipes, "
        "`$SLA_TO_CANDIDATE` and `$SLA_FROM_CANDIDATE`, to talk during a `candidate.run`. Opening "
        "a pipe waits for its other end.",
    )
    exclusive: bool = Field(
        default=False,
        description="Whether Workers are suspended while a candidate is timed. It needs "
        "`concurrency: 1`.",
    )
    model_access: Literal["judge", "candidate", "both"] | None = Field(
        default=None,
        description="Who may call a model during an evaluation. By default nobody may.",
    )
    model_tokens: Count = Field(
        default=100_000,
        description="The most tokens that one evaluation may spend, with `model_access`.",
    )
    integrity: Literal["sealed", "shared"] = Field(
        default="sealed",
        description="Write `shared` if the judge lets code in the candidate's sandbox decide the "
        "score. Results are then labelled as scores that a candidate could forge.",
    )

    @model_validator(mode="before")
    @classmethod
    def _measures_are_noisy(cls, settings: object) -> object:
        """Give a measured task the defaults that keep chance from passing for progress."""
        if not isinstance(settings, dict) or not settings.get("measure"):
            return settings
        defaults: dict[str, object] = {"noisy": True}
        if settings["measure"] == "instructions" and settings.get("noisy", True) is True:
            # Code that does the same work can differ by a few instructions in every measurement.
            defaults["min_improvement"] = "0.5%"
        return defaults | settings

    @field_validator("python")
    @classmethod
    def _judge_is_private(cls, path: str) -> str:
        if not path.startswith("private/"):
            raise ValueError("the judge must be in private/, where candidates cannot read it")
        return path

    @field_validator("stages")
    @classmethod
    def _stages_are_distinct(cls, stages: tuple[Stage, ...]) -> tuple[Stage, ...]:
        names = [stage.name for stage in stages]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two stages are named {name!r}")
        return stages

    @model_validator(mode="after")
    def _has_one_judge(self) -> Self:
        if self.command and "python" in self.model_fields_set:
            raise ValueError("give python or command, not both")
        return self

    @model_validator(mode="after")
    def _repeats_are_for_noise(self) -> Self:
        for key in sorted({"max_repeats", "min_improvement"} & self.model_fields_set):
            if not self.noisy:
                raise ValueError(f"`{key}` applies only with `noisy: true`")
        return self

    @model_validator(mode="after")
    def _build_timeout_is_for_a_build(self) -> Self:
        if "build_timeout" in self.model_fields_set and not self.build:
            raise ValueError("`build_timeout` applies only with `build`")
        return self

    @model_validator(mode="after")
    def _model_tokens_are_for_a_model(self) -> Self:
        if "model_tokens" in self.model_fields_set and not self.model_access:
            raise ValueError("`model_tokens` applies only with `model_access`")
        return self

    @model_validator(mode="after")
    def _exclusive_means_alone(self) -> Self:
        if self.exclusive and self.concurrency > 1:
            raise ValueError("`exclusive` times one candidate at a time, so needs `concurrency: 1`")
        return self

    @field_validator("memory")
    @classmethod
    def _memory_holds_python(cls, memory: int) -> int:
        if memory < 32 * MIB:
            raise ValueError(f"{memory:,} bytes cannot hold Python; write a size such as 512MiB")
        return memory

    def most_rounds(self, seconds: float) -> int:
        """Return the most rounds of a duel whose evaluations take that long.

        Unless the task sets `max_repeats`, quick evaluations get more rounds than its default, if
        they cost no tokens.
        """
        if "max_repeats" in self.model_fields_set or self.model_access:
            return self.max_repeats
        affordable = _SECONDS_FOR_A_DUEL / max(2 * seconds, 1)
        return max(self.max_repeats, min(int(affordable), _MOST_QUICK_ROUNDS))

    @property
    def limits(self) -> Limits:
        return Limits(memory=self.memory, processes=self.processes)

    @property
    def generous_limits(self) -> Limits:
        """The limits for builds and the judge: the task's or the defaults, whichever are higher.

        A tight limit is meant for the candidate alone, while a generous one may be needed to build
        and check it too.
        """
        usual = Limits()
        return Limits(
            memory=max(self.memory, usual.memory), processes=max(self.processes, usual.processes)
        )

    @property
    def judge_file(self) -> str | None:
        """The path of the judge's file.

        For a command, it is the program or its interpreter's script, if that is in private/.
        """
        if not self.command:
            return self.python
        paths = map(posixpath.normpath, self.command[:2])
        return next((path for path in paths if path.startswith("private/")), None)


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
