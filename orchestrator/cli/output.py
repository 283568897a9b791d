"""Printing. Text from agents and candidates stays text."""

import csv
import json
import math
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from orchestrator.search.lanes import SEED
from orchestrator.store.read.status import RunStatus

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_INTEGRITY = {
    "sealed": "sealed",
    "shared": "shared: the evaluator runs beside the candidate, which could forge its score",
}


def printable(text: str) -> str:
    """With terminal escapes and direction overrides spelt out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def shown(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.10g}" if isinstance(value, float) else printable(str(_plain(value)))


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def even_if_unread() -> Iterator[None]:
    """For printing whose reader may have gone, which must not change the exit status."""
    try:
        yield
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_exact(text: str) -> None:
    """Byte for byte into a pipe or file; made safe for a terminal."""
    sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())


def print_json(value: object) -> None:
    print(json.dumps(_plain(value), indent=2))


def print_fields(fields: Mapping[str, object]) -> None:
    present = {name: value for name, value in fields.items() if value not in (None, "")}
    width = max(map(len, present)) + 2
    for name, value in present.items():
        print(f"{name:<{width}}" + shown(value).rstrip().replace("\n", "\n" + " " * width))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.cells import cell_len

    lines = [[shown(cell) for cell in row] for row in [columns, *rows]]
    if len(columns) > 1:
        lines = [[cell.replace("\n", "\\n") for cell in line] for line in lines]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (c + " " * (w - cell_len(c)) for c, w in zip(line, widths, strict=True))
        print("  ".join(padded).rstrip())


def print_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> object:
        if not isinstance(value, str):
            return _plain(value)
        # A spreadsheet would run text that looks like a formula.
        is_formula = value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)
        return "'" * is_formula + printable(value)

    csv.writer(sys.stdout).writerows(map(cell, row) for row in [columns, *rows])


def command_line(*words: str, db: str | None) -> str:
    """A command to paste. A URL may hold a password, so it is not repeated."""
    line = shlex.join(["sla", *words])
    if db is None:
        return line
    return f"{line} --db {'URL' if '://' in db else shlex.quote(db)}"


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    match value:
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case Decimal() if value.is_finite():
            return int(value) if value == int(value) else float(value)
        case float() if math.isfinite(value):
            return value
        case None | bool() | int() | str():
            return value
        case bytes():
            return value.hex()
        case datetime():
            return value.isoformat()
    return str(value)


def print_status(status: RunStatus) -> None:
    tokens = f"{status.tokens:,}"
    if "tokens" in status.budget:
        tokens += f" of {status.budget['tokens']:,}"
    if status.estimated_tokens:
        tokens += f" ({status.estimated_tokens:,} estimated)"
    best = "no candidate is valid yet"
    if status.best_candidate is not None:
        best = f"{status.metric} {shown(status.best_score)}, candidate {status.best_candidate}"
        unbeaten = status.best_candidate == SEED
        best += " (the seed is unbeaten)" if unbeaten else f" (seed: {shown(status.seed_score)})"
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in status.outcomes.items())
    cost = "unknown" if status.usd is None else dollars(status.usd)
    if "usd" in status.budget:
        cost += f" of {dollars(status.budget['usd'])}"
    epochs = f"{status.epochs:,}"
    if status.unplanned_epochs:
        epochs += f" ({status.unplanned_epochs:,} without a usable plan; v_events says why)"
    truncated = status.truncated_contexts
    print_fields(
        {
            "run": status.run,
            "task": f"{status.task} ({status.direction} {status.metric})",
            "status": ": ".join(filter(None, [status.status, status.stop_detail])),
            "best": best,
            "measured": _measured(status),
            "holdout": status.holdout_score,
            "held": _held(status),
            "pending": ", ".join(status.pending),
            "tokens": tokens,
            "cost": cost,
            "time": duration(status.active_seconds),
            "epochs": epochs,
            "trials": outcomes or "none",
            "contexts": f"{truncated:,} left out part of the task or code" if truncated else None,
            "sandbox": status.sandbox,
            "integrity": _INTEGRITY[status.integrity],
        }
    )


def _measured(status: RunStatus) -> str | None:
    if not status.best_repeats:
        return None
    spread = f", spread {status.best_spread:.2g}" if status.best_spread is not None else ""
    noise = f"; noise {status.noise:.2g}" if status.noise is not None else ""
    return f"the mean of {status.best_repeats} fresh repeats{spread}{noise}"


def _held(status: RunStatus) -> str | None:
    if not status.held:
        return None
    ids = ", ".join(map(str, status.held[:20])) + ", ..." * (len(status.held) > 20)
    return f"past the task's bound: {ids}. Use `sla show`, then `sla approve` or `sla disqualify`"


def print_lanes(status: RunStatus) -> None:
    if status.lanes:
        print()
        rows = [(lane.worker, lane.direction, lane.candidate, lane.score) for lane in status.lanes]
        print_table(["worker", "direction", "candidate", "score"], rows)


def print_next_steps(status: RunStatus, db: str | None) -> None:
    steps = {}
    if status.status != "finished":
        steps["To go on:"] = command_line("resume", status.run, db=db)
    if status.best_candidate not in (None, SEED):
        steps["To see the change:"] = command_line("diff", status.run, "seed", "best", db=db)
        steps["To get the files:"] = command_line("export", status.run, "best/", db=db)
    if steps:
        print()
        print_fields(steps)
