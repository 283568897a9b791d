"""Sends control requests to a run, whether or not it is live.

Each public function returns a sentence that says what came of the request.
"""

import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import structlog

from evaluators.environment.fingerprint import fingerprinted
from evaluators.files.tree import Tree
from evaluators.task import Task, bundled_tasks
from orchestrator.api.run import parse_tokens
from orchestrator.concurrency import block_on
from orchestrator.config.load import pinned_runbook, reloaded_task
from orchestrator.engine import failed_candidates
from orchestrator.engine.requests import with_limits
from orchestrator.engine.runner import handle_requests
from orchestrator.engine.stored_settings import stored_run_spec
from orchestrator.errors import InputError, RunBusy
from orchestrator.store.database import Database
from orchestrator.store.lease import find_run
from orchestrator.store.read.status import RunInspector
from orchestrator.store.run.history import History
from orchestrator.store.run.requests import ControlReply, add_request, pending_requests, reply_to
from orchestrator.text import clean, number

WAIT_SECONDS = 10.0
_POLL_SECONDS = 0.2
log = structlog.get_logger()


def pause(run: str, *, db: str | Path | None = None) -> str:
    """Start nothing new, and let running trials finish."""
    return _request(run, db, "pause")


def stop(run: str, *, db: str | Path | None = None) -> str:
    """End the run now. What Workers have saved is still scored."""
    return _request(run, db, "stop")


def steer(run: str, text: str, *, db: str | Path | None = None) -> str:
    """Add guidance that every later Advisor sees."""
    if not text.strip():
        raise InputError("the guidance is empty")
    return _request(run, db, "steer", text=clean(text.strip()))


def withdraw(run: str, number: int, *, db: str | Path | None = None) -> str:
    """Take back the guidance with that number."""
    return _request(run, db, "withdraw", number=number)


def change_settings(run: str, overrides: Sequence[str], *, db: str | Path | None = None) -> str:
    """Change the budget or `workers.count`, given as `KEY=VALUE`."""
    if not overrides:
        raise InputError("give a setting to change, as in budget.tokens=20M")
    with closing(Database(db)) as database, database.reading() as connection:
        history = History(connection, database.content, find_run(connection, run).id)
        with_limits(stored_run_spec(history), overrides)  # a busy run may be slow to refuse
    return _request(run, db, "set", overrides=list(overrides))


def reconcile(run: str, estimated: int | str, *, db: str | Path | None = None) -> str:
    """Replace the run's estimated charges by the provider's own count of their tokens."""
    return _request(run, db, "reconcile", tokens=parse_tokens(estimated, "the tokens really used"))


def offer(
    run: str, folder: str | Path, *, parent: int | str | None = None, db: str | Path | None = None
) -> str:
    """Have the judge score a folder of your own, made from `parent` (by default the best)."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: not a folder")
    with closing(Database(db)) as database:
        with database.reading() as connection:
            inspector = RunInspector(connection, database.content, run)
            run_id = find_run(connection, run).id
            best = History(connection, database.content, run_id).best()
            base = inspector.summary(best.id if parent is None else parent)
            before, task = inspector.tree(base), inspector.task
        checked = task.snapshot(Path(folder).resolve(), before)
        if base.disqualified:
            raise InputError(f"candidate {base.candidate} is disqualified; name another parent")
        if checked.violation:
            raise InputError(f"{folder}: {checked.violation}")
        if checked.tree.digest == before.digest:
            raise InputError(f"{folder}: its files are those of candidate {base.candidate}")
        request = add_request(database, run, "candidate", {"parent": base.candidate}, checked.tree)
        reply = await_request(database, run, request)
        score = [_await_score(database, run_id, reply.seq)] if reply.seq else []
        return "; ".join([reply.text, *checked.notes, *score])


def disqualify(
    run: str, candidate: int | str, *, reason: str = "", db: str | Path | None = None
) -> str:
    """Remove a candidate and its descendants from the search."""
    return _request_about_candidate(run, candidate, db, "disqualify", {"reason": reason})


def approve(run: str, candidate: int | str, *, db: str | Path | None = None) -> str:
    """Accept a score that was held because it is past the task's `bound`."""
    return _request_about_candidate(run, candidate, db, "approve", {})


