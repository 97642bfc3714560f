"""The one way into a specimen. A picture is stored first and analysed after, so none is lost."""

import hashlib
import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from malaria_core.errors import MalariaError, PictureError
from malaria_core.files import PictureFile
from malaria_core.films.kind import FilmKind
from malaria_core.films.registry import film_kind
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.events import Action, log_event, storable
from malaria_core.laboratory.models import current_model
from malaria_core.laboratory.overlap import as_one_specimen
from malaria_core.laboratory.specimens.fields import as_analysed, included_fields, warnings_of
from malaria_core.laboratory.specimens.repeats import match_fields, new_cell_row
from malaria_core.laboratory.specimens.revisions import Seen, get_specimen, of_same_patient
from malaria_core.laboratory.specimens.tallies import recount
from malaria_core.pipeline import LOCAL, Engine, analyse
from malaria_core.records import Field, Rejection
from malaria_core.store.database import Store
from malaria_core.store.packing import pack
from malaria_core.store.tables import Arrival, FieldRow, PackedCells, Specimen
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track

MOST_ATTEMPTS = 5
_BATCH = 24
_IDLE_SECONDS = 2
_KEEPS_FAILING = "The analysis stopped each time at this picture. Save it smaller, as a JPEG."


def submit(
    store: Store, user: str, seen: Seen, files: Iterable[PictureFile], film: FilmKind = THIN
) -> list[Arrival | Rejection]:
    """When this returns, every picture that could be read is on the disk and will be analysed."""

    def read(file: PictureFile) -> tuple[str, str, bytes] | Rejection:
        try:
            data = file.read()
        except PictureError as error:
            return Rejection(file.name, str(error))
        return file.name, hashlib.sha256(data).hexdigest(), data

    submitted: list[Arrival | Rejection] = []
    for picture in in_parallel(read, files):
        with store.write() as session:
            specimen = of_same_patient(session, seen)
            if isinstance(picture, Rejection):
                log_rejection(session, user, specimen.id, picture)
                submitted.append(picture)
                continue
            name, digest, data = picture
            arrival = Arrival(
                specimen_id=specimen.id,
                user=user,
                file=storable(name),
                digest=digest,
                film=film.name,
            )
            session.add(arrival)
            # Within the transaction, so that erasure can take any file with no row for a leftover.
            store.pictures.keep(digest, data)
            specimen.waiting += 1
            submitted.append(arrival)
    return submitted


def log_rejection(session: Session, user: str, specimen_id: int, rejection: Rejection) -> None:
    """The specimen's pages and its report then tell of the file."""
    file = storable(rejection.file)
    log_event(session, user, Action.PICTURE_REJECTED, specimen_id, rejection.reason, file=file)


def add_fields(
    store: Store,
    user: str,
    specimen_id: int,
    files: Sequence[PictureFile],
    engine: Engine = LOCAL,
    film: FilmKind = THIN,
) -> Iterator[Field | Rejection]:
    """Submit pictures and analyse them here and now, for a caller who wants their results.

    Those come as from `as_one_specimen`, after the fields that the specimen had before.
    """
    with store.read() as session:
        seen = Seen.of(get_specimen(session, specimen_id))
        earlier = [as_analysed(session, field) for field in included_fields(session, specimen_id)]
    submitted = submit(store, user, seen, files, film)
    arrivals = [one for one in submitted if isinstance(one, Arrival)]
    analysed = iter(
        list(track(_analysed(store, arrivals, film, engine), "Analysing", len(arrivals)))
    )
    results = (
        replace(next(analysed), file=file.name) if isinstance(one, Arrival) else one
        for one, file in zip(submitted, files, strict=True)
    )
    return islice(as_one_specimen(chain(earlier, results)), len(earlier), None)


def analyse_waiting(store: Store) -> int:
    """Analyse the next few pictures of the queue. Returns how many there were."""
    batch = _next_batch(store)
    if not batch:
        return 0
    if batch[0].attempts >= MOST_ATTEMPTS:
        _settle(store, batch[0], Rejection(batch[0].file, _KEEPS_FAILING), model="")
        return 1
    own = update(Arrival).where(Arrival.id.in_([arrival.id for arrival in batch]))
    with store.write() as session:
        session.execute(own.values(attempts=Arrival.attempts + 1))
    try:
        return sum(1 for _ in _analysed(store, batch, film_kind(batch[0].film), LOCAL))
    except MalariaError:  # such as a full disk, which is no fault of the pictures
        with store.write() as session:
            session.execute(own.values(attempts=Arrival.attempts - 1))
        raise


