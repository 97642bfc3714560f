"""Measuring the whole comparison: every model is trained, which needs a GPU or several days."""

import os
import platform
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np

from malaria_core.inference.runtimes import cuda_devices, load_network
from malaria_core.learning.training.export import export
from malaria_core.papers.comparison import metrics, protocol, ranks
from malaria_core.papers.comparison.predictions import Scorer, method, one_row_a_name
from malaria_core.papers.comparison.runs import SIDE_BY_SIDE, Run, Runs
from malaria_core.papers.comparison.schema import (
    Ablation,
    Comparison,
    SmallModel,
    StageRow,
    Stages,
)
from malaria_core.papers.comparison.shipped import shipped_rows
from malaria_core.papers.registry import HUB_WEIGHTS, REGISTRY, STAGE_MODELS, title
from malaria_core.system.disk import sha256_of

PAPER_B = "shuaibu"
PREPROCESSED = ("stagecnn", "mobilenetv2")
PREDICTIONS_FOLDER = "predictions"


def measure(runs: Runs, out: Path) -> Comparison:
    """The small models are written to `out`, and the main group's predictions among the runs."""
    full = {name: runs.in_full(name) for name in protocol.IN_FULL}
    frozen = {name: runs.frozen(name) for name in HUB_WEIGHTS}
    predictions = runs.predictions(full)
    predictions.write(runs.work / PREDICTIONS_FOLDER)
    review_from = runs.protocol.review_from
    scorer = Scorer(predictions.with_votes(), runs.data, review_from)
    frozen_scorer = Scorer(runs.predictions(frozen), runs.data, review_from)
    shipped, shipped_stages = shipped_rows(runs.data)
    models, others = one_row_a_name(
        [
            shipped,
            *scorer.rows({name: run.costs for name, run in full.items()}),
            *frozen_scorer.rows({name: run.costs for name, run in frozen.items()}),
        ]
    )
    machine = _machine()
    return Comparison(
        protocol=runs.protocol,
        machine=machine,
        method=method(predictions, f"{machine}, through Keras on {keras.backend.backend()}"),
        data=scorer.data({name: cells.counts() for name, cells in vars(runs.stages).items()}),
        review_shares=list(metrics.REVIEW_SHARES),
        models=models,
        frozen=others,
        as_published=runs.as_published(PAPER_B).summary(PAPER_B),
        stages=_stages(runs, shipped_stages),
        ablations=_ablations(runs),
        side_by_side={name: _small_model(runs, name, out) for name in SIDE_BY_SIDE},
    )


def _machine() -> str:
    gpu = ", with a GPU" if cuda_devices() else ""
    return f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()}{gpu}"


def _stages(runs: Runs, shipped: StageRow) -> Stages:
    test = runs.stages.test
    rows = []
    for name in STAGE_MODELS:
        run = runs.staging(name)
        repeated = [runs.staging_again(name, at).accuracy for at in range(runs.protocol.repeats)]
        rows.append(
            StageRow(
                name=name,
                title=title(name),
                group=protocol.FROZEN_GROUP if run.settings.frozen else protocol.FULL_GROUP,
                published=REGISTRY[name].published["D"],
                repeated=repeated,
                spread=ranks.spread(repeated),
                **dict(metrics.over_classes(test.labels, np.array(run.test), test.groups)),
            )
        )
    tests = ranks.rank_tests({row.name: row.repeated for row in rows})
    return Stages(classes=list(test.classes), models=[shipped, *rows], **dict(tests))


def _ablations(runs: Runs) -> list[Ablation]:
    seeds = range(runs.protocol.ablation_repeats)

    def ablation(
        change: str, name: str, figure: str, run: Callable[[str, int, bool], Run]
    ) -> Ablation:
        """The last argument of `run` is true for the usual way."""
        return Ablation(
            change=change,
            name=name,
            figure=figure,
            usual=[run(name, seed, True).accuracy for seed in seeds],
            changed=[run(name, seed, False).accuracy for seed in seeds],
        )

    return [
        *(
            ablation("Without the preprocessing", name, "stage accuracy", runs.staging_again)
            for name in PREPROCESSED
        ),
        ablation("Without augmentation", PAPER_B, "accuracy", runs.augmented),
        ablation("Split by cell, not by patient", PAPER_B, "accuracy", runs.resplit),
    ]


def _small_model(runs: Runs, name: str, out: Path) -> SmallModel:
    export(load_network(runs.work / f"{name}.keras"), out)
    return SmallModel(
        size=runs.protocol.size,
        sha256={suffix: sha256_of(out / f"{name}{suffix}") for suffix in (".keras", ".tflite")},
        run=runs.in_full(name).summary(name),
    )
