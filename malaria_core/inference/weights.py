"""Weights are used only when they match their recorded checksum."""

import json
from pathlib import Path

from malaria_core.errors import ModelError
from malaria_core.system.disk import sha256_of

CARD_FILE = "card.json"


def checked_file(path: Path, sha256: str) -> Path:
    """The path, if its file has this checksum. Otherwise raises ModelError."""
    if not path.is_file() or sha256_of(path) != sha256:
        raise ModelError(f"{path} is missing or does not match its card. Install it again.")
    return path


def checked_by_card(path: Path) -> Path:
    """As `checked_file`, with the checksum that the model card beside the file records."""
    recorded = json.loads(path.with_name(CARD_FILE).read_bytes())["sha256"]
    return checked_file(path, recorded.get(path.name, ""))
