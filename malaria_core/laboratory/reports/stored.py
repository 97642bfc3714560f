"""Reading signed reports back from the store."""

from collections.abc import Collection

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from malaria_core.laboratory.reports.report import Report
from malaria_core.store.tables import ReportRow


def reports_of(session: Session, specimen_id: int) -> list[ReportRow]:
    """The newest first, without any that was erased."""
    own = select(ReportRow).where(ReportRow.specimen_id == specimen_id)
    return [row for row in session.scalars(own.order_by(ReportRow.version.desc())) if row.content]


def latest_reports(session: Session, specimen_ids: Collection[int] | Select) -> dict[int, Report]:
    """By specimen, for those whose last version has not been erased."""
    own = select(ReportRow.specimen_id, ReportRow.content).order_by(ReportRow.version)
    latest = dict(session.execute(own.where(ReportRow.specimen_id.in_(specimen_ids))).all())
    return {specimen_id: Report.read(content) for specimen_id, content in latest.items() if content}


def latest_report(session: Session, specimen_id: int) -> Report | None:
    """The version that was signed last."""
    return latest_reports(session, [specimen_id]).get(specimen_id)
