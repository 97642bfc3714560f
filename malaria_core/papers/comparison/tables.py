"""The comparison's tables as text, for the page and the command alike."""

from statistics import fmean
from typing import Any

from malaria_core.papers.comparison.results import SPECIMEN_CELLS, Row, ranked
from malaria_core.papers.registry import title

Table = list[dict[str, str]]
NOT_COMPARABLE = (
    "Published figures are the authors' own and are not comparable with ours: they split cells at "
    "random, so that one patient is on both sides, and trained larger pictures for longer."
)
_SHARES = {
    "Accuracy": "accuracy",
    "Sensitivity": "sensitivity",
    "Specificity": "specificity",
    "PPV": "ppv",
    "NPV": "npv",
}


def _figure(row: Row, name: str, scale: float = 100, decimals: int = 1) -> str:
    if row[name] is None or row["intervals"][name] is None:
        return "undefined"
    numbers = (row[name], *row["intervals"][name])
    return "{} ({}–{})".format(*(f"{scale * number:.{decimals}f}" for number in numbers))


def _number(value: float | None, scale: float = 1) -> str:
    if value is None:
        return "–"
    return f"{value / scale:.3g}" if value / scale < 100 else f"{value / scale:,.0f}"


def on_fields(comparison: dict[str, Any]) -> Table:
    return [
        {
            "Group": row["group"],
            "Model": row["title"],
            "Parasites shown, %": _figure(row["fields"], "shown"),
            "Needless reviews, %": _figure(row["fields"], "needless"),
            f"In {SPECIMEN_CELLS:,} cells": f"{row['fields']['needless'] * SPECIMEN_CELLS:,.0f}",
            "False alarms in 1,000": _figure(row["fields"], "false_alarms", 1000, 0),
        }
        for _, row in ranked(comparison["models"])
    ]


def on_cells(comparison: dict[str, Any]) -> Table:
    return [
        {
            "Group": row["group"],
            "Model": f"{place}. {row['title']}",
            **{f"{heading}, %": _figure(row, name) for heading, name in _SHARES.items()},
            "F1": _figure(row, "f1", 1, 3),
            "AUC": _figure(row, "auc", 1, 3),
            "κ": _figure(row, "kappa", 1, 2),
            "Published, not comparable": ", ".join(
                f"{paper}: {accuracy}" for paper, accuracy in row["published"].items() if accuracy
            ),
        }
        for place, row in ranked(comparison["models"])
    ]


def costs(comparison: dict[str, Any]) -> Table:
    return [
        {
            "Model": row["title"],
            "Input, px": str(row["input_size"]),
            "Trained on": row["training_data"],
            "Pretrained": "yes" if row["pretrained"] else "no",
            "Parameters, M": _number(row["parameters"], 1e6),
            "MFLOPs": _number(row["flops"], 1e6),
            "MB": _number(row["megabytes"]),
            "Training, CPU s": _number(row["training_seconds"]),
            "ms a cell": _number(row["inference_ms"]),
        }
        for _, row in ranked(comparison["models"])
    ]


def stages(comparison: dict[str, Any]) -> Table:
    return [
        {
            "Group": row["group"],
            "Model": row["title"],
            "Accuracy, %": _figure(row, "accuracy"),
            "Macro-F1": _figure(row, "macro_f1", 1, 2),
            "κ": _figure(row, "kappa", 1, 2),
            **{name.capitalize(): f"{100 * value:.1f}" for name, value in row["spread"].items()},
            "Published, not comparable": str(row["published"]),
        }
        for _, row in ranked(comparison["stages"]["models"])
    ]


def ablations(comparison: dict[str, Any]) -> Table:
    def over_seeds(values: list[float]) -> str:
        return f"{fmean(values):.1%} ({min(values):.1%} to {max(values):.1%})"

    return [
        {
            "Change": row["change"],
            "Model": title(row["name"]),
            "Figure": row["figure"],
            "Usual protocol": over_seeds(row["usual"]),
            "With the change": over_seeds(row["changed"]),
        }
        for row in comparison["ablations"]
    ]
