"""What stands above every page of a run. It is cheap, so pages poll it to learn of changes."""

from dataclasses import dataclass

from sqlalchemy import select

from evaluators.task_spec import BestKnown
from orchestrator.store import tables as t
from orchestrator.store.browsing.reader import Reader
from orchestrator.store.queue.entries import waiting
from orchestrator.store.queue.tables import queue
from orchestrator.store.reports import Guidance, RunStatus
from orchestrator.store.runbooks.tables import runbook_runs


@dataclass(frozen=True)
class Heading:
    status: RunStatus
    step: int  # rises with each change to the run's history
    parent_run: str | None
    fork_tokens: int | None
    best_known: BestKnown | None
    guidance: list[Guidance]  # that which stands
    has_runbooks: bool
    waiting: bool  # for a daemon


def heading(reader: Reader) -> Heading:
    run, report = reader.run, reader.report
    parent = reader.connection.scalar(select(t.runs.c.name).where(t.runs.c.id == run.parent_run))
    runbooks = select(runbook_runs.c.id).where(reader.owns(runbook_runs)).limit(1)
    return Heading(
        report.status(),
        run.seq,
        parent,
        run.fork_tokens,
        report.task.spec.best_known,
        report.guidance(),
        has_runbooks=bool(reader.rows(runbooks)),
        waiting=any(not entry.daemon for entry in waiting(reader.connection, reader.owns(queue))),
    )
