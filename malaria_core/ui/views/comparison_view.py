"""The measured comparison, section by section."""

import streamlit as st

from malaria_core.papers.comparison import tables
from malaria_core.papers.comparison.results import COMMON_BUDGET, SPECIMEN_CELLS
from malaria_core.papers.comparison.schema import Comparison
from malaria_core.papers.registry import PAPERS, SHIPPED, STAGE_MODELS, title
from malaria_core.ui.views import comparison_plots as plots
from malaria_core.ui.widgets.components import table

_FIRST_PLOTTED = (SHIPPED, "moni", "shuaibu", "vgg16")
_MATRICES_IN_A_ROW = 4


def _table(key: str, rows: tables.Table) -> None:
    """A word joiner after its dash keeps an interval on one line."""
    table(key, [{name: text.replace("–", "–\u2060") for name, text in row.items()} for row in rows])


def on_fields(comparison: Comparison) -> None:
    """What each model misses on whole fields, and how much review it costs."""
    data = comparison.data
    left, right = st.columns([2, 3], gap="medium")
    with left:
        chosen = st.select_slider(
            "Healthy cells that a person reviews",
            comparison.review_shares,
            COMMON_BUDGET,
            format_func=lambda share: f"{share:.1%} ({share * SPECIMEN_CELLS:,.0f} a specimen)",
        )
        step = comparison.review_shares.index(chosen)
        plots.missed_at(comparison.rows, step, data.field_parasites)
    with right:
        st.html("<b>Each model at its own threshold</b>")
        _table("on_fields", tables.on_fields(comparison))
        st.caption(
            f"Test fields, separated by our watershed, with {data.field_parasites} parasites. The "
            "shipped model is scored on all their cells. The others get the parasites, a random "
            f"sample of {data.field_others:,} other cells, and {data.field_clean} cells from films "
            "without malaria for the false alarms. They send a cell to review from a probability "
            f"of {comparison.protocol.review_from}. Expect less of the shipped model in a "
            "laboratory that it has not learnt from. The 95% intervals are in brackets."
        )


def on_cells(comparison: Comparison) -> None:
    """The papers' own test, on ready-cut cells, and what each model costs."""
    data = comparison.data
    published = comparison.as_published
    papers = "; ".join(f"{letter}, {name}" for letter, name in PAPERS.items())
    st.caption(
        f"{comparison.method} A frozen model is an ImageNet network with only its last layer "
        f"fitted, on {comparison.protocol.train_cells:,} cells."
    )
    _table("on_cells", tables.on_cells(comparison))
    st.caption(
        f"{sum(data.detection['test'].values()):,} undisputed NIH test cells of "
        f"{data.test_patients} patients, split by patient; the 95% intervals resample patients. "
        f"Ranks are within a group. {tables.NOT_COMPARABLE} Papers: {papers}. With its paper's own "
        f"settings on {published.train_cells:,} cells, {title(published.name)} reaches "
        f"{published.accuracy:.1%}."
    )
    _table("costs", tables.costs(comparison))
    st.caption(f"Timed on {comparison.machine}. A dash means not measured.")


def curves(comparison: Comparison) -> None:
    """The curves and confusion matrices of the models that the reader picks."""
    rows = {row.title: row for row in comparison.rows}
    first = [row.title for row in comparison.models if row.name in _FIRST_PLOTTED]
    chosen = [rows[name] for name in st.multiselect("Models", list(rows), first)]
    for column, plot in zip(
        st.columns(3), (plots.roc, plots.precision_recall, plots.calibration), strict=True
    ):
        with column:
            plot(chosen)
    left, middle, right = st.columns(3)
    with left:
        plots.training_curves(chosen)
    with middle:
        plots.against_latency(comparison.rows)
    with right:
        plots.class_distribution(comparison.data.detection, "Classes of the NIH cells")
    for start in range(0, len(chosen), _MATRICES_IN_A_ROW):
        for column, row in zip(st.columns(_MATRICES_IN_A_ROW), chosen[start:], strict=False):
            with column:
                plots.confusion(row, list(comparison.data.detection["test"]))


def stages(comparison: Comparison) -> None:
    """Paper D's task, with its tests over repeated splits."""
    staged = comparison.stages
    rows = {row.title: row for row in staged.models}
    unmeasured = [title(name) for name in STAGE_MODELS if title(name) not in rows]
    _table("stages", tables.stages(comparison))
    st.caption(
        "Paper D's models on P. vivax stages. The shipped model learnt from far more, and sees "
        "each cell in its field. These data have no patients, so they are split "
        "by runs of fields, and one slide can be on both sides. The first three figures are on "
        f"test; worst to mode are accuracies over {comparison.protocol.repeats} repeated "
        f"splits of the training fields. Friedman's χ² is {staged.friedman_statistic:.1f} "
        f"(p = {staged.friedman_p:.2g}), and Nemenyi's critical difference is "
        f"{staged.critical_difference:.2f} ranks. The splits share cells, which flatters both "
        "tests, and the groups were not trained alike."
        + (f" Not trained in full on stages: {', '.join(unmeasured)}." if unmeasured else "")
    )
    left, middle, right = st.columns([4, 3, 3])
    with left:
        plots.critical_difference(staged)
    with middle:
        chosen = st.selectbox("Model", list(rows), label_visibility="collapsed")
        plots.confusion(rows[chosen], staged.classes)
    with right:
        plots.class_distribution(comparison.data.stages, "Classes of the stage data")


def ablations(comparison: Comparison) -> None:
    """What preprocessing, augmentation and the kind of split are worth."""
    _table("ablations", tables.ablations(comparison))
    st.caption(
        f"The mean, lowest and highest of {comparison.protocol.ablation_repeats} seeds. "
        "Without the preprocessing, a cell is its plain box: no blur, CLAHE or watershed mask. The "
        f"other changes are tried on {comparison.protocol.train_cells:,} NIH training cells, and "
        "both kinds of split are made within those."
    )
