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

from orchestrator.cli.options import BAD_INPUT, FAULT, Json
from orchestrator.cli.output import print_json, printable

if TYPE_CHECKING:
    from orchestrator.api.runbooks import RunbookRun, StopHookLimits
    from orchestrator.runbook.runner import MoveResult

# Agents can give a command a terminal, but they mark its environment.
_AGENT_VARIABLES = ("CLAUDECODE", "CODEX_THREAD_ID", "CODEX_CI", "CODEX_SANDBOX")
app = typer.Typer(help="Lead an agent through phases that have checks.", no_args_is_help=True)

_FILE_HELP = "A runbook's file, or `thin` or `terminal` for a bundled runbook."
File = Annotated[str, typer.Argument(metavar="FILE", help=_FILE_HELP)]
Db = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="PATH_OR_URL",
        help="The database: a SQLite file or a Postgres URL. The default is $SLA_DB, or else "
        ".sla/sla.db at the top of the repository.",
    ),
]
RunId = Annotated[
    str | None,
    typer.Option(
        "--run-id",
        metavar="ID",
        help="The runbook run. The default is the latest in this repository.",
    ),
]
Attest = Annotated[
    str,
    typer.Option(
        metavar="EVIDENCE", help="State that the attested checks hold, and give the evidence."
    ),
]
Retries = Annotated[
    str, typer.Option(metavar="N", help="The most times that one session is sent back to work.")
]
Time = Annotated[
    str,
    typer.Option(
        metavar="DURATION", help="How long a session may be sent back, counted from the first time."
    ),
]


@app.callback()
def _group_options(context: typer.Context, run_id: RunId = None, db: Db = None) -> None:
    # These options may also precede the subcommand, so that agents get one fixed prefix to type.
    context.default_map = {str(context.invoked_subcommand): {"run_id": run_id, "db": db}}


@app.command()
def start(
    file: File,
    run_id: Annotated[
        str | None,
        typer.Option(metavar="ID", help="The name of the runbook run to start or resume."),
    ] = None,
    var: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="Set a variable for the runbook's commands, for the whole run. Repeatable.",
        ),
    ] = None,
    attest_sentences: Annotated[
        bool,
        typer.Option(
            "--attest-sentences",
            help="Let the agent attest the checks that are written as plain sentences.",
        ),
    ] = False,
    db: Db = None,
    as_json: Json = False,
    deadline: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION", help="The time from now to the deadline, for deadline checks."
        ),
    ] = None,
    practices: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Show the agent this practice, or `golden` or `all`. Repeatable."
        ),
    ] = None,
) -> None:
    """Start a runbook, or resume its unfinished run.

    The run keeps its own copy of the runbook, and enters the first phase.
    """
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
    """Show the current phase.

    It prints the phase's instructions, the latest notes, the last failure, the checks and the
    exits.
    """
    from orchestrator.runbook import messages

    with _open_run(run_id, db) as run:
        _print(messages.current(run.state, run.command(db)), _status_fields(run), as_json)


@app.command("next")
def next_phases(run_id: RunId = None, db: Db = None, as_json: Json = False) -> None:
    """Show the current phase's exits and their checks."""
    from orchestrator.runbook import messages

    with _open_run(run_id, db) as run:
        _print(messages.exits(run.state, run.command(db)), _status_fields(run), as_json)


@app.command()
def goto(
    phase: Annotated[str, typer.Argument(help="The phase to move to.")],
    attest: Attest = "",
    run_id: RunId = None,
    db: Db = None,
    as_json: Json = False,
    yes: Annotated[bool, typer.Option("--yes", hidden=True)] = False,
) -> None:
    """Run the checks, and move to a phase if they pass.

    It exits with 2 if the move is blocked. It also exits with 2 if the new phase's `in_hook` fails,
    although the move then stands.
    """
    from orchestrator.runbook import messages

    if yes:
        raise typer.BadParameter("use --attest here, or `sla statem`", param_hint="--yes")
    with _open_run(run_id, db) as run, run.move_lock():
        result = run.do(lambda runner: runner.goto(phase, attest), terminal_approver())
        _report_move(run, result, messages.outcome(result, run.command(db)), as_json)


@app.command()
def save(
    note: Annotated[
        str, typer.Argument(help="A note on progress, for whoever continues the work.")
    ] = "",
    skip_hooks: Annotated[
        bool, typer.Option("--skip-hooks", help="Record the note without running the hook.")
    ] = False,
    attest: Attest = "",
    run_id: RunId = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Record a note, and stay in the phase.

    It also runs the phase's `out_hook`.
    """
    from orchestrator.runbook import messages

    with _open_run(run_id, db) as run, nullcontext() if skip_hooks else run.move_lock():
        result = run.do(
            lambda runner: runner.save(note, hooks=not skip_hooks, attestation=attest),
            terminal_approver(),
        )
        _report_move(run, result, messages.outcome(result, run.command(db)), as_json)


@app.command()
def add_checks(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The checks, in YAML or JSON.")],
    agent_id: Annotated[
        str, typer.Option(help="The agent that adds the checks. Each agent has its own list.")
    ] = "agent",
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
    reason: Annotated[
        str, typer.Option(help="The reason, for the person who reviews the change.")
    ] = "",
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
    """Accept or reject the proposed change to the runbook.

    Only a person at a terminal can do this.
    """
    with _open_run(run_id, db) as run:
        result = run.do(lambda runner: runner.review(), terminal_approver())
    verdict = "Accepted" if result.events[0].event == "accept" else "Rejected"
    print(printable(f"{verdict}. The phase is {result.state.phase}."))


@app.command()
def abandon(run_id: RunId = None, db: Db = None) -> None:
    """End a runbook run that is unfinished.

    Only a person at a terminal can do this.
    """
    with _open_run(run_id, db) as run:
        run.do(lambda runner: runner.abandon(), terminal_approver())
    print("Abandoned.")


@app.command()
def history(
    tail: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="List only this many of the latest events.")
    ] = None,
    run_id: RunId = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """List every move, blocked move and note.

    Each comes with the results of its checks.
    """
    from orchestrator.runbook import messages

    with _open_run(run_id, db) as run:
        events = run.history(tail)
    text = messages.history((f"{time:%Y-%m-%d %H:%M:%SZ}", event) for time, event in events)
    _print(text, [{"time": time} | event.model_dump() for time, event in events], as_json)


@app.command()
def validate(file: File, as_json: Json = False) -> None:
    """Report a runbook's faults, without running it."""
    from orchestrator.api.runbooks import pin
    from orchestrator.runbook import messages

    book = pin(file, {}).runbook
    data = {"ok": True, **book.outline(), "warnings": book.warnings()}
    _print(messages.validity(book), data, as_json)


@app.command()
def graph(
    file: Annotated[
        str | None,
        typer.Argument(help="A runbook's file. The default is the current run's runbook."),
    ] = None,
    run_id: RunId = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Print the phases and exits as a Mermaid flowchart."""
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
    project: Annotated[
        str, typer.Option(metavar="DIR", help="The repository that the agent works in.")
    ] = ".",
    run_id: RunId = None,
    db: Db = None,
) -> None:
    """Send an agent back to its unfinished runbook.

    Claude Code or Codex calls this, as `sla runbook hook-settings` arranges.
    """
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
