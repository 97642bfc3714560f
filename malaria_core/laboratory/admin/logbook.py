"""Reading the decision log and the event log."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, tzinfo

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from malaria_core.laboratory.events import Action, storable
from malaria_core.laboratory.settings import current_settings
from malaria_core.store.tables import CellRow, Decision, Event, FieldRow, Specimen
from malaria_core.system.identifiers import identifier_key

Log = type[Decision] | type[Event]
DECISION_COLUMNS = (
    "entry",
    "time",
    "user",
    "accession",
    "field",
    "cell",
    "x",
    "y",
    "model",
    "model_label",
    "p_parasitized",
    "verdict",
    "how",
    "undoes",
    "note",
)
EVENT_COLUMNS = ("entry", "time", "user", "accession", "action", "reason", "detail")
_DECIMALS = 6


@dataclass(frozen=True)
class LogFilter:
    """Which entries to read. What is left empty does not narrow them."""

    accession: str = ""
    """Any part of an accession number that the specimen has, or once had."""
    user: str | None = None
    verdict: str | None = None
    first_day: date | None = None
    last_day: date | None = None

    def narrow(self, session: Session, query: Select, log: Log) -> Select:
        """The query, held to the chosen entries."""
        if key := identifier_key(storable(self.accession)):
            called_so = Specimen.accession_key.contains(key, autoescape=True)
            specimens = select(Specimen.id).where(
                called_so | Specimen.id.in_(_once_called(session, key))
            )
            query = query.where(log.specimen_id.in_(specimens))
        if self.user:
            query = query.where(log.user == self.user)
        if self.verdict and log is Decision:
            query = query.where(Decision.verdict == self.verdict)
        settings = current_settings(session)
        return query.where(*settings.on_days(log.at, self.first_day, self.last_day))


def _once_called(session: Session, key: str) -> set[int]:
    earlier = Event.detail["was", "accession"].as_string()
    renamed = select(Event.specimen_id, earlier).where(
        Event.action == Action.CORRECTED, earlier.is_not(None)
    )
    return {
        specimen_id
        for specimen_id, accession in session.execute(renamed)
        if key in identifier_key(accession)
    }


def _local(at: datetime, zone: tzinfo | None) -> str:
    return at.astimezone(zone).isoformat(sep=" ", timespec="seconds")


def count_entries(session: Session, chosen: LogFilter, log: Log) -> int:
    """How many entries of this log the filter lets through."""
    return session.scalars(chosen.narrow(session, select(func.count(log.id)), log)).one()


def decisions(session: Session, chosen: LogFilter, limit: int | None = None) -> Iterator[tuple]:
    """Rows of DECISION_COLUMNS, the newest first."""
    query = (
        select(
            Decision.id, Decision.at, Decision.user, Specimen.accession, FieldRow.file,
            CellRow.id, CellRow.x, CellRow.y, Decision.model, Decision.model_label,
            Decision.p_parasitized, Decision.verdict, Decision.how,
            Decision.undoes_id, Decision.note,
        )
        .join(Specimen, Specimen.id == Decision.specimen_id)
        .join(CellRow, CellRow.id == Decision.cell_id)
        .join(FieldRow, FieldRow.id == CellRow.field_id)
    )  # fmt: skip
    zone = current_settings(session).zone
    for entry, at, *cell, probability, verdict, how, undoes, note in session.execute(
        chosen.narrow(session, query, Decision).order_by(Decision.id.desc()).limit(limit)
    ):
        rounded = probability and round(probability, _DECIMALS)
        yield entry, _local(at, zone), *cell, rounded, verdict, how, undoes, note


def events(session: Session, chosen: LogFilter, limit: int | None = None) -> Iterator[tuple]:
    """Rows of EVENT_COLUMNS, the newest first."""
    query = select(
        Event.id, Event.at, Event.user, Specimen.accession, Event.action, Event.reason, Event.detail
    ).outerjoin(Specimen)
    zone = current_settings(session).zone
    for entry, at, *rest, detail in session.execute(
        chosen.narrow(session, query, Event).order_by(Event.id.desc()).limit(limit)
    ):
        stored = json.dumps(detail, ensure_ascii=False) if detail else ""
        yield entry, _local(at, zone), *rest, stored
