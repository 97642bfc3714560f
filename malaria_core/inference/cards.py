"""What every model's card holds: what running it needs, and what was measured of it."""

import hashlib
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ValidationError

from malaria_core.errors import ModelError
from malaria_core.inference.weights import CARD_FILE, checked_file


class Calibration(BaseModel, frozen=True):
    """What turns a network's logits into probabilities."""

    temperature: float
    parasite_offset: float
    """Added to the parasites' logits: they are far rarer in use than in training."""

    def probabilities(
        self, logits: np.ndarray, is_parasite: np.ndarray, discount: float | np.ndarray = 0
    ) -> np.ndarray:
        """Shape (cells, labels). `is_parasite` is by label; `discount` is one, or one a cell."""
        offset = self.parasite_offset - np.reshape(discount, (-1, 1))
        scaled = logits.astype(float) / self.temperature + offset * is_parasite
        odds = np.exp(scaled - scaled.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


class BaseCard(BaseModel, frozen=True):
    """The contents of `card.json`. Sizes are in pixels, and `sha256` is by file name."""

    LABELS: ClassVar[tuple[str, ...]]
    DECIDING: ClassVar[tuple[str, ...]]
    """The parts, besides the weights, on which a verdict depends."""

    name: str
    labels: tuple[str, ...]
    input_size: int
    gradcam_layer: str
    sha256: dict[str, str]
    sources: dict[str, str]
    not_validated: tuple[str, ...]
    training: dict[str, Any]
    validation: dict[str, Any]
    figures: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The card in a model's folder. Raises ModelError if it is absent or of another kind."""
        try:
            card = cls.model_validate_json((folder / CARD_FILE).read_bytes())
        except (OSError, ValidationError) as error:
            raise ModelError(f"{folder} holds no readable model card: {error}") from error
        if card.labels != cls.LABELS:
            labels = ", ".join(cls.LABELS)
            raise ModelError(f"The model in {folder} has other classes than {labels}.")
        return card

    @property
    def weights_identity(self) -> str:
        """Names the weights alone."""
        return f"{self.name}-{self._digest('sha256')}"

    @property
    def identity(self) -> str:
        """Names all that decides a verdict: the weights, then the thresholds."""
        return f"{self.weights_identity}/{self._digest(*self.DECIDING)}"

    def _digest(self, *parts: str) -> str:
        return hashlib.sha256(self.model_dump_json(include=set(parts)).encode()).hexdigest()[:8]

    def checked_file(self, folder: Path, name: str) -> Path:
        """The path of one of the model's files. Raises ModelError if the file has changed."""
        return checked_file(folder / name, self.sha256.get(name, ""))

    def write(self, folder: Path) -> None:
        """Write the card into a model's folder."""
        (folder / CARD_FILE).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")
