"""The card of a thick film's model."""

from pydantic import BaseModel

from malaria_core.films.thick.labels import LABELS
from malaria_core.inference.cards import BaseCard, Calibration

DIAMETER = 0.6
"""A thick field's `appearance.diameter`, in nuclei: about the width of a large parasite."""


class Thresholds(BaseModel, frozen=True):
    """The limits by which objects are called and sent to a person."""

    call: float
    """From this p_parasitized up, an object is called a parasite."""
    review: float
    """From this p_parasitized up, it goes to a person."""


class Card(BaseCard, frozen=True):
    """With the scale at which the classifier works."""

    LABELS = LABELS
    DECIDING = ("calibration", "thresholds")

    nucleus_px: float
    """The width of a white cell's nucleus in a crop."""
    calibration: Calibration
    thresholds: Thresholds

    @property
    def cell_px(self) -> float:
        """A field's `appearance.diameter`, in a crop."""
        return DIAMETER * self.nucleus_px
