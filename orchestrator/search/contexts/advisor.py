"""This module builds the Advisor's context."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from evaluators.files.tree import Tree
from orchestrator.search.contexts.detail import COMPACT_DETAIL, FULL_DETAIL, by_assignment
from orchestrator.search.contexts.excerpt import Clues
from orchestrator.search.contexts.objectives import standings
from orchestrator.search.contexts.renderer import NO_CODE, Context, ContextLimits, Renderer
from orchestrator.search.evidence import Evidence
from orchestrator.search.lanes import Outcome, TrialKey
from orchestrator.search.merges import LostGain, still_relevant
from orchestrator.search.objective import Objective
from orchestrator.search.practices.rules import ActivePractice
from orchestrator.text import clip, size_of

SUMMARY_SIZE = 40_000  # of an Advisor's context, apart from the task and the best's code
_REJECTION_SIZE = 300


@dataclass(frozen=True)
class FileRequests:
    """What the Advisors of one epoch have asked to see, and how many more times they may ask."""

    asked: tuple[str, ...] = ()
    left: int = 0


class AdvisorContexts(Renderer):
    """The part of `ContextBuilder` that builds the Advisor's context."""

    def for_advisor(
        self,
        limits: ContextLimits,
        evidence: Evidence,
        trees: Sequence[Tree],
        rejected: str | None = None,
        practices: Sequence[ActivePractice] = (),
        *,
        requests: FileRequests | None = None,
        attempts: Sequence[tuple[Tree, Tree]] = (),
        trial_size: str = "",
    ) -> Context:
        """Build the Advisor's context, with the most detailed evidence that fits.

        `rejected` says why the previous plan could not be used. `attempts` are the files before
        and after recent trials, which only decide which parts of the best are shown. `trial_size`
        is a trial's time and tokens, in words.
        """
        name = "advisor-compact" if limits.compact else "advisor"
        max_bytes = min(SUMMARY_SIZE, limits.size // 2)
        requests = requests or FileRequests()
        evidence = replace(evidence, lost_gains=self._relevant_gains(evidence))
        shared: dict[str, Any] = {
            "rejected": rejected and clip(" ".join(rejected.split()), _REJECTION_SIZE),
            "guidance": [
                clip(each, max_bytes // 3 // len(evidence.guidance)) for each in evidence.guidance
            ],
            "record": "",
            "requests": requests,
            "profile": "",
            "trial_size": trial_size,
        }
        if self.search.evidence == "record":
            values = shared | FULL_DETAIL[0].of(evidence)
            values["record"] = self._record(evidence, limits.size // (4 if limits.compact else 2))
        else:
            shared["without_diagnostics"] = _outdated(evidence) if self.search.focus else set()
            for detail in COMPACT_DETAIL if limits.compact else FULL_DETAIL + COMPACT_DETAIL:
                values = shared | detail.of(evidence)
                if size_of(self._render(name, values, "", NO_CODE).text) <= max_bytes:
                    break
        if evidence.profile:
            values["profile"] = self._profile(evidence.profile, trees[0], limits.size // 12)
        clues = Clues(
            profile=evidence.profile.output if evidence.profile else "",
            reports=_latest_words(evidence),
            attempts=attempts,
            requests=requests.asked,
        )
        of_best = {"The best": json.loads(evidence.best_diagnostics.metrics)}
        notice = standings(self.task.spec, of_best)
        limits = replace(limits, size=limits.size - size_of(notice))
        context = self._fit(name, values, limits, trees, practices, clues)
        return replace(context, rest=context.rest + notice)

    def _relevant_gains(self, evidence: Evidence) -> Sequence[LostGain]:
        objective = Objective.of(self.task.spec)
        return still_relevant(
            objective, evidence.lost_gains, evidence.progress, evidence.best.score
        )

    def _record(self, evidence: Evidence, max_bytes: int) -> str:
        """Render the pages of the raw record that fit, preferring those asked for last."""
        pages: dict[int, str] = {}
        for epoch, attempts in reversed(list(evidence.pages.items())):
            values = {"recent": by_assignment(attempts), "detail": FULL_DETAIL[0]}
            page = self._render("attempts", values, "", NO_CODE).rest.strip()
            page = f"## Page {epoch}\n\n{page or 'No trial of this epoch has counted.'}"
            if pages and size_of(page) > max_bytes:
                break
            pages[epoch] = clip(page, max_bytes)
            max_bytes -= size_of(pages[epoch]) + 2
        return "\n\n".join(pages[epoch] for epoch in sorted(pages))


def _outdated(evidence: Evidence) -> set[TrialKey]:
    """Return the trials whose diagnostics add nothing: the best's, and steps since improved on."""
    ranks = {evidence.best.rank}
    for trials in by_assignment(evidence.attempts):
        ranks.update([each.rank for each in trials if each.outcome == Outcome.KEPT][:-1])
    return ranks


def _latest_words(evidence: Evidence) -> str:
    """Return what people, and each lane's latest assignment, have said that may name code."""
    current = {lane.assignment for lane in evidence.lanes.values()}
    trials = [each for each in evidence.attempts if each.assignment in current]
    said = [*evidence.guidance, *(each.report for each in trials)]
    said += [each.diagnostics.feedback for each in trials if not each.outcome.measured]
    return "\n".join([*said, *(lane.assignment.proposal for lane in evidence.lanes.values())])
