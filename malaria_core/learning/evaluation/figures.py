"""The accuracy figures of a model on one split, from the photograph to the verdict."""

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

import numpy as np

from malaria_core.files import PictureFile
from malaria_core.films.thin.labels import ASEXUAL_STAGES, STAGES
from malaria_core.films.thin.model import Model
from malaria_core.learning.datasets.labelled import (
    CLEAN_SOURCES,
    INFECTED_SOURCES,
    STAGED_SOURCES,
    TEACHING_SOURCE,
    UNTESTED_SOURCE,
    MarkedField,
    marked_fields,
    require_cells_and_fields,
    single_cells,
)
from malaria_core.learning.evaluation.ranked_review import rank_figures
from malaria_core.learning.evaluation.robustness import flip_figures, graft_figures
from malaria_core.learning.evaluation.scoring import (
    Counts,
    Evaluation,
    Figure,
    Scored,
    Unit,
    parasite_f1,
    resampled,
    score,
    share,
    stage_confusion,
    stage_figures,
    total,
)
from malaria_core.pipeline import analyse, classify
from malaria_core.records import Prediction
from malaria_core.system.progress import track

PHONES = ("chittagong", "nlm")
MATURE = "gambia"
_WITH_PARASITES = (*STAGED_SOURCES, MATURE, *PHONES)


def score_fields(fields: list[MarkedField], model: Model) -> list[Scored]:
    """Analyse each photograph with no hint of its source, and put its marks beside the result."""
    results = analyse((PictureFile(one.path.name, one.path) for one in fields), model)
    tracked = track(results, "Analysing fields", len(fields))
    return [score(one, result) for one, result in zip(fields, tracked, strict=True)]


def _of(scored: list[Scored], sources: Collection[str]) -> list[Scored]:
    return [one for one in scored if one.marked.source in sources]


def _counts(scored: list[Scored], sources: Collection[str]) -> list[Counts]:
    return [one.counts() for one in _of(scored, sources)]


def _detection(name: str, counts: list[Counts]) -> dict[str, Figure]:
    pooled = total(counts)
    return {
        f"Parasite F1: {name}": parasite_f1(counts),
        f"Parasites shown: {name}": share(pooled.shown, pooled.parasites),
        f"Needless reviews: {name}": share(pooled.needless, pooled.red_cells),
    }


def source_figures(scored: list[Scored], source: str) -> dict[str, Figure]:
    """Cells found, F1 and reviews, for a source that marks parasites and healthy cells."""
    counts = _counts(scored, [source])
    pooled = total(counts)
    found = share(pooled.found, pooled.red_marks)
    return {f"Cells found: {source}": found} | _detection(source, counts)


def _mature_figures(scored: list[Scored]) -> dict[str, Figure]:
    """A schizont makes a result urgent, and a gametocyte drops out of the count."""

    def named(label: str, marks: tuple[str, ...], sources: Collection[str]) -> Figure:
        fields = _of(scored, sources)
        return share(
            sum(one.labelled_as(label, marks) for one in fields),
            sum(one.marks(marks) for one in fields),
        )

    figures = {}
    for name, sources, asexual in (
        (" and ".join(STAGED_SOURCES), STAGED_SOURCES, ASEXUAL_STAGES),
        # Its parasites of unclear stage are all mature asexual forms.
        (f"{MATURE} (model-labelled)", (MATURE,), (*ASEXUAL_STAGES, "parasitized")),
    ):
        figures[f"Schizonts named: {name}"] = named("schizont", ("schizont",), sources)
        figures[f"Asexual forms called gametocytes: {name}"] = named("gametocyte", asexual, sources)
    return figures


def _false_call_figures(scored: list[Scored]) -> dict[str, Figure]:
    def called(*sources: str) -> Figure:
        pooled = total(_counts(scored, sources))
        return share(pooled.false_alarms, pooled.red_cells, Unit.PER_THOUSAND)

    figures = {f"False alarms: {source}": called(source) for source in ("nlm", *CLEAN_SOURCES)}
    figures[f"False alarms: {' and '.join(CLEAN_SOURCES)}"] = called(*CLEAN_SOURCES)
    # Nobody tested these films, so a call there is not known to be false.
    figures[f"Cells called: {UNTESTED_SOURCE}"] = called(UNTESTED_SOURCE)
    for source in (*CLEAN_SOURCES, UNTESTED_SOURCE):
        pooled = total(_counts(scored, [source]))
        figures[f"Cells flagged: {source}"] = share(pooled.needless, pooled.red_cells)
    return figures


