"""The runner moves through a runbook's phases.

Each change is one guarded commit, so a crash leaves a consistent state.
"""

import difflib
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from evaluators.text import clip
from orchestrator.errors import InputError
from orchestrator.runbook.check_runner import Checker, labelled
from orchestrator.runbook.executor import Approver, CheckExecutor, RunbookStore
from orchestrator.runbook.spec import PhaseExit
from orchestrator.runbook.state import (
    CheckRunResult,
    Event,
    PinnedRunbook,
    RunbookProposal,
    State,
    StopHookState,
)

MAX_NOTE = 2000
NOTES_SHOWN = 10
MAX_ADDED = 100  # checks in one visit
MAX_ADDED_TEXT = 100_000  # their characters: they are parsed again for each command
_SESSIONS_KEPT = 20

Change = Callable[[State], tuple[State, Event | None]]


class MoveRefused(InputError):
    """The request does not fit the run's current state."""


class AttemptsUsed(MoveRefused):
    """An edge's `max_attempts` are used up in this visit."""


@dataclass(frozen=True)
class MoveResult:
    """The state after a request, and the events that the request caused."""

    state: State  # afterwards
    events: list[Event]

    @property
    def ok(self) -> bool:
        return not any(event.obstacles for event in self.events)

    @property
    def moved(self) -> bool:
        return any(event.event == "goto" for event in self.events)


