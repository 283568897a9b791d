"""Defines the arguments, options and exit statuses that commands share."""

import json
from typing import Annotated

import typer

from orchestrator.cli.completion import config_names, run_names, task_names

FAULT = 1
BAD_INPUT = 2
PAUSED = 3

RunName = Annotated[
    str, typer.Argument(metavar="RUN", help="The run's name.", autocompletion=run_names)
]
NewName = Annotated[
    str | None,
    typer.Option(
        "--name",
        metavar="RUN",
        help="The new run's name. By default it is named after the task's folder, as in "
        "`primes` and then `primes-2`.",
    ),
]
Db = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="PATH_OR_URL",
        help="The database: a SQLite file or a Postgres URL. The default is $SLA_DB, or else "
        ".sla/sla.db.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON value.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a setting, as in `workers.count=4`. Repeatable."
    ),
]
Config = Annotated[
    str | None,
    typer.Argument(
        help="A file of a run's settings, or the name of a ready configuration.",
        autocompletion=config_names,
    ),
]
TaskOption = Annotated[
    str | None,
    typer.Option(
        metavar="DIR",
        help="The task's folder, or the name of a bundled task.",
        autocompletion=task_names,
    ),
]
Model = Annotated[
    str | None,
    typer.Option(metavar="PROVIDER/NAME", help="The model to call, such as `ollama/qwen3`."),
]
Tokens = Annotated[str | None, typer.Option(metavar="N", help="The token budget, such as 5M.")]
CANDIDATE_HELP = "A candidate's id, its label such as 2.1.3, `seed` or `best`."
Candidate = Annotated[str, typer.Argument(help=CANDIDATE_HELP)]


def all_overrides(
    task: str | None, model: str | None, tokens: str | None, overrides: list[str] | None
) -> list[str]:
    """Return the shorthand options as `KEY=VALUE`, followed by what `--set` gave."""
    from orchestrator.config.model import model_settings

    shorthands = {"task": task, "model": model and model_settings(model), "budget.tokens": tokens}
    settings = [
        f"{key}={json.dumps(value, ensure_ascii=False)}"
        for key, value in shorthands.items()
        if value is not None
    ]
    return [*settings, *(overrides or [])]
