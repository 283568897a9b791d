"""StateM's command line for one agent, with its options, JSON fields and exit statuses.

`sla statem`, a trial and the agent for Harbor each bring a run of their own to these commands.
"""

import json
import posixpath
import shlex
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from evaluators.settings import InputError, suggestion
from orchestrator.runbook import messages
from orchestrator.runbook.arguments import BadUsage, HelpWanted, QuietParser
from orchestrator.runbook.checks import Check
from orchestrator.runbook.executor import CheckExecutor, RunbookStore, read_text_with
from orchestrator.runbook.messages import STATEM
from orchestrator.runbook.runner import AttemptsUsed, MoveResult, RunbookRunner
from orchestrator.runbook.spec import PhaseExit, Runbook
from orchestrator.runbook.state import ADDED, Event, PinnedRunbook, State
from orchestrator.text import clean

_ERROR, _BLOCKED = 1, 2
_FILE_SECONDS = 60
_MOST_EVENTS = 10**9
_CONFIRMED = "confirmed with --yes"

Json = dict[str, Any]


class StatemAnswer(NamedTuple):
    """What a command prints, with and without `--json`, and how it exits."""

    text: str
    data: Json
    status: int = 0


async def respond(
    arguments: Sequence[str], carry_out: Callable[[Namespace], Awaitable[StatemAnswer]]
) -> tuple[str, int]:
    """Parse a command line and carry it out. Return its output and its exit status."""
    try:
        given = _parser().parse_args([clean(word) for word in arguments], _defaults())
    except HelpWanted as help:
        return str(help).strip(), 0
    except BadUsage as error:
        return f"statem: {error}", _BLOCKED
    try:
        text, data, status = await carry_out(given)
    except InputError as error:
        text, data = f"statem: {error}", {"ok": False, "error": str(error)}
        status = _BLOCKED if isinstance(error, AttemptsUsed) else _ERROR
    return json.dumps(data, indent=2, default=str) if given.json else clean(text), status


def validation(pinned: PinnedRunbook) -> StatemAnswer:
    """Answer `validate`."""
    book = pinned.runbook
    data = {"ok": True, "spec": pinned.source, **book.outline(), "warnings": book.warnings()}
    return StatemAnswer(messages.validity(book), data)


