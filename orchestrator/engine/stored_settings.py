"""Converts a run's spec to and from its stored form, and freezes prices into it."""

from dataclasses import replace

import structlog

from orchestrator.config.load import RunSpec
from orchestrator.config.model import ModelConfig
from orchestrator.config.run import BudgetConfig, RunConfig
from orchestrator.config.sdk_address import with_sdk_address
from orchestrator.errors import InputError
from orchestrator.gateway import require_prices, with_prices
from orchestrator.store.run.history import History, StoredSettings

log = structlog.get_logger()


def stored_form(run_spec: RunSpec) -> StoredSettings:
    task = run_spec.task
    return StoredSettings(run_spec.config_json, task.files, run_spec.prompts, task.judge_version)


def stored_run_spec(history: History) -> RunSpec:
    stored = history.settings()
    run_spec = RunSpec.from_stored(stored.config, stored.task, stored.prompts)
    return replace(run_spec, task=run_spec.task.as_of(stored.judge_version))


def priced_config(run_spec: RunSpec) -> RunConfig:
    """Return the settings with their models' prices.

    A ready configuration's dollar limit is dropped if the user has chosen a model without prices.
    """
    config = run_spec.config.with_models(lambda _, model: with_prices(model))
    if run_spec.has_default_usd and (unlimited := _without_unpriced_usd(config)) != config:
        log.warning("budget.usd does not apply, since a model has no prices; give model.prices")
        return unlimited
    return config


def comparable_config(config: RunConfig) -> RunConfig:
    """Return the settings without what was looked up, which a later price list may change."""
    config = config.with_models(lambda _, model: with_prices(with_sdk_address(model)))
    return _without_unpriced_usd(config).with_models(lambda _, model: _as_given(model))


def _as_given(model: ModelConfig) -> ModelConfig:
    own_prices = None if model.prices and model.prices.listed_for else model.prices
    return model.model_copy(update={"prices": own_prices, "base_url_from": None})


def _without_unpriced_usd(config: RunConfig) -> RunConfig:
    if config.budget.tokens is None or all(model.prices for model in config.models):
        return config
    return config.model_copy(update={"budget": config.budget.model_copy(update={"usd": None})})


def with_frozen_prices(run_spec: RunSpec) -> RunSpec:
    """Write today's prices into the settings, so that a later price list cannot change them.

    A dollar budget that could not be kept, or could never be reached, is refused.
    """
    config = priced_config(run_spec)
    if (usd := config.budget.usd) is not None:
        prices = [require_prices(model) for model in config.models]
        if config.budget == BudgetConfig(usd=usd) and not any(p.input or p.output for p in prices):
            raise InputError("budget.usd cannot end a run that costs nothing; add budget.tokens")
    return replace(run_spec, config=config)
