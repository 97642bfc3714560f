"""Every figure of the comparison, as one JSON file beside the small models that ship."""

import json
import os
import platform
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from malaria_core.files import PictureFile
from malaria_core.films.thin.labels import STAGES
from malaria_core.films.thin.model import shipped_model
from malaria_core.inference.runtimes import load_network
from malaria_core.learning.training.export import export
from malaria_core.papers.comparison import costs, metrics, ranks
from malaria_core.papers.comparison.protocol import group
from malaria_core.papers.comparison.results import COMPARISON_FILE
from malaria_core.papers.comparison.runs import SIDE_BY_SIDE, Run, Runs
from malaria_core.papers.learners import learn
from malaria_core.papers.registry import NAMES, REGISTRY, SHIPPED, STAGE_MODELS, VOTERS, title
from malaria_core.pipeline import classify
from malaria_core.records import Prediction
from malaria_core.system.disk import sha256_of

AS_PUBLISHED = ABLATED = "shuaibu"
PREPROCESSED = ("stagecnn", "mobilenetv2")


def measure(runs: Runs, out: Path) -> None:
    comparison = {
        "protocol": asdict(runs.protocol),
        "machine": f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()}",
        "data": _data(runs),
        "review_shares": metrics.REVIEW_SHARES,
        "models": [row(runs, name) for name in NAMES],
        "as_published": {"name": AS_PUBLISHED, **_scored(runs, runs.as_published(AS_PUBLISHED))},
        "stages": _stages(runs),
        "ablations": _ablations(runs),
        "side_by_side": {name: _ship(runs, name, out) for name in SIDE_BY_SIDE},
    }
    text = json.dumps(comparison)
    rounded = json.loads(text, parse_float=lambda number: float(f"{float(number):.5g}"))
    (out / COMPARISON_FILE).write_text(json.dumps(rounded) + "\n", encoding="utf-8")


def _data(runs: Runs) -> dict[str, Any]:
    fields = runs.fields
    return {
        task: {split: cells.counts() for split, cells in vars(splits).items()}
        for task, splits in (("detection", runs.nih), ("stages", runs.stages))
    } | {
        "test_patients": len(set(runs.nih.test.groups)),
        "field_parasites": fields.parasites_marked,
        "field_others": int((~fields.parasite & ~fields.clean_slide).sum()),
        "field_clean": int(fields.clean_slide.sum()),
    }


def _on_fields(runs: Runs, p: np.ndarray, called: np.ndarray, review: np.ndarray) -> dict[str, Any]:
    cells = runs.fields
    return metrics.on_fields(
        p,
        called,
        review,
        parasite=cells.parasite,
        clean_slide=cells.clean_slide,
        marked=cells.parasites_marked,
    )


def _scored(runs: Runs, run: Run) -> dict[str, Any]:
    test, (p, in_fields) = runs.nih.test, (np.array(run[part])[:, 1] for part in ("test", "fields"))
    return metrics.detection(test.labels, p, p > 0.5, test.groups) | {
        "train_cells": run["train_cells"],
        "training_seconds": run["seconds"],
        "fields": _on_fields(
            runs, in_fields, in_fields > 0.5, in_fields >= runs.protocol.review_from
        ),
    }


def row(runs: Runs, name: str) -> dict[str, Any]:
    if name == SHIPPED:
        return _shipped(runs)
    run, entry = runs.detection(name), REGISTRY[name]
    pretrained = [bool(REGISTRY[own].hub) for own in (VOTERS if entry.kind == "vote" else [name])]
    return {
        "name": name,
        "title": title(name),
        "group": group(name),
        "input_size": max(runs.protocol.size, entry.smallest),
        "training_data": f"{run['train_cells']:,} NIH cells",
        "pretrained": any(pretrained),
        "published": entry.published,
        **_scored(runs, run),
        **_costs(runs, name),
        "history": run["history"],
        "curves": metrics.curves(runs.nih.test.labels, np.array(run["test"])[:, 1]),
    }


