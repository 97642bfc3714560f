"""The model card: everything that running a model needs, and what was measured of it."""

import hashlib
import math
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from malaria_core.errors import ModelError
from malaria_core.films.thin.labels import LABELS
from malaria_core.inference.weights import checked_file

CARD_FILE = "card.json"


class Calibration(BaseModel, frozen=True):
    """What turns a network's logits into probabilities."""

    temperature: float
    parasite_offset: float
    """Added to the stages' logits: parasites are far rarer in use than in training."""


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


class Card(BaseModel, frozen=True):
    """The contents of `card.json`. Sizes are in pixels, and `sha256` is by file name."""

    name: str
    labels: tuple[str, ...]
    input_size: int
    cell_px: float
    finder_cell_px: float
    interpolation: Literal["halve, then bilinear"]
    normalisation: Literal["density relative to the field's red cell"]
    gradcam_layer: str
    calibration: dict[Literal["screen", "field", "cutout"], Calibration]
    pale_stain: PaleStain
    thresholds: Thresholds
    sha256: dict[str, str]
    sources: dict[str, str]
    not_validated: tuple[str, ...]
    training: dict[str, Any]
    validation: dict[str, Any]
    figures: dict[str, Any]

    @property
    def weights_identity(self) -> str:
        """Names the weights alone."""
        return f"{self.name}-{self._digest('sha256')}"

    @property
    def identity(self) -> str:
        """Names all that decides a verdict: the weights, then the thresholds."""
        return f"{self.weights_identity}/{self._digest('calibration', 'pale_stain', 'thresholds')}"

    def _digest(self, *parts: str) -> str:
        return hashlib.sha256(self.model_dump_json(include=set(parts)).encode()).hexdigest()[:8]

    def checked_file(self, folder: Path, name: str) -> Path:
        """The path of one of the model's files. Raises ModelError if the file has changed."""
        return checked_file(folder / name, self.sha256.get(name, ""))

    def write(self, folder: Path) -> None:
        """Write the card into a model's folder."""
        (folder / CARD_FILE).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


def read_card(folder: Path) -> Card:
    """The card in a model's folder. Raises ModelError if it is absent or of another kind."""
    try:
        card = Card.model_validate_json((folder / CARD_FILE).read_bytes())
    except (OSError, ValidationError) as error:
        raise ModelError(f"{folder} holds no readable model card: {error}") from error
    if card.labels != LABELS:
        raise ModelError(f"The model in {folder} has other classes than {', '.join(LABELS)}.")
    return card
