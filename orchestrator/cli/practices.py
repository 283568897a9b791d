"""Defines `sla practices`, for the library, postmortems and their proposals."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.options import Db, Json, Model, RunName
from orchestrator.cli.output import (
    command_line,
    print_exact,
    print_fields,
    print_json,
    print_table,
    printable,
)

if TYPE_CHECKING:
    from orchestrator.search.practices.postmortem import Proposal
    from orchestrator.search.practices.rules import Practice

app = typer.Typer(help="Keep versioned rules for agents, and learn new ones.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The practice's name.")]
Number = Annotated[int, typer.Argument(metavar="N", help="The proposal's number.")]
Role = Annotated[
    str | None,
    typer.Option(help="Who is shown the practice: `workers`, which is the default, or `advisor`."),
]
Task = Annotated[str | None, typer.Option(help="Apply it only to the task with this name.")]
Family = Annotated[
    str | None, typer.Option(help="Apply it only to models whose name contains this text.")
]
Phase = Annotated[str | None, typer.Option(help="Apply it only in this phase of a runbook.")]
Evidence = Annotated[
    str | None, typer.Option(help="Why you believe that it helps. No agent sees this.")
]
Golden = Annotated[
    bool | None,
    typer.Option(
        "--golden/--no-golden", help="Whether every Worker and Advisor is shown the practice."
    ),
]


@app.command("list")
def list_practices(
    retired: Annotated[bool, typer.Option("--retired", help="Include retired practices.")] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """List the latest version of each practice."""
    from orchestrator.api import practices

    _print_practices(practices.practices(retired=retired, db=db), as_json, "there are no practices")


@app.command()
def show(name: Name, db: Db = None, as_json: Json = False) -> None:
    """Show every version of a practice, with its evidence."""
    from orchestrator.api import practices

    versions = practices.versions(name, db=db)
    if as_json:
        print_json([each.model_dump() for each in versions])
        return
    for each in versions:
        fields = {"version": each.version, "scope": _scope(each), "text": each.text}
        print_fields(fields | {"evidence": each.evidence})
        print()


@app.command()
def add(
    name: Name,
    text: Annotated[str, typer.Argument(help="The rule, in a sentence or two.")],
    golden: Golden = None,
    role: Role = None,
    task: Task = None,
    model: Family = None,
    phase: Phase = None,
    evidence: Evidence = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Add a practice to the library.

    A run uses it only if `practices.use` says so.
    """
    from orchestrator.api import practices

    fields = _given_fields(golden, role, task, model, phase, evidence)
    _print_changed("added", practices.add(name, text, db=db, **fields), as_json)


@app.command()
def revise(
    name: Name,
    text: Annotated[str | None, typer.Argument(help="The new wording.")] = None,
    golden: Golden = None,
    role: Role = None,
    task: Task = None,
    model: Family = None,
    phase: Phase = None,
    evidence: Evidence = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Make a new version of a practice.

    An empty --task, --model or --phase clears that part of the scope. A retired practice comes back
    into use.
    """
    from orchestrator.api import practices

    changes = _given_fields(golden, role, task, model, phase, evidence)
    changes |= {} if text is None else {"text": text}
    _print_changed("added", practices.revise(name, db=db, **changes), as_json)


@app.command()
def retire(
    name: Name,
    reason: Annotated[str, typer.Option(help="The reason, which is recorded.")] = "",
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Keep a practice out of new runs."""
    from orchestrator.api import practices

    _print_changed("retired, as", practices.retire(name, reason, db=db), as_json)


@app.command()
def export(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...", help="The practices to print. The default is all of them."
        ),
    ] = None,
    db: Db = None,
) -> None:
    """Print every version of the practices as YAML."""
    from orchestrator.api import practices

    print_exact(practices.export(names or (), db=db))


@app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="A YAML file, as `export` prints it.")],
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Add a file's practices to the library.

    Versions that the library has already are skipped.
    """
    from orchestrator.api import practices

    _print_practices(practices.import_file(file, db=db), as_json, "the library has all of them")


@app.command()
def refresh(run: RunName, db: Db = None, as_json: Json = False) -> None:
    """Give a run its practices' latest versions.

    The run must not be live.
    """
    from orchestrator.api import practices

    in_force = practices.refresh(run, db=db)
    if as_json:
        print_json(in_force)
    else:
        print(f"in force: {', '.join(in_force) or 'none'}")


@app.command()
def review(db: Db = None, as_json: Json = False) -> None:
    """Compare paired runs with and without each practice.

    It names the practices that did not help, for you to retire.
    """
    from orchestrator.api import practices

    def percent(rate: float | None) -> str | None:
        return None if rate is None else f"{rate:.0%}"

    reviews = practices.reviews(db=db)
    if as_json:
        print_json(reviews)
        return
    columns = ["practice", "verdict", "wins", "losses", "ties", "failed with", "failed without"]
    rows = [
        [r.practice, r.verdict, r.wins, r.losses, r.ties]
        + [percent(rate) for rate in (r.failure_rate_with, r.failure_rate_without)]
        for r in reviews
    ]
    print_table(columns, rows)
    for label in (r.practice for r in reviews if r.verdict == "no help" and "@" in r.practice):
        print(f"up for retirement: sla practices retire {label.partition('@')[0]}")


@app.command()
def postmortem(
    run: RunName,
    tokens: Annotated[str, typer.Option(help="The postmortem's own budget in tokens.")] = "100k",
    usd: Annotated[
        str | None,
        typer.Option(help="A limit in US dollars too. It needs a model with known prices."),
    ] = None,
    model: Model = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Have a model find a run's recurring failures.

    The model proposes practices or checks. It is the Advisor's model, or else the Workers', unless
    --model names one.
    """
    from orchestrator.api.postmortem import postmortem
    from orchestrator.cli.live_progress import log_plainly

    log_plainly()
    result = postmortem(run, model=model, tokens=tokens, usd=usd, db=db)
    if as_json:
        print_json(result)
        return
    print_fields(
        {"failures": result.failures, "tokens": result.tokens, "proposals": len(result.proposals)}
        | {"refused": "\n".join(result.refusals)}
    )
    for each in result.proposals:
        print()
        _print_proposal(each, as_json=False)


