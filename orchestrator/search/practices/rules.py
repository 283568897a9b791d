"""Practices are short, versioned rules. This module chooses those that one context shows."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from evaluators.settings import SettingsModel
from orchestrator.config.practices import Name, Number
from orchestrator.text import clean, size_of

LONGEST_TEXT = 500
MOST_GOLDEN = 5
_HEADING = "# Practices\n\nRules from the people who run this search. Follow them.\n\n"
_PHASE_HEADING = "Practices for this phase:\n"


def _one_line(text: str) -> str:
    """Return the text as one printable line of bounded length, or raise ValueError.

    A practice must not pose as another part of a context, or hide anything from its reader.
    """
    line = " ".join(text.split())
    if not 0 < len(line) <= LONGEST_TEXT:
        raise ValueError(f"must have 1 to {LONGEST_TEXT} characters, and has {len(line):,}")
    # Some scripts cannot be written without the two joiners.
    if hidden := [c for c in line if not c.isprintable() and c not in "\u200c\u200d"]:
        raise ValueError(f"has a character that cannot be shown, {hidden[0]!a}")
    return line


Line = Annotated[str, AfterValidator(_one_line)]
Role = Literal["workers", "advisor"]


class Practice(SettingsModel):
    """One version of a rule. Each part of its scope that is left out matches everything."""

    name: Name
    version: Number | None = None  # None until it is in the library
    text: Line
    golden: bool = False
    role: Role = "workers"
    task: Line | None = None
    model: Line | None = None
    phase: Line | None = None
    evidence: Annotated[str, Field(max_length=4000), AfterValidator(clean)] = ""
    retired: bool = False

    @model_validator(mode="after")
    def _scope_is_possible(self) -> Self:
        if self.golden and (self.task or self.model or self.phase or self.role != "workers"):
            raise ValueError("a `golden` rule applies everywhere: no role, task, model or phase")
        if self.phase and self.role == "advisor":
            raise ValueError("a `phase` is for Workers, since the Advisor has no runbook")
        return self

    @property
    def scope(self) -> dict[str, str]:
        """Return the parts of the scope that differ from the defaults."""
        role = None if self.role == "workers" else self.role
        parts = {"role": role, "task": self.task, "model": self.model, "phase": self.phase}
        return {key: value for key, value in parts.items() if value}


@dataclass(frozen=True)
class Audience:
    """The agent that a context is for, as a practice's scope describes it."""

    role: Role
    task: str
    model: str | None
    phases: Collection[str] = ()  # of its runbook


@dataclass(frozen=True)
class ActivePractice:
    """A practice in force in a run: a version from the library, or a proposal being tried."""

    practice: Practice
    proposal: int | None = None
    held: bool = True  # false where it is in a context's scope and does not fit

    @property
    def label(self) -> str:
        if self.proposal:
            return f"proposal {self.proposal}"
        return f"{self.practice.name}@{self.practice.version}"

    @property
    def line(self) -> str:
        return f"- {self.practice.text}\n"

    def is_for(self, audience: Audience) -> bool:
        """Return whether the audience is in the practice's scope."""
        scope = self.practice
        return scope.golden or (
            scope.role == audience.role
            # A proposal is tried wherever the user names it, other tasks included.
            and (scope.task in (None, audience.task) or self.proposal is not None)
            and (scope.model or "").casefold() in (audience.model or "").casefold()
            and (scope.phase is None or scope.phase in audience.phases)
        )


def choose_practices(
    in_force: Iterable[ActivePractice], audience: Audience, size: int
) -> tuple[ActivePractice, ...]:
    """Return the practices in scope, by precedence, with `held` set on those that fit.

    What an agent is shown at once, in any one phase, stays within `size` bytes.
    """
    chosen: list[ActivePractice] = []
    for rule in sorted((rule for rule in in_force if rule.is_for(audience)), key=_precedence):
        chosen.append(replace(rule, held=bytes_needed([*chosen, rule]) <= size))
    return tuple(chosen)


def with_unknown_phase(
    in_force: Iterable[ActivePractice], audience: Audience
) -> list[ActivePractice]:
    """Return the practices that would be in scope if the audience's runbook had their phase."""
    return [
        rule
        for rule in in_force
        if (phase := rule.practice.phase)
        and phase not in audience.phases
        and rule.is_for(replace(audience, phases=[phase]))
    ]


def bytes_needed(rules: Sequence[ActivePractice]) -> int:
    """Return the bytes that the practices take, in the phase where they take most."""
    return size_of(general_text(rules)) + max(map(size_of, phase_texts(rules).values()), default=0)


def general_text(rules: Iterable[ActivePractice]) -> str:
    """Render the practices that fit and belong to no phase."""
    lines = "".join(rule.line for rule in rules if rule.held and not rule.practice.phase)
    return lines and f"{_HEADING}{lines}\n"


def phase_texts(rules: Iterable[ActivePractice]) -> dict[str, str]:
    """Render the practices that fit, for each phase that has some."""
    texts: dict[str, str] = {}
    for rule in rules:
        if rule.held and (phase := rule.practice.phase):
            texts[phase] = texts.get(phase, _PHASE_HEADING) + rule.line
    return texts


def runbook_advice(
    practices: Iterable[Practice], audience: Audience, size: int
) -> tuple[dict[str, str], list[str]]:
    """Render practices for a runbook outside a search, by phase, with "" for every phase.

    Also return the labels of those that are in scope and do not fit in `size` bytes.
    """
    rules = choose_practices(map(ActivePractice, practices), audience, size)
    lines = "".join(rule.line for rule in rules if rule.held and not rule.practice.phase)
    general = {"": f"Practices to follow:\n{lines}"} if lines else {}
    return general | phase_texts(rules), [rule.label for rule in rules if not rule.held]


def _precedence(rule: ActivePractice) -> tuple[bool, bool, int, str]:
    practice = rule.practice
    return not practice.golden, rule.proposal is None, -len(practice.scope), rule.label
