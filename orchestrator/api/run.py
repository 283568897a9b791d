"""Starts, resumes, queues and forks runs."""

import json
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import structlog
from pydantic import TypeAdapter, ValidationError

from evaluators.environment.fingerprint import fingerprinted
from evaluators.settings import Count, InputError
from orchestrator.api.seal import decide_sealing, import_warnings
from orchestrator.concurrency import block_on, log_to_stderr_by_default
from orchestrator.config.load import (
    ConfigSource,
    RunSpec,
    changed_run_spec,
    load_run_spec,
    read_config,
    task_folder,
)
from orchestrator.config.run import RunConfig
from orchestrator.config.unused import setting_warnings
from orchestrator.engine.extension import binding_limits, change_settings, describe_binding
from orchestrator.engine.forks import begin_fork
from orchestrator.engine.requests import RESUME
from orchestrator.engine.run import LiveProgress
from orchestrator.engine.runner import run_search
from orchestrator.engine.stored_settings import (
    comparable_config,
    stored_form,
    stored_run_spec,
    with_frozen_prices,
)
from orchestrator.store.database import Database
from orchestrator.store.lease import find_run, live_owner, run_names
from orchestrator.store.queue import enqueue, next_transaction
from orchestrator.store.read.status import RunInspector, RunStatus
from orchestrator.store.run.create import copy_run, create_run, discard_if_unused, fork_point
from orchestrator.store.run.history import History
from orchestrator.store.run.requests import insert_request
from sandbox import SandboxError

QUEUED = "queued"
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
    return run_with_progress(
        LiveProgress(), config, name=name, db=db, overrides=overrides, resume=resume
    )


def resume(run: str, *, db: str | Path | None = None, overrides: Sequence[str] = ()) -> RunStatus:
    """Continue a run after a crash or a pause. A larger budget extends a finished run."""
    return resume_with_progress(LiveProgress(), run, db=db, overrides=overrides)


def submit(
    config: ConfigSource,
    *,
    name: str | None = None,
    db: str | Path | None = None,
    overrides: Sequence[str] = (),
) -> str:
    """Queue a new run for the daemons of this database, and return its name."""
    check_name(name)
    run_spec = with_frozen_prices(load_run_spec(config, overrides))
    with closing(Database(db, create=True)) as database:
        name = create(database, run_spec, name, for_daemons=True)
    _warn_of_settings(run_spec)
    return name


def resubmit(run: str, *, db: str | Path | None = None, overrides: Sequence[str] = ()) -> str:
    """Queue a run that exists: paused, crashed, a new fork, or finished with a larger budget.

    The settings are stored at once. Returns `queued`, or a sentence on the limits that still bind.
    """
    with closing(Database(db)) as database, database.writing() as connection:
        row = find_run(connection, run, lock=True)
        history = History(connection, database.content, row.id)
        before = stored_run_spec(history)
        after = with_frozen_prices(changed_run_spec(before, overrides)) if overrides else before
        binding = binding_limits(history, before, after)
        limits = describe_binding(binding)
        if after == before and row.status == "finished":
            cause = f", and {limits}" if binding else ""
            raise InputError(f"run {run!r} has finished{cause}; a larger budget extends it")
        if after != before and live_owner(row):  # only the owner may write
            changes = [*overrides, *_changes_with_absolute_paths(before.config, after.config)]
            insert_request(connection, row.id, RESUME, {"overrides": changes})
        elif after != before:
            change_settings(next_transaction(database, connection, row), after)
            if history.status() == "finished":
                return f"not queued: the change is stored, but {limits}"
        enqueue(connection, run)
    _warn_of_settings(after)
    return f"queued, but it can make no more trials, since {limits}" if binding else QUEUED


def fork(
    run: str,
    *,
    name: str,
    at_epoch: int | None = None,
    at_tokens: int | str | None = None,
    overrides: Sequence[str] = (),
    carry_disqualifications: bool = False,
    db: str | Path | None = None,
) -> RunStatus:
    """Create a paused run with the history of `run` up to a point, by default the present.

    `at_epoch` keeps that many epochs; `at_tokens` keeps what was done with that many tokens, which
    may be written as `"5M"`. `carry_disqualifications` also applies those that `run` got after
    that point; without it, the fork's `stop_detail` warns of them.
    """
    check_name(name)
    if at_epoch is not None and at_tokens is not None:
        raise InputError("give an epoch or a number of tokens to fork at, not both")
    tokens = None if at_tokens is None else parse_tokens(at_tokens, "the tokens to fork at")
    with closing(Database(db)) as database, database.writing() as connection:
        parent = find_run(connection, run)
        seq = fork_point(connection, parent, at_epoch, tokens)
        tx = copy_run(connection, database.content, parent, seq, name, variant=None)
        warnings = begin_fork(tx, run, carry_disqualifications=carry_disqualifications)
        if overrides:
            run_spec = with_frozen_prices(changed_run_spec(stored_run_spec(tx), overrides))
            tx.set_settings(stored_form(run_spec))
        status = RunInspector(connection, database.content, name).status()
    log_to_stderr_by_default()
    for warning in warnings:
        log.warning(warning)
    return status


