"""Signing a report, and opening it for an amendment."""

import random
import uuid

from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.events import Action, events_of, require_signer, required, tidy
from malaria_core.laboratory.reports import queries
from malaria_core.laboratory.reports.calls import call_is_due, calls_about
from malaria_core.laboratory.reports.files.pdf import MOST_THUMBNAILS, render_pdf
from malaria_core.laboratory.reports.report import Conclusion, Report
from malaria_core.laboratory.reports.results import Result
from malaria_core.laboratory.reports.stored import latest_report
from malaria_core.laboratory.review.queue import confirmed_parasites, has_single_confirmation
from malaria_core.laboratory.settings import Settings, current_settings
from malaria_core.laboratory.specimens.fields import included_fields, specimen_warnings
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.laboratory.specimens.repeats import match_fields
from malaria_core.laboratory.specimens.revisions import Seen, as_seen, changeable_as_seen, revise
from malaria_core.laboratory.specimens.verdict_log import latest_verdict, sightings_of
from malaria_core.language import ENGLISH, phrase, speaking
from malaria_core.records import Flag
from malaria_core.store.database import Store
from malaria_core.store.tables import CellRow, ReportRow, Specimen, User, now


def obstacles(session: Session, specimen: Specimen, result: Result) -> list[str]:
    """What has to be done before the report can be signed."""
    remaining = []
    if not (specimen.patient or specimen.is_culture):
        remaining.append(phrase("Give the patient's identifier."))
    if specimen.taken_at > now():
        remaining.append(phrase("Correct the time taken, which is still in the future."))
    if result.undecided:
        remaining.append(phrase(f"Decide the flagged cells: {result.undecided} left."))
    remaining += queries.miss_obstacles(session, specimen)
    if result.waiting:
        remaining.append(phrase("Wait until every picture is analysed."))
    if result.is_being_counted:
        remaining.append(phrase("Finish the count at the eyepiece, or discard it."))
    elif not result.parasites_seen and not result.enough_cells:
        rule = next((film.rule for film in result.films.values()), result.settings.rule_of(THIN))
        cells = f"{rule.fewest:,} {rule.reference_name}"
        remaining.append(phrase(f"Add fields: under {cells} cannot be cleared."))
    in_photographs = any(film.stages_seen for film in result.photographed.values())
    if in_photographs and not has_single_confirmation(session, specimen.id):
        remaining.append(phrase("Confirm one parasite singly."))
    if result.parasites_seen and not specimen.species:
        remaining.append(phrase("Enter the species, or undetermined."))
    if result.parasites_seen and specimen.species == "mixed" and len(specimen.mixed_species) < 2:
        remaining.append(
            phrase("Name at least two species of the mixture. One may be undetermined.")
        )
    if call_is_due(session, specimen, result):
        remaining.append(phrase("Telephone the clinician, and record the call."))
    return remaining


def parasite_portraits(store: Store, session: Session, specimen_id: int) -> list[tuple[str, bytes]]:
    """The stage and the picture of the confirmed parasites that a report shows."""
    portraits = []
    for cell in confirmed_parasites(session, specimen_id)[:MOST_THUMBNAILS]:
        shown = _showing_the_parasite(session, cell)
        portraits.append((str(cell.verdict), cell_picture(store, shown.field, shown.x, shown.y)))
    return portraits


def _showing_the_parasite(session: Session, best: CellRow) -> CellRow:
    """One that the model missed may show only in the picture on which a person found it."""
    if best.flag != Flag.PARASITE and (
        entry := latest_verdict(session, sightings_of(session, best))
    ):
        judged = session.get_one(CellRow, entry.cell_id)
        return best if judged.field.excluded else judged
    return best


def sign(
    store: Store, user: User, seen: Seen, read: Conclusion, comment: str | None = None
) -> Report:
    """Sign and lock. `read` is the conclusion on the signer's screen, which must still hold.

    Without a `comment`, an amendment keeps that of the report before it.
    """
    require_signer(user)
    with store.write() as session:
        specimen = changeable_as_seen(session, seen)
        result = Result.of(specimen, current_settings(session))
        if result.conclusion != read:
            raise ConflictError("The result has just changed. Read it again before you sign.")
        if remaining := obstacles(session, specimen, result):
            raise RuleError(" ".join(remaining))
        report = _compose(session, specimen, read, result.settings, user, comment)
        with speaking(ENGLISH):
            pdf = render_pdf(report, parasite_portraits(store, session, specimen.id))
        session.add(
            ReportRow(
                specimen_id=specimen.id,
                version=report.version,
                content=report.model_dump(mode="json"),
                pdf=pdf,
            )
        )
        if report.version == 1:
            specimen.signed_at = report.signed_at
            drawn = random.random() < result.settings.second_read_share
            specimen.reads_due = int(
                drawn and bool(result.photographed) and specimen.study_id is None
            )
        specimen.locked = True
        queries.after_signing(session, specimen, report)
        revise(session, specimen, user.name, Action.SIGNED, version=report.version)
        return report


def open_amendment(store: Store, user: User, seen: Seen, reason: str) -> None:
    """Unlock the specimen. The signed report stands until a new version is signed."""
    require_signer(user)
    with store.write() as session:
        specimen = as_seen(session, seen)
        if not specimen.locked:
            raise RuleError("This specimen is not locked.")
        specimen.locked = False
        revise(session, specimen, user.name, Action.AMENDMENT_OPENED, required(reason, "a reason"))
        match_fields(session, specimen)  # it may have been signed under older rules of counting
        queries.after_opening_amendment(session, specimen)


def _compose(
    session: Session,
    specimen: Specimen,
    conclusion: Conclusion,
    settings: Settings,
    user: User,
    comment: str | None,
) -> Report:
    fields = included_fields(session, specimen.id)
    amendments = events_of(session, specimen.id, Action.AMENDMENT_OPENED)
    if comment is None:
        before = latest_report(session, specimen.id)
        comment = before.comment if before else ""
    return Report(
        **dict(conclusion),
        id=uuid.uuid4(),
        version=len(events_of(session, specimen.id, Action.SIGNED)) + 1,
        amendment_reason=amendments[-1].reason if amendments else None,
        laboratory=settings.laboratory,
        time_zone=settings.time_zone,
        accession=specimen.accession,
        patient=specimen.patient,
        taken_at=specimen.taken_at.astimezone(settings.zone),
        signed_by=user.name,
        signed_at=now().astimezone(settings.zone),
        calls=[
            call.model_copy(update={"at": call.at.astimezone(settings.zone)})
            for call in calls_about(session, specimen)
        ],
        comment=tidy(comment, "the comment"),
        warnings=specimen_warnings(session, specimen),
        models=sorted({field.model for field in fields}),
        simulated=any(field.simulated for field in fields),
    )
