"""A report's figures, as plotly.js takes them."""

import re
from collections.abc import Sequence
from typing import Any

from orchestrator.store.read.progress import SpendPoint
from orchestrator.store.read.summary import RunSummary

Figure = dict[str, Any]
_AXES = {"tokens": "tokens", "usd": "US dollars", "seconds": "active seconds"}
# These read on a light page and on a dark one.
_COLOURS = ("#4f74e8", "#d9821b", "#1a9e8a", "#d9558f", "#8a5cd6", "#6b9e24", "#2e9fd0", "#9c6b4e")
_GREY = "#7c8599"


def progress_charts(dossier: RunSummary) -> dict[str, Figure]:
    """By title, one for each kind of spend that the run has."""
    end, status = dossier.progress.end, dossier.status
    known = {"tokens": end.tokens > 0, "usd": bool(status.usd), "seconds": True}
    return {title: _progress(dossier, key) for key, title in _AXES.items() if known[key]}


def comparison_chart(dossiers: Sequence[RunSummary]) -> Figure:
    key = "tokens" if any(dossier.progress.end.tokens for dossier in dossiers) else "seconds"
    lines = [
        _steps(dossier, key, "score", dossier.status.run, _COLOURS[index % len(_COLOURS)])
        for index, dossier in enumerate(dossiers)
    ]
    return _figure(dossiers[0], key, lines)


def _progress(dossier: RunSummary, key: str) -> Figure:
    trials = [t for t in dossier.progress.trials if t.score is not None and t.outcome != "held"]
    dots = {
        "name": "trials",
        "mode": "markers",
        "x": [getattr(trial, key) for trial in trials],
        "y": [trial.score for trial in trials],
        "text": [_literal(f"trial {t.trial}, {t.direction}: {t.outcome}") for t in trials],
        "marker": {"color": _GREY, "opacity": 0.45, "size": 6},
    }
    traces = [dots, _steps(dossier, key, "score", "best", _COLOURS[0])]
    if any(best.holdout_score is not None for best in dossier.progress.bests):
        traces.append(_steps(dossier, key, "holdout_score", "its holdout", _COLOURS[1], "dot"))
    return _figure(dossier, key, traces)


def _steps(
    dossier: RunSummary, key: str, split: str, name: str, colour: str, dash: str = "solid"
) -> dict[str, Any]:
    bests = dossier.progress.bests
    points: list[SpendPoint] = [*bests, dossier.progress.end]
    return {
        "name": _literal(name),
        "mode": "lines",
        "x": [getattr(point, key) for point in points],
        "y": [getattr(best, split) for best in [*bests, *bests[-1:]]],
        "line": {"shape": "hv", "color": colour, "width": 2.5, "dash": dash},
    }


def _figure(dossier: RunSummary, key: str, traces: list[dict[str, Any]]) -> Figure:
    def axis(title: str) -> dict[str, Any]:
        grid = {"gridcolor": "rgba(124,133,153,0.2)", "zeroline": False, "automargin": True}
        return {"title": {"text": _literal(title), "standoff": 10}, **grid}

    better = "lower" if dossier.status.direction == "minimize" else "higher"
    layout = {
        "xaxis": axis(_AXES[key]),
        "yaxis": axis(f"{dossier.status.metric} · {better} is better"),
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"color": _GREY, "family": "Helvetica, Arial, sans-serif"},
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": layout}


def _literal(text: str) -> str:
    """plotly reads tags, entities and %{fields} in labels."""
    return re.sub("[&<>%]", lambda found: f"&#{ord(found[0])};", text)
