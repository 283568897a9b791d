"""Defines the routes that the dashboard's pages read.

Unlike those under /api, they may change with any release.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from evaluators.files.tree import Tree
from orchestrator.analysis.axis import ScoreAxis, axis_of_run, axis_of_runs
from orchestrator.errors import InputError
from orchestrator.search.patch import patch
from orchestrator.server.dependencies import RunName, TheDatabase
from orchestrator.store.database import Database
from orchestrator.store.lease import run_names
from orchestrator.store.read import lineage, progress, results, runbooks, trials
from orchestrator.store.read.run import RunBrowser, RunEvent, RunHeader, latest_events, run_header
from orchestrator.store.read.standing import count_standings
from orchestrator.store.run import spend

_MAX_CHARACTERS = 200_000
_MAX_LINES = 5000  # over all the files of a difference
router = APIRouter(prefix="/feeds")
Id = Annotated[int, Query(ge=0, le=2**62)]
Until = Annotated[int | None, Query(ge=0, le=2**62)]
Size = Annotated[int, Query(ge=1, le=500)]


@dataclass(frozen=True)
class FileText:
    """A file's text, as much of it as the dashboard shows."""

    size: int
    text: str | None  # None for a binary file
    cut: bool


@dataclass(frozen=True)
class FileChange:
    """The change to one file between two candidates."""

    path: str
    kind: str  # added, removed or changed
    lines: list[str]  # the hunks of a unified diff
    left_out: str | None  # why `lines` is not the whole change


@dataclass(frozen=True)
class ProgressChart(progress.ProgressSeries):
    """A run's points, with the axis for them."""

    axis: ScoreAxis | None


@dataclass(frozen=True)
class ComparisonChart:
    """The curves of runs with one judge, and the axis for them all."""

    curves: list[progress.ProgressSeries]
    axis: ScoreAxis | None


@router.get("/headings")
def get_headings(database: TheDatabase) -> list[RunHeader]:
    with database.reading() as connection:
        names = run_names(connection)
        return [run_header(RunBrowser(connection, database.content, name)) for name in names]


@router.get("/heading")
def get_heading(database: TheDatabase, run: RunName) -> RunHeader:
    with _browse(database, run) as browser:
        return run_header(browser)


@router.get("/progress")
def get_progress(database: TheDatabase, run: RunName) -> ProgressChart:
    with _browse(database, run) as browser:
        series, spec = progress.progress(browser), browser.report.task.spec
    best_known = spec.best_known.score if spec.best_known else None
    axis = axis_of_run(series, spec.direction == "minimize", best_known)
    return ProgressChart(**vars(series), axis=axis)


@router.get("/curves")
def get_curves(
    database: TheDatabase, run: Annotated[list[RunName], Query()], minimize: bool
) -> ComparisonChart:
    with database.reading() as connection:
        browsers = [RunBrowser(connection, database.content, name) for name in run]
        curves = [progress.progress(browser, with_trials=False) for browser in browsers]
    return ComparisonChart(curves, axis_of_runs(curves, minimize))


@router.get("/standings")
def get_standings(database: TheDatabase, run: RunName) -> dict[str, int]:
    with _browse(database, run) as browser:
        return count_standings(browser.history)


@router.get("/trials")
def get_trials(
    database: TheDatabase,
    run: RunName,
    size: Size,
    until: Until = None,
    standing: Annotated[str | None, Query(pattern="^[a-z]+$")] = None,
) -> trials.TrialPage:
    with _browse(database, run) as browser:
        return trials.trial_page(browser, size, until, standing)


@router.get("/trial")
def get_trial(database: TheDatabase, run: RunName, trial: str) -> trials.TrialDetails:
    with _browse(database, run) as browser:
        return trials.trial_details(browser, browser.report.trial_id(trial))


@router.get("/epoch")
def get_epoch(database: TheDatabase, run: RunName, epoch: Id) -> trials.Epoch:
    with _browse(database, run) as browser:
        return trials.epoch_details(browser, epoch)


@router.get("/directions")
def get_directions(database: TheDatabase, run: RunName) -> list[trials.DirectionTally]:
    with _browse(database, run) as browser:
        return trials.recent_directions(browser)


