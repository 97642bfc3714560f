"""Analysing a study's pictures into the store.

They never enter the queue of patients' pictures. The folder is their queue: each slide notes the
files that it has taken in, so an import that was stopped goes on with the others.
"""

import io
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from filelock import FileLock, Timeout
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.files import PictureFile
from malaria_core.films.recognising import Models
from malaria_core.laboratory.events import REFUSALS, events_of
from malaria_core.laboratory.models import current_models
from malaria_core.laboratory.specimens.intake import insert_uncounted, log_rejection, thick_scales
from malaria_core.laboratory.specimens.repeats import match_fields
from malaria_core.laboratory.studies.enrolment import enrol, fingerprint, name_within, stored_slides
from malaria_core.laboratory.studies.plans import Plan
from malaria_core.language import phrase
from malaria_core.pipeline import LOCAL, Engine, analyse, without_skipped_parts
from malaria_core.records import Field, Rejection
from malaria_core.store.database import Store
from malaria_core.store.tables import Arrival, FieldRow, Specimen, Study
from malaria_core.system.identifiers import identifier_key
from malaria_core.system.progress import track
from malaria_core.unfolding import unfolded, whole_of

_PICTURES_AT_ONCE = 5
"""In one transaction, for which every other writer waits."""
_POLL_SECONDS = 0.1
_STALLED_SECONDS = 5


@dataclass
class _Batch:
    """Analysed pictures of one slide, which are stored together."""

    results: list[Field | Rejection] = field(default_factory=list)
    pictures: dict[str, bytes] = field(default_factory=dict)
    """By digest."""
    finished: dict[str, str] = field(default_factory=dict)
    """The fingerprints of the files that have no more results to come."""


class _Courtesy:
    """Waits while patients' pictures are being analysed, so that they have every core."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stalled: object = None

    def give_way(self) -> None:
        """A queue that does not move has no dashboard working on it, and is not waited for."""
        before, deadline = None, 0.0
        while (queue := self._queue()) and queue != self._stalled:
            if queue != before:
                before, deadline = queue, time.monotonic() + _STALLED_SECONDS
            elif time.monotonic() > deadline:
                self._stalled = queue
            time.sleep(_POLL_SECONDS)

    def _queue(self) -> tuple[int, int] | None:
        with self._store.read() as session:
            total, last = session.execute(select(func.count(), func.max(Arrival.id))).one()
        return (total, last) if total else None


def is_importing(store: Store) -> bool:
    """Whether any command or page is importing a study into this store."""
    try:
        with _lock(store, timeout=0):
            return False
    except Timeout:
        return True


def _lock(store: Store, timeout: float) -> FileLock:
    return FileLock(store.home / "importing.lock", timeout, mode=0o600)


def import_study(
    store: Store,
    user: str,
    plan: Plan,
    name: str,
    *,
    reason: str = "",
    film: str | None = None,
    engine: Engine = LOCAL,
) -> list[Rejection]:
    """Store what is not stored yet. Returns the files that were refused this time."""
    try:
        with _lock(store, timeout=1):
            study = enrol(store, user, plan, name, reason)
            return _import_pictures(store, user, plan, study, film, engine)
    except Timeout as error:
        raise RuleError("Another import is running. Start this one when it has ended.") from error


def _import_pictures(
    store: Store, user: str, plan: Plan, study: Study, film: str | None, engine: Engine
) -> list[Rejection]:
    models = current_models(store)
    courtesy = _Courtesy(store)
    refused: list[Rejection] = []
    with store.read() as session:
        stored = stored_slides(session, study)
    for slide, files in track(plan.folder.slides.items(), "Importing slides"):
        specimen = stored.get(identifier_key(slide))
        if specimen is None or specimen.void:
            continue
        named = (replace(file, name=name_within(plan.folder.path, file)) for file in files)
        new = [file for file in named if file.name not in specimen.imported]
        if not new:
            continue
        analysis = partial(
            analyse, model=models, film=film, engine=engine, on_skipped=None,
            scales=thick_scales(store, specimen.id),
        )  # fmt: skip
        for batch in _batches(new, film, analysis, courtesy):
            if not (plan.folder.path / files[0].within[1]).exists():
                raise RuleError(
                    f"The folder of slide {slide} has gone. If its drive was unplugged, plug it "
                    "in and import the study again."
                )
            refused += _store(store, user, specimen.id, batch, models)
    return refused


def _batches(
    files: Sequence[PictureFile],
    film: str | None,
    analysis: Callable[[Iterable[PictureFile]], Iterator[Field | Rejection]],
    courtesy: _Courtesy,
) -> Iterator[_Batch]:
    """A video or a scan can fill many. What is stored is the very bytes that were analysed."""
    as_read: dict[str, bytes] = {}

    def opened(picture: PictureFile) -> io.BytesIO:
        if picture.name not in as_read:
            as_read[picture.name] = picture.read()
        return io.BytesIO(as_read[picture.name])

    def pictures() -> Iterator[PictureFile]:
        for picture in unfolded(files, film):
            courtesy.give_way()
            yield PictureFile(picture.name, partial(opened, picture))

    def add(result: Field | Rejection) -> None:
        data = as_read.pop(result.file, b"")
        batch.results.append(result)
        if isinstance(result, Field):
            batch.pictures[result.digest] = data

    def finish(file: PictureFile) -> None:
        """A refused file is tried again by the next import, since it may have been mended."""
        if file.name not in refused:
            batch.finished[file.name] = fingerprint(file)

    batch = _Batch()
    unfinished = deque(files)
    refused = set()
    for result in without_skipped_parts(analysis(pictures()), add):
        while unfinished[0].name not in (result.file, whole_of(result.file)):
            finish(unfinished.popleft())
        if len(batch.pictures) >= _PICTURES_AT_ONCE:
            yield batch
            batch = _Batch()
        add(result)
        if isinstance(result, Rejection):
            refused.add(result.file)
    for file in unfinished:
        finish(file)
    yield batch


def _store(
    store: Store, user: str, specimen_id: int, batch: _Batch, models: Models
) -> list[Rejection]:
    """Returns the refusals. An earlier import may have stored some of a video's results."""
    with store.write() as session:
        specimen = session.get_one(Specimen, specimen_id)
        if specimen.void:
            return []
        if specimen.locked:
            signed = phrase("Its slide is signed. Open an amendment, and import the study again.")
            return [Rejection(name, signed) for name in batch.finished]
        rejections = [one for one in batch.results if isinstance(one, Rejection)]
        logged = _logged_refusals(session, specimen_id) if rejections else set()
        for rejection in rejections:
            if (rejection.file, rejection.reason) not in logged:
                log_rejection(session, user, specimen_id, rejection)
        own = select(FieldRow.file, FieldRow.digest).where(FieldRow.specimen_id == specimen_id)
        stored = set(map(tuple, session.execute(own)))
        rows = []
        for result in batch.results:
            if isinstance(result, Field) and (result.file, result.digest) not in stored:
                model = models[result.film].card.identity
                rows.append(insert_uncounted(session, user, specimen, result, model))
                store.pictures.keep(result.digest, batch.pictures[result.digest])
        specimen.imported = specimen.imported | batch.finished
        if rows:
            match_fields(session, specimen, *rows)
    return [one for one in rejections if not one.is_part]


def _logged_refusals(session: Session, specimen_id: int) -> set[tuple[str, str]]:
    return {
        (event.detail["file"], event.reason)
        for action in REFUSALS
        for event in events_of(session, specimen_id, action)
    }
