"""The one way into a specimen. A picture is stored first and analysed after, so none is lost."""

import hashlib
import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import chain, groupby, islice

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, MalariaError, PictureError
from malaria_core.files import PictureFile
from malaria_core.films.thick.borrowing import Frame, frame_of
from malaria_core.films.thick.kind import THICK
from malaria_core.laboratory.events import Action, log_event, storable
from malaria_core.laboratory.models import current_models
from malaria_core.laboratory.overlap import as_one_specimen
from malaria_core.laboratory.specimens.fields import (
    as_analysed,
    get_field,
    included_fields,
    warnings_of,
)
from malaria_core.laboratory.specimens.repeats import (
    as_other_film,
    match_fields,
    new_cell_row,
    write_exclusion,
)
from malaria_core.laboratory.specimens.revisions import (
    Seen,
    changeable,
    get_specimen,
    of_same_patient,
)
from malaria_core.laboratory.specimens.tallies import recount
from malaria_core.language import phrase
from malaria_core.pipeline import LOCAL, Engine, analyse, without_skipped_parts
from malaria_core.records import Field, Rejection
from malaria_core.store.database import Store
from malaria_core.store.packing import pack
from malaria_core.store.tables import Arrival, FieldRow, PackedCells, Specimen
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track
from malaria_core.unfolding import unfolded

MOST_ATTEMPTS = 5
_BATCH = 24
_IDLE_SECONDS = 2
_KEEPS_FAILING = phrase(
    "The analysis stopped each time at this picture. Save it smaller, as a JPEG."
)


def submit(
    store: Store, user: str, seen: Seen, files: Iterable[PictureFile], film: str | None = None
) -> list[Arrival | Rejection]:
    """When this returns, every picture that could be read is on the disk and will be analysed.

    Without a `film`, each picture's is recognised. Of a video or a scan, only the frames or tiles
    are kept, and each has its own place in the list.
    """

    def read(file: PictureFile) -> tuple[str, str, bytes] | Rejection:
        try:
            data = file.read()
        except PictureError as error:
            return Rejection(file.name, str(error))
        return file.name, hashlib.sha256(data).hexdigest(), data

    submitted: list[Arrival | Rejection] = []
    for picture in in_parallel(read, unfolded(files, film)):
        with store.write() as session:
            specimen = of_same_patient(session, seen)
            if isinstance(picture, Rejection):
                log_rejection(session, user, specimen.id, picture)
                submitted.append(picture)
                continue
            name, digest, data = picture
            submitted.append(_queue(session, user, specimen, storable(name), digest, film))
            # Within the transaction, so that erasure can take any file with no row for a leftover.
            store.pictures.keep(digest, data)
    return submitted


def _queue(
    session: Session, user: str, specimen: Specimen, file: str, digest: str, film: str | None
) -> Arrival:
    """One picture is of one film in a specimen: the one that a person named last."""
    if film:
        reason = (
            phrase("It is a thick film.") if film == THICK.name else phrase("It is a thin film.")
        )
        for field in as_other_film(session, specimen.id, digest, film):
            write_exclusion(session, user, field, reason, excluded=True)
        same = (Arrival.specimen_id == specimen.id) & (Arrival.digest == digest)
        session.execute(update(Arrival).where(same).values(film=film))
    else:
        film = next((one.film for one in as_other_film(session, specimen.id, digest, "")), "")
    arrival = Arrival(specimen_id=specimen.id, user=user, file=file, digest=digest, film=film)
    session.add(arrival)
    specimen.waiting += 1
    return arrival


def correct_film(store: Store, user: str, field_id: int, film: str) -> None:
    """Take a field out of the count, and have its picture analysed as another kind of film."""
    with store.write() as session:
        field = get_field(session, field_id)
        specimen = changeable(session, field.specimen_id)
        if field.excluded or field.film == film:
            raise ConflictError("This field has just changed. Look again.")
        _queue(session, user, specimen, field.file, field.digest, film)


def log_rejection(session: Session, user: str, specimen_id: int, rejection: Rejection) -> None:
    """The specimen's pages and its report then tell of the file."""
    action = Action.PART_SKIPPED if rejection.is_part else Action.PICTURE_REJECTED
    log_event(session, user, action, specimen_id, rejection.reason, file=storable(rejection.file))


def add_fields(
    store: Store,
    user: str,
    specimen_id: int,
    files: Sequence[PictureFile],
    engine: Engine = LOCAL,
    film: str | None = None,
    on_skipped: Callable[[Rejection], object] = lambda _: None,
) -> Iterator[Field | Rejection]:
    """Submit pictures and analyse them here and now, for a caller who wants their results.

    Those come as from `as_one_specimen`, after the fields that the specimen had before.
    """
    with store.read() as session:
        seen = Seen.of(get_specimen(session, specimen_id))
        earlier = [as_analysed(session, field) for field in included_fields(session, specimen_id)]
    names: list[str] = []  # as they were given, which the store cannot always hold

    def named() -> Iterator[PictureFile]:
        for picture in unfolded(files, film):
            names.append(picture.name)
            yield picture

    submitted = submit(store, user, seen, named(), film)
    arrivals = [one for one in submitted if isinstance(one, Arrival)]
    analysed = iter(track(_analysed(store, arrivals, engine), "Analysing", len(arrivals)))
    results = (
        replace(next(analysed), file=name) if isinstance(one, Arrival) else one
        for one, name in zip(submitted, names, strict=True)
    )
    counted = as_one_specimen(chain(earlier, without_skipped_parts(results, on_skipped)))
    own = islice(counted, len(earlier), None)
    return chain(list(islice(own, 1)), own)  # the first comes when all are analysed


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
        return sum(1 for _ in _analysed(store, batch, LOCAL))
    except MalariaError:  # such as a full disk, which is no fault of the pictures
        with store.write() as session:
            session.execute(own.values(attempts=Arrival.attempts - 1))
        raise


