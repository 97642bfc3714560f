"""The comparison's tables as text, for the page and the command alike."""

from statistics import fmean

from malaria_core.language import phrase
from malaria_core.papers.comparison.results import SPECIMEN_CELLS, ranked
from malaria_core.papers.comparison.schema import Comparison, Figures, Spread
from malaria_core.papers.registry import title

Table = list[dict[str, str]]
"""Each row's texts, under the headings of the columns."""
NOT_COMPARABLE = phrase(
    "Published figures are the authors' own and are not comparable with ours: they split cells at "
    "random, so that one patient is on both sides, and trained larger pictures for longer."
)
NOT_MEASURED = "–"
_SPREAD = {
    "worst": phrase("Worst"),
    "best": phrase("Best"),
    "mean": phrase("Mean"),
    "deviation": phrase("Deviation"),
    "median": phrase("Median"),
    "mode": phrase("Mode"),
}


def _figure(figures: Figures, name: str, scale: float = 100, decimals: int = 1) -> str:
    value = getattr(figures, name)
    interval = figures.intervals[name]
    if value is None or interval is None:
        return phrase("undefined")
    return "{} ({}–{})".format(*(f"{scale * number:.{decimals}f}" for number in (value, *interval)))


def _number(value: float | None, unit: float = 1) -> str:
    if value is None:
        return NOT_MEASURED
    return f"{value / unit:.3g}" if value / unit < 100 else f"{value / unit:,.0f}"


def on_fields(comparison: Comparison) -> Table:
    """What each model shows to a person at its own threshold, and what that costs."""
    return [
        {
            phrase("Model"): row.title,
            phrase("Parasites shown, %"): _figure(row.fields, "shown"),
            phrase("Needless reviews, %"): _figure(row.fields, "needless"),
            phrase(f"In {SPECIMEN_CELLS:,} cells"): f"{row.fields.needless * SPECIMEN_CELLS:,.0f}",
            phrase("False alarms in 1,000"): _figure(row.fields, "false_alarms", 1000, 0),
            phrase("Group"): row.group,
        }
        for _, row in ranked(comparison.rows)
    ]


def on_cells(comparison: Comparison) -> Table:
    """The papers' own figures of merit, on ready-cut cells."""
    return [
        {
            phrase("Model"): f"{place}. {row.title}",
            phrase("Group"): row.group,
            phrase("Accuracy, %"): _figure(row, "accuracy"),
            phrase("Sensitivity, %"): _figure(row, "sensitivity"),
            phrase("Specificity, %"): _figure(row, "specificity"),
            phrase("PPV, %"): _figure(row, "ppv"),
            phrase("NPV, %"): _figure(row, "npv"),
            "F1": _figure(row, "f1", 1, 3),
            phrase("AUC"): _figure(row, "auc", 1, 3),
            "κ": _figure(row, "kappa", 1, 2),
            phrase("Published, not comparable"): ", ".join(
                f"{paper}: {accuracy}" for paper, accuracy in row.published.items() if accuracy
            ),
        }
        for place, row in ranked(comparison.rows)
    ]


def costs(comparison: Comparison) -> Table:
    """What each model learnt from, and its size and speed."""
    return [
        {
            phrase("Model"): row.title,
            phrase("Input, px"): str(row.input_size),
            phrase("Trained on"): row.training_data,
            phrase("Pretrained"): phrase("yes") if row.pretrained else phrase("no"),
            phrase("Parameters, M"): _number(row.parameters, 1e6),
            "MFLOPs": _number(row.flops, 1e6),
            phrase("MB"): _number(row.megabytes),
            phrase("Training, CPU s"): _number(row.training_seconds),
            phrase("ms a cell"): _number(row.inference_ms),
        }
        for _, row in ranked(comparison.rows)
    ]


def stages(comparison: Comparison) -> Table:
    """Paper D's task: the figures on test, then the spread over repeated splits."""
    return [
        {
            phrase("Model"): row.title,
            phrase("Group"): row.group,
            phrase("Accuracy, %"): _figure(row, "accuracy"),
            phrase("Macro-F1"): _figure(row, "macro_f1", 1, 2),
            "κ": _figure(row, "kappa", 1, 2),
            **_spread(row.spread),
            phrase("Published, not comparable"): str(row.published or NOT_MEASURED),
        }
        for _, row in ranked(comparison.stages.models)
    ]


def _spread(spread: Spread | None) -> dict[str, str]:
    return {
        heading: f"{100 * getattr(spread, name):.1f}" if spread else NOT_MEASURED
        for name, heading in _SPREAD.items()
    }


def ablations(comparison: Comparison) -> Table:
    """What one change to the training does."""

    def over_seeds(values: list[float]) -> str:
        return f"{fmean(values):.1%} ({min(values):.1%} to {max(values):.1%})"

    return [
        {
            phrase("Change"): row.change,
            phrase("Model"): title(row.name),
            phrase("Figure"): row.figure,
            phrase("Without the change"): over_seeds(row.usual),
            phrase("With the change"): over_seeds(row.changed),
        }
        for row in comparison.ablations
    ]
