"""Defines `sla serve`, `sla submit`, and the hidden command that a `RunProcess` starts."""

import os
import sys
from typing import Annotated

import typer

from orchestrator.cli.completion import run_names
from orchestrator.cli.options import (
    Config,
    Db,
    Json,
    Model,
    NewName,
    Overrides,
    TaskOption,
    Tokens,
    all_overrides,
)
from orchestrator.cli.output import print_json

app = typer.Typer()
_MAX_COUNT = 10_000


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, help="The port to listen on. With 0, a free port is chosen."
        ),
    ] = 8765,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A host name to answer to, besides `localhost` and --host. Repeatable.",
        ),
    ] = None,
    runs: Annotated[
        int,
        typer.Option(
            min=0,
            max=_MAX_COUNT,
            help="The most runs at a time. With 0, the daemon only serves the dashboard and the "
            "API.",
        ),
    ] = 4,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=_MAX_COUNT,
            help="The most trials at a time, over all runs. By default there is no limit.",
        ),
    ] = None,
    evaluations: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=_MAX_COUNT,
            help="The most evaluations at a time, over all runs. The default is the number of "
            "CPUs.",
        ),
    ] = None,
    gpus: Annotated[
        int | None,
        typer.Option(
            min=0, help="How many GPUs the runs share. The default is all that are visible."
        ),
    ] = None,
    drain: Annotated[
        str,
        typer.Option(
            metavar="DURATION", help="How long running trials may go on after SIGTERM or Ctrl-C."
        ),
    ] = "60s",
    webhook: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="SLA_WEBHOOK",
            help="An address that is sent a POST when a submitted run has a new best, pauses, "
            "finishes or meets an outage.",
        ),
    ] = None,
    notify: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND",
            help="A shell command that is told of the same events as --webhook, as JSON on its "
            "standard input.",
        ),
    ] = None,
    db: Db = None,
) -> None:
    """Start the daemon, with the dashboard and the HTTP API.

    The daemon works through the runs that `sla submit` queues.
    """
    from orchestrator.cli.live_progress import log_plainly
    from orchestrator.server import daemon
    from orchestrator.server.options import Options, seconds_to_drain

    log_plainly()
    options = Options(
        host=host,
        port=port,
        allowed_hosts=allow_host or [],
        runs=runs,
        workers=workers,
        evaluations=evaluations or os.cpu_count() or 1,
        gpus=gpus,
        drain_seconds=seconds_to_drain(drain),
        webhook=webhook,
        command=notify,
    )
    daemon.serve(db, options, announce=lambda link: print(link, flush=True))


@app.command()
def submit(
    config: Config = None,
    name: NewName = None,
    resume: Annotated[
        str | None,
        typer.Option(
            metavar="RUN",
            help="Queue this existing run, in place of a new one.",
            autocompletion=run_names,
        ),
    ] = None,
    overrides: Overrides = None,
    task: TaskOption = None,
    model: Model = None,
    tokens: Tokens = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Queue a run for `sla serve`, and print its name."""
    from orchestrator.api.run import QUEUED, resubmit, submit
    from orchestrator.cli.live_progress import log_plainly

    log_plainly()
    settings = all_overrides(task, model, tokens, overrides)
    if resume is not None:
        if config is not None or name is not None:
            raise typer.BadParameter("--resume RUN takes no CONFIG or --name; change it with --set")
        name, result = resume, resubmit(resume, db=db, overrides=settings)
    elif config is None and task is None:
        raise typer.BadParameter("give a CONFIG file, or --task, --model and --tokens")
    else:
        name, result = submit(config or {}, name=name, db=db, overrides=settings), QUEUED
    if as_json:
        print_json({"run": name, "result": result})
    else:
        print(name)
        queued = "Queued; `sla serve` on the same database runs it."
        print(queued if result == QUEUED else f"sla: {result}", file=sys.stderr)


@app.command("sit", hidden=True)  # a released name
def run_process() -> None:
    """Be the run process of one run, for `sla serve` or an experiment."""
    from orchestrator.api.run_process import run_child
    from orchestrator.cli.live_progress import log_plainly

    log_plainly()
    raise typer.Exit(run_child())
