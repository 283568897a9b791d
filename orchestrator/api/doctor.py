"""Checks a machine and a config. It stores nothing, and spends nothing unless it is asked to."""

import os
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import structlog

from orchestrator.api.seal import decide_sealing
from orchestrator.concurrency import block_on
from orchestrator.config.load import ConfigSource, RunSpec, changed_run_spec, load_run_spec
from orchestrator.config.ready import file_or_ready
from orchestrator.doctor import Diagnosis, examine
from orchestrator.engine.stored_settings import stored_run_spec
from orchestrator.errors import InputError, StorageError
from orchestrator.store.database import Database, default_files
from orchestrator.store.lease import find_run
from orchestrator.store.run.history import History
from orchestrator.store.run.past_spend import PastSpend, SpendReader, latest_spend_on
from sandbox import SandboxError

log = structlog.get_logger()


def diagnose(
    config: ConfigSource | None = None,
    *,
    overrides: Sequence[str] = (),
    db: str | Path | None = None,
    live: bool = False,
) -> Diagnosis:
    """Check the machine and, if `config` or `overrides` is given, those settings too.

    `config` may also name a run in `db`. Settings that cannot be read raise InputError.
    With `live`, each model is called a few times.
    """
    if stored := _stored_run(config, db):
        own_spec, own_past = changed_run_spec(stored[0], overrides), stored[1]
        return block_on(lambda: examine(own_spec, own_past, live=live))
    run_spec = load_run_spec(config or {}, overrides) if config is not None or overrides else None
    if live and not run_spec:
        raise InputError("--live needs a model to call: give a CONFIG, or --task and --model")
    if run_spec:
        with suppress(InputError, SandboxError):  # `examine` meets the error too, and reports it
            task = decide_sealing(run_spec.task, run_spec.config.sandbox, default_files())
            run_spec = replace(run_spec, task=task)
    past = _latest_spend(run_spec, db) if run_spec else None
    return block_on(lambda: examine(run_spec, past, live=live))


def _stored_run(
    config: ConfigSource | None, db: str | Path | None
) -> tuple[RunSpec, PastSpend] | None:
    """Return the settings and the spend of the run with this name, unless a config has it too."""
    if not isinstance(config, str) or os.path.isfile(config):
        return None
    if os.path.isfile(file_or_ready(config)):
        _warn_of_hidden_run(config, db)
        return None
    with suppress(InputError), closing(Database(db)) as database, database.reading() as connection:
        scope = connection, database.content, find_run(connection, config).id
        return stored_run_spec(History(*scope)), SpendReader(*scope).past_spend()
    return None


def _warn_of_hidden_run(name: str, db: str | Path | None) -> None:
    """Warn if a run has a ready configuration's name. The check itself needs no database."""
    with (
        suppress(InputError, StorageError),
        closing(Database(db)) as database,
        database.reading() as connection,
    ):
        find_run(connection, name)
        log.warning(f"checking the ready configuration {name}, and not the run of that name")


def _latest_spend(run_spec: RunSpec, db: str | Path | None) -> PastSpend | None:
    """Return what the task's latest run has spent. Without a database there is only a guess."""
    if not run_spec.config.models:
        return None
    with (
        suppress(InputError, StorageError),
        closing(Database(db)) as database,
        database.reading() as connection,
    ):
        return latest_spend_on(connection, database.content, run_spec.config.task)
    return None
