"""Defines the commands that run the search: demo, run, resume and fork."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.options import (
    FAULT,
    PAUSED,
    Config,
    Db,
    Json,
    Model,
    NewName,
    Overrides,
    RunName,
    TaskOption,
    Tokens,
    all_overrides,
)
from orchestrator.cli.output import even_if_unread, print_json

if TYPE_CHECKING:
    from orchestrator.store.read.status import RunStatus

app = typer.Typer()
_MIN_DEMO_SPEED_UP = 2


@app.command()
def demo(
    name: NewName = None, overrides: Overrides = None, db: Db = None, as_json: Json = False
) -> None:
    """Do a short real run on a small local model.

    It needs the `local` extra, and no key. It exits with 1 unless the best is verified to be twice
    as fast as the seed.
    """
    from orchestrator.api.demo import run_demo, verified_speed_up
    from orchestrator.cli.live_progress import following_a_run

    with following_a_run() as progress:
        status = run_demo(name, db, overrides or [], progress)
    speed_up = verified_speed_up(status)
    if as_json:
        print_json(asdict(status) | {"verified_speed_up": speed_up})
    elif speed_up and (found := status.verification):
        print(
            f"Verified on fresh inputs: {speed_up:.1f} times as fast as the seed "
            f"({found.seed_score:.4f} s to {found.score:.4f} s).\n"
        )
    _finish(status, db, quietly=as_json)
    if not speed_up or speed_up < _MIN_DEMO_SPEED_UP:
        print("sla: the model found no verified 2x speed-up this time; try again", file=sys.stderr)
        raise typer.Exit(FAULT)


@app.command()
def run(
    config: Config = None,
    name: NewName = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="If the run exists already, resume it.")
    ] = False,
    overrides: Overrides = None,
    task: TaskOption = None,
    model: Model = None,
    tokens: Tokens = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Start a run in the foreground.

    Give a CONFIG, or give --task, --model and --tokens. Ctrl-C pauses the run once its running
    trials finish.
    """
    from orchestrator.api.run import run_with_progress
    from orchestrator.cli.live_progress import following_a_run

    if config is None and task is None:
        raise typer.BadParameter("give a CONFIG file, or --task, --model and --tokens")
    settings = all_overrides(task, model, tokens, overrides)
    with following_a_run() as progress:
        status = run_with_progress(
            progress, config or {}, name=name, db=db, overrides=settings, resume=resume
        )
    _report(status, db, as_json)


@app.command()
def resume(run: RunName, overrides: Overrides = None, db: Db = None, as_json: Json = False) -> None:
    """Continue a run after a crash or a pause.

    A larger budget extends a finished run. --set can change any setting except `task` and
    `imported`.
    """
    from orchestrator.api.run import resume_with_progress
    from orchestrator.cli.live_progress import following_a_run

    with following_a_run() as progress:
        status = resume_with_progress(progress, run, db=db, overrides=overrides or [])
    _report(status, db, as_json)


@app.command()
def fork(
    run: RunName,
    name: Annotated[str, typer.Option(metavar="NEW", help="The new run's name.")],
    at_epoch: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Keep the first N epochs with their merges, and nothing of the next plan.",
        ),
    ] = None,
    at_tokens: Annotated[
        str | None,
        typer.Option(
            metavar="N",
            help="Keep everything up to the call that took the spend past N tokens, such as 5M.",
        ),
    ] = None,
    carry_disqualifications: Annotated[
        bool,
        typer.Option(
            "--carry-disqualifications",
            help="Also apply the disqualifications that were made after that point.",
        ),
    ] = False,
    overrides: Overrides = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Make a new, paused run from another run's history.

    By default the fork keeps everything so far, even from a live run. Start it with `sla resume`.
    """
    from orchestrator.api.run import fork
    from orchestrator.cli.live_progress import log_plainly
    from orchestrator.cli.run_status import print_next_steps, print_status
    from orchestrator.engine.forks import CARRY_ADVICE

    log_plainly()
    status = fork(
        run,
        name=name,
        at_epoch=at_epoch,
        at_tokens=at_tokens,
        overrides=overrides or [],
        carry_disqualifications=carry_disqualifications,
        db=db,
    )
    if CARRY_ADVICE in (status.stop_detail or ""):
        print("sla: --carry-disqualifications makes such a fork", file=sys.stderr)
    if as_json:
        print_json(status)
    else:
        print_status(status)
        print_next_steps(status, db)


def _report(status: "RunStatus", db: str | None, as_json: bool) -> None:
    if as_json:
        print_json(status)
    _finish(status, db, quietly=as_json)


def _finish(status: "RunStatus", db: str | None, *, quietly: bool) -> None:
    """Print the status unless `quietly`, and exit with PAUSED if the run has not finished."""
    from orchestrator.cli.run_status import print_next_steps, print_status

    if not quietly:
        with even_if_unread():
            print_status(status)
            print_next_steps(status, db)
    if status.status != "finished":
        raise typer.Exit(PAUSED)
