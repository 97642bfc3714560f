"""Blind audits of cells and whole fields: the only way to learn what is missed."""

import random
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.films.kind import UNSURE
from malaria_core.films.registry import film_kind, parasite_verdicts
from malaria_core.laboratory.events import Action, log_event
from malaria_core.laboratory.reports.queries import refresh_alert
from malaria_core.laboratory.review import misses
from malaria_core.laboratory.review.picking import require_inside, row_at
from malaria_core.laboratory.review.pointing import Place, cells_seen
from malaria_core.laboratory.specimens.fields import cell_rows_of, cells_of
from malaria_core.laboratory.worklist import IS_ROUTINE
from malaria_core.store.database import Store
from malaria_core.store.tables import Audit, AuditMark, CellRow, FieldRow, Specimen, User, now

RECENT_FIELDS = 1000
DECOY_SHARE = 0.15
_IN_A_COUNT = ~FieldRow.excluded & ~FieldRow.spare & ~Specimen.void


def next_audit(
    store: Store, user: User, *, whole_field: bool, rng: random.Random | None = None
) -> Audit | None:
    """The user's open audit, or a new one drawn at random. Reloading does not draw again."""
    own = (
        select(Audit).join(FieldRow).join(Specimen)
        .where(Audit.user == user.name, Audit.done_at.is_(None), _IN_A_COUNT)
        .where(Audit.number.is_(None) == whole_field)
        .order_by(Audit.id)
    )  # fmt: skip
    with store.write() as session:
        return session.scalar(own) or _draw(session, user, whole_field, rng or random.Random())


def _draw(session: Session, user: User, whole_field: bool, rng: random.Random) -> Audit | None:
    recent = select(FieldRow.id, FieldRow.film, FieldRow.cleared_cells).join(Specimen)
    recent = recent.where(_IN_A_COUNT, IS_ROUTINE, FieldRow.cleared_cells > 0)
    if whole_field:
        audited = select(Audit.field_id).where(Audit.number.is_(None))
        recent = recent.where(FieldRow.id.not_in(audited))
    candidates = session.execute(recent.order_by(FieldRow.id.desc()).limit(RECENT_FIELDS)).all()
    if not candidates:
        return None
    # A thick field has far fewer cells, so the film is drawn first, by its number of fields.
    films = [field.film for field in candidates]
    film = rng.choice(films) if len(set(films)) > 1 else films[0]
    candidates = [field for field in candidates if field.film == film]
    # Weighted by their cleared cells, so that every such cell is as likely as any other.
    field_id = rng.choices(candidates, [field.cleared_cells for field in candidates])[0].id
    audit = Audit(user=user.name, field=session.get_one(FieldRow, field_id))
    if not whole_field:
        # A flagged cell of too low a rank was seen by nobody, and is audited like a cleared one.
        shown = {row.number for row in cell_rows_of(session, audit.field) if row.queued}
        flagged = {
            number: number in shown
            for number, cell in enumerate(cells_of(session, audit.field))
            if cell.counted
        }
        kinds = set(flagged.values())
        audit.decoy = rng.random() < DECOY_SHARE if len(kinds) > 1 else kinds.pop()
        audit.number = rng.choice([number for number in flagged if flagged[number] == audit.decoy])
    session.add(audit)
    return audit


def audit_cell(store: Store, user: User, audit_id: int, verdict: str) -> None:
    """Give the verdict on the cell of an open audit."""
    with store.write() as session:
        audit = _own(session, user, audit_id)
        if audit.number is None or verdict not in film_kind(audit.field.film).verdict_names:
            raise RuleError(f"{verdict} is not a verdict for this audit.")
        if audit.verdict == verdict:  # a double click
            return
        _finish(session, audit, Action.CELL_AUDITED, verdict=verdict)
        audit.verdict = verdict
        if verdict in (*parasite_verdicts(), UNSURE):
            cell = cells_of(session, audit.field)[audit.number]
            _compare(session, audit, [(cell.x, cell.y)])


def audit_field(store: Store, user: User, audit_id: int, parasites: Sequence[Place]) -> None:
    """`parasites` are the places where the reader saw one."""
    with store.write() as session:
        audit = _own(session, user, audit_id)
        if audit.number is not None:
            raise RuleError("That audit is of one cell, not of a field.")
        require_inside(audit.field, parasites)
        _finish(session, audit, Action.FIELD_AUDITED, marked=len(parasites))
        if parasites:
            _compare(session, audit, parasites)


def _own(session: Session, user: User, audit_id: int) -> Audit:
    own = select(Audit).join(FieldRow).join(Specimen).where(Audit.id == audit_id, _IN_A_COUNT)
    audit = session.scalar(own)
    if audit is None:
        raise ConflictError("That picture has been withdrawn, so your answer was not recorded.")
    if audit.user != user.name:
        raise RuleError("That audit is not yours.")
    return audit


def _finish(session: Session, audit: Audit, action: Action, **answer: Any) -> None:
    if audit.done_at:
        raise ConflictError("You have answered that audit already. Your first answer stands.")
    audit.done_at = now()
    log_event(session, audit.user, action, audit.field.specimen_id, audit=audit.id, **answer)


def _compare(session: Session, audit: Audit, places: Sequence[Place]) -> None:
    """Set each cell that the auditor pointed at against the model's flag and the verdict."""
    specimen = session.get_one(Specimen, audit.field.specimen_id)
    is_sure = audit.verdict != UNSURE
    for (x, y), cell in _cells_at(session, specimen, audit.field, places):
        flagged = cell is not None and cell.best.queued
        verdict = cell.best.verdict if cell else None
        if not is_sure and (flagged or verdict):
            continue  # a doubt adds nothing to a review
        audit.parasites += is_sure
        audit.missed += is_sure and not flagged
        mark = AuditMark(
            specimen_id=specimen.id,
            audit=audit,
            x=x,
            y=y,
            cell=cell,
            flagged=flagged,
            reviewed_as=None if verdict == UNSURE else verdict,
        )
        session.add(mark)
        if verdict in parasite_verdicts():
            mark.closed = specimen.locked  # until it is signed, the verdict can change
        elif not specimen.locked and not misses.waits_for_review(mark):
            misses.refer(session, mark)
    refresh_alert(session, specimen)


def _cells_at(
    session: Session, specimen: Specimen, field: FieldRow, places: Sequence[Place]
) -> list[tuple[Place, CellRow | None]]:
    """Each cell once, with its row. Only on an open specimen is a missing row made."""
    if not specimen.locked:
        place_of = {row_at(session, field, *place): place for place in places}
        return [(place, row) for row, place in place_of.items()]
    cells = cells_seen(session, specimen.id, field.film, {field.id: places})
    return [(cell.pointed[0][1], cell.row) for cell in cells if cell.pointed]
