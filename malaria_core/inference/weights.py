"""Weights are used only when they match their recorded checksum."""

from pathlib import Path

from malaria_core.errors import ModelError
from malaria_core.system.disk import sha256_of


def checked_file(path: Path, sha256: str) -> Path:
    if not path.is_file() or sha256_of(path) != sha256:
        raise ModelError(f"{path} is missing or does not match its card. Install it again.")
    return path