@dataclass(frozen=True)
class StatemRun:
    """StateM's commands on one run."""

    runner: RunbookRunner
    run_id: str
    state_dir: str  # for StateM's files, where the checks run
    history: Callable[[int], Awaitable[Sequence[tuple[str, Event]]]]

    async def answer(self, given: Namespace, cwd: str = "") -> StatemAnswer:
        """Carry out a command that was typed in the folder `cwd`."""
        state = await self.runner.store.read()
        attestation = _CONFIRMED * given.yes
        match given.verb:
            case "start":
                done = await self.runner.enter(attestation)
                text = f"Run {self.run_id}\n\n{messages.entry(done, STATEM)}"
                return self._moved(done, text, _phase(done.state, done.state.phase))
            case "goto" | "transfer":
                await self._load_added_checks(state)
                done = await self.runner.goto(given.target, attestation)
                ends = {"from": state.phase, "to": given.target}
                return self._moved(done, messages.outcome(done, STATEM), ends)
            case "save":
                hooks = not given.skip_hooks
                done = await self.runner.save(given.note, hooks=hooks, attestation=attestation)
                return self._moved(done, messages.outcome(done, STATEM), {})
            case "dynamic":
                text, data = await self._dynamic(state, given, cwd)
            case "history":
                events = await self.history(min(max(given.tail, 1), _MOST_EVENTS))
                text, data = messages.history(events), {"history": [_event(*e) for e in events]}
            case "validate":
                text = await read_text_with(self.runner.executor, _path(cwd, given.spec))
                pinned = PinnedRunbook(text=text, source=given.spec, statem=not given.strict)
                return validation(pinned)
            case "prompt" | "compact-prompt":
                text = self._prompt(state, given)
                data = {"prompt": text, "state_dir": self.state_dir}
            case _:
                text, data = _view(state, given)
        return StatemAnswer(text, self._identity(state) | data)

    def _identity(self, state: State) -> Json:
        """Return the fields that every answer has."""
        pinned, deadline = state.pinned, state.pinned.deadline
        return {
            "run_id": self.run_id,
            "spec": pinned.source,
            "spec_name": pinned.runbook.name,
            "current": state.phase,
            "current_entry_id": str(state.visit.number),
            "status": state.status,
            "deadline": deadline and {"mode": deadline.mode, "seconds": int(deadline.remaining)},
            "practices": pinned.advice_in(state.phase),
        }

    def _moved(self, done: MoveResult, text: str, fields: Json) -> StatemAnswer:
        results = [result.model_dump() for event in done.events for result in event.results]
        data = self._identity(done.state) | fields | {"results": results}
        if done.ok:
            return StatemAnswer(text, data)
        stage = next(event.obstacles[0].purpose for event in done.events if event.obstacles)
        failure = {"ok": False, "error": text, "details": data | {"stage": stage}}
        return StatemAnswer(text, failure, _BLOCKED)

    def _prompt(self, state: State, given: Namespace) -> str:
        """Return the text that brings an agent back to the run, once its context is gone."""
        where = shlex.join(["--run-id", self.run_id, "--state-dir", self.state_dir])
        opening = f"You are continuing the run {self.run_id} of a runbook, in {state.phase}."
        if given.verb == "compact-prompt":
            opening = (
                f"/compact Keep the task, the plan, what has been verified, the open risks, the "
                f"user's decisions, and that the run {self.run_id} is in {state.phase}. Drop "
                "abandoned attempts, tool output and the ids of other runs."
            )
        return (
            f"{opening} The run's own record counts, and your memory of it does not. Read it:\n\n"
            f"{given.command} cur {where}\n{given.command} history --tail 8 {where}\n\n"
            f"Do what the phase asks, and then move with:\n\n{given.command} goto PHASE {where}"
        )

    async def _dynamic(self, state: State, given: Namespace, cwd: str) -> tuple[str, Json]:
        """Answer `dynamic path`, `write` and `list`."""
        executor, agent = self.runner.executor, given.agent_id or "agent"
        folder = (await _in_folder(executor, self._checks_folder(state), "pwd")).strip()
        if given.action == "path":
            return folder, {"path": folder, "agent_id": agent}
        if given.action == "write":
            if "/" in agent:
                raise InputError("--agent-id becomes part of a file's name, so it cannot hold /")
            text = await read_text_with(executor, _path(cwd, given.file))
            state = await self.runner.add_checks(text, given.file, agent)
            name = f"checks.{agent}.json"
            await _in_folder(executor, folder, f"cat >{shlex.quote(name)}", text)
            count = len(state.node.dynamic_before_transfer.read(text, given.file))
            data = {"path": f"{folder}/{name}", "agent_id": agent, "checks": count}
            return messages.exits(state, STATEM), data
        state = await self._load_added_checks(state)
        rules = state.node.dynamic_before_transfer
        counts = {by: len(rules.read(text, by)) for by, text in state.visit.added.items()}
        producers = [{"producer": {"agent_id": by}, "checks": n} for by, n in counts.items()]
        lines = [f"{by}: {count} check(s)" for by, count in counts.items()]
        return "\n".join(lines) or "No checks were added.", {"path": folder, "producers": producers}

    async def _load_added_checks(self, state: State) -> State:
        """Add the checks that an agent has written straight into the folder of `dynamic path`."""
        if ADDED not in state.node.model_fields_set:
            return state
        executor, listing = self.runner.executor, "pwd; ls -d checks.*.json 2>/dev/null; true"
        printed = await _in_folder(executor, self._checks_folder(state), listing)
        folder, *names = printed.splitlines()
        for name in names:
            agent = name.removeprefix("checks.").removesuffix(".json")
            text = await read_text_with(executor, f"{folder}/{name}")
            if text != state.visit.added.get(agent):
                state = await self.runner.add_checks(text, name, agent)
        return state

    def _checks_folder(self, state: State) -> str:
        return f"{self.state_dir}/runs/{self.run_id}/entries/{state.visit.number}/{ADDED}"


@dataclass(frozen=True)
class StatemFiles:
    """A `RunbookStore` that also writes `active_run` and `state.json`, which scripts read.

    They are copies: editing them moves nothing.
    """

    store: RunbookStore
    executor: CheckExecutor
    run_id: str
    state_dir: str

    async def read(self) -> State:
        return await self.store.read()

    async def commit(self, state: State, event: Event | None) -> bool:
        stored = await self.store.commit(state, event)
        if stored and event and event.event == "goto":
            await self.write(state)
        return stored

    async def write(self, state: State) -> None:
        fields = {"version": 1, "run_id": self.run_id, "spec_path": state.pinned.source}
        fields |= {"current": state.phase, "current_entry_id": str(state.visit.number)}
        run = shlex.quote(f"runs/{self.run_id}")
        command = f"mkdir -p {run} && cat >{run}/state.json && basename {run} >active_run"
        await _in_folder(self.executor, self.state_dir, command, json.dumps(fields))


async def _in_folder(executor: CheckExecutor, folder: str, command: str, stdin: str = "") -> str:
    """Make a folder where the checks run, run a command in it, and return its output."""
    home, rest = ('"$HOME"', folder[1:]) if folder.startswith("~/") else ("", folder)
    place = home + shlex.quote(rest)
    script = f"mkdir -p {place} && cd {place} && {{ {command}; }}"
    try:
        done = await executor.run(script, cwd="/", env={}, stdin=stdin, timeout=_FILE_SECONDS)
    except OSError as error:
        raise InputError(f"{folder}: {error}") from None
    if done.exit_code != 0:
        raise InputError(f"{folder} cannot be written: {done.output.strip()}")
    return done.output


def _path(cwd: str, path: str) -> str:
    return path if path.startswith("~") else posixpath.join(cwd, path)


