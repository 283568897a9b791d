"""Defines the arguments, options and exit statuses that commands share."""

import json
from typing import Annotated

import typer

FAULT = 1
BAD_INPUT = 2
PAUSED = 3

RunName = Annotated[str, typer.Argument(metavar="RUN", help="The run's name.")]
NewName = Annotated[
    str | None, typer.Option("--name", metavar="RUN", help="Default: after the task.")
]
Db = Annotated[
    str | None,
    typer.Option("--db", metavar="PATH_OR_URL", help="Default: $SLA_DB, else .sla/sla.db."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in workers.count=4."),
]
Config = Annotated[str | None, typer.Argument(help="A YAML file, or a ready configuration's name.")]
TaskOption = Annotated[str | None, typer.Option(help="A task's folder or bundled name.")]
Model = Annotated[str | None, typer.Option(metavar="PROVIDER/NAME", help="The model.")]
Tokens = Annotated[str | None, typer.Option(help="The token budget, such as 5M.")]
CANDIDATE_HELP = "An id, a label such as 2.1.3, `seed` or `best`."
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
