"""A group's predictions on the test cells, and the rows that follow from them.

They are kept as files, so that models trained on a GPU elsewhere can be scored on any machine.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel, TypeAdapter

from malaria_core.errors import DataError
from malaria_core.learning.datasets.labelled import CLEAN_SOURCES, undisputed_cells
from malaria_core.papers.comparison import metrics, protocol
from malaria_core.papers.comparison.schema import Comparison, Costs, Data, Row
from malaria_core.papers.registry import CALL, NAMES, REGISTRY, VOTERS, History, Settings
from malaria_core.papers.votes import vote

CELLS_FILE = "cells.csv"
FIELD_CELLS_FILE = "field-cells.csv"
RUNS_FILE = "runs.json"


class Training(BaseModel):
    """How one model was fitted."""

    settings: Settings
    train_cells: int
    history: History
    seconds: float | None = None
    """Of processor time."""


_TRAININGS = TypeAdapter(dict[str, Training])


@dataclass(frozen=True)
class Predictions:
    """Both tables have `file`, `parasitized`, and each model's probability of a parasite."""

    cells: pd.DataFrame
    field_cells: pd.DataFrame
    trainings: dict[str, Training]

    def write(self, folder: Path) -> None:
        """As `read_predictions` reads them."""
        folder.mkdir(parents=True, exist_ok=True)
        self.cells.to_csv(folder / CELLS_FILE, index=False)
        self.field_cells.to_csv(folder / FIELD_CELLS_FILE, index=False)
        (folder / RUNS_FILE).write_bytes(_TRAININGS.dump_json(self.trainings))

    def with_votes(self) -> "Predictions":
        """A vote needs no fitting: it follows from its members' probabilities."""
        names = [name for name, entry in REGISTRY.items() if entry.kind == "vote"]

        def voted(table: pd.DataFrame) -> pd.DataFrame:
            members = [np.column_stack([1 - table[voter], table[voter]]) for voter in VOTERS]
            return table.assign(**{name: vote(name, members)[:, 1] for name in names})

        seconds = _total([self.trainings[voter].seconds for voter in VOTERS])
        training = self.trainings[VOTERS[0]].model_copy(update={"history": [], "seconds": seconds})
        trainings = self.trainings | dict.fromkeys(names, training)
        return Predictions(voted(self.cells), voted(self.field_cells), trainings)


def read_predictions(folder: Path) -> Predictions:
    """The main group's. Raises DataError unless each model has a probability for every cell."""
    try:
        cells = pd.read_csv(folder / CELLS_FILE)
        field_cells = pd.read_csv(folder / FIELD_CELLS_FILE)
        trainings = _TRAININGS.validate_json((folder / RUNS_FILE).read_bytes())
        for table in (cells, field_cells):
            numbers = table.set_index("file")[["parasitized", *protocol.IN_FULL]].to_numpy(float)
            if not ((numbers >= 0) & (numbers <= 1)).all():
                raise ValueError("a probability is missing, or not from 0 to 1")
        return Predictions(cells, field_cells, {name: trainings[name] for name in protocol.IN_FULL})
    except (OSError, ValueError, KeyError) as error:
        raise DataError(
            f"{folder} does not hold every model's predictions, as `malaria compare --measure` "
            f"writes them: {error}"
        ) from error


