"""Reading the decision log and the event log."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from malaria_core.store.tables import CellRow, Decision, Event, FieldRow, Specimen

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


@dataclass(frozen=True)
class LogFilter:
    accession: str = ""
    user: str | None = None
    verdict: str | None = None
    first_day: date | None = None
    last_day: date | None = None

    def narrow(self, query: Select, log: type[Decision] | type[Event]) -> Select:
        if text := self.accession.strip():
            query = query.where(
                log.specimen_id.in_(
                    select(Specimen.id).where(Specimen.accession.icontains(text, autoescape=True))
                )
            )
        if self.user:
            query = query.where(log.user == self.user)
        if self.verdict and log is Decision:
            query = query.where(Decision.verdict == self.verdict)
        if self.first_day:
            query = query.where(log.at >= datetime.combine(self.first_day, time.min))
        if self.last_day:
            query = query.where(
                log.at < datetime.combine(self.last_day + timedelta(days=1), time.min)
            )
        return query


def _local(at: datetime) -> str:
    return at.astimezone().isoformat(sep=" ", timespec="seconds")


def count_entries(session: Session, chosen: LogFilter, log: type[Decision] | type[Event]) -> int:
    return session.scalars(chosen.narrow(select(func.count(log.id)), log)).one()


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
    for entry, at, *rest in session.execute(
        chosen.narrow(query, Decision).order_by(Decision.id.desc()).limit(limit)
    ):
        yield entry, _local(at), *rest


def events(session: Session, chosen: LogFilter, limit: int | None = None) -> Iterator[tuple]:
    """Rows of EVENT_COLUMNS, the newest first."""
    query = select(
        Event.id, Event.at, Event.user, Specimen.accession, Event.action, Event.reason, Event.detail
    ).outerjoin(Specimen)
    for entry, at, *rest, detail in session.execute(
        chosen.narrow(query, Event).order_by(Event.id.desc()).limit(limit)
    ):
        yield entry, _local(at), *rest, json.dumps(detail, ensure_ascii=False) if detail else ""
