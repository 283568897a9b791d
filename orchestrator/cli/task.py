"""Commands for writing and verifying a task."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestrator.cli.options import BAD_INPUT, FAULT, Json, Model
from orchestrator.cli.output import (
    command_line,
    print_fields,
    print_json,
    print_table,
    printable,
    shown,
)

if TYPE_CHECKING:
    from orchestrator.api.check import CheckResult

app = typer.Typer()
_WITHOUT_A_PROJECT = ("folder", "model", "example", "as_json")


@app.command()
def tasks(as_json: Json = False) -> None:
    """List the bundled tasks, with their seed and best known scores."""
    from evaluators.settings import read_document
    from evaluators.task import TASK_FILE, bundled_tasks
    from evaluators.task_spec import TaskSpec

    rows = []
    for name, folder in bundled_tasks().items():
        spec = read_document(folder / TASK_FILE).parse(TaskSpec)
        rows.append(
            {
                "task": name,
                "metric": spec.metric,
                "direction": spec.direction,
                "seed_score": spec.seed_score,
                "best_known": spec.best_known.score if spec.best_known else None,
                "source": spec.best_known.source if spec.best_known else None,
                "folder": str(folder),
            }
        )
    if as_json:
        print_json(rows)
    else:
        columns = ["task", "metric", "direction", "seed_score", "best_known"]
        print_table(columns, ([row[column] for column in columns] for row in rows))


@app.command()
def check(
    task: Annotated[
        str, typer.Argument(help="A task's folder, ours or another tool's, or a bundled name.")
    ],
    candidate: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Only score these files.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Only score the seed, once.")] = False,
    sandbox: Annotated[str, typer.Option(metavar="KIND", help="As sandbox.kind.")] = "auto",
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="imported.KEY=VALUE", help="For another tool's task."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Score a task's seed and test its judge, or score a candidate. Exits 1 if it is not valid."""
    from orchestrator.api import check as check_api
    from orchestrator.cli.live_progress import log_plainly

    log_plainly()
    result = check_api.check(
        task, candidate, sandbox=sandbox, quick=quick, overrides=overrides or ()
    )
    if as_json:
        print_json(result)
    else:
        print_fields(_fields(result))
    if not result.valid:
        raise typer.Exit(BAD_INPUT if result.judge_crashed and candidate is None else FAULT)


def _fields(result: "CheckResult") -> dict[str, object]:
    noise, rate, broken = result.noise, result.evaluations_per_hour, result.broken
    refused = sum(each.score is None for each in broken)
    pace = f", so about {rate:,.{0 if rate >= 10 else 1}f} evaluations an hour" if rate else ""
    return {
        "task": result.task,
        "outcome": result.outcome,
        "score": None if result.score is None else f"{shown(result.score)} ({result.metric})",
        "usual seed": _beside(result.seed_score, result.score),
        "best known": _beside(result.best_known, result.score),
        "noise": noise and f"deviation {noise.deviation:.3g} in {len(noise.scores)} measurements",
        "holdout": result.holdout_score,
        "broken": f"the judge refused {refused} of {len(broken)}" if broken else None,
        "metrics": result.metrics or None,
        "feedback": result.feedback,
        "notes": "\n".join(result.notes),
        "took": f"{result.seconds:.2f} s{pace}",
        "judge": f"{result.integrity} ({result.sandbox})",
        "log": result.log,
        "warnings": "\n".join(result.warnings),
    }


def _beside(stated: float | None, score: float | None) -> str | None:
    if stated is None:
        return None
    if score is None or shown(score) == shown(stated):
        return shown(stated)
    side = "higher" if score > stated else "lower"
    return f"{shown(stated)} (this score is {abs(score - stated):.3g} {side})"


def _one(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def _many(metavar: str, text: str, *names: str) -> Any:
    return _one(metavar, f"{text} Repeatable.", *names)


@app.command()
def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    model: Model = None,
    example: Annotated[str | None, _one("NAME", "speed (the default) or construction.")] = None,
    repo: Annotated[Path | None, _one("REPO", "Your project, at HEAD.", "--from")] = None,
    editable: Annotated[list[str] | None, _many("GLOB", "What Workers may change.")] = None,
    test: Annotated[str | None, _one("CMD", "Must exit 0; not timed.")] = None,
    bench: Annotated[str, _one("CMD", "Is timed, or prints the metric.")] = "",
    expect: Annotated[str | None, _one("REGEX", "What the benchmark must print.")] = None,
    metric: Annotated[str | None, _one("NAME", "Score the number printed after NAME.")] = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Higher is better.")] = False,
    minimize: Annotated[bool, typer.Option("--minimize", help="Lower is better.")] = False,
    pattern: Annotated[str | None, _one("REGEX", "Its one group is the metric.")] = None,
    noisy: Annotated[bool, typer.Option("--noisy", help="The metric varies by chance.")] = False,
    description: Annotated[str | None, _one("TEXT", "What else agents should know.")] = None,
    setup: Annotated[list[str] | None, _many("CMD", "Runs once, with a network.")] = None,
    build: Annotated[list[str] | None, _many("CMD", "Builds a candidate; not timed.")] = None,
    ignore: Annotated[list[str] | None, _many("GLOB", "What the commands leave behind.")] = None,
    python: Annotated[Path | None, _one("PATH", "An existing environment's Python.")] = None,
    requirement: Annotated[list[str] | None, _many("PACKAGE", "For Python.")] = None,
    read: Annotated[list[Path] | None, _many("PATH", "Data or tools, read in place.")] = None,
    env: Annotated[list[str] | None, _many("NAME=VALUE", "A variable.")] = None,
    gpus: Annotated[int, typer.Option(metavar="N", min=0, help="For each sandbox.")] = 0,
    timeout: Annotated[str | None, _one("TIME", "For one evaluation. Default: 10m.")] = None,
    memory: Annotated[str | None, _one("SIZE", "For each sandbox. Default: 4GiB.")] = None,
    as_json: Json = False,
) -> None:
    """Write a task and its run.yaml, from an example or a project."""
    from evaluators.settings import InputError
    from orchestrator import scaffold

    origin: str | scaffold.ProjectOptions = example or "speed"
    if repo is None:
        for name, value in context.params.items():
            if value and name not in _WITHOUT_A_PROJECT:
                raise InputError(f"--{name} needs --from REPO")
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
        )
    draft = scaffold.init(folder, origin, model)
    if as_json:
        cautions = {"warnings": draft.warnings, "loopholes": draft.loopholes}
        print_json({"task": folder, "config": folder / scaffold.RUN_FILE, **cautions})
        return
    print_fields({"task": str(folder), **draft.summary})
    _print_section("Warnings", draft.warnings)
    _print_section("Where this score can be gamed", draft.loopholes)
    run = ["run", str(folder / scaffold.RUN_FILE), *([] if model else ["--model", "PROVIDER/NAME"])]
    _print_section(
        "Next", [command_line(*words, db=None) for words in (["check", str(folder)], run)]
    )


def _absolute(path: Path) -> Path:
    """Links stay as they are: a virtual environment's Python is one."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def _print_section(title: str, lines: Sequence[str]) -> None:
    if lines:
        print(f"\n{title}:", *(f"  {printable(line)}" for line in lines), sep="\n")