def _view(state: State, given: Namespace) -> tuple[str, Json]:
    """Answer `cur`, `next`, `ls` and `state`."""
    book = state.pinned.runbook
    if given.verb == "state":
        edges = [_edge(name, edge) for name, exits in book.exits.items() for edge in exits]
        data = {"nodes": [_phase(state, name) for name in book.nodes], "edges": edges}
        return "\n".join(_outline_line(book, name, state.phase) for name in book.nodes), data
    if given.verb == "ls" and given.node != state.phase:
        if given.node not in book.nodes:
            raise InputError(f"{given.node!r} is not a phase; {suggestion(given.node, book.nodes)}")
        there = state.moved_to(given.node).with_visit(entered=True)
        parts = [f"Phase: {given.node} (the run is in {state.phase})", there.node.prompt.strip()]
        return "\n\n".join([*parts, messages.exits(there, STATEM)]), _phase(state, given.node)
    describe = messages.exits if given.verb == "next" else messages.current
    return describe(state, STATEM), _phase(state, state.phase) | {"notes": state.notes}


def _outline_line(book: Runbook, name: str, current: str) -> str:
    targets = ", ".join(edge.to for edge in book.exits[name])
    return f"{'*' if name == current else '-'} {name}" + f" -> {targets}" * bool(targets)


def _phase(state: State, name: str) -> Json:
    book = state.pinned.runbook
    node = book.nodes[name]
    rules = node.dynamic_before_transfer.model_dump() if ADDED in node.model_fields_set else None
    return {
        "name": name,
        "node": name,
        "prompt": node.prompt,
        **{key: _checks(getattr(node, key)) for key in ("in_hook", "before_transfer", "out_hook")},
        ADDED: rules,
        "next": [_edge(name, edge) for edge in book.exits[name]],
    }


def _edge(source: str, edge: PhaseExit) -> Json:
    cap = {"max_attempts": edge.max_attempts} if edge.max_attempts else {}
    checks = {"condition": _checks(edge.condition), "hook": _checks(edge.hook)}
    return {"from": source, "to": edge.to, **checks, **cap}


def _checks(checks: Sequence[Check]) -> list[Json]:
    listed = [check.model_dump(exclude_unset=True, exclude={"bare"}) for check in checks]
    return [each | ({"text": each["prompt"]} if "prompt" in each else {}) for each in listed]


def _event(time: str, event: Event) -> Json:
    ends = {"from": event.phase, "to": event.target} if event.target else {"node": event.phase}
    return {"ts": time, **event.model_dump(exclude={"phase", "target"}), **ends}


def _defaults() -> Namespace:
    return Namespace(run_id=None, state_dir=None, agent_id=None, yes=False, json=False)


def _parser() -> ArgumentParser:
    # Their defaults are in `_defaults`, or `dynamic write` would reset what `dynamic` was given.
    shared = ArgumentParser(add_help=False, argument_default=SUPPRESS)
    shared.add_argument("--run-id", metavar="ID", help="default: the active run")
    shared.add_argument("--state-dir", metavar="DIR", help="default: $STATEM_STATE_DIR or .statem")
    shared.add_argument("--agent-id", metavar="ID", help="whose added checks these are")
    shared.add_argument("--agent-role", help=SUPPRESS)
    shared.add_argument("--yes", action="store_true", help="confirm manual checks and checklists")
    shared.add_argument("--json", action="store_true", help="print one JSON value")
    root = QuietParser(prog="statem", description="Follow a runbook, with StateM's commands.")
    verbs = root.add_subparsers(dest="verb", required=True, metavar="COMMAND")

    def verb(name: str, help: str, *arguments: str, of: Any = verbs) -> ArgumentParser:
        name, *aliases = name.split()
        parser: ArgumentParser = of.add_parser(name, aliases=aliases, help=help, parents=[shared])
        for argument in arguments:
            parser.add_argument(argument)
        return parser

    start = verb("start", "start a run, or resume it", "spec")
    start.add_argument("--fresh", action="store_true", help="begin again")
    start.add_argument("--deadline", metavar="DURATION", help="from now, as in 30m")
    start.add_argument("--practices", action="append", metavar="NAME", help="or all, or golden")
    for parser in (start, verb("validate", "report a runbook's faults", "spec")):
        parser.add_argument("--strict", action="store_true", help="refuse unknown keys")
    verb("cur", "the current phase")
    verb("next", "its exits")
    verb("state", "all phases and edges")
    verb("ls", "one phase", "node")
    verb("goto transfer", "run the checks, and move if they pass", "target")
    save = verb("save", "save a note, and run the out_hook")
    save.add_argument("note", nargs="?", default="")
    save.add_argument("--skip-hooks", action="store_true")
    history = verb("history", "what has happened")
    history.add_argument("--tail", "--limit", type=int, default=_MOST_EVENTS, metavar="N")
    for name, use in (("prompt", "a cleared context"), ("compact-prompt", "compacting one")):
        verb(name, f"a prompt for {use}").add_argument("--command", default=STATEM)
    dynamic = verb("dynamic", "checks that the agent adds to this visit")
    actions = dynamic.add_subparsers(dest="action", required=True)
    verb("path", "the folder that they are read from", of=actions)
    verb("write", "add those in a file", "file", of=actions).add_argument("--role", help=SUPPRESS)
    verb("list show", "who has added how many", of=actions)
    return root
