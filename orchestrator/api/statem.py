"""Carries out `sla statem`, whose runs are stored in StateM's state folder."""

import os
import re
import secrets
from argparse import Namespace
from contextlib import closing, nullcontext
from pathlib import Path

from pydantic import ValidationError

from evaluators.settings import InputError, suggestion
from orchestrator.api.runbooks import RunbookRun, pin, with_guidance
from orchestrator.runbook.deadline import Deadline
from orchestrator.runbook.executor import Approver
from orchestrator.runbook.spec import read_text
from orchestrator.runbook.state import PinnedRunbook, initial_state
from orchestrator.runbook.statem import StatemAnswer, StatemFiles, StatemRun, validation
from orchestrator.store import runbooks
from orchestrator.store.database import Database

_MOVES = ("start", "goto", "transfer", "save")
_DEADLINE_FILE = "STATEM_DEADLINE_FILE"


async def carry_out(given: Namespace, approver: Approver | None) -> StatemAnswer:
    """Carry out one parsed command on this machine."""
    folder = Path(given.state_dir or os.environ.get("STATEM_STATE_DIR") or ".statem")
    folder, pinned = folder.expanduser().resolve(), None
    given.agent_id = given.agent_id or os.environ.get("STATEM_AGENT_ID")
    if given.verb in ("start", "validate"):
        pinned = _pin(given)
        if given.verb == "validate":
            return validation(pinned)
    elif not (folder / "sla.db").exists():
        raise InputError(f"no run has been started in {folder}; use `statem start SPEC`")
    with closing(Database(folder / "sla.db", create=bool(pinned))) as database:
        name = given.run_id and re.sub(r"[^\w.-]+", "-", given.run_id).strip("-.")[:200]
        run = _start(database, name, pinned, given.fresh) if pinned else _find(database, name)
        name, runner = run.owner.name, run.runner(approver)
        # A hook may run `save --skip-hooks`, while its own move holds the lock.
        runs_checks = given.verb in _MOVES and not getattr(given, "skip_hooks", False)
        with run.move_lock() if runs_checks else nullcontext():
            if pinned:
                await runner.repin(pinned, restart=given.fresh)
                assert isinstance(runner.store, StatemFiles)
                await runner.store.write(run.state)
            statem = StatemRun(runner, name, str(folder), run.dated_history)
            answer = await statem.answer(given, os.getcwd())
    warnings = [f"warning: {each}\n" for each in pinned.runbook.warnings()] if pinned else []
    return answer._replace(text="".join(warnings) + answer.text)


def _pin(given: Namespace) -> PinnedRunbook:
    pinned = pin(given.spec, {}, statem=not given.strict).but(statem=True)
    if given.verb == "validate":
        return pinned
    file = Path(os.environ.get(_DEADLINE_FILE, ""))
    if file.is_file():
        try:
            pinned = pinned.but(deadline=Deadline.model_validate_json(read_text(file)))
        except ValidationError:
            raise InputError(f"{_DEADLINE_FILE}: {file} needs a deadline_at_epoch") from None
    return with_guidance(pinned, given.deadline, given.practices or [], None)


def _start(database: Database, name: str | None, pinned: PinnedRunbook, fresh: bool) -> RunbookRun:
    """Return the run of that name, or else the active run of this file, or else a new one."""
    with database.writing() as connection:
        for run in runbooks.standalone_runs(connection):
            kept = runbooks.state_of(connection, run.id).pinned
            is_same_file = kept.statem and kept.source == pinned.source
            if run.owner.name == name and not is_same_file:
                raise InputError(f"the run {name} follows another runbook; choose another --run-id")
            if is_same_file and run.owner.name == (name or (not fresh and _active(database))):
                return RunbookRun(database, run.id, run.owner)
        owner = RunbookRun.new_owner(name or secrets.token_hex(4), pinned)
        id = runbooks.create(connection, owner, *initial_state(pinned))
    return RunbookRun(database, id, owner)


def _find(database: Database, name: str | None) -> RunbookRun:
    name = name or _active(database)
    with database.reading() as connection:
        runs = {run.owner.name: run for run in runbooks.standalone_runs(connection)}
    if name not in runs:
        raise InputError(f"there is no run {name!r}; for --run-id, {suggestion(name, runs)}")
    return RunbookRun(database, runs[name].id, runs[name].owner)


def _active(database: Database) -> str:
    assert database.file
    file = database.file.with_name("active_run")
    return read_text(file).strip() if file.exists() else ""
