"""Converts a run's spec to and from its stored form, and freezes prices into it."""

from dataclasses import replace

from orchestrator.config.load import RunSpec
from orchestrator.config.run import BudgetConfig, RunConfig
from orchestrator.errors import InputError
from orchestrator.gateway import require_prices, with_prices
from orchestrator.store.run.history import History, StoredSettings


def stored_form(run_spec: RunSpec) -> StoredSettings:
    task = run_spec.task
    return StoredSettings(run_spec.config_json, task.files, run_spec.prompts, task.judge_version)


def stored_run_spec(history: History) -> RunSpec:
    stored = history.settings()
    run_spec = RunSpec.from_stored(stored.config, stored.task, stored.prompts)
    return replace(run_spec, task=run_spec.task.as_of(stored.judge_version))


def config_with_frozen_prices(config: RunConfig) -> RunConfig:
    return config.with_models(lambda _, model: with_prices(model))


def with_frozen_prices(run_spec: RunSpec) -> RunSpec:
    """Write today's prices into the settings, so that a later price list cannot change them.

    A dollar budget that could not be kept, or could never be reached, is refused.
    """
    config = config_with_frozen_prices(run_spec.config)
    if (usd := config.budget.usd) is not None:
        prices = [require_prices(model) for model in config.models]
        if config.budget == BudgetConfig(usd=usd) and not any(p.input or p.output for p in prices):
            raise InputError("budget.usd cannot end a run that costs nothing; add budget.tokens")
    return replace(run_spec, config=config)
