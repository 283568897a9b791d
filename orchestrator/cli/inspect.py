"""Defines the commands that read runs, whether or not they are live."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.candidates import print_candidate, print_changes, print_lineage
from orchestrator.cli.completion import run_names
from orchestrator.cli.options import Candidate, Db, Json, RunName
from orchestrator.cli.output import (
    print_csv,
    print_exact,
    print_fields,
    print_json,
    print_table,
    printable,
)

if TYPE_CHECKING:
    from orchestrator.api.records import Records

app = typer.Typer()


@app.command()
def status(
    run: Annotated[
        str | None,
        typer.Argument(
            help="The run's name. Without it, all runs are listed.", autocompletion=run_names
        ),
    ] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Show where a run stands, or list all runs."""
    with _open_records(db) as records:
        statuses = [records.status(name) for name in (records.runs() if run is None else [run])]
    if as_json:
        print_json(statuses if run is None else statuses[0])
    elif run is None:
        from orchestrator.cli.run_status import describe_wait

        columns = ["run", "status", "stop_reason", "best_score", "tokens", "trials"]
        print_table(columns, ([getattr(each, name) for name in columns] for each in statuses))
        waits = {each.run: describe_wait(each) for each in statuses}
        for notes in (waits, {each.run: each.verification_note for each in statuses}):
            if any(notes.values()):
                print()
                print_fields(notes)
    else:
        from orchestrator.cli.run_status import print_lanes, print_status

        print_status(statuses[0])
        print_lanes(statuses[0])


@app.command()
def lineage(
    run: RunName, candidate: Candidate = "best", db: Db = None, as_json: Json = False
) -> None:
    """List the steps from the seed to a candidate."""
    with _open_records(db) as records:
        ancestors = records.lineage(run, candidate)
    if as_json:
        print_json(ancestors)
    else:
        print_lineage(ancestors)


@app.command()
def show(
    run: RunName,
    candidate: Candidate = "best",
    trial: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="Show the context and the transcript of this trial instead. Give its id or its "
            "label.",
        ),
    ] = None,
    epoch: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=2**62,
            help="Show the Advisor's context and transcript for this epoch instead.",
        ),
    ] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Show a candidate's origin, measurements and diff."""
    if trial is not None and epoch:
        raise typer.BadParameter("give --trial or --epoch, not both")
    with _open_records(db) as records:
        if trial is not None or epoch:
            _show_invocations(records, run, trial, epoch, as_json)
            return
        details = records.candidate(run, candidate)
        changes = records.changes(run, details.candidate)
        if as_json:
            print_json(asdict(details) | {"changes": changes})
        else:
            parents = [records.candidate(run, parent) for parent in details.parents]
            print_candidate(details, parents)
            print_changes(run, details, changes, db)


@app.command()
def diff(
    run: RunName, a: Candidate = "seed", b: Candidate = "best", db: Db = None, as_json: Json = False
) -> None:
    """Print the change from one candidate to another.

    The output is a patch from A to B that `git apply` accepts.
    """
    with _open_records(db) as records:
        patch = records.diff(run, a, b)
    if as_json:
        print_json({"diff": patch})
    else:
        print_exact(patch)


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="One statement, such as `SELECT * FROM v_trials`.")],
    db: Db = None,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the rows as CSV.")] = False,
) -> None:
    """Run a read-only SQL query on the database."""
    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both")
    with _open_records(db) as records:
        result = records.sql(query)
    if as_json:
        print_json(result.as_dicts())
    else:
        (print_csv if as_csv else print_table)(result.columns, result.rows)


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The new file to write.")],
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Copy a SQLite database, even while it is in use.

    The copy is consistent. For Postgres, use `pg_dump`.
    """
    with _open_records(db) as records:
        records.backup(file)
    print(f"Copied to {file}", file=sys.stderr)
    if as_json:
        print_json({"file": file})


def _open_records(db: str | None) -> "Records":
    from orchestrator.api.records import Records

    return Records(db)


def _show_invocations(
    records: "Records", run: str, trial: str | None, epoch: int | None, as_json: bool
) -> None:
    invocations = records.invocations(run, trial=trial, epoch=epoch)
    if as_json:
        print_json(invocations)
        return
    for each in invocations:
        print(printable(f"=== context\n{each.context}\n=== transcript\n{each.transcript}"))
