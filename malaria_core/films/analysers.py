"""What analyses each kind of film. It is slow to import, so the kinds do not hold it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from malaria_core.films.thick import card as thick_card
from malaria_core.films.thick import model as thick_model
from malaria_core.films.thick import spots
from malaria_core.films.thick import steps as thick_steps
from malaria_core.films.thin import card as thin_card
from malaria_core.films.thin import cutting
from malaria_core.films.thin import model as thin_model
from malaria_core.films.thin import steps as thin_steps
from malaria_core.records import Appearance

AnyModel = thin_model.Model | thick_model.Model
AnyCard = thin_card.Card | thick_card.Card


@dataclass(frozen=True)
class Analyser:
    """The parts that every kind of film has, each in its own way."""

    read_card: Callable[[Path], AnyCard]
    load_model: Callable[[Path], AnyModel]
    shipped_model: Callable[[], AnyModel]
    cut_again: Callable[[bytes, Appearance, np.ndarray, np.ndarray, float, int], np.ndarray]
    """A stored picture's crops, from centres, outlines, the card's `cell_px` and a size."""
    step_pictures: Callable[[bytes, Appearance, Any], dict[str, np.ndarray]]


ANALYSERS = {
    "thin": Analyser(
        thin_card.Card.read,
        thin_model.Model,
        thin_model.shipped_model,
        cutting.cut_again,
        thin_steps.step_pictures,
    ),
    "thick": Analyser(
        thick_card.Card.read,
        thick_model.Model,
        thick_model.shipped_model,
        spots.cut_again,
        thick_steps.step_pictures,
    ),
}