def rescore(
    run: str, *, task: str | Path | None = None, failed: bool = False, db: str | Path | None = None
) -> str:
    """Score every candidate with a fixed judge, from the run's task folder or from `task`.

    With `failed`, measure only the failed and invalid candidates again, with the run's own judge.
    """
    if failed and task is not None:
        raise InputError(
            "rescoring the failed uses the run's own judge, so it does not go with a task"
        )
    if failed:
        return _rescore_failed(run, db)
    with closing(Database(db)) as database:
        with database.reading() as connection:
            history = History(connection, database.content, find_run(connection, run).id)
            before, pending = stored_run_spec(history), pending_requests(history)
        fixed = reloaded_task(before, task)
        files = _with_seed_of(before.task, fixed)
        if fixed.seed.digest != before.task.seed.digest:
            log.warning("the changes in seed/ are not taken up: a run keeps its seed")
        same_data = fingerprinted(fixed).fingerprint == before.task.fingerprint
        withdraws = any(request.kind == "rescore" for request in pending)
        if files.digest == before.task.files.digest and same_data and not withdraws:
            raise InputError(f"the judge in {fixed.folder} is the one that the run has already")
        if fixed.spec.direction != before.task.spec.direction:
            raise InputError("a run keeps its `direction`; start a new run to reverse it")
        if before.config.workers.runbook:  # refuses a task that lacks what the runbook needs
            pinned_runbook(before.prompts, before.config, fixed)
        bundled = {folder: name for name, folder in bundled_tasks().items()}
        arguments = {"task": bundled.get(fixed.folder or Path(), str(fixed.folder))}
        request = add_request(database, run, "rescore", arguments, files)
        return await_request(database, run, request, wait=0).text


def await_request(
    database: Database, run: str, request: int, wait: float = WAIT_SECONDS
) -> ControlReply:
    """Wait for the reply to a request, and serve the request here if no process owns the run."""
    deadline = time.monotonic() + wait
    while True:
        with suppress(RunBusy):
            block_on(lambda: handle_requests(database, run))
        if reply := reply_to(database, request):
            if reply.refused:
                raise InputError(reply.text)
            return reply
        if time.monotonic() > deadline:
            return ControlReply("the run is live, and will do this once it can; see v_events")
        time.sleep(_POLL_SECONDS)


def _rescore_failed(run: str, db: str | Path | None) -> str:
    with closing(Database(db)) as database:
        with database.reading() as connection:
            found = find_run(connection, run)
            if not failed_candidates.find(History(connection, database.content, found.id)):
                raise InputError(failed_candidates.NOTHING_TO_DO)
        request = add_request(database, run, failed_candidates.REQUEST, {"since": found.seq})
        return await_request(database, run, request, wait=0).text


def _request(run: str, db: str | Path | None, kind: str, **arguments: Any) -> str:
    with closing(Database(db)) as database:
        return await_request(database, run, add_request(database, run, kind, arguments)).text


def _request_about_candidate(
    run: str, candidate: int | str, db: str | Path | None, kind: str, arguments: dict[str, Any]
) -> str:
    with closing(Database(db)) as database:
        with database.reading() as connection:
            found = RunInspector(connection, database.content, run).summary(candidate)
        request = add_request(database, run, kind, arguments | {"candidate": found.candidate})
        return await_request(database, run, request).text


def _await_score(database: Database, run_id: int, seq: int) -> str:
    """Wait briefly for the score of the candidate offered in transaction `seq`, and describe it."""
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        with database.reading() as connection:
            history = History(connection, database.content, run_id)
            made = history.offer_made_in(seq)
            if made.outcome and made.candidate:
                if made.candidate.score is None:
                    evaluation = history.evaluation(made.candidate.id)
                    feedback = evaluation.feedback if evaluation else ""
                    return f"{made.outcome}: {feedback}".rstrip(": ")
                rank = "the new best" if made.outcome == "kept" else "not better than the best"
                return f"it scores {number(made.candidate.score)}, {rank}"
        time.sleep(_POLL_SECONDS)
    return "it is with the judge, and `sla show` will have its score"


def _with_seed_of(original: Task, fixed: Task) -> Tree:
    """Return the files of `fixed`, with its seed replaced by that of `original`."""
    files = {path: file for path, file in fixed.files.items() if not path.startswith("seed/")}
    return Tree(files | {f"seed/{path}": file for path, file in original.seed.items()})