@router.get("/family")
def get_family(
    database: TheDatabase, run: RunName, size: Size, until: Until = None
) -> lineage.LineageGraph:
    with _browse(database, run) as browser:
        return lineage.lineage_graph(browser, size, until)


@router.get("/disqualification")
def get_disqualification(database: TheDatabase, run: RunName, candidate: Id) -> str | None:
    with _browse(database, run) as browser:
        return results.disqualifications(browser, [candidate]).get(candidate)


@router.get("/spend")
def get_spend(database: TheDatabase, run: RunName) -> list[spend.Spend]:
    with _browse(database, run) as browser:
        return spend.by_role(browser.connection, browser.run.id, with_open=True)


@router.get("/events")
def get_events(
    database: TheDatabase, run: RunName, size: Size, until: Until = None
) -> list[RunEvent]:
    with _browse(database, run) as browser:
        return latest_events(browser, size, until)


@router.get("/runbooks")
def get_runbooks(
    database: TheDatabase, size: Size, run: RunName | None = None, until: Until = None
) -> runbooks.RunbookPage:
    """List the runbooks of a run's trials, or without `run` the standalone ones."""
    with database.reading() as connection:
        return runbooks.runbook_page(connection, run, size, until)


@router.get("/runbook")
def get_runbook(database: TheDatabase, id: Id) -> runbooks.RunbookDetails:
    with database.reading() as connection:
        return runbooks.runbook_details(connection, id)


@router.get("/changes")
def get_changes(database: TheDatabase, run: RunName, a: str, b: str) -> list[FileChange]:
    with _browse(database, run) as browser:
        before, after = (browser.report.tree(browser.report.summary(each)) for each in (a, b))
    return changes(before, after)


@router.get("/file")
def get_file(
    database: TheDatabase, run: RunName, candidate: str, path: str, measurement: Until = None
) -> FileText:
    """Return a candidate's file or, with `measurement` (from 1), one of the judge's outputs."""
    with _browse(database, run) as browser:
        inspector, summary = browser.report, browser.report.summary(candidate)
        if measurement is None:
            return file_text(inspector.tree(summary), path)
        return file_text(inspector.outputs_of_measurement(summary, measurement), path)


@contextmanager
def _browse(database: Database, run: str) -> Iterator[RunBrowser]:
    with database.reading() as connection:
        yield RunBrowser(connection, database.content, run)


def file_text(tree: Tree, path: str) -> FileText:
    if path not in tree:
        raise InputError(f"there is no file {path!r} here")
    file = tree[path]
    link = file.mode == "link"
    text = f"A link to {file.content.decode(errors='replace')}" if link else file.text
    cut = text is not None and len(text) > _MAX_CHARACTERS
    return FileText(len(file.content), text and text[:_MAX_CHARACTERS], cut)


def changes(before: Tree, after: Tree) -> list[FileChange]:
    """Return the change to each file that differs, within one limit on lines for them all."""
    found, lines_left = [], _MAX_LINES
    for path in after.changes_from(before):
        sides = [Tree({path: tree[path]} if path in tree else {}) for tree in (before, after)]
        lines, left_out = _hunks(*sides, lines_left=lines_left)
        lines_left -= len(lines)
        kind = "added" if path not in before else "changed" if path in after else "removed"
        found.append(FileChange(path, kind, lines, left_out))
    return found


def _hunks(before: Tree, after: Tree, *, lines_left: int) -> tuple[list[str], str | None]:
    """Return up to `lines_left` lines of one file's diff, and why any were left out."""
    versions = [*before.values(), *after.values()]
    if not lines_left or any(len(file.content) > _MAX_CHARACTERS for file in versions):
        return [], "Too large to show here; `sla diff` prints it."
    if any(file.text is None and file.mode != "link" for file in versions):
        return [], "A binary file."
    lines = patch(before, after).removesuffix("\n").split("\n")
    first = next((n for n, line in enumerate(lines) if line.startswith("@@")), None)
    if first is None:
        return [], "No line differs: the file is empty, or its mode changed."
    if len(lines) - first > lines_left:
        return lines[first : first + lines_left], "Cut here; `sla diff` prints the rest."
    return lines[first:], None
