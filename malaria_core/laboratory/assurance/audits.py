"""Blind audits of cleared cells and whole fields: the only way to learn what is missed."""

import random
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.films.kind import UNSURE
from malaria_core.films.thin.labels import STAGES
from malaria_core.films.thin.verdicts import VERDICT_NAMES
from malaria_core.laboratory.events import log_event
from malaria_core.laboratory.review.picking import cell_at, row_at
from malaria_core.laboratory.specimens.fields import cells_of
from malaria_core.laboratory.specimens.revisions import get_specimen
from malaria_core.laboratory.specimens.tallies import recount
from malaria_core.laboratory.specimens.verdict_log import How, record
from malaria_core.store.database import Store
from malaria_core.store.tables import Audit, FieldRow, Specimen, User, now

RECENT_FIELDS = 1000
DECOY_SHARE = 0.15


def _waiting(session: Session, user: User, *, whole_field: bool) -> Audit | None:
    own = select(Audit).where(
        Audit.user == user.name, Audit.done_at.is_(None), Audit.number.is_(None) == whole_field
    )
    return session.scalar(own)


def next_audit(
    store: Store, user: User, *, whole_field: bool, rng: random.Random | None = None
) -> Audit | None:
    """The user's open audit, or a new one drawn at random. Reloading does not draw again."""
    rng = rng or random.Random()
    with store.write() as session:
        if waiting := _waiting(session, user, whole_field=whole_field):
            return waiting
        recent = (
            select(FieldRow.id, FieldRow.cleared_cells)
            .join(Specimen)
            .where(~FieldRow.excluded, ~Specimen.void, FieldRow.cleared_cells > 0)
        )
        if whole_field:
            recent = recent.where(
                FieldRow.id.not_in(select(Audit.field_id).where(Audit.number.is_(None)))
            )
        candidates = session.execute(recent.order_by(FieldRow.id.desc()).limit(RECENT_FIELDS)).all()
        if not candidates:
            return None
        # Weighted by their cleared cells, so that every such cell is as likely as any other.
        field_id, _ = rng.choices(candidates, [cleared for _, cleared in candidates])[0]
        audit = Audit(user=user.name, field=session.get_one(FieldRow, field_id))
        if not whole_field:
            counted = [
                (number, cell.prediction.review)
                for number, cell in enumerate(cells_of(session, audit.field))
                if cell.counted
            ]
            audit.decoy = rng.random() < DECOY_SHARE and any(flagged for _, flagged in counted)
            audit.number = rng.choice(
                [number for number, flagged in counted if flagged == audit.decoy]
            )
        session.add(audit)
        return audit


def _open(session: Session, user: User, audit_id: int) -> Audit | None:
    audit = session.get(Audit, audit_id)
    if audit is None or audit.user != user.name:
        raise RuleError("That audit is not yours.")
    if audit.done_at:
        return None
    audit.done_at = now()
    return audit


def audit_cell(store: Store, user: User, audit_id: int, verdict: str) -> None:
    if verdict not in VERDICT_NAMES:
        raise RuleError(f"{verdict} is not a verdict.")
    with store.write() as session:
        audit = _open(session, user, audit_id)
        if audit and audit.number is not None:
            audit.verdict, audit.parasites = verdict, int(verdict in STAGES)
            log_event(
                session,
                user.name,
                "cell audited",
                audit.field.specimen_id,
                audit=audit_id,
                verdict=verdict,
            )
            if verdict in (*STAGES, UNSURE) and not audit.decoy:
                audit.missed, cell = audit.parasites, cells_of(session, audit.field)[audit.number]
                _refer(session, user, audit.field, cell.x, cell.y, f"In a blind audit: {verdict}")


def audit_field(
    store: Store, user: User, audit_id: int, parasites: Sequence[tuple[int, int]]
) -> None:
    """`parasites` are the places where the reader saw one."""
    with store.write() as session:
        audit = _open(session, user, audit_id)
        if audit and audit.number is None:
            cells = cells_of(session, audit.field)
            numbers = [cell_at(cells, x, y, audit.field.diameter) for x, y in parasites]
            one_a_cell = {
                place if number is None else number: (number, place)
                for number, place in zip(numbers, parasites, strict=True)
            }
            missed = [
                place
                for number, place in one_a_cell.values()
                if number is None or not cells[number].prediction.review
            ]
            audit.parasites, audit.missed = len(one_a_cell), len(missed)
            log_event(
                session,
                user.name,
                "field audited",
                audit.field.specimen_id,
                audit=audit_id,
                missed=len(missed),
            )
            for x, y in missed:
                _refer(session, user, audit.field, x, y, "In a blind audit: parasite")


def _refer(session: Session, user: User, field: FieldRow, x: int, y: int, note: str) -> None:
    """A possible miss goes to a supervisor, and queries the report if one is signed."""
    specimen, row = get_specimen(session, field.specimen_id), row_at(session, field, x, y)
    if row.verdict is None and not specimen.void:
        record(session, row, user.name, UNSURE, How.AUDIT, note)
        recount(session, specimen)
        if specimen.locked:
            specimen.alert = "A blind audit found a possible parasite that the model had cleared."
