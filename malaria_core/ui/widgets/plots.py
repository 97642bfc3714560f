"""The Plotly figures. No user's text goes into one, since Plotly reads tags in its labels."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from malaria_core.films.kind import FilmKind
from malaria_core.films.thin.kind import THIN
from malaria_core.language import day, separators, tr, translated
from malaria_core.ui.widgets.cell_view import chance

BLUE, ORANGE = "#0072B2", "#D55E00"
OTHER_COLOURS = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")


def show(traces: list[Any], key: str, height: int, **layout: Any) -> None:
    """Draw a figure in the dashboard's style. `height` is in pixels."""
    # Plotly's default template takes longer to copy than the rest of a review step.
    figure = go.Figure(
        traces,
        {
            "template": {},
            "height": height,
            "separators": separators(),
            "dragmode": False,  # a finger on a plot scrolls the page
            "margin": {"l": 0, "r": 10, "t": 28 if "title" in layout else 4, "b": 0},
            **layout,
        },
    )
    st.plotly_chart(figure, key=key, height=height, config={"displayModeBar": False})


def probability_bars(
    probabilities: dict[str, float], key: str, height: int = 230, kind: FilmKind = THIN
) -> None:
    """A bar for each of the model's labels."""
    values = list(probabilities.values())
    bars = go.Bar(
        x=values,
        y=[translated(kind.label_names[label]) for label in probabilities],
        orientation="h",
        marker={"color": [kind.label_colours[label] for label in probabilities]},
        text=[chance(value) for value in values],
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    show(
        [bars],
        key,
        height,
        title={"text": tr("The model's chance of each label"), "font": {"size": 13}},
        xaxis={"range": [0, 1.3], "visible": False, "fixedrange": True},
        yaxis={"autorange": "reversed", "fixedrange": True, "automargin": True, "dtick": 1},
    )


def daily_line(values: Mapping[date, float], key: str, title: str, tick_format: str) -> None:
    """A point for each day."""
    line = go.Scatter(
        x=list(map(day, values)),
        y=list(values.values()),
        mode="lines+markers",
        line={"color": BLUE},
    )
    show(
        [line],
        key,
        220,
        title={"text": title, "font": {"size": 14}},
        xaxis={"type": "category", "nticks": 3},
        yaxis={"tickformat": tick_format, "rangemode": "tozero"},
    )


def review_curve(curve: dict[str, list[float]], needless: float, shown: float) -> None:
    """Parasites shown against needless reviews, with a dot at the chosen threshold."""
    traces = [
        go.Scatter(
            x=curve["needless"], y=curve["shown"], line={"color": BLUE}, name=tr("Every threshold")
        ),
        go.Scatter(
            x=[needless],
            y=[shown],
            mode="markers",
            marker={"size": 13, "color": ORANGE},
            name=tr("This one"),
        ),
    ]
    show(
        traces, "curve", 260, showlegend=False,
        xaxis={"title": tr("Needless reviews"), "tickformat": ".0%", "range": [0, 0.08]},
        yaxis={"title": tr("Parasites shown"), "tickformat": ".0%", "range": [0.6, 1.02]},
    )  # fmt: skip