@app.command()
def job_postmortem(
    job: Annotated[Path, typer.Argument(metavar="JOB", help="The folder of a Harbor job.")],
    model: Annotated[
        str, typer.Option(metavar="PROVIDER/NAME", help="The model that reads the job's trials.")
    ],
    tokens: Annotated[str, typer.Option(help="The postmortem's own budget in tokens.")] = "100k",
    usd: Annotated[
        str | None,
        typer.Option(help="A limit in US dollars too. It needs a model with known prices."),
    ] = None,
    below: Annotated[
        float, typer.Option(help="A trial with a lower reward counts as a failure.")
    ] = 1.0,
) -> None:
    """Have a model find a Harbor job's common failures.

    Its proposals are written to files.
    """
    from orchestrator.api.job_postmortem import job_postmortem
    from orchestrator.cli.live_progress import log_plainly

    log_plainly()
    result = job_postmortem(job, model, tokens, usd, below)
    remedies = [f"{f.name}: {f.practice or f'the check {f.check}'}" for f in result.findings]
    print_fields(
        {"failures": result.failures, "tokens": result.tokens, "proposals": "\n".join(remedies)}
        | {"refused": "\n".join(result.refusals), "written to": result.folder}
    )
    if result.folder and (file := result.folder / "practices.yaml").exists():
        command = command_line("practices", "import", str(file), db=None)
        print(printable(f"Read and edit the practices. To accept them, run: {command}"))


@app.command()
def proposals(
    number: Annotated[
        int | None, typer.Argument(metavar="[N]", help="The number of a proposal to show in full.")
    ] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """List what postmortems have proposed."""
    from orchestrator.api import postmortem

    if number is not None:
        _print_proposal(postmortem.proposal(number, db=db), as_json)
    elif as_json:
        print_json(postmortem.proposals(db=db))
    else:
        rows = [
            [p.number, p.status, p.run, p.gap, p.name, p.practice or f"check: {p.check}"]
            for p in postmortem.proposals(db=db)
        ]
        print_table(["proposal", "status", "run", "gap", "name", "remedy"], rows)


@app.command()
def accept(
    number: Number,
    name: Annotated[
        str | None,
        typer.Option(help="Another name for the practice, or the name of a practice to revise."),
    ] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Accept a proposal.

    A proposed practice goes into the library. A proposed check is printed, for you to put in your
    runbook.
    """
    from orchestrator.api import postmortem

    _print_proposal(postmortem.accept(number, name=name, db=db), as_json)


@app.command()
def reject(number: Number, db: Db = None, as_json: Json = False) -> None:
    """Reject a proposal."""
    from orchestrator.api import postmortem

    _print_proposal(postmortem.reject(number, db=db), as_json)


@app.command()
def runbook(
    number: Number,
    base: Annotated[
        str, typer.Option(metavar="FILE", help="The runbook to add the check to.")
    ] = "thin",
    phase: Annotated[
        str | None,
        typer.Option(
            help="The phase that gets the check. The default is the proposal's phase, or else "
            "`verify`."
        ),
    ] = None,
    db: Db = None,
) -> None:
    """Print a whole runbook with a proposed check added."""
    from orchestrator.api import postmortem

    print_exact(postmortem.runbook_with(number, base, phase=phase, db=db))


def _given_fields(
    golden: bool | None,
    role: str | None,
    task: str | None,
    model: str | None,
    phase: str | None,
    evidence: str | None,
) -> dict[str, object]:
    """Return the options that were given, with None for a scope that was given as empty."""
    scope = {"task": task, "model": model, "phase": phase}
    others = {"golden": golden, "role": role, "evidence": evidence}
    given: dict[str, object] = {key: value for key, value in others.items() if value is not None}
    return given | {key: value or None for key, value in scope.items() if value is not None}


def _scope(practice: "Practice") -> str:
    if practice.retired or practice.golden:
        return "retired" if practice.retired else "golden"
    return ", ".join(f"{key} {value}" for key, value in practice.scope.items()) or "all Workers"


def _print_practices(practices: list["Practice"], as_json: bool, if_none: str) -> None:
    if as_json:
        print_json([each.model_dump() for each in practices])
    elif practices:
        rows = [[each.name, each.version, _scope(each), each.text] for each in practices]
        print_table(["practice", "version", "scope", "text"], rows)
    else:
        print(if_none)


def _print_changed(verb: str, practice: "Practice", as_json: bool) -> None:
    if as_json:
        print_json(practice.model_dump())
    else:
        print(f"{verb} {practice.name}@{practice.version}")


def _print_proposal(proposal: "Proposal", as_json: bool) -> None:
    from orchestrator.api.postmortem import snippet

    fields = asdict(proposal) | {"snippet": snippet(proposal) if proposal.check else None}
    if as_json:
        print_json(fields)
    else:
        print_fields(fields | {"trials": ", ".join(map(str, proposal.trials))})
