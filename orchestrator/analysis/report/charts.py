"""These functions build a report's charts in the form that plotly.js takes."""

import re
from collections.abc import Sequence
from typing import Any

from orchestrator.store.read.progress import SpendPoint
from orchestrator.store.read.summary import RunSummary

Figure = dict[str, Any]
_AXES = {"tokens": "tokens", "usd": "US dollars", "seconds": "active seconds"}
# These are legible on a light page and on a dark one.
_COLOURS = ("#4f74e8", "#d9821b", "#1a9e8a", "#d9558f", "#8a5cd6", "#6b9e24", "#2e9fd0", "#9c6b4e")
_GREY = "#7c8599"


def progress_charts(summary: RunSummary) -> dict[str, Figure]:
    """Return, by title, one chart for each kind of spend that the run has."""
    end, status = summary.progress.end, summary.status
    known = {"tokens": end.tokens > 0, "usd": bool(status.usd), "seconds": True}
    return {title: _progress(summary, key) for key, title in _AXES.items() if known[key]}


def comparison_chart(summaries: Sequence[RunSummary]) -> Figure:
    """Return one chart with each run's best score, against tokens or else time."""
    key = "tokens" if any(summary.progress.end.tokens for summary in summaries) else "seconds"
    lines = [
        _best_line(summary, key, "score", summary.status.run, _COLOURS[index % len(_COLOURS)])
        for index, summary in enumerate(summaries)
    ]
    return _figure(summaries[0], key, lines)


def _progress(summary: RunSummary, key: str) -> Figure:
    trials = [t for t in summary.progress.trials if t.score is not None and t.outcome != "held"]
    dots = {
        "name": "trials",
        "mode": "markers",
        "x": [getattr(trial, key) for trial in trials],
        "y": [trial.score for trial in trials],
        "text": [_escaped(f"trial {t.trial}, {t.direction}: {t.outcome}") for t in trials],
        "marker": {"color": _GREY, "opacity": 0.45, "size": 6},
    }
    traces = [dots, _best_line(summary, key, "score", "best", _COLOURS[0])]
    if any(best.holdout_score is not None for best in summary.progress.bests):
        traces.append(_best_line(summary, key, "holdout_score", "its holdout", _COLOURS[1], "dot"))
    return _figure(summary, key, traces)


def _best_line(
    summary: RunSummary, key: str, split: str, name: str, colour: str, dash: str = "solid"
) -> dict[str, Any]:
    """Return a stepped line of the best candidate's score against the spend named by `key`."""
    bests = summary.progress.bests
    points: list[SpendPoint] = [*bests, summary.progress.end]
    return {
        "name": _escaped(name),
        "mode": "lines",
        "x": [getattr(point, key) for point in points],
        "y": [getattr(best, split) for best in [*bests, *bests[-1:]]],
        "line": {"shape": "hv", "color": colour, "width": 2.5, "dash": dash},
    }


def _figure(summary: RunSummary, key: str, traces: list[dict[str, Any]]) -> Figure:
    def axis(title: str) -> dict[str, Any]:
        grid = {"gridcolor": "rgba(124,133,153,0.2)", "zeroline": False, "automargin": True}
        return {"title": {"text": _escaped(title), "standoff": 10}, **grid}

    better = "lower" if summary.status.direction == "minimize" else "higher"
    layout = {
        "xaxis": axis(_AXES[key]),
        "yaxis": axis(f"{summary.status.metric} · {better} is better"),
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"color": _GREY, "family": "Helvetica, Arial, sans-serif"},
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": layout}


def _escaped(text: str) -> str:
    """Escape a label, in which plotly would read tags, entities and %{fields}."""
    return re.sub("[&<>%]", lambda found: f"&#{ord(found[0])};", text)
