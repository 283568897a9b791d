"""This module builds a postmortem's context, and checks which findings may become proposals."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self, TypeVar

from pydantic import BaseModel, Field, StrictInt, ValidationError, model_validator

from evaluators.task import Task
from orchestrator.config.practices import Name
from orchestrator.errors import InputError
from orchestrator.search.contexts.builder import Context
from orchestrator.search.contexts.templates import Templates
from orchestrator.search.evidence import FinishedTrial
from orchestrator.search.plan import UnusablePlan, find_object
from orchestrator.search.practices.rules import LONGEST_TEXT, Line, Practice
from orchestrator.text import clip, fence, size_of

INDEPENDENT_FAILURES = 3
MOST_FAILURES = 40
MOST_FINDINGS = 5
_QUOTE_SIZES = (800, 300, 100)


class CitableFailure(Protocol):
    """A failure that a finding can cite by its number."""

    @property
    def trial(self) -> int: ...

    @property
    def blocked(self) -> Sequence[tuple[str, str, str]]:
        """A runbook's failed checks: phase, check and output."""

    @property
    def origins(self) -> set[Hashable]:
        """What it must not share with another failure, if the two are to be independent."""


Cited = TypeVar("Cited", bound=CitableFailure)


@dataclass(frozen=True)
class Failure:
    """A failed trial, with only what agents may see of it."""

    trial: int
    attempt: FinishedTrial
    files: str | None  # the digest of its candidate, if it made one
    change: str
    blocked: Sequence[tuple[str, str, str]]

    @property
    def origins(self) -> set[Hashable]:
        """Its assignment, whose trials see each other, and its files."""
        return {self.attempt.rank[:2], *filter(None, [self.files])}


class PostmortemFinding(BaseModel):
    """A recurring cause of failure and its remedy, as a model wrote them."""

    gap: Literal["knowledge", "lesson", "procedure"]
    name: Name
    cause: Line
    trials: list[StrictInt] = Field(max_length=10 * MOST_FAILURES)
    practice: Line | None = None
    check: Line | None = None
    phase: Line | None = None

    @model_validator(mode="after")
    def _remedy_suits_the_gap(self) -> Self:
        wanted, other = ("check", "practice") if self.gap == "procedure" else ("practice", "check")
        if not getattr(self, wanted) or getattr(self, other):
            raise ValueError(f"a {self.gap} gap takes a {wanted}, and no {other}")
        return self


@dataclass(frozen=True)
class Proposal:
    """A stored finding, which a person may accept or reject."""

    number: int
    status: str  # open, accepted or rejected
    run: str
    task: str
    gap: str
    name: str
    cause: str
    trials: list[int]
    practice: str | None
    check: str | None  # a shell command
    phase: str | None
    accepted_as: str | None  # NAME@VERSION

    def as_practice(self) -> Practice:
        """Return the proposed practice, scoped to its task, which is all its evidence covers."""
        assert self.practice is not None
        trials = ", ".join(map(str, self.trials))
        evidence = f"Proposal {self.number}, from trials {trials} of run {self.run}: {self.cause}"
        # Unvalidated, as a task's name need not be a tidy line.
        practice = Practice(name=self.name, text=self.practice, phase=self.phase, evidence=evidence)
        return practice.model_copy(update={"task": self.task})


def postmortem_context(
    templates: Templates, task: Task, failures: Sequence[Failure], known: Sequence[str], size: int
) -> tuple[Context, list[Failure]]:
    """Return the context of a postmortem on a run, and the failures that it shows."""

    def values(shown: Sequence[Failure], quote: int) -> dict[str, Any]:
        changes = {f.trial: fence(clip(f.change, 2 * quote), "diff") for f in shown if f.change}
        return {"description": clip(task.description.strip(), size // 5), "changes": changes}

    return fitted_context(templates, "postmortem", failures, known, size, values)


def fitted_context(
    templates: Templates,
    template: str,
    failures: Sequence[Cited],
    known: Sequence[str],
    size: int,
    values: Callable[[Sequence[Cited], int], dict[str, Any]],
) -> tuple[Context, list[Cited]]:
    """Render a postmortem within `size` bytes, and return it with the failures that it shows.

    `known` are earlier remedies. `values` gives the template's own, for a size of quotes.
    """
    fixed = {
        "known": clip("\n".join(f"- {text}" for text in known), size // 8),
        "needed": INDEPENDENT_FAILURES,
        "most": MOST_FINDINGS,
        "longest": LONGEST_TEXT,
    }
    # Quotes shrink first, and then the last failures go.
    choices = [(len(failures), quote) for quote in _QUOTE_SIZES]
    choices += [(count, _QUOTE_SIZES[-1]) for count in reversed(range(len(failures)))]
    for count, quote in choices:
        shown = list(failures[:count])
        given = fixed | values(shown, quote) | {"failures": shown, "quote_size": quote}
        stable, rest = templates.render(template, **given)
        context = Context(stable, rest, truncated=count < len(failures))
        if size_of(context.text) <= size:
            break
    if len(independent(shown)) < INDEPENDENT_FAILURES:
        raise InputError(
            f"too few failures fit in {size:,} bytes; raise --tokens, or name a --model with "
            "a larger context"
        )
    return context, shown


def read_findings(
    reply: str, shown: Sequence[CitableFailure]
) -> tuple[list[PostmortemFinding], list[str]]:
    """Return the valid findings in a reply, and the reasons why the others were refused.

    Each finding keeps only its independent trials.
    """
    try:
        entries = find_object(reply, "findings")["findings"]
    except UnusablePlan as problem:
        return [], [f"the reply: {problem}"]
    if not isinstance(entries, list):
        return [], ["the reply: `findings` is not a list"]
    failures = {failure.trial: failure for failure in shown}
    findings, refusals = [], []
    for number, entry in enumerate(entries[:MOST_FINDINGS], start=1):
        try:
            findings.append(_verified(entry, failures))
        except ValueError as problem:
            refusals.append(f"finding {number}: {problem}")
    if len(entries) > MOST_FINDINGS:
        refusals.append(f"only the first {MOST_FINDINGS} of {len(entries):,} findings were read")
    return findings, refusals


def independent(failures: Sequence[Cited]) -> list[Cited]:
    """Return the failures that share no origin with an earlier one of those returned."""
    found: list[Cited] = []
    for failure in failures:
        if not any(failure.origins & other.origins for other in found):
            found.append(failure)
    return found


def _verified(entry: Any, failures: Mapping[int, CitableFailure]) -> PostmortemFinding:
    """Parse one finding, and raise ValueError unless the failures that it cites support it."""
    if isinstance(entry, dict):  # models fill in the fields that they do not need
        entry = {key: value for key, value in entry.items() if value != ""}
    try:
        finding = PostmortemFinding.model_validate(entry)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise ValueError(": ".join([*map(str, first["loc"][:1]), cause])) from None
    cited = sorted(set(finding.trials))
    if unknown := [trial for trial in cited if trial not in failures]:
        raise ValueError(f"it cites trial {unknown[0]}, which is no failure that it was shown")
    trials = [failure.trial for failure in independent([failures[trial] for trial in cited])]
    if len(trials) < INDEPENDENT_FAILURES:
        raise ValueError(
            f"{INDEPENDENT_FAILURES} independent failures are needed, and it cites {len(trials)}"
        )
    # A remedy for a phase that the model made up would never reach anyone.
    phases = {phase for failure in failures.values() for phase, _, _ in failure.blocked}
    phase = finding.phase if finding.phase in phases else None
    return finding.model_copy(update={"trials": trials, "phase": phase})
