"""Runs an experiment: variants and repeats under one total budget."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from orchestrator.api.experiments.budget import Shortfall, funded
from orchestrator.api.experiments.variants import RunCreator, Variants
from orchestrator.api.run_process import RunProcessPool
from orchestrator.config.experiment import ExperimentConfig, read_experiment
from orchestrator.store.database import Database
from orchestrator.store.experiments import ExperimentSpend, spend_of_members


@dataclass(frozen=True)
class ExperimentRun:
    """The status of one run of an experiment."""

    run: str
    variant: str
    repeat: int
    status: str  # waiting, running, paused or finished
    stop_reason: str | None
    stop_detail: str | None
    tokens: int  # its own spend, without what it inherited


@dataclass(frozen=True)
class ExperimentStatus:
    """The status and spend of an experiment and of each of its runs."""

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
    """Start the experiment, or resume it. `overrides` change the file's own keys."""
    config, document, folder = read_experiment(file, overrides)
    with closing(Database(db, create=config.fork_from is None)) as database:
        RunCreator(database, config, document, Variants(config, document, folder)).create_missing()
        location = str(database.file or database.url.render_as_string(hide_password=False))
        with RunProcessPool(location) as pool:
            _launch_runs(database, config, pool)
        return _status(config, _members(database, config), pool.failures)


def _launch_runs(database: Database, config: ExperimentConfig, pool: RunProcessPool) -> None:
    """Launch each funded run once, `parallel` at a time.

    A run that pauses keeps its part of the total, and the others go on.
    """
    while not pool.stopping:
        members = _members(database, config)
        paid, _ = funded(members, config.budget.limits)
        # A run may be live elsewhere, or still be closing after a kill of this experiment.
        live = pool.live | {member.run for member in members if member.status == "running"}
        due = [member.run for member in paid if member.run not in live | pool.launched]
        if due and len(live) < config.parallel:
            pool.launch(due[0])
        elif live:
            pool.wait()
        else:
            return


def _members(database: Database, config: ExperimentConfig) -> list[ExperimentSpend]:
    with database.reading() as connection:
        return spend_of_members(connection, config.name)


def _status(
    config: ExperimentConfig, members: Sequence[ExperimentSpend], failures: dict[str, str]
) -> ExperimentStatus:
    unfinished, shortfall = funded(members, config.budget.limits)
    priced = all(member.priced for member in members)
    runs = [
        ExperimentRun(
            m.run,
            m.variant,
            m.repeat,
            m.status,
            m.stop_reason,
            failures.get(m.run, m.stop_detail),
            int(m.spent["tokens"]),
        )
        for m in members
    ]
    return ExperimentStatus(
        config.name,
        "paused" if unfinished else "finished",
        shortfall.unit if shortfall else None,
        _describe_shortfall(shortfall) if shortfall else None,
        sum(run.tokens for run in runs),
        sum(member.spent["usd"] for member in members) if priced else None,
        config.budget.limits,
        runs,
    )


def _describe_shortfall(shortfall: Shortfall) -> str:
    repeat, key = f"repeat {shortfall.repeat}", f"budget.{shortfall.unit}"
    if math.isinf(shortfall.total):
        return f"a run of {repeat} has no {key} of its own, so the total could not be kept"
    places = 2 if shortfall.unit == "usd" else 0
    needed = math.ceil(shortfall.total * 10**places) / 10**places
    return f"{repeat} does not fit in the total; raise {key} to {needed:,.{places}f} to run it"
