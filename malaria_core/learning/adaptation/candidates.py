"""Learning from a laboratory's reviews: a candidate is fitted, compared and logged."""

import shutil
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from malaria_core.errors import RuleError
from malaria_core.films.thin.labels import STAGES
from malaria_core.films.thin.model import Model
from malaria_core.laboratory.events import log_event
from malaria_core.laboratory.models import ADAPTED, Candidate, Score, current_model, under_settings
from malaria_core.laboratory.settings import read_settings
from malaria_core.learning.adaptation.verdict_data import (
    Reviewed,
    reviewed,
    split_specimens,
    telling_fields,
)
from malaria_core.learning.training.cell_data import Example, centred
from malaria_core.store.database import Store
from malaria_core.store.tables import FieldRow
from malaria_core.system.disk import private_folder, write_whole
from malaria_core.system.parallel import in_parallel

_MOST_CLEARED = 10_000


def adapt(
    store: Store,
    user: str,
    *,
    start_from: Model | None = None,
    steps: int | None = None,
    say: Callable[[str], None] = lambda message: None,
) -> Candidate:
    """The model in use stays in use until a supervisor promotes the candidate."""
    try:
        with FileLock(private_folder(store.models) / "adapting.lock", timeout=0, mode=0o600):
            return _adapt(store, user, start_from, steps, say)
    except Timeout as error:
        raise RuleError("A model is being adapted already.") from error


def adapt_store(home: Path, url: str | None, user: str) -> Candidate:
    """For a process of its own, which cannot be handed an open store."""
    return adapt(Store(home, url), user)


def _adapt(
    store: Store, user: str, start: Model | None, steps: int | None, say: Callable[[str], None]
) -> Candidate:
    current = current_model(store)
    base = start or current_model(store, own_thresholds=True)
    before = {
        number for model in (current, base) for number in model.card.training.get("specimens", ())
    }
    with store.read() as session:
        fitted, held_out = split_specimens(session, before)
        fitting, checking = (telling_fields(session, side) for side in (fitted, held_out))
    seen = {field.digest for field in checking}
    say(f"Reading the verdicts of {len(fitted)} specimens.")
    examples = _examples(store, [field for field in fitting if field.digest not in seen], base)
    parasites = sum(example.known in STAGES for example in examples)
    if not parasites:
        raise RuleError("The specimens to learn from hold the same pictures as those held out.")
    say(f"Learning from {parasites} parasites among {len(examples):,} cells.")
    tuned = _tuned(store, base, examples, steps, sorted(before | set(fitted)))
    say(f"Comparing the two models on {len(held_out)} other specimens.")
    models = (current, under_settings(tuned, read_settings(store)))
    totals: list[Counter[str]] = [Counter(), Counter()]
    for field in in_parallel(lambda row: reviewed(store, row, base.card.cell_px), checking):
        for total, model in zip(totals, models, strict=True):
            total.update(errors(model, field))
    scores = [
        Score(identity=model.card.identity, **total)
        for model, total in zip(models, totals, strict=True)
    ]
    candidate = Candidate(
        name=tuned.folder.name,
        fitted_parasites=parasites,
        held_out_specimens=len({field.specimen_id for field in checking}),
        held_out_cells=totals[0]["cells"],
        held_out_parasites=totals[0]["parasites"],
        current=scores[0],
        candidate=scores[1],
    )
    with store.write() as session:
        log_event(session, user, ADAPTED, **candidate.model_dump())
    return candidate


def _examples(store: Store, fields: list[FieldRow], base: Model) -> list[Example]:
    """Every cell with a verdict, and a sample of those that the model cleared."""
    kept = _MOST_CLEARED / max(1, sum(field.cells_found for field in fields))
    rng = np.random.default_rng(0)
    return [
        example._replace(crop=example.crop.copy())
        for field in in_parallel(lambda row: reviewed(store, row, base.card.cell_px), fields)
        for example in field.examples
        if example.group.startswith("laboratory") or rng.random() < kept
    ]


def _tuned(
    store: Store, base: Model, examples: list[Example], steps: int | None, specimens: list[int]
) -> Model:
    from malaria_core.learning.adaptation.fine_tuning import Tuning, fine_tune

    scratch = store.models / "unfinished"
    shutil.rmtree(scratch, ignore_errors=True)
    tuning = Tuning(steps=steps) if steps else Tuning()
    model = fine_tune(base, examples, private_folder(scratch), tuning, specimens=specimens)
    for file in scratch.iterdir():
        write_whole(store.models / model.card.weights_identity / file.name, file.read_bytes())
    shutil.rmtree(scratch)
    return Model(store.models / model.card.weights_identity)


def errors(model: Model, field: Reviewed) -> dict[str, int]:
    """A cell that nobody looked at counts as healthy; one that was never outlined is missed."""
    said = []
    if field.examples:
        crops = centred(np.array([one.crop for one in field.examples]), model.card.input_size)
        said = model.classify(crops, [field.examples[0].stain])
    parasite = np.array([one.known in STAGES for one in field.examples], bool)
    shown = np.array([one.review for one in said], bool) & field.outlined
    called = np.array([one.label in STAGES for one in said], bool) & field.outlined
    return {
        "cells": len(said),
        "parasites": int(parasite.sum()),
        "not_shown": int((parasite & ~shown).sum()),
        "not_called": int((parasite & ~called).sum()),
        "false_alarms": int((called & ~parasite).sum()),
        "needless": int((shown & ~parasite).sum()),
    }
