"""What the pages read. Unlike /api, these routes may change with any release."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from evaluators.files.tree import Tree
from evaluators.settings import InputError
from orchestrator.search.lanes import Outcome
from orchestrator.search.patch import patch
from orchestrator.server.dependencies import RunName, TheDatabase
from orchestrator.store.database import Database
from orchestrator.store.read import lineage, progress, runbooks, trials
from orchestrator.store.read.run import RunBrowser, RunEvent, RunHeader, latest_events, run_header
from orchestrator.store.run import spend

_MOST_CHARACTERS = 200_000
_MOST_LINES = 5000  # over all the files of a difference
router = APIRouter(prefix="/feeds")
Id = Annotated[int, Query(ge=0, le=2**62)]
Until = Annotated[int | None, Query(ge=0, le=2**62)]
Size = Annotated[int, Query(ge=1, le=500)]


@dataclass(frozen=True)
class FileText:
    size: int
    text: str | None  # None for a binary file
    cut: bool


@dataclass(frozen=True)
class FileChange:
    path: str
    kind: str  # added, removed or changed
    lines: list[str]  # the hunks of a unified diff
    left_out: str | None  # why `lines` is not the whole change


def file_text(tree: Tree, path: str) -> FileText:
    if path not in tree:
        raise InputError(f"there is no file {path!r} here")
    file = tree[path]
    link = file.mode == "link"
    text = f"A link to {file.content.decode(errors='replace')}" if link else file.text
    cut = text is not None and len(text) > _MOST_CHARACTERS
    return FileText(len(file.content), text and text[:_MOST_CHARACTERS], cut)


def changes(before: Tree, after: Tree) -> list[FileChange]:
    found, room = [], _MOST_LINES
    for path in after.changes_from(before):
        sides = [Tree({path: tree[path]} if path in tree else {}) for tree in (before, after)]
        lines, left_out = _hunks(*sides, room=room)
        room -= len(lines)
        kind = "added" if path not in before else "changed" if path in after else "removed"
        found.append(FileChange(path, kind, lines, left_out))
    return found


def _hunks(before: Tree, after: Tree, *, room: int) -> tuple[list[str], str | None]:
    versions = [*before.values(), *after.values()]
    if not room or any(len(file.content) > _MOST_CHARACTERS for file in versions):
        return [], "Too large to show here; `sla diff` prints it."
    if any(file.text is None and file.mode != "link" for file in versions):
        return [], "A binary file."
    lines = patch(before, after).removesuffix("\n").split("\n")
    first = next((n for n, line in enumerate(lines) if line.startswith("@@")), None)
    if first is None:
        return [], "No line differs: the file is empty, or its mode changed."
    cut = len(lines) - first > room
    return lines[first : first + room], "Cut here; `sla diff` prints the rest." if cut else None


@contextmanager
def _reading(database: Database, run: str) -> Iterator[RunBrowser]:
    with database.reading() as connection:
        yield RunBrowser(connection, database.content, run)


@router.get("/heading")
def get_heading(database: TheDatabase, run: RunName) -> RunHeader:
    with _reading(database, run) as reader:
        return run_header(reader)


@router.get("/progress")
def get_progress(database: TheDatabase, run: RunName) -> progress.ProgressSeries:
    with _reading(database, run) as reader:
        return progress.progress(reader)


@router.get("/curve")
def get_curve(database: TheDatabase, run: RunName) -> progress.ProgressSeries:
    with _reading(database, run) as reader:
        return progress.progress(reader, with_trials=False)


@router.get("/trials")
def get_trials(
    database: TheDatabase,
    run: RunName,
    size: Size,
    until: Until = None,
    outcome: Outcome | None = None,
) -> trials.TrialPage:
    with _reading(database, run) as reader:
        return trials.trial_page(reader, size, until, outcome and outcome.value)


@router.get("/trial")
def get_trial(database: TheDatabase, run: RunName, trial: Id) -> trials.TrialDetails:
    with _reading(database, run) as reader:
        return trials.trial_details(reader, trial)


@router.get("/epoch")
def get_epoch(database: TheDatabase, run: RunName, epoch: Id) -> trials.Epoch:
    with _reading(database, run) as reader:
        return trials.epoch_details(reader, epoch)


@router.get("/directions")
def get_directions(database: TheDatabase, run: RunName) -> list[trials.DirectionTally]:
    with _reading(database, run) as reader:
        return trials.recent_directions(reader)


@router.get("/family")
def get_family(
    database: TheDatabase, run: RunName, size: Size, until: Until = None
) -> lineage.LineageGraph:
    with _reading(database, run) as reader:
        return lineage.lineage_graph(reader, size, until)


@router.get("/parents")
def get_parents(database: TheDatabase, run: RunName, candidate: Id) -> list[int]:
    with _reading(database, run) as reader:
        return lineage.parents_of(reader, candidate)


@router.get("/spend")
def get_spend(database: TheDatabase, run: RunName) -> list[spend.Spend]:
    with _reading(database, run) as reader:
        return spend.by_role(reader.connection, reader.run.id, with_open=True)


@router.get("/events")
def get_events(
    database: TheDatabase, run: RunName, size: Size, until: Until = None
) -> list[RunEvent]:
    with _reading(database, run) as reader:
        return latest_events(reader, size, until)


@router.get("/runbooks")
def get_runbooks(
    database: TheDatabase, size: Size, run: RunName | None = None, until: Until = None
) -> runbooks.RunbookPage:
    """Those of a run's trials, or without `run` those that stand alone."""
    with database.reading() as connection:
        return runbooks.runbook_page(connection, run, size, until)


@router.get("/runbook")
def get_runbook(database: TheDatabase, id: Id) -> runbooks.RunbookDetails:
    with database.reading() as connection:
        return runbooks.runbook_details(connection, id)


@router.get("/changes")
def get_changes(database: TheDatabase, run: RunName, a: str, b: str) -> list[FileChange]:
    with _reading(database, run) as reader:
        before, after = (reader.report.tree(reader.report.summary(each)) for each in (a, b))
    return changes(before, after)


@router.get("/file")
def get_file(
    database: TheDatabase, run: RunName, candidate: str, path: str, measurement: Until = None
) -> FileText:
    """With `measurement`, counted from 1, one of the judge's outputs."""
    with _reading(database, run) as reader:
        report, summary = reader.report, reader.report.summary(candidate)
        if measurement is None:
            return file_text(report.tree(summary), path)
        return file_text(report.outputs_of_measurement(summary, measurement), path)
