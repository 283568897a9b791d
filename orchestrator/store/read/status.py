"""`RunInspector` reads a run's status, candidates and invocations for the CLI and the APIs."""

import json
import shlex
from collections import defaultdict
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Row, Text, literal_column, select, text

from evaluators.files.tree import Tree
from evaluators.task import Task
from orchestrator.config.verify import needs_verifying
from orchestrator.errors import InputError
from orchestrator.search.lanes import SEED
from orchestrator.search.verification import Verification, describe_unverified
from orchestrator.store.content import BlobStore, get_blob
from orchestrator.store.lease import find_run, status_of
from orchestrator.store.queue import is_yet_to_start, next_try
from orchestrator.store.read.caveats import caveats
from orchestrator.store.read.standing import count_outcomes, count_standings_if_quick
from orchestrator.store.run.history import History
from orchestrator.store.run.requests import pending_requests
from orchestrator.store.run.verifications import current_verification, was_verified
from orchestrator.store.schema import search as t
from orchestrator.store.schema.columns import timestamp
from orchestrator.store.schema.contexts import context_text


@dataclass(frozen=True)
class LaneStatus:
    """The direction that a Worker is on, and its lane's current candidate."""

    worker: int
    direction: str
    candidate: int
    score: float | None


@dataclass(frozen=True)
class RunStatus:
    """Where a run stands: its state, its best score, its spend and its lanes."""

    run: str
    status: str  # queued, running, paused or finished
    stop_reason: str | None
    stop_detail: str | None
    task: str
    metric: str
    direction: str
    sandbox: str | None
    integrity: str  # sealed, or shared where the judge could not be kept from the candidate
    seed_score: float | None
    best_candidate: int | None
    best_score: float | None
    best_repeats: int  # on a noisy task, the fresh measurements whose mean is `best_score`
    best_spread: float | None  # their standard deviation
    holdout_score: float | None  # the best's
    noise: float | None  # of one measurement, pooled over the run
    held: list[int]  # candidates past the task's bound, which await review
    pending: list[str]  # the kinds of the requests that are yet to be served
    tokens: int
    estimated_tokens: int  # charged at their reservation, for want of a report
    usd: float | None  # None if some model has no price
    active_seconds: float
    epochs: int
    unplanned_epochs: int  # for which the Advisor gave no usable plan
    trials: int
    outcomes: dict[str, int]
    truncated_contexts: int
    budget: dict[str, float]
    lanes: list[LaneStatus]
    outage_cause: str | None = None  # while a running run waits for its provider
    outage_since: str | None = None  # this and the next are ISO 8601, in UTC
    retry_at: str | None = None  # when a daemon is to resume a paused run by itself
    verification: Verification | None = None  # the best's, unless it is stale
    verification_note: str | None = None  # that in words, or a warning that there is none
    standings: dict[str, int] | None = None  # `outcomes` after duels and reviews, if quick to count
    leaders: list[int] = field(default_factory=list)  # undecided, and may be better than the best


@dataclass(frozen=True)
class CandidateSummary:
    """A candidate's origin and score, as in the view `v_candidates`."""

    candidate: int
    parent: int | None
    score: float | None
    epoch: int
    worker: int | None
    direction: str | None
    tree: str
    repeats: int | None
    spread: float | None
    holdout_score: float | None
    review: str | None
    disqualified: bool
    _: KW_ONLY
    label: str = ""  # its name in plans, such as 2.1.3
    origin: str = ""  # seed, worker, merge, tuning or person
    parents: list[int] = field(default_factory=list)  # a merge or a port has two
    verdict: str | None = None  # of its duel: won, lost or undecided


@dataclass(frozen=True)
class Measurement:
    """One stored evaluation of a candidate."""

    split: str
    judge_version: str
    status: str
    score: float | None
    metrics: dict[str, Any]
    feedback: str
    log: str  # what the judge and the candidate printed; no agent sees it
    seconds: float
    files: list[str]  # the judge's outputs
    purpose: str = "first"  # as in `v_measurements`


@dataclass(frozen=True)
class CandidateDetails(CandidateSummary):
    """A candidate with the trial that made it, its measurements and its files."""

    trial: int | None
    outcome: str | None
    detail: str | None
    proposal: str | None
    report: str | None
    measurements: list[Measurement]
    files: list[str]
    duel: str | None = None  # the sentence on its duel
    caveats: list[str] = field(default_factory=list)  # why its score is no confirmed gain


@dataclass(frozen=True)
class Guidance:
    """A user's advice to a run's agents, while it is in force."""

    number: int  # by which it is withdrawn
    text: str


@dataclass(frozen=True)
class Invocation:
    """One call of an agent: the context that it was given, and its transcript."""

    role: str
    epoch: int
    trial: int | None
    context: str
    transcript: str


_COLUMNS = [
    each.name for each in fields(CandidateSummary) if each.name not in ("parents", "verdict")
]
_IDS_AT_ONCE = 10_000  # databases limit a statement's length


