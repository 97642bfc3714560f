"""The measured comparison, section by section."""

from typing import Any

import streamlit as st

from malaria_core.papers.comparison import tables
from malaria_core.papers.comparison.results import COMMON_BUDGET, SPECIMEN_CELLS
from malaria_core.papers.registry import PAPERS, SHIPPED
from malaria_core.ui.views import comparison_plots as plots
from malaria_core.ui.widgets.components import table

Comparison = dict[str, Any]


def _table(key: str, rows: tables.Table) -> None:
    """A word joiner after its dash keeps an interval on one line."""
    table(key, [{name: text.replace("–", "–\u2060") for name, text in row.items()} for row in rows])


def on_fields(comparison: Comparison) -> None:
    shares, data = comparison["review_shares"], comparison["data"]
    chosen = st.select_slider(
        "Healthy cells that a person reviews",
        shares,
        COMMON_BUDGET,
        format_func=lambda share: f"{share:.1%} ({share * SPECIMEN_CELLS:,.0f} a specimen)",
    )
    plots.missed_at(comparison["models"], shares.index(chosen), data["field_parasites"])
    _table("on_fields", tables.on_fields(comparison))
    st.caption(
        f"Test fields, separated by our watershed for every model: {data['field_parasites']} "
        f"parasites, a fixed sample of {data['field_others']:,} other cells, and "
        f"{data['field_clean']} cells from films without malaria for the false alarms. A paper's "
        f"model sends a cell to review from a probability of "
        f"{comparison['protocol']['review_from']}. "
        "The papers' models learnt from NIH cells alone, as in the papers; the shipped model also "
        "learnt from other fields of these laboratories, so expect less of it in yours. "
        "95% intervals in brackets."
    )


def on_cells(comparison: Comparison) -> None:
    data, full = comparison["data"], comparison["as_published"]
    _table("on_cells", tables.on_cells(comparison))
    st.caption(
        f"{sum(data['detection']['test'].values()):,} undisputed NIH test cells of "
        f"{data['test_patients']} patients, split by patient; the 95% intervals resample patients. "
        f"Ranks are within a group. {tables.NOT_COMPARABLE} Papers: "
        + "; ".join(f"{letter}, {name}" for letter, name in PAPERS.items())
        + f". With its paper's own settings on {full['train_cells']:,} cells, Shuaibu's CNN "
        f"reaches {full['accuracy']:.1%}."
    )
    _table("costs", tables.costs(comparison))
    protocol = comparison["protocol"]
    st.caption(
        f"Measured on {comparison['machine']}. Small networks had {protocol['small_epochs']} "
        f"epochs. "
        f"Deep ones without ImageNet weights had {protocol['deep_epochs']}, so their rows show "
        f"what "
        "this budget buys, not what they can do. A dash means not measured."
    )


def curves(comparison: Comparison) -> None:
    rows = {row["name"]: row for row in comparison["models"]}
    names = st.multiselect(
        "Models",
        list(rows),
        [name for name in (SHIPPED, "moni", "shuaibu", "vgg16") if name in rows],
        format_func=lambda name: rows[name]["title"],
    )
    chosen, (first, second, third) = [rows[name] for name in names], st.columns(3)
    with first:
        plots.curves(chosen, "roc", "ROC", "False positive rate", "Sensitivity")
        plots.training_curves(chosen)
    with second:
        plots.curves(chosen, "precision_recall", "Precision and recall", "Recall", "Precision")
        plots.against_latency(comparison["models"])
    with third:
        plots.curves(chosen, "calibration", "Calibration", "Predicted", "Observed")
        plots.class_distribution(comparison["data"]["detection"], "Classes of the NIH subset")
    for start in range(0, len(chosen), 4):
        for column, row in zip(st.columns(4), chosen[start : start + 4], strict=False):
            with column:
                plots.confusion(row, list(comparison["data"]["detection"]["test"]), "detection")


def stages(comparison: Comparison) -> None:
    staged = comparison["stages"]
    _table("stages", tables.stages(comparison))
    st.caption(
        "Paper D's seven models on P. vivax stages. These data have no patients, so they are split "
        "by runs of fields, and one slide can be on both sides. The first three figures are on "
        f"test; worst to mode are accuracies over {comparison['protocol']['repeats']} repeated "
        f"splits of the training fields. Friedman's χ² is {staged['friedman_statistic']:.1f} "
        f"(p = {staged['friedman_p']:.2g}), and Nemenyi's critical difference is "
        f"{staged['critical_difference']:.2f} ranks. The splits share cells, which flatters both "
        "tests, and the groups were not trained alike."
    )
    left, middle, right = st.columns([4, 3, 3])
    with left:
        plots.critical_difference(staged)
    with middle:
        row = st.selectbox(
            "Model",
            staged["models"],
            format_func=lambda row: row["title"],
            label_visibility="collapsed",
        )
        plots.confusion(row, staged["classes"], "stages")
    with right:
        plots.class_distribution(comparison["data"]["stages"], "Classes of the stage data")


def ablations(comparison: Comparison) -> None:
    _table("ablations", tables.ablations(comparison))
    st.caption(
        f"The mean, lowest and highest of {comparison['protocol']['ablation_repeats']} seeds. "
        "Without the preprocessing, a cell is its plain box: no blur, CLAHE or watershed mask. The "
        "two kinds of split are both made within the training subset."
    )
