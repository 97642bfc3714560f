"""The comparison's tables as text, for the page and the command alike."""

from statistics import fmean

from malaria_core.papers.comparison.results import SPECIMEN_CELLS, ranked
from malaria_core.papers.comparison.schema import Comparison, Figures, Spread
from malaria_core.papers.registry import title

Table = list[dict[str, str]]
"""Each row's texts, under the headings of the columns."""
NOT_COMPARABLE = (
    "Published figures are the authors' own and are not comparable with ours: they split cells at "
    "random, so that one patient is on both sides, and trained larger pictures for longer."
)
NOT_MEASURED = "–"


def _figure(figures: Figures, name: str, scale: float = 100, decimals: int = 1) -> str:
    value = getattr(figures, name)
    interval = figures.intervals[name]
    if value is None or interval is None:
        return "undefined"
    return "{} ({}–{})".format(*(f"{scale * number:.{decimals}f}" for number in (value, *interval)))


def _number(value: float | None, unit: float = 1) -> str:
    if value is None:
        return NOT_MEASURED
    return f"{value / unit:.3g}" if value / unit < 100 else f"{value / unit:,.0f}"


def on_fields(comparison: Comparison) -> Table:
    """What each model shows to a person at its own threshold, and what that costs."""
    return [
        {
            "Model": row.title,
            "Parasites shown, %": _figure(row.fields, "shown"),
            "Needless reviews, %": _figure(row.fields, "needless"),
            f"In {SPECIMEN_CELLS:,} cells": f"{row.fields.needless * SPECIMEN_CELLS:,.0f}",
            "False alarms in 1,000": _figure(row.fields, "false_alarms", 1000, 0),
            "Group": row.group,
        }
        for _, row in ranked(comparison.rows)
    ]


def on_cells(comparison: Comparison) -> Table:
    """The papers' own figures of merit, on ready-cut cells."""
    return [
        {
            "Model": f"{place}. {row.title}",
            "Group": row.group,
            "Accuracy, %": _figure(row, "accuracy"),
            "Sensitivity, %": _figure(row, "sensitivity"),
            "Specificity, %": _figure(row, "specificity"),
            "PPV, %": _figure(row, "ppv"),
            "NPV, %": _figure(row, "npv"),
            "F1": _figure(row, "f1", 1, 3),
            "AUC": _figure(row, "auc", 1, 3),
            "κ": _figure(row, "kappa", 1, 2),
            "Published, not comparable": ", ".join(
                f"{paper}: {accuracy}" for paper, accuracy in row.published.items() if accuracy
            ),
        }
        for place, row in ranked(comparison.rows)
    ]


def costs(comparison: Comparison) -> Table:
    """What each model learnt from, and its size and speed."""
    return [
        {
            "Model": row.title,
            "Input, px": str(row.input_size),
            "Trained on": row.training_data,
            "Pretrained": "yes" if row.pretrained else "no",
            "Parameters, M": _number(row.parameters, 1e6),
            "MFLOPs": _number(row.flops, 1e6),
            "MB": _number(row.megabytes),
            "Training, CPU s": _number(row.training_seconds),
            "ms a cell": _number(row.inference_ms),
        }
        for _, row in ranked(comparison.rows)
    ]


def stages(comparison: Comparison) -> Table:
    """Paper D's task: the figures on test, then the spread over repeated splits."""
    return [
        {
            "Model": row.title,
            "Group": row.group,
            "Accuracy, %": _figure(row, "accuracy"),
            "Macro-F1": _figure(row, "macro_f1", 1, 2),
            "κ": _figure(row, "kappa", 1, 2),
            **_spread(row.spread),
            "Published, not comparable": str(row.published or NOT_MEASURED),
        }
        for _, row in ranked(comparison.stages.models)
    ]


def _spread(spread: Spread | None) -> dict[str, str]:
    return {
        name.capitalize(): f"{100 * getattr(spread, name):.1f}" if spread else NOT_MEASURED
        for name in Spread.model_fields
    }


def ablations(comparison: Comparison) -> Table:
    """What one change to the training does."""

    def over_seeds(values: list[float]) -> str:
        return f"{fmean(values):.1%} ({min(values):.1%} to {max(values):.1%})"

    return [
        {
            "Change": row.change,
            "Model": title(row.name),
            "Figure": row.figure,
            "Without the change": over_seeds(row.usual),
            "With the change": over_seeds(row.changed),
        }
        for row in comparison.ablations
    ]
