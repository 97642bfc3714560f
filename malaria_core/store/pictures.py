"""The picture files: originals under their SHA-256, and a cache of what is cut from them."""

from contextlib import suppress
from pathlib import Path

from malaria_core.errors import StoreError
from malaria_core.system.disk import write_whole

Place = tuple[int, int] | None
"""A cell's centre, or None for the whole field."""


class Pictures:
    def __init__(self, home: Path) -> None:
        self._originals, self._cache = home / "pictures", home / "cache"

    def path(self, digest: str) -> Path:
        return self._originals / digest[:2] / digest

    def keep(self, digest: str, data: bytes) -> None:
        try:
            if not self.path(digest).exists():
                write_whole(self.path(digest), data)
        except OSError as error:
            raise StoreError(f"A picture could not be saved: {error.strerror}.") from error

    def original(self, digest: str) -> bytes:
        try:
            return self.path(digest).read_bytes()
        except OSError as error:
            raise StoreError("A field's picture is missing from the store's folder.") from error

    def _cached_path(self, digest: str, place: Place) -> Path:
        name = "{}-{}".format(*place) if place else "field"
        return self._cache / digest[:2] / f"{digest}-{name}.jpg"

    def cache(self, digest: str, place: Place, data: bytes) -> None:
        with suppress(OSError):  # a full disk must not keep a picture from being shown
            write_whole(self._cached_path(digest, place), data, durable=False)

    def cached(self, digest: str, place: Place) -> bytes | None:
        """None too for a file that a power cut left short."""
        path = self._cached_path(digest, place)
        data = path.read_bytes() if path.exists() else b""
        return data if data.endswith(b"\xff\xd9") else None

    def remove(self, digest: str) -> None:
        for path in (self.path(digest), *(self._cache / digest[:2]).glob(f"{digest}-*")):
            path.unlink(missing_ok=True)

    def make_private(self) -> None:
        for top in (self._originals, self._cache):
            for folder in top.glob("**/"):
                folder.chmod(0o700)
