"""Blind second reads of signed films, and a third read where two readers disagree.

A reader opens fields and marks parasites. What they are told never depends on the report.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.films.kind import CountingRule
from malaria_core.films.registry import film_kind
from malaria_core.laboratory.events import Action, log_event, require_supervisor
from malaria_core.laboratory.reports import queries
from malaria_core.laboratory.reports.agreement import Reading, disagreement
from malaria_core.laboratory.reports.report import Report
from malaria_core.laboratory.reports.stored import latest_report, latest_reports
from malaria_core.laboratory.review.picking import require_inside
from malaria_core.laboratory.review.pointing import Place, SeenCell, cells_seen
from malaria_core.laboratory.settings import current_settings
from malaria_core.laboratory.specimens.fields import included_fields
from malaria_core.laboratory.specimens.registration import SPECIES
from malaria_core.laboratory.specimens.revisions import get_specimen
from malaria_core.language import phrase
from malaria_core.store.database import Store
from malaria_core.store.tables import (
    Decision,
    Event,
    FieldRow,
    Read,
    ReadDraft,
    ReportQuery,
    Specimen,
    User,
)

_SECOND_DUE = 1
_THIRD_DUE = 2
_WITHOUT_SIGHT_OF_RESULT = (Action.REGISTERED, Action.CELL_AUDITED, Action.FIELD_AUDITED)


class Mark(NamedTuple):
    """A parasite that the reader saw."""

    x: int
    y: int
    gametocyte: bool = False

    @property
    def place(self) -> Place:
        """In the field's pixels."""
        return self.x, self.y


@dataclass(frozen=True)
class OpenRead:
    """A read in progress. It names no specimen, and does not say whether it is a third read."""

    draft_id: int
    version: int
    """Of the report with which it will be compared."""
    fields: list[FieldRow]
    marks: dict[int, list[Mark]]
    """By id, for each field that has been opened."""
    shown: FieldRow
    """The field that was opened last."""


def marks_of(read: Read | ReadDraft) -> dict[int, list[Mark]]:
    """By id, for each field that was opened."""
    return {int(key): [Mark(*mark) for mark in marks] for key, marks in read.marks.items()}


def count_in_words(read: Read) -> str:
    """Such as "12 parasitized in 5,000 red cells"."""
    rule = film_kind(read.film).rule
    if rule.parasites_inside:
        return phrase(f"{read.parasitized:,} parasitized in {read.reference_cells:,} red cells")
    return phrase(f"{read.parasitized:,} parasites against {read.reference_cells:,} white cells")


def request_second_read(store: Store, user: User, specimen_id: int) -> None:
    """Send a signed specimen for one, besides those that are drawn at random."""
    require_supervisor(user)
    with store.write() as session:
        specimen = get_specimen(session, specimen_id)
        report = latest_report(session, specimen_id)
        if not specimen.locked or specimen.reads_due or report is None:
            raise RuleError(
                "Only a signed specimen that is not waiting for a read can be sent for one."
            )
        if queries.film_to_read(specimen) not in report.films:
            raise RuleError("This report has no photographs, so there are no fields to read again.")
        specimen.reads_due = _SECOND_DUE
        log_event(session, user.name, Action.READ_REQUESTED, specimen_id)


def due_for(session: Session, user: User) -> list[Specimen]:
    """Specimens that wait for a read, and in whose result this user has had no hand."""
    gave_a_verdict = exists().where(Decision.specimen_id == Specimen.id, Decision.user == user.name)
    # Any other event counts, so that an action which is added later counts too.
    did_anything_else = exists().where(
        Event.specimen_id == Specimen.id,
        Event.user == user.name,
        Event.action.not_in(_WITHOUT_SIGHT_OF_RESULT),
    )
    waiting = select(Specimen).where(
        Specimen.reads_due > 0, Specimen.locked, ~gave_a_verdict, ~did_anything_else
    )
    reports = latest_reports(session, waiting.with_only_columns(Specimen.id))
    return [
        specimen
        for specimen in session.scalars(waiting.order_by(Specimen.reads_due.desc(), Specimen.id))
        if specimen.id in reports and queries.film_to_read(specimen) in reports[specimen.id].films
    ]


