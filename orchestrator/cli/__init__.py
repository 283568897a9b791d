"""Defines the `sla` command.

Each command imports what it needs when it runs, so that `sla --help` starts at once.
"""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from orchestrator.cli import (
    compare,
    control,
    doctor,
    export,
    init,
    inspect,
    practices,
    run,
    runbook,
    serve,
    statebench,
    statem,
    task,
    verify,
)
from orchestrator.cli.options import BAD_INPUT, FAULT, PAUSED

app = typer.Typer(
    help="Turn a token budget into a better program.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# `sla --help` lists the commands in this order.
for commands in (init, run, inspect, verify, export, control, compare, serve, task, doctor, statem):
    app.add_typer(commands.app)
app.add_typer(runbook.app, name="runbook")
app.add_typer(practices.app, name="practices")
app.add_typer(statebench.app, name="statebench")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sla {version('sla-orchestrator')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line, and report an expected error in one line with its exit status."""
    if sys.getfilesystemencoding() != "utf-8":
        # Tasks and agents name things in any script, which the locale's encoding may lack.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.set_threshold(20_000)  # at Python's 700, collecting takes a tenth of the time to start
    atexit.register(gc.freeze)  # and as much again to exit
    try:
        app(prog_name="sla")
    except Exception as error:
        from orchestrator.cli.output import printable

        status = _exit_status(error)
        if status is None:
            raise
        print(f"sla: {printable(str(error))}", file=sys.stderr)
        sys.exit(status)


def statem_main() -> None:
    """Run `sla statem`, for the prompts and scripts that call it `statem`."""
    sys.argv.insert(1, "statem")
    main()


def _exit_status(error: Exception) -> int | None:
    """Return the exit status for an error, or None for a bug, whose traceback is worth having."""
    from evaluators.settings import InputError
    from orchestrator.errors import RunBusy, RunSuspended, StorageError
    from sandbox import SandboxError, SandboxUnavailable

    if isinstance(error, RunSuspended):
        return PAUSED
    if isinstance(error, InputError | RunBusy | SandboxUnavailable):
        return BAD_INPUT
    return FAULT if isinstance(error, StorageError | SandboxError | OSError) else None
