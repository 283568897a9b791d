"""Defines `sla doctor`, which checks the machine and a config."""

from typing import Annotated

import typer

from orchestrator.cli.options import (
    FAULT,
    Config,
    Db,
    Json,
    Model,
    Overrides,
    TaskOption,
    Tokens,
    all_overrides,
)
from orchestrator.cli.output import print_json, printable

app = typer.Typer()


@app.command()
def doctor(
    config: Config = None,
    overrides: Overrides = None,
    task: TaskOption = None,
    model: Model = None,
    tokens: Tokens = None,
    db: Db = None,
    live: Annotated[
        bool,
        typer.Option(
            "--live",
            help="Also try each model, for at most 40,000 tokens "
            "and, if its prices are known, 25 cents.",
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Check this machine, and a run's settings if you give any.

    CONFIG may also be the name of a stored run. The command exits with 1 if a check fails. It asks
    the provider for its list of models, but spends nothing without --live.
    """
    from orchestrator.api.doctor import diagnose
    from orchestrator.cli.live_progress import log_plainly
    from orchestrator.doctor.live_limits import LIVE_TOKENS, LIVE_USD

    log_plainly()
    if live:
        limits = f"{LIVE_TOKENS:,} tokens on each model, and {LIVE_USD * 100:g} cents"
        typer.echo(f"--live spends at most {limits} on one whose prices are known.", err=True)
    diagnosis = diagnose(
        config, overrides=all_overrides(task, model, tokens, overrides), db=db, live=live
    )
    if as_json:
        print_json(diagnosis)
    else:
        for finding in diagnosis.findings:
            head = f"{finding.status:<9}{finding.check:<13}"
            print(head + printable(finding.detail).replace("\n", "\n" + " " * len(head)))
    if not diagnosis.ok:
        raise typer.Exit(FAULT)