def _next_batch(store: Store) -> list[Arrival]:
    """After two failures a picture goes alone, so that one that crashes us takes no other along."""
    with store.read() as session:
        waiting = session.scalars(select(Arrival).order_by(Arrival.id).limit(_BATCH)).all()
    if not waiting or waiting[0].attempts > 1:
        return list(waiting[:1])
    first = waiting[0]
    return [
        one for one in waiting if (one.specimen_id, one.film) == (first.specimen_id, first.film)
    ]


def _analysed(
    store: Store, arrivals: Sequence[Arrival], film: FilmKind, engine: Engine
) -> Iterator[Field | Rejection]:
    # Only the thin film has a laboratory's own model and thresholds.
    model = current_model(store) if film is THIN else film.load_model()
    files = [PictureFile(one.file, store.pictures.path(one.digest)) for one in arrivals]
    for arrival, result in zip(
        arrivals, analyse(files, model, film=film, engine=engine), strict=True
    ):
        yield _settle(store, arrival, result, model.card.identity)


def _settle(
    store: Store, arrival: Arrival, result: Field | Rejection, model: str
) -> Field | Rejection:
    """The picture leaves the queue in the transaction that stores its field, so it counts once."""
    with store.write() as session:
        if not session.scalar(
            delete(Arrival).where(Arrival.id == arrival.id).returning(Arrival.id)
        ):
            return result
        specimen = get_specimen(session, arrival.specimen_id)
        if specimen.void:
            result = Rejection(arrival.file, "The specimen was voided first.")
        if isinstance(result, Field):
            row = insert_field(session, arrival.user, specimen, result, model)
            for cell in result.cells:
                if cell.portrait:
                    store.pictures.cache(result.digest, (cell.x, cell.y), cell.portrait)
            return replace(result, warnings=tuple(warnings_of(session, specimen, row)))
        log_rejection(session, arrival.user, specimen.id, result)
        recount(session, specimen)
        if not _in_use(session, arrival.digest):
            store.pictures.remove(arrival.digest)
    return result


def insert_field(
    session: Session, user: str, specimen: Specimen, field: Field, model: str
) -> FieldRow:
    """Store an analysed picture's cells, and count those that it shows best."""
    row = FieldRow(
        specimen_id=specimen.id,
        film=field.film,
        file=storable(field.file),
        digest=field.digest,
        width=field.width,
        height=field.height,
        diameter=field.appearance.diameter,
        stain=list(field.appearance.stain),
        sharpness=field.sharpness,
        simulated=field.simulated,
        warnings=list(field.warnings),
        model=model,
        cells_found=len(field.cells),
        cells_flagged=sum(cell.prediction.review for cell in field.cells),
    )
    session.add(row)
    session.flush()
    session.add(PackedCells(field_id=row.id, arrays=pack(field.cells)))
    session.add_all(
        new_cell_row(row, number, cell)
        for number, cell in enumerate(field.cells)
        if cell.prediction.review
    )
    log_event(session, user, Action.FIELD_ADDED, specimen.id, field=row.id)
    match_fields(session, specimen, row)
    return row


def _in_use(session: Session, digest: str) -> bool:
    users = (
        select(table.id).where(table.digest == digest).limit(1) for table in (FieldRow, Arrival)
    )
    return any(map(session.scalar, users))


class Analyst(threading.Thread):
    """Works through the queue for as long as the program runs."""

    def __init__(self, store: Store) -> None:
        super().__init__(daemon=True)
        self.store = store
        self.problem = ""
        """Why the queue is not moving, for the pages to show."""
        self.wanted = threading.Event()
        """Set this to have new pictures taken up at once."""

    def run(self) -> None:
        while True:
            self.wanted.clear()
            try:
                while analyse_waiting(self.store):
                    self.problem = ""
            except MalariaError as error:
                self.problem = str(error)
            except Exception:  # the attempts are counted, so the queue moves on
                logging.getLogger(__name__).exception("A picture could not be analysed")
            self.wanted.wait(_IDLE_SECONDS)
