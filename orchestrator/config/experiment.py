"""This module defines and reads the file that describes an experiment."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from evaluators.settings import Count, Document, SettingsModel, read_document
from orchestrator.config.ready import file_or_ready
from orchestrator.config.run import Dollars

MOST_RUNS = 1000
_LONGEST_NAME = 80  # two of them and a number make a run's name


def _checked_name(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise ValueError(f"a name has 1 to {_LONGEST_NAME} printable characters")
    return name


def _file_or_settings(config: object) -> object:
    if not isinstance(config, str | dict | None):
        raise ValueError("expected a run's file, a ready configuration's name, or its settings")
    return config


Name = Annotated[str, AfterValidator(_checked_name)]
Changes = Annotated[dict[str, Any], BeforeValidator(lambda given: {} if given is None else given)]


class SpendLimit(SettingsModel):
    """A limit in tokens and dollars, for a whole experiment or for each of its runs."""

    tokens: Count | None = Field(default=None, description="The limit in tokens.")
    usd: Dollars | None = Field(default=None, description="The limit in US dollars.")

    @property
    def limits(self) -> dict[str, float]:
        return self.model_dump(exclude_none=True)


class ForkPoint(SettingsModel):
    """The run, and the point in it, from which an experiment's runs are forked."""

    run: str = Field(
        description="The run to fork. Without `epoch` or `tokens`, it is forked as it stands when "
        "the experiment begins."
    )
    epoch: int | None = Field(
        default=None, ge=0, description="The forks keep this many of the run's epochs."
    )
    tokens: Count | None = Field(
        default=None,
        description="The forks keep what the run had done when it had spent this many tokens.",
    )

    @model_validator(mode="after")
    def _one_point(self) -> Self:
        if self.epoch is not None and self.tokens is not None:
            raise ValueError("give `epoch` or `tokens`, not both")
        return self


class ExperimentConfig(SettingsModel):
    """An experiment: variants of one configuration or fork point, each run `repeats` times."""

    name: Name = Field(
        description="The experiment's name in the database. The default is the file's name "
        "without its ending."
    )
    config: Annotated[str | dict[str, Any] | None, BeforeValidator(_file_or_settings)] = Field(
        default=None,
        description="The settings of runs that start from scratch. Give a file, the name of a "
        "ready configuration, or the settings themselves.",
    )
    fork_from: ForkPoint | None = Field(
        default=None,
        alias="from",
        description="The point in a run from which every run is forked, in place of `config`.",
    )
    changes: Changes = Field(
        default_factory=dict, alias="set", description="Changes to the settings of every variant."
    )
    variants: dict[Name, Changes] = Field(
        min_length=1,
        description="Each variant's name, with its changes to any of a run's settings. Keys may "
        "be dotted or nested, `null` removes a key, and paths are relative to this file. Only "
        "runs from scratch can change `task`.",
    )
    repeats: Count = Field(
        default=1,
        description="How many runs each variant gets. An experiment has at most 1,000 runs in all.",
    )
    parallel: Annotated[Count, Field(le=100)] = Field(
        default=1,
        description="How many runs go on at a time, each in a process of its own. Keep it at 1 if "
        "the judge measures time.",
    )
    budget: SpendLimit = Field(
        default=SpendLimit(),
        description="The total that all the runs may spend, which is required if they call a "
        "model. What forks inherit does not count.",
    )
    each: SpendLimit = Field(
        default=SpendLimit(), description="What one run may spend, beyond what it inherits."
    )

    @property
    def size(self) -> int:
        """The number of runs."""
        return len(self.variants) * self.repeats

    @property
    def basis(self) -> str:
        """The settings that must not change while the experiment lasts, as JSON."""
        fixed = self.model_dump(include={"config", "fork_from", "changes", "each"}, by_alias=True)
        return json.dumps(fixed, sort_keys=True)

    @model_validator(mode="after")
    def _has_one_start(self) -> Self:
        if (self.config is None) == (self.fork_from is None):
            raise ValueError("give either `config`, to start from scratch, or `from`, to fork")
        if self.size > MOST_RUNS:
            raise ValueError(f"`repeats` makes {self.size:,} runs; the limit is {MOST_RUNS:,}")
        return self


def read_experiment(
    source: str | Path, overrides: Sequence[str] = ()
) -> tuple[ExperimentConfig, Document, Path]:
    """Read an experiment from a file, or by the name of a ready one.

    The result is its settings, their document, and the folder that its paths are relative to.
    """
    path = Path(source)
    document = read_document(file_or_ready(source, "experiments")).with_overrides(overrides)
    document = replace(document, data={"name": path.stem, **document.data})
    return document.parse(ExperimentConfig), document, path.absolute().parent


def as_overrides(changes: Mapping[str, Any], within: str = "") -> Iterator[str]:
    """Yield nested changes as `KEY=VALUE`, so that a section changes only the keys it names."""
    for key, value in changes.items():
        if isinstance(value, dict):
            yield from as_overrides(value, f"{within}{key}.")
        else:
            yield f"{within}{key}={json.dumps(value, ensure_ascii=False)}"