def next_read(store: Store, user: User) -> OpenRead | None:
    """The read that the user has begun, or else a new one, open at its first field."""
    with store.write() as session:
        due = [specimen.id for specimen in due_for(session, user)]
        if not due:
            return None
        own = select(ReadDraft).where(ReadDraft.user == user.name, ReadDraft.specimen_id.in_(due))
        draft = session.scalar(own.order_by(ReadDraft.id))
        if draft is None:
            draft = ReadDraft(specimen_id=due[0], user=user.name)
            session.add(draft)
        fields = _fields(session, draft)
        shown = fields.get(draft.last_field_id) or next(iter(fields.values()))
        _open(draft, shown)
        version = _report(session, draft).version
        return OpenRead(draft.id, version, list(fields.values()), _marks(draft, fields), shown)


def open_field(store: Store, user: User, draft_id: int, field_id: int) -> None:
    """From now on its cells count as examined."""
    with store.write() as session:
        draft = _own_draft(session, user, draft_id)
        _open(draft, _field(session, draft, field_id))


def mark_field(
    store: Store,
    user: User,
    draft_id: int,
    field_id: int,
    marks: Sequence[Mark],
    *,
    replacing: Sequence[Mark] = (),
) -> None:
    """Save all the marks of an opened field. `replacing` are those that were on screen before."""
    with store.write() as session:
        draft = _own_draft(session, user, draft_id)
        require_inside(_field(session, draft, field_id), (mark.place for mark in marks))
        if marks_of(draft).get(field_id) != list(replacing):
            raise ConflictError(
                "That click was not saved, because you have marked this field in another tab."
            )
        draft.marks = draft.marks | {str(field_id): list(map(list, marks))}


def decline_read(store: Store, user: User, draft_id: int) -> None:
    """For a reader who knows the result. The specimen is not offered to them again."""
    with store.write() as session:
        draft = _own_draft(session, user, draft_id)
        log_event(session, user.name, Action.READ_DECLINED, draft.specimen_id)
        session.delete(draft)


def submit_read(store: Store, user: User, draft_id: int, version: int, species: str | None) -> None:
    """Count what was opened and marked, and compare it with that film in the report."""
    with store.write() as session:
        draft = _own_draft(session, user, draft_id)
        specimen = session.get_one(Specimen, draft.specimen_id)
        report = _report(session, draft)
        signed = queries.film_reading(specimen, report, queries.film_to_read(specimen))
        if signed is None or report.version != version:
            raise ConflictError(
                "This specimen has changed since you saw it. Your marks are kept: check that you "
                "have read its fields, then submit again."
            )
        settings = current_settings(session)
        fields = _fields(session, draft)
        marks = _marks(draft, fields)
        reading = _count(session, specimen, signed.film, marks, species)
        _require_complete(
            reading, len(fields) - len(marks), settings.rule_of(film_kind(signed.film))
        )
        read = Read(
            specimen_id=specimen.id,
            user=user.name,
            third=specimen.reads_due == _THIRD_DUE,
            version=version,
            first_present=signed.present,
            disagreement=disagreement(signed, reading, settings.disagreement_p),
            marks={str(field_id): own for field_id, own in marks.items()},
            **asdict(reading),
        )
        session.delete(draft)
        _record(session, specimen, read)


def fewest_cells(rule: CountingRule) -> int:
    """After this many reference cells, a reader who has found parasites may stop."""
    return max(rule.fewest, rule.fewest_when_light) if rule.parasites_inside else rule.fewest


