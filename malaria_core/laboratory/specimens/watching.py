"""A folder into which a camera's software saves pictures."""

from pathlib import Path

from malaria_core.errors import RuleError
from malaria_core.files import PictureFile, pictures_below, unpacked


class FolderWatch:
    """Yields only what arrives after it starts: what was there belongs to another specimen."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise RuleError("The watched folder cannot be found. A supervisor sets it in Settings.")
        self._folder = folder
        self._previous = self._look()
        self._taken = dict(self._previous)

    def _look(self) -> dict[Path, tuple[int, int]]:
        states = {}
        for path in pictures_below(self._folder):
            try:
                status = path.stat()
            except OSError:  # renamed or removed since it was listed
                continue
            states[path] = (status.st_size, status.st_mtime_ns)
        return states

    def arrivals(self) -> list[PictureFile]:
        """New pictures that have not changed since the last call, and so are fully written."""
        previous, self._previous = self._previous, self._look()
        ready = {
            path: state
            for path, state in self._previous.items()
            if state == previous.get(path) != self._taken.get(path)
        }
        self._taken |= ready
        return unpacked(PictureFile(path.name, path) for path in ready)
