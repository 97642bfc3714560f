"""The comparison page's Plotly figures. Each has a line that says how to read it."""

from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from malaria_core.language import phrase, tr, translated
from malaria_core.papers.comparison.schema import Counts, Curve, Row, StageRow, Stages
from malaria_core.papers.registry import SHIPPED
from malaria_core.ui.widgets.plots import BLUE, ORANGE, OTHER_COLOURS, show

_COLOURS = (ORANGE, BLUE, *OTHER_COLOURS)
_BELOW = {"orientation": "h", "y": -0.28}
_SPLITS = {"train": phrase("Training"), "val": phrase("Validation"), "test": phrase("Test")}
_HEIGHT = 340
_BAR_HEIGHT = 17
# Good models differ only in these parts of an axis.
_NEAR_NONE = (-0.002, 0.15)
_NEAR_ALL = (0.85, 1.002)
_DIAGONAL = {
    "type": "line",
    "x0": 0,
    "y0": 0,
    "x1": 1,
    "y1": 1,
    "line": {"dash": "dot", "width": 1},
}


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _plot(
    traces: list[Any], title: str, reading: str, height: int = _HEIGHT, **layout: Any
) -> None:
    with st.container():
        st.html(f'<b>{escape(title)}</b><div style="font-size:0.85rem">{escape(reading)}</div>')
        show(traces, title, height, **layout)


def missed_at(rows: list[Row], step: int, parasites: int) -> None:
    """The parasites that each model misses, at one of the comparison's review shares."""
    ordered = sorted(rows, key=lambda row: row.fields.missed[step])
    missed = [row.fields.missed[step] for row in ordered]
    bars = go.Bar(
        x=missed,
        y=[translated(row.title) for row in ordered],
        orientation="h",
        text=missed,
        textposition="outside",
        marker={"color": [ORANGE if row.name == SHIPPED else BLUE for row in ordered]},
    )
    _plot(
        [bars],
        tr("Parasites missed, of {parasites}", parasites=parasites),
        tr("A shorter bar is safer. Every model sends the same share of healthy cells to review."),
        _BAR_HEIGHT * len(rows),
        xaxis={"range": [0, 1.15 * parasites], "visible": False, "fixedrange": True},
        yaxis={"autorange": "reversed", "dtick": 1, "fixedrange": True},
    )


def _lines(curves: dict[str, Curve], mode: str = "lines") -> list[go.Scatter]:
    return [
        go.Scatter(x=curve.x, y=curve.y, name=title, mode=mode, line={"color": _colour(number)})
        for number, (title, curve) in enumerate(curves.items())
    ]


def roc(rows: list[Row]) -> None:
    """Sensitivity against false positives."""
    _plot(
        _lines({translated(row.title): row.curves.roc for row in rows}),
        "ROC",
        tr("The nearer to the top left corner, the better. Only that corner is shown."),
        legend=_BELOW,
        xaxis={"title": tr("False positive rate"), "range": _NEAR_NONE},
        yaxis={"title": tr("Sensitivity"), "range": _NEAR_ALL},
    )


def precision_recall(rows: list[Row]) -> None:
    """Precision against recall."""
    _plot(
        _lines({translated(row.title): row.curves.precision_recall for row in rows}),
        tr("Precision and recall"),
        tr("The nearer to the top right corner, the better. Only that corner is shown."),
        legend=_BELOW,
        xaxis={"title": tr("Recall"), "range": _NEAR_ALL},
        yaxis={"title": tr("Precision"), "range": _NEAR_ALL},
    )


def calibration(rows: list[Row]) -> None:
    """Whether a probability means what it says."""
    _plot(
        _lines({translated(row.title): row.curves.calibration for row in rows}, "lines+markers"),
        tr("Calibration"),
        tr("On the dotted line, 8 in 10 of the cells that are given 0.8 hold a parasite."),
        legend=_BELOW,
        shapes=[_DIAGONAL],
        xaxis={"title": tr("Predicted")},
        yaxis={"title": tr("Observed")},
    )


