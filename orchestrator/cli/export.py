"""Defines the commands that hand over a run's result: export and summary."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import CANDIDATE_HELP, Db, Json, RunName
from orchestrator.cli.output import command_line, print_exact, print_json, printable

app = typer.Typer()


@app.command()
def export(
    run: RunName,
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="A new or empty folder for the files.")
    ] = None,
    candidate: Annotated[str, typer.Option(metavar="ID", help=CANDIDATE_HELP)] = "best",
    git: Annotated[
        bool,
        typer.Option(
            "--git", help="Make DIR a git repository, with a commit for each step from the seed."
        ),
    ] = False,
    patch: Annotated[
        bool,
        typer.Option("--patch", help="Print the change from the seed, as a patch for `git apply`."),
    ] = False,
    onto: Annotated[
        Path | None,
        typer.Option(
            metavar="REPO",
            help="Add the candidate's lineage to this git repository, as a new branch.",
        ),
    ] = None,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="The name of the new branch, for --onto.")
    ] = None,
    squash: Annotated[
        bool,
        typer.Option("--squash", help="Put all the steps into one commit, for --onto or --git."),
    ] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Export the best as files, a patch or a branch."""
    from orchestrator.api.records import Records

    if (onto is None) != (branch is None):
        raise typer.BadParameter("give --onto REPO and --branch NAME together")
    if folder is None and (git or not (patch or onto)):
        raise typer.BadParameter("give a DIR to write to, or only --patch or --onto")
    if squash and not (git or onto):
        raise typer.BadParameter("--squash goes with --onto or --git")
    commit = None
    with Records(db) as records:
        chosen = records.candidate(run, candidate)
        # A live run may find another best meanwhile. An unbeaten seed is still asked for as that.
        candidate = str(chosen.candidate or candidate)
        if onto and branch is not None:
            commit = records.export_onto(run, onto, branch, candidate, squash=squash)
            made = f"Made the branch {branch} in {onto}"
            _tell(made if commit else "There is nothing to export, so no branch was made")
        if folder:
            records.export(run, folder, candidate, git=git, squash=squash and git)
            _tell(f"Exported to {folder}")
        change = records.patch(run, candidate) if patch else None
        verification, note = records.verification(run, candidate)
    _tell(*chosen.caveats, note)
    if chosen.caveats[1:]:
        verify = command_line("verify", run, db=db)
        _tell(f"`{verify}` measures leaders further; --candidate ID exports one as it is")
    if as_json:
        written = {"folder": folder, "onto": onto, "branch": commit and branch, "commit": commit}
        found = {"verification": verification, "verification_note": note}
        print_json(written | {"patch": change} | found | {"caveats": chosen.caveats})
    elif change is not None:
        print_exact(change)


@app.command()
def summary(run: RunName, db: Db = None, as_json: Json = False) -> None:
    """Print a pull request's text for the best, in Markdown."""
    from orchestrator.api.records import Records

    with Records(db) as records:
        text = records.summary(run)
    if as_json:
        print_json({"run": run, "summary": text})
    else:
        print_exact(text)


def _tell(*lines: str | None) -> None:
    for line in filter(None, lines):
        print(printable(line), file=sys.stderr)
