"""Changing a run's scores, whether or not it is live."""

from contextlib import closing
from pathlib import Path
from typing import Any

import structlog

from evaluators.fingerprint import fingerprinted
from evaluators.settings import InputError
from evaluators.task import Task, bundled_tasks
from evaluators.tree import Tree
from orchestrator.api.asking import see_through
from orchestrator.config.loading import reloaded_task
from orchestrator.config.runbook import pinned_runbook
from orchestrator.engine.stored import stored_setup
from orchestrator.store.database import Database
from orchestrator.store.history import History
from orchestrator.store.reports import Report
from orchestrator.store.requests import add_request, pending_requests
from orchestrator.store.runs import find_run

log = structlog.get_logger()


def disqualify(
    run: str, candidate: int | str, *, reason: str = "", db: str | Path | None = None
) -> str:
    """Remove a candidate and its descendants from the search. Says what came of it."""
    return _ask_about(run, candidate, db, "disqualify", {"reason": reason})


def approve(run: str, candidate: int | str, *, db: str | Path | None = None) -> str:
    """Accept a score that was held because it is past the task's `bound`."""
    return _ask_about(run, candidate, db, "approve", {})


def rescore(run: str, *, task: str | Path | None = None, db: str | Path | None = None) -> str:
    """Score every candidate with a mended judge, from the run's task folder or from `task`."""
    with closing(Database(db)) as database:
        with database.reading() as connection:
            history = History(connection, database.content, find_run(connection, run).id)
            before, pending = stored_setup(history), pending_requests(history)
        mended = reloaded_task(before, task)
        files = _with_seed_of(before.task, mended)
        if mended.seed.digest != before.task.seed.digest:
            log.warning("the changes in seed/ are not taken up: a run keeps its seed")
        same_data = fingerprinted(mended).fingerprint == before.task.fingerprint
        withdraws = any(request.kind == "rescore" for request in pending)
        if files.digest == before.task.files.digest and same_data and not withdraws:
            raise InputError(f"the judge in {mended.folder} is the one that the run has already")
        if mended.spec.direction != before.task.spec.direction:
            raise InputError("a run keeps its `direction`; start a new run to reverse it")
        if before.config.workers.runbook:  # refuses a task that lacks what the runbook needs
            pinned_runbook(before.prompts, before.config, mended)
        bundled = {folder: name for name, folder in bundled_tasks().items()}
        arguments = {"task": bundled.get(mended.folder or Path(), str(mended.folder))}
        request = add_request(database, run, "rescore", arguments, files)
        return see_through(database, run, request, wait=0).text


def _with_seed_of(original: Task, mended: Task) -> Tree:
    files = {path: file for path, file in mended.files.items() if not path.startswith("seed/")}
    return Tree(files | {f"seed/{path}": file for path, file in original.seed.items()})


def _ask_about(
    run: str, candidate: int | str, db: str | Path | None, kind: str, arguments: dict[str, Any]
) -> str:
    with closing(Database(db)) as database:
        with database.reading() as connection:
            found = Report(connection, database.content, run).summary(candidate)
        request = add_request(database, run, kind, arguments | {"candidate": found.candidate})
        return see_through(database, run, request).text
