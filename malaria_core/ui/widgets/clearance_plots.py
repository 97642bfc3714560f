"""Density on a logarithmic scale against hours, for one patient and for a study's arms."""

from collections import defaultdict
from collections.abc import Sequence
from html import escape
from itertools import cycle
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from malaria_core.laboratory.studies.clearance import (
    FEWEST_TIMES,
    Arm,
    Fit,
    Point,
    fit_clearance,
    points_of,
    positive_on_day_3,
    why_left_out,
)
from malaria_core.laboratory.studies.slides import Slide
from malaria_core.language import tr, translated
from malaria_core.ui.text import headline, notice
from malaria_core.ui.widgets.plots import BLUE, ORANGE, OTHER_COLOURS, show

_ARM_COLOURS = (BLUE, ORANGE, *OTHER_COLOURS)
_GREY = "#666666"
_MOST_NAMED = 8
_MOST_POINTS = 500
_HOURS_WITH_DAILY_TICKS = (36, 340)


def arm_name(arm: Arm) -> str:
    """As plain text."""
    return arm.name or tr("No arm")


def _markers(
    points: Sequence[Point], name: str, colour: str, *, hollow: bool = False, **others: Any
) -> dict[str, Any]:
    """A slide with no parasite is a triangle, at the density that it still allows."""
    densities = [point.density for point in points]
    symbols = ["circle" if one.per_ul else "triangle-down" for one in densities]
    return {
        "type": "scatter",
        "x": [point.hours for point in points],
        "y": [one.per_ul or one.high for one in densities],
        "name": escape(name, quote=False),  # Plotly reads tags in its labels
        "mode": "markers",
        "marker": {
            "size": others.pop("size", 11),
            "color": colour,
            "symbol": [f"{symbol}-open" for symbol in symbols] if hollow else symbols,
        },
        "showlegend": True,
        **others,
    }


def _with_intervals(points: Sequence[Point], name: str, *, hollow: bool) -> dict[str, Any]:
    densities = [point.density for point in points]
    bars = {
        "array": [one.high - one.per_ul if one.per_ul else None for one in densities],
        "arrayminus": [one.per_ul - one.low if one.per_ul else None for one in densities],
    }
    return _markers(points, name, _GREY if hollow else BLUE, hollow=hollow, error_y=bars)


def hours_axis() -> dict[str, Any]:
    """It shows at least the first day, however few the points."""
    return {"title": tr("Hours"), "zeroline": False, "autorangeoptions": {"include": [-1, 25]}}


def _plot(traces: list[Any], points: Sequence[Point], key: str) -> None:
    hours = [point.hours for point in points]
    values = [point.density.per_ul or point.density.high for point in points]
    is_daily = _HOURS_WITH_DAILY_TICKS[0] <= max(hours) - min(hours) <= _HOURS_WITH_DAILY_TICKS[1]
    show(
        traces, key, 360, legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        xaxis=hours_axis() | {"dtick": 24 if is_daily else None},
        yaxis={
            "title": tr("Asexual parasites per µL"), "type": "log", "tickformat": ",d",
            "dtick": 1 if max(values) > 100 * min(values) else "D2",
        },
    )  # fmt: skip
    if not all(point.density.per_ul for point in points):
        st.caption(tr("A triangle means that no parasite was seen. The density is below it."))


def show_course(slides: Sequence[Slide]) -> None:
    """One patient. A slide that is not reviewed yet is hollow, and one with no point is named."""
    unreviewed = [slide for slide in slides if slide.reviewed is None]
    read = points_of(slides, reviewed=True)
    called = points_of(unreviewed, reviewed=False)
    fit = fit_clearance(read)
    headline(_half_life(fit), _day_3(positive_on_day_3(slides)))
    traces: list[Any] = [
        _with_intervals(read, tr("Reviewed, with 95% interval"), hollow=False),
        _with_intervals(called, tr("Provisional"), hollow=True),
    ]
    if fit:
        line = {"color": ORANGE, "dash": "dash"}
        traces.append(
            go.Scatter(x=fit.hours, y=fit.per_ul, mode="lines", line=line, name=tr("Fitted line"))
        )
    if read or called:
        _plot(traces, [*read, *called], "course")
    show_left_out(slides, reviewed=None)


def _half_life(fit: Fit | None) -> str:
    if fit is None:
        return tr("A half-life needs {n} falling, reviewed counts", n=FEWEST_TIMES)
    return tr("Half-life {hours:.1f} hours, from {n:,} counts", hours=fit.half_life, n=fit.points)


def _day_3(is_positive: bool | None) -> str:
    if is_positive is None:
        return tr("Day 3: there is no reviewed count from 60 to 84 hours.")
    if is_positive:
        return tr("Day 3: asexual parasites were still seen.")
    return tr("Day 3: no asexual parasites were seen.")


def show_arms(arms: Sequence[Arm]) -> None:
    """Every slide as a faint point, and a line through each arm's medians."""
    points = [point for arm in arms for point in arm.points]
    is_crowded = len(points) > _MOST_POINTS
    traces: list[Any] = []
    for arm, colour in zip(arms, cycle(_ARM_COLOURS)):
        name = arm_name(arm)
        common: dict[str, Any] = {"legendgroup": str(len(traces))}
        medians = arm.medians
        # A limit of detection can lie above the last density, and a line to it would seem to rise.
        seen = [point for point in medians if point.density.per_ul]
        unseen = [point for point in medians if not point.density.per_ul]
        traces += [
            _markers(unseen, name, colour, showlegend=False, **common),
            _markers(
                [] if is_crowded else arm.points,
                name,
                colour,
                size=6,
                opacity=0.35,
                showlegend=False,
                **common,
            ),
            _markers(seen, tr("{arm}: median", arm=name), colour, mode="lines+markers", **common),
        ]
    if points:
        _plot(traces, points, "arms_plot")
    if is_crowded:
        st.caption(tr("With more than {n:,} slides, only the medians are drawn.", n=_MOST_POINTS))


def show_left_out(slides: Sequence[Slide], *, reviewed: bool | None) -> None:
    """Name the slides that have no point, and say why. With None, each has its own best count."""
    names = defaultdict(list)
    for slide in slides:
        by_person = slide.reviewed is not None if reviewed is None else reviewed
        if reason := why_left_out(slide, reviewed=by_person):
            names[reason].append(slide.described.slide)
    for reason, own in names.items():
        listed = ", ".join(own[:_MOST_NAMED])
        if len(own) > _MOST_NAMED:
            listed = tr("{names} and {n:,} more", names=listed, n=len(own) - _MOST_NAMED)
        notice(
            tr("Not in the plot: {names}. {reason}", names=listed, reason=translated(reason)),
            "warning",
        )
