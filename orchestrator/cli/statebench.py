"""Defines `sla statebench`, and prints a sweep's report as Markdown."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.options import PAUSED, Db, Json, Model, Tokens, all_overrides
from orchestrator.cli.output import command_line, dollars, even_if_unread, print_json, printable

if TYPE_CHECKING:
    from evaluators.statebench.case import Recipe
    from evaluators.statebench.metrics import Accuracy, Limit, Rate
    from orchestrator.statebench.report import AccuracyCurve, SweepReport
    from orchestrator.statebench.study.results import ModelResult, StudyResults

_SCORE_COLUMNS = (
    "Correct",
    "Wrong",
    "No answer",
    "Whole state, %",
    "Per variable, %",
    "Tokens a case",
)
app = typer.Typer(help="Measure how much state a model can hold.", no_args_is_help=True)

Source = Annotated[
    str | None,
    typer.Argument(
        metavar="[EXPERIMENT]",
        help="An experiment file, or `small` or `full` for a ready experiment.",
    ),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the file. Repeatable."),
]


@app.command()
def sample(
    kind: Annotated[
        str,
        typer.Argument(
            metavar="[EXPERIMENT] FORM--TIER",
            help="The kind of case, such as `integer-code--periodic`.",
        ),
    ],
    kind_after_file: Annotated[str | None, typer.Argument(metavar="", hidden=True)] = None,
    num_variables: Annotated[
        int, typer.Option(help="The number of variables. One more is added for swaps.")
    ] = 5,
    extra_assignments: Annotated[
        str,
        typer.Option(
            metavar="N", help="The number of assignments after the initial ones, from 3 to 64,000."
        ),
    ] = "16",
    seed: Annotated[int, typer.Option(help="The random seed.")] = 0,
    index: Annotated[
        int, typer.Option("--sample", min=0, help="Which of the seed's cases to print.")
    ] = 0,
    values: Annotated[
        int, typer.Option(help="How many different values a variable can hold.")
    ] = 100,
    distractors: Annotated[
        str,
        typer.Option(
            "--distractors",
            "--filler-distraction",
            help="The kind of distracting lines: `none`, `easy`, `medium` or `hard`.",
        ),
    ] = "none",
    distractor_share: Annotated[
        float,
        typer.Option(
            "--distractor-share",
            "--filler-proportion",
            help="The share of the lines that are distractors.",
        ),
    ] = 0.5,
    list_configs: Annotated[
        bool, typer.Option("--list-configs", help="List the experiment's FORM--TIER names.")
    ] = False,
    as_json: Json = False,
    *,
    context: typer.Context,
) -> None:
    """Print one case and its answer.

    If you give an experiment file, it sets the defaults of the options.
    """
    from evaluators.statebench.case import Case
    from orchestrator.statebench.config import read_sweep_config

    options: dict[str, tuple[str, object]] = {
        "variables": ("--num-variables", num_variables),
        "assignments": ("--extra-assignments", [extra_assignments]),
        "seed": ("--seed", seed),
        "values": ("--values", values),
        "distractors": ("--distractors", distractors),
        "distractor_shares": ("--distractor-share", distractor_share),
    }
    if kind_after_file or list_configs:
        experiment, kind = read_sweep_config(kind, []), kind_after_file or ""
        if list_configs:
            print(*map("--".join, product(experiment.forms, experiment.tiers)), sep="\n")
            return
        for key, (option, _) in options.items():
            if key in experiment.model_fields_set and not _is_given(context, option):
                options[key] = option, getattr(experiment, key)
        if _is_given(context, "--distractor-share") and options["distractors"][1] == "none":
            options["distractors"] = "--distractors", "easy"
    form, dashes, tier = kind.partition("--")
    if not dashes:
        raise typer.BadParameter(f"expected FORM--TIER, such as integer-code--periodic: {kind!r}")
    recipe = _only_recipe(forms=("FORM", form), tiers=("TIER", tier), **options)
    case = Case(replace(recipe, sample=index))
    with even_if_unread():
        if as_json:
            print_json(case.record())
        else:
            print(f"{case.prompt}\n\n{case.written(case.answer)}")


@app.command()
def export(
    experiment: Source = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A new file to write. The default is standard output."),
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Write an experiment's cases as JSON Lines."""
    from evaluators.settings import InputError
    from orchestrator.api.statebench import export_lines

    lines = export_lines(experiment, overrides or [])
    if output is None:
        sys.stdout.writelines(lines)
        return
    try:
        file = output.open("x", encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot create {output}: {error.strerror}") from None
    with file:
        file.writelines(lines)


@app.command()
def run(
    experiment: Source = None,
    name: Annotated[
        str | None,
        typer.Option(help="The sweep's name. By default it is named after the experiment."),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="If the sweep exists already, resume it.")
    ] = False,
    overrides: Overrides = None,
    model: Model = None,
    tokens: Tokens = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Evaluate a model under a budget.

    Ctrl-C pauses the sweep.
    """
    from orchestrator.api import statebench
    from orchestrator.cli.live_progress import log_plainly

    log_plainly()
    settings = all_overrides(None, model, tokens, overrides)
    name = statebench.run(experiment, name=name, overrides=settings, resume=resume, db=db)
    _finish(name, db, as_json)


@app.command()
def resume(
    sweep: Annotated[str, typer.Argument(help="The sweep's name.")],
    overrides: Overrides = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Continue a sweep after a crash or a pause.

    A sweep that ran out of budget goes on with a larger one.
    """
    from orchestrator.api import statebench
    from orchestrator.cli.live_progress import log_plainly

    log_plainly()
    statebench.resume(sweep, overrides=overrides or [], db=db)
    _finish(sweep, db, as_json)


@app.command()
def report(
    sweep: Annotated[
        str | None, typer.Argument(help="The sweep's name. The default is the newest sweep.")
    ] = None,
    threshold: Annotated[
        float, typer.Option(help="Report the depth at which accuracy falls below this.")
    ] = 0.5,
    by: Annotated[
        str, typer.Option(help="Whether depth is counted in `assignments` or in `tokens`.")
    ] = "assignments",
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Print a sweep's accuracy against depth, as Markdown."""
    from orchestrator.api import statebench

    print_report(statebench.report(sweep, depth=by, threshold=threshold, db=db), as_json)


@app.command()
def study(
    config: Annotated[
        str, typer.Argument(help="A file of the study's settings, or `small` for the ready study.")
    ] = "small",
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="The folder for the results. An interrupted study resumes from it.",
        ),
    ] = Path("statebench-study"),
    overrides: Overrides = None,
    device: Annotated[
        str | None,
        typer.Option(
            help="The device, such as `cpu` or `cuda:1`. The default is a GPU, if there is one."
        ),
    ] = None,
    processes: Annotated[
        int | None,
        typer.Option(
            min=1, help="How many models train at once. The default is one for each core."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Train small models on short cases.

    Each model is then scored on long cases.
    """
    from orchestrator.statebench.study.config import read_study_config
    from orchestrator.statebench.study.runner import PLOT, run_study

    def report_progress(result: "ModelResult", left: int) -> None:
        model = f"{result.architecture} on {result.tier}, seed {result.seed}"
        print(f"Trained {model}, on {result.device}; {left} to go.", file=sys.stderr)

    settings = read_study_config(config, overrides or [])
    print(f"Results go to {output}. The same command goes on after Ctrl-C.", file=sys.stderr)
    results = run_study(settings, output, device, processes, report_progress)
    with even_if_unread():
        if as_json:
            print_json({"config": settings.model_dump(), "models": results.models})
        else:
            print("\n\n".join(_study_blocks(results)))
    print(f"The plot is {output / PLOT}", file=sys.stderr)


def _study_blocks(results: "StudyResults") -> Iterator[str]:
    """Yield a heading and a table for each form, with a cell for each architecture and tier."""
    from orchestrator.statebench.study.results import averages

    config, scores = results.config, averages(results.models)
    lengths = sorted(config.test_assignments)

    def cell(form: str, tier: str, name: str) -> str:
        return " / ".join(f"{scores[form, tier, name, n].mean * 100:.0f}" for n in lengths)

    yield (
        f"Whole-state accuracy, in %, at {' / '.join(map(str, lengths))} assignments, after "
        f"training on {config.train_assignments}. Each figure is the mean of "
        f"{len(config.seeds)} seed{'s' * (len(config.seeds) > 1)}."
    )
    for form in config.test_forms:
        yield f"**{config.describe(form)}**"
        rows = [
            (name, *(cell(form, tier, name) for tier in config.tiers))
            for name in config.architectures
        ]
        yield _markdown_table(("Architecture", *config.tiers), rows)


def _is_given(context: typer.Context, option: str) -> bool:
    [name] = (each.name for each in context.command.params if option in each.opts)
    source = context.get_parameter_source(name or "")
    return source is not None and source.name != "DEFAULT"


def _only_recipe(**options: tuple[str, object]) -> "Recipe":
    """Return the one recipe that the options describe.

    Each keyword is a setting of a sweep, given as the option's name and its value. They are
    validated as a sweep's settings are, but an error names the option.
    """
    from pydantic import ValidationError

    from evaluators.settings import InputError
    from evaluators.settings.errors import cause_of
    from evaluators.statebench.plan import Plan

    try:
        plan = Plan.model_validate({key: value for key, (_, value) in options.items()})
    except ValidationError as failure:
        error = failure.errors()[0]
        option, _ = options[str(error["loc"][0])]
        raise InputError(f"{option}: {cause_of(error, error['loc'], Plan)}") from None
    return next(plan.recipes())


def _finish(sweep: str, db: str | None, as_json: bool) -> None:
    """Print the sweep's report, and exit with PAUSED if it has not finished."""
    from orchestrator.api import statebench

    found = statebench.report(sweep, db=db)
    print_report(found, as_json)
    if found.status.status != "finished":
        command = command_line("statebench", "resume", sweep, db=db)
        print(f"To go on (--set budget.tokens=N raises the budget): {command}", file=sys.stderr)
        raise typer.Exit(PAUSED)


def print_report(report: "SweepReport", as_json: bool) -> None:
    with even_if_unread():
        if as_json:
            print_json(report)
        else:
            print(printable("\n\n".join(_blocks(report))))


def _blocks(report: "SweepReport") -> Iterator[str]:
    """Yield the report's paragraphs and tables."""
    status = report.status
    cost = f", {dollars(status.usd)}" if status.usd else ""
    yield (
        f"Sweep `{status.sweep}` of `{status.model}`: {status.status}, "
        f"{status.finished:,} of {status.planned:,} cases, {status.tokens:,} tokens{cost}."
    )
    if status.stop_detail:
        yield f"Cause: {status.stop_detail}"
    if not report.curves:
        return
    yield "Accuracy is among answered cases, with its 95% interval in brackets."
    totals = [(condition, *_cells(score)) for condition, score in report.conditions.items()]
    yield _markdown_table(("Condition", *_SCORE_COLUMNS), totals)
    for heading, group in groupby(report.curves, _heading):
        curves = list(group)
        yield heading
        points = [
            (curve.tier, curve.condition, f"{point.depth:,}", *_cells(point.score))
            for curve in curves
            for point in curve.points
        ]
        depth = "Token bucket" if report.depth == "tokens" else "Assignments"
        yield _markdown_table(("Tier", "Condition", depth, *_SCORE_COLUMNS), points)
        percent = f"{report.threshold * 100:g}%"
        yield f"Where whole-state accuracy falls below {percent}, in {report.depth}:"
        limits = {(curve.tier, curve.condition): _limit(curve.limit) for curve in curves}
        rows = [
            (tier, *(limits.get((tier, condition), "-") for condition in report.conditions))
            for tier in dict.fromkeys(curve.tier for curve in curves)
        ]
        yield _markdown_table(("Tier", *report.conditions), rows)


def _heading(curve: "AccuracyCurve") -> str:
    noise = f", {curve.distractor_share:.0%} {curve.distractors} distractors"
    return f"**{curve.form}, {curve.variables} variables{noise * bool(curve.distractor_share)}**"


def _cells(score: "Accuracy") -> tuple[str, ...]:
    others = dict(score.outcomes)
    correct, wrong = others.pop("correct"), others.pop("wrong")
    unanswered = [f"{n:,} {outcome.replace('_', ' ')}" for outcome, n in others.items() if n]
    rates = _rate(score.whole_state), _rate(score.per_variable)
    tokens = f"{score.tokens / score.cases:,.0f}"
    return f"{correct:,}", f"{wrong:,}", ", ".join(unanswered) or "0", *rates, tokens


def _rate(rate: "Rate | None") -> str:
    return f"{rate.value * 100:.0f} ({rate.low * 100:.0f}-{rate.high * 100:.0f})" if rate else "-"


def _limit(limit: "Limit") -> str:
    parts = {
        "holds to": limit.holds_to,
        "below at": limit.falls_at,
        "mostly unanswered at": limit.unanswered_at,
    }
    return ", ".join(f"{words} {depth:,}" for words, depth in parts.items() if depth)


def _markdown_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(columns, *rows, strict=True)]
    lines = [columns, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
