"""Defines `sla init`, which writes a new task."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestrator.cli.options import Json, Model
from orchestrator.cli.output import command_line, print_fields, print_json, printable, shown

if TYPE_CHECKING:
    from orchestrator.api.seed_check import SeedCheck

app = typer.Typer()
_OPTIONS_WITHOUT_FROM = ("folder", "model", "example", "force", "no_try", "as_json")


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def _repeatable_option(metavar: str, text: str, *names: str) -> Any:
    return _option(metavar, f"{text} Repeatable.", *names)


@app.command()
def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    model: Model = None,
    example: Annotated[str | None, _option("NAME", "speed (the default) or construction.")] = None,
    repo: Annotated[Path | None, _option("REPO", "Your project, at HEAD.", "--from")] = None,
    editable: Annotated[
        list[str] | None, _repeatable_option("GLOB", "What Workers may change.")
    ] = None,
    test: Annotated[str | None, _option("CMD", "Must exit 0; not timed.")] = None,
    bench: Annotated[str, _option("CMD", "Is timed, or prints the metric.")] = "",
    expect: Annotated[str | None, _option("REGEX", "What the benchmark must print.")] = None,
    same_output: Annotated[
        bool,
        typer.Option(
            "--same-output",
            help="Recommended: the benchmark must print what the seed does for a fresh SLA_SEED.",
        ),
    ] = False,
    measure: Annotated[
        str | None,
        _option("NAME", "The benchmark's score: wall (the default), cpu or instructions."),
    ] = None,
    metric: Annotated[str | None, _option("NAME", "Score the number printed after NAME.")] = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Higher is better.")] = False,
    minimize: Annotated[bool, typer.Option("--minimize", help="Lower is better.")] = False,
    pattern: Annotated[str | None, _option("REGEX", "Its one group is the metric.")] = None,
    noisy: Annotated[bool, typer.Option("--noisy", help="The metric varies by chance.")] = False,
    description: Annotated[str | None, _option("TEXT", "What else agents should know.")] = None,
    profile: Annotated[str | None, _option("CMD", "Shows agents where the time goes.")] = None,
    setup: Annotated[
        list[str] | None, _repeatable_option("CMD", "Runs once, with a network.")
    ] = None,
    build: Annotated[
        list[str] | None, _repeatable_option("CMD", "Builds a candidate; not timed.")
    ] = None,
    ignore: Annotated[
        list[str] | None, _repeatable_option("GLOB", "What the commands leave behind.")
    ] = None,
    python: Annotated[Path | None, _option("PATH", "An existing environment's Python.")] = None,
    requirement: Annotated[list[str] | None, _repeatable_option("PACKAGE", "For Python.")] = None,
    read: Annotated[
        list[Path] | None, _repeatable_option("PATH", "Data or tools, read in place.")
    ] = None,
    env: Annotated[list[str] | None, _repeatable_option("NAME=VALUE", "A variable.")] = None,
    gpus: Annotated[int, typer.Option(metavar="N", min=0, help="For each sandbox.")] = 0,
    timeout: Annotated[str | None, _option("TIME", "For one evaluation. Default: 10m.")] = None,
    memory: Annotated[str | None, _option("SIZE", "For each sandbox. Default: 4GiB.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a task that init made.")] = False,
    no_try: Annotated[bool, typer.Option("--no-try", help="Run none of the commands.")] = False,
    as_json: Json = False,
) -> None:
    """Write a task and its run.yaml, from an example or a project."""
    from evaluators.settings import InputError
    from orchestrator import scaffold

    origin: str | scaffold.ProjectOptions = example or "speed"
    if repo is None:
        for name, value in context.params.items():
            if value and name not in _OPTIONS_WITHOUT_FROM:
                raise InputError(f"--{name.replace('_', '-')} needs --from REPO")
    elif example:
        raise InputError("give --example or --from, not both")
    else:
        origin = scaffold.ProjectOptions(
            _absolute(repo),
            editable=editable or (),
            test=test,
            bench=bench,
            expect=expect,
            metric=metric,
            maximize=maximize,
            minimize=minimize,
            pattern=pattern,
            noisy=noisy,
            description=description,
            profile=profile,
            setup=setup or (),
            build=build or (),
            ignore=ignore or (),
            python=python and _absolute(python),
            requirements=requirement or (),
            read=[_absolute(path) for path in read or ()],
            env=env or (),
            gpus=gpus,
            timeout=timeout,
            memory=memory,
            measure=measure,
            same_output=same_output,
        )
    draft = scaffold.init(folder, origin, model, force=force)
    if not as_json:
        print_fields({"task": str(folder), **draft.summary})
    tried = _try_seed(folder, _absolute(repo)) if repo and not no_try else None
    warnings = [*draft.warnings, *(_warnings_from(tried) if tried else ())]
    if as_json:
        cautions = {"warnings": warnings, "loopholes": draft.loopholes, "seed": tried}
        print_json({"task": folder, "config": folder / scaffold.RUN_FILE, **cautions})
        return
    if tried and tried.outcome == "scored":
        print()
        metrics = "\n".join(f"{name} {shown(value)}" for name, value in tried.metrics.items())
        print_fields({"seed's score": tried.score, "metrics": metrics})
    _print_section("Warnings", warnings)
    _print_section("Where this score can be gamed", draft.loopholes)
    run = ["run", str(folder / scaffold.RUN_FILE), *([] if model else ["--model", "PROVIDER/NAME"])]
    steps = [command_line(*words, db=None) for words in (["check", str(folder)], run)]
    if tried and tried.outcome == "failed":
        steps.insert(0, f"Fix the seed: edit {folder / 'task.yaml'}, or repeat this with --force.")
    _print_section("Next", steps)


def _try_seed(folder: Path, project: Path) -> "SeedCheck":
    from orchestrator.api.seed_check import try_seed

    sys.stdout.flush()
    print("The task is written. Trying its commands, which Ctrl-C skips.", file=sys.stderr)
    return try_seed(folder, project)


def _warnings_from(tried: "SeedCheck") -> list[str]:
    opening = "The seed gets no score. " if tried.outcome == "failed" else ""
    failure = (opening + tried.message).replace("\n", "\n    ")
    return [*([failure] if failure else []), *tried.advice]


def _absolute(path: Path) -> Path:
    """Make a path absolute without resolving links: a virtual environment's Python is one."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def _print_section(title: str, lines: Sequence[str]) -> None:
    if lines:
        print(f"\n{title}:", *(f"  {printable(line)}" for line in lines), sep="\n")
