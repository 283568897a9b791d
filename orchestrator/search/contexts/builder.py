"""A context is the text that one invocation sees: a pure function of state, of bounded size."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evaluators.files.tree import Tree
from evaluators.task import Task
from orchestrator.config.run import ContextConfig
from orchestrator.search.contexts.advisor import AdvisorContexts
from orchestrator.search.contexts.detail import COMPACT_DETAIL, FULL_DETAIL
from orchestrator.search.contexts.renderer import NO_CODE, Context, ContextLimits
from orchestrator.search.evidence import (
    Evidence,
    FinishedTrial,
    UnfinishedWork,
)
from orchestrator.search.lanes import Lane
from orchestrator.search.practices.rules import (
    ActivePractice,
)
from orchestrator.text import BYTES_PER_TOKEN, clip, size_of

__all__ = ["Context", "ContextBuilder", "ContextLimits"]

SMALLEST_CONTEXT = 2000
_COMPACT_UP_TO_TOKENS = 12_000


@dataclass(frozen=True)
class PeerState:
    """What a Worker is shown of the others, where the search does not isolate it."""

    evidence: Evidence
    trees: Mapping[int, Tree]  # that the other Workers hold


@dataclass(frozen=True)
class ContextBuilder(AdvisorContexts):
    """The builder of one run's contexts.

    In its methods, `trees` is always a candidate's files, then those of its near ancestors.
    """

    def for_worker(
        self,
        limits: ContextLimits,
        lane: Lane,
        previous: FinishedTrial | None,
        trees: Sequence[Tree],
        *,
        has_tools: bool,
        port: tuple[Tree, Tree] | None = None,
        company: PeerState | None = None,
        practices: Sequence[ActivePractice] = (),
        unfinished: UnfinishedWork | None = None,
    ) -> Context:
        """Build a Worker's context for one trial.

        `port` is a change to show: the files before it, and after.
        """
        name = "worker" if has_tools else "rewrite-compact" if limits.compact else "rewrite"
        values = {
            "lane": lane,
            "proposal": clip(lane.assignment.proposal, limits.size // 8),
            "previous": previous,
            "quote_size": min(4000, limits.size // 16),
            "only_file": only_editable_file(self.task, trees[0]) if not has_tools else None,
            "port": self._diff(*port, limits.size // 5) if port else "",
            "company": self._peers(company, trees[0], limits.size // 4) if company else "",
        }
        # This is added outside the templates, so that a user's cannot drop it unseen.
        notice = self._unfinished(unfinished, trees[0], limits.size // 4) if unfinished else ""
        limits = replace(limits, size=limits.size - size_of(notice))
        context = self._fit(name, values, limits, () if has_tools else trees, practices)
        return replace(context, rest=context.rest + notice)

    def _unfinished(self, work: UnfinishedWork, parent: Tree, max_bytes: int) -> str:
        """Render the section that tells a Worker of the files that it takes over."""
        changes = self._diff(parent, work.files, max_bytes // 2)
        values = {"work": work, "changes": changes, "quote_size": min(2000, max_bytes // 8)}
        return "\n" + clip("".join(self.templates.render("unfinished", **values)), max_bytes)

    def _peers(self, peers: PeerState, own: Tree, max_bytes: int) -> str:
        """Render the other Workers' results and changes within `max_bytes`."""
        each = max_bytes // 2 // max(len(peers.trees), 1)
        changes = {w: self._diff(own, tree, each) for w, tree in peers.trees.items()}
        for detail in FULL_DETAIL + COMPACT_DETAIL:
            values = detail.of(peers.evidence) | {"changes": changes}
            if size_of(text := self._render("company", values, "", NO_CODE).rest) <= max_bytes:
                break
        return clip(text.strip(), max_bytes)


def limits_for(config: ContextConfig, input_tokens: int | None) -> ContextLimits:
    """Return the limits of a context for one model.

    `input_tokens` is what the model's window leaves for a prompt, where that is known.
    """
    if input_tokens is None:
        return ContextLimits(config.size, config.form == "compact")
    size = min(config.size, max(int(input_tokens * BYTES_PER_TOKEN), SMALLEST_CONTEXT))
    is_small = input_tokens <= _COMPACT_UP_TO_TOKENS
    return ContextLimits(size, config.form == "compact" or (config.form == "auto" and is_small))


def only_editable_file(task: Task, tree: Tree) -> str | None:
    """Return the one editable file, which a reply means when it names none.

    In an empty seed, that file may not exist yet.
    """
    paths = [path for path in tree if task.is_editable(path)]
    named = [p.lstrip("/") for p in task.spec.editable if not re.search(r"[*?\[!]|/$", p)]
    only = paths or (named if len(task.spec.editable) == 1 else [])
    return only[0] if len(only) == 1 else None
