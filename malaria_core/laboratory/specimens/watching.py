"""A folder into which a camera's software saves pictures."""

import time
from pathlib import Path
from typing import ClassVar

from malaria_core.errors import MalariaError, RuleError
from malaria_core.files import PictureFile, pictures_below, unpacked
from malaria_core.laboratory.specimens.intake import submit
from malaria_core.laboratory.specimens.revisions import Seen
from malaria_core.language import phrase
from malaria_core.store.database import Store
from malaria_core.store.tables import Specimen

_WRITING_SECONDS = 0.5
"""A file that has not changed for this long is taken to be whole."""
_REDRAW_SECONDS = 3
"""A pause this short is the page being drawn again, and not a person who went elsewhere."""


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

    def untaken(self) -> list[Path]:
        """The new pictures that `arrivals` has not given, whole or not."""
        return [path for path, state in self._look().items() if state != self._taken.get(path)]

    def arrivals(self) -> list[PictureFile]:
        """New pictures that have not changed since the last call, and so are fully written."""
        previous = self._previous
        self._previous = self._look()
        ready = {
            path: state
            for path, state in self._previous.items()
            if state == previous.get(path) != self._taken.get(path)
        }
        self._taken |= ready
        return unpacked(PictureFile(path.name, path) for path in ready)


class SpecimenWatch:
    """Files a folder's new pictures under one specimen, while a person's page shows that one.

    Only the latest watch on a folder takes pictures, so none is filed under two patients.
    """

    _latest: ClassVar[dict[Path, "SpecimenWatch"]] = {}

    def __init__(
        self,
        store: Store,
        user: str,
        seen: Seen,
        folder: Path,
        earlier: "SpecimenWatch | None" = None,
    ) -> None:
        """What the page's `earlier` watch left untaken is named among the problems."""
        self._seen = seen
        self._folder = folder
        self.problems: list[str] = []
        """Sentences about pictures that were not taken."""
        self._refused: list[str] = []
        self._store = store
        self._user = user
        self._watch = FolderWatch(folder)
        self._paused_at: float | None = None
        if earlier and (missed := earlier._missed()):
            self.problems.append(
                phrase(
                    f"Earlier pictures in the folder were not taken: {', '.join(missed)}. "
                    "Add them to their specimen as files."
                )
            )
        self._latest[folder] = self

    @property
    def taken_over(self) -> bool:
        """Whether another page has since begun to watch the folder."""
        return self._latest[self._folder] is not self

    def is_for(self, specimen: Specimen, folder: Path) -> bool:
        """Whether it was begun on this folder and specimen, since the patient last changed."""
        is_same = (self._seen.specimen_id, self._folder) == (specimen.id, folder)
        return is_same and specimen.patient_revision <= self._seen.revision

    def collect(self) -> None:
        """Submit the pictures that have been written whole since the last call."""
        if self.taken_over or self._paused_at is not None:
            return
        for file in self._watch.arrivals():
            try:
                submit(self._store, self._user, self._seen, [file])
            except MalariaError as error:
                self._refused.append(file.name)
                self.problems.append(
                    phrase(f"{file.name} was not taken from the watched folder. {error}")
                )

    def pause(self) -> None:
        """Before the page changes: take what is there now, and nothing that comes later."""
        if self._paused_at is not None:
            return
        self.collect()
        if not self.taken_over and self._watch.untaken():
            time.sleep(_WRITING_SECONDS)
            self.collect()
        self._paused_at = time.monotonic()

    def resume(self) -> bool:
        """Go on after a page was drawn again. False if the person was away: start a new watch."""
        if self._paused_at is not None and time.monotonic() - self._paused_at > _REDRAW_SECONDS:
            return False
        self._paused_at = None
        return True

    def _missed(self) -> list[str]:
        """The pictures that were refused or have come since the pause. No specimen has them."""
        late = [] if self.taken_over else self._watch.untaken()
        return [*self._refused, *(path.name for path in late)]
