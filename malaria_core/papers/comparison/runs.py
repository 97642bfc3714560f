"""The comparison's fitted runs. Each is kept when it ends, so an interrupted comparison resumes."""

import hashlib
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import keras
import numpy as np
import pandas as pd
from pydantic import Field

from malaria_core.films.thin.model import shipped_model
from malaria_core.learning.datasets.labelled import undisputed_cells
from malaria_core.papers.cells import CellSet, Splits, split
from malaria_core.papers.comparison import costs, protocol
from malaria_core.papers.comparison.predictions import Predictions, Training
from malaria_core.papers.comparison.schema import Costs, Protocol, SideRun
from malaria_core.papers.learners import learn
from malaria_core.papers.registry import REGISTRY, Settings
from malaria_core.papers.sources import nih_cells, official_splits, stage_cells
from malaria_core.system.disk import write_whole

SIDE_BY_SIDE = ("lenet5", "shuaibu", "polzer")
"""Small enough to ship."""


class Run(Training):
    """A fitted model's results."""

    labels: list[int]
    test: list[list[float]]
    """The probabilities of the classes, for each test cell."""
    fields: list[float] = Field(default_factory=list)
    """The probability of a parasite, for each cell of the whole fields."""
    costs: Costs = Costs()

    @property
    def errors(self) -> int:
        """How many test cells it gets wrong."""
        return int(np.sum(np.argmax(self.test, axis=1) != self.labels))

    @property
    def accuracy(self) -> float:
        """The share of the test cells that it gets right."""
        return 1 - self.errors / len(self.labels)

    def summary(self, name: str) -> SideRun:
        """The little that is reported of a run outside the tables."""
        return SideRun(
            name=name, train_cells=self.train_cells, accuracy=self.accuracy, errors=self.errors
        )


class Runs:
    """Every run of a protocol. Each is fitted when it is first asked for."""

    def __init__(self, data: Path, sizes: Protocol, work: Path, say: Callable[[str], None]) -> None:
        self.data = data
        self.protocol = sizes
        self.say = say
        # The shipped finder cuts the fields' cells, so runs made under another do not match.
        key = f"{sizes!r} {shipped_model().card.weights_identity}"
        self.work = work / f"comparison-{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        self.work.mkdir(parents=True, exist_ok=True)

    @cached_property
    def nih(self) -> Splits:
        """Every undisputed NIH cell."""
        return official_splits(self.data, "detection")

    @cached_property
    def subset(self) -> Splits:
        """Fewer cells to fit on, and the same test cells."""

        def sample(name: str, most: int) -> CellSet:
            cells = undisputed_cells(self.data, name)
            return nih_cells(cells.sample(min(most, len(cells)), random_state=0))

        train = sample("train", self.protocol.train_cells)
        return Splits(train, sample("val", self.protocol.val_cells), self.nih.test)

    @cached_property
    def fields(self) -> protocol.FieldCells:
        """The cells of the whole fields."""
        return protocol.field_cells(self.data, self.protocol.field_cells_in_every)

    @cached_property
    def stages(self) -> Splits:
        """The cells of paper D's task."""
        return official_splits(self.data, "stages")

    @cached_property
    def _unmasked_stages(self) -> CellSet:
        return stage_cells(self.data, "train", masked=False)

    def in_full(self, name: str) -> Run:
        """A run of the main group."""
        settings = protocol.full_settings(self.protocol, name)
        return self._run(name, name, settings, lambda: self.nih, for_a_row=True)

    def frozen(self, name: str) -> Run:
        """A run of the second group."""
        settings = protocol.frozen_settings(self.protocol)
        return self._run(f"{name}-frozen", name, settings, lambda: self.subset, for_a_row=True)

    def predictions(self, runs: dict[str, Run]) -> Predictions:
        """The predictions of a group's runs, beside the names of their cells."""
        listed = undisputed_cells(self.data, "test")
        files = [protocol.listed_name(path, self.data) for path in listed["path"]]
        cells = pd.DataFrame({"file": files, "parasitized": listed["parasitized"].to_numpy(int)})
        return Predictions(
            cells.assign(**{name: np.array(run.test)[:, 1] for name, run in runs.items()}),
            self.fields.table.assign(**{name: run.fields for name, run in runs.items()}),
            dict(runs),
        )

    def as_published(self, name: str) -> Run:
        """With its paper's own settings."""
        settings = REGISTRY[name].defaults("detection")
        return self._run(f"{name}-as-published", name, settings, lambda: self.nih)

    def augmented(self, name: str, seed: int, augment: bool) -> Run:
        """On the subset, with or without augmentation."""
        settings = replace(protocol.subset_settings(self.protocol, name, seed), augment=augment)
        return self._run(f"{name}-augment-{augment}-{seed}", name, settings, lambda: self.subset)

    def resplit(self, name: str, seed: int, by_patient: bool) -> Run:
        """Within the `train` subset, so that `test` is never fitted on."""
        return self._run(
            f"{name}-patient-{by_patient}-{seed}",
            name,
            protocol.subset_settings(self.protocol, name, seed),
            lambda: split(self.subset.train, seed, by_group=by_patient),
        )

    def staging(self, name: str) -> Run:
        """On the stage data, as they are split."""
        settings = protocol.stage_settings(self.protocol, name)
        return self._run(f"{name}-stages", name, settings, lambda: self.stages)

    def staging_again(self, name: str, seed: int, preprocess: bool = True) -> Run:
        """On one of the repeated splits of the `train` fields."""
        return self._run(
            f"{name}-stages-{preprocess}-{seed}",
            name,
            replace(protocol.stage_settings(self.protocol, name, seed), preprocess=preprocess),
            lambda: split(self.stages.train if preprocess else self._unmasked_stages, seed),
        )

    def _run(
        self,
        key: str,
        name: str,
        settings: Settings,
        data: Callable[[], Splits],
        *,
        for_a_row: bool = False,
    ) -> Run:
        file = self.work / f"{key}.json"
        if not file.exists():
            self.say(f"Measuring {key}.")
            run = self._fit(name, settings, data(), for_a_row)
            write_whole(file, run.model_dump_json().encode())
            keras.backend.clear_session()
        return Run.model_validate_json(file.read_bytes())

    def _fit(self, name: str, settings: Settings, splits: Splits, for_a_row: bool) -> Run:
        started = time.process_time()
        # Checkpoints of its own, or a resumed run would report only the rest of its time.
        with tempfile.TemporaryDirectory(dir=self.work) as own:
            work = self.work if settings.frozen else Path(own)
            model = learn(name, splits.train, splits.val, settings, work)
        run = Run(
            seconds=round(time.process_time() - started, 1),
            settings=settings,
            train_cells=len(splits.train),
            history=model.history,
            labels=splits.test.labels.tolist(),
            test=model.probabilities(splits.test.pictures).tolist(),
        )
        if for_a_row:
            run.fields = model.probabilities(self.fields.pictures)[:, 1].tolist()
            run.costs = costs.trained_costs(model, splits.test)
            if name in SIDE_BY_SIDE and model.network:
                bare = keras.Model(model.network.input, model.network.output, name=name)
                bare.save(self.work / f"{name}.keras")
        return run
