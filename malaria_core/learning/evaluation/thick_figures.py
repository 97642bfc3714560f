"""The accuracy figures of a thick film's model on one split, from the photograph to the verdict."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from malaria_core.files import PictureFile
from malaria_core.films.recognising import Models
from malaria_core.films.thick.model import Model
from malaria_core.learning.datasets.labelled import TEACHING_SOURCE
from malaria_core.learning.datasets.thick import (
    MARKED_SOURCES,
    ThickField,
    claim,
    teaching_pictures,
    thick_fields,
)
from malaria_core.learning.evaluation.scoring import (
    Counts,
    Evaluation,
    Figure,
    parasite_f1,
    resampled,
    share,
    total,
)
from malaria_core.pipeline import analyse
from malaria_core.records import Cell, Field, Rejection
from malaria_core.system.progress import track

Scored = tuple[ThickField, Field | Rejection]
_FEW_OTHERS = 5


def analysed(fields: Sequence[ThickField], models: Models) -> list[Scored]:
    """With no hint of film or scale. Each source is taken as one specimen."""
    scored: list[Scored] = []
    for source in dict.fromkeys(field.source for field in fields):
        own = [field for field in fields if field.source == source]
        results = analyse((PictureFile(field.path.name, field.path) for field in own), models)
        scored += zip(own, track(results, f"Analysing {source}", len(own)), strict=True)
    return scored


def counts_of(field: ThickField, result: Field | Rejection, label: str) -> Counts:
    """An object is a hit when its centre lies in an unclaimed box of its kind."""
    boxes = field.boxes_of(label)
    cells = _likeliest_first(result, label)

    def hits(chosen: list[Cell]) -> int:
        return int((claim(np.array([(cell.x, cell.y) for cell in chosen]), boxes) >= 0).sum())

    called = [cell for cell in cells if cell.prediction.label == label]
    flagged = [cell for cell in cells if cell.prediction.review]
    return Counts(
        fields=1,
        parasites=len(boxes),
        hits=hits(called),
        false_alarms=len(called) - hits(called),
        shown=hits(flagged),
        needless=len(flagged) - hits(flagged),
    )


def _detection(name: str, scored: Sequence[Scored]) -> dict[str, Figure]:
    parasites = [counts_of(*one, "parasite") for one in scored]
    pooled = total(parasites)
    return {
        f"Thick parasite F1: {name}": parasite_f1(parasites),
        f"Thick parasites flagged: {name}": share(pooled.shown, pooled.parasites),
        f"Other objects flagged in a thick field: {name}": resampled(
            lambda sums: float(sums[0] / sums[1]),
            np.array([(one.needless, 1) for one in parasites]),
            f"{pooled.needless} in {pooled.fields} fields",
        ),
        f"Thick parasites flagged, for {_FEW_OTHERS} other objects: {name}": _for_few_others(
            scored
        ),
        f"White cell F1: {name}": parasite_f1([counts_of(*one, "leukocyte") for one in scored]),
    }


def _for_few_others(scored: Sequence[Scored]) -> Figure:
    """The parasites that are flagged, if the flags stop after so many other objects a field."""
    flagged: list[tuple[float, np.bool]] = []
    for field, result in scored:
        cells = [cell for cell in _likeliest_first(result, "parasite") if cell.prediction.review]
        claims = claim(np.array([(cell.x, cell.y) for cell in cells]), field.boxes_of("parasite"))
        flagged += zip((cell.prediction.p_parasitized for cell in cells), claims >= 0, strict=True)
    is_parasite = np.array([marked for _, marked in sorted(flagged, reverse=True)], np.bool)
    reached = np.cumsum(~is_parasite) <= _FEW_OTHERS * len(scored)
    marks = sum(len(field.boxes_of("parasite")) for field, _ in scored)
    return share(int(is_parasite[reached].sum()), marks)


def _likeliest_first(result: Field | Rejection, label: str) -> list[Cell]:
    cells = result.cells if isinstance(result, Field) and result.film == "thick" else ()
    return sorted(cells, key=lambda cell: cell.prediction.probabilities[label], reverse=True)


def _recognition(name: str, scored: Sequence[Scored]) -> dict[str, Figure]:
    """A refused picture counts as not read."""
    read = sum(isinstance(result, Field) and result.film == "thick" for _, result in scored)
    return {f"Thick read as thick: {name}": share(read, len(scored))}


def _left_out(fields: Sequence[ThickField], source: str, models: Models) -> dict[str, Figure]:
    scored = analysed([field for field in fields if field.source == source], models)
    name = f"{source}, left out"
    return _detection(name, scored) | _recognition(name, scored)


def thick_figures(folder: Path, split: str, models: Models) -> dict[str, Figure]:
    """By source. Models trained without a source are scored too, if they lie in the folder."""
    unmarked = np.array([], str), np.empty((0, 4))
    fields = thick_fields(folder, split) + [
        ThickField(path, TEACHING_SOURCE, *unmarked) for path in teaching_pictures(folder, split)
    ]
    scored = analysed(fields, models)
    figures: dict[str, Figure] = {}
    for source in MARKED_SOURCES:
        figures |= _detection(source, [one for one in scored if one[0].source == source])
    figures |= _detection("all", [one for one in scored if one[0].source in MARKED_SOURCES])
    for source in dict.fromkeys(field.source for field in fields):
        figures |= _recognition(source, [one for one in scored if one[0].source == source])
    figures |= _recognition("all", scored)
    as_thin = sum(isinstance(result, Field) and result.film == "thin" for _, result in scored)
    figures["Thick read as thin: all"] = share(as_thin, len(scored))
    for source in MARKED_SOURCES:
        if (without := models.thick.folder / f"without-{source}").is_dir():
            figures |= _left_out(fields, source, Models(models.thin, Model(without)))
    return figures


def describe(folder: Path, model_folder: Path) -> None:
    """Write a model's figures on `test` into its card."""
    models = Models.of(Model(model_folder))
    card = models.thick.card
    if source := card.training["without"]:
        figures = _left_out(thick_fields(folder, "test"), source, models)
    else:
        figures = thick_figures(folder, "test", models)
    card.model_copy(update={"figures": asdict(Evaluation("test", figures))}).write(model_folder)
