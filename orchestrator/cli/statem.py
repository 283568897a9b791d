"""Defines `sla statem`, which has StateM's own commands and defaults."""

import sys
from functools import partial

import typer

from orchestrator.cli.output import printable
from orchestrator.cli.runbook import terminal_approver

app = typer.Typer()


# Agents in sandboxes have the same command, so `runbook/statem.py` parses its arguments.
@app.command(
    add_help_option=False,
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
def statem(context: typer.Context) -> None:
    """Follow a runbook with StateM's commands and defaults.

    It is also installed as `statem`. `sla statem --help` lists its commands.
    """
    from orchestrator.api.statem import carry_out
    from orchestrator.concurrency import block_on
    from orchestrator.runbook.statem import respond

    carry_out_here = partial(carry_out, approver=terminal_approver())
    text, status = block_on(lambda: respond(context.args or ["--help"], carry_out_here))
    print(printable(text), file=sys.stderr if text.startswith("statem: ") else sys.stdout)
    raise typer.Exit(status)
