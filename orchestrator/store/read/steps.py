"""Branches and summaries read the steps that led to a candidate: what each did, and measured."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import select

from orchestrator.search.duel import DuelRecord
from orchestrator.search.early_finish import without_claim
from orchestrator.store.read.run import RunBrowser
from orchestrator.store.read.status import CandidateSummary
from orchestrator.store.schema import search as t


@dataclass(frozen=True)
class Step:
    """A candidate, as one change to the candidate that it was made from."""

    candidate: CandidateSummary
    start: CandidateSummary | None  # None for the seed
    other: CandidateSummary | None = None  # what a merge brought in, or a Worker had to port
    merged_since: CandidateSummary | None = None  # set if a merge left out this and earlier steps
    report: str = ""  # empty unless the Worker ended by itself
    is_early_submission: bool = False  # its Worker went on, and reported on later files too
    duel: DuelRecord | None = None

    @property
    def parents(self) -> list[CandidateSummary]:
        """The candidates whose files it combines. A port is the Worker's own edit of one."""
        sides = [self.start, self.other] if self.candidate.origin == "merge" else [self.start]
        return [side for side in sides if side]


def steps_to(browser: RunBrowser, candidate: int | str) -> list[Step]:
    """Return the steps that a candidate's files were built by, parents first, from the seed on."""
    lineage = {each.candidate: each for each in browser.report.lineage(candidate)}
    wanted = {max(lineage)}
    for each in reversed(lineage.values()):
        if each.candidate in wanted:
            wanted.update(_built_on(each))
    return [_step(browser, lineage, lineage[number]) for number in sorted(wanted)]


def _step(browser: RunBrowser, lineage: dict[int, CandidateSummary], own: CandidateSummary) -> Step:
    start, other, *_ = [*(lineage[parent] for parent in own.parents), None, None]
    duel = browser.history.duel_record(own.candidate) if own.verdict else None
    if own.origin == "merge":
        return Step(own, start, other, _merged_since(browser, lineage, own), duel=duel)
    made, trial = t.candidates.c, t.trials.c
    its_trial = select(made.trial).where(browser.owns(t.candidates), made.id == own.candidate)
    query = select(trial.report, trial.end_reason, trial.last_candidate).where(
        browser.owns(t.trials), trial.id == its_trial.scalar_subquery()
    )
    for report, end_reason, last in browser.rows(query):
        if end_reason in (None, "done"):  # else these are the last words before it was cut off
            is_early = last not in (None, own.candidate)
            return Step(own, start, other, None, without_claim(report), is_early, duel)
    return Step(own, start, other, duel=duel)


def _merged_since(
    browser: RunBrowser, lineage: dict[int, CandidateSummary], merge: CandidateSummary
) -> CandidateSummary | None:
    """Return the candidate after which a merge's change begins, unless both sides build on it.

    A merge takes the chain of gains that the best lacks, which ends at a loss or at a port.
    """
    onto, base = merge.parents
    while not _descends(lineage, onto, base, lambda each: each.parents):
        before = browser.history.gain_over(browser.history.candidate(base))
        if before is None:
            break
        base = before
    return None if _descends(lineage, onto, base, _built_on) else lineage[base]


def _built_on(candidate: CandidateSummary) -> list[int]:
    return candidate.parents if candidate.origin == "merge" else candidate.parents[:1]


def _descends(
    lineage: dict[int, CandidateSummary],
    candidate: int,
    ancestor: int,
    parents_of: Callable[[CandidateSummary], list[int]],
) -> bool:
    waiting, seen = [candidate], {candidate}
    while waiting:
        # A parent's id is below its child's.
        parents = {each for each in parents_of(lineage[waiting.pop()]) if each >= ancestor} - seen
        waiting += parents
        seen |= parents
    return ancestor in seen
