"""The picture files: originals under their SHA-256, and a cache of what is cut from them."""

import os
import tempfile
from pathlib import Path

from malaria_core.errors import StoreError


class Pictures:
    def __init__(self, home: Path) -> None:
        self._originals, self._cache = home / "pictures", home / "cache"

    def keep(self, digest: str, data: bytes) -> None:
        path = self._originals / digest[:2] / digest
        if not path.exists():
            _write(path, data, durable=True)

    def original(self, digest: str) -> bytes:
        try:
            return (self._originals / digest[:2] / digest).read_bytes()
        except OSError as error:
            raise StoreError("A field's picture is missing from the store's folder.") from error

    def cache(self, digest: str, name: str, data: bytes) -> None:
        _write(self._cache / digest[:2] / f"{digest}-{name}.jpg", data, durable=False)

    def cached(self, digest: str, name: str) -> bytes | None:
        path = self._cache / digest[:2] / f"{digest}-{name}.jpg"
        return path.read_bytes() if path.exists() else None


def _write(path: Path, data: bytes, *, durable: bool) -> None:
    """The file appears whole or not at all, readable by its owner alone."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        Path(file.name).replace(path)
    except OSError as error:
        raise StoreError(f"A picture could not be saved: {error.strerror}.") from error