def field_figures(scored: list[Scored]) -> dict[str, Figure]:
    """Every figure of whole fields, by source. One whose source is absent has no value."""
    figures: dict[str, Figure] = {}
    for source in INFECTED_SOURCES:
        figures |= source_figures(scored, source)
    phone = _counts(scored, ["nlm"])
    figures["Count over marks: nlm"] = resampled(
        lambda sums: float(sums[0] / sums[1]),
        np.array([(one.counted, one.red_marks) for one in phone]),
        f"{total(phone).counted} for {total(phone).red_marks}",
    )
    figures |= _detection("chittagong", _counts(scored, ["chittagong"]))
    figures |= _detection(" and ".join(PHONES), _counts(scored, PHONES))
    figures |= _detection(MATURE, _counts(scored, [MATURE]))
    figures |= _detection("all", _counts(scored, _WITH_PARASITES))
    figures |= rank_figures(scored, _WITH_PARASITES)
    figures |= _mature_figures(scored) | _false_call_figures(scored)
    # These pictures have no marks, so every flagged cell is counted as needless or false.
    teaching = _counts(scored, [TEACHING_SOURCE])
    figures[f"Pictures with a cell shown: {TEACHING_SOURCE}"] = share(
        sum(one.needless > 0 for one in teaching), len(teaching)
    )
    figures[f"Pictures with a cell called: {TEACHING_SOURCE}"] = share(
        sum(one.false_alarms > 0 for one in teaching), len(teaching)
    )
    for source in sorted({one.marked.source for one in scored}):
        pooled = total(_counts(scored, [source]))
        figures[f"Fields refused: {source}"] = share(pooled.refused, pooled.fields)
    figures["Thin read as thick: all"] = share(
        sum(one.read_as_thick for one in scored), len(scored)
    )
    return figures


def single_cell_figures(folder: Path, split: str, model: Model) -> dict[str, Figure]:
    """Parasitized or not, on the NIH cells. A refused picture is an error."""
    cells = single_cells(folder, split)
    results = classify((PictureFile(path.name, path) for path in cells["path"]), model)
    tracked = track(results, "Classifying single cells", len(cells))
    right = np.array(
        [
            isinstance(result, Prediction) and (result.label in STAGES) == parasitized
            for result, parasitized in zip(tracked, cells["parasitized"], strict=True)
        ]
    )
    undisputed = right[~cells["disputed"].to_numpy()]
    return {
        "NIH cells wrong: undisputed": share(int((~undisputed).sum()), len(undisputed)),
        "NIH cells right: undisputed": share(int(undisputed.sum()), len(undisputed)),
        "NIH cells right: all labels": share(int(right.sum()), len(right)),
    }


def left_out_figures(fields: list[MarkedField], source: str, model: Model) -> dict[str, Figure]:
    """Of a model on the source that it was trained without."""
    scored = score_fields([one for one in fields if one.source == source], model)
    return {f"{name}, left out": figure for name, figure in source_figures(scored, source).items()}


def evaluate(folder: Path, split: str, model: Model) -> Evaluation:
    """Measure a model on one split of the labelled data, from the photograph to the verdict.

    Parameters
    ----------
    folder : Path
        The labelled data, laid out as data/README.md describes.
    split : {"train", "val", "test"}
    model : Model
        Models trained without a source are scored too, if they lie in its folder.

    Returns
    -------
    Evaluation
        Its `stage_confusion` has shape (4, 4): marked stages by the likeliest stage.

    Examples
    --------
    >>> measured = evaluate(labelled_data(), "val", shipped_model())  # doctest: +SKIP
    >>> low, high = measured.figures["Parasite F1: iml"].interval  # doctest: +SKIP
    """
    require_cells_and_fields(folder, split)
    fields = marked_fields(folder, split)
    scored = score_fields(fields, model)
    staged = _of(scored, STAGED_SOURCES)
    confusions = np.array([stage_confusion(one) for one in staged], int)
    confusions = confusions.reshape(-1, len(STAGES), len(STAGES))
    figures = field_figures(scored) | stage_figures(confusions)
    figures |= single_cell_figures(folder, split, model)
    for source in STAGED_SOURCES:
        if (model.folder / f"without-{source}").is_dir():
            figures |= left_out_figures(fields, source, Model(model.folder / f"without-{source}"))
    figures |= flip_figures(staged, model) | graft_figures(fields, model)
    return Evaluation(split, figures, confusions.sum(axis=0).tolist())


def describe(folder: Path, model_folder: Path) -> None:
    """Write a model's figures on `test` into its card."""
    model = Model(model_folder)
    if source := model.card.training["without"]:
        measured = Evaluation(
            "test", left_out_figures(marked_fields(folder, "test"), source, model)
        )
    else:
        measured = evaluate(folder, "test", model)
    model.card.model_copy(update={"figures": asdict(measured)}).write(model_folder)
