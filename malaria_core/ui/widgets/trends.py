"""One patient's parasitaemia over the days of treatment, beside the alert threshold."""

from collections.abc import Sequence

import plotly.graph_objects as go

from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.studies.slides import Slide
from malaria_core.language import tr
from malaria_core.ui.text import headline
from malaria_core.ui.widgets.clearance_plots import hours_axis
from malaria_core.ui.widgets.plots import BLUE, ORANGE, show


def _trace(slides: Sequence[Slide], *, reviewed: bool) -> go.Scatter:
    """Each thin film's share, with a bar for its interval."""
    points = [
        (slide.described.hours, thin.share, *thin.interval)
        for slide in slides
        if (slide.reviewed is not None) == reviewed
        and slide.described.hours is not None
        and (thin := slide.films(reviewed=reviewed).get(THIN.name))
        and thin.share is not None
        and thin.interval
    ]
    return go.Scatter(
        x=[hours for hours, *_ in points],
        y=[share for _, share, *_ in points],
        error_y={
            "array": [high - share for _, share, _, high in points],
            "arrayminus": [share - low for _, share, low, _ in points],
        },
        name=tr("Reviewed, with 95% interval") if reviewed else tr("Provisional"),
        mode="lines+markers" if reviewed else "markers",
        marker={"size": 11, "color": BLUE, "symbol": "circle" if reviewed else "circle-open"},
        showlegend=True,
    )


def show_parasitaemia(slides: Sequence[Slide], alert_share: float) -> None:
    """Nothing, where no thin film has a percentage."""
    traces = [_trace(slides, reviewed=reviewed) for reviewed in (True, False)]
    if not any(trace.x for trace in traces):
        return
    headline(tr("Parasitaemia"), tr("On the thin film"))
    threshold = {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": alert_share,
        "y1": alert_share,
        "line": {"dash": "dot", "color": ORANGE},
        "label": {"text": tr("alert threshold"), "textposition": "end", "yanchor": "bottom"},
    }
    show(
        traces, "trend", 360, shapes=[threshold],
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        xaxis=hours_axis(),
        yaxis={"title": tr("Parasitaemia"), "tickformat": ".1%", "rangemode": "tozero",
               "autorangeoptions": {"include": 1.15 * alert_share}},
    )  # fmt: skip
