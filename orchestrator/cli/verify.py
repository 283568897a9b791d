"""Defines `sla verify`."""

from typing import Annotated

import typer

from orchestrator.cli.options import CANDIDATE_HELP, FAULT, Db, Json, RunName
from orchestrator.cli.output import print_json, printable

app = typer.Typer()


@app.command()
def verify(
    run: RunName,
    candidate: Annotated[
        str | None, typer.Argument(help=f"{CANDIDATE_HELP} Default: the leaders.")
    ] = None,
    rounds: Annotated[int | None, typer.Option(metavar="N", help="Default: verify.rounds.")] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Measure the result afresh against the seed. Exits 1 if it fails in a round."""
    from orchestrator.api.verify import verify
    from orchestrator.cli.live_progress import log_plainly

    log_plainly()
    verification = verify(run, candidate, rounds=rounds, db=db)
    if as_json:
        print_json(verification)
    else:
        print(printable(verification.describe()))
    if verification.failure:
        raise typer.Exit(FAULT)
