"""These functions build a report's charts in the form that plotly.js takes."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from orchestrator.analysis.axis import UNTRUSTED, ScoreAxis, axis_of_run, axis_of_runs
from orchestrator.store.read.progress import SpendPoint, TrialPoint
from orchestrator.store.read.summary import RunSummary

Figure = dict[str, Any]
_AXES = {"tokens": "tokens", "usd": "US dollars", "seconds": "active seconds"}
# These are legible on a light page and on a dark one.
_COLOURS = ("#4f74e8", "#d9821b", "#1a9e8a", "#d9558f", "#8a5cd6", "#6b9e24", "#2e9fd0", "#9c6b4e")
_GREY, _GREEN = "#7c8599", "#1f9d6e"
_MARKERS: dict[str, dict[str, Any]] = {
    "disqualified": {"color": "#e0485a", "symbol": "x", "size": 9},
    "held": {"color": "#d9821b", "symbol": "diamond", "size": 9},
    "discarded": {"color": _GREY, "opacity": 0.55},
    "rescored": {"color": _GREY, "symbol": "square"},
    "undecided": {"color": "#8a5cd6", "symbol": "circle-open", "line": {"width": 2}},
    "kept": {"color": _GREEN},
    "promoted": {"color": _GREEN, "symbol": "square"},
    "approved": {"color": _GREEN, "symbol": "diamond", "size": 12},
}


class Chart(NamedTuple):
    """A figure, and what its reader must be told of it."""

    figure: Figure
    notes: list[str]


def progress_charts(summary: RunSummary) -> dict[str, Chart]:
    """Return, by title, one chart for each kind of spend that the run has."""
    end, status = summary.progress.end, summary.status
    known = {"tokens": end.tokens > 0, "usd": bool(status.usd), "seconds": True}
    return {title: _progress(summary, key) for key, title in _AXES.items() if known[key]}


def comparison_chart(summaries: Sequence[RunSummary]) -> Chart:
    """Return one chart with each run's best score, against tokens or else time."""
    key = "tokens" if any(summary.progress.end.tokens for summary in summaries) else "seconds"
    lines = [
        _best_line(summary, key, "score", summary.status.run, _COLOURS[index % len(_COLOURS)])
        for index, summary in enumerate(summaries)
    ]
    minimize = summaries[0].status.direction == "minimize"
    axis = axis_of_runs([summary.progress for summary in summaries], minimize)
    return _chart(summaries[0], key, lines, axis)


def _progress(summary: RunSummary, key: str) -> Chart:
    progress, minimize = summary.progress, summary.status.direction == "minimize"
    traces = [
        _dots(trials, key)
        for standing in _MARKERS
        if (trials := [trial for trial in progress.trials if trial.standing == standing])
    ]
    traces.append(_best_line(summary, key, "score", "best", _COLOURS[0]))
    if any(best.holdout_score is not None for best in progress.bests):
        traces.append(_best_line(summary, key, "holdout_score", "its holdout", _COLOURS[1], "dot"))
    return _chart(summary, key, traces, axis_of_run(progress, minimize, None))


def _dots(trials: Sequence[TrialPoint], key: str) -> dict[str, Any]:
    """Return the points of trials with one standing. Scores that do not count go in a strip."""
    standing = trials[0].standing
    in_strip = standing in UNTRUSTED
    return {
        "name": standing,
        "mode": "markers",
        "x": [getattr(trial, key) for trial in trials],
        "y": [0 if in_strip else trial.score for trial in trials],
        "yaxis": "y2" if in_strip else "y",
        "text": [_escaped(f"trial {t.trial}, {t.direction}: {standing}") for t in trials],
        "hoverinfo": "text" if in_strip else "x+y+text",
        "marker": {"size": 7, **_MARKERS[standing]},
        "legendrank": 2000 - list(_MARKERS).index(standing),
    }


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


def _chart(
    summary: RunSummary, key: str, traces: list[dict[str, Any]], scores: ScoreAxis | None
) -> Chart:
    def axis(title: str) -> dict[str, Any]:
        grid = {"gridcolor": "rgba(124,133,153,0.2)", "zeroline": False, "automargin": True}
        return {"title": {"text": _escaped(title), "standoff": 10}, **grid}

    better = "lower" if summary.status.direction == "minimize" else "higher"
    scale = " · log scale" if scores and scores.is_log else ""
    layout: dict[str, Any] = {
        "xaxis": axis(_AXES[key]),
        "yaxis": axis(f"{summary.status.metric} · {better} is better{scale}"),
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"color": _GREY, "family": "Helvetica, Arial, sans-serif"},
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    }
    hidden, notes = {"visible": False, "fixedrange": True}, []
    if scores:
        layout["yaxis"] |= _range_of(scores)
        if edge := _at_edge(traces, scores):
            traces = [*traces, edge]
            layout["yaxis3"] = {"overlaying": "y", "range": [0, 1], **hidden}
            notes.append(_note_on_edge(summary.status.seed_score, scores))
    if strip := [trace["name"] for trace in traces if trace.get("yaxis") == "y2"]:
        layout["yaxis"]["domain"], layout["xaxis"]["anchor"] = [0.08, 1], "y2"
        layout["yaxis2"] = {"domain": [0, 0.06], **hidden}
        kinds = " and ".join(strip).capitalize()
        notes.append(f"{kinds} scores do not count, so those trials stand below the axis.")
    return Chart({"data": traces, "layout": layout}, notes)


def _range_of(scores: ScoreAxis) -> dict[str, Any]:
    ends = [scores.low, scores.high]
    if scores.is_log:
        return {"type": "log", "minorloglabels": "complete", "range": list(map(math.log10, ends))}
    return {"range": ends, "separatethousands": True}


def _at_edge(traces: Sequence[dict[str, Any]], scores: ScoreAxis) -> dict[str, Any] | None:
    """Return marks at the axis's edge for the points that lie beyond it, if any do."""
    beyond = [
        (x, y)
        for trace in traces
        if trace.get("yaxis") != "y2"
        for x, y in zip(trace["x"], trace["y"], strict=False)
        if y is not None and not scores.low <= y <= scores.high
    ]
    if not beyond:
        return None
    symbols = ["triangle-up" if y > scores.high else "triangle-down" for _, y in beyond]
    return {
        "name": "beyond the axis",
        "mode": "markers",
        "x": [x for x, _ in beyond],
        "y": [0.985 if y > scores.high else 0.015 for _, y in beyond],
        "yaxis": "y3",
        "text": [f"{y:,.8g}" for _, y in beyond],
        "hoverinfo": "text",
        "marker": {"symbol": symbols, "size": 9, "color": _GREY},
        "legendrank": 3000,
    }


def _note_on_edge(seed: float | None, scores: ScoreAxis) -> str:
    is_beyond = seed is not None and not scores.low <= seed <= scores.high
    which = f", such as the seed's {seed:,.8g}," if is_beyond else ""
    return f"Scores beyond the axis{which} are marked at its edge. Double-click to see them all."


def _escaped(text: str) -> str:
    """Escape a label, in which plotly would read tags, entities and %{fields}."""
    return re.sub("[&<>%]", lambda found: f"&#{ord(found[0])};", text)
