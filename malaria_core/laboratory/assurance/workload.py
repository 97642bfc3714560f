"""How many cells other thresholds would send to review, on the laboratory's latest fields.

The stored probabilities cannot tell: a cell that the screen cleared is not flagged however low the
threshold, and the store does not say which those are. So the pictures are analysed again.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import ceil, inf

import numpy as np
from scipy.spatial import KDTree
from sqlalchemy import select

from malaria_core.errors import PictureError, StoreError
from malaria_core.films.recognising import Known, Models, analyse_field
from malaria_core.films.thin.kind import THIN
from malaria_core.films.thin.model import Model
from malaria_core.laboratory.models import current_model
from malaria_core.laboratory.specimens.fields import cells_of
from malaria_core.laboratory.worklist import IS_ROUTINE
from malaria_core.records import Cell, Flag, Prediction
from malaria_core.store.database import Store
from malaria_core.store.tables import FieldRow, Specimen

LATEST_FIELDS = 60
SAMPLED_FIELDS = 12
_LOWEST_THRESHOLD = 1e-9


@dataclass(frozen=True)
class Workload:
    """Counted cells of the sampled fields."""

    fields: int
    red_cells: int
    to_review: int
    called: int
    """Those of the cells to review that the model would call parasites."""


def workload(store: Store, *, call: float | None, review: float | None) -> Workload:
    """Under these thresholds, where None is the model's own. Only the first call is slow."""
    model = current_model(store, own_thresholds=True)
    limits = model.with_thresholds(call=call, review=review).card.thresholds
    fields = _sampled_predictions(store, model)
    predictions = [one for field in fields for one in field]
    p = np.array([one.p_parasitized if one.review else 0 for one in predictions])
    is_unfamiliar = np.array([one.flag == Flag.UNFAMILIAR for one in predictions], bool)
    is_red_cell = np.isin([one.label for one in predictions], THIN.rule.reference_labels)
    return Workload(
        fields=len(fields),
        red_cells=int(np.sum(is_red_cell | (p >= limits.call))),
        to_review=int(np.sum(is_unfamiliar | (p >= limits.review))),
        called=int(np.sum(p >= limits.call)),
    )


def _sampled_predictions(store: Store, model: Model) -> list[list[Prediction]]:
    """For each of some fields, spread over the latest, those of its counted cells."""
    latest = (
        select(FieldRow).join(Specimen)
        .where(FieldRow.film == THIN.name, FieldRow.cells_found > 0)
        .where(~FieldRow.excluded, ~Specimen.void, IS_ROUTINE)
        .order_by(FieldRow.id.desc()).limit(LATEST_FIELDS)
    )  # fmt: skip
    with store.read() as session:
        fields = session.scalars(latest).all()
        step = max(1, ceil(len(fields) / SAMPLED_FIELDS))
        sample = [(field.digest, cells_of(session, field)) for field in fields[::step]]
    found = []
    for digest, stored in sample:
        if cells := _analysed_widely(store, digest, model):
            places = KDTree([(cell.x, cell.y) for cell in stored])
            _, nearest = places.query([(cell.x, cell.y) for cell in cells])
            pairs = zip(cells, nearest, strict=True)
            found.append(
                [cell.prediction for cell, n in pairs if cell.counted and not stored[n].duplicate]
            )
    return found


@lru_cache(maxsize=SAMPLED_FIELDS)
def _analysed_widely(store: Store, digest: str, model: Model) -> tuple[Cell, ...]:
    """Nothing is called, and every cell that any threshold could flag is flagged."""
    widest = model.with_thresholds(call=inf, review=_LOWEST_THRESHOLD)
    try:
        return analyse_field(
            store.pictures.original(digest), "", Models.of(widest), Known(THIN.name)
        ).cells
    except (PictureError, StoreError):  # a lost picture, or one that today's model refuses
        return ()
