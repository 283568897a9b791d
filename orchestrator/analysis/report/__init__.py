"""A report is one self-contained HTML file with runs' curves, winning lineage and evidence."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from orchestrator.analysis.comparison import Comparison
from orchestrator.analysis.report.charts import comparison_chart, progress_charts
from orchestrator.analysis.report.verification import verification
from orchestrator.analysis.step_text import percent
from orchestrator.search.change import ScoreChange
from orchestrator.store.read.summary import RunSummary


def render(
    summaries: Sequence[RunSummary], diffs: Sequence[str], comparison: Comparison | None
) -> str:
    """Return the report's HTML. `diffs` are the runs' changes from the seed to the best."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"score": _score, "count": "{:,}".format, "usd": _usd, "span": _duration}
    templates.filters["change"] = percent
    templates.filters["difference"] = lambda amount: f"{float(f'{amount:.3g}'):+,.10g}"
    templates.filters["percentages"] = lambda c: ScoreChange(
        c.change, c.low, c.high, 0
    ).percentages()
    by_name = {summary.status.run: summary for summary in summaries}
    return templates.get_template("report.html.j2").render(
        runs=[
            (summary, progress_charts(summary), verification(summary), diff)
            for summary, diff in zip(summaries, diffs, strict=True)
        ],
        names=list(by_name),
        tables=[
            (table, comparison_chart([by_name[each.run] for each in table.runs]))
            for table in (comparison.tables if comparison else [])
        ],
        plotly=get_plotlyjs(),
        version=version("sla-orchestrator"),
        written=datetime.now(UTC),
    )


def _score(value: float | None) -> str:
    return "none" if value is None else f"{value:.8g}"


def _usd(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
