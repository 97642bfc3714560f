"""The comparison's fitted runs. Each is kept when it ends, so an interrupted comparison resumes."""

import hashlib
import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import keras
import numpy as np

from malaria_core.papers.cells import CellSet, Splits, split
from malaria_core.papers.comparison.protocol import DEEP, FieldCells, Protocol, field_cells, group
from malaria_core.papers.learners import learn
from malaria_core.papers.registry import REGISTRY, VOTERS, Settings
from malaria_core.papers.sources import official_splits, stage_cells
from malaria_core.papers.votes import vote
from malaria_core.system.disk import write_whole

Run = dict[str, Any]
"""`history`, `seconds` of processor time, and under each asked name a list of probabilities."""
SIDE_BY_SIDE = ("lenet5", "shuaibu", "polzer")
"""Small enough to ship."""
_DEEP_EPOCHS_AGAIN = 5
"""A repeated split is smaller, and batch normalisation needs some 70 steps to settle."""


class Runs:
    def __init__(
        self, data: Path, protocol: Protocol, work: Path, say: Callable[[str], None]
    ) -> None:
        self.data, self.protocol, self.say = data, protocol, say
        self.work = work / f"comparison-{hashlib.sha256(repr(protocol).encode()).hexdigest()[:8]}"
        self.work.mkdir(parents=True, exist_ok=True)

    @cached_property
    def nih(self) -> Splits:
        return self.protocol.nih_splits(self.data)

    @cached_property
    def fields(self) -> FieldCells:
        return field_cells(self.data, self.protocol.field_cells_in_every)

    @cached_property
    def stages(self) -> Splits:
        return official_splits(self.data, "stages")

    @cached_property
    def unmasked_stages(self) -> CellSet:
        return stage_cells(self.data, "train", masked=False)

    def detection(self, name: str) -> Run:
        if REGISTRY[name].kind != "vote":
            return self._on_nih(name, name, self.protocol.settings(name), lambda: self.nih)
        members = [self.detection(voter) for voter in VOTERS]
        voted = {
            part: vote(name, [np.array(member[part]) for member in members])
            for part in ("test", "fields")
        }
        return (
            members[0] | voted | {"history": [], "seconds": sum(one["seconds"] for one in members)}
        )

    def augmented(self, name: str, seed: int, *, augment: bool) -> Run:
        if augment and not seed:
            return self.detection(name)
        settings = replace(self.protocol.settings(name, seed=seed), augment=augment)
        return self._on_nih(f"{name}-augment-{augment}-{seed}", name, settings, lambda: self.nih)

    def as_published(self, name: str) -> Run:
        """With its paper's own settings, on every undisputed training cell."""
        settings = REGISTRY[name].defaults("detection")
        return self._on_nih(
            f"{name}-as-published",
            name,
            settings,
            lambda: replace(official_splits(self.data, "detection"), test=self.nih.test),
        )

    def resplit(self, name: str, seed: int, *, by_patient: bool) -> Run:
        """Within the `train` subset, so that `test` is never fitted on."""
        settings, key = (
            self.protocol.settings(name, seed=seed),
            f"{name}-patient-{by_patient}-{seed}",
        )
        return self._run(
            key, name, settings, lambda: split(self.nih.train, seed, by_group=by_patient)
        )

    def staging(self, name: str) -> Run:
        settings = self.protocol.settings(name, "stages")
        return self._run(f"{name}-stages", name, settings, lambda: self.stages)

    def staging_again(self, name: str, seed: int, *, preprocess: bool = True) -> Run:
        """One of the repeated splits of the `train` fields."""
        settings = replace(self.protocol.settings(name, "stages", seed), preprocess=preprocess)
        if group(name) == DEEP:
            settings = replace(settings, epochs=_DEEP_EPOCHS_AGAIN)
        return self._run(
            f"{name}-stages-{preprocess}-{seed}",
            name,
            settings,
            lambda: split(self.stages.train if preprocess else self.unmasked_stages, seed),
        )

    def _on_nih(self, key: str, name: str, settings: Settings, data: Callable[[], Splits]) -> Run:
        return self._run(key, name, settings, data, on_fields=True)

    def _run(
        self,
        key: str,
        name: str,
        settings: Settings,
        data: Callable[[], Splits],
        *,
        on_fields: bool = False,
    ) -> Run:
        def fit() -> Run:
            splits, started = data(), time.process_time()
            # Checkpoints of its own, or a resumed run would report only the rest of its time.
            with tempfile.TemporaryDirectory(dir=self.work) as own:
                work = self.work if settings.frozen else Path(own)
                learnt = learn(name, splits.train, splits.val, settings, work)
            run = {
                "seconds": round(time.process_time() - started, 1),
                "train_cells": len(splits.train),
                "history": learnt.history,
                "labels": splits.test.labels.tolist(),
                "test": learnt.probabilities(splits.test.pictures).tolist(),
            }
            if on_fields:
                run["fields"] = learnt.probabilities(self.fields.pictures).tolist()
            if key in SIDE_BY_SIDE and learnt.network:
                bare = keras.Model(learnt.network.input, learnt.network.output, name=name)
                bare.save(self.work / f"{name}.keras")
            return run

        return self.kept(key, fit)

    def kept(self, key: str, work: Callable[[], Run]) -> Run:
        file = self.work / f"{key}.json"
        if not file.exists():
            self.say(f"Measuring {key}.")
            write_whole(file, json.dumps(work()).encode())
            keras.backend.clear_session()
        return json.loads(file.read_bytes())