def _next_batch(store: Store) -> list[Arrival]:
    """After two failures a picture goes alone, so that one that crashes us takes no other along.

    The specimen with the fewest goes first, so that a large scan holds up no other patient.
    """
    shortest_first = select(Arrival).join(Specimen).order_by(Specimen.waiting, Arrival.id)
    with store.read() as session:
        waiting = session.scalars(shortest_first.limit(_BATCH)).all()
    if not waiting or waiting[0].attempts > 1:
        return list(waiting[:1])
    first = waiting[0]
    return [
        one for one in waiting if (one.specimen_id, one.film) == (first.specimen_id, first.film)
    ]


def _analysed(
    store: Store, arrivals: Sequence[Arrival], engine: Engine
) -> Iterator[Field | Rejection]:
    """Of one specimen."""
    models = current_models(store)
    for film, group in groupby(arrivals, lambda arrival: arrival.film):
        own = list(group)
        files = [PictureFile(one.file, store.pictures.path(one.digest)) for one in own]
        scales = thick_scales(store, own[0].specimen_id)
        results = analyse(
            files,
            models,
            film=film or None,
            engine=engine,
            scales=scales,
            portraits=True,
            on_skipped=None,
        )
        for arrival, result in zip(own, results, strict=True):
            model = models[result.film].card.identity if isinstance(result, Field) else ""
            yield _settle(store, arrival, result, model)


def thick_scales(store: Store, specimen_id: int) -> list[tuple[Frame, float]]:
    """Of the stored thick fields that have white cells."""
    measured = select(FieldRow.width, FieldRow.height, FieldRow.diameter).where(
        FieldRow.specimen_id == specimen_id,
        FieldRow.film == THICK.name,
        FieldRow.cleared_cells > 0,
        ~FieldRow.excluded,
    )
    with store.read() as session:
        return [(frame_of(*size), diameter) for *size, diameter in session.execute(measured)]


def _settle(
    store: Store, arrival: Arrival, result: Field | Rejection, model: str
) -> Field | Rejection:
    """The picture leaves the queue in the transaction that stores its field, so it counts once."""
    with store.write() as session:
        # A person may have named its film meanwhile. It then stays in the queue.
        same = (Arrival.id == arrival.id) & (Arrival.film == arrival.film)
        if not session.scalar(delete(Arrival).where(same).returning(Arrival.id)):
            return result
        specimen = get_specimen(session, arrival.specimen_id)
        if specimen.void:
            result = Rejection(arrival.file, phrase("The specimen was voided first."))
        if isinstance(result, Field) and as_other_film(
            session, specimen.id, result.digest, result.film
        ):
            result = Rejection(arrival.file, phrase("The same picture is counted as another film."))
        if isinstance(result, Field):
            row = insert_field(session, arrival.user, specimen, result, model)
            for cell in result.cells:
                if cell.portrait:
                    store.pictures.cache(result.digest, (cell.x, cell.y), cell.portrait)
            return replace(result, warnings=tuple(warnings_of(session, specimen, row)))
        log_rejection(session, arrival.user, specimen.id, result)
        recount(session, specimen)
        if not has_picture(session, arrival.digest):
            store.pictures.remove(arrival.digest)
    return result


def insert_field(
    session: Session, user: str, specimen: Specimen, field: Field, model: str
) -> FieldRow:
    """Store an analysed picture's cells, and count those that it shows best."""
    row = insert_uncounted(session, user, specimen, field, model)
    match_fields(session, specimen, row)
    return row


def insert_uncounted(
    session: Session, user: str, specimen: Specimen, field: Field, model: str
) -> FieldRow:
    """For many fields at once. Call `match_fields` before the transaction ends."""
    row = FieldRow(
        specimen_id=specimen.id,
        film=field.film,
        tile=asdict(field.tile) if field.tile else {},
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
    return row


def has_picture(session: Session, digest: str, specimen_id: int | None = None) -> bool:
    """Whether a field or a waiting picture has this digest, in one specimen or in any."""
    for table in (FieldRow, Arrival):
        own = [table.specimen_id == specimen_id] if specimen_id else []
        if session.scalar(select(table.id).where(table.digest == digest, *own).limit(1)):
            return True
    return False


class Analyst(threading.Thread):
    """Works through the queue until it is stopped."""

    def __init__(self, store: Store) -> None:
        super().__init__(daemon=True)
        self.store = store
        self.problem = ""
        """Why the queue is not moving, for the pages to show."""
        self.wanted = threading.Event()
        """Set this to have new pictures taken up at once."""
        self._is_stopping = False

    def stop(self) -> None:
        """Wait for the pictures in hand. The others stay in the queue."""
        self._is_stopping = True
        self.wanted.set()
        self.join()

    def run(self) -> None:
        while not self._is_stopping:
            self.wanted.clear()
            try:
                while not self._is_stopping and analyse_waiting(self.store):
                    self.problem = ""
            except MalariaError as error:
                self.problem = str(error)
            except Exception:  # the attempts are counted, so the queue moves on
                logging.getLogger(__name__).exception("A picture could not be analysed")
            self.wanted.wait(_IDLE_SECONDS)
