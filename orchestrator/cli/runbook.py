"""Defines `sla runbook`, which runs a runbook on its own and serves as an agent's stop hook."""

import os
import secrets
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestrator.cli.options import BAD_INPUT, FAULT, Db, Json
from orchestrator.cli.output import print_json, printable

if TYPE_CHECKING:
    from orchestrator.api.runbooks import RunbookRun, StopHookLimits
    from orchestrator.runbook.runner import MoveResult

# Agents can give a command a terminal, but they mark its environment.
_AGENT_VARIABLES = ("CLAUDECODE", "CODEX_THREAD_ID", "CODEX_CI", "CODEX_SANDBOX")
app = typer.Typer(help="Keep an agent to phases that have checks.", no_args_is_help=True)

_FILE_HELP = "A runbook, or a bundled one: `thin` or `terminal`."
File = Annotated[str, typer.Argument(metavar="FILE", help=_FILE_HELP)]
RunId = Annotated[
    str | None, typer.Option("--run-id", metavar="ID", help="Default: the latest run here.")
]
Attest = Annotated[
    str, typer.Option(metavar="EVIDENCE", help="Your word that the attested checks hold, and why.")
]
Retries = Annotated[str, typer.Option(metavar="N", help="How often a session is sent back.")]
Time = Annotated[str, typer.Option(metavar="DURATION", help="And for how long, from the first.")]


@app.callback()
def _group_options(context: typer.Context, run_id: RunId = None, db: Db = None) -> None:
    # These options may also precede the subcommand, so that agents get one fixed prefix to type.
    context.default_map = {str(context.invoked_subcommand): {"run_id": run_id, "db": db}}


@app.command()
def start(
    file: File,
    run_id: Annotated[str | None, typer.Option(metavar="ID", help="The run's name.")] = None,
    var: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Pin a variable for commands.")
    ] = None,
    attest_sentences: Annotated[
        bool,
        typer.Option("--attest-sentences", help="The agent attests checks that are bare strings."),
    ] = False,
    db: Db = None,
    as_json: Json = False,
    deadline: Annotated[
        str | None, typer.Option(metavar="DURATION", help="For deadline checks, from now.")
    ] = None,
    practices: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Show a practice, `golden` or `all`.")
    ] = None,
) -> None:
    """Pin a runbook and enter its first phase, or resume its run."""
    from orchestrator.api import runbooks
    from orchestrator.runbook import messages

    pinned = runbooks.pin(file, _parse_variables(var or []), attest_sentences)
    pinned = runbooks.with_guidance(pinned, deadline, practices or [], db)
    with runbooks.start_or_resume(pinned, run_id, db) as run, run.move_lock():
        kept, command = run.state.pinned, run.command(db)
        warnings = pinned.runbook.warnings()
        if kept.text != pinned.text:
            warnings = [f"the run keeps its pinned runbook; `{command} propose` offers a change"]
        elif (var or attest_sentences or deadline or practices) and kept != pinned:
            warnings.append("the run keeps the options that it was started with")
        for warning in warnings:
            print(f"warning: {printable(warning)}", file=sys.stderr)
        result = run.do(lambda runner: runner.enter(), terminal_approver())
        text = f"Run {run.owner.name}\n\n{messages.entry(result, command)}"
        _report_move(run, result, text, as_json)


@app.command()
def cur(run_id: RunId = None, db: Db = None, as_json: Json = False) -> None:
    """The current phase's instructions, notes, checks and exits."""
    from orchestrator.runbook import messages

    with _open_run(run_id, db) as run:
        _print(messages.current(run.state, run.command(db)), _status_fields(run), as_json)


@app.command("next")
def next_phases(run_id: RunId = None, db: Db = None, as_json: Json = False) -> None:
    """The exits of the current phase, and what guards them."""
    from orchestrator.runbook import messages

    with _open_run(run_id, db) as run:
        _print(messages.exits(run.state, run.command(db)), _status_fields(run), as_json)