def _own_draft(session: Session, user: User, draft_id: int) -> ReadDraft:
    draft = session.get(ReadDraft, draft_id)
    due = [specimen.id for specimen in due_for(session, user)]
    if draft is None or draft.user != user.name or draft.specimen_id not in due:
        raise ConflictError("Nothing was saved: that specimen no longer waits for your read.")
    return draft


def _report(session: Session, draft: ReadDraft) -> Report:
    return latest_reports(session, [draft.specimen_id])[draft.specimen_id]


def _fields(session: Session, draft: ReadDraft) -> dict[int | None, FieldRow]:
    included = included_fields(session, draft.specimen_id)
    film = queries.film_to_read(session.get_one(Specimen, draft.specimen_id))
    return {field.id: field for field in included if field.film == film}


def _field(session: Session, draft: ReadDraft, field_id: int) -> FieldRow:
    field = _fields(session, draft).get(field_id)
    if field is None:
        raise ConflictError("Nothing was saved: that field is not part of this read.")
    return field


def _marks(draft: ReadDraft, fields: dict[int | None, FieldRow]) -> dict[int, list[Mark]]:
    """Without the fields that an amendment has excluded since."""
    return {key: marks for key, marks in marks_of(draft).items() if key in fields}


def _open(draft: ReadDraft, field: FieldRow) -> None:
    draft.last_field_id = field.id
    draft.marks = {str(field.id): []} | draft.marks


def _count(
    session: Session,
    specimen: Specimen,
    film: str,
    marks: dict[int, list[Mark]],
    species: str | None,
) -> Reading:
    """By the report's rules: each cell once, and none that is cut by an edge."""
    places = {field_id: [mark.place for mark in own] for field_id, own in marks.items()}
    asexual = {
        (field_id, mark.place)
        for field_id, own in marks.items()
        for mark in own
        if not mark.gametocyte
    }
    rule = film_kind(film).rule
    whole = [cell for cell in cells_seen(session, specimen.id, film, places) if cell.whole]
    reference_cells = sum(
        rule.parasites_inside if cell.pointed else _label_of(cell, film) in rule.reference_labels
        for cell in whole
    )
    parasitized = sum(not asexual.isdisjoint(cell.pointed) for cell in whole)
    return Reading(film, reference_cells, parasitized, any(marks.values()), species)


def _label_of(cell: SeenCell, film: str) -> str | None:
    """A reader marks parasites alone. The few white cells are taken as they were corrected."""
    kind = film_kind(film)
    verdict = cell.row.verdict if cell.row and kind.is_sparse else None
    return kind.label_of_verdict.get(verdict or "", cell.label)


def _require_complete(reading: Reading, unopened_fields: int, rule: CountingRule) -> None:
    if reading.species and not reading.present:
        raise RuleError("You chose a species, but marked no parasite. Mark one, or clear the box.")
    if unopened_fields and not reading.present:
        raise RuleError(
            f"Read every field before you say that there is no parasite: {unopened_fields} left."
        )
    if unopened_fields and reading.reference_cells < fewest_cells(rule):
        raise RuleError(
            f"Read more fields. A count needs {fewest_cells(rule):,} {rule.reference_name}, or "
            "every field."
        )
    if reading.present and reading.species not in SPECIES:
        raise RuleError("Enter the species, or undetermined.")


def _record(session: Session, specimen: Specimen, read: Read) -> None:
    session.add(read)
    action = Action.THIRD_READ if read.third else Action.SECOND_READ
    log_event(session, read.user, action, specimen.id, version=read.version)
    for query in queries.open_queries(session, specimen.id):
        if query.read and not query.read.third:
            queries.settle(session, query, read.user, phrase("decided by a third read"))
    if read.disagreement:
        text = queries.query_text(read, read.disagreement)
        session.add(ReportQuery(specimen_id=specimen.id, text=text, read=read))
    specimen.reads_due = _THIRD_DUE if read.disagreement and not read.third else 0
    queries.refresh_alert(session, specimen)
