"""These functions word what an agent or a person is told of a runbook.

In each, `command` is what they type, such as `sla runbook`.
"""

import shlex
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from orchestrator.runbook.check_runner import (
    LabelledCheck,
    labelled,
    phase_gates,
    strength_of,
    summary_of,
)
from orchestrator.runbook.runner import MoveResult
from orchestrator.runbook.spec import PhaseExit, Runbook
from orchestrator.runbook.state import ADDED, CheckRunResult, Event, PinnedRunbook, State

STATEM = "statem"  # a command that spells some things differently
_AS_IN_STATEM = (
    "In StateM the agent confirms such checks. For a runbook that was written for it, use "
    "`sla statem start FILE` and `sla statem goto PHASE --yes`."
)
_STATUS = {
    "waiting": "The run is waiting for a person.",
    "stuck": "No exit has attempts left. A person can accept a higher cap, or abandon the run.",
    "finished": "The run is finished.",
    "abandoned": "The run was abandoned.",
}


def current(state: State, command: str) -> str:
    """Describe the current phase: its prompt, notes, last blocked move and exits."""
    blocked, deadline = state.visit.blocked, state.pinned.deadline
    return _paragraphs(
        f"Phase: {state.phase} (runbook {state.pinned.runbook.name})",
        state.node.prompt.strip(),
        state.pinned.advice_in(state.phase),
        deadline and f"{deadline.remaining:.0f} s are left. {deadline.advice}".strip(),
        _section("Progress notes, unverified:", [f"- {note!r}" for note in state.notes]),
        blocked and _blocked(blocked, command),
        not state.visit.entered and f"Its in_hook has not finished. `{command} save` runs it.",
        state.exits and exits(state, command),
        state.proposal and "A proposed change to the runbook awaits a person's review.",
        _STATUS.get(state.status),
    )


def exits(state: State, command: str) -> str:
    """List the checks before leaving the phase, and the command for each exit."""
    if not state.exits:
        return f"{state.phase} has no exits."
    gates = _checks(phase_gates(state), state.pinned)
    rules = state.node.dynamic_before_transfer
    if missing := rules.shortfall(state.added_checks):
        needs = [f"types {', '.join(rules.allow_types)}"]
        needs += ["a reason for each"] * rules.require_reason
        needs += ["basis.implementation_summary"] * rules.require_basis
        add = f"{command} {'dynamic write' if command == STATEM else 'add-checks'} FILE"
        gates.append(f"Add {missing} of your own: `{add}` ({'; '.join(needs)})")
    moves = [line for edge in state.exits for line in _exit(state, edge, command)]
    return _paragraphs(_section("Checks before leaving:", gates), _section("Next:", moves))


def outcome(done: MoveResult, command: str) -> str:
    """Describe the result of `goto` or `save`."""
    parts = [_event(event, command) for event in done.events]
    return _paragraphs(*parts, done.moved and current(done.state, command))


def entry(done: MoveResult, command: str) -> str:
    """Describe the result of `start`."""
    return _paragraphs(outcome(done, command), current(done.state, command))


def validity(book: Runbook) -> str:
    """Describe a runbook that was read without an error."""
    edges = sum(map(len, book.exits.values()))
    lines = [f"{book.name} is valid: {len(book.nodes)} phases, {edges} edges."]
    return "\n".join([*lines, *(f"warning: {warning}" for warning in book.warnings())])


def obligations(state: State, command: str) -> str:
    """Tell an agent that wants to stop, while the run is open, what it has left to do."""
    return _paragraphs(
        "Do not stop yet: the runbook is unfinished. Do what this phase asks, and move on.",
        *(hook.prompt.strip() for hook in state.node.state_hooks),
        current(state, command),
    )


def status_data(state: State) -> dict[str, Any]:
    """Return what `current` says, as data."""

    def listed(checks: Sequence[LabelledCheck]) -> list[dict[str, Any]]:
        return [
            {"type": check.type, "purpose": purpose, "what": summary_of(check)}
            | {"strength": strength_of(check, state.pinned), "blocking": check.blocks}
            for purpose, check in checks
        ]

    return {
        "runbook": state.pinned.runbook.name,
        "current": state.phase,
        "status": state.status,
        "prompt": state.node.prompt,
        "notes": state.notes,
        "practices": state.pinned.advice_in(state.phase),
        "checks": listed(phase_gates(state)),
        "checks_to_add": state.node.dynamic_before_transfer.shortfall(state.added_checks),
        "next": [
            {"to": edge.to, "repair": edge.repair, "attempts_left": state.attempts_left(edge)}
            | {"condition": listed(labelled("condition", edge.condition))}
            for edge in state.exits
        ],
        "blocked": state.visit.blocked and state.visit.blocked.model_dump(),
        "proposed": state.proposal is not None,
    }


