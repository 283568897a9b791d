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
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new or empty folder for the task.")
    ],
    model: Model = None,
    example: Annotated[
        str | None,
        _option("NAME", "The example to write: `speed`, which is the default, or `construction`."),
    ] = None,
    repo: Annotated[
        Path | None, _option("REPO", "Make the task from this project, as it is at HEAD.", "--from")
    ] = None,
    editable: Annotated[
        list[str] | None,
        _repeatable_option(
            "GLOB",
            "A gitignore pattern for the files that Workers may change. It must match a file.",
        ),
    ] = None,
    test: Annotated[
        str | None,
        _option(
            "CMD",
            "The tests, which must exit with 0. They run once for each candidate, and are "
            "not timed. They are optional with --metric or --same-output.",
        ),
    ] = None,
    bench: Annotated[
        str,
        _option(
            "CMD",
            "The benchmark, which must exit with 0. Its time is the score, unless you give "
            "--metric.",
        ),
    ] = "",
    expect: Annotated[
        str | None, _option("REGEX", "Text that the benchmark must print, such as a checksum.")
    ] = None,
    same_output: Annotated[
        bool,
        typer.Option(
            "--same-output",
            help="Require the benchmark to print what the seed prints for a fresh number in "
            "$SLA_SEED. Use this whenever a faster program should give the same result.",
        ),
    ] = False,
    measure: Annotated[
        str | None,
        _option(
            "NAME",
            "How the benchmark is measured: `wall`, which is the default, `cpu` or "
            "`instructions`. It cannot go with --metric.",
        ),
    ] = None,
    metric: Annotated[
        str | None,
        _option(
            "NAME",
            "Score the number after NAME, in the last line of the benchmark's output that "
            "names it. Give --maximize or --minimize too.",
        ),
    ] = None,
    maximize: Annotated[
        bool, typer.Option("--maximize", help="A higher metric is better.")
    ] = False,
    minimize: Annotated[bool, typer.Option("--minimize", help="A lower metric is better.")] = False,
    pattern: Annotated[
        str | None, _option("REGEX", "Find the metric's number with this expression's one group.")
    ] = None,
    noisy: Annotated[
        bool,
        typer.Option(
            "--noisy",
            help="The metric varies by chance, so make the task `noisy` and `exclusive`, with a "
            "`min_improvement` of 1%. --same-output implies this.",
        ),
    ] = False,
    description: Annotated[
        str | None,
        _option("TEXT", "What else agents should know. It goes at the top of description.md."),
    ] = None,
    profile: Annotated[
        str | None,
        _option(
            "CMD",
            "A command that shows agents where the time goes, in place of the proposed "
            "profiler. Give '' for none.",
        ),
    ] = None,
    setup: Annotated[
        list[str] | None,
        _repeatable_option(
            "CMD",
            "A command that runs once, with a network, in place of the default setup. Give "
            "'' for none.",
        ),
    ] = None,
    build: Annotated[
        list[str] | None,
        _repeatable_option(
            "CMD",
            "A command that builds each candidate, in place of the default build. It is not "
            "timed. Give '' for none.",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        _repeatable_option(
            "GLOB",
            "A pattern for files that the commands leave behind, beyond those in your top "
            ".gitignore.",
        ),
    ] = None,
    python: Annotated[
        Path | None,
        _option("PATH", "The Python of an existing environment, in place of --requirement."),
    ] = None,
    requirement: Annotated[
        list[str] | None, _repeatable_option("PACKAGE", "A Python package to install.")
    ] = None,
    read: Annotated[
        list[Path] | None,
        _repeatable_option(
            "PATH",
            "Data or tools that sandboxes read in place. An untracked path inside the "
            "project is also linked at its usual relative path.",
        ),
    ] = None,
    env: Annotated[
        list[str] | None,
        _repeatable_option("NAME=VALUE", "An environment variable for the commands."),
    ] = None,
    gpus: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=0,
            help="The GPUs for each candidate and each Worker. run.yaml then has one Worker.",
        ),
    ] = 0,
    timeout: Annotated[
        str | None,
        _option(
            "TIME", "The time limit of the tests and the benchmark together. The default is 10m."
        ),
    ] = None,
    memory: Annotated[
        str | None, _option("SIZE", "The memory limit of each sandbox. The default is 4GiB.")
    ] = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force",
            help="Write over a task that `sla init` made, including your edits to its files.",
        ),
    ] = False,
    no_try: Annotated[
        bool,
        typer.Option(
            "--no-try", help="Only write the task, without running its setup or scoring its seed."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Write a task and its run.yaml, from an example or a project.

    With --from, your commands run in `sh` from the top of the project, and only the setup has a
    network. Quote patterns, so that your shell does not expand them.
    """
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
