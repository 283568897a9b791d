"""Defines the commands that change a run, whether or not it is live."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import Candidate, Db, Json, Overrides, RunName
from orchestrator.cli.output import print_json, print_table, printable

app = typer.Typer()


@app.command()
def pause(run: RunName, db: Db = None, as_json: Json = False) -> None:
    """Pause a run once its running trials finish."""
    from orchestrator.api import control

    _send_and_print(run, lambda: control.pause(run, db=db), as_json)


@app.command()
def stop(run: RunName, db: Db = None, as_json: Json = False) -> None:
    """End a run now.

    What the Workers have saved is still scored.
    """
    from orchestrator.api import control

    _send_and_print(run, lambda: control.stop(run, db=db), as_json)


@app.command()
def steer(
    run: RunName,
    text: Annotated[
        str | None,
        typer.Argument(help="Guidance that the Advisor sees from now on. Workers do not see it."),
    ] = None,
    withdraw: Annotated[
        int | None, typer.Option(metavar="N", help="Withdraw the guidance that has this number.")
    ] = None,
    candidate: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Have the judge score your own files as a candidate."),
    ] = None,
    parent: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="The candidate that DIR was made from. The default is the best."
        ),
    ] = None,
    overrides: Overrides = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Guide a run, offer a candidate, or change its limits.

    Here --set changes only the budget and `workers.count`. Given only the run's name, the command
    lists the guidance in force.
    """
    from orchestrator.api import control

    if sum(each is not None for each in (text, withdraw, candidate, overrides or None)) > 1:
        raise typer.BadParameter("give one of TEXT, --withdraw, --candidate and --set")
    if parent is not None and candidate is None:
        raise typer.BadParameter("--parent goes with --candidate")
    if text is not None:
        _send_and_print(run, lambda: control.steer(run, text, db=db), as_json)
    elif withdraw is not None:
        _send_and_print(run, lambda: control.withdraw(run, withdraw, db=db), as_json)
    elif candidate is not None:
        _send_and_print(run, lambda: control.offer(run, candidate, parent=parent, db=db), as_json)
    elif overrides:
        _send_and_print(run, lambda: control.change_settings(run, overrides, db=db), as_json)
    else:
        _list_guidance(run, db, as_json)


@app.command()
def reconcile(
    run: RunName,
    estimated: Annotated[
        str,
        typer.Option(
            metavar="TOKENS",
            help="The tokens that the calls with estimated charges really used, such as 0 or 250k.",
        ),
    ],
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Replace estimated charges with the provider's figure."""
    from orchestrator.api import control

    _send_and_print(run, lambda: control.reconcile(run, estimated, db=db), as_json)


@app.command()
def disqualify(
    run: RunName,
    candidate: Candidate,
    reason: Annotated[
        str, typer.Option(help="The reason, which is recorded. No agent sees it.")
    ] = "",
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Remove a candidate and its descendants from the search."""
    from orchestrator.api import control

    _send_and_print(run, lambda: control.disqualify(run, candidate, reason=reason, db=db), as_json)


@app.command()
def approve(run: RunName, candidate: Candidate, db: Db = None, as_json: Json = False) -> None:
    """Accept a score that is held for beating the task's bound."""
    from orchestrator.api import control

    _send_and_print(run, lambda: control.approve(run, candidate, db=db), as_json)


@app.command()
def rescore(
    run: RunName,
    task: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder of the corrected task. The default is the run's own task folder.",
        ),
    ] = None,
    failed: Annotated[
        bool,
        typer.Option(
            "--failed",
            help="Score only the failed and invalid candidates, with the run's own judge.",
        ),
    ] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Score every candidate again with a corrected judge.

    The old scores stay in the database.
    """
    from orchestrator.api import control

    _send_and_print(run, lambda: control.rescore(run, task=task, failed=failed, db=db), as_json)


def _list_guidance(run: str, db: str | None, as_json: bool) -> None:
    from orchestrator.api.records import Records

    with Records(db) as records:
        in_force = records.guidance(run)
    if as_json:
        print_json(in_force)
    elif in_force:
        print_table(["number", "guidance"], [(each.number, each.text) for each in in_force])
    else:
        print("no guidance is in force")


def _send_and_print(run: str, send: Callable[[], str], as_json: bool) -> None:
    from orchestrator.cli.live_progress import log_plainly

    log_plainly()
    result = send()
    if as_json:
        print_json({"run": run, "result": result})
    else:
        print(printable(result))