def history(events: Iterable[tuple[str, Event]]) -> str:
    """List the events, each of which comes with the time to show."""
    lines = []
    for time, event in events:
        move = f"{event.phase} -> {event.target}" if event.target else event.phase
        lines.append(_section(f"{time}  {event.event}  {move}", _results(event.results), True))
        lines += [textwrap.indent(event.text.strip(), "  | ")] * bool(event.text)
    return "\n".join(lines)


def graph(runbook: Runbook, phase: str | None = None) -> str:
    """Draw the runbook in Mermaid.

    Repair edges are dotted, and the current phase has a thick border.
    """
    ids = {name: f"p{index}" for index, name in enumerate(runbook.nodes)}
    lines = ["flowchart TD", f"  begin(( )) --> {ids[runbook.initial]}"]
    for name, id in ids.items():
        label = "".join(c if c.isalnum() or c in " _-." else f"#{ord(c)};" for c in name)
        lines.append(f'  {id}["{label}"]')
    for name, id in ids.items():
        for edge in runbook.exits[name]:
            cap = f"|at most {edge.max_attempts}|" if edge.max_attempts else ""
            lines.append(f"  {id} {'-.->' if edge.repair else '-->'}{cap} {ids[edge.to]}")
    return "\n".join(lines + ([f"  style {ids[phase]} stroke-width:4px"] if phase else []))


def _exit(state: State, edge: PhaseExit, command: str) -> list[str]:
    own = labelled("condition", edge.condition)
    guards = own + ([] if edge.repair else phase_gates(state))
    attested = any(strength_of(check, state.pinned) == "attested" for _, check in guards)
    line = f"{command} goto {shlex.quote(edge.to)}" + _attest(command) * attested
    left = state.attempts_left(edge)
    remarks = ["skips the phase's checks"] * edge.repair
    remarks += [f"{left} of {edge.max_attempts} attempts left"] * (left is not None)
    line += f"  # {'; '.join(remarks)}" * bool(remarks)
    return [line, *(f"  {check}" for check in _checks(own, state.pinned))]


def _event(event: Event, command: str) -> str:
    if event.event == "goto_blocked":
        return _blocked(event, command)
    failed = "The move stands, but the in_hook failed:"
    headings = {
        "goto": f"Moved from {event.phase} to {event.target}.",
        "in_hook": failed if event.obstacles else f"On entering {event.phase}:",
        "save": "Saved.",
        "save_blocked": "The out_hook failed. Any note was saved.",
    }
    return _section(headings[event.event], _results(event.results), True)


def _blocked(event: Event, command: str) -> str:
    move = f"{command} goto {shlex.quote(str(event.target))}"
    open_to = {obstacle.strength for obstacle in event.obstacles if obstacle.unanswered}
    advice = []
    if not all(obstacle.unanswered for obstacle in event.obstacles):
        advice.append("Fix what failed and try again, or take another exit.")
    if "attested" in open_to:
        say = "say so" if command == STATEM else "say why"
        advice.append(f"If the attested checks are true, {say}: {move}{_attest(command)}")
    if "person" in open_to:
        advice.append(f"An agent cannot pass a person's check. Ask them to run: {move}")
        by_the_file = any(o.strength == "person" and o.purpose != ADDED for o in event.obstacles)
        advice += [_AS_IN_STATEM] * (by_the_file and command != STATEM)
    heading = f"The move to {event.target} was blocked; the phase is still {event.phase}."
    return "\n".join([_section(heading, _results(event.results), True), *advice])


def _attest(command: str) -> str:
    return " --yes" if command == STATEM else ' --attest "EVIDENCE"'


def _checks(listed: Sequence[LabelledCheck], pinned: PinnedRunbook) -> list[str]:
    return [
        f"[{strength_of(check, pinned) or 'note'}] {summary_of(check)}"
        + " (does not block)" * (not check.blocks)
        for _, check in listed
    ]


def _results(results: Sequence[CheckRunResult]) -> list[str]:
    lines = []
    for result in results:
        if result.strength is None:
            lines.append(result.what)
            continue
        verdict = "passed" if result.passed else "open" if result.unanswered else "FAILED"
        lenient = " (does not block)" * (not result.passed and not result.blocking)
        lines.append(f"{verdict} [{result.strength}] {result.what}{lenient}")
        lines += [f"  | {line}" for line in result.output.splitlines()]
    return lines


def _section(heading: str, lines: Sequence[str], even_if_empty: bool = False) -> str:
    body = [textwrap.indent(line, "  ") for line in lines]
    return "\n".join([heading, *body]) if body or even_if_empty else ""


def _paragraphs(*parts: object) -> str:
    return "\n\n".join(str(part) for part in parts if part)