class Scorer:
    """Turns a group's predictions into its rows."""

    def __init__(self, predictions: Predictions, data: Path, review_from: float) -> None:
        self._predictions = predictions
        self._review_from = review_from
        listed = undisputed_cells(data, "test")
        listed.index = pd.Index([protocol.listed_name(path, data) for path in listed["path"]])
        fields = protocol.compared_fields(data)
        sources = {protocol.listed_name(field.path, data): field.source for field in fields}
        files = predictions.cells["file"]
        field_files = predictions.field_cells["file"]
        if sorted(files) != sorted(listed.index) or not field_files.isin(sources).all():
            raise DataError(f"The predictions are not those of the test cells in {data}.")
        self._labels = listed.loc[files, "parasitized"].to_numpy(int)
        self._patients = listed.loc[files, "patient"].to_numpy(str)
        self._truth = metrics.FieldTruth(
            parasite=predictions.field_cells["parasitized"].to_numpy(bool),
            clean_slide=field_files.map(sources).isin(CLEAN_SOURCES).to_numpy(),
            marked=protocol.parasites_marked(fields),
        )
        self._data = data

    def row(self, name: str, costs: Costs) -> Row:
        """Every figure of one model."""
        entry = REGISTRY[name]
        training = self._predictions.trainings[name]
        frozen = training.settings.frozen
        p = self._predictions.cells[name].to_numpy()
        in_fields = self._predictions.field_cells[name].to_numpy()
        return Row(
            name=name,
            title=f"{entry.title}, frozen" if frozen else entry.title,
            group=protocol.FROZEN_GROUP if frozen else protocol.FULL_GROUP,
            input_size=max(training.settings.size, entry.smallest),
            training_data=f"{training.train_cells:,} NIH cells",
            train_cells=training.train_cells,
            training_seconds=training.seconds,
            pretrained=training.settings.pretrained,
            published=entry.published,
            history=training.history,
            curves=metrics.curves(self._labels, p),
            fields=metrics.on_fields(
                in_fields, in_fields > CALL, in_fields >= self._review_from, self._truth
            ),
            **dict(metrics.detection(self._labels, p, p > CALL, self._patients)),
            **dict(costs),
        )

    def rows(self, costs: dict[str, Costs]) -> list[Row]:
        """The row of each model that was predicted. A vote costs what its members do."""
        return [
            self.row(name, _vote_costs(costs) if REGISTRY[name].kind == "vote" else costs[name])
            for name in self._predictions.trainings
        ]

    def data(self, stages: dict[str, dict[str, int]]) -> Data:
        """What the rows rest on, beside the counts of the stage data."""
        detection = {}
        for split in ("train", "val", "test"):
            infected = undisputed_cells(self._data, split)["parasitized"]
            detection[split] = {"uninfected": sum(~infected), "parasitized": sum(infected)}
        return Data(
            detection=detection,
            stages=stages,
            test_patients=len(set(self._patients)),
            field_parasites=self._truth.marked,
            field_others=int(self._truth.others.sum()),
            field_clean=int(self._truth.clean_slide.sum()),
        )


def method(predictions: Predictions, trained_on: str) -> str:
    """How the main group was made, from the record of its first run."""
    first = next(iter(predictions.trainings.values()))
    return (
        f"The {len(predictions.trainings)} models of the main group were trained from scratch on "
        f"{first.train_cells:,} NIH cells at {first.settings.size} px, the networks for "
        f"{first.settings.epochs} epochs, with one seed, on {trained_on}. Their rows are computed "
        "from their saved predictions, and the votes from those of their members."
    )


def one_row_a_name(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The first row of each name, in the registry's order, and then the other rows."""
    by_name = {row.name: row for row in reversed(rows)}
    first = [by_name[name] for name in NAMES if name in by_name]
    return first, [row for row in rows if row is not by_name[row.name]]


def with_predictions(
    comparison: Comparison, predictions: Predictions, data: Path, trained_on: str
) -> Comparison:
    """The comparison with its main group built anew. No model is trained or timed."""
    scorer = Scorer(predictions.with_votes(), data, comparison.protocol.review_from)
    earlier = {row.name: row for row in comparison.models}
    costs = {
        name: _costs_that_hold(earlier[name], training)
        for name, training in predictions.trainings.items()
    }
    frozen = [row for row in comparison.rows if row.group == protocol.FROZEN_GROUP]
    models, others = one_row_a_name([comparison.shipped, *scorer.rows(costs), *frozen])
    changes = {
        "method": method(predictions, trained_on),
        "data": scorer.data(comparison.data.stages),
        "models": models,
        "frozen": others,
    }
    return comparison.model_copy(update=changes)


def _costs_that_hold(earlier: Row, training: Training) -> Costs:
    """A network's costs follow from its shape, but a forest and an SVM grow with their cells."""
    entry = REGISTRY[earlier.name]
    if earlier.input_size != max(training.settings.size, entry.smallest):
        return Costs()
    if entry.kind in ("forest", "svm") and earlier.train_cells != training.train_cells:
        return Costs(parameters=earlier.parameters, flops=earlier.flops)
    return Costs(**dict(earlier))


def _vote_costs(costs: dict[str, Costs]) -> Costs:
    members = [dict(costs[voter]) for voter in VOTERS]
    return Costs.model_validate(
        {cost: _total([member[cost] for member in members]) for cost in Costs.model_fields}
    )


def _total(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if len(known) == len(values) else None
