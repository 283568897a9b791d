"""Defines the commands that help to write a task: tasks, check and schema."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from orchestrator.cli.completion import task_names
from orchestrator.cli.options import BAD_INPUT, FAULT, Json, all_overrides
from orchestrator.cli.output import print_fields, print_json, print_table, shown

if TYPE_CHECKING:
    from orchestrator.api.check import CheckResult

app = typer.Typer()


@app.command()
def tasks(as_json: Json = False) -> None:
    """List the bundled tasks, with their scores.

    Each has the score of its seed, and the best score that is known.
    """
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
        str,
        typer.Argument(
            help="A task's folder, which may be in another tool's format, or the name of a "
            "bundled task.",
            autocompletion=task_names,
        ),
    ],
    candidate: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Only score the files in this folder, as a candidate."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Only score the seed, once.")] = False,
    sandbox: Annotated[
        str, typer.Option(metavar="KIND", help="The kind of sandbox, as in a run's `sandbox.kind`.")
    ] = "auto",
    overrides: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a setting under `imported`, `model`, `judge` or `budget`. Repeatable.",
        ),
    ] = None,
    as_json: Json = False,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="PROVIDER/NAME", help="The model, for a task whose evaluations call one."
        ),
    ] = None,
) -> None:
    """Score a task's seed, and test its judge.

    It exits with 0 for a valid score whatever the warnings, with 1 if there is no valid score, and
    with 2 if the judge crashed on the seed.
    """
    from orchestrator.api.check import check
    from orchestrator.cli.live_progress import log_plainly

    log_plainly()
    settings = all_overrides(None, model, None, overrides)
    result = check(task, candidate, sandbox=sandbox, quick=quick, overrides=settings)
    if as_json:
        print_json(result)
    else:
        print_fields(_fields(result))
    if not result.valid:
        raise typer.Exit(BAD_INPUT if result.judge_crashed and candidate is None else FAULT)


@app.command()
def schema(
    file: Annotated[
        Literal["task", "run"],
        typer.Argument(metavar="KIND", help="`task` for task.yaml, or `run` for run.yaml."),
    ],
    as_json: Json = False,
) -> None:
    """Print the JSON Schema of task.yaml or run.yaml.

    An editor can use it to complete and check the file. The output is JSON even without --json.
    """
    from orchestrator.config.json_schema import schema_text

    print(schema_text(file), end="")


def _fields(result: "CheckResult") -> dict[str, object]:
    noise, rate, broken = result.noise, result.evaluations_per_hour, result.broken
    gain = result.smallest_gain
    refused = sum(each.score is None for each in broken)
    return {
        "task": result.task,
        "outcome": result.outcome,
        "score": None if result.score is None else f"{shown(result.score)} ({result.metric})",
        "usual seed": _compared_with(result.seed_score, result.score),
        "best known": _compared_with(result.best_known, result.score),
        "noise": noise and f"deviation {noise.deviation:.3g} in {len(noise.scores)} measurements",
        "smallest gain": gain and f"{gain.describe()}\n{gain.advice}",
        "holdout": result.holdout_score,
        "judge test": f"refused {refused} of {len(broken)} broken candidates" if broken else None,
        "metrics": result.metrics or None,
        "feedback": result.feedback,
        "notes": "\n".join(result.notes),
        "took": f"{result.seconds:.2f} s",
        "pace": rate and f"about {rate:,.{0 if rate >= 10 else 1}f} evaluations an hour",
        "judge": f"{result.integrity} ({result.sandbox})",
        "log": result.log,
        "warnings": "\n".join(result.warnings),
    }


def _compared_with(stated: float | None, score: float | None) -> str | None:
    """Format a score that task.yaml states, with how far the measured `score` is from it."""
    if stated is None:
        return None
    if score is None or shown(score) == shown(stated):
        return shown(stated)
    side = "higher" if score > stated else "lower"
    return f"{shown(stated)} (this score is {abs(score - stated):.3g} {side})"
