"""Runbooks on their own, in any repository."""

import fcntl
import json
import os
import re
import secrets
import shlex
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import anyio
from pydantic import Field

from evaluators.settings import Duration, InputError, SettingsModel, suggestion
from orchestrator.runbook import messages
from orchestrator.runbook.executor import Approver, LocalCheckExecutor
from orchestrator.runbook.runner import MoveRefused, RunbookRunner
from orchestrator.runbook.spec import BUNDLED, read_text
from orchestrator.runbook.state import REVIEWER, STOP_PHASES, Event, PinnedRunbook, State, beginning
from orchestrator.store import runbooks
from orchestrator.store.database import DEFAULT, Database
from orchestrator.store.runbooks import DatabaseRunbookStore

T = TypeVar("T")
_NO_RUN = "no runbook has been started here; start one with `sla runbook start FILE`"
_HOOK_SECONDS = 90  # longer than the wait for the database's lock


@dataclass(frozen=True)
class RunbookRun:
    database: Database
    id: int
    owner: runbooks.StandaloneOwner

    @property
    def state(self) -> State:
        with self.database.reading() as connection:
            return runbooks.state_of(connection, self.id)

    def history(self, tail: int | None = None) -> list[tuple[datetime, Event]]:
        with self.database.reading() as connection:
            return runbooks.history_of(connection, self.id, tail)

    def do(
        self, act: Callable[[RunbookRunner], Awaitable[T]], approver: Approver | None = None
    ) -> T:
        variables = {"STATEM_RUN_ID": self.owner.name, "STATEM_STATE_DIR": str(self._scratch)}
        store = DatabaseRunbookStore(self.database, self.id)
        executor = LocalCheckExecutor(Path(self.owner.folder))
        return anyio.run(act, RunbookRunner(store, executor, approver, variables))

    @contextmanager
    def moving(self) -> Iterator[None]:
        """The ledger lets one of two moves win. This keeps the other from running hooks at all."""
        self._scratch.mkdir(parents=True, exist_ok=True)
        with open(self._scratch / f"{self.owner.name}.lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise MoveRefused("another move of this run is under way") from None
            yield

    def command(self, db: str | None) -> str:
        """Words that reach this run from here. A URL may hold a password, so it is not repeated."""
        words = ["sla", "runbook"]
        if db:
            words += ["--db", "URL" if "://" in db else str(Path(db).expanduser().resolve())]
        here = runs_here(self.database)
        if not here or here[0].id != self.id:
            words += ["--run-id", self.owner.name]
        return shlex.join(words)

    @property
    def _scratch(self) -> Path:
        return Path(self.owner.project, ".sla", "runbooks")


def pin(file: str, variables: Mapping[str, str], attest_sentences: bool = False) -> PinnedRunbook:
    """Of the environment it keeps only what the runbook names, and what could pass a check."""
    path = Path(file).expanduser()
    path = BUNDLED[file] if file in BUNDLED and not path.is_file() else path.resolve()
    pinned = PinnedRunbook(
        text=read_text(path), source=str(path), attest_sentences=attest_sentences
    )
    names = [*pinned.runbook.variables, REVIEWER, STOP_PHASES]
    inherited = {name: os.environ[name] for name in names if name in os.environ}
    return pinned.but(variables=inherited | dict(variables))


@contextmanager
def started(pinned: PinnedRunbook, name: str | None, db: str | None) -> Iterator[RunbookRun]:
    """The run of that name, or else this file's unfinished run here, or else a new one."""
    if name is not None and not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise InputError("--run-id: use up to 60 letters, digits, dots, hyphens and underscores")
    with closing(Database(location(db), create=True)) as database:
        with database.writing() as connection:
            runbooks.lock_for_starting(connection)
            for run in runbooks.standalone_runs(connection):
                if run.owner.name == name or (
                    name is None
                    and _is_here(run)
                    and run.status not in ("finished", "abandoned")
                    and runbooks.state_of(connection, run.id).pinned.source == pinned.source
                ):
                    id, owner = run.id, run.owner
                    break
            else:
                source, project = Path(pinned.source), project_root()
                folder = Path.cwd() if source in BUNDLED.values() else source.parent
                owner = runbooks.StandaloneOwner(
                    name or secrets.token_hex(4), str(project), str(folder)
                )
                id = runbooks.create(connection, owner, *beginning(pinned))
        yield RunbookRun(database, id, owner)


@contextmanager
def opened(name: str | None, db: str | None) -> Iterator[RunbookRun]:
    """Without a name, the latest run to be started here."""
    if not has_database(db):
        raise InputError(_NO_RUN)
    with closing(Database(location(db))) as database:
        if name is not None:
            yield named(database, name)
        elif here := runs_here(database):
            yield here[0]
        else:
            raise InputError(_NO_RUN)


def named(database: Database, name: str) -> RunbookRun:
    with database.reading() as connection:
        runs = {run.owner.name: run for run in runbooks.standalone_runs(connection)}
    if name not in runs:
        raise InputError(f"there is no run {name!r}; {suggestion(name, runs) if runs else _NO_RUN}")
    return RunbookRun(database, runs[name].id, runs[name].owner)


def runs_here(database: Database, status: str | None = None) -> list[RunbookRun]:
    with database.reading() as connection:
        runs = filter(_is_here, runbooks.standalone_runs(connection))
    return [RunbookRun(database, r.id, r.owner) for r in runs if status in (None, r.status)]


def project_root() -> Path:
    """An agent changes folder as it works. So this is the nearest one that has a database or is
    a repository's root; the home folder and those above it belong to no one project."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if Path.home().is_relative_to(folder):
            break
        if (folder / ".sla").is_dir() or (folder / ".git").exists():
            return folder
    return here


def location(db: str | None) -> str:
    return db or os.environ.get("SLA_DB") or str(project_root() / DEFAULT)


def has_database(db: str | None) -> bool:
    """One that the user named is taken to exist, so that its absence is reported."""
    return bool(db or os.environ.get("SLA_DB")) or Path(location(db)).exists()


def _is_here(run: runbooks.ListedRunbook) -> bool:
    return Path(run.owner.project) == project_root()


class Caps(SettingsModel):
    retries: int = Field(ge=1)
    time: Duration


def answer(request: bytes, caps: Caps, name: str | None, db: str | None) -> dict[str, str]:
    """Every open run here is asked, so that starting an easier runbook hides nothing."""
    if not has_database(db):
        return {}
    session, said = _session_of(request), {}
    may_stop = partial(
        RunbookRunner.may_stop, session=session, retries=caps.retries, seconds=caps.time
    )
    with closing(Database(location(db))) as database:
        for run in [named(database, name)] if name else runs_here(database, "open"):
            if not run.do(may_stop):
                reason = messages.obligations(run.state, run.command(db))
                return {"decision": "block", "reason": reason}
            if (state := run.state).status == "open":
                left = f"The runbook's run {run.owner.name} is unfinished, in {state.phase}"
                said = {"systemMessage": f"{left}; the stop hook has reached its cap."}
    return said


def settings(caps: Caps, name: str | None, db: str | None) -> dict[str, Any]:
    if db and "://" in db:
        raise InputError("a URL may hold a password; give it to the agent in SLA_DB, not --db")
    # -P, as the agent's repository may have a package called orchestrator.
    words = [sys.executable, "-P", "-m", "orchestrator", "runbook", "stop-hook"]
    words += ["--project", str(project_root())]
    words += ["--retries", str(caps.retries), "--time", f"{caps.time:g}s"]
    words += ["--run-id", name] if name else []
    words += ["--db", str(Path(db).expanduser().resolve())] if db else []
    hook = {"type": "command", "command": shlex.join(words), "timeout": _HOOK_SECONDS}
    return {"hooks": {"Stop": [{"hooks": [hook]}]}}


def _session_of(request: bytes) -> str:
    try:
        return str(json.loads(request)["session_id"])
    except (ValueError, LookupError, TypeError):
        return ""  # such callers share one allowance
