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

    min: float | None = None
    max: float | None = None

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

    metric: MetricName
    direction: Direction


class Stage(SettingsModel):
    """A cheap check that a candidate must pass before the full evaluation."""

    name: str = Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]*$")
    timeout: Duration | None = None  # else the evaluator's
    threshold: float | None = None  # the worst score that passes


class EvaluatorSpec(SettingsModel):
    """The `evaluator` section: the judge, and how it is run."""

    python: TaskPath = "private/judge.py"
    command: tuple[Argument, ...] | None = Field(default=None, min_length=1)
    build: ShellCommands = ()
    build_timeout: Duration = 1800.0
    stages: tuple[Stage, ...] = Field(default=(), max_length=20)
    timeout: Duration = 60.0
    concurrency: Count = 1
    show_output: bool = False
    measure: Measure | None = None  # set only if the judge scores by `candidate.measure`
    noisy: bool = False
    max_repeats: Annotated[Count, Field(le=1000)] = 8
    min_improvement: Margin | None = None
    holdout: bool = False
    submissions: int = Field(default=0, ge=0, le=1000)
    memory: Size = Limits().memory
    processes: Count = Limits().processes
    gpus: int = Field(default=0, ge=0, le=1000)
    judge_gpus: bool = False  # the judge can use the candidate's GPUs too
    pipes: bool = False  # two named pipes join the judge's sandbox to the candidate's
    exclusive: bool = False
    model_access: Literal["judge", "candidate", "both"] | None = None  # who may call a model
    model_tokens: Count = 100_000  # for the calls of one evaluation
    # `shared`: the code that decides the score runs in one sandbox with the candidate.
    integrity: Literal["sealed", "shared"] = "sealed"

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

    score: float = Field(allow_inf_nan=False)
    source: str = Field(min_length=1, max_length=1000)


class SeedSource(SettingsModel):
    """Where in a git repository the seed came from."""

    commit: str
    subfolder: TaskPath | None = None

    @field_validator("commit")
    @classmethod
    def _is_a_hash(cls, commit: str) -> str:
        if not re.fullmatch(r"[0-9a-fA-F]{7,64}", commit):
            raise ValueError(f"expected a hash, as `git rev-parse HEAD` prints, not {commit!r}")
        return commit


class RecordList(SettingsModel):
    """A list of finds in a JSON object, which a merge unites."""

    file: TaskPath
    field: str  # of the object, which holds the list
    key: str  # the field that tells its records apart


class TaskSpec(SettingsModel):
    """The whole of task.yaml."""

    name: str = Field(min_length=1, max_length=100)
    description: str | None = None
    description_file: TaskPath | None = None
    metric: str = Field(default="score", min_length=1, max_length=100)
    direction: Direction
    bound: float | None = Field(default=None, allow_inf_nan=False)
    constraints: dict[MetricName, Constraint] = Field(default_factory=dict, max_length=20)
    tie_breaks: tuple[TieBreak, ...] = Field(default=(), max_length=5)  # the first counts most
    seed_score: float | None = Field(default=None, allow_inf_nan=False)
    best_known: BestKnown | None = None
    source: SeedSource | None = None
    editable: tuple[Pattern, ...] = Field(default=("*",), min_length=1)
    evolve_blocks: bool = False  # a file with EVOLVE-BLOCK markers may change only between them
    ignore: tuple[Pattern, ...] = ()
    carry: tuple[TaskPath, ...] = Field(default=(), max_length=MAX_OUTPUTS)
    commands: dict[CommandName, ShellCommands] = Field(default_factory=dict, max_length=20)
    unite: tuple[RecordList, ...] = ()
    focus: Annotated[tuple[Pattern, ...], BeforeValidator(as_list)] = ()  # shown first, in order
    profile: ShellCommand | None = None  # run on each new best; agents see its output
    environment: EnvironmentSpec = EnvironmentSpec()
    setup: ShellCommands = ()
    setup_timeout: Duration = 7200.0
    checks: ShellCommands = ()  # public: a runbook runs them in the Worker's sandbox
    import_path: ImportPath | None = None  # where the judge finds a candidate's Python modules
    evaluator: EvaluatorSpec = EvaluatorSpec()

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
