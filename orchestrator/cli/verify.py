"""Defines `sla verify`."""

from typing import Annotated

import typer

from orchestrator.cli.options import CANDIDATE_HELP, FAULT, Db, Json, RunName
from orchestrator.cli.output import print_json, printable

app = typer.Typer()


@app.command()
def verify(
    run: RunName,
    candidate: Annotated[str | None, typer.Argument(help=CANDIDATE_HELP)] = None,
    rounds: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The number of rounds, not counting duels. The default is the run's "
            "`verify.rounds`.",
        ),
    ] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Measure a run's result afresh, beside the seed.

    It prints the change with a 95% interval, and exits with 1 if the candidate fails in a round. If
    you name no candidate, the undecided duels go on first, which can take minutes, and then the
    best is measured.
    """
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
