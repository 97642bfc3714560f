"""One patient's results over the days of treatment."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.worklist import Entry
from malaria_core.ui.text import notice
from malaria_core.ui.widgets.plots import BLUE, ORANGE, show

_FILM_COLOURS = {"thin": BLUE, "thick": ORANGE, "eyepiece": "#009E73"}


def _day(entry: Entry, history: list[Entry]) -> float:
    return round((entry.specimen.taken_at - history[0].specimen.taken_at) / timedelta(days=1), 2)


def _trace(
    points: pd.DataFrame, name: str, colour: str, symbol: str = "circle", *, joined: bool = True
) -> go.Scatter:
    """Each day's value, with a bar from its low end to its high one."""
    value = points["value"]
    return go.Scatter(
        x=points["day"],
        y=value,
        error_y={"array": points["high"] - value, "arrayminus": value - points["low"]},
        name=name,
        mode="lines+markers" if joined else "markers",
        marker={"size": 11, "color": colour, "symbol": symbol},
        showlegend=True,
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


def show_trends(history: list[Entry], alert_share: float) -> None:
    """The density where a thick film was counted, and the parasitaemia where a thin one was."""
    plots: list[Callable[[], None]] = []
    if any(film != THIN.name for film, *_ in _densities(history)):
        plots.append(partial(_density_trend, history))
    if any(map(_thin_film_share, history)):
        plots.append(partial(_parasitaemia_trend, history, alert_share))
    if not plots:
        notice("No specimen of this patient has a count to plot yet.")
        return
    for column, plot in zip(st.columns(len(plots)), plots, strict=True):
        with column:
            plot()


def _parasitaemia_trend(history: list[Entry], alert_share: float) -> None:
    """Decided specimens with their intervals; provisional ones hollow, with their range."""
    points = pd.DataFrame(
        [(_day(entry, history), *point) for entry in history if (point := _thin_film_share(entry))],
        columns=["day", "provisional", "value", "low", "high"],
    )
    traces = [
        _trace(shown, "Provisional range", BLUE, "circle-open", joined=False)
        if provisional
        else _trace(shown, "Reviewed, with 95% interval", BLUE)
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


def _densities(history: list[Entry]) -> Iterator[tuple[str, str, bool, float, float, float, float]]:
    """The film and its title; whether none was seen; the day; the density and its interval."""
    for entry in history:
        day = _day(entry, history)
        for name, film in entry.conclusion.films.items():
            if film.parasites_per_ul and film.interval:
                low, high = (end * film.reference_per_ul for end in film.interval)
                yield name, film.title, False, day, film.parasites_per_ul, low, high
            elif bound := film.still_allowed_per_ul:
                yield name, film.title, True, day, bound, bound, bound


def _density_trend(history: list[Entry]) -> None:
    """Every final count of either film. One with no parasite stands at the density it allows."""
    points = pd.DataFrame(
        _densities(history), columns=["film", "title", "none", "day", "value", "low", "high"]
    )
    traces = []
    for (film, title, none), shown in points.groupby(["film", "title", "none"]):
        colour = _FILM_COLOURS[str(film)]
        if none:
            name = f"{title}: none seen, so below this"
            trace = _trace(shown, name, colour, "triangle-down-open", joined=False)
            traces.append(trace.update(error_y_visible=False))
        else:
            traces.append(_trace(shown, str(title), colour))
    show(
        traces, "density", 380, legend={"orientation": "h", "y": 1.1},
        xaxis={"title": "Days since the first specimen"},
        yaxis={"title": "Asexual parasites per µL", "type": "log", "tickformat": ",d", "dtick": 1},
    )  # fmt: skip
