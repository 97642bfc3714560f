"""Telephoning a severe result, signing a report, and amending it."""

import random
import uuid
from collections import Counter
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.laboratory.events import log_event, require_past, required, tidy
from malaria_core.laboratory.reports.pdf import MOST_THUMBNAILS, render_pdf
from malaria_core.laboratory.reports.report import Call, FilmCount, Report
from malaria_core.laboratory.reports.results import Result
from malaria_core.laboratory.review.decisions import confirmed_parasites, has_single_confirmation
from malaria_core.laboratory.settings import current_settings
from malaria_core.laboratory.specimens.fields import included_fields, rejections_of, warnings_of
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.laboratory.specimens.registration import changeable, get_specimen
from malaria_core.store.database import Store
from malaria_core.store.tables import Event, ReportRow, Specimen, User, now

_TELEPHONED, _SIGNED, _AMENDMENT = "clinician telephoned", "report signed", "amendment opened"


def _events(session: Session, specimen_id: int, action: str) -> list[Event]:
    return list(
        session.scalars(
            select(Event)
            .where(Event.specimen_id == specimen_id, Event.action == action)
            .order_by(Event.id)
        )
    )


def record_call(store: Store, user: User, specimen_id: int, told: str, at: datetime) -> None:
    require_past(at, "The time of the call")
    with store.write() as session:
        changeable(session, specimen_id)
        told = required(told, "the name of the person told", 80)
        log_event(
            session, user.name, _TELEPHONED, specimen_id, told=told, at=at.astimezone().isoformat()
        )


def calls_about(session: Session, specimen_id: int) -> list[Call]:
    return [
        Call(by=event.user, **event.detail) for event in _events(session, specimen_id, _TELEPHONED)
    ]


def _told_of_this_result(session: Session, specimen_id: int) -> bool:
    """A call about a signed report stands for its amendment only if that report was severe too."""
    calls, signed = (_events(session, specimen_id, action) for action in (_TELEPHONED, _SIGNED))
    if any(Report.read(row.content).alerts for row in reports_of(session, specimen_id)[:1]):
        return True
    return any(call.id > signed[-1].id for call in calls) if signed else bool(calls)


def reports_of(session: Session, specimen_id: int) -> list[ReportRow]:
    """The newest first, without any that was erased."""
    own = select(ReportRow).where(ReportRow.specimen_id == specimen_id)
    return [row for row in session.scalars(own.order_by(ReportRow.version.desc())) if row.content]


def obstacles(session: Session, specimen: Specimen, result: Result) -> list[str]:
    """What has to be done before the report can be signed."""
    seen = bool(result.tally.stages_seen)
    too_few = f"Add fields: under {result.settings.fewest_red_cells} red cells cannot be cleared."
    checks = {
        "Give the patient's identifier.": not specimen.patient,
        f"Decide the flagged cells: {result.tally.undecided} left.": result.tally.undecided > 0,
        "Wait until every picture is analysed.": result.tally.waiting > 0,
        too_few: not seen and not result.enough_cells,
        "Confirm one parasite singly.": seen and not has_single_confirmation(session, specimen.id),
        "Enter the species, or undetermined.": seen and not specimen.species,
        "Record who was telephoned about this severe result.": result.severe
        and not _told_of_this_result(session, specimen.id),
    }
    return [message for message, failed in checks.items() if failed]


def sign(store: Store, user: User, specimen_id: int, seen: Result, comment: str = "") -> Report:
    """Sign and lock. `seen` is the result as the signer saw it, which must still hold."""
    _require_signer(user)
    with store.write() as session:
        specimen = changeable(session, specimen_id)
        result = Result.of(specimen, current_settings(session))
        if result != seen:
            raise ConflictError("The result has just changed. Read it again before you sign.")
        if remaining := obstacles(session, specimen, result):
            raise RuleError(" ".join(remaining))
        report = _compose(session, specimen, result, user, tidy(comment, "the comment"))
        shown = confirmed_parasites(session, specimen_id)[:MOST_THUMBNAILS]
        thumbnails = [
            (str(cell.verdict), cell_picture(store, cell.field, cell.x, cell.y)) for cell in shown
        ]
        session.add(
            ReportRow(
                specimen_id=specimen_id,
                version=report.version,
                content=report.model_dump(mode="json"),
                pdf=render_pdf(report, thumbnails),
            )
        )
        if report.version == 1:
            specimen.signed_at = report.signed_at
            specimen.reads_due = int(random.random() < result.settings.second_read_share)
        specimen.locked, specimen.alert = True, None
        log_event(session, user.name, _SIGNED, specimen_id, version=report.version)
        return report


def open_amendment(store: Store, user: User, specimen_id: int, reason: str) -> None:
    """Unlock the specimen. The signed report stands until a new version is signed."""
    _require_signer(user)
    with store.write() as session:
        specimen = get_specimen(session, specimen_id)
        if not specimen.locked:
            raise RuleError("This specimen is not locked.")
        specimen.locked = False
        log_event(session, user.name, _AMENDMENT, specimen_id, required(reason, "a reason"))


def _require_signer(user: User) -> None:
    if not user.may_sign:
        raise RuleError("Your account may not sign reports.")


def specimen_warnings(session: Session, specimen: Specimen) -> list[str]:
    included = included_fields(session, specimen.id)
    counts = Counter(
        warning for field in included for warning in warnings_of(session, specimen, field)
    )
    lines = [f"{count} of {len(included)} fields: {warning}" for warning, count in counts.items()]
    if rejected := len(rejections_of(session, specimen.id)):
        lines.append(f"Pictures that were refused, and are not in the count: {rejected}.")
    return lines


def _compose(
    session: Session, specimen: Specimen, result: Result, user: User, comment: str
) -> Report:
    tally = result.tally
    fields = included_fields(session, specimen.id)
    amendments = _events(session, specimen.id, _AMENDMENT)
    return Report(
        id=uuid.uuid4(),
        version=len(_events(session, specimen.id, _SIGNED)) + 1,
        amendment_reason=amendments[-1].reason if amendments else None,
        laboratory=result.settings.laboratory,
        accession=specimen.accession,
        patient=specimen.patient,
        taken_at=specimen.taken_at.astimezone(),
        signed_by=user.name,
        signed_at=now().astimezone(),
        headline=result.headline,
        details=result.details,
        parasites_seen=bool(tally.stages_seen),
        alerts=["The result reaches the laboratory's alert threshold."] * result.severe,
        films={
            "thin": FilmCount(
                title="Thin film",
                reference_name="red cells",
                fields=tally.fields,
                reference_cells=tally.red_cells,
                parasitized=tally.parasitized,
                gametocytes=tally.gametocytes,
                stages=tally.stages,
                share=result.parasitaemia,
                interval=result.interval,
                parasites_per_ul=result.parasites_per_ul,
                reference_per_ul=result.red_cells_per_ul,
                reference_per_ul_assumed=specimen.red_cells_per_ul is None,
            )
        },
        species=specimen.species if tally.stages_seen else None,
        thick_film=specimen.thick_film or "not done",
        rapid_test=specimen.rapid_test or "not done",
        calls=calls_about(session, specimen.id),
        comment=comment,
        warnings=specimen_warnings(session, specimen),
        models=sorted({field.model for field in fields}),
        simulated=any(field.simulated for field in fields),
    )
