"""A specimen's signed versions as files, each of which says whether it still stands."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple
from uuid import NAMESPACE_OID, UUID, uuid5

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session, undefer

from malaria_core.laboratory.events import Action, events_of
from malaria_core.laboratory.reports.files.exports import report_csv, report_json
from malaria_core.laboratory.reports.files.fhir import Lineage, report_fhir
from malaria_core.laboratory.reports.files.pdf import translated_pdf, withdrawn_pdf
from malaria_core.laboratory.reports.files.standing import (
    Replacement,
    Standing,
    Voiding,
    Withdrawal,
    standing_of,
)
from malaria_core.laboratory.reports.report import Report
from malaria_core.laboratory.settings import current_settings
from malaria_core.language import ENGLISH, phrase, reader, speaking
from malaria_core.store.tables import Event, Link, ReportRow, Specimen


class Download(NamedTuple):
    """A file that is made only when somebody asks for it."""

    name: str
    content: Callable[[], bytes]


@dataclass(frozen=True)
class SignedVersion:
    """One version of a specimen's report. It needs no open session."""

    report: Report
    withdrawal: Withdrawal | None
    """Why it no longer stands; its `notice` says so in a sentence."""
    lineage: Lineage
    signed_pdf: bytes = field(repr=False)

    @property
    def standing(self) -> Standing:
        """Current, replaced or void."""
        return standing_of(self.withdrawal)

    def files(self) -> dict[str, Download]:
        """Each form of the report, by its button's label. The first is in the reader's language."""
        report = self.report
        withdrawal = self.withdrawal
        name = f"{re.sub(r'[^A-Za-z0-9-]+', '_', report.accession)}-v{report.version}"
        if withdrawal:
            name += f"-{withdrawal.standing.upper()}"
        in_english = speaking(ENGLISH)
        pdfs = {"PDF": Download(f"{name}.pdf", partial(self._pdf, ENGLISH))}
        if (language := reader().language) != ENGLISH:
            pdfs = {
                "PDF": Download(f"{name}-{language}.pdf", partial(self._pdf, language)),
                phrase("English original"): pdfs["PDF"],
            }
        return pdfs | {
            "CSV": Download(f"{name}.csv", in_english(lambda: report_csv(report, withdrawal))),
            "JSON": Download(f"{name}.json", in_english(lambda: report_json(report, withdrawal))),
            "FHIR": Download(
                f"{name}.fhir.json",
                in_english(lambda: report_fhir(report, self.lineage, withdrawal)),
            ),
        }

    def _pdf(self, language: str) -> bytes:
        with speaking(language):
            page = self.signed_pdf
            if language != ENGLISH:
                page = translated_pdf(self.report, page)
            return withdrawn_pdf(page, self.withdrawal) if self.withdrawal else page


def signed_versions(session: Session, specimen: Specimen) -> list[SignedVersion]:
    """The newest first, without any that was erased."""
    own = select(ReportRow).where(ReportRow.specimen_id == specimen.id)
    rows = session.scalars(own.order_by(ReportRow.version).options(undefer(ReportRow.pdf))).all()
    kept = [row for row in rows if row.content]
    if not kept:
        return []
    latest_version = rows[-1].version
    voiding = _voiding(session, specimen) if specimen.void else None
    laboratory = _first_link_as_uuid(session)
    # A row's id could go to another specimen after a backup is restored; a link's hash cannot.
    first_event = select(func.min(Event.id)).where(Event.specimen_id == specimen.id)
    specimen_key = _first_link_as_uuid(
        session, Link.log == "events", Link.entry_id == first_event.scalar_subquery()
    )
    versions: list[SignedVersion] = []
    for row in kept:
        latest = row.version == latest_version
        withdrawal = voiding or (None if latest else Replacement(latest_version))
        earlier = [version.report for version in versions]
        lineage = Lineage(laboratory, specimen_key, earlier, latest)
        versions.append(SignedVersion(Report.read(row.content), withdrawal, lineage, row.pdf))
    return versions[::-1]


def _voiding(session: Session, specimen: Specimen) -> Voiding:
    (event,) = events_of(session, specimen.id, Action.VOIDED)
    return Voiding(event.user, event.at.astimezone(current_settings(session).zone), event.reason)


def _first_link_as_uuid(session: Session, *conditions: ColumnElement[bool]) -> UUID:
    """A link's hash is salted, so no other store has it, and not even erasure changes it."""
    first = select(Link.hash).where(*conditions).order_by(Link.id).limit(1)
    return uuid5(NAMESPACE_OID, session.scalars(first).one())
