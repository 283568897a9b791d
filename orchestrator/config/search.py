"""The settings that choose among the variants of the search."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from evaluators.settings import Count, CountOrZero, SettingsModel


def read_auto_or_count(value: object) -> object:
    try:
        return value if value == "auto" else TypeAdapter(CountOrZero).validate_python(value)
    except ValueError:
        expected = "expected auto, a number of evaluations, or 0 for none"
        raise ValueError(f"{expected}, not {value!r:.60}") from None


TuningAllowance = Annotated[Literal["auto"] | int, BeforeValidator(read_auto_or_count)]


class SearchConfig(SettingsModel):
    """The `search` section, which chooses among the method's variants."""

    schedule: Literal["barrier", "rolling"] = Field(
        default="barrier",
        description="With `barrier`, the Advisor's next plan waits for every trial of the epoch. "
        "With `rolling`, the Workers go on while the Advisor plans, so no Worker waits.",
    )
    lost_gains: bool = Field(
        default=True,
        description="Whether the Advisor is told of gains that the best lacks, and how to start "
        "from a candidate or port its change. No gains are listed in the `compact` form or with "
        "`evidence: record`.",
    )
    merge: bool | None = Field(
        default=None,
        description="Whether the run tries to merge lost gains into the best. The default is "
        "true, except with `best_of_n`.",
    )
    max_merges: Annotated[Count, Field(le=1000)] | None = Field(
        default=None,
        description="The most merges that are scored in one epoch. The default is `workers.count`.",
    )
    evidence: Literal["summary", "record"] = Field(
        default="summary",
        description="What the Advisor reads. With `record`, an ablation, it gets the raw record "
        "with one page for each epoch, in place of the summary.",
    )
    isolation: bool = Field(
        default=True,
        description="Whether each Worker sees only its own lane. With `false`, an ablation, it "
        "also sees the other Workers' recent trials and diffs.",
    )
    best_of_n: bool = Field(
        default=False,
        description="Whether every trial starts from the same files and the same context, with no "
        "feedback and no merges. This is the control for comparisons, and it needs "
        "`advisor.agent: none`.",
    )
    stall_epochs: Count = Field(
        default=4,
        description="The run pauses after this many epochs in which no trial moved the score or a "
        "metric.",
    )
    tune: TuningAllowance = Field(
        default="auto",
        description="How many evaluations each epoch may spend on tuning marked constants, or `0` "
        "for none. With `auto`, tuning takes as much time as the epoch's trials took.",
    )
    focus: bool = Field(
        default=True,
        description="Whether contexts show the code that bears on the score, and only outline the "
        "rest. With `false`, they show all of a candidate that fits.",
    )
    profile: bool = Field(
        default=True,
        description="Whether the task's `profile` command runs on each new best. The Advisor and "
        "the Workers see its output.",
    )
    reports: int = Field(
        default=3,
        ge=0,
        le=20,
        description="How many of its lane's latest reports a Worker is shown.",
    )
    diffs: bool = Field(
        default=True,
        description="Whether a Worker is shown the diff of its lane's last failed attempt, and "
        "the diff of all that its assignment has kept so far.",
    )
    toolbox: bool = Field(
        default=True,
        description="Whether each lane keeps a folder, `$SLA_TOOLBOX`, for the Workers' own "
        "benchmarks and checks.",
    )
    early_finish: bool = Field(
        default=True,
        description="Whether a Worker may say that its assignment is done, and so give up the "
        "assignment's remaining trials.",
    )
    catch_up: bool = Field(
        default=True,
        description="Whether a lane moves onto the best when the best already contains the lane's "
        "work.",
    )
    apply_ports: bool = Field(
        default=True,
        description="Whether a change that the Advisor asks a Worker to port is applied before "
        "the trial, if it merges cleanly.",
    )

    @property
    def is_merging(self) -> bool:
        return not self.best_of_n if self.merge is None else self.merge

    @property
    def is_tuning(self) -> bool:
        return self.tune != 0 and not self.best_of_n

    @model_validator(mode="after")
    def _samples_are_independent(self) -> Self:
        if self.best_of_n and (self.merge or not self.isolation):
            raise ValueError("`best_of_n` samples independently: no `merge`, no `isolation: false`")
        if self.max_merges and not self.is_merging:
            raise ValueError("`max_merges` applies only with `merge: true`")
        return self
