"""This module keeps a study's results in a folder, and averages them over the seeds."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from pydantic import TypeAdapter, ValidationError

from orchestrator.errors import InputError
from orchestrator.statebench.study.config import StudyConfig, TrainingRun

# These only choose which models are trained, so a study can go on with more of each.
_SELECTION = {"architectures", "tiers", "seeds"}


@dataclass(frozen=True)
class StudyScore:
    """A model's accuracy on the final states of traces of one form and length."""

    form: str
    assignments: int
    whole_state: float
    per_variable: float


@dataclass(frozen=True)
class ModelResult:
    """One trained model's scores."""

    seed: int
    tier: str
    architecture: str
    device: str
    parameters: int
    loss: float | None  # JSON has null for a loss that diverged
    cpu_seconds: float
    scores: list[StudyScore]

    @property
    def run(self) -> TrainingRun:
        return TrainingRun(self.seed, self.tier, self.architecture)


@dataclass(frozen=True)
class StudyResults:
    """A study's settings, and the models that have been trained with them."""

    config: StudyConfig
    models: list[ModelResult]


@dataclass(frozen=True)
class SeedAverage:
    """Whole-state accuracy over the seeds: its mean, lowest and highest."""

    mean: float
    low: float
    high: float


_RESULTS = TypeAdapter(StudyResults)


def averages(models: Iterable[ModelResult]) -> dict[tuple[str, str, str, int], SeedAverage]:
    """Return accuracy by form, tier, architecture and length."""
    found = defaultdict(list)
    for model in models:
        for score in model.scores:
            key = score.form, model.tier, model.architecture, score.assignments
            found[key].append(score.whole_state)
    return {key: SeedAverage(fmean(each), min(each), max(each)) for key, each in found.items()}


def read_results(file: Path, config: StudyConfig) -> list[ModelResult]:
    """Return the results in a file, if any. Refuse those of other settings."""
    if not file.exists():
        return []
    try:
        stored = _RESULTS.validate_json(file.read_bytes())
    except ValidationError:
        raise InputError(f"{file} does not hold a study's results; give another --output") from None
    before = dict(stored.config)
    if changed := [key for key, value in config if key not in _SELECTION and value != before[key]]:
        raise InputError(
            f"{file} holds a study with other {', '.join(changed)}; give another --output"
        )
    return stored.models


def write_results(file: Path, results: StudyResults) -> None:
    partial = file.with_suffix(".partial")
    partial.write_bytes(_RESULTS.dump_json(results, indent=1))
    partial.replace(file)