@dataclass
class RunbookRunner:
    """The operations on one run of a runbook."""

    store: RunbookStore
    executor: CheckExecutor
    approver: Approver | None = None
    variables: Mapping[str, str] = field(default_factory=dict)  # for commands, beside the pinned
    _busy: bool = field(default=False, init=False)

    async def enter(self, attestation: str = "") -> MoveResult:
        """Run the phase's in_hook: when a run starts, and again when it is resumed."""
        with self._exclusive():
            return await self._enter(await self._live_state(), attestation)

    async def repin(self, pinned: PinnedRunbook, *, restart: bool = False) -> State:
        """Take up an edited runbook without a review, as StateM's `start` does.

        The run keeps its deadline and practices, unless it restarts or `pinned` has its own.
        """
        state = await self._live_state()
        if not restart:
            deadline = pinned.deadline or state.pinned.deadline
            pinned = pinned.but(deadline=deadline, advice=pinned.advice or state.pinned.advice)
        if pinned == state.pinned and (not restart or state.revision == 1):
            return state
        pinned.require_variables()
        after = _under(state, pinned)
        if restart:
            after = after.moved_to(pinned.runbook.initial).but(notes=[], holds={})
        kind, text = "start" if restart else "repin", f"pinned {pinned.source} ({pinned.digest})"
        event = Event(event=kind, phase=after.phase, text=text)
        return await self._commit(lambda now: (after, event), state)

    async def goto(self, target: str, attestation: str = "") -> MoveResult:
        """Move to `target` if the exit's checks and hooks pass, and run its in_hook.

        `attestation` is the agent's word for the checks that it may attest.
        """
        with self._exclusive():
            entry = await self._finish_entry()
            state, edge = entry.state, _edge_to(entry.state, target)
            if state.attempts_left(edge) == 0:
                cause = f"all {edge.max_attempts} attempts at {target} in this visit are used"
                event = Event(event="goto_refused", phase=state.phase, target=target, text=cause)
                await self._commit(lambda now: (now, event))
                raise AttemptsUsed(cause)
            # Counted first, or killing a move that is going badly would give the attempt back.
            state = await self._commit(lambda now: (_with_attempts(now, target, 1), None), state)
            checker = self._checker(state, attestation)
            results = await checker.gates(edge)
            if not _blocked(results):
                hooks = labelled("out_hook", state.node.out_hook) + labelled("hook", edge.hook)
                results += await checker.run(hooks)
            kind = "goto_blocked" if _blocked(results) else "goto"
            event = Event(event=kind, phase=state.phase, target=target, results=results)
            state = await self._commit(lambda now: (_after_move(now, event, target), event), state)
            last = MoveResult(state, [])
            if not event.obstacles:
                last = await self._enter(state, attestation)
            return MoveResult(last.state, [*entry.events, event, *last.events])

    async def save(
        self, note: str = "", *, hooks: bool = True, attestation: str = ""
    ) -> MoveResult:
        """Store a progress note, and run the phase's out_hook without leaving.

        The note is stored first, whatever becomes of the out_hook.
        """
        note, events = clip(note.strip(), MAX_NOTE, unit="chars"), []

        def noted(now: State) -> tuple[State, Event]:
            event = Event(event="note", phase=now.phase, text=note)
            return now.but(notes=[*now.notes, note][-NOTES_SHOWN:]), event

        if note:
            await self._commit(noted)
        state, results = await self._live_state(), []
        if hooks:
            with self._exclusive():
                entry = await self._finish_entry()
                state, events = entry.state, entry.events
                checker = self._checker(state, attestation)
                results = await checker.run(labelled("out_hook", state.node.out_hook))
        kind = "save_blocked" if _blocked(results) else "save"
        event = Event(event=kind, phase=state.phase, results=results)
        return MoveResult(await self._commit(lambda now: (now, event)), [*events, event])

    async def add_checks(self, text: str, source: str, agent: str = "agent") -> State:
        """Add checks to this visit, in place of any that the same agent added earlier in it."""
        state, agent = await self._live_state(), clip(agent, 100, unit="chars")
        others = sum(len(added) for by, added in state.visit.added.items() if by != agent)
        if others + len(text) > MAX_ADDED_TEXT:
            raise MoveRefused(
                f"a visit's added checks can have at most {MAX_ADDED_TEXT:,} characters"
            )
        state.node.dynamic_before_transfer.read(text, source)

        def add(now: State) -> tuple[State, Event]:
            after = now.with_visit(added=now.visit.added | {agent: text}, blocked=None)
            if max(len(after.added_checks), len(after.visit.added)) > MAX_ADDED:
                raise MoveRefused(f"a visit can have at most {MAX_ADDED} added checks")
            return after, Event(event="add_checks", phase=now.phase, text=f"{agent}: {text}")

        return await self._commit(add, state)

    async def propose(self, text: str, reason: str) -> State:
        """Propose a new text for the runbook, in place of any earlier proposal.

        It has no effect until a person accepts it.
        """
        proposal = RunbookProposal(text=text, reason=clip(reason, MAX_NOTE, unit="chars"))

        def put(now: State) -> tuple[State, Event]:
            if text == now.pinned.text:
                raise MoveRefused("this is the runbook that is pinned already")
            now.pinned.but(text=text).require_variables()
            event = Event(event="propose", phase=now.phase, text=_describe_proposal(now, proposal))
            return now.but(proposal=proposal), event

        return await self._commit(put, await self._live_state())

    async def review(self) -> MoveResult:
        """Show the proposal to a person, who accepts or rejects it."""
        state = await self._live_state()
        if (proposal := state.proposal) is None:
            raise MoveRefused("no change has been proposed")
        accepted = await self._ask(f"{_describe_proposal(state, proposal)}\nAccept this change?")
        pinned = state.pinned.but(text=proposal.text)
        kind = "accept" if accepted else "reject"
        event = Event(event=kind, phase=state.phase, text=f"the change to {pinned.digest}")

        def decide(now: State) -> tuple[State, Event]:
            if now.proposal != proposal:
                raise MoveRefused("the proposal changed while you read it; review it again")
            now = now.but(proposal=None)
            return _under(now, pinned) if accepted else now, event

        return MoveResult(await self._commit(decide, state), [event])

    async def abandon(self) -> State:
        """Abandon the run, if a person confirms it."""
        state = await self._live_state()
        if not await self._ask(f"Abandon {state.pinned.runbook.name} in {state.phase}?"):
            raise MoveRefused("not confirmed; the run goes on")
        event = Event(event="abandon", phase=state.phase)
        return await self._commit(lambda now: (now.but(abandoned=True), event), state)

    async def may_stop(self, session: str, *, retries: int, seconds: float) -> bool:
        """Return whether an agent's session may stop.

        An open run holds a session back `retries` times, within `seconds` of the first. Moving
        earns no more retries, since an agent could go round a loop for ever.
        """
        session = clip(session, 100, unit="chars")

        if (await self.store.read()).status != "open":
            return True
        state = await self._commit(lambda now: count_stop_attempt(now, session, retries, seconds))
        return state.holds[session].released

    async def _enter(self, state: State, attestation: str = "") -> MoveResult:
        results = await self._checker(state, attestation).run(
            labelled("in_hook", state.node.in_hook)
        )
        event = Event(event="in_hook", phase=state.phase, results=results)
        logged = event if results else None

        def entered(now: State) -> tuple[State, Event | None]:
            same_visit = now.visit.number == state.visit.number
            return now.with_visit(entered=True) if same_visit else now, logged

        return MoveResult(await self._commit(entered), [logged] if logged else [])

    async def _finish_entry(self) -> MoveResult:
        """Run the phase's in_hook if a crash came between the move and the hook's end."""
        state = await self._live_state()
        return MoveResult(state, []) if state.visit.entered else await self._enter(state)

    async def _commit(self, change: Change, basis: State | None = None) -> State:
        """Apply a change to the latest state and store it, retrying if another got in first.

        The latest state must have the same checks as `basis`.
        """
        while True:
            now = await self.store.read()
            if basis and _gates_key(now) != _gates_key(basis):
                raise MoveRefused(f"the run changed meanwhile, and is in {now.phase}; look again")
            after, event = change(now)
            after = after.but(revision=now.revision + 1)
            if await self.store.commit(after, event):
                return after

    async def _live_state(self) -> State:
        state = await self.store.read()
        if state.abandoned:
            raise MoveRefused("this run was abandoned; start another")
        return state

    async def _ask(self, question: str) -> bool:
        if self.approver is None:
            raise MoveRefused("only a person can do this, at a terminal of their own")
        return await self.approver.confirms(question)

    def _checker(self, state: State, attestation: str) -> Checker:
        return Checker(state, self.executor, self.approver, attestation, self.variables)

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Refuse any other move until the block ends."""
        if self._busy:
            raise MoveRefused("another move of this run is under way")
        self._busy = True
        try:
            yield
        finally:
            self._busy = False


def count_stop_attempt(
    now: State, session: str, retries: int, seconds: float
) -> tuple[State, Event | None]:
    """Count an agent's attempt to stop while the run is open, and release it past a cap."""
    held = now.holds.get(session, StopHookState(since=time.time()))
    if held.released:
        return now, None
    if held.count >= retries or time.time() - held.since > seconds:
        cap = f"{retries} retries" if held.count >= retries else f"{seconds:g} s"
        held, kind, text = held.but(released=True), "stop_allowed", f"the cap is {cap}"
    else:
        held, kind, text = held.but(count=held.count + 1), "stop_blocked", ""
    others = [pair for pair in now.holds.items() if pair[0] != session]
    holds = dict([*others, (session, held)][-_SESSIONS_KEPT:])
    return now.but(holds=holds), Event(event=kind, phase=now.phase, text=text)


