"""Starting and resuming runs."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import structlog

from evaluators.fingerprint import fingerprinted
from evaluators.settings import InputError
from orchestrator.api.blocking import block_on
from orchestrator.api.sealing import import_warnings, settled
from orchestrator.config.loading import ConfigSource, Setup, load_setup, read_config, task_folder
from orchestrator.config.run import RunConfig
from orchestrator.engine.pricing import priced, priced_config
from orchestrator.engine.progress import Progress
from orchestrator.engine.sitting import conduct
from orchestrator.engine.stored import stored_form
from orchestrator.store.creating import create_run, discard_if_unused
from orchestrator.store.database import Database
from orchestrator.store.history import History
from orchestrator.store.queue.entries import enqueue
from orchestrator.store.reports import Report, RunStatus
from orchestrator.store.runs import find_run, run_names
from sandbox import SandboxError

_LONGEST_NAME = 200
log = structlog.get_logger()


def run(
    config: ConfigSource,
    *,
    name: str | None = None,
    db: str | Path | None = None,
    overrides: Sequence[str] = (),
    resume: bool = False,
) -> RunStatus:
    """Run until a stop rule fires or the run pauses.

    `config` is a file or a mapping; `overrides` are `KEY=VALUE`, as for `--set`. With `resume`,
    an existing run of that name goes on.
    """
    return run_showing(Progress(), config, name=name, db=db, overrides=overrides, resume=resume)


def resume(run: str, *, db: str | Path | None = None, overrides: Sequence[str] = ()) -> RunStatus:
    """Go on after a crash or a pause. A larger budget extends a finished run."""
    return resume_showing(Progress(), run, db=db, overrides=overrides)


def run_showing(
    progress: Progress,
    config: ConfigSource,
    *,
    name: str | None,
    db: str | Path | None,
    overrides: Sequence[str],
    resume: bool = False,
) -> RunStatus:
    settings, _ = read_config(config, overrides)
    check_name(name)
    # A run that goes on needs no task folder, and a new one with a bad task makes no database.
    setup = None if resume else priced(load_setup(config, overrides))
    with closing(Database(db, create=True)) as database:
        with database.reading() as connection:
            names = run_names(connection)
        if resume and name is None:
            name = _unnamed_run_to_resume(database, settings, overrides, names)
        name = name or _default_name(settings, names)
        if resume and name in names:
            if differ := _differences(database, name, settings, overrides):
                log.warning("the run keeps its stored settings; use --set", differ=differ)
            return _conduct(database, name, overrides, progress)
        create(database, setup or priced(load_setup(config, overrides)), name)
        try:
            return _conduct(database, name, (), progress)
        except (InputError, SandboxError):
            discard_if_unused(database, name)
            raise


def resume_showing(
    progress: Progress, run: str, *, db: str | Path | None, overrides: Sequence[str]
) -> RunStatus:
    with closing(Database(db)) as database:
        return _conduct(database, run, overrides, progress)


def create(
    database: Database,
    setup: Setup,
    name: str | None = None,
    variant: str | None = None,
    *,
    for_daemons: bool = False,
) -> str:
    """Stores a new run as `queued`, and gives its name."""
    check_name(name)
    with database.reading() as connection:
        name = name or _default_name(setup.config, run_names(connection))
    _refuse_database_in_task(database, setup)
    task = settled(setup.task, setup.config.sandbox, database.files)
    for warning in import_warnings(task):
        log.warning(warning)
    setup = replace(setup, task=fingerprinted(task))
    also = enqueue if for_daemons else None
    create_run(database, name, stored_form(setup), setup.task.seed, variant, also)
    return name


def check_name(name: str | None) -> None:
    if name is not None and not (
        name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME
    ):
        raise InputError(f"--name: give up to {_LONGEST_NAME} printable characters")


def _conduct(
    database: Database, name: str, overrides: Sequence[str], progress: Progress
) -> RunStatus:
    block_on(lambda: conduct(database, name, overrides, progress))
    with database.reading() as connection:
        return Report(connection, database.content, name).status()


def _refuse_database_in_task(database: Database, setup: Setup) -> None:
    """The next run would store it with the task, and hand its judge to the Workers."""
    for part in ("seed", "public", "private"):
        folder = (task_folder(setup.config) / part).resolve()
        if database.file and database.file.is_relative_to(folder):
            raise InputError(f"the database may not lie in {folder}; name another with --db")


def _default_name(config: RunConfig, taken: Sequence[str]) -> str:
    """After the task: `primes`, then `primes-2`."""
    name, count = _stem(config), 1
    while name in taken:
        count += 1
        name = f"{_stem(config)}-{count}"
    return name


def _stem(config: RunConfig) -> str:
    return Path(config.task.removesuffix("/task.yaml")).name


def _unnamed_run_to_resume(
    database: Database, config: RunConfig, overrides: Sequence[str], names: Sequence[str]
) -> str | None:
    """The latest that these settings started. Another job's run must not be taken for it."""
    earlier = [n for n in names if re.fullmatch(rf"{re.escape(_stem(config))}(-\d+)?", n)]
    for name in reversed(earlier):
        if not _differences(database, name, config, overrides):
            return name
    if earlier:
        raise InputError(
            f"--resume: run {earlier[-1]!r} is of this task, but has other settings. Give "
            f"--name {earlier[-1]} to go on with it, or a new name to start another"
        )
    return None


def _differences(
    database: Database, name: str, given: RunConfig, overrides: Sequence[str]
) -> list[str]:
    """The sections in which a stored run, with the overrides, differs from the given settings."""
    with database.reading() as connection:
        history = History(connection, database.content, find_run(connection, name).id)
        stored = RunConfig.model_validate_json(history.settings().config)
    kept, _ = read_config(stored.model_dump(mode="json", exclude_none=True), overrides)
    given, kept = priced_config(given), priced_config(kept)
    return [key for key, value in given if value != getattr(kept, key)]
