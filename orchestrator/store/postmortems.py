"""This module stores postmortems, and reads the failures and runs that practices are based on."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import anyio
from sqlalchemy import Connection, Row, select, update

from evaluators.files.outputs import with_carried
from evaluators.files.tree import Tree
from orchestrator.search.contexts.builder import Context
from orchestrator.search.lanes import Outcome
from orchestrator.search.patch import patch
from orchestrator.search.practices.postmortem import (
    MOST_FAILURES,
    Failure,
    PostmortemFinding,
    Proposal,
)
from orchestrator.search.practices.review import PairedRun
from orchestrator.store.content import BlobStore
from orchestrator.store.database import Database
from orchestrator.store.inserts import insert_row
from orchestrator.store.practices import add_proposal
from orchestrator.store.run.history import COUNTED, History
from orchestrator.store.run.spend import charge_columns
from orchestrator.store.schema import search as t
from orchestrator.store.schema.practices import calls, postmortems, readings, rules
from orchestrator.store.schema.runbooks import runbook_events, runbook_results, runbook_runs
from orchestrator.usage import Charge

FAILURES = [outcome.value for outcome in (Outcome.INVALID, Outcome.FAILED, Outcome.UNCHANGED)]
_CHECKS_PER_TRIAL = 3


@dataclass(frozen=True)
class PostmortemStore:
    """The writer of postmortems, and the gateway's ledger for their model calls."""

    database: Database

    async def begin(self, run_id: int, task: str, epoch: int, context: Context, tokens: int) -> int:
        """Store a new postmortem, with `tokens` as its limit, and return its id."""
        row = {"run_id": run_id, "task": task, "epoch": epoch, "token_limit": tokens}
        row |= {"context": context.text, "truncated": context.truncated}
        row |= {"started_at": datetime.now(UTC)}
        return await self._write(lambda connection: insert_row(connection, postmortems, row))

    async def reserve(self, invocation: int, model: str, bound: Charge) -> int:
        row = {"postmortem": invocation, "model": model, "reserved_tokens": bound.usage.tokens}
        reserved = charge_columns(bound) | row | {"estimated": True}
        return await self._write(lambda connection: insert_row(connection, calls, reserved))

    async def settle(self, call: int, charge: Charge) -> None:
        settled = update(calls).where(calls.c.id == call).values(charge_columns(charge))
        await self._write(lambda connection: connection.execute(settled).rowcount)

    def finish(
        self,
        postmortem: int,
        reply: str,
        findings: Sequence[PostmortemFinding],
        refusals: Sequence[str],
    ) -> list[Proposal]:
        """Store the model's reply, and return the proposal that is made of each finding."""
        with self.database.writing() as connection:
            ending = update(postmortems).where(postmortems.c.id == postmortem)
            connection.execute(ending.values(reply=reply, refusals="\n".join(refusals)))
            return [add_proposal(connection, postmortem, finding) for finding in findings]

    async def _write(self, change: Callable[[Connection], int]) -> int:
        def write() -> int:
            with self.database.writing() as connection:
                return change(connection)

        with anyio.CancelScope(shield=True):
            written = await anyio.to_thread.run_sync(write)
        return written  # noqa: RET504 (to mypy, a return inside a cancel scope may not happen)


def latest_failures(history: History, carry: Sequence[str]) -> list[Failure]:
    """Return a run's recent failed trials, latest first.

    They come from `History.attempt`, like the evidence in agents' contexts, so they hold only what
    agents may see.
    """
    of, made = t.trials.c, t.candidates.c
    banned = select(made.id).where(made.run_id == of.run_id, made.disqualified_seq.is_not(None))
    failed = of.outcome.in_(FAILURES) | of.candidate.in_(banned)
    query = select(of.id, of.parent, of.candidate).where(
        of.run_id == history.run_id, of.outcome.in_(COUNTED), failed
    )
    # A child of a disqualified candidate is disqualified too, but is not itself a failure.
    query = query.where(of.parent.not_in(banned)).order_by(of.id.desc()).limit(MOST_FAILURES)
    found = [_failure(history, row, carry) for row in history.connection.execute(query).all()]
    return [each for each in found if each.attempt.outcome.value in FAILURES]  # after a rescore


def _failure(history: History, trial: Row[Any, Any, Any], carry: Sequence[str]) -> Failure:
    files, change = None, ""
    if trial.candidate is not None:
        files = history.candidate(trial.candidate).tree
        trees = map(history.tree, (history.candidate(trial.parent).tree, files))
        # The judge wrote the carried files, and they would crowd out the Worker's change.
        change = patch(*(with_carried(tree, Tree(), carry) for tree in trees))
    return Failure(
        trial.id, history.attempt(trial.id), files, change, _blocking_checks(history, trial.id)
    )


def _blocking_checks(history: History, trial: int) -> list[tuple[str, str, str]]:
    """Return the phase, description and output of the latest checks that blocked a trial."""
    run, event, result = runbook_runs.c, runbook_events.c, runbook_results.c
    query = (
        select(event.phase, result.what, result.output)
        .where(run.run_id == history.run_id, run.trial == trial, event.runbook_run == run.id)
        .where(result.runbook_run == run.id, result.revision == event.revision)
        .where(result.blocking, ~result.passed)
        .order_by(event.revision.desc(), result.position)
    )
    rows = history.connection.execute(query.limit(_CHECKS_PER_TRIAL))
    return [(row.phase, row.what, row.output) for row in rows]


def paired_runs(
    connection: Connection, content: BlobStore, minimizes: Callable[[History], bool]
) -> Iterator[PairedRun]:
    """Yield the finished runs by which practices can be compared, oldest first.

    A run that a person stopped or changed on the way is left out, as it is no fair comparison.
    """
    ended_by_itself = (t.runs.c.status == "finished") & (t.runs.c.stop_reason != "user")
    for run in connection.execute(
        select(t.runs).where(ended_by_itself).order_by(t.runs.c.id)
    ).all():
        if paired := _paired_run(History(connection, content, run.id), run, minimizes):
            yield paired


def _paired_run(
    history: History, run: Row[Any], minimizes: Callable[[History], bool]
) -> PairedRun | None:
    def rows(table: Any, *columns: str, after: int = -1) -> list[Row[Any]]:
        query = select(table.c[("seq", *columns)]).where(table.c.run_id == run.id)
        return list(history.connection.execute(query.where(table.c.seq > after).order_by("seq")))

    start = -1 if run.fork_seq is None else run.fork_seq
    trials = [row for row in rows(t.trials, "outcome", after=start) if row.outcome in COUNTED]
    if not trials:
        return None
    settings = rows(t.settings, "config", "task", "prompts")
    in_force = rows(rules, "label", "ended_seq")
    changes = [row.seq for row in (*settings, *in_force)] + [r.ended_seq or 0 for r in in_force]
    if max(changes) > trials[0].seq or rows(t.guidance, after=start):
        return None
    config = json.loads(settings[-1].config)
    config.pop("practices", None)
    origin = run.parent_run, run.fork_seq, settings[-1].task, settings[-1].prompts
    score = history.best().score
    return PairedRun(
        run.name,
        (*origin, json.dumps(config, sort_keys=True)),
        frozenset(row.label for row in in_force if row.ended_seq is None),
        frozenset(row.label for row in rows(readings, "label", "held", after=start) if row.held),
        -math.inf if score is None else -score if minimizes(history) else score,
        len(trials),
        sum(row.outcome in FAILURES for row in trials),
    )
