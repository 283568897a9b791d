"""Reads runs, whether or not they are live."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from evaluators.files.tree import Tree
from orchestrator.errors import InputError
from orchestrator.search.changes import FileDiff, file_changes
from orchestrator.search.patch import patch
from orchestrator.search.verification import Verification
from orchestrator.store.database import Database
from orchestrator.store.lease import run_names
from orchestrator.store.read.run import RunBrowser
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
    """The runs in one database.

    A candidate or a trial is named by its id or by its label, such as `"2.1.3"`. A candidate may
    also be `"seed"` or `"best"`.
    """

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
        with self._inspector(run) as inspector:
            return inspector.status()

    def lineage(self, run: str, candidate: int | str = "best") -> list[CandidateSummary]:
        """Return the candidates from the seed to `candidate`."""
        with self._inspector(run) as inspector:
            return inspector.lineage(candidate)

    def candidate(self, run: str, candidate: int | str = "best") -> CandidateDetails:
        with self._inspector(run) as inspector:
            return inspector.details(candidate)

    def verification(
        self, run: str, candidate: int | str = "best"
    ) -> tuple[Verification | None, str | None]:
        """Return a candidate's verification and its note, as `status` does for the best."""
        with self._inspector(run) as inspector:
            return inspector.verification(inspector.summary(candidate).candidate)

    def files(self, run: str, candidate: int | str = "best") -> dict[str, bytes]:
        with self._inspector(run) as inspector:
            tree = inspector.tree(inspector.summary(candidate))
        return {path: file.content for path, file in tree.items()}

    def outputs(
        self, run: str, candidate: int | str = "best", measurement: int | None = None
    ) -> dict[str, bytes]:
        """Return the judge's files, as `search/NAME` and `holdout/NAME`.

        With `measurement`, counted from 1 as `candidate` lists them, return only that
        measurement's files, under their plain names.
        """
        with self._inspector(run) as inspector:
            summary = inspector.summary(candidate)
            if measurement is None:
                tree = inspector.outputs(summary)
            else:
                tree = inspector.outputs_of_measurement(summary, measurement)
        return {name: file.content for name, file in tree.items()}

    def invocations(
        self, run: str, *, trial: int | str | None = None, epoch: int | None = None
    ) -> list[Invocation]:
        """Return the contexts and transcripts of a trial, or of an epoch's Advisor."""
        if (trial is None) == (epoch is None):
            raise InputError("give either `trial` or `epoch`")
        with self._inspector(run) as inspector:
            return inspector.invocations(trial=trial, epoch=epoch)

    def guidance(self, run: str) -> list[Guidance]:
        """Return the guidance that `steer` has added and that is still in force."""
        with self._inspector(run) as inspector:
            return inspector.guidance()

    def diff(self, run: str, a: int | str = "seed", b: int | str = "best") -> str:
        """Return the change from `a` to `b`, as a patch that `git apply` accepts."""
        with self._inspector(run) as inspector:
            return patch(inspector.tree(inspector.summary(a)), inspector.tree(inspector.summary(b)))

    def changes(self, run: str, candidate: int | str = "best") -> list[FileDiff]:
        """Return what a candidate changed in each file of its first parent, as in `v_changes`."""
        with self._inspector(run) as inspector:
            own = inspector.summary(candidate)
            before = Tree() if own.parent is None else inspector.tree(inspector.summary(own.parent))
            return file_changes(before, inspector.tree(own))

    def export(
        self,
        run: str,
        folder: str | Path,
        candidate: int | str = "best",
        *,
        git: bool = False,
        squash: bool = False,
    ) -> None:
        """Write a candidate's files to an empty folder; with `git`, its lineage as commits too.

        With `squash`, all its steps are one commit.
        """
        from orchestrator.api.export import export

        with self._browser(run) as browser:
            export(browser, candidate, Path(folder), git=git, squash=squash)

    def patch(self, run: str, candidate: int | str = "best") -> str:
        """Return the change from the seed, for `git apply` in the task's source repository."""
        from orchestrator.api.export import source_patch

        with self._inspector(run) as inspector:
            return source_patch(inspector, candidate)

    def export_onto(
        self,
        run: str,
        repository: str | Path,
        branch: str,
        candidate: int | str = "best",
        *,
        squash: bool = False,
    ) -> str | None:
        """Add the candidate's lineage as a new branch, on the commit that the task came from.

        Returns the branch's last commit. If the best is the unbeaten seed, no branch is made and
        this returns None; the `caveats` of that `candidate` name any unconfirmed leaders.
        """
        from orchestrator.api.export import export_onto

        with self._browser(run) as browser:
            return export_onto(browser, candidate, Path(repository), branch, squash=squash)

    def summary(self, run: str) -> str:
        """Return the text of a pull request for the best, in Markdown."""
        from orchestrator.analysis.pull_request import pull_request

        with self._browser(run) as browser:
            return pull_request(browser)

    def sql(self, query: str) -> Rows:
        """Run one read-only SQL statement."""
        return read_only_query(self._database, query)

    def backup(self, file: str | Path) -> None:
        """Write a consistent copy of a SQLite database to `file`."""
        back_up(self._database, Path(file))

    @contextmanager
    def _browser(self, run: str) -> Iterator[RunBrowser]:
        with self._database.reading() as connection:
            yield RunBrowser(connection, self._database.content, run)

    @contextmanager
    def _inspector(self, run: str) -> Iterator[RunInspector]:
        with self._database.reading() as connection:
            yield RunInspector(connection, self._database.content, run)
