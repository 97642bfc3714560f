"""Choosing a thick film's probabilities and thresholds on marked fields that were not fitted on."""

from collections.abc import Iterator, Sequence

import numpy as np

from malaria_core.errors import PictureError
from malaria_core.films.thick.card import Card, Thresholds
from malaria_core.films.thick.finding import find, measure_nucleus
from malaria_core.films.thick.labels import PARASITE
from malaria_core.films.thick.model import IS_PARASITE, Model
from malaria_core.films.thick.recognition import glance_at
from malaria_core.imaging.picture import Picture
from malaria_core.learning.datasets.thick import ThickField, claim
from malaria_core.learning.training.calibration import call_threshold, fit_calibration

OTHER_OBJECTS_A_FIELD = 4.5
"""How many that are no parasites the review threshold lets through."""


def calibrate(model: Model, fields: Sequence[ThickField]) -> Card:
    """The model's card, with its calibration, its thresholds, and what they gave."""
    logits, is_parasite = map(np.concatenate, zip(*_judged(model, fields), strict=True))
    calibration = fit_calibration(logits, is_parasite, IS_PARASITE)
    p = calibration.probabilities(logits, IS_PARASITE)[:, PARASITE]
    call = call_threshold(p, is_parasite)
    others = np.sort(p[~is_parasite])[::-1]
    review = others[min(round(OTHER_OBJECTS_A_FIELD * len(fields)), len(others) - 1)]
    thresholds = Thresholds(call=call, review=min(call, max(round(float(review), 4), 0.001)))
    validation = {
        "fields": len(fields),
        "parasites": sum(len(field.boxes_of("parasite")) for field in fields),
        "called": int((p[is_parasite] >= call).sum()),
        "flagged": int((p[is_parasite] >= thresholds.review).sum()),
    }
    return model.card.model_copy(
        update={"calibration": calibration, "thresholds": thresholds, "validation": validation}
    )


def _judged(model: Model, fields: Sequence[ThickField]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each field's objects: their logits, and whether each has a parasite's mark."""
    for field in fields:
        try:
            picture = Picture.checked(field.path.read_bytes())
            guess = glance_at(picture.film, model.recogniser).nucleus
            found = find(picture, measure_nucleus(picture.film, guess, model), model)
        except PictureError:
            continue
        order = np.argsort(-found.probabilities[:, PARASITE])
        yield found.logits[order], claim(found.centres[order], field.boxes_of("parasite")) >= 0
