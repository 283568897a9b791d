"""These models record one run of a runbook, as plain data that can be stored as JSON."""

import hashlib
from functools import lru_cache
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from orchestrator.errors import InputError
from orchestrator.runbook.checks import Check
from orchestrator.runbook.deadline import Deadline
from orchestrator.runbook.spec import Phase, PhaseExit, Runbook, parse_runbook

ADDED = "dynamic_before_transfer"  # the purpose of a check that an agent added
REVIEWER = "STATEM_LLM_REVIEW_CMD"
STOP_PHASES = "STATEM_AUTOLOOP_STOP_STATES"
_USUAL_STOP_PHASES = "handoff,done,complete,completed,finished"
_parsed = lru_cache(maxsize=16)(parse_runbook)

Strength = Literal["system", "person", "attested", "model"]


class StateModel(BaseModel):
    """The base of the immutable models here."""

    model_config = ConfigDict(frozen=True)

    def but(self, **changes: object) -> Self:
        """Return a copy with these fields changed."""
        return self.model_copy(update=changes)


class PinnedRunbook(StateModel):
    """Everything that decides what the checks are, as it was when the run started."""

    text: str
    source: str
    variables: dict[str, str] = Field(default_factory=dict)
    attest_sentences: bool = False  # a check that is a bare string is the agent's to attest
    # StateM's defaults: the agent attests manual checks, commands have no time limit unless they
    # name one, and unknown keys are ignored.
    statem: bool = False
    deadline: Deadline | None = None
    advice: dict[str, str] = Field(default_factory=dict)  # practices by phase; "" is for all

    @property
    def runbook(self) -> Runbook:
        return _parsed(self.text, self.source, self.statem)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:12]

    def advice_in(self, phase: str) -> str:
        return (self.advice.get("", "") + self.advice.get(phase, "")).strip()

    def require_variables(self) -> None:
        """Raise InputError if a variable that the runbook declares has no value."""
        for name in self.runbook.variables:
            if not self.variables.get(name, "").strip():
                raise InputError(f"this runbook must be started with --var {name}=VALUE")


class CheckRunResult(StateModel):
    """The result of running one check."""

    type: str
    purpose: str  # the runbook key that it is under, such as before_transfer
    strength: Strength | None  # None for what cannot fail
    what: str
    passed: bool
    blocking: bool
    output: str = ""
    exit_code: int | None = None
    unanswered: bool = False  # nobody has said yes or no

    @property
    def blocks(self) -> bool:
        return self.blocking and not self.passed


class Event(StateModel):
    """One entry in a run's history."""

    event: str
    phase: str
    target: str | None = None
    text: str = ""
    results: list[CheckRunResult] = Field(default_factory=list)

    @property
    def obstacles(self) -> list[CheckRunResult]:
        """Return the results that block the move."""
        return [result for result in self.results if result.blocks]


class RunbookProposal(StateModel):
    """A new text for the runbook, which awaits a person's review."""

    text: str
    reason: str


class StopHookState(StateModel):
    """How often, and since when, the stop hook has kept one agent session going."""

    since: float
    count: int = 0
    released: bool = False


class Visit(StateModel):
    """The progress made since the run last entered its current phase."""

    number: int = 1
    entered: bool = False  # its in_hook has run to the end
    attempts: dict[str, int] = Field(default_factory=dict)  # by target
    added: dict[str, str] = Field(default_factory=dict)  # the text of each agent's checks
    blocked: Event | None = None  # the latest attempt to leave


class State(StateModel):
    """The whole current state of one run of a runbook."""

    pinned: PinnedRunbook
    phase: str
    revision: int = 1  # rises by one with each commit
    visit: Visit = Visit()
    notes: list[str] = Field(default_factory=list)  # the latest; the history has them all
    proposal: RunbookProposal | None = None
    holds: dict[str, StopHookState] = Field(default_factory=dict)
    abandoned: bool = False

    @property
    def node(self) -> Phase:
        """Return the definition of the current phase."""
        return self.pinned.runbook.nodes[self.phase]

    @property
    def exits(self) -> list[PhaseExit]:
        return self.pinned.runbook.exits[self.phase]

    @property
    def added_checks(self) -> list[Check]:
        rules = self.node.dynamic_before_transfer
        return [check for by, text in self.visit.added.items() for check in rules.read(text, by)]

    def attempts_left(self, edge: PhaseExit) -> int | None:
        used = self.visit.attempts.get(edge.to, 0)
        return None if edge.max_attempts is None else max(0, edge.max_attempts - used)

    @property
    def status(self) -> Literal["open", "waiting", "stuck", "finished", "abandoned"]:
        """Return the run's status. Only an open run has something for its agent to do."""
        if self.abandoned:
            return "abandoned"
        if not self.visit.entered:
            return "open"
        named = self.pinned.variables.get(STOP_PHASES, _USUAL_STOP_PHASES).split(",")
        named += [name for hook in self.node.state_hooks for name in hook.stop_states]
        if not self.exits or self.phase in map(str.strip, named):
            return "finished"
        if all(self.attempts_left(edge) == 0 for edge in self.exits):
            return "stuck"
        obstacles = self.visit.blocked.obstacles if self.visit.blocked else []
        for_a_person = all(o.unanswered and o.strength == "person" for o in obstacles)
        # A person's check that the agent itself added is no excuse to stop.
        return "waiting" if for_a_person and any(o.purpose != ADDED for o in obstacles) else "open"

    def with_visit(self, **changes: object) -> Self:
        """Return a copy with these fields of the visit changed."""
        return self.but(visit=self.visit.but(**changes))

    def moved_to(self, phase: str) -> Self:
        return self.but(phase=phase, visit=Visit(number=self.visit.number + 1))


def initial_state(pinned: PinnedRunbook) -> tuple[State, Event]:
    """Return the state and the event to store for a new run.

    `RunbookRunner.enter` then runs the first phase's in_hook.
    """
    pinned.require_variables()
    phase = pinned.runbook.initial
    event = Event(event="start", phase=phase, text=f"pinned {pinned.source} ({pinned.digest})")
    return State(pinned=pinned, phase=phase), event