def _costs(runs: Runs, name: str) -> costs.Costs:
    kind, settings, nih = REGISTRY[name].kind, runs.protocol.settings(name), runs.nih
    if kind == "vote":
        members = [_costs(runs, voter) for voter in VOTERS]
        return {cost: sum(member[cost] for member in members) for cost in costs.COST_NAMES}

    def timed() -> costs.Costs:
        if kind in ("forest", "svm"):
            learnt = learn(name, nih.train, nih.val, settings, runs.work)
            return costs.estimator_costs(learnt, nih.test)
        return costs.network_costs(name, settings, nih.test)

    return runs.kept(f"{name}-costs", timed)


def _shipped(runs: Runs) -> dict[str, Any]:
    model, test = shipped_model(), runs.nih.test
    paths = runs.protocol.nih_table(runs.data, "test")["path"]
    results = classify((PictureFile(path.name, path) for path in paths), model)
    said = [result if isinstance(result, Prediction) else None for result in results]
    # A refused cell counts as an error.
    p, called = np.array(
        [
            (one.p_parasitized, one.label in STAGES) if one else (1 - label,) * 2
            for one, label in zip(said, test.labels, strict=True)
        ]
    ).T
    in_fields = np.array(
        [(one.p_parasitized, one.label in STAGES, one.review) for one in runs.fields.shipped]
    ).T
    return {
        "name": SHIPPED,
        "title": title(SHIPPED),
        "group": group(SHIPPED),
        "identity": model.card.identity,
        "input_size": model.card.input_size,
        "training_data": "every source's cells and fields, and simulated films",
        "pretrained": False,
        "published": {},
        **metrics.detection(test.labels, p, called, test.groups),
        "train_cells": sum(model.card.training["examples"].values()),
        "training_seconds": None,
        "fields": _on_fields(runs, in_fields[0], in_fields[1] > 0, in_fields[2] > 0),
        **costs.shipped_costs(model),
        "history": [{"loss": loss} for loss in model.card.training["classifier_loss"]],
        "curves": metrics.curves(test.labels, p),
    }


def _accuracy(run: Run) -> float:
    return float(np.mean(np.argmax(run["test"], axis=1) == run["labels"]))


def _stages(runs: Runs) -> dict[str, Any]:
    test, seeds = runs.stages.test, range(runs.protocol.repeats)
    repeated = {
        name: [_accuracy(runs.staging_again(name, at)) for at in seeds] for name in STAGE_MODELS
    }
    rows = [
        {
            "name": name,
            "title": title(name),
            "group": group(name),
            "published": REGISTRY[name].published["D"],
            **metrics.over_classes(test.labels, np.array(runs.staging(name)["test"]), test.groups),
            "repeated": repeated[name],
            "spread": ranks.spread(repeated[name]),
        }
        for name in STAGE_MODELS
    ]
    return {"classes": test.classes, "models": rows, **ranks.rank_tests(repeated)}


def _ablations(runs: Runs) -> list[dict[str, Any]]:
    """Each with the usual protocol and with the one change, over the same seeds."""
    seeds, both = range(runs.protocol.ablation_repeats), (True, False)

    def pair(change: str, name: str, figure: str, values: list[list[float]]) -> dict[str, Any]:
        usual, changed = values
        return {
            "change": change,
            "name": name,
            "figure": figure,
            "usual": usual,
            "changed": changed,
        }

    augmented = [[runs.augmented(ABLATED, seed, augment=on) for seed in seeds] for on in both]
    return [
        *(
            pair("Without the preprocessing", name, "stage accuracy", [
                [_accuracy(runs.staging_again(name, seed, preprocess=on)) for seed in seeds]
                for on in both
            ])
            for name in PREPROCESSED
        ),
        pair("Without augmentation", ABLATED, "accuracy", [
            [_accuracy(run) for run in side] for side in augmented
        ]),
        pair("Split by cell, not by patient", ABLATED, "accuracy", [
            [_accuracy(runs.resplit(ABLATED, seed, by_patient=on)) for seed in seeds] for on in both
        ]),
    ]  # fmt: skip


def _ship(runs: Runs, name: str, out: Path) -> dict[str, Any]:
    network = load_network(runs.work / f"{name}.keras")
    export(network, out)
    return {
        "size": runs.protocol.size,
        "sha256": {suffix: sha256_of(out / f"{name}{suffix}") for suffix in (".keras", ".tflite")},
    }
