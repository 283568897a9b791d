"""Running variants and repeats under one total budget."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from orchestrator.api.experiments.budget import Shortfall, funded
from orchestrator.api.experiments.variants import Preparation, Variants
from orchestrator.api.run_process import RunProcessPool
from orchestrator.config.experiment import ExperimentConfig, read_experiment
from orchestrator.store.database import Database
from orchestrator.store.experiments import ExperimentSpend, spend_of_members


@dataclass(frozen=True)
class ExperimentRun:
    run: str
    variant: str
    repeat: int
    status: str  # waiting, running, paused or finished
    stop_reason: str | None
    stop_detail: str | None
    tokens: int  # its own spend, without what it inherited


@dataclass(frozen=True)
class ExperimentStatus:
    experiment: str
    status: str  # finished, or paused if a run that the total pays for has not finished
    stop_reason: str | None  # `tokens` or `usd`, if that total cannot pay for every repeat
    stop_detail: str | None
    tokens: int
    usd: float | None  # None if some model has no price
    budget: dict[str, float]
    runs: list[ExperimentRun]


def experiment(
    file: str | Path, *, overrides: Sequence[str] = (), db: str | Path | None = None
) -> ExperimentStatus:
    """Starts the experiment, or goes on with it. `overrides` change the file's own keys."""
    config, document, folder = read_experiment(file, overrides)
    with closing(Database(db, create=config.checkpoint is None)) as database:
        Preparation(database, config, document, Variants(config, document, folder)).make_runs()
        location = str(database.file or database.url.render_as_string(hide_password=False))
        with RunProcessPool(location) as launcher:
            _conduct(database, config, launcher)
        return _status(config, _accounts(database, config), launcher.failures)


def _conduct(database: Database, config: ExperimentConfig, launcher: RunProcessPool) -> None:
    """Gives each run one turn. One that pauses keeps its part of the total, and the rest go on."""
    while not launcher.stopping:
        accounts = _accounts(database, config)
        paid, _ = funded(accounts, config.budget.limits)
        # A run may be live elsewhere, or still be closing after a kill of this experiment.
        live = launcher.live | {account.run for account in accounts if account.status == "running"}
        due = [account.run for account in paid if account.run not in live | launcher.launched]
        if due and len(live) < config.parallel:
            launcher.launch(due[0])
        elif live:
            launcher.wait()
        else:
            return


def _accounts(database: Database, config: ExperimentConfig) -> list[ExperimentSpend]:
    with database.reading() as connection:
        return spend_of_members(connection, config.name)


def _status(
    config: ExperimentConfig, accounts: Sequence[ExperimentSpend], failures: dict[str, str]
) -> ExperimentStatus:
    unfinished, shortfall = funded(accounts, config.budget.limits)
    priced = all(account.priced for account in accounts)
    runs = [
        ExperimentRun(
            a.run,
            a.variant,
            a.repeat,
            a.status,
            a.stop_reason,
            failures.get(a.run, a.stop_detail),
            int(a.spent["tokens"]),
        )
        for a in accounts
    ]
    return ExperimentStatus(
        config.name,
        "paused" if unfinished else "finished",
        shortfall.unit if shortfall else None,
        _in_words(shortfall) if shortfall else None,
        sum(run.tokens for run in runs),
        sum(account.spent["usd"] for account in accounts) if priced else None,
        config.budget.limits,
        runs,
    )


def _in_words(shortfall: Shortfall) -> str:
    repeat, key = f"repeat {shortfall.repeat}", f"budget.{shortfall.unit}"
    if math.isinf(shortfall.total):
        return f"a run of {repeat} has no {key} of its own, so the total could not be kept"
    places = 2 if shortfall.unit == "usd" else 0
    needed = math.ceil(shortfall.total * 10**places) / 10**places
    return f"{repeat} does not fit in the total; raise {key} to {needed:,.{places}f} to run it"
