"""The card of a thin film's model."""

import math
from typing import Literal

from pydantic import BaseModel

from malaria_core.films.thin.labels import LABELS
from malaria_core.inference.cards import BaseCard, Calibration


class PaleStain(BaseModel, frozen=True):
    """Normalising a pale film magnifies its specks, so a parasite there needs more evidence."""

    below: float
    slope: float
    most: float

    def discount(self, stain: float) -> float:
        """What is taken off the stages' log odds, for red cells of this optical density."""
        return min(self.most, self.slope * max(0.0, math.log(self.below / max(stain, 1e-3))))


class Thresholds(BaseModel, frozen=True):
    """The limits by which cells are called and sent to a person."""

    call: float
    """From this p_parasitized up, a cell is called a parasite."""
    review: float
    """From this p_parasitized up, it goes to a person."""
    novelty: float
    """Beyond this distance from the training cells, it goes to a person."""
    rarity: float
    """Beyond this rarity of colour, a cell that is labelled uninfected goes to a person."""
    screen: float
    """From this p_parasitized up, the screen passes a cell on to the classifier."""


class Card(BaseCard, frozen=True):
    """With the scales at which the finder and the classifier work."""

    LABELS = LABELS
    DECIDING = ("calibration", "pale_stain", "thresholds")

    cell_px: float
    finder_cell_px: float
    interpolation: Literal["halve, then bilinear"]
    normalisation: Literal["density relative to the field's red cell"]
    calibration: dict[Literal["screen", "field", "cutout"], Calibration]
    pale_stain: PaleStain
    thresholds: Thresholds
