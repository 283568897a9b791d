"""Prints fields, tables, JSON and CSV, so that agents' text cannot control the terminal."""

import csv
import json
import math
import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from orchestrator.text import printable as printable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def shown(value: object) -> str:
    """Format a value for a table or a field, with `-` for None."""
    if value is None:
        return "-"
    return f"{value:.10g}" if isinstance(value, float) else printable(str(_json_ready(value)))


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def moment(time: datetime) -> str:
    """Format a time in this machine's time zone."""
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S %Z}"


def describe_outage(cause: str, since: datetime) -> str:
    waited = duration(max((datetime.now(UTC) - since).total_seconds(), 0))
    return f"waiting for the provider since {moment(since)} ({waited}): {cause}"


@contextmanager
def even_if_unread() -> Iterator[None]:
    """Ignore a closed stdout, so that a reader who has gone does not change the exit status."""
    try:
        yield
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_exact(text: str) -> None:
    """Print `text` byte for byte to a pipe or a file, but make it safe for a terminal."""
    sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())


def print_json(value: object) -> None:
    print(json.dumps(_json_ready(value), indent=2))


def print_fields(fields: Mapping[str, object]) -> None:
    """Print one aligned line for each field that has a value."""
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
            return _json_ready(value)
        # A spreadsheet would run text that looks like a formula.
        is_formula = value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)
        return "'" * is_formula + printable(value)

    csv.writer(sys.stdout).writerows(map(cell, row) for row in [columns, *rows])


def command_line(*words: str, db: str | None) -> str:
    """Return a command to paste. A database URL may hold a password, so it is not repeated."""
    line = shlex.join(["sla", *words])
    if db is None:
        return line
    return f"{line} --db {'URL' if '://' in db else shlex.quote(db)}"


def _json_ready(value: Any) -> Any:
    """Convert a value to the types that JSON can hold."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    match value:
        case dict():
            return {key: _json_ready(item) for key, item in value.items()}
        case list() | tuple():
            return [_json_ready(item) for item in value]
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
