"""A sweep's config says which cases to run, on which model, and under what budget."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from evaluators.settings import Count, Document, InputError, SettingsModel, read_document
from evaluators.statebench.ai2 import Ai2Experiment, is_ai2_experiment
from evaluators.statebench.case import Recipe
from evaluators.statebench.plan import Plan, Several, one_of
from orchestrator.config.model import ModelConfig, expand_shorthand
from orchestrator.config.ready import file_or_ready
from orchestrator.config.run import Dollars
from orchestrator.config.sdk_address import with_sdk_address
from orchestrator.gateway import require_prices, with_prices

CONDITIONS = ("history", "harness", "choice")
# What may change in mid-sweep, because it does not change what is measured.
_PACE_SETTINGS = {"budget", "concurrency"}
_MODEL_ACCESS_SETTINGS = {"base_url", "base_url_from", "api_key_env", "headers", "prices"}


class SweepBudget(SettingsModel):
    """The most that a sweep may spend. At least one limit must be set."""

    tokens: Count | None = None
    usd: Dollars | None = None


class SweepConfig(Plan):
    """A StateBench experiment file: the plan of cases, and how the model is run on them."""

    model: ModelConfig | None = None
    budget: SweepBudget = SweepBudget()
    conditions: Several[Annotated[str, AfterValidator(one_of(CONDITIONS, {}))]] = CONDITIONS[:2]
    stretch: Count = 6
    concurrency: Annotated[Count, Field(le=256)] = 4

    def work(self) -> Iterator[tuple[Recipe, str]]:
        """Yield each case's recipe with each condition, in the order in which they are run."""
        return ((recipe, condition) for recipe in self.recipes() for condition in self.conditions)

    def priced_model(self) -> ModelConfig:
        """Return the model with its prices, or refuse a sweep that has no hard budget to keep."""
        if self.model is None:
            raise InputError("a sweep needs a model: give --model PROVIDER/NAME, or `model:`")
        if self.budget == SweepBudget():
            raise InputError("a sweep needs a budget: give --tokens, budget.tokens or budget.usd")
        model = with_prices(self.model)
        if self.budget.usd is not None:
            require_prices(model)
        return model

    def stored_form(self) -> str:
        priced = self.model_copy(update={"model": self.priced_model()})
        return priced.model_dump_json(exclude_none=True)


def read_sweep_config(source: str | Path | None, overrides: Sequence[str]) -> SweepConfig:
    """Read a config from a file, from the name of a ready experiment, or from the defaults."""
    if source is None:
        config = _parse(Document.from_data({}), overrides, Path.cwd())
    else:
        path = file_or_ready(source, "statebench")
        document = read_document(path)
        if is_ai2_experiment(document.data):
            settings = document.parse(Ai2Experiment).plan_settings()
            document = Document.from_data(settings, document.source)
        config = _parse(document, overrides, path.absolute().parent)
    return config.model_copy(update={"model": config.model and with_sdk_address(config.model)})


def stored_sweep_config(config: str, overrides: Sequence[str] = ()) -> SweepConfig:
    return _parse(Document.from_data(json.loads(config)), overrides, Path.cwd())


def continuing(before: SweepConfig, wanted: SweepConfig, *, has_results: bool) -> SweepConfig:
    """Return the config to resume with, or refuse a change that would mix two experiments."""
    old, new = before.priced_model(), wanted.priced_model()
    changed = [
        key for key, value in wanted if value != getattr(before, key) and key not in _PACE_SETTINGS
    ]
    changed = [key for key in changed if key != "model"]
    if has_results:
        differing = (key for key, value in new if value != getattr(old, key))
        changed += [f"model.{key}" for key in differing if key not in _MODEL_ACCESS_SETTINGS]
    if changed:
        raise InputError(
            f"a sweep keeps its {', '.join(changed)}, so that its results are of one experiment; "
            "start another with a new --name"
        )
    if new.prices and old.prices and new.prices.listed_for == old.prices.listed_for is not None:
        new = new.model_copy(update={"prices": old.prices})  # a later price list changes nothing
    return wanted.model_copy(update={"model": new})


def _parse(document: Document, overrides: Sequence[str], folder: Path) -> SweepConfig:
    for override in overrides:
        if isinstance(shorthand := document.data.get("model"), str):
            with suppress(ValueError):  # parsing reports it, with its line
                document = replace(
                    document, data=document.data | {"model": expand_shorthand(shorthand)}
                )
        document = document.with_overrides([override])
        if override.partition("=")[0].strip() in ("model", "model.name"):
            folder = Path.cwd()
    config = document.parse(SweepConfig)
    if (model := config.model) and model.api == "local":
        weights = os.path.normpath(folder / os.path.expanduser(model.name))
        if os.path.exists(weights):
            model = model.model_copy(update={"name": weights})
    return config.model_copy(update={"model": model})
