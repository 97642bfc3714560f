"""Checking that the logs, the verdicts and the picture files are as they were written."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from malaria_core.language import phrase
from malaria_core.store import chain
from malaria_core.store.database import Store
from malaria_core.store.leftovers import abandoned_copies, digests_in_use, stray_pictures
from malaria_core.store.pictures import Damage
from malaria_core.store.tables import Arrival, CellRow, Decision, FieldRow, Link, Specimen
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track

RowCheck = Callable[[Session], Iterable[str]]
"""Finds faults that take the laboratory's rules to see."""
LEFTOVERS_REMEDY = phrase(
    "Remove leftovers on the Records page, or with: malaria erase --leftovers"
)


@dataclass(frozen=True)
class Verification:
    """What was checked, the head of the chain, and each fault as a sentence."""

    entries: int
    pictures: int
    head: str
    faults: list[str]

    def summary(self) -> str:
        """The outcome in one line."""
        found = phrase(f"Faults: {len(self.faults)}.") if self.faults else phrase("All is whole.")
        checked = phrase(
            f"{self.entries:,} log entries and {self.pictures:,} pictures were checked."
        )
        return f"{checked} {found}"

    def with_faults(self, more: Iterable[str]) -> "Verification":
        """The same, with these faults too."""
        return replace(self, faults=[*self.faults, *more])


def verify(store: Store, earlier_head: str = "", checks: Iterable[RowCheck] = ()) -> Verification:
    """A head noted earlier shows that the chain has not been cut short or rebuilt since."""
    with store.read() as session:
        checked = verify_database(session, checks)
        if earlier_head and not session.scalar(select(Link.id).where(Link.hash == earlier_head)):
            checked = checked.with_faults([phrase("The earlier head is no longer in the chain.")])
        digests = digests_in_use(session)
    found = in_parallel(store.pictures.examine, track(digests, "Checking pictures"))
    damaged = {digest: one.damage for digest, one in zip(digests, found, strict=True) if one.damage}
    with store.read() as session:  # afresh: a picture that was erased meanwhile is no fault
        checked = checked.with_faults(picture_faults(session, damaged))
    return checked.with_faults(_leftover_faults(store))


def verify_database(session: Session, checks: Iterable[RowCheck]) -> Verification:
    """Everything but the files."""
    connection = session.connection()
    faults = [*_database_damage(session), *chain.faults(connection), *_stray_verdicts(session)]
    return Verification(
        entries=session.scalars(select(func.count(Link.id))).one(),
        pictures=len(digests_in_use(session)),
        head=chain.head(connection),
        faults=faults + [fault for check in checks for fault in check(session)],
    )


def field_name(session: Session, field: FieldRow) -> str:
    """A field as the pages number it, such as "field 2 (b.jpg) of specimen A-17"."""
    up_to_it = (FieldRow.specimen_id == field.specimen_id) & (FieldRow.id <= field.id)
    number = session.scalar(select(func.count(FieldRow.id)).where(up_to_it))
    accession = session.get_one(Specimen, field.specimen_id).accession
    return phrase(f"field {number} ({field.file}) of specimen {accession}")


def picture_faults(session: Session, damaged: Mapping[str, Damage]) -> Iterator[str]:
    """A sentence for each field, and each place in the queue, whose picture is damaged."""
    for digest, damage in damaged.items():
        fields = select(FieldRow).join(Specimen).where(FieldRow.digest == digest, ~Specimen.erased)
        owners = [field_name(session, field) for field in session.scalars(fields).all()]
        waiting = select(Arrival.file, Specimen.accession).join(Specimen)
        owners += [
            phrase(f"{file}, which waits for analysis in specimen {accession}")
            for file, accession in session.execute(waiting.where(Arrival.digest == digest))
        ]
        yield from (phrase(f"Picture {digest} {damage}. It is {owner}.") for owner in owners)


def _leftover_faults(store: Store) -> list[str]:
    faults = []
    with stray_pictures(store) as strays:
        if strays:
            faults.append(
                phrase(
                    f"Picture files that belong to no specimen: {len(strays)}, such as {strays[0]}."
                )
            )
    with abandoned_copies(store) as copies:
        faults += [
            phrase(f"An interrupted backup, restore or export left {path}.") for path in copies
        ]
    return [f"{fault} {LEFTOVERS_REMEDY}" for fault in faults]


def _database_damage(session: Session) -> Iterator[str]:
    if session.get_bind().dialect.name == "sqlite":
        found = session.scalars(text("PRAGMA quick_check"))
        yield from (phrase(f"The database is damaged: {line}") for line in found if line != "ok")


def _stray_verdicts(session: Session) -> Iterator[str]:
    of_cell = Decision.cell_id == CellRow.id
    logged = select(Decision.verdict).where(of_cell).order_by(Decision.revision.desc()).limit(1)
    differing = select(CellRow.id).where(CellRow.verdict.is_distinct_from(logged.scalar_subquery()))
    yield from (
        phrase(f"Cell {cell}'s verdict is not the logged one.")
        for cell in session.scalars(differing)
    )
