"""A folder into which a camera's software saves pictures."""

from pathlib import Path

from malaria_core.errors import RuleError
from malaria_core.files import PictureFile, find_pictures


class FolderWatch:
    """Yields only what arrives after it starts: what was there belongs to another specimen."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise RuleError("The watched folder cannot be found. A supervisor sets it in Settings.")
        self._folder = folder
        self._previous = self._look()
        self._taken = dict(self._previous)

    def _look(self) -> dict[str, tuple[int, int]]:
        states = {}
        for file in find_pictures([self._folder]):
            try:
                status = Path(file.name).stat()
            except OSError:  # renamed or removed since it was listed
                continue
            states[file.name] = (status.st_size, status.st_mtime_ns)
        return states

    def arrivals(self) -> list[PictureFile]:
        """New pictures that have not changed since the last call, and so are fully written."""
        previous, self._previous = self._previous, self._look()
        ready = {
            name: state
            for name, state in self._previous.items()
            if state == previous.get(name) != self._taken.get(name)
        }
        self._taken |= ready
        return [PictureFile(Path(name).name, Path(name)) for name in ready]
