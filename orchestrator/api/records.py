"""Inspecting runs, live or not."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from evaluators.settings import InputError
from orchestrator.api.export import deliver, export, source_patch
from orchestrator.search.patch import patch
from orchestrator.store.database import Database
from orchestrator.store.lease import run_names
from orchestrator.store.read.status import (
    CandidateDetails,
    CandidateSummary,
    Guidance,
    Invocation,
    RunInspector,
    RunStatus,
)
from orchestrator.store.user_sql import Rows, back_up, read_only_query


class Records:
    """The runs in one database. A candidate is named by its id, `"seed"` or `"best"`."""

    def __init__(self, db: str | Path | None = None) -> None:
        self._database = Database(db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def runs(self) -> list[str]:
        with self._database.reading() as connection:
            return run_names(connection)

    def status(self, run: str) -> RunStatus:
        with self._report(run) as report:
            return report.status()

    def lineage(self, run: str, candidate: int | str = "best") -> list[CandidateSummary]:
        """From the seed to the candidate."""
        with self._report(run) as report:
            return report.lineage(candidate)

    def candidate(self, run: str, candidate: int | str = "best") -> CandidateDetails:
        with self._report(run) as report:
            return report.details(candidate)

    def files(self, run: str, candidate: int | str = "best") -> dict[str, bytes]:
        with self._report(run) as report:
            tree = report.tree(report.summary(candidate))
        return {path: file.content for path, file in tree.items()}

    def outputs(
        self, run: str, candidate: int | str = "best", measurement: int | None = None
    ) -> dict[str, bytes]:
        """The judge's files, as `search/NAME` and `holdout/NAME`.

        With `measurement`, counted from 1 as `candidate` lists them, that one's by plain name.
        """
        with self._report(run) as report:
            summary = report.summary(candidate)
            if measurement is None:
                tree = report.outputs(summary)
            else:
                tree = report.outputs_of_measurement(summary, measurement)
        return {name: file.content for name, file in tree.items()}

    def invocations(
        self, run: str, *, trial: int | None = None, epoch: int | None = None
    ) -> list[Invocation]:
        """The contexts and transcripts of a trial, or of an epoch's Advisor."""
        if (trial is None) == (epoch is None):
            raise InputError("give either `trial` or `epoch`")
        with self._report(run) as report:
            return report.invocations(trial=trial, epoch=epoch)

    def guidance(self, run: str) -> list[Guidance]:
        """What `steer` has added and is still in force."""
        with self._report(run) as report:
            return report.guidance()

    def diff(self, run: str, a: int | str = "seed", b: int | str = "best") -> str:
        """From `a` to `b`, as a patch that `git apply` accepts."""
        with self._report(run) as report:
            return patch(report.tree(report.summary(a)), report.tree(report.summary(b)))

    def export(
        self, run: str, folder: str | Path, candidate: int | str = "best", *, git: bool = False
    ) -> None:
        with self._report(run) as report:
            export(report, candidate, Path(folder), git=git)

    def patch(self, run: str, candidate: int | str = "best") -> str:
        """The change from the seed, for `git apply` in the repository that the task came from."""
        with self._report(run) as report:
            return source_patch(report, candidate)

    def export_onto(
        self, run: str, repository: str | Path, branch: str, candidate: int | str = "best"
    ) -> None:
        """The candidate's lineage as a new branch, on the commit that the task came from."""
        with self._report(run) as report:
            deliver(report, candidate, Path(repository), branch)

    def sql(self, query: str) -> Rows:
        return read_only_query(self._database, query)

    def backup(self, file: str | Path) -> None:
        back_up(self._database, Path(file))

    @contextmanager
    def _report(self, run: str) -> Iterator[RunInspector]:
        with self._database.reading() as connection:
            yield RunInspector(connection, self._database.content, run)
