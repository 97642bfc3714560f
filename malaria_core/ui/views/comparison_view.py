"""The measured comparison, section by section."""

import re

import streamlit as st

from malaria_core.language import number, tr, translated
from malaria_core.papers.comparison import tables
from malaria_core.papers.comparison.results import COMMON_BUDGET, SPECIMEN_CELLS
from malaria_core.papers.comparison.schema import Comparison
from malaria_core.papers.registry import PAPERS, SHIPPED, STAGE_MODELS, title
from malaria_core.ui.views import comparison_plots as plots
from malaria_core.ui.widgets.components import table

_FIRST_PLOTTED = (SHIPPED, "moni", "shuaibu", "vgg16")
_MATRICES_IN_A_ROW = 4
_SMALLEST_P = 0.001
_DECIMAL = re.compile(r"\d+\.\d+%?")


def _cell(english: str) -> str:
    """A word joiner after its dash keeps an interval on one line."""
    text = _DECIMAL.sub(lambda figure: translated(figure[0]), translated(english))
    return text.replace("–", "–\u2060")


def _table(key: str, rows: tables.Table) -> None:
    table(key, [{translated(name): _cell(text) for name, text in row.items()} for row in rows])


def on_fields(comparison: Comparison) -> None:
    """What each model misses on whole fields, and how much review it costs."""
    data = comparison.data
    left, right = st.columns([2, 3], gap="medium")
    with left:
        chosen = st.select_slider(
            tr("Healthy cells that a person reviews"),
            comparison.review_shares,
            COMMON_BUDGET,
            format_func=lambda share: tr(
                "{share:.1%} ({cells:,.0f} a specimen)", share=share, cells=share * SPECIMEN_CELLS
            ),
        )
        step = comparison.review_shares.index(chosen)
        plots.missed_at(comparison.rows, step, data.field_parasites)
    with right:
        st.markdown(f"**{tr('Each model at its own threshold')}**")
        _table("on_fields", tables.on_fields(comparison))
        st.caption(
            tr(
                "Test fields, separated by our watershed, with {parasites} parasites. The "
                "shipped model is scored on all their cells. The others get the parasites, a "
                "random sample of {others:,} other cells, and {clean} cells from films "
                "without malaria for the false alarms. They send a cell to review from a "
                "probability of {review}. Expect less of the shipped model in a "
                "laboratory that it has not learnt from. The 95% intervals are in brackets.",
                parasites=data.field_parasites,
                others=data.field_others,
                clean=data.field_clean,
                review=comparison.protocol.review_from,
            )
        )


def on_cells(comparison: Comparison) -> None:
    """The papers' own test, on ready-cut cells, and what each model costs."""
    data = comparison.data
    published = comparison.as_published
    papers = "; ".join(f"{letter}, {translated(name)}" for letter, name in PAPERS.items())
    st.caption(
        tr(
            "{method} A frozen model is an ImageNet network with only its last layer "
            "fitted, on {cells:,} cells.",
            method=translated(comparison.method),
            cells=comparison.protocol.train_cells,
        )
    )
    _table("on_cells", tables.on_cells(comparison))
    st.caption(
        tr(
            "{cells:,} undisputed NIH test cells of {patients} patients, split by patient; "
            "the 95% intervals resample patients. Ranks are within a group. {warning} Papers: "
            "{papers}. With its paper's own settings on {trained:,} cells, {model} reaches "
            "{accuracy:.1%}.",
            cells=sum(data.detection["test"].values()),
            patients=data.test_patients,
            warning=translated(tables.NOT_COMPARABLE),
            papers=papers,
            trained=published.train_cells,
            model=translated(title(published.name)),
            accuracy=published.accuracy,
        )
    )
    _table("costs", tables.costs(comparison))
    st.caption(
        tr("Timed on {machine}. A dash means not measured.", machine=translated(comparison.machine))
    )


def curves(comparison: Comparison) -> None:
    """The curves and confusion matrices of the models that the reader picks."""
    rows = {row.title: row for row in comparison.rows}
    first = [row.title for row in comparison.models if row.name in _FIRST_PLOTTED]
    chosen = [
        rows[name]
        for name in st.multiselect(
            tr("Models"), list(rows), first, translated, placeholder=tr("Choose models")
        )
    ]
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
        plots.class_distribution(comparison.data.detection, tr("Classes of the NIH cells"))
    for start in range(0, len(chosen), _MATRICES_IN_A_ROW):
        for column, row in zip(st.columns(_MATRICES_IN_A_ROW), chosen[start:], strict=False):
            with column:
                plots.confusion(row, list(comparison.data.detection["test"]))


def _p_value(p: float) -> str:
    return f"< {number(_SMALLEST_P, 'g')}" if p < _SMALLEST_P else f"= {number(p, '.2g')}"


def stages(comparison: Comparison) -> None:
    """Paper D's task, with its tests over repeated splits."""
    staged = comparison.stages
    rows = {row.title: row for row in staged.models}
    unmeasured = ", ".join(
        translated(title(name)) for name in STAGE_MODELS if title(name) not in rows
    )
    _table("stages", tables.stages(comparison))
    st.caption(
        tr(
            "Paper D's models on P. vivax stages. The shipped model learnt from far more, and "
            "sees each cell in its field. These data have no patients, so they are split "
            "by runs of fields, and one slide can be on both sides. The first three figures are "
            "on test; worst to mode are accuracies over {repeats} repeated "
            "splits of the training fields. Friedman's χ² is {statistic:.1f} "
            "(p {p}), and Nemenyi's critical difference is "
            "{difference:.2f} ranks. The splits share cells, which flatters both "
            "tests, and the groups were not trained alike.",
            repeats=comparison.protocol.repeats,
            statistic=staged.friedman_statistic,
            p=_p_value(staged.friedman_p),
            difference=staged.critical_difference,
        )
    )
    if unmeasured:
        st.caption(tr("Not trained in full on stages: {models}.", models=unmeasured))
    left, middle, right = st.columns([4, 3, 3])
    with left:
        plots.critical_difference(staged)
    with middle:
        chosen = st.selectbox(
            tr("Model"), list(rows), format_func=translated, label_visibility="collapsed"
        )
        plots.confusion(rows[chosen], staged.classes)
    with right:
        plots.class_distribution(comparison.data.stages, tr("Classes of the stage data"))


def ablations(comparison: Comparison) -> None:
    """What preprocessing, augmentation and the kind of split are worth."""
    _table("ablations", tables.ablations(comparison))
    st.caption(
        tr(
            "The mean, lowest and highest of {seeds} seeds. Without the preprocessing, a cell "
            "is its plain box: no blur, CLAHE or watershed mask. The other changes are tried on "
            "{cells:,} NIH training cells, and both kinds of split are made within those.",
            seeds=comparison.protocol.ablation_repeats,
            cells=comparison.protocol.train_cells,
        )
    )
