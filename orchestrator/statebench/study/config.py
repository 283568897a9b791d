"""A study's config says which models to train, on what, and how to score them."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from evaluators.settings import Count, SettingsModel, read_document
from evaluators.statebench.forms import FORMS, MAX_VARIABLES
from evaluators.statebench.plan import Assignments, FormName, Lengths, Several, TierName, one_of
from evaluators.statebench.trace import TIERS
from orchestrator.config.ready import file_or_ready

ARCHITECTURES = ("transformer", "deltanet", "deltanet-negative", "hybrid")


class TrainingRun(NamedTuple):
    """One model of a study."""

    seed: int
    tier: str
    architecture: str


class StudyConfig(SettingsModel):
    """A study file. The defaults are the `small` study."""

    architectures: Several[Annotated[str, AfterValidator(one_of(ARCHITECTURES, {}))]] = (
        ARCHITECTURES
    )
    tiers: Several[TierName] = TIERS
    seeds: Several[Annotated[int, Field(ge=0, lt=2**31)]] = (0, 1, 2)
    variables: Annotated[Count, Field(ge=2, le=MAX_VARIABLES)] = 5
    values: Annotated[Count, Field(ge=2, le=1000)] = 6
    train_forms: Several[FormName] = ("integer-code",)
    train_assignments: Assignments = 24
    train_traces: Count = 10_000
    test_forms: Several[FormName] = ("integer-code", "spreadsheet-cells")
    test_assignments: Lengths = (24, 48, 96, 192, 384)
    test_traces: Count = 100
    layers: Count = 2
    width: Count = 48
    attention_heads: Count = 4
    deltanet_heads: Count = 2
    steps: Count = 1000
    batch: Count = 32
    learning_rate: float = Field(default=0.01, gt=0, le=1)

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.width % (2 * self.attention_heads) or self.width % self.deltanet_heads:
            raise ValueError(
                "`width` must be a multiple of `deltanet_heads` and of twice `attention_heads`"
            )
        if "hybrid" in self.architectures and self.layers < 2:
            raise ValueError("a hybrid needs at least two `layers`")
        for form in (*self.train_forms, *self.test_forms):
            if (most := len(FORMS[form].vocabulary(self.values))) < self.values:
                raise ValueError(f"{form} has only {most} values; lower `values`")
        return self

    def describe(self, form: str) -> str:
        """Return a form's name, and say so if the models do not train on it."""
        return form if form in self.train_forms else f"{form}, not seen in training"

    def runs(self) -> Iterator[TrainingRun]:
        """Yield the models to train by seed, so that a study that stops early is balanced."""
        return map(TrainingRun._make, product(self.seeds, self.tiers, self.architectures))


def read_study_config(source: str, overrides: Sequence[str]) -> StudyConfig:
    """Read a config from a file, or from the name of a ready study."""
    document = read_document(file_or_ready(source, "statebench/studies"))
    return document.with_overrides(overrides).parse(StudyConfig)
