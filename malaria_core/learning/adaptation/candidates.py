"""Learning from a laboratory's reviews: a candidate is fitted, compared and logged."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from malaria_core.errors import RuleError
from malaria_core.films.analysers import AnyModel
from malaria_core.films.registry import parasite_verdicts
from malaria_core.films.thin.model import Model
from malaria_core.laboratory.events import Action, log_event
from malaria_core.laboratory.models import Candidate, Score, current_models, under_settings
from malaria_core.laboratory.settings import read_settings
from malaria_core.learning.adaptation.verdict_data import (
    Reviewed,
    most_informative_fields,
    reviewed,
    split_specimens,
)
from malaria_core.learning.training.cell_data import Example, centred
from malaria_core.records import Prediction
from malaria_core.store.database import Store
from malaria_core.store.tables import FieldRow
from malaria_core.system.disk import private_folder, write_whole
from malaria_core.system.parallel import in_parallel

_MOST_CLEARED = 10_000


def adapt(
    store: Store,
    user: str,
    *,
    film: str = "thin",
    start_from: AnyModel | None = None,
    steps: int | None = None,
    say: Callable[[str], None] = lambda message: None,
) -> Candidate:
    """The model in use stays in use until a supervisor promotes the candidate."""
    try:
        with FileLock(private_folder(store.models) / "adapting.lock", timeout=0, mode=0o600):
            return _adapt(store, user, film, start_from, steps, say)
    except Timeout as error:
        raise RuleError("A model is being adapted already.") from error


def adapt_store(home: Path, url: str | None, user: str, film: str) -> Candidate:
    """For a process of its own, which cannot be handed an open store."""
    return adapt(Store(home, url), user, film=film)


def _adapt(
    store: Store,
    user: str,
    film: str,
    start: AnyModel | None,
    steps: int | None,
    say: Callable[[str], None],
) -> Candidate:
    current = current_models(store)[film]
    base = start or current_models(store, own_thresholds=True)[film]
    fitted_before = {
        number for model in (current, base) for number in model.card.training.get("specimens", ())
    }
    with store.read() as session:
        specimens = split_specimens(session, fitted_before, film)
        fitting = most_informative_fields(session, specimens.fitted, film)
        checking = most_informative_fields(session, specimens.held_out, film)
    held_out_pictures = {field.digest for field in checking}
    say(f"Reading the verdicts of {len(specimens.fitted)} specimens.")
    examples = _examples(store, [f for f in fitting if f.digest not in held_out_pictures], base)
    parasites = sum(example.known in parasite_verdicts() for example in examples)
    if not parasites:
        raise RuleError("The specimens to learn from hold the same pictures as those held out.")
    say(f"Learning from {parasites} parasites among {len(examples):,} cells.")
    tuned = _tuned(store, base, examples, steps, sorted(fitted_before.union(specimens.fitted)))
    say(f"Comparing the two models on {len(specimens.held_out)} other specimens.")
    candidate = _compared(
        store, current, under_settings(tuned, read_settings(store)), checking, parasites
    )
    with store.write() as session:
        log_event(session, user, Action.MODEL_ADAPTED, **candidate.model_dump())
    return candidate


def _compared(
    store: Store, current: AnyModel, tuned: AnyModel, fields: list[FieldRow], fitted_parasites: int
) -> Candidate:
    current_score = Score(identity=current.card.identity)
    tuned_score = Score(identity=tuned.card.identity)
    cells = parasites = 0
    for field in in_parallel(lambda row: reviewed(store, row, tuned.card.cell_px), fields):
        cells += len(field.examples)
        parasites += sum(example.known in parasite_verdicts() for example in field.examples)
        current_score += score(current, field)
        tuned_score += score(tuned, field)
    return Candidate(
        name=tuned.folder.name,
        film=fields[0].film,
        fitted_parasites=fitted_parasites,
        held_out_specimens=len({field.specimen_id for field in fields}),
        held_out_cells=cells,
        held_out_parasites=parasites,
        current=current_score,
        candidate=tuned_score,
    )


def _examples(store: Store, fields: list[FieldRow], base: AnyModel) -> list[Example]:
    """Every cell with a verdict, and a sample of those that the model cleared."""
    kept_share = _MOST_CLEARED / max(1, sum(field.cells_found for field in fields))
    rng = np.random.default_rng(0)
    return [
        example._replace(crop=example.crop.copy())
        for field in in_parallel(lambda row: reviewed(store, row, base.card.cell_px), fields)
        for example in field.examples
        if example.group.startswith("laboratory") or rng.random() < kept_share
    ]


def _tuned(
    store: Store, base: AnyModel, examples: list[Example], steps: int | None, specimens: list[int]
) -> AnyModel:
    from malaria_core.learning.adaptation import fine_tuning, thick_tuning

    scratch = store.models / "unfinished"
    shutil.rmtree(scratch, ignore_errors=True)
    tuning = fine_tuning.Tuning(steps=steps) if steps else fine_tuning.Tuning()
    fine_tune: Any = (fine_tuning if isinstance(base, Model) else thick_tuning).fine_tune
    model = fine_tune(base, examples, private_folder(scratch), tuning, specimens=specimens)
    for file in scratch.iterdir():
        write_whole(store.models / model.card.weights_identity / file.name, file.read_bytes())
    shutil.rmtree(scratch)
    return type(base)(store.models / model.card.weights_identity)


def score(model: AnyModel, field: Reviewed) -> Score:
    """A cell that nobody looked at counts as healthy; one that was never outlined is missed."""
    predictions = classified(model, field.examples)
    parasite = np.array([one.known in parasite_verdicts() for one in field.examples], bool)
    shown = np.array([one.review for one in predictions], bool) & field.outlined
    called = np.array([one.called for one in predictions], bool) & field.outlined
    return Score(
        identity=model.card.identity,
        not_shown=int((parasite & ~shown).sum()),
        not_called=int((parasite & ~called).sum()),
        false_alarms=int((called & ~parasite).sum()),
        needless=int((shown & ~parasite).sum()),
    )


def classified(model: AnyModel, examples: list[Example]) -> list[Prediction]:
    """What a model says of the examples of one field."""
    if not examples:
        return []
    crops = centred(np.array([example.crop for example in examples]), model.card.input_size)
    return model.classify(crops, [examples[0].stain])
