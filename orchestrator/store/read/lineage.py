"""The dashboard reads a window of a run's lineage graph: candidates with their parents."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import bindparam, select, text

from orchestrator.store.read.results import (
    DuelSummary,
    duel_summaries,
    first_parents,
)
from orchestrator.store.read.run import RunBrowser
from orchestrator.store.schema import search as t

# A parent's id is below its child's, so the walk can end at the window's lower edge.
_ANCESTORS = """
    WITH RECURSIVE walk (id) AS (
        SELECT CAST(:best AS bigint)
        UNION
        SELECT p.parent FROM walk CROSS JOIN {edges} AND walk.id + 0 >= :first
    ) SELECT id FROM walk WHERE id <= :last"""
_EDGES = "parents p WHERE p.run_id = :run AND p.candidate = walk.id"
# As in `v_lineage`, OFFSET 0 holds Postgres to one look-up a generation.
_FENCED_EDGES = f"LATERAL (SELECT parent FROM {_EDGES} OFFSET 0) p WHERE true"


@dataclass(frozen=True)
class Gain:
    """What a candidate gave: its duel's figures, or else its score less its first parent's."""

    difference: float | None  # None where a duel has measured it
    change: float | None  # a fraction of the other score, unless that is zero
    low: float | None = None  # this and the next: the duel's interval
    high: float | None = None
    against: str | None = None  # the label of the duel's other side, if that is not the parent


@dataclass(frozen=True)
class LineageNode:
    """One candidate in the lineage graph."""

    candidate: int
    label: str
    origin: str  # as in `v_candidates`
    parents: list[int]  # empty for the seed, and for a parent from before the window
    score: float | None
    epoch: int
    worker: int | None
    direction: str | None
    held: bool
    disqualified: bool
    winning: bool  # the best, or an ancestor of it
    gain: Gain | None  # for a winning candidate
    duel: DuelSummary | None


@dataclass(frozen=True)
class LineageGraph:
    """A window of the lineage graph, by candidate id."""

    candidates: list[LineageNode]  # those from `first` to `last`, and their parents
    first: int
    last: int
    newest: int  # of the whole run


def lineage_graph(browser: RunBrowser, size: int, until: int | None) -> LineageGraph:
    """Return the `size` candidates up to `until`, or the newest, with their parents."""
    newest = browser.last(t.candidates)
    last = newest if until is None else min(until, newest)
    first = max(0, last - size + 1)
    edge, parents = t.parents.c, defaultdict(list)
    edges = select(edge.candidate, edge.parent).where(
        browser.owns(t.parents), edge.candidate.between(first, last)
    )
    for candidate, parent in browser.rows(edges.order_by(edge.candidate, edge.position)):
        parents[candidate].append(parent)
    ids = sorted(set(range(first, last + 1)).union(*parents.values()))
    query = text(
        """SELECT candidate, label, origin, score, epoch, worker, direction, review, disqualified
        FROM v_candidates WHERE run = :run AND candidate IN :ids ORDER BY candidate"""
    ).bindparams(bindparam("ids", expanding=True))
    winning = ancestry_of_best(browser, first, last)
    duels, gains = duel_summaries(browser, ids), gains_of(browser, winning.intersection(ids))
    nodes = [
        LineageNode(
            row.candidate,
            row.label,
            row.origin,
            parents[row.candidate],
            row.score,
            row.epoch,
            row.worker,
            row.direction,
            held=row.review == "held",
            disqualified=bool(row.disqualified),
            winning=row.candidate in winning,
            gain=gains.get(row.candidate),
            duel=duels.get(row.candidate),
        )
        for row in browser.connection.execute(query, {"run": browser.run.name, "ids": ids})
    ]
    return LineageGraph(nodes, first, last, newest)


def gains_of(browser: RunBrowser, candidates: Collection[int]) -> dict[int, Gain]:
    """Return the gain of each of these candidates that has one.

    Noisy scores from different times cannot be compared, so a duel comes first.
    """
    known, duels = browser.history.candidates(candidates), duel_summaries(browser, candidates)
    gains = {}
    for candidate, parent in first_parents(browser, candidates).items():
        score, before, duel = known[candidate].score, parent.score, duels.get(candidate)
        if duel and duel.change is not None:
            gains[candidate] = Gain(None, duel.change, duel.low, duel.high, duel.against)
        elif score is not None and before is not None:
            change = (score - before) / abs(before) if before else None
            gains[candidate] = Gain(score - before, change)
    return gains


def parents_of(browser: RunBrowser, candidate: int) -> list[int]:
    edge = t.parents.c
    query = select(edge.parent).where(browser.owns(t.parents), edge.candidate == candidate)
    return list(browser.connection.scalars(query.order_by(edge.position)))


def ancestry_of_best(browser: RunBrowser, first: int, last: int) -> set[int]:
    """Return the ids from `first` to `last` of the best and its ancestors."""
    best = browser.history.best()
    if best.score is None:
        return set()
    edges = _EDGES if browser.connection.dialect.name == "sqlite" else _FENCED_EDGES
    values = {"run": browser.run.id, "best": best.id, "first": first, "last": last}
    return set(browser.connection.scalars(text(_ANCESTORS.format(edges=edges)), values))
