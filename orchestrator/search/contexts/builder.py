"""A context is the text that one invocation sees: a pure function of state, of bounded size."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from evaluators.files.outputs import with_carried
from evaluators.files.tree import Tree
from evaluators.task import Task
from orchestrator.config.run import ContextConfig, SearchConfig
from orchestrator.search.contexts.excerpt import Excerpt, excerpt
from orchestrator.search.contexts.templates import Templates
from orchestrator.search.evidence import (
    MOST_ATTEMPTS,
    MOST_DIRECTIONS,
    MOST_OLD_DIRECTIONS,
    RECENT_ATTEMPTS,
    Evidence,
    FinishedTrial,
    UnfinishedWork,
)
from orchestrator.search.lanes import Lane
from orchestrator.search.merges import worth_showing
from orchestrator.search.patch import patch
from orchestrator.search.practices.rules import (
    ActivePractice,
    bytes_needed,
    general_text,
    phase_texts,
)
from orchestrator.text import BYTES_PER_TOKEN, clip, fence, size_of

SUMMARY_SIZE = 40_000  # of an Advisor's context, apart from the task and the best's code
SMALLEST_CONTEXT = 2000
_COMPACT_UP_TO_TOKENS = 12_000
_REJECTION_SIZE = 300
_NO_CODE = Excerpt("", whole=True)


@dataclass(frozen=True)
class Context:
    """The text of one invocation's prompt, split where a provider's cache may end."""

    stable: str  # the same all through a run, so that providers can cache it
    rest: str
    compact: bool = False
    truncated: bool = False  # some of the task or the code was left out
    practices: tuple[ActivePractice, ...] = ()  # all in scope, whether or not they fit

    @property
    def text(self) -> str:
        return self.stable + self.rest

    @property
    def for_phases(self) -> dict[str, str]:
        """Return the practices that an agent is shown as it enters each phase of its runbook."""
        return phase_texts(self.practices)


@dataclass(frozen=True)
class ContextLimits:
    """The size that a context may have, and whether it takes the compact form."""

    size: int  # bytes
    compact: bool


@dataclass(frozen=True)
class PeerState:
    """What a Worker is shown of the others, where the search does not isolate it."""

    evidence: Evidence
    trees: Mapping[int, Tree]  # that the other Workers hold


@dataclass(frozen=True)
class DetailLevel:
    """How much of the evidence a context shows."""

    attempts: int
    directions: int
    old: int  # of dead ends, of trailing directions and of lost gains
    lanes: int
    quote: int  # bytes for each piece of quoted text

    def of(self, evidence: Evidence) -> dict[str, Any]:
        """Return the template variables that show the evidence at this level."""
        shown = set(evidence.tallies[: self.directions])
        dead_ends = [tally for tally in evidence.dead_ends if tally not in shown][: self.old]
        shown.update(dead_ends)
        return {
            "evidence": evidence,
            "detail": self,
            "recent": by_assignment(evidence.attempts[: self.attempts]),
            "lost_gains": worth_showing(evidence.lost_gains, self.old),
            "dead_ends": dead_ends,
            "runners_up": [t for t in evidence.runners_up if t not in shown][: self.old],
        }


FULL_DETAIL = [
    DetailLevel(MOST_ATTEMPTS, MOST_DIRECTIONS, MOST_OLD_DIRECTIONS, lanes=1000, quote=600),
    DetailLevel(MOST_ATTEMPTS, MOST_DIRECTIONS, MOST_OLD_DIRECTIONS, lanes=1000, quote=300),
    DetailLevel(MOST_ATTEMPTS, MOST_DIRECTIONS, MOST_OLD_DIRECTIONS, lanes=1000, quote=150),
    DetailLevel(RECENT_ATTEMPTS, 20, old=5, lanes=200, quote=150),
    DetailLevel(15, 15, old=5, lanes=100, quote=150),
]
COMPACT_DETAIL = [
    DetailLevel(6, 8, old=2, lanes=50, quote=120),
    DetailLevel(3, 3, old=1, lanes=8, quote=80),
    DetailLevel(0, 0, old=0, lanes=0, quote=40),
]


@dataclass(frozen=True)
class ContextBuilder:
    """The builder of one run's contexts.

    In its methods, `trees` is always a candidate's files, then those of its near ancestors.
    """

    task: Task
    templates: Templates
    workers: int
    trials: int
    hosts: Sequence[str] = ()  # that Workers may reach
    search: SearchConfig = field(default_factory=SearchConfig)

    def for_advisor(
        self,
        limits: ContextLimits,
        evidence: Evidence,
        trees: Sequence[Tree],
        rejected: str | None = None,
        practices: Sequence[ActivePractice] = (),
    ) -> Context:
        """Build the Advisor's context, with the most detailed evidence that fits.

        `rejected` says why the previous plan could not be used.
        """
        name = "advisor-compact" if limits.compact else "advisor"
        max_bytes = min(SUMMARY_SIZE, limits.size // 2)
        shared = {
            "rejected": rejected and clip(" ".join(rejected.split()), _REJECTION_SIZE),
            "guidance": [
                clip(each, max_bytes // 3 // len(evidence.guidance)) for each in evidence.guidance
            ],
            "record": "",
        }
        if self.search.evidence == "record":
            shared["record"] = self._record(evidence, limits.size // (4 if limits.compact else 2))
            return self._fit(name, shared | FULL_DETAIL[0].of(evidence), limits, trees, practices)
        for detail in COMPACT_DETAIL if limits.compact else FULL_DETAIL + COMPACT_DETAIL:
            values = shared | detail.of(evidence)
            if size_of(self._render(name, values, "", _NO_CODE).text) <= max_bytes:
                break
        return self._fit(name, values, limits, trees, practices)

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

    def _record(self, evidence: Evidence, max_bytes: int) -> str:
        """Render the pages of the raw record that fit, preferring those asked for last."""
        pages: dict[int, str] = {}
        for epoch, attempts in reversed(list(evidence.pages.items())):
            values = {"recent": by_assignment(attempts), "detail": FULL_DETAIL[0]}
            page = self._render("attempts", values, "", _NO_CODE).rest.strip()
            page = f"## Page {epoch}\n\n{page or 'No trial of this epoch has counted.'}"
            if pages and size_of(page) > max_bytes:
                break
            pages[epoch] = clip(page, max_bytes)
            max_bytes -= size_of(pages[epoch]) + 2
        return "\n\n".join(pages[epoch] for epoch in sorted(pages))

    def _peers(self, peers: PeerState, own: Tree, max_bytes: int) -> str:
        """Render the other Workers' results and changes within `max_bytes`."""
        each = max_bytes // 2 // max(len(peers.trees), 1)
        changes = {w: self._diff(own, tree, each) for w, tree in peers.trees.items()}
        for detail in FULL_DETAIL + COMPACT_DETAIL:
            values = detail.of(peers.evidence) | {"changes": changes}
            if size_of(text := self._render("company", values, "", _NO_CODE).rest) <= max_bytes:
                break
        return clip(text.strip(), max_bytes)

    def _diff(self, before: Tree, after: Tree, max_bytes: int) -> str:
        """Render a change as a fenced patch, without the carried files."""
        before, after = (with_carried(t, Tree(), self.task.spec.carry) for t in (before, after))
        return fence(clip(patch(before, after), max_bytes) or "(no difference)", "diff")

    def _fit(
        self,
        name: str,
        values: Mapping[str, Any],
        limits: ContextLimits,
        trees: Sequence[Tree],
        practices: Sequence[ActivePractice],
    ) -> Context:
        """Render a template within the limits, and add the practices.

        The task's description may take a third of the size; code gets what is left.
        """
        description = clip(self.task.description.strip(), limits.size // 3)
        size = limits.size - bytes_needed(practices)
        context = self._render(name, values, description, _NO_CODE)
        code = _NO_CODE
        if trees:
            max_bytes = size - size_of(context.text)
            # A carried file may be large and changes in every trial, so it would crowd out code.
            trees = [with_carried(tree, Tree(), self.task.spec.carry) for tree in trees]
            code = excerpt(trees[0], trees[1:], self.task.is_editable, max_bytes)
            context = self._render(name, values, description, code)
        truncated = not code.whole or description != self.task.description.strip()
        if size_of(context.text) > size:  # a user's template, or very little room
            context, truncated = Context("", clip(context.text, size)), True
        # Practices are added outside the templates, so that a user's cannot drop them unseen.
        stable = context.stable + general_text(practices)
        return Context(stable, context.rest, limits.compact, truncated, tuple(practices))

    def _render(
        self, name: str, values: Mapping[str, Any], description: str, code: Excerpt
    ) -> Context:
        spec = self.task.spec
        stable, rest = self.templates.render(
            name,
            description=description,
            metric=spec.metric,
            minimize=spec.direction == "minimize",
            editable=() if spec.editable == ("*",) else spec.editable,
            carry=spec.carry,
            noisy=spec.evaluator.noisy,
            submissions=spec.evaluator.submissions,
            build=spec.evaluator.build,
            has_setup=bool(spec.setup),
            has_public=bool(self.task.public),
            hosts=self.hosts,
            workers=self.workers,
            trials=self.trials,
            search=self.search,
            code=code.text,
            **values,
        )
        return Context(stable, rest)


def limits_for(config: ContextConfig, input_tokens: int | None) -> ContextLimits:
    """Return the limits of a context for one model.

    `input_tokens` is what the model's window leaves for a prompt, where that is known.
    """
    if input_tokens is None:
        return ContextLimits(config.size, config.form == "compact")
    size = min(config.size, max(int(input_tokens * BYTES_PER_TOKEN), SMALLEST_CONTEXT))
    is_small = input_tokens <= _COMPACT_UP_TO_TOKENS
    return ContextLimits(size, config.form == "compact" or (config.form == "auto" and is_small))


def by_assignment(latest_first: Sequence[FinishedTrial]) -> list[list[FinishedTrial]]:
    """Group consecutive trials by their assignment, earliest first."""
    return [list(group) for _, group in groupby(reversed(latest_first), lambda a: a.assignment)]


def only_editable_file(task: Task, tree: Tree) -> str | None:
    """Return the one editable file, which a reply means when it names none.

    In an empty seed, that file may not exist yet.
    """
    paths = [path for path in tree if task.is_editable(path)]
    named = [p.lstrip("/") for p in task.spec.editable if not re.search(r"[*?\[!]|/$", p)]
    only = paths or (named if len(task.spec.editable) == 1 else [])
    return only[0] if len(only) == 1 else None
