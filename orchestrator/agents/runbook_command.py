"""A Worker's `sla runbook` command. Only its arguments come from the sandbox."""

import errno
import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import anyio

from evaluators.settings import InputError
from orchestrator.agents.base import CommandContext
from orchestrator.agents.command import LARGEST_ARGUMENT
from orchestrator.gateway.callbacks import CommandReply
from orchestrator.runbook import messages
from orchestrator.runbook.arguments import HelpWanted, QuietParser
from orchestrator.runbook.executor import CommandResult, read_text_with
from orchestrator.runbook.runner import MoveResult, RunbookRunner
from orchestrator.runbook.state import Event, State
from orchestrator.text import clean, size_of

_READ_SECONDS = 60
# Its arguments are a folder and a command.
RUN_CHECK = """exec 2>&1
case $1 in "~" | "~/"*) cd -- "$HOME${1#"~"}" ;; ?*) cd -- "$1" ;; esac || exit
exec /bin/sh -c "$2"
"""
_READ = """import os, sys
opener = lambda name, flags: os.open(name, flags | os.O_NONBLOCK)
try:
    with open(os.path.expanduser(sys.argv[1]), "rb", opener=opener) as file:
        sys.stdout.buffer.write(file.read(int(sys.argv[2])) or b"")
except OSError as error:
    sys.exit(error.errno)
"""
COMMAND = "sla runbook"
_REFUSED = 2


def parse(arguments: Sequence[str]) -> Namespace:
    """Parse the arguments of `sla` in a trial, which happens outside the sandbox."""
    root = QuietParser(prog="sla")
    runbook = root.add_subparsers(required=True).add_parser("runbook", help="this trial's runbook")
    verbs = runbook.add_subparsers(dest="verb", required=True)

    def verb(name: str, help: str) -> ArgumentParser:
        parser = verbs.add_parser(name, help=help)
        parser.add_argument("--json", action="store_true")
        return parser

    verb("start", "run the phase's in_hook, and show the phase")
    verb("cur", "the phase: its instructions, notes, checks and exits")
    verb("next", "the exits, and what guards them")
    goto = verb("goto", "run the checks, and move if they pass")
    goto.add_argument("phase")
    save = verb("save", "save a note and the workspace, and run the out_hook")
    save.add_argument("note", nargs="?", default="")
    save.add_argument("--skip-hooks", action="store_true")
    for parser in (goto, save):
        parser.add_argument("--attest", default="", metavar="EVIDENCE")
    add = verb("add-checks", "add checks of your own to this visit")
    add.add_argument("--agent-id", default="agent")
    propose = verb("propose", "record a changed runbook, for a person to read afterwards")
    propose.add_argument("--reason", default="")
    for parser in (add, propose):
        parser.add_argument("file", help="a relative path starts at the workspace")
    verb("history", "moves, blocked moves and notes").add_argument("--tail", type=int, default=50)
    verb("graph", "the phases and edges")
    return root.parse_args(arguments)


@dataclass(frozen=True)
class SandboxCheckExecutor:
    """Runs a runbook's checks in the agent's sandbox, where they inherit nothing from the agent."""

    context: CommandContext

    async def run(
        self, command: str, *, cwd: str, env: Mapping[str, str], stdin: str, timeout: float
    ) -> CommandResult:
        task = self.context.task.spec
        # The sandbox has the task's variables already, with their paths filled in.
        env = {name: text for name, text in env.items() if task.environment.env.get(name) != text}
        if not task.setup:  # which may have installed packages there
            env["PYTHONNOUSERSITE"] = "1"  # or a file in the agent's home would run in every Python
        _require_passable(command, cwd, *env.values())
        argv = ["/bin/sh", "-c", RUN_CHECK, "check", cwd, command]
        done = await self.context.box.run(argv, stdin=stdin.encode(), env=env, timeout=timeout)
        output = clean((done.stdout + done.stderr).decode(errors="replace"))
        if done.limit == "time":
            return CommandResult(None, output, done.truncated)
        if done.limit:
            return CommandResult(
                done.returncode or 1, f"{output}\nit passed the limit on {done.limit}"
            )
        return CommandResult(done.returncode, output, done.truncated)

    async def read(self, path: str, limit: int) -> bytes:
        _require_passable(path)
        argv = [str(self.context.environment.python), "-ISc", _READ, path, str(limit)]
        done = await self.context.box.run(argv, timeout=_READ_SECONDS)
        code = errno.EFBIG if done.truncated else done.returncode
        if done.limit or code < 0:
            code = errno.EIO
        if code:
            raise OSError(code, os.strerror(code), path)
        return done.stdout


