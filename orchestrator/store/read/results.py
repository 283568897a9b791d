"""These queries give candidates' duels and disqualifications, for the dashboard and reports."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import select

from orchestrator.search.lanes import Candidate
from orchestrator.store.read.run import RunBrowser
from orchestrator.store.schema import search as t

_DISQUALIFICATION = re.compile(r"disqualified candidate (\d+)(?: \((.*)\))?[,;]", re.DOTALL)


@dataclass(frozen=True)
class DuelSummary:
    """A candidate's duel, for a table."""

    verdict: str
    against: str | None  # the other candidate's label, unless that is its first parent
    change: float | None  # this and its interval are fractions of the other's score
    low: float | None
    high: float | None
    sentence: str


def first_parents(browser: RunBrowser, candidates: Collection[int]) -> dict[int, Candidate]:
    edge = t.parents.c
    edges = select(edge.candidate, edge.parent).where(
        browser.owns(t.parents), edge.candidate.in_(candidates), edge.position == 0
    )
    rows = browser.rows(edges) if candidates else []
    parents = browser.history.candidates({row.parent for row in rows})
    return {row.candidate: parents[row.parent] for row in rows}


def duel_summaries(browser: RunBrowser, candidates: Collection[int]) -> dict[int, DuelSummary]:
    duels = browser.history.duel_records(candidates)
    parents, summaries = first_parents(browser, list(duels)), {}
    for candidate, duel in duels.items():
        is_parent = candidate in parents and parents[candidate].rank == duel.incumbent
        against, found = None if is_parent else duel.incumbent.label, duel.change
        change, low, high = (found.change, found.low, found.high) if found else (None, None, None)
        summaries[candidate] = DuelSummary(
            duel.verdict.value, against, change, low, high, duel.describe()
        )
    return summaries


def disqualifications(browser: RunBrowser, candidates: Collection[int]) -> dict[int, str]:
    """Return, for each of these candidates that is disqualified, why it is."""
    made, event = t.candidates.c, t.events.c
    marked = select(made.id, made.disqualified_seq).where(
        browser.owns(t.candidates), made.id.in_(candidates), made.disqualified_seq.is_not(None)
    )
    if not (rows := browser.rows(marked)):
        return {}
    events = select(event.seq, event.detail).where(
        browser.owns(t.events), event.kind == "disqualify"
    )
    details = browser.rows(events)
    return {
        row.id: _why_disqualified(
            row.id, [each.detail for each in details if each.seq == row.disqualified_seq]
        )
        for row in rows
    }


def _why_disqualified(candidate: int, events: Sequence[str]) -> str:
    """Explain a disqualification from its transaction's events, which forks inherit."""
    matches = filter(None, map(_DISQUALIFICATION.match, events))
    reasons = {int(said[1]): f": {said[2]}" if said[2] else "" for said in matches}
    if candidate in reasons:
        return f"a person disqualified it{reasons[candidate]}"
    if len(reasons) != 1:
        return "it copies or builds on a disqualified candidate"
    [(cheat, reason)] = reasons.items()
    return f"it copies or builds on candidate {cheat}, which a person disqualified{reason}"