def run_with_progress(
    progress: LiveProgress,
    config: ConfigSource,
    *,
    name: str | None,
    db: str | Path | None,
    overrides: Sequence[str],
    resume: bool = False,
) -> RunStatus:
    """Do what `run` does, and keep `progress` up to date for a display."""
    settings, _ = read_config(config, overrides)
    check_name(name)
    # A run that goes on needs no task folder, and a new one with a bad task makes no database.
    run_spec = None if resume else with_frozen_prices(load_run_spec(config, overrides))
    with closing(Database(db, create=True)) as database:
        with database.reading() as connection:
            names = run_names(connection)
        if resume and name is None:
            name = _unnamed_run_to_resume(database, settings, overrides, names)
        name = name or _default_name(settings, names)
        if resume and name in names:
            if differ := _differing_sections(database, name, settings, overrides):
                log.warning("the run keeps its stored settings; use --set", differ=differ)
            return _search(database, name, overrides, progress)
        create(database, run_spec or with_frozen_prices(load_run_spec(config, overrides)), name)
        try:
            return _search(database, name, (), progress)
        except (InputError, SandboxError):
            discard_if_unused(database, name)
            raise


def resume_with_progress(
    progress: LiveProgress, run: str, *, db: str | Path | None, overrides: Sequence[str]
) -> RunStatus:
    """Do what `resume` does, and keep `progress` up to date for a display."""
    with closing(Database(db)) as database:
        return _search(database, run, overrides, progress)


def create(
    database: Database,
    run_spec: RunSpec,
    name: str | None = None,
    variant: str | None = None,
    *,
    for_daemons: bool = False,
) -> str:
    """Store a new run as `queued`, and return its name.

    With `for_daemons`, the same transaction adds it to the daemons' queue.
    """
    check_name(name)
    with database.reading() as connection:
        name = name or _default_name(run_spec.config, run_names(connection))
    _refuse_database_in_task(database, run_spec)
    task = decide_sealing(run_spec.task, run_spec.config.sandbox, database.files)
    for warning in import_warnings(task):
        log.warning(warning)
    run_spec = replace(run_spec, task=fingerprinted(task))
    on_create = enqueue if for_daemons else None
    create_run(database, name, stored_form(run_spec), run_spec.task.seed, variant, on_create)
    return name


def check_name(name: str | None) -> None:
    """Raise InputError if a run cannot have this name."""
    if name is not None and not (
        name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME
    ):
        raise InputError(f"give a run a name of up to {_LONGEST_NAME} printable characters")


def run_spec_of(database: Database, run: str) -> RunSpec:
    """Return a run's stored config, task and prompts."""
    with database.reading() as connection:
        return stored_run_spec(History(connection, database.content, find_run(connection, run).id))


def _search(
    database: Database, name: str, overrides: Sequence[str], progress: LiveProgress
) -> RunStatus:
    """Run the search until it pauses or ends, and return the run's status."""
    block_on(lambda: run_search(database, name, overrides, progress))
    with database.reading() as connection:
        return RunInspector(connection, database.content, name).status()


def _warn_of_settings(run_spec: RunSpec) -> None:
    log_to_stderr_by_default()
    for warning in setting_warnings(run_spec.config, run_spec.task.spec):
        log.warning(warning)


def _refuse_database_in_task(database: Database, run_spec: RunSpec) -> None:
    """Refuse a database inside the task's folders.

    The next run would store it with the task, and so hand its judge to the Workers.
    """
    for part in ("seed", "public", "private"):
        folder = (task_folder(run_spec.config) / part).resolve()
        if database.file and database.file.is_relative_to(folder):
            raise InputError(f"the database may not lie in {folder}; name another with --db")


def _default_name(config: RunConfig, taken: Sequence[str]) -> str:
    """Return an unused name based on the task's: `primes`, then `primes-2`."""
    name, count = _task_name(config), 1
    while name in taken:
        count += 1
        name = f"{_task_name(config)}-{count}"
    return name


def _task_name(config: RunConfig) -> str:
    return Path(config.task.removesuffix("/task.yaml")).name


def _unnamed_run_to_resume(
    database: Database, config: RunConfig, overrides: Sequence[str], names: Sequence[str]
) -> str | None:
    """Return the latest run that these settings started, or None if the task has no run yet.

    A run with other settings belongs to another job, and must not be resumed by mistake.
    """
    earlier = [n for n in names if re.fullmatch(rf"{re.escape(_task_name(config))}(-\d+)?", n)]
    for name in reversed(earlier):
        if not _differing_sections(database, name, config, overrides):
            return name
    if earlier:
        raise InputError(
            f"--resume: run {earlier[-1]!r} is of this task, but has other settings. Give "
            f"--name {earlier[-1]} to go on with it, or a new name to start another"
        )
    return None


def _differing_sections(
    database: Database, name: str, given: RunConfig, overrides: Sequence[str]
) -> list[str]:
    """Return the sections in which a stored run, with the overrides, differs from `given`."""
    with database.reading() as connection:
        history = History(connection, database.content, find_run(connection, name).id)
        stored = RunConfig.model_validate_json(history.settings().config)
    kept, _ = read_config(stored.model_dump(mode="json", exclude_none=True), overrides)
    given, kept = comparable_config(given), comparable_config(kept)
    return [key for key, value in given if value != getattr(kept, key)]


def _changes_with_absolute_paths(before: RunConfig, after: RunConfig) -> list[str]:
    """Return overrides for the changed settings that may hold paths, with those made absolute.

    The daemon works in another folder, where a relative path would mean something else.
    """
    old, new = (config.model_dump(mode="json", exclude_none=True) for config in (before, after))
    return [
        f"{section}.{key}={json.dumps(value, ensure_ascii=False)}"
        for section, settings in new.items()
        if isinstance(settings, dict)
        for key, value in settings.items()
        if isinstance(value, str | list | dict) and value != old.get(section, {}).get(key)
    ]


def parse_tokens(tokens: int | str, what: str) -> int:
    """Parse zero, or a count as settings write it. An error names it as `what`."""
    try:
        return 0 if str(tokens).strip() == "0" else int(TypeAdapter(Count).validate_python(tokens))
    except ValidationError:
        raise InputError(f"{what}: give a count, such as 250k or 5M, or 0") from None
