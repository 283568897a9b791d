"""Comparisons and reports read each run as a `RunRecord` or, in more detail, a `RunSummary`."""

import json
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, select, text

from evaluators.task import Task
from evaluators.task_spec import BestKnown
from orchestrator.search.lanes import SEED
from orchestrator.search.verification import Verification
from orchestrator.store.content import BlobStore
from orchestrator.store.lease import find_run, status_of
from orchestrator.store.read.lineage import Gain, ancestry_of_best, gains_of, parents_of
from orchestrator.store.read.progress import ProgressSeries, progress
from orchestrator.store.read.results import DuelSummary, duel_summaries
from orchestrator.store.read.run import RunBrowser, RunEvent, events_of_kinds, run_header
from orchestrator.store.read.standing import count_standings
from orchestrator.store.read.status import RunStatus
from orchestrator.store.run.history import History
from orchestrator.store.run.spend import by_role
from orchestrator.store.run.verifications import current_verification
from orchestrator.store.schema import search as t
from orchestrator.store.schema.experiments import experiment_runs

_ANCESTORS_LISTED = 200
_CAVEATS_LISTED = 20
_CAVEATS = (
    "disqualify",
    "approve",
    "fork-warning",
    "rescore",
    "rescore-failed",
    "environment-changed",
    "hardware-changed",
    "unmarked-noise",
    "verify-failed",
)


@dataclass(frozen=True)
class RunRecord:
    """What a comparison needs of a run. A fork's curve and spend include what it inherited."""

    run: str
    task: str
    task_digest: str
    judge_version: str
    metric: str
    direction: str
    status: str
    stop_reason: str | None
    bests: list[tuple[int, float]]  # tokens and score, as in `v_progress`
    tokens: int  # without the reservations of calls in flight
    advisor_tokens: int
    usd: float | None
    budget_tokens: int | None
    fork_tokens: int | None = None
    experiment: str | None = None
    variant: str | None = None
    best_score: float | None = None  # under noise, it may have been refined since `bests`
    verification: Verification | None = None  # the best's, unless it is stale
    disqualified: int = 0  # this and the next count candidates that are left out of `bests`
    held: int = 0


@dataclass(frozen=True)
class Ancestor:
    """A candidate on the path from the seed to the best."""

    candidate: int
    label: str
    origin: str
    score: float | None
    holdout_score: float | None
    epoch: int
    direction: str | None
    review: str | None
    tree: str
    proposal: str | None
    parents: list[int]
    gain: Gain | None
    duel: DuelSummary | None


@dataclass(frozen=True)
class RunSummary:
    """What a report shows of a run."""

    status: RunStatus
    progress: ProgressSeries
    standings: dict[str, int]  # the number of trials with each
    lineage: list[Ancestor]  # the seed, the best's nearest ancestors, and the best
    ancestors_left_out: int
    judge_version: str
    noisy: bool
    has_holdout: bool
    seed_holdout: float | None
    bound: float | None
    best_known: BestKnown | None
    parent_run: str | None
    models: list[str]
    isolations: list[str]  # each sandbox that it has run in, with its gaps
    caveats: list[RunEvent]  # the latest events that bear on the scores
    caveats_left_out: int


def read_record(connection: Connection, content: BlobStore, name: str) -> RunRecord:
    run = find_run(connection, name)
    history = History(connection, content, run.id)
    settings = history.settings()
    spec = Task.from_files(settings.task).spec
    best = t.bests.c
    bests = select(best.tokens, best.score).where(
        best.run_id == run.id, best.replaced_seq.is_(None), best.score.is_not(None)
    )
    spend = by_role(connection, run.id, with_open=False)
    experiment = select(experiment_runs.c.experiment).where(experiment_runs.c.run == name)
    winner = history.best()
    verified = current_verification(history, winner.id)
    made = t.candidates.c
    banned = select(func.count()).where(made.run_id == run.id, made.disqualified_seq.is_not(None))
    return RunRecord(
        name,
        task=spec.name,
        task_digest=settings.task.digest,
        judge_version=settings.judge_version,
        metric=spec.metric,
        direction=spec.direction,
        status=status_of(run)[0],
        stop_reason=run.stop_reason,
        bests=[(n, s) for n, s in connection.execute(bests.order_by(best.seq, best.position))],
        tokens=sum(each.tokens for each in spend),
        advisor_tokens=sum(each.tokens for each in spend if each.role == "advisor"),
        usd=None if run.unpriced_calls else sum(each.usd or 0.0 for each in spend),
        budget_tokens=json.loads(settings.config)["budget"].get("tokens"),
        fork_tokens=run.fork_tokens,
        experiment=connection.scalar(experiment),
        variant=run.variant,
        best_score=winner.score,
        verification=verified if verified and verified.candidate == winner.id else None,
        disqualified=connection.scalar(banned) or 0,
        held=len(history.held()),
    )


def run_summary(browser: RunBrowser) -> RunSummary:
    spec, header = browser.report.task.spec, run_header(browser)
    ancestry = sorted(ancestry_of_best(browser, SEED, browser.last(t.candidates)))
    listed = sorted({*ancestry[:1], *ancestry[-_ANCESTORS_LISTED:]})
    starts = select(t.events.c.detail).where(browser.owns(t.events), t.events.c.kind == "running")
    spend = by_role(browser.connection, browser.run.id, with_open=True)
    caveats = events_of_kinds(browser, _CAVEATS)
    return RunSummary(
        status=header.status,
        progress=progress(browser),
        standings=count_standings(browser.history),
        lineage=_ancestors(browser, listed),
        ancestors_left_out=len(ancestry) - len(listed),
        judge_version=browser.history.judge_version(),
        noisy=spec.evaluator.noisy,
        has_holdout=spec.evaluator.holdout,
        seed_holdout=browser.report.summary(SEED).holdout_score,
        bound=spec.bound,
        best_known=spec.best_known,
        parent_run=header.parent_run,
        models=sorted({each.model for each in spend}),
        isolations=sorted(browser.connection.scalars(starts.distinct())),
        caveats=caveats[-_CAVEATS_LISTED:],
        caveats_left_out=max(0, len(caveats) - _CAVEATS_LISTED),
    )


def _ancestors(browser: RunBrowser, ids: list[int]) -> list[Ancestor]:
    if not ids:
        return []
    query = text(
        """SELECT candidate, label, origin, score, holdout_score, epoch, direction, review, tree,
            (SELECT proposal FROM v_assignments a
             WHERE a.run = c.run AND a.epoch = c.epoch AND a.worker = c.worker) AS proposal
        FROM v_candidates c WHERE run = :run AND candidate IN :ids ORDER BY candidate"""
    ).bindparams(bindparam("ids", expanding=True))
    rows = browser.connection.execute(query, {"run": browser.run.name, "ids": ids}).all()
    gains, duels = gains_of(browser, ids), duel_summaries(browser, ids)
    return [
        Ancestor(
            **row._asdict(),
            parents=parents_of(browser, row.candidate),
            gain=gains.get(row.candidate),
            duel=duels.get(row.candidate),
        )
        for row in rows
    ]