def training_curves(rows: list[Row]) -> None:
    """The losses over each model's run."""
    traces = [
        go.Scatter(
            x=np.linspace(0, 1, len(row.history) + 1)[1:].tolist(),
            y=[epoch[loss] for epoch in row.history],
            name=translated(row.title),
            showlegend=loss == "loss",
            mode="lines",
            line={"color": _colour(number), "dash": dash},
        )
        for number, row in enumerate(rows)
        for loss, dash in (("loss", "solid"), ("val_loss", "dot"))
        if row.history and loss in row.history[0]
    ]
    _plot(
        traces,
        tr("Training loss"),
        tr(
            "A line that still falls had more to learn. Dotted is validation. The shipped model's "
            "loss is of another kind, so its height does not compare."
        ),
        legend=_BELOW,
        xaxis={"title": tr("Share of the run"), "tickformat": ".0%"},
        yaxis={"type": "log", "dtick": 1},
    )


def against_latency(rows: list[Row]) -> None:
    """Every timed model as one point."""
    traces = []
    for number, group in enumerate(dict.fromkeys(row.group for row in rows)):
        own = [row for row in rows if row.group == group and row.inference_ms]
        traces.append(
            go.Scatter(
                x=[row.inference_ms for row in own],
                y=[row.accuracy for row in own],
                text=[translated(row.title) for row in own],
                name=translated(group),
                mode="markers",
                marker={"color": _colour(number), "size": 10, "symbol": number},
            )
        )
    _plot(
        traces,
        tr("Accuracy against latency"),
        tr(
            "Higher is more accurate, and further left is faster. Point at a mark to see its model."
        ),
        legend=_BELOW,
        xaxis={"title": tr("Milliseconds a cell"), "type": "log", "dtick": 1},
        yaxis={"tickformat": ".0%"},
    )


def confusion(row: Row | StageRow, classes: list[str]) -> None:
    """One model's calls against the labels."""
    table = go.Heatmap(
        z=row.confusion,
        x=list(map(translated, classes)),
        y=list(map(translated, classes)),
        texttemplate="%{z}",
        colorscale=[[0, "white"], [1, BLUE]],
        showscale=False,
    )
    _plot(
        [table],
        tr("Calls: {model}", model=translated(row.title)),
        tr("Cells on the diagonal are right. All others are errors."),
        260,
        xaxis={"title": tr("Called")},
        yaxis={"title": tr("Label"), "autorange": "reversed"},
    )


def class_distribution(counts: Counts, title: str) -> None:
    """The cells of each class in each split."""
    traces = [
        go.Bar(
            x=list(map(translated, own)),
            y=list(own.values()),
            name=translated(_SPLITS[split]),
            marker={"color": _colour(number + 1)},
        )
        for number, (split, own) in enumerate(counts.items())
    ]
    reading = tr(
        "Models learn from the training cells. They are chosen on the validation cells, and "
        "scored on the test cells."
    )
    _plot(traces, title, reading, legend=_BELOW, yaxis={"title": tr("Cells")})


def critical_difference(stages: Stages) -> None:
    """Each bar is half the critical difference to either side of a model's mean rank."""
    ranks = stages.mean_ranks
    rows = sorted((row for row in stages.models if row.name in ranks), key=lambda r: -ranks[r.name])
    points = go.Scatter(
        x=[ranks[row.name] for row in rows],
        y=[translated(row.title) for row in rows],
        error_x={"type": "constant", "value": stages.critical_difference / 2},
        mode="markers",
        marker={"color": BLUE, "size": 10},
    )
    _plot(
        [points],
        tr("Critical difference"),
        tr("Further left is better. Two models whose bars overlap are not shown to differ."),
        xaxis={"title": tr("Mean rank (1 is the best)")},
    )
