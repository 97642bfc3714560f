"""Pictures as they arrive: from paths, folders or uploads."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath

from malaria_core.errors import PictureError
from malaria_core.imaging.decode import MAX_BYTES, SUFFIXES


@dataclass(frozen=True)
class PictureFile:
    name: str
    content: bytes | Path

    def read(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        try:
            if self.content.stat().st_size > MAX_BYTES:
                raise PictureError(f"The file is larger than {MAX_BYTES // 10**6} MB.")
            return self.content.read_bytes()
        except OSError as error:
            raise PictureError(f"The file cannot be opened: {error.strerror}.") from error


def is_picture(relative: PurePath) -> bool:
    """Whether a file within a folder is meant as a picture, and is no system's leftover."""
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in relative.parts)
    return not hidden and relative.suffix[1:].lower() in SUFFIXES


def find_pictures(paths: Iterable[str | Path]) -> list[PictureFile]:
    """Each named file, and the pictures in and below each named folder, by name."""
    found = []
    for given in paths:
        path = Path(given)
        if path.is_dir():
            inside = (file for file in path.rglob("*") if is_picture(file.relative_to(path)))
            found += [PictureFile(str(file), file) for file in sorted(inside) if not file.is_dir()]
        else:
            found.append(PictureFile(str(given), path))
    return found
