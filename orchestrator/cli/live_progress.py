"""Shows logs and a run's progress on stderr: a live panel on a terminal, plain lines elsewhere."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import structlog
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text
from structlog.typing import EventDict

from orchestrator.cli.output import describe_outage, dollars, duration, printable, shown

if TYPE_CHECKING:
    from orchestrator.engine.run import LiveProgress

_WORKERS_SHOWN = 20


def log_plainly() -> None:
    """Send the log to stderr, as one logfmt line for each event."""
    renderer = structlog.processors.LogfmtRenderer(key_order=["time", "level", "event"])
    _configure(
        structlog.processors.TimeStamper("iso", key="time"),
        lambda logger, level, event: printable(renderer(logger, level, event)),
    )


@contextmanager
def following_a_run() -> Iterator["LiveProgress"]:
    """Yield a `LiveProgress` for a run to update, and display it until the block ends."""
    from orchestrator.engine import long_jobs
    from orchestrator.engine.run import LiveProgress  # slow, and `log_plainly` does without it

    progress = LiveProgress()
    console = Console(stderr=True, highlight=False)
    if not sys.stderr.isatty() or console.is_dumb_terminal:
        log_plainly()
        yield progress
        return

    def print_above_panel(logger: object, level: str, event: EventDict) -> str:
        name, style = event.pop("event"), "yellow" if event.pop("level") != "info" else ""
        is_in_panel = name == long_jobs.EVENT or (name == "trial" and event["outcome"] != "error")
        if not is_in_panel:
            values = " ".join(f"{key}={value}" for key, value in event.items())
            line = Text(printable(name), style or ("green" if name == "new best" else ""))
            with suppress(OSError):  # the terminal has closed
                console.print(line + Text(f"  {printable(values)}", "dim"))
        raise structlog.DropEvent

    _configure(print_above_panel)
    with Live(console=console, get_renderable=lambda: _panel(progress), transient=True):
        yield progress


class _Stderr:
    """A structlog logger that writes to stderr and ignores a closed pipe."""

    def info(self, line: str) -> None:
        with suppress(OSError):  # Ctrl-C also ends a `tee` that we write to; the run must not fail
            os.write(sys.stderr.fileno(), f"{line}\n".encode(errors="replace"))

    warning = error = info


def _configure(*processors: Any) -> None:
    structlog.configure(
        processors=[structlog.processors.add_log_level, *processors],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: _Stderr(),
    )


def _panel(progress: "LiveProgress") -> RenderableType:
    heading = Text(f"\n{progress.run}  ", "bold")
    heading.append(f"epoch {progress.epoch}, " * bool(progress.epoch) + progress.doing, "not bold")
    best = (
        f"best {progress.metric} {shown(progress.best_score)} (seed {shown(progress.seed_score)})"
    )
    jobs = [
        Text(f"{job.describe()} ({duration(job.seconds)})", "cyan")
        for job in list(progress.jobs.current)
    ]
    if progress.running_since is None:
        return Group(heading, *jobs)
    lines = [heading, Text(best, "green"), *jobs]
    if outage := progress.outage:
        lines.append(Text(printable(describe_outage(outage.cause, outage.since)), "yellow"))
    return Group(*lines, _budget(progress), _workers(progress))


def _budget(progress: "LiveProgress") -> Table:
    budget, table = progress.budget, Table.grid(padding=(0, 2))
    for name, used, limit, format_amount in [
        ("tokens", progress.tokens(), budget.tokens, _count),
        ("cost", progress.usd(), budget.usd, dollars),
        ("time", progress.seconds, budget.time, duration),
        ("trials", progress.trials, budget.trials, _count),
    ]:
        if name == "cost" and not (used or limit):  # free, or unknown
            continue
        amount = format_amount(used) + (f" of {format_amount(limit)}" if limit else "")
        table.add_row(name, amount, ProgressBar(limit, used, width=30) if limit else "")
    return table


def _count(amount: float) -> str:
    return f"{amount:,}"


def _workers(progress: "LiveProgress") -> Table:
    table = Table("Worker", "direction", "now", "last trial", box=None, pad_edge=False)
    for worker, activity in list(progress.workers.items())[:_WORKERS_SHOWN]:
        cells = (str(worker), activity.direction, activity.doing, activity.last)
        table.add_row(*(Text(printable(cell), no_wrap=True, overflow="ellipsis") for cell in cells))
    if len(progress.workers) > _WORKERS_SHOWN:
        table.add_row(f"+{len(progress.workers) - _WORKERS_SHOWN}")
    return table
