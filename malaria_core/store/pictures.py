"""The picture files: originals under their SHA-256, and a cache of what is cut from them."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Literal, NamedTuple

from malaria_core.errors import StoreError
from malaria_core.language import phrase
from malaria_core.system.disk import write_whole

Place = tuple[int, int] | Literal["thumbnail"] | None
"""A cell's centre, or None for the whole field."""
_DIGEST_LENGTH = 64
_END_OF_JPEG = b"\xff\xd9"


class Damage(StrEnum):
    """What can be wrong with an original, as the end of a sentence."""

    MISSING = phrase("is missing")
    UNREADABLE = phrase("cannot be read")
    CHANGED = phrase("was changed")


class Examined(NamedTuple):
    """An original as it is on the disk."""

    content: bytes | None
    damage: Damage | None


def digest_of(file: Path) -> str:
    """The picture that a file holds, or was cut from: each name starts with its digest."""
    return file.name[:_DIGEST_LENGTH]


class Pictures:
    """The folders `pictures` and `cache` of a store."""

    def __init__(self, home: Path) -> None:
        self._originals = home / "pictures"
        self._cache = home / "cache"

    def path(self, digest: str) -> Path:
        """Where an original is kept."""
        return self._originals / digest[:2] / digest

    def keep(self, digest: str, data: bytes) -> None:
        """Store an original, inside the transaction that adds the row which names it.

        Adding a picture again mends a damaged copy of it.
        """
        try:
            if self.examine(digest).content != data:
                write_whole(self.path(digest), data)
        except OSError as error:
            raise StoreError(f"A picture could not be saved: {error.strerror}.") from error

    def original(self, digest: str) -> bytes:
        """A picture as it arrived."""
        try:
            return self.path(digest).read_bytes()
        except OSError as error:
            raise StoreError("A field's picture is missing from the store's folder.") from error

    def examine(self, digest: str) -> Examined:
        """Read an original, and check it against its name."""
        try:
            content = self.path(digest).read_bytes()
        except FileNotFoundError:
            return Examined(None, Damage.MISSING)
        except OSError:
            return Examined(None, Damage.UNREADABLE)
        whole = hashlib.sha256(content).hexdigest() == digest
        return Examined(content, None if whole else Damage.CHANGED)

    def _cached_path(self, digest: str, place: Place) -> Path:
        name = "{}-{}".format(*place) if isinstance(place, tuple) else place or "field"
        return self._cache / digest[:2] / f"{digest}-{name}.jpg"

    def cache(self, digest: str, place: Place, data: bytes) -> None:
        """Keep a JPEG that was cut from an original."""
        with suppress(OSError):  # a full disk must not keep a picture from being shown
            write_whole(self._cached_path(digest, place), data, durable=False)

    def cached(self, digest: str, place: Place) -> bytes | None:
        """None too for a file that a power cut left short."""
        path = self._cached_path(digest, place)
        data = path.read_bytes() if path.exists() else b""
        return data if data.endswith(_END_OF_JPEG) else None

    def remove(self, digest: str) -> None:
        """Delete an original, and all that was cut from it."""
        for path in (self.path(digest), *(self._cache / digest[:2]).glob(f"{digest}-*")):
            path.unlink(missing_ok=True)

    def strays(self, in_use: Iterable[str], among: Iterable[Path] | None = None) -> list[Path]:
        """Every file but these originals and what was cut from them; so unfinished ones too."""
        digests = set(in_use)

        def is_wanted(file: Path) -> bool:
            digest = digest_of(file)
            return digest in digests and (file.name == digest or file.is_relative_to(self._cache))

        files = [*self._originals.glob("*/*"), *self._cache.glob("*/*")] if among is None else among
        return sorted(file for file in files if not is_wanted(file) and file.is_file())

    def make_private(self) -> None:
        """Close the folders to all but their owner."""
        for top in (self._originals, self._cache):
            for folder in top.glob("**/"):
                folder.chmod(0o700)
