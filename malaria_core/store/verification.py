"""Checking that the logs, the verdicts and the picture files are as they were written."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import func, select, text, union
from sqlalchemy.orm import Session

from malaria_core.store import chain
from malaria_core.store.database import Store
from malaria_core.store.tables import Arrival, CellRow, Decision, FieldRow, Link, Specimen
from malaria_core.system.disk import sha256_of
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track


@dataclass(frozen=True)
class Verification:
    entries: int
    pictures: int
    head: str
    faults: list[str]

    def summary(self) -> str:
        found = f"Faults: {len(self.faults)}." if self.faults else "All is whole."
        return f"{self.entries:,} log entries and {self.pictures:,} pictures were checked. {found}"


def digests_in_use(session: Session) -> list[str]:
    of_fields = select(FieldRow.digest).join(Specimen).where(~Specimen.erased)
    return sorted(session.scalars(union(of_fields, select(Arrival.digest))))


def verify(store: Store, earlier_head: str = "") -> Verification:
    """A head noted earlier shows that the chain has not been cut short or rebuilt since."""
    with store.read() as session:
        connection, digests = session.connection(), digests_in_use(session)
        faults = [*_damage(session), *chain.faults(connection), *_stray_verdicts(session)]
        if earlier_head and not session.scalar(select(Link.id).where(Link.hash == earlier_head)):
            faults.append("The earlier head is no longer in the chain.")
        entries, head = session.scalars(select(func.count(Link.id))).one(), chain.head(connection)

    def picture_fault(digest: str) -> str | None:
        try:
            same = sha256_of(store.pictures.path(digest)) == digest
        except OSError:
            return f"Picture {digest} is missing."
        return None if same else f"Picture {digest} was changed."

    checked = track(in_parallel(picture_fault, digests), "Checking pictures", len(digests))
    return Verification(entries, len(digests), head, [*faults, *filter(None, checked)])


def _damage(session: Session) -> Iterator[str]:
    if session.get_bind().dialect.name == "sqlite":
        found = session.scalars(text("PRAGMA quick_check"))
        yield from (f"The database is damaged: {line}" for line in found if line != "ok")


def _stray_verdicts(session: Session) -> Iterator[str]:
    of_cell = Decision.cell_id == CellRow.id
    logged = select(Decision.verdict).where(of_cell).order_by(Decision.revision.desc()).limit(1)
    differing = select(CellRow.id).where(CellRow.verdict.is_distinct_from(logged.scalar_subquery()))
    yield from (
        f"Cell {cell}'s verdict is not the logged one." for cell in session.scalars(differing)
    )