def _require_passable(*words: str) -> None:
    if any(clean(word) != word or size_of(word) > LARGEST_ARGUMENT for word in words):
        raise OSError(f"a command or path must be text of at most {LARGEST_ARGUMENT:,} bytes")


@dataclass(frozen=True)
class RunbookCommand:
    """Carries out `sla runbook ...` for a Worker."""

    advice: Mapping[str, str]  # to show with a phase, by its name
    name = "sla"

    async def answer(self, context: CommandContext, arguments: Sequence[str]) -> CommandReply:
        try:
            given = parse([clean(word) for word in arguments])
            text, data, ok = await self._run_verb(context, given)
        except HelpWanted as help:
            return CommandReply(str(help).strip())
        except InputError as error:
            return CommandReply(clean(f"sla: {error}"), _REFUSED)
        return CommandReply(json.dumps(data) if given.json else clean(text), 0 if ok else _REFUSED)

    async def _run_verb(
        self, context: CommandContext, given: Namespace
    ) -> tuple[str, object, bool]:
        """Run one verb, and return its answer as text and as data, and whether it succeeded."""
        runner = trial_runner(context, self.advice)
        state = await runner.store.read()
        match given.verb:
            case "start":
                return _describe_move(await runner.enter(), messages.entry)
            case "goto":
                return _describe_move(await runner.goto(given.phase, given.attest))
            case "save":
                hooks = not given.skip_hooks
                done = await runner.save(given.note, hooks=hooks, attestation=given.attest)
                return _describe_move(done)
            case "history":
                events = await context.engine.runbook.runbook_history(given.tail)
                data = [{"time": time} | event.model_dump() for time, event in events]
                return messages.history(events), data, True
            case "graph":
                book = state.pinned.runbook
                outline = book.outline() | {"current": state.phase}
                return messages.graph(book, state.phase), outline, True
            case "add-checks":
                checks = await read_text_with(runner.executor, given.file)
                state = await runner.add_checks(checks, given.file, given.agent_id)
                text = messages.exits(state, COMMAND)
            case "propose":
                proposed = await read_text_with(runner.executor, given.file)
                state = await runner.propose(proposed, given.reason)
                text = "Recorded for a person to read. This trial keeps its runbook."
            case "next":
                text = messages.exits(state, COMMAND)
            case _:
                text = messages.current(state, COMMAND)
        return text, messages.status_data(state), True


def trial_runner(context: CommandContext, advice: Mapping[str, str]) -> RunbookRunner:
    """Return a runner for one command. Commands are served in turn, so no two moves overlap."""
    store, variables = _EngineRunbookStore(context, advice), context.request.variables
    return RunbookRunner(store, SandboxCheckExecutor(context), variables=variables)


def _describe_move(
    done: MoveResult, describe: Callable[[MoveResult, str], str] = messages.outcome
) -> tuple[str, object, bool]:
    data = {"ok": done.ok, "moved": done.moved, "events": [e.model_dump() for e in done.events]}
    return describe(done, COMMAND), data | messages.status_data(done.state), done.ok


@dataclass(frozen=True)
class _EngineRunbookStore:
    """Keeps the runbook's state in the run's database, each event with a workspace snapshot."""

    context: CommandContext
    advice: Mapping[str, str]  # the invocation's, which the engine does not store with the state

    async def read(self) -> State:
        state = await self.context.engine.runbook.runbook_read()
        return state.but(pinned=state.pinned.but(advice=dict(self.advice)))

    async def commit(self, state: State, event: Event | None) -> bool:
        box, files, seconds = self.context.box, None, self.context.seconds_used()
        if event:
            await box.freeze()
            try:
                files = await anyio.to_thread.run_sync(self.context.snapshot)
            finally:
                await box.thaw()
        return await self.context.engine.runbook.runbook_commit(state, event, files, seconds)