class RunInspector:
    """Answers a user's questions about one run, on one read connection."""

    def __init__(self, connection: Connection, content: BlobStore, name: str) -> None:
        self._connection = connection
        self._run = find_run(connection, name)
        self._history = History(connection, content, self._run.id)

    @cached_property
    def task(self) -> Task:
        return Task.from_files(self._history.settings().task)

    def status(self) -> RunStatus:
        run, history = self._run, self._history
        config, best = json.loads(history.settings().config), history.best()
        state = status_of(run)
        if state[0] != "running" and is_yet_to_start(self._connection, run.id):
            state = ("queued", None, None)
        outcomes = count_outcomes(history)
        standings = count_standings_if_quick(history, sum(outcomes.values()))
        running = len(history.open_trials())
        unended = {"running" if state[0] == "running" else "open": running} if running else {}
        measured = self.summary(best.id)
        is_waiting = state[0] == "running" and run.outage_cause is not None
        retry_at = next_try(self._connection, run) if state[0] == "paused" else None
        verification, note = self.verification(best.id)
        noisy = self.task.spec.evaluator.noisy
        return RunStatus(
            run.name,
            *state,
            task=self.task.spec.name,
            metric=self.task.spec.metric,
            direction=self.task.spec.direction,
            sandbox=run.sandbox,
            integrity=self.task.spec.evaluator.integrity,
            seed_score=history.candidate(SEED).score,
            best_candidate=None if best.score is None else best.id,
            best_score=best.score,
            best_repeats=measured.repeats or 0,
            best_spread=measured.spread,
            holdout_score=measured.holdout_score,
            noise=history.noise_at(best.score),
            held=history.held(),
            pending=[request.kind for request in pending_requests(history)],
            tokens=run.tokens,
            estimated_tokens=run.estimated_tokens,
            usd=None if run.unpriced_calls else run.usd,
            active_seconds=run.active_seconds,
            epochs=history.last_epoch(),
            unplanned_epochs=run.unplanned_epochs,
            trials=run.counted_trials,
            outcomes=outcomes | unended,
            truncated_contexts=run.truncated_contexts,
            budget=config["budget"],
            lanes=[
                LaneStatus(
                    worker, lane.assignment.direction, lane.candidate.id, lane.candidate.score
                )
                for worker, lane in history.lanes(config["workers"]["count"]).items()
            ],
            outage_cause=run.outage_cause if is_waiting else None,
            outage_since=_iso(timestamp(run.outage_since)) if is_waiting else None,
            retry_at=None if retry_at is None else _iso(retry_at),
            verification=verification,
            verification_note=note,
            standings=None if standings is None else standings | unended,
            leaders=[each.id for each in history.undecided_leaders()] if noisy else [],
        )

    def verification(self, candidate: int) -> tuple[Verification | None, str | None]:
        """Return a candidate's verification, and the words that must go with its score, if any."""
        history = self._history
        if verification := current_verification(history, candidate):
            is_own = verification.candidate == candidate
            return verification if is_own else None, verification.describe()
        if candidate == SEED or not needs_verifying(self.task.spec):
            return None, None
        which = [] if candidate == history.best().id else [str(candidate)]
        command = shlex.join(["sla", "verify", self._run.name, *which])
        return None, describe_unverified(
            history.candidate(SEED).score, command, is_stale=was_verified(history)
        )

    def caveats(self, candidate: int) -> list[str]:
        """Return what speaks against taking a candidate's score as a gain, in sentences."""
        found = self._history.candidate(candidate)
        return caveats(self._history, found, self.task.spec.evaluator.noisy)

    def guidance(self) -> list[Guidance]:
        return [Guidance(number, text) for number, text in self._history.guidance().items()]

    def summary(self, candidate: int | str) -> CandidateSummary:
        """Return the candidate that an id, a label, `seed` or `best` names."""
        name, run = str(candidate).strip().lower(), self._run.name
        found = self._history.candidate_named(name)
        if found is None and "." in name and (trial := self._history.trial_named(name)):
            raise InputError(f"{name} is trial {trial} of run {run!r}, which has left no candidate")
        if found is None:
            raise InputError(
                f"run {run!r} has no candidate {candidate!r}; "
                "give `seed`, `best`, an id, or a label such as 2.1.3"
            )
        if name == "best" and found.score is None:
            raise InputError(f"run {run!r} has no valid candidate yet, so no best")
        return self._summaries([found.id])[0]

    def trial_id(self, trial: int | str) -> int:
        """Return the id of the trial that an id or a label names, or raise `InputError`."""
        if (found := self._history.trial_named(str(trial).strip())) is None:
            raise InputError(
                f"run {self._run.name!r} has no trial {trial}; give a trial's id, or a label "
                "such as 2.1.3. Merges and tuning, with a 0 in the middle, are no trials"
            )
        return found

    def lineage(self, candidate: int | str) -> list[CandidateSummary]:
        """Return a candidate's ancestors, the seed first, and then the candidate itself."""
        last = self.summary(candidate)
        # Not a subquery: without statistics, Postgres would compare it with every row of the run.
        ancestors = "SELECT ancestor FROM v_lineage WHERE run = :run AND candidate = :id"
        ids = sorted(row.ancestor for row in self._view(ancestors, id=last.candidate))
        batches = (ids[start : start + _IDS_AT_ONCE] for start in range(0, len(ids), _IDS_AT_ONCE))
        return [*(each for batch in batches for each in self._summaries(batch)), last]

    def details(self, candidate: int | str) -> CandidateDetails:
        summary = self.summary(candidate)
        origin = self._view(
            """SELECT t.trial, t.outcome, t.detail, a.proposal, t.report
            FROM v_trials t JOIN v_assignments a USING (run, epoch, worker)
            WHERE run = :run AND epoch = :epoch AND t.candidate = :id""",
            epoch=summary.epoch,
            id=summary.candidate,
        )
        measurements = [
            Measurement(
                m.split,
                m.judge_version,
                m.status,
                m.score,
                json.loads(m.metrics),
                m.feedback,
                m.log,
                m.seconds,
                list(self._history.tree(m.files)) if m.files else [],
                m.purpose,
            )
            for m in self._measurements(summary)
        ]
        trial = ("trial", "outcome", "detail", "proposal", "report")
        duel = self._history.duel_record(summary.candidate)
        return CandidateDetails(
            **vars(summary),
            **(origin[0]._asdict() if origin else dict.fromkeys(trial)),
            measurements=measurements,
            files=list(self.tree(summary)),
            duel=duel.describe() if duel else None,
            caveats=self.caveats(summary.candidate),
        )

    def tree(self, candidate: CandidateSummary) -> Tree:
        """Return a candidate's files.

        The carried files are those that earned its score, not those that it started from.
        """
        return self._history.with_carried_outputs(candidate.tree, self.task.spec.carry)

    def outputs(self, candidate: CandidateSummary) -> Tree:
        """Return the current judge's output files, in a folder for each split."""
        splits = {
            "search": self._history.outputs(candidate.tree),
            "holdout": self._history.outputs(candidate.tree, "holdout"),
        }
        return Tree({f"{s}/{name}": f for s, files in splits.items() for name, f in files.items()})

    def outputs_of_measurement(self, candidate: CandidateSummary, number: int) -> Tree:
        rows = self._measurements(candidate)
        if not 1 <= number <= len(rows):
            raise InputError(
                f"candidate {candidate.candidate} has {len(rows)} measurements, counted from 1"
            )
        return self._history.tree(files) if (files := rows[number - 1].files) else Tree()

    def invocations(self, *, trial: int | str | None, epoch: int | None) -> list[Invocation]:
        """Return the invocations of a trial, or else the Advisor's in an epoch."""
        of = t.invocations.c
        advisors = of.trial.is_(None) & (of.epoch == epoch) & (of.role == "advisor")
        which = advisors if trial is None else of.trial == self.trial_id(trial)
        text = literal_column(context_text(self._connection.dialect.name), Text).label("text")
        query = select(t.invocations, text)
        rows = self._connection.execute(
            query.where(of.run_id == self._run.id, which).order_by(of.seq)
        ).all()
        if not rows:
            missing = f"trial {trial}" if trial else f"Advisor invocation in epoch {epoch}"
            raise InputError(f"run {self._run.name!r} has no {missing}")
        return [
            Invocation(
                row.role,
                row.epoch,
                row.trial,
                row.text,
                get_blob(self._connection, row.transcript).decode()
                if row.transcript
                else self._history.checkpoint_transcript(row.seq),
            )
            for row in rows
        ]

    def _summaries(self, ids: list[int]) -> list[CandidateSummary]:
        """Return the candidates with these ids, in the order of their ids."""
        chosen = f"candidate IN ({', '.join(f'{each:d}' for each in ids)}) ORDER BY candidate"
        query = f"SELECT {', '.join(_COLUMNS)} FROM v_candidates WHERE run = :run AND {chosen}"
        rows, parents = self._view(query), defaultdict(list)
        edges = (
            f"SELECT candidate, parent FROM parents WHERE run_id = :run_id AND {chosen}, position"
        )
        for candidate, parent in self._view(edges, run_id=self._run.id):
            parents[candidate].append(parent)
        verdicts = {n: duel.verdict.value for n, duel in self._history.duel_records(ids).items()}
        return [
            replace(
                CandidateSummary(**row._asdict()),
                disqualified=bool(row.disqualified),  # SQLite gives an integer
                parents=parents[row.candidate],
                verdict=verdicts.get(row.candidate),
            )
            for row in rows
        ]

    def _measurements(self, candidate: CandidateSummary) -> list[Row[Any]]:
        of = t.measurements.c
        own = (of.run_id == self._run.id, of.candidate == candidate.candidate)
        return list(self._connection.execute(select(t.measurements).where(*own).order_by(of.seq)))

    def _view(self, query: str, **values: Any) -> list[Row[*tuple[Any, ...]]]:
        return list(self._connection.execute(text(query), {"run": self._run.name, **values}))


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
