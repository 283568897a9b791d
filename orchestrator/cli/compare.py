"""Defines the commands that compare runs, and prints their comparisons."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.completion import run_names
from orchestrator.cli.options import PAUSED, Db, Json
from orchestrator.cli.output import (
    dollars,
    even_if_unread,
    print_fields,
    print_json,
    print_table,
    printable,
    shown,
)

if TYPE_CHECKING:
    from orchestrator.analysis.comparison import Comparison, Table
    from orchestrator.analysis.statistics import GroupFigures, Point, Summary
    from orchestrator.api.experiments import ExperimentStatus

_Format = Callable[[float], str]
_Points = Annotated[
    list[str] | None,
    typer.Option(
        metavar="POINT",
        help="Compare at this spend: a number of tokens (5M), a share of the budget (25%), or "
        "a distance past a fork (+1M). The default is 25% and 100%, with earlier points "
        "if the runs fell short. Repeatable.",
    ),
]
app = typer.Typer()


@app.command()
def compare(
    runs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RUN]...", help="The runs' names.", autocompletion=run_names),
    ] = None,
    experiment: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Include this experiment's runs. Repeatable."),
    ] = None,
    variant: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Include this variant's runs. Repeatable."),
    ] = None,
    at: _Points = None,
    target: Annotated[
        float | None,
        typer.Option(metavar="SCORE", help="Show the tokens that were spent to reach this score."),
    ] = None,
    each: Annotated[
        bool, typer.Option("--each", help="Give each run a row, and do not group runs by variant.")
    ] = False,
    mix: Annotated[
        bool,
        typer.Option(
            "--mix", help="Put runs with different judges in one table, if they share a direction."
        ),
    ] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Compare runs at several budgets.

    The runs of one variant share a row, with their mean and standard deviation.
    """
    from orchestrator.api.compare import compare

    comparison = compare(
        runs or [],
        experiments=experiment or [],
        variants=variant or [],
        at=at or [],
        target=target,
        each=each,
        mix=mix,
        db=db,
    )
    (print_json if as_json else print_comparison)(comparison)


@app.command()
def experiment(
    file: Annotated[
        str, typer.Argument(help="An experiment file, or `ablations` for the ready experiment.")
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a key of the file, as in `repeats=5`. Repeatable.",
        ),
    ] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Run variants and their repeats under one total budget.

    Ctrl-C pauses the experiment, and the same command resumes it.
    """
    from orchestrator.api.compare import compare
    from orchestrator.api.experiments import experiment

    status = experiment(file, overrides=overrides or [], db=db)
    comparison = compare(experiments=[status.experiment], db=db)
    with even_if_unread():
        if as_json:
            print_json(asdict(status) | {"comparison": comparison})
        else:
            print_experiment(status)
            print_comparison(comparison)
    if status.status != "finished":
        raise typer.Exit(PAUSED)


@app.command()
def report(
    runs: Annotated[
        list[str],
        typer.Argument(
            metavar="RUN...",
            help="The runs' names. Several runs are also compared.",
            autocompletion=run_names,
        ),
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="The HTML file to write.")
    ],
    at: _Points = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Write a report on runs, as one HTML file.

    The report has the curves, the lineage of the best and the evidence for its score.
    """
    from orchestrator.api.compare import report

    report(runs, output, at=at or [], db=db)
    print(f"Wrote {output}", file=sys.stderr)
    if as_json:
        print_json({"file": output})


def print_comparison(comparison: "Comparison") -> None:
    for position, table in enumerate(comparison.tables):
        print("\n" * bool(position) + printable(f"{table.task} ({table.direction} {table.metric})"))
        _print_figures(table, comparison.target)
        notes = [f"Note: {note}." for note in table.notes]
        for line in [*_ranking_lines(table), *_verification_lines(table), *notes]:
            print(printable(line))
    for note in comparison.notes:
        print(printable(f"Note: {note}."))


def print_experiment(status: "ExperimentStatus") -> None:
    tokens, cost = _tokens(status.tokens), "unknown" if status.usd is None else dollars(status.usd)
    if "tokens" in status.budget:
        tokens += f" of {_tokens(status.budget['tokens'])}"
    if "usd" in status.budget:
        cost += f" of {dollars(status.budget['usd'])}"
    done = sum(run.status == "finished" for run in status.runs)
    print_fields(
        {
            "experiment": status.experiment,
            "status": ": ".join(filter(None, [status.status, status.stop_detail])),
            "runs": f"{done:,} of {len(status.runs):,} finished",
            "tokens": tokens,
            "cost": cost,
            **{r.run: r.stop_detail for r in status.runs if r.status != "finished"},
        }
    )
    print("\nThe same command goes on with it.\n" if status.status == "paused" else "")


def _print_figures(table: "Table", target: float | None) -> None:
    grouped = len(table.groups) < len(table.runs)
    lone = all(group.runs == [group.group] for group in table.groups)
    points = [point for point in table.points if point.is_shown]
    columns = [
        *(["run"] if lone else ["variant", "runs"]),
        *map(_heading_of, points),
        "best",
        *([] if target is None else [f"tokens to {shown(target)}"]),
        *("tokens", "cost", "Advisor"),
    ]
    rows = [[g.group, *([] if lone else [len(g.runs)]), *_cells(g, points)] for g in table.groups]
    print_table(columns, rows)
    print("\nMeans over each variant's runs, ± their standard deviation." if grouped else "")


def _heading_of(point: "Point") -> str:
    count = _tokens(point.tokens)
    return f"at {count}" if point.label == count else f"at {point.label} ({count})"


def _cells(group: "GroupFigures", points: list["Point"]) -> list[str]:
    figures: list[tuple[Summary | None, _Format]] = [
        *((summary, shown) for summary in [*(group.at[p.label] for p in points), group.best]),
        (group.tokens_to_target, _tokens),
        (group.tokens, _tokens),
        (group.usd, dollars),
        (group.advisor_share, "{:.1%}".format),
    ]
    return [
        _cell(summary, len(group.runs), format_value)
        for summary, format_value in figures
        if summary
    ]


def _cell(summary: "Summary", runs: int, format_value: _Format) -> str:
    """Format a mean and its spread, or say why there is none."""
    if summary.mean is None:
        causes = summary.missing.items()
        return ", ".join(cause if n == runs else f"{cause} in {n} of {runs}" for cause, n in causes)
    if summary.spread is None:
        return format_value(summary.mean)
    spread = f"{summary.spread:.3g}" if format_value is shown else format_value(summary.spread)
    return f"{format_value(summary.mean)} ± {spread}"


def _ranking_lines(table: "Table") -> list[str]:
    """Describe the ranking at each budget, and where one group overtakes another."""
    rankings = {label: ranks for label, ranks in table.ranking.items() if sum(map(len, ranks)) > 1}
    lines = [
        f"At {label}, best first: " + ", ".join(" = ".join(tied) for tied in ranks)
        for label, ranks in rankings.items()
    ]
    if table.reversals:
        lines.append("The ranking changes with the budget:")
    elif len(rankings) > 1:
        lines.append("Of those ranked, none overtakes another between these points.")
    return lines + [
        f"  {r.leader} is ahead of {r.overtaker} at {r.early}, and behind it at {r.late}"
        for r in table.reversals
    ]


def _verification_lines(table: "Table") -> list[str]:
    return [
        f"{'Not verified' if found.failure else 'Verified'} for {run.run}: {found.figures()}"
        for run in table.runs
        if (found := run.verification)
    ]


def _tokens(count: float) -> str:
    return f"{count:,.0f}"
