"""Runs a runbook on its own in any repository, and answers an agent's stop hook."""

import fcntl
import json
import os
import re
import secrets
import shlex
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import anyio
from pydantic import Field

from evaluators.settings import Document, Duration, InputError, SettingsModel, suggestion
from orchestrator.concurrency import log_to_stderr_by_default
from orchestrator.runbook import messages
from orchestrator.runbook.deadline import Deadline
from orchestrator.runbook.executor import Approver, LocalCheckExecutor, RunbookStore
from orchestrator.runbook.runner import MoveRefused, RunbookRunner
from orchestrator.runbook.spec import BUNDLED, read_text
from orchestrator.runbook.state import (
    REVIEWER,
    STOP_PHASES,
    Event,
    PinnedRunbook,
    State,
    initial_state,
)
from orchestrator.runbook.statem import StatemFiles
from orchestrator.store import runbooks
from orchestrator.store.database import DEFAULT, Database
from orchestrator.store.runbooks import DatabaseRunbookStore

T = TypeVar("T")
_NO_RUN = "no runbook has been started here; start one with `sla runbook start FILE`"
_HOOK_SECONDS = 90  # longer than the wait for the database's lock


@dataclass(frozen=True)
class RunbookRun:
    """A stored run of a runbook that belongs to a project rather than to a trial."""

    database: Database
    id: int
    owner: runbooks.StandaloneOwner

    @staticmethod
    def new_owner(name: str, pinned: PinnedRunbook) -> runbooks.StandaloneOwner:
        """Return the owner of a run that is started in the current folder."""
        source = Path(pinned.source)
        folder = Path.cwd() if source in BUNDLED.values() else source.parent
        return runbooks.StandaloneOwner(name, str(project_root()), str(folder))

    @property
    def state(self) -> State:
        with self.database.reading() as connection:
            return runbooks.state_of(connection, self.id)

    def history(self, tail: int | None = None) -> list[tuple[datetime, Event]]:
        with self.database.reading() as connection:
            return runbooks.history_of(connection, self.id, tail)

    async def dated_history(self, tail: int) -> list[tuple[str, Event]]:
        return [(f"{time:%Y-%m-%dT%H:%M:%SZ}", event) for time, event in self.history(tail)]

    def do(
        self, action: Callable[[RunbookRunner], Awaitable[T]], approver: Approver | None = None
    ) -> T:
        """Call `action` with a runner for this run, and wait for its result."""
        return anyio.run(action, self.runner(approver))

    def runner(self, approver: Approver | None) -> RunbookRunner:
        variables = {"STATEM_RUN_ID": self.owner.name, "STATEM_STATE_DIR": str(self._scratch)}
        store: RunbookStore = DatabaseRunbookStore(self.database, self.id)
        executor = LocalCheckExecutor(Path(self.owner.folder))
        if self.state.pinned.statem:
            store = StatemFiles(store, executor, self.owner.name, str(self._scratch))
        return RunbookRunner(store, executor, approver, variables)

    @contextmanager
    def move_lock(self) -> Iterator[None]:
        """Hold the run's file lock, or refuse if another move holds it.

        The store already lets only one of two moves win. The lock keeps the other from running
        hooks at all.
        """
        self._scratch.mkdir(parents=True, exist_ok=True)
        with open(self._scratch / f"{self.owner.name}.lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise MoveRefused("another move of this run is under way") from None
            yield

    def command(self, db: str | None) -> str:
        """Return the start of a command line that reaches this run from the current folder.

        A database URL may hold a password, so it is not repeated.
        """
        words = ["sla", "runbook"]
        if db:
            words += ["--db", "URL" if "://" in db else str(Path(db).expanduser().resolve())]
        here = _runs_in_project(self.database)
        if not here or here[0].id != self.id:
            words += ["--run-id", self.owner.name]
        return shlex.join(words)

    @property
    def _scratch(self) -> Path:
        if self.database.file and self.state.pinned.statem:
            return self.database.file.resolve().parent
        return Path(self.owner.project, ".sla", "runbooks")


def pin(
    file: str, variables: Mapping[str, str], attest_sentences: bool = False, statem: bool = False
) -> PinnedRunbook:
    """Read a runbook, and freeze its text and variables.

    From the environment it keeps only the variables that the runbook names, and those that could
    make a check pass.
    """
    path = Path(file).expanduser()
    path = BUNDLED[file] if file in BUNDLED and not path.is_file() else path.resolve()
    pinned = PinnedRunbook(
        text=read_text(path), source=str(path), attest_sentences=attest_sentences, statem=statem
    )
    names = [*pinned.runbook.variables, REVIEWER, STOP_PHASES]
    inherited = {name: os.environ[name] for name in names if name in os.environ}
    return pinned.but(variables=inherited | dict(variables))


class _Timing(SettingsModel):
    deadline: Duration


def with_guidance(
    pinned: PinnedRunbook, deadline: str | None, practices: Sequence[str], db: str | None
) -> PinnedRunbook:
    """Add a deadline, so long from now, and practices from the library, if they are given."""
    if deadline is not None:
        timing = Document.from_data({"deadline": deadline}, "the options").parse(_Timing)
        pinned = pinned.but(deadline=Deadline.after(timing.deadline))
    if practices:
        # These import the engine, which would slow down every move.
        from orchestrator.api.practices import advice_for
        from orchestrator.search.practices.rules import Audience

        log_to_stderr_by_default()
        audience = Audience("workers", pinned.runbook.name, None, pinned.runbook.nodes)
        pinned = pinned.but(advice=advice_for(practices, audience, db=_database_location(db)))
    return pinned


@contextmanager
def start_or_resume(
    pinned: PinnedRunbook, name: str | None, db: str | None
) -> Iterator[RunbookRun]:
    """Open the run of that name, or else this file's unfinished run here, or else a new one."""
    if name is not None and not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise InputError("--run-id: use up to 60 letters, digits, dots, hyphens and underscores")
    with closing(Database(_database_location(db), create=True)) as database:
        with database.writing() as connection:
            runbooks.lock_for_starting(connection)
            for run in runbooks.standalone_runs(connection):
                if run.owner.name == name or (
                    name is None
                    and _is_in_project(run)
                    and run.status not in ("finished", "abandoned")
                    and runbooks.state_of(connection, run.id).pinned.source == pinned.source
                ):
                    id, owner = run.id, run.owner
                    break
            else:
                owner = RunbookRun.new_owner(name or secrets.token_hex(4), pinned)
                id = runbooks.create(connection, owner, *initial_state(pinned))
        yield RunbookRun(database, id, owner)


@contextmanager
def open_existing(name: str | None, db: str | None) -> Iterator[RunbookRun]:
    """Open the run of that name, or without a name the latest one started in this project."""
    if not _has_database(db):
        raise InputError(_NO_RUN)
    with closing(Database(_database_location(db))) as database:
        if name is not None:
            yield _find_run(database, name)
        elif here := _runs_in_project(database):
            yield here[0]
        else:
            raise InputError(_NO_RUN)


class StopHookLimits(SettingsModel):
    """How often, and for how long, the stop hook sends one session back to work."""

    retries: int = Field(ge=1)
    time: Duration


def answer_stop_hook(
    request: bytes, limits: StopHookLimits, name: str | None, db: str | None
) -> dict[str, str]:
    """Return the hook's reply, which keeps the agent from stopping while a run is unfinished.

    Without `name`, every open run in the project is asked, so that starting an easier runbook hides
    nothing.
    """
    if not _has_database(db):
        return {}
    session, reply = _session_of(request), {}
    may_stop = partial(
        RunbookRunner.may_stop, session=session, retries=limits.retries, seconds=limits.time
    )
    with closing(Database(_database_location(db))) as database:
        for run in [_find_run(database, name)] if name else _runs_in_project(database, "open"):
            if not run.do(may_stop):
                reason = messages.obligations(run.state, run.command(db))
                return {"decision": "block", "reason": reason}
            if (state := run.state).status == "open":
                left = f"The runbook's run {run.owner.name} is unfinished, in {state.phase}"
                reply = {"systemMessage": f"{left}; the stop hook has reached its cap."}
    return reply


def stop_hook_settings(limits: StopHookLimits, name: str | None, db: str | None) -> dict[str, Any]:
    """Return the settings that make Claude Code or Codex call the stop hook."""
    if db and "://" in db:
        raise InputError("a URL may hold a password; give it to the agent in SLA_DB, not --db")
    # -P, as the agent's repository may have a package called orchestrator.
    words = [sys.executable, "-P", "-m", "orchestrator", "runbook", "stop-hook"]
    words += ["--project", str(project_root())]
    words += ["--retries", str(limits.retries), "--time", f"{limits.time:g}s"]
    words += ["--run-id", name] if name else []
    words += ["--db", str(Path(db).expanduser().resolve())] if db else []
    hook = {"type": "command", "command": shlex.join(words), "timeout": _HOOK_SECONDS}
    return {"hooks": {"Stop": [{"hooks": [hook]}]}}


def project_root() -> Path:
    """Return the nearest folder that has a database or is a repository's root.

    An agent changes folder as it works, so the current one will not do. The home folder and those
    above it belong to no one project, and are skipped.
    """
    here = Path.cwd()
    for folder in (here, *here.parents):
        if Path.home().is_relative_to(folder):
            break
        if (folder / ".sla").is_dir() or (folder / ".git").exists():
            return folder
    return here


def _find_run(database: Database, name: str) -> RunbookRun:
    with database.reading() as connection:
        runs = {run.owner.name: run for run in runbooks.standalone_runs(connection)}
    if name not in runs:
        raise InputError(f"there is no run {name!r}; {suggestion(name, runs) if runs else _NO_RUN}")
    return RunbookRun(database, runs[name].id, runs[name].owner)


def _runs_in_project(database: Database, status: str | None = None) -> list[RunbookRun]:
    with database.reading() as connection:
        runs = filter(_is_in_project, runbooks.standalone_runs(connection))
    return [RunbookRun(database, r.id, r.owner) for r in runs if status in (None, r.status)]


def _database_location(db: str | None) -> str:
    return db or os.environ.get("SLA_DB") or str(project_root() / DEFAULT)


def _has_database(db: str | None) -> bool:
    """Return whether there is a database to open.

    One that the user named is assumed to exist, so that its absence is reported.
    """
    return bool(db or os.environ.get("SLA_DB")) or Path(_database_location(db)).exists()


def _is_in_project(run: runbooks.ListedRunbook) -> bool:
    return Path(run.owner.project) == project_root()


def _session_of(request: bytes) -> str:
    try:
        return str(json.loads(request)["session_id"])
    except (ValueError, LookupError, TypeError):
        return ""  # callers without a session share one count of retries
