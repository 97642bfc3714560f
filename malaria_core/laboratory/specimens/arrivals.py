"""Pictures that wait in the store for analysis, so that no closed tab or crash loses one."""

import hashlib
import logging
import threading
from collections.abc import Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from malaria_core.errors import MalariaError, PictureError
from malaria_core.files import PictureFile
from malaria_core.laboratory.events import storable
from malaria_core.laboratory.models import current_model
from malaria_core.laboratory.specimens.fields import Intake, cache_portraits, log_rejection
from malaria_core.laboratory.specimens.registration import changeable, get_specimen, recount
from malaria_core.pipeline import analyse
from malaria_core.records import Field, Rejection
from malaria_core.store.database import Store
from malaria_core.store.tables import Arrival, FieldRow
from malaria_core.system.parallel import in_parallel

MOST_ATTEMPTS = 5
_BATCH = 24
_IDLE_SECONDS = 2
_KEEPS_FAILING = "The analysis stopped each time at this picture. Save it smaller, as a JPEG."


def submit(store: Store, user: str, specimen_id: int, files: Sequence[PictureFile]) -> None:
    """When this returns, every picture is on the disk and will be analysed."""
    with store.read() as session:
        changeable(session, specimen_id)

    def keep(file: PictureFile) -> Arrival | Rejection:
        try:
            data = file.read()
        except PictureError as error:
            return Rejection(file.name, str(error))
        digest = hashlib.sha256(data).hexdigest()
        store.pictures.keep(digest, data)
        return Arrival(specimen_id=specimen_id, user=user, file=storable(file.name), digest=digest)

    kept = list(in_parallel(keep, files))
    with store.write() as session:
        specimen = changeable(session, specimen_id)
        for one in kept:
            if isinstance(one, Rejection):
                log_rejection(session, user, specimen_id, one)
            else:
                session.add(one)
        recount(session, specimen)


def analyse_waiting(store: Store, intakes: dict[tuple[str, int, str], Intake] | None = None) -> int:
    """Analyse the next few pictures. Returns how many there were.

    `intakes` carries a specimen's earlier cells from one call to the next.
    """
    batch = _next_batch(store)
    if not batch:
        return 0
    model, intakes = current_model(store), {} if intakes is None else intakes
    owner = (batch[0].user, batch[0].specimen_id, model.card.identity)
    if owner not in intakes:
        intakes.clear()
    intake = intakes.setdefault(owner, Intake(*owner))
    if batch[0].attempts >= MOST_ATTEMPTS:
        _settle(store, batch[0], Rejection(batch[0].file, _KEEPS_FAILING), intake)
        return 1
    own = update(Arrival).where(Arrival.id.in_([arrival.id for arrival in batch]))
    with store.write() as session:
        session.execute(own.values(attempts=Arrival.attempts + 1))
    files = [PictureFile(one.file, store.pictures.path(one.digest)) for one in batch]
    results = analyse(files, model, keep=lambda field, _: cache_portraits(store, field))
    try:
        for arrival, result in zip(batch, results, strict=True):
            _settle(store, arrival, result, intake)
    except MalariaError:  # such as a full disk, which is no fault of the pictures
        with store.write() as session:
            session.execute(own.values(attempts=Arrival.attempts - 1))
        raise
    return len(batch)


def _next_batch(store: Store) -> list[Arrival]:
    """After two failures a picture goes alone, so that one that crashes us takes no other along."""
    with store.read() as session:
        waiting = session.scalars(select(Arrival).order_by(Arrival.id).limit(_BATCH)).all()
    if not waiting or waiting[0].attempts > 1:
        return list(waiting[:1])
    first = waiting[0]
    return [
        one for one in waiting if (one.user, one.specimen_id) == (first.user, first.specimen_id)
    ]


def _settle(store: Store, arrival: Arrival, result: Field | Rejection, intake: Intake) -> None:
    """The picture leaves the queue in the transaction that stores its field, so it counts once."""
    with store.write() as session:
        if not session.scalar(
            delete(Arrival).where(Arrival.id == arrival.id).returning(Arrival.id)
        ):
            return
        specimen = get_specimen(session, arrival.specimen_id)
        if specimen.void:
            result = Rejection(arrival.file, "The specimen was voided first.")
        if isinstance(result, Field):
            intake.insert(session, result)
            return
        log_rejection(session, arrival.user, specimen.id, result)
        recount(session, specimen)
    with store.write() as session:
        if not _in_use(session, arrival.digest):
            store.pictures.remove(arrival.digest)


def _in_use(session: Session, digest: str) -> bool:
    users = (
        select(table.id).where(table.digest == digest).limit(1) for table in (FieldRow, Arrival)
    )
    return any(map(session.scalar, users))


class Analyst(threading.Thread):
    """Works through the queue for as long as the program runs."""

    def __init__(self, store: Store) -> None:
        super().__init__(daemon=True)
        self.store, self.problem = store, ""
        self.wanted = threading.Event()

    def run(self) -> None:
        intakes: dict[tuple[str, int, str], Intake] = {}
        while True:
            self.wanted.clear()
            try:
                while analyse_waiting(self.store, intakes):
                    self.problem = ""
            except MalariaError as error:
                self.problem = str(error)
            except Exception:  # the attempts are counted, so the queue moves on
                logging.getLogger(__name__).exception("A picture could not be analysed")
            self.wanted.wait(_IDLE_SECONDS)
