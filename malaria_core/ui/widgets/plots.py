"""The Plotly figures. No user's text goes into one, since Plotly reads tags in its labels."""

from datetime import timedelta
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from malaria_core.films.kind import FilmKind
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.worklist import Entry

BLUE, ORANGE = "#0072B2", "#D55E00"


def show(traces: list[Any], key: str, height: int, **layout: Any) -> None:
    """Draw a figure in the dashboard's style. `height` is in pixels."""
    # Plotly's default template takes longer to copy than the rest of a review step.
    figure = go.Figure(
        traces,
        {
            "template": {},
            "height": height,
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
        y=[kind.label_names[label] for label in probabilities],
        orientation="h",
        marker={"color": [kind.label_colours[label] for label in probabilities]},
        text=[f"{value:.1%}" for value in values],
        textposition="outside",
        hoverinfo="skip",
    )
    show(
        [bars],
        key,
        height,
        xaxis={"range": [0, 1.3], "visible": False, "fixedrange": True},
        yaxis={"autorange": "reversed", "fixedrange": True},
    )


def _thin_film_share(entry: Entry) -> tuple[bool, float, float, float] | None:
    """Whether it is provisional; the share; and the ends of its interval or its range."""
    count = entry.conclusion.films.get(THIN.name)
    if count and count.share is not None and count.interval:
        return False, count.share, *count.interval
    film = entry.result.films.get(THIN.name)
    if entry.changeable and film and film.enough_cells:
        low, high = film.share_range
        return True, low, low, high
    return None


def parasitaemia_trend(history: list[Entry], alert_share: float) -> None:
    """Decided specimens with their intervals; provisional ones hollow, with their range."""
    start = history[0].specimen.taken_at
    points = pd.DataFrame(
        [
            (round((entry.specimen.taken_at - start) / timedelta(days=1), 2), *point)
            for entry in history
            if (point := _thin_film_share(entry))
        ],
        columns=["day", "provisional", "share", "low", "high"],
    )
    traces = [
        go.Scatter(
            x=shown["day"],
            y=shown["share"],
            error_y={
                "array": shown["high"] - shown["share"],
                "arrayminus": shown["share"] - shown["low"],
            },
            name="Provisional range" if provisional else "Reviewed, with 95% interval",
            mode="markers" if provisional else "lines+markers",
            marker={
                "size": 11,
                "color": BLUE,
                "symbol": "circle-open" if provisional else "circle",
            },
            showlegend=True,
        )
        for provisional, shown in points.groupby("provisional")
    ]
    threshold = {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": alert_share,
        "y1": alert_share,
        "line": {"dash": "dot", "color": ORANGE},
        "label": {"text": "alert threshold", "textposition": "end"},
    }
    show(
        traces, "trend", 380, shapes=[threshold], legend={"orientation": "h", "y": 1.1},
        xaxis={"title": "Days since the first specimen"},
        yaxis={"title": "Parasitaemia", "tickformat": ".1%", "rangemode": "tozero"},
    )  # fmt: skip


def daily_line(days: pd.DataFrame, column: str, title: str, tick_format: str) -> None:
    """One column of a table that has a row for each day."""
    line = go.Scatter(x=days["day"], y=days[column], mode="lines+markers", line={"color": BLUE})
    show(
        [line],
        column,
        220,
        title={"text": title, "font": {"size": 14}},
        xaxis={"tickformat": "%d %b"},
        yaxis={"tickformat": tick_format, "rangemode": "tozero"},
    )


def review_curve(curve: dict[str, list[float]], needless: float, shown: float) -> None:
    """Parasites shown against needless reviews, with a dot at the chosen threshold."""
    traces = [
        go.Scatter(
            x=curve["needless"], y=curve["shown"], line={"color": BLUE}, name="Every threshold"
        ),
        go.Scatter(
            x=[needless],
            y=[shown],
            mode="markers",
            marker={"size": 13, "color": ORANGE},
            name="This one",
        ),
    ]
    show(
        traces, "curve", 260, showlegend=False,
        xaxis={"title": "Needless reviews", "tickformat": ".0%", "range": [0, 0.08]},
        yaxis={"title": "Parasites shown", "tickformat": ".0%", "range": [0.6, 1.02]},
    )  # fmt: skip
