"""These models define and check the `evaluator` section of task.yaml."""

import posixpath
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from evaluators.settings import Count, Duration, SettingsModel, Size
from evaluators.task_fields import (
    Argument,
    Measure,
    ShellCommands,
    TaskPath,
)
from sandbox.base import MIB, Limits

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
