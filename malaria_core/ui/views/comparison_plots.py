"""The comparison page's Plotly figures."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from malaria_core.papers.comparison.results import Row
from malaria_core.ui.widgets.plots import BLUE, ORANGE, show

_COLOURS = (ORANGE, BLUE, "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000")
_BELOW = {"orientation": "h", "y": -0.28}
_HEIGHT = 340


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _titled(traces: list[Any], title: str, height: int = _HEIGHT, **layout: Any) -> None:
    show(traces, title, height, title={"text": title, "font": {"size": 14}}, **layout)


def missed_at(rows: list[Row], step: int, parasites: int) -> None:
    ordered = sorted(rows, key=lambda row: row["fields"]["missed"][step])
    missed = [row["fields"]["missed"][step] for row in ordered]
    bars = go.Bar(
        x=[row["title"] for row in ordered],
        y=missed,
        text=missed,
        textposition="outside",
        marker={"color": [ORANGE if row is rows[0] else BLUE for row in ordered]},
    )
    axis = {"title": f"Parasites missed, of {parasites}", "range": [0, 1.1 * parasites]}
    show([bars], "missed", 280, yaxis=axis, xaxis={"tickangle": -40})


def curves(rows: list[Row], kind: str, title: str, x: str, y: str) -> None:
    mode = "lines+markers" if kind == "calibration" else "lines"
    traces = [
        go.Scatter(
            x=row["curves"][kind]["x"],
            y=row["curves"][kind]["y"],
            name=row["title"],
            mode=mode,
            line={"color": _colour(number)},
        )
        for number, row in enumerate(rows)
    ]
    ideal = {
        "type": "line",
        "x0": 0,
        "y0": 0,
        "x1": 1,
        "y1": 1,
        "line": {"dash": "dot", "width": 1},
    }
    shapes = [ideal] if kind == "calibration" else []
    _titled(traces, title, legend=_BELOW, shapes=shapes, xaxis={"title": x}, yaxis={"title": y})


def training_curves(rows: list[Row]) -> None:
    traces = [
        go.Scatter(
            x=np.linspace(0, 1, len(row["history"]) + 1)[1:].tolist(),
            y=[epoch[loss] for epoch in row["history"]],
            name=row["title"],
            showlegend=loss == "loss",
            mode="lines",
            line={"color": _colour(number), "dash": dash},
        )
        for number, row in enumerate(rows)
        for loss, dash in (("loss", "solid"), ("val_loss", "dot"))
        if row["history"] and loss in row["history"][0]
    ]
    _titled(
        traces,
        "Training loss (dotted: validation)",
        legend=_BELOW,
        xaxis={"title": "Share of the run", "tickformat": ".0%"},
        yaxis={"type": "log", "dtick": 1},
    )


def against_latency(rows: list[Row]) -> None:
    traces = []
    for number, group in enumerate(dict.fromkeys(row["group"] for row in rows)):
        own = [row for row in rows if row["group"] == group]
        traces.append(
            go.Scatter(
                x=[row["inference_ms"] for row in own],
                y=[row["accuracy"] for row in own],
                text=[row["title"] for row in own],
                name=group,
                mode="markers",
                marker={"color": _colour(number), "size": 10, "symbol": number},
            )
        )
    _titled(
        traces,
        "Accuracy against latency",
        legend=_BELOW,
        xaxis={"title": "Milliseconds a cell", "type": "log", "dtick": 1},
        yaxis={"tickformat": ".0%"},
    )


def confusion(row: Row, classes: list[str], task: str) -> None:
    table = go.Heatmap(
        z=row["confusion"],
        x=classes,
        y=classes,
        texttemplate="%{z}",
        colorscale=[[0, "white"], [1, BLUE]],
        showscale=False,
    )
    layout = {"xaxis": {"title": "Called"}, "yaxis": {"title": "Label", "autorange": "reversed"}}
    _titled([table], f"{row['title']}: {task}", 260, **layout)


def class_distribution(counts: dict[str, dict[str, int]], title: str) -> None:
    traces = [
        go.Bar(x=list(own), y=list(own.values()), name=split, marker={"color": _colour(number + 1)})
        for number, (split, own) in enumerate(counts.items())
    ]
    _titled(traces, title, legend=_BELOW, yaxis={"title": "Cells"})


def critical_difference(stages: dict[str, Any]) -> None:
    """Each bar is half the critical difference to either side: two that overlap do not differ."""
    rows = sorted(stages["models"], key=lambda row: -stages["mean_ranks"][row["name"]])
    points = go.Scatter(
        x=[stages["mean_ranks"][row["name"]] for row in rows],
        y=[f"{row['title']} ({row['group']})" for row in rows],
        error_x={"type": "constant", "value": stages["critical_difference"] / 2},
        mode="markers",
        marker={"color": BLUE, "size": 10},
    )
    title = "Critical difference: models whose bars overlap do not differ"
    _titled([points], title, xaxis={"title": "Mean rank (1 is the best)"})
