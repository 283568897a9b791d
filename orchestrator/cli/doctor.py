"""Defines `sla doctor`, which checks the machine and a config."""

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
    as_json: Json = False,
) -> None:
    """Check this machine and, if given, a set-up or a run. Spends nothing. Exits 1 on a failure."""
    from orchestrator.api.doctor import diagnose
    from orchestrator.cli.live_progress import log_plainly

    log_plainly()
    diagnosis = diagnose(config, overrides=all_overrides(task, model, tokens, overrides), db=db)
    if as_json:
        print_json(diagnosis)
    else:
        for finding in diagnosis.findings:
            head = f"{finding.status:<9}{finding.check:<13}"
            print(head + printable(finding.detail).replace("\n", "\n" + " " * len(head)))
    if not diagnosis.ok:
        raise typer.Exit(FAULT)