def _under(state: State, pinned: PinnedRunbook) -> State:
    """Return the state under a changed runbook."""
    new = pinned.runbook.nodes.get(state.phase)
    if new is None:
        state = state.moved_to(pinned.runbook.initial)
    elif new.dynamic_before_transfer != state.node.dynamic_before_transfer:
        state = state.with_visit(added={})  # they were accepted under other rules
    return state.but(pinned=pinned).with_visit(blocked=None)


def _edge_to(state: State, target: str) -> PhaseExit:
    for edge in state.exits:
        if edge.to == target:
            return edge
    exits = ", ".join(edge.to for edge in state.exits) or "none"
    raise MoveRefused(f"no edge leads from {state.phase} to {target!r:.100}; its exits: {exits}")


def _blocked(results: list[CheckRunResult]) -> bool:
    return any(result.blocks for result in results)


def _gates_key(state: State) -> object:
    """Return the parts of a state that decide which checks apply."""
    return state.pinned, state.visit.number, state.visit.added, state.abandoned


def _with_attempts(state: State, target: str, more: int) -> State:
    attempts = state.visit.attempts
    return state.with_visit(attempts=attempts | {target: attempts.get(target, 0) + more})


def _after_move(state: State, move: Event, target: str) -> State:
    if not move.obstacles:
        return state.moved_to(target)
    if all(obstacle.unanswered for obstacle in move.obstacles):  # nothing has failed
        state = _with_attempts(state, target, -1)
    return state.with_visit(blocked=move.but(results=move.obstacles))


def _describe_proposal(state: State, proposal: RunbookProposal) -> str:
    old, new = state.pinned.text.split("\n"), proposal.text.split("\n")
    diff = "\n".join(difflib.unified_diff(old, new, "pinned", "proposed", lineterm=""))
    return f"The proposer's reason: {proposal.reason!r}\n{diff}"
