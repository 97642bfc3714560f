"""The shipped model's rows. They need no training, so they can follow a change of its weights."""

from pathlib import Path

import numpy as np

from malaria_core.errors import DataError
from malaria_core.files import PictureFile
from malaria_core.films.thin.labels import RED_CELL_LABELS, STAGES
from malaria_core.films.thin.model import Model, shipped_model
from malaria_core.language import phrase
from malaria_core.learning.datasets.labelled import CLEAN_SOURCES, STAGED_SOURCES, undisputed_cells
from malaria_core.learning.evaluation.figures import score_fields
from malaria_core.learning.evaluation.scoring import Scored
from malaria_core.papers.comparison import costs, metrics, protocol
from malaria_core.papers.comparison.schema import Comparison, FieldFigures, Row, StageRow
from malaria_core.papers.registry import SHIPPED, title
from malaria_core.papers.sources import stage_sample
from malaria_core.pipeline import classify
from malaria_core.records import Prediction
from malaria_core.system.progress import track


def shipped_rows(data: Path) -> tuple[Row, StageRow]:
    """Its row at detection, and its row at staging."""
    model = shipped_model()
    scored = score_fields(protocol.compared_fields(data), model)
    return _detection_row(data, model, _on_fields(scored)), _stage_row(scored)


def with_shipped_measured(comparison: Comparison, data: Path) -> Comparison:
    """The comparison with the shipped model's rows measured again, and all else as it was."""
    parasites = protocol.parasites_marked(protocol.compared_fields(data))
    cells = sum(comparison.data.detection["test"].values())
    if parasites != comparison.data.field_parasites or cells != len(undisputed_cells(data, "test")):
        raise DataError(
            f"The other models were measured on other test cells than those in {data}. Set "
            "MALARIA_DATA to the same data, or measure them all: malaria compare --measure"
        )
    row, stage_row = shipped_rows(data)
    earlier = comparison.shipped
    if (row.parameters, row.flops) == (earlier.parameters, earlier.flops):
        row.inference_ms = earlier.inference_ms  # timed on the same machine as the other rows
    staged = [stage_row, *(one for one in comparison.stages.models if one.name != SHIPPED)]
    changes = {
        "models": [row, *(one for one in comparison.models if one.name != SHIPPED)],
        "stages": comparison.stages.model_copy(update={"models": staged}),
    }
    return comparison.model_copy(update=changes)


def _detection_row(data: Path, model: Model, fields: FieldFigures) -> Row:
    cells = undisputed_cells(data, "test")
    labels = cells["parasitized"].to_numpy(int)
    results = classify((PictureFile(path.name, path) for path in cells["path"]), model)
    # A refused cell keeps these values, and so counts as an error.
    p = 1.0 - labels
    called = labels == 0
    for at, result in enumerate(track(results, "Classifying single cells", len(cells))):
        if isinstance(result, Prediction):
            p[at] = result.p_parasitized
            called[at] = result.label in STAGES
    return Row(
        name=SHIPPED,
        title=title(SHIPPED),
        group=protocol.SHIPPED_GROUP,
        identity=model.card.identity,
        input_size=model.card.input_size,
        training_data=phrase("every source's cells and fields, and simulated films"),
        train_cells=sum(model.card.training["examples"].values()),
        training_seconds=None,
        pretrained=False,
        published={},
        history=[{"loss": loss} for loss in model.card.training["classifier_loss"]],
        curves=metrics.curves(labels, p),
        fields=fields,
        **dict(metrics.detection(labels, p, called, cells["patient"].to_numpy(str))),
        **dict(costs.shipped_costs(model)),
    )


def _on_fields(fields: list[Scored]) -> FieldFigures:
    """On every cell. The papers' models get a random sample of these, which has the same shares."""
    predictions = [cell.prediction for field in fields for cell in field.cells]
    sources = [field.marked.source for field in fields for _ in field.cells]
    truth = metrics.FieldTruth(
        parasite=np.concatenate([field.is_parasite for field in fields]),
        clean_slide=np.isin(sources, CLEAN_SOURCES),
        marked=protocol.parasites_marked([field.marked for field in fields]),
    )
    return metrics.on_fields(
        np.array([one.p_parasitized for one in predictions]),
        np.array([one.label in STAGES for one in predictions]),
        np.array([one.review for one in predictions]),
        truth,
    )


def _stage_row(fields: list[Scored]) -> StageRow:
    """By the label that a user sees. Any label that is no stage counts as uninfected."""
    labels = []
    calls = []
    groups = []
    for field, chosen in stage_sample(f for f in fields if f.marked.source in STAGED_SOURCES):
        for cell, label in chosen:
            call = cell.prediction.label if cell.prediction.label in STAGES else "uninfected"
            labels.append(label)
            calls.append(RED_CELL_LABELS.index(call))
            groups.append(field.path.name)
    certain = np.eye(len(RED_CELL_LABELS))[calls]
    figures = metrics.over_classes(np.array(labels), certain, np.array(groups))
    return StageRow(
        name=SHIPPED, title=title(SHIPPED), group=protocol.SHIPPED_GROUP, **dict(figures)
    )
