"""All that a report says of one run. It holds nothing of the judge's: no feedback and no log."""

from dataclasses import dataclass

from sqlalchemy import bindparam, select, text

from evaluators.task_spec import BestKnown
from orchestrator.search.lanes import SEED
from orchestrator.store import tables as t
from orchestrator.store.browsing.events import Notice, events_of_kinds
from orchestrator.store.browsing.family import ancestry_of_best, parents_of
from orchestrator.store.browsing.heading import heading
from orchestrator.store.browsing.progress import Progress, progress
from orchestrator.store.browsing.reader import Reader
from orchestrator.store.reports import RunStatus
from orchestrator.store.spend import by_role

_ANCESTORS_LISTED = 200
_CAVEATS_LISTED = 20
_CAVEATS = (
    "disqualify",
    "approve",
    "rescore",
    "environment-changed",
    "hardware-changed",
    "unmarked-noise",
)


@dataclass(frozen=True)
class Ancestor:
    candidate: int
    score: float | None
    holdout_score: float | None
    epoch: int
    direction: str | None
    review: str | None
    tree: str
    proposal: str | None
    parents: list[int]


@dataclass(frozen=True)
class Dossier:
    status: RunStatus
    progress: Progress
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
    caveats: list[Notice]  # the latest events that bear on the scores
    caveats_left_out: int


def dossier(reader: Reader) -> Dossier:
    spec, top = reader.report.task.spec, heading(reader)
    ancestry = sorted(ancestry_of_best(reader, SEED, reader.last(t.candidates)))
    listed = sorted({*ancestry[:1], *ancestry[-_ANCESTORS_LISTED:]})
    starts = select(t.events.c.detail).where(reader.owns(t.events), t.events.c.kind == "running")
    spend = by_role(reader.connection, reader.run.id, with_open=True)
    caveats = events_of_kinds(reader, _CAVEATS)
    return Dossier(
        status=top.status,
        progress=progress(reader),
        lineage=_ancestors(reader, listed),
        ancestors_left_out=len(ancestry) - len(listed),
        judge_version=reader.history.judge_version(),
        noisy=spec.evaluator.noisy,
        has_holdout=spec.evaluator.holdout,
        seed_holdout=reader.report.summary(SEED).holdout_score,
        bound=spec.bound,
        best_known=spec.best_known,
        parent_run=top.parent_run,
        models=sorted({each.model for each in spend}),
        isolations=sorted(reader.connection.scalars(starts.distinct())),
        caveats=caveats[-_CAVEATS_LISTED:],
        caveats_left_out=max(0, len(caveats) - _CAVEATS_LISTED),
    )


def _ancestors(reader: Reader, ids: list[int]) -> list[Ancestor]:
    if not ids:
        return []
    query = text(
        """SELECT candidate, score, holdout_score, epoch, direction, review, tree,
            (SELECT proposal FROM v_assignments a
             WHERE a.run = c.run AND a.epoch = c.epoch AND a.worker = c.worker) AS proposal
        FROM v_candidates c WHERE run = :run AND candidate IN :ids ORDER BY candidate"""
    ).bindparams(bindparam("ids", expanding=True))
    rows = reader.connection.execute(query, {"run": reader.run.name, "ids": ids})
    return [Ancestor(**row._asdict(), parents=parents_of(reader, row.candidate)) for row in rows]
