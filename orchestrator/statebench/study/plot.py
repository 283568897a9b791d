"""This module plots a study's accuracy against length, as a page that needs no network."""

from itertools import product
from pathlib import Path

from plotly.colors import qualitative
from plotly.subplots import make_subplots

from orchestrator.statebench.study.config import ARCHITECTURES
from orchestrator.statebench.study.results import StudyResults, averages

_ROW_HEIGHT = 320


def write_plot(file: Path, results: StudyResults) -> None:
    """Write a chart for each form and tier. The bars span the seeds."""
    config, scores = results.config, averages(results.models)
    lengths = sorted(config.test_assignments)
    panels = list(product(config.test_forms, config.tiers))
    figure = make_subplots(
        rows=len(config.test_forms),
        cols=len(config.tiers),
        subplot_titles=[f"{tier}<br><sub>{config.describe(form)}</sub>" for form, tier in panels],
        shared_yaxes="all",
        x_title="assignments (the dotted line is the length in training)",
        y_title="final states that are wholly right",
    )
    for (index, (form, tier)), name in product(enumerate(panels), config.architectures):
        row, column = divmod(index, len(config.tiers))
        points = [scores[form, tier, name, length] for length in lengths]
        figure.add_scatter(
            name=name,
            legendgroup=name,
            showlegend=index == 0,
            x=lengths,
            y=[point.mean for point in points],
            error_y={
                "array": [point.high - point.mean for point in points],
                "arrayminus": [point.mean - point.low for point in points],
                "thickness": 1,
            },
            line_color=qualitative.Safe[ARCHITECTURES.index(name)],
            row=row + 1,
            col=column + 1,
        )
    figure.add_vline(config.train_assignments, line_dash="dot", line_color="grey")
    figure.update_xaxes(type="log", tickvals=lengths)
    figure.update_yaxes(range=[-0.05, 1.05], tickformat=".0%")
    figure.update_layout(template="plotly_white", height=100 + _ROW_HEIGHT * len(config.test_forms))
    figure.write_html(file)