@app.command()
def goto(
    phase: str,
    attest: Attest = "",
    run_id: RunId = None,
    db: Db = None,
    as_json: Json = False,
    yes: Annotated[bool, typer.Option("--yes", hidden=True)] = False,
) -> None:
    """Run the checks, and move if they pass. A blocked move exits with 2."""
    from orchestrator.runbook import messages

    if yes:
        raise typer.BadParameter("use --attest here, or `sla statem`", param_hint="--yes")
    with _open_run(run_id, db) as run, run.move_lock():
        result = run.do(lambda runner: runner.goto(phase, attest), terminal_approver())
        _report_move(run, result, messages.outcome(result, run.command(db)), as_json)


@app.command()
def save(
    note: Annotated[str, typer.Argument(help="Progress that a successor should know.")] = "",
    skip_hooks: Annotated[bool, typer.Option("--skip-hooks", help="Only the note.")] = False,
    attest: Attest = "",
    run_id: RunId = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Record progress and run the out_hook, without moving."""
    from orchestrator.runbook import messages

    with _open_run(run_id, db) as run, nullcontext() if skip_hooks else run.move_lock():
        result = run.do(
            lambda runner: runner.save(note, hooks=not skip_hooks, attestation=attest),
            terminal_approver(),
        )
        _report_move(run, result, messages.outcome(result, run.command(db)), as_json)


@app.command()
def add_checks(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="YAML or JSON.")],
    agent_id: Annotated[str, typer.Option(help="Each agent has its own list.")] = "agent",
    run_id: RunId = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Add checks of your own to this visit of the phase."""
    from orchestrator.runbook import messages
    from orchestrator.runbook.spec import read_text

    with _open_run(run_id, db) as run:
        state = run.do(lambda runner: runner.add_checks(read_text(file), str(file), agent_id))
        _print(messages.exits(state, run.command(db)), _status_fields(run), as_json)


@app.command()
def propose(
    file: File,
    reason: Annotated[str, typer.Option(help="For the person who reviews it.")] = "",
    run_id: RunId = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Offer a changed runbook, for a person to review."""
    from orchestrator.api.runbooks import pin

    proposed = pin(file, {}).text
    with _open_run(run_id, db) as run:
        run.do(lambda runner: runner.propose(proposed, reason))
        text = f"Proposed. Nothing changes until a person runs: {run.command(db)} review"
        _print(text, _status_fields(run), as_json)


@app.command()
def review(run_id: RunId = None, db: Db = None) -> None:
    """Accept or reject the proposed change. For a person, at a terminal."""
    with _open_run(run_id, db) as run:
        result = run.do(lambda runner: runner.review(), terminal_approver())
    verdict = "Accepted" if result.events[0].event == "accept" else "Rejected"
    print(printable(f"{verdict}. The phase is {result.state.phase}."))


@app.command()
def abandon(run_id: RunId = None, db: Db = None) -> None:
    """End a run that is unfinished. For a person, at a terminal."""
    with _open_run(run_id, db) as run:
        run.do(lambda runner: runner.abandon(), terminal_approver())
    print("Abandoned.")


@app.command()
def history(
    tail: Annotated[int | None, typer.Option(min=1, max=10**9, help="Only the last.")] = None,
    run_id: RunId = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Every move, blocked move and note, with checks' results."""
    from orchestrator.runbook import messages

    with _open_run(run_id, db) as run:
        events = run.history(tail)
    text = messages.history((f"{time:%Y-%m-%d %H:%M:%SZ}", event) for time, event in events)
    _print(text, [{"time": time} | event.model_dump() for time, event in events], as_json)


@app.command()
def validate(file: File, as_json: Json = False) -> None:
    """Read a runbook and report its faults. Nothing is run."""
    from orchestrator.api.runbooks import pin
    from orchestrator.runbook import messages

    book = pin(file, {}).runbook
    data = {"ok": True, **book.outline(), "warnings": book.warnings()}
    _print(messages.validity(book), data, as_json)


@app.command()
def graph(
    file: Annotated[str | None, typer.Argument(help="Default: the run's pinned runbook.")] = None,
    run_id: RunId = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """The phases and edges, as a Mermaid flowchart."""
    from orchestrator.api.runbooks import pin
    from orchestrator.runbook import messages

    if file:
        book, phase = pin(file, {}).runbook, None
    else:
        with _open_run(run_id, db) as run:
            state = run.state
        book, phase = state.pinned.runbook, state.phase
    _print(messages.graph(book, phase), book.outline() | {"current": phase}, as_json)


@app.command()
def hook_settings(
    retries: Retries = "5", time: Time = "1h", run_id: RunId = None, db: Db = None
) -> None:
    """Print the stop hook's settings for Claude Code and Codex."""
    from orchestrator.api import runbooks

    print_json(runbooks.stop_hook_settings(_hook_limits(retries, time), run_id, db))


@app.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def stop_hook(
    context: typer.Context,
    retries: Retries = "5",
    time: Time = "1h",
    project: Annotated[str, typer.Option(metavar="DIR", help="The repository.")] = ".",
    run_id: RunId = None,
    db: Db = None,
) -> None:
    """Send an agent back while a run is open. The agent's program calls this."""
    from evaluators.settings import InputError
    from orchestrator.api import runbooks

    try:
        if context.args:
            raise InputError(f"unknown argument {context.args[0]}")
        os.chdir(project)
        request = sys.stdin.buffer.read()
        print_json(runbooks.answer_stop_hook(request, _hook_limits(retries, time), run_id, db))
    except InputError as error:
        # To an agent's program, 2 means `go on`, and no cap would end that.
        print(f"sla: {printable(str(error))}", file=sys.stderr)
        raise typer.Exit(FAULT) from None


class TerminalApprover:
    """Asks the person at the terminal for approval."""

    async def confirms(self, question: str) -> bool:
        """Ask the person to type a fresh code, so that no answer can precede the question."""
        code = f"{secrets.randbelow(10_000):04}"
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        asked = f"\n{printable(question)}\nType {code} for yes, or anything else for no: "
        print(asked, end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip() == code


def terminal_approver() -> TerminalApprover | None:
    """Return an approver if a person is at the terminal, and None for an agent or a script."""
    by_agent = any(mark in os.environ for mark in _AGENT_VARIABLES)
    return TerminalApprover() if os.isatty(0) and os.isatty(2) and not by_agent else None


@contextmanager
def _open_run(run_id: str | None, db: str | None) -> Iterator["RunbookRun"]:
    from orchestrator.api.runbooks import open_existing

    with open_existing(run_id, db) as run:
        yield run


def _parse_variables(pairs: list[str]) -> dict[str, str]:
    split = [pair.partition("=") for pair in pairs]
    if not all(name.isidentifier() and equals for name, equals, _ in split):
        raise typer.BadParameter("expected NAME=VALUE", param_hint="--var")
    return {name: value for name, _, value in split}


def _hook_limits(retries: str, time: str) -> "StopHookLimits":
    from evaluators.settings import Document
    from orchestrator.api.runbooks import StopHookLimits

    document = Document.from_data({"retries": retries, "time": time}, "the hook's options")
    return document.parse(StopHookLimits)


def _status_fields(run: "RunbookRun") -> dict[str, Any]:
    from orchestrator.runbook.messages import status_data

    return {"run_id": run.owner.name} | status_data(run.state)


def _report_move(run: "RunbookRun", result: "MoveResult", text: str, as_json: bool) -> None:
    """Print the result of a move, and exit with BAD_INPUT if it was blocked."""
    events = [event.model_dump() for event in result.events]
    data = {"ok": result.ok, "moved": result.moved, "events": events}
    _print(text, data | _status_fields(run), as_json)
    if not result.ok:
        raise typer.Exit(BAD_INPUT)


def _print(text: str, data: object, as_json: bool) -> None:
    if as_json:
        print_json(data)
    else:
        print(printable(text))
