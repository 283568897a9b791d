"""This module renders a template within a size. Both roles' contexts are built on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evaluators.files.outputs import with_carried
from evaluators.files.tree import Tree
from evaluators.task import Task
from orchestrator.config.run import SearchConfig
from orchestrator.search.contexts.excerpt import Excerpt, excerpt
from orchestrator.search.contexts.templates import Templates
from orchestrator.search.patch import patch
from orchestrator.search.practices.rules import (
    ActivePractice,
    bytes_needed,
    general_text,
    phase_texts,
)
from orchestrator.text import clip, fence, size_of

NO_CODE = Excerpt("", whole=True)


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
class Renderer:
    """The settings that all of a run's contexts share, and the methods that render them."""

    task: Task
    templates: Templates
    workers: int
    trials: int
    hosts: Sequence[str] = ()  # that Workers may reach
    search: SearchConfig = field(default_factory=SearchConfig)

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
        context = self._render(name, values, description, NO_CODE)
        code = NO_CODE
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
            build=spec.evaluator.build,
            has_setup=bool(spec.setup),
            has_public=bool(self.task.public),
            hosts=self.hosts,
            workers=self.workers,
            trials=self.trials,
            search=self.search,
            code=code.text,
            **{"submissions": spec.evaluator.submissions, **values},  # a run may set its own
        )
        return Context(stable, rest)
