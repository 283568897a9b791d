"""This module renders a template within a size. Both roles' contexts are built on it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from evaluators.files.outputs import with_carried
from evaluators.files.tree import Tree
from evaluators.judge.profile import shortened
from evaluators.task import Task
from orchestrator.config.search import SearchConfig
from orchestrator.search.contexts.excerpt import Clues, Excerpt, excerpt
from orchestrator.search.contexts.fixed_files import fixed_files
from orchestrator.search.contexts.objectives import objective_rules
from orchestrator.search.contexts.templates import Templates
from orchestrator.search.evidence import Profile
from orchestrator.search.patch import patch
from orchestrator.search.practices.rules import (
    ActivePractice,
    bytes_needed,
    general_text,
    phase_texts,
)
from orchestrator.text import clip, fence, size_of

NO_CODE = Excerpt("", whole=True)
_PROFILE_SIZE = 3500
_REMOVED_LINES = re.compile(r"^(-.*\n)(?:-.*\n){4,}", re.MULTILINE)


@dataclass(frozen=True)
class Context:
    """The text of one invocation's prompt, split where a provider's cache may end."""

    stable: str  # the same all through a run, so that providers can cache it
    rest: str
    compact: bool = False
    truncated: bool = False  # there was no room for all of the task, or of the code that matters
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
        """Render a change as a fenced patch, without the carried files.

        One that is too long first loses its long runs of removed lines, which say the least.
        """
        before, after = (with_carried(t, Tree(), self.task.spec.carry) for t in (before, after))
        if size_of(text := patch(before, after)) > max_bytes:
            text = _REMOVED_LINES.sub(r"\1[... more removed lines ...]\n", text)
        return fence(clip(text, max_bytes) or "(no difference)", "diff")

    def _profile(self, profile: Profile | None, tree: Tree, max_bytes: int) -> str:
        """Render the top of a profile in a fence, or nothing if there is none."""
        most = min(_PROFILE_SIZE, max_bytes)
        return fence(shortened(profile.output, tree, most)) if profile else ""

    def _fit(
        self,
        name: str,
        values: Mapping[str, Any],
        limits: ContextLimits,
        trees: Sequence[Tree],
        practices: Sequence[ActivePractice],
        clues: Clues | None = None,
    ) -> Context:
        """Render a template within the limits, and add the practices.

        The task's description may take a third of the size; code gets what is left.
        """
        stated = clip(self.task.description.strip(), limits.size // 3)
        description = "\n\n".join(filter(None, [stated, objective_rules(self.task.spec)]))
        size = limits.size - bytes_needed(practices)
        render, code = partial(self._render, name, values, description), NO_CODE
        if trees:
            clues = self._with_task(clues or Clues(), limits)
            code = self._code(render, trees, clues, size, limits.size - size_of(description))
        context = render(code)
        truncated = not (code.whole or code.by_choice) or stated != self.task.description.strip()
        if size_of(context.text) > size:  # a user's template, or very little room
            context, truncated = Context("", clip(context.text, size)), True
        # Practices are added outside the templates, so that a user's cannot drop them unseen.
        stable = context.stable + general_text(practices)
        return Context(stable, context.rest, limits.compact, truncated, tuple(practices))

    def _with_task(self, clues: Clues, limits: ContextLimits) -> Clues:
        """Add what the task says of which files matter."""
        if not self.search.focus:
            return Clues(requests=clues.requests, to_edit=clues.to_edit)
        spec = self.task.spec
        return replace(
            clues,
            focus=spec.focus,
            task="\n".join([spec.profile or "", self.task.description]),
            public=Tree() if limits.compact else self.task.public,
            is_selective=True,
        )

    def _code(
        self,
        render: Callable[[Excerpt], Context],
        trees: Sequence[Tree],
        clues: Clues,
        size: int,
        fixed_size: int,
    ) -> Excerpt:
        """Choose the code for a context of `size`. `fixed_size` must not vary during a run."""
        # A carried file may be large and changes in every trial, so it would crowd out code.
        tree, *ancestors = (with_carried(each, Tree(), self.task.spec.carry) for each in trees)
        fixed, paths = fixed_files(self.task, tree, clues, fixed_size)
        without_code = render(Excerpt("", whole=False, fixed=fixed, has_more=True)).text
        if fixed not in without_code or size_of(without_code) > size * 7 // 8:
            fixed, paths = "", []  # the template has no place for them, or the context no room
            without_code = render(Excerpt("", whole=False, has_more=True)).text
        room = size - size_of(without_code)
        code = excerpt(tree, ancestors, self.task.is_editable, room, clues, elsewhere=paths)
        return replace(code, fixed=fixed)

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
            fixed_code=code.fixed,
            has_more_code=code.has_more,
            **{"submissions": spec.evaluator.submissions, **values},  # a run may set its own
        )
        return Context(stable, rest)
