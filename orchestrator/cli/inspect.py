"""Defines the commands that read runs, whether or not they are live."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.options import CANDIDATE_HELP, Candidate, Db, Json, RunName
from orchestrator.cli.output import (
    print_csv,
    print_exact,
    print_fields,
    print_json,
    print_table,
    printable,
    shown,
)

if TYPE_CHECKING:
    from orchestrator.api.records import Records

app = typer.Typer()
_LARGEST_FILE_SHOWN = 50_000


@app.command()
def status(
    run: Annotated[str | None, typer.Argument(help="Default: list all runs.")] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Where a run stands, or all runs."""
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
    """The steps from the seed to a candidate."""
    with _open_records(db) as records:
        ancestors = records.lineage(run, candidate)
    if as_json:
        print_json(ancestors)
    else:
        columns = ["candidate", "parent", "score", "epoch", "worker", "direction"]
        print_table(
            columns, ([getattr(ancestor, name) for name in columns] for ancestor in ancestors)
        )


@app.command()
def show(
    run: RunName,
    candidate: Candidate = "best",
    trial: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Instead, a trial's context and transcript. Id or label."),
    ] = None,
    epoch: Annotated[
        int | None, typer.Option(min=1, max=2**62, help="Instead, those of an epoch's Advisor.")
    ] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """A candidate's origin, measurements and changed files."""
    if trial is not None and epoch:
        raise typer.BadParameter("give --trial or --epoch, not both")
    with _open_records(db) as records:
        if trial is not None or epoch:
            _show_invocations(records, run, trial, epoch, as_json)
        elif as_json:
            print_json(records.candidate(run, candidate))
        else:
            _show_candidate(records, run, candidate)


@app.command()
def diff(
    run: RunName, a: Candidate = "seed", b: Candidate = "best", db: Db = None, as_json: Json = False
) -> None:
    """The change from one candidate to another."""
    with _open_records(db) as records:
        patch = records.diff(run, a, b)
    if as_json:
        print_json({"diff": patch})
    else:
        print_exact(patch)


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="One statement; try SELECT * FROM v_trials.")],
    db: Db = None,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Run read-only SQL."""
    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both")
    with _open_records(db) as records:
        result = records.sql(query)
    if as_json:
        print_json(result.as_dicts())
    else:
        (print_csv if as_csv else print_table)(result.columns, result.rows)


@app.command()
def export(
    run: RunName,
    folder: Annotated[Path | None, typer.Argument(metavar="DIR", help="New or empty.")] = None,
    candidate: Annotated[str, typer.Option(metavar="ID", help=CANDIDATE_HELP)] = "best",
    git: Annotated[bool, typer.Option("--git", help="With its ancestry as commits.")] = False,
    patch: Annotated[bool, typer.Option("--patch", help="Print the change from the seed.")] = False,
    onto: Annotated[
        Path | None, typer.Option(metavar="REPO", help="Add its lineage to this git repository.")
    ] = None,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="The new branch, for --onto.")
    ] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Write out the best candidate's files."""
    if (onto is None) != (branch is None):
        raise typer.BadParameter("give --onto REPO and --branch NAME together")
    if folder is None and (git or not (patch or onto)):
        raise typer.BadParameter("give a DIR to write to, or only --patch or --onto")
    with _open_records(db) as records:
        if onto and branch is not None:
            records.export_onto(run, onto, branch, candidate)
            print(f"Made the branch {branch} in {onto}", file=sys.stderr)
        if folder:
            records.export(run, folder, candidate, git=git)
            print(f"Exported to {folder}", file=sys.stderr)
        change = records.patch(run, candidate) if patch else None
        verification, note = records.verification(run, candidate)
    if note:
        print(printable(note), file=sys.stderr)
    if as_json:
        written = {"folder": folder, "onto": onto, "branch": branch, "patch": change}
        print_json(written | {"verification": verification, "verification_note": note})
    elif change is not None:
        print_exact(change)


@app.command()
def backup(file: Path, db: Db = None, as_json: Json = False) -> None:
    """Make a consistent copy of a SQLite database, even a live one."""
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


def _show_candidate(records: "Records", run: str, candidate: str) -> None:
    details = records.candidate(run, candidate)
    names = """candidate parent score repeats spread holdout_score review outcome duel
        epoch worker trial direction proposal report detail"""
    fields = {name: getattr(details, name) for name in names.split()}
    print_fields(
        fields
        | {"repeats": details.repeats or None, "status": "disqualified" * details.disqualified}
    )
    for each in details.measurements:
        print()
        kind = each.purpose if each.purpose.startswith("verify") else each.split
        result = f"{each.status}, {shown(each.score)} ({kind}, judge {each.judge_version})"
        extras = {"metrics": each.metrics or None, "feedback": each.feedback, "log": each.log}
        print_fields({"measured": result, **extras, "files": ", ".join(each.files)})
    before = {} if details.parent is None else records.files(run, details.parent)
    for path, content in records.files(run, details.candidate).items():
        if content != before.get(path):
            print(printable(f"\n=== {path} ({len(content):,} bytes)"))
            if len(content) <= _LARGEST_FILE_SHOWN and b"\0" not in content:
                print(printable(content.decode(errors="replace").rstrip()))
    if details.trial:
        print(f"\nAdd --trial {details.trial} for the Worker's context and transcript.")
