"""This module reads an experiment file of Ai2's StateBench as the settings of a plan."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel, Field

from evaluators.statebench.plan import doubling
from evaluators.statebench.trace import TIERS

_FEWEST_ASSIGNMENTS = 3


class _Schedule(BaseModel):
    min: int
    max: int

    def lengths(self) -> list[int]:
        """Return the lengths from the least to the most, doubling."""
        first = max(self.min, _FEWEST_ASSIGNMENTS)
        return doubling(first, max(self.max, first))


class _Condition(BaseModel):
    splits: list[str] | None = None
    num_variables: list[int]
    num_values: int
    extra_assignments: _Schedule


class _Generation(BaseModel):
    families: list[str] = list(TIERS)
    conditions: list[_Condition] = Field(min_length=1)


class _Formatter(BaseModel):
    config: str


class _Dataset(BaseModel):
    seed: int = 0


class _Split(BaseModel):
    samples_per_condition: int
    formatters: list[str] | None = None
    families: list[str] | None = None


class Ai2Experiment(BaseModel):
    """The parts of Ai2's file that say which cases its test split holds."""

    dataset: _Dataset
    splits: dict[str, _Split] = Field(min_length=1)
    generation: _Generation
    formatters: list[_Formatter]

    def plan_settings(self) -> dict[str, Any]:
        name = "test" if "test" in self.splits else next(iter(self.splits))
        split, every = self.splits[name], self.generation.conditions
        conditions = [each for each in every if name in (each.splits or [name])] or every
        lengths = sorted({n for each in conditions for n in each.extra_assignments.lengths()})
        return {
            "forms": split.formatters or [PurePath(each.config).stem for each in self.formatters],
            "tiers": split.families or self.generation.families,
            "variables": [count for each in conditions for count in each.num_variables],
            "assignments": lengths,
            "values": conditions[0].num_values,
            # Ai2 spreads a condition's samples over its lengths.
            "samples": max(1, split.samples_per_condition // len(lengths)),
            "seed": self.dataset.seed,
        }


def is_ai2_experiment(data: Mapping[str, Any]) -> bool:
    return "schema_version" in data and "generation" in data
