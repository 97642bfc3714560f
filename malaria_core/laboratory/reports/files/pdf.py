"""A report as one page of PDF. The layout is in paper/."""

import io

from PIL import Image

from malaria_core.laboratory.reports.files.standing import Withdrawal, written_time
from malaria_core.laboratory.reports.files.typesetting import printable, typeset
from malaria_core.laboratory.reports.report import FilmCount, Report
from malaria_core.laboratory.wording import RESEARCH_USE, counted

MOST_THUMBNAILS = 12

_Fact = tuple[str, str]
"""A row of a table: its name, and its value ready to print."""


def render_pdf(report: Report, thumbnails: list[tuple[str, bytes]]) -> bytes:
    """`thumbnails` are the stages and portraits of confirmed parasites."""
    return typeset(
        "report.typ",
        title="Blood film report",
        laboratory=printable(report.laboratory),
        simulated=report.simulated,
        specimen=_filled(_specimen_facts(report)),
        headline=printable(report.headline),
        alerts=[printable(line) for line in report.alerts],
        details=[printable(line) for line in report.details],
        findings=_filled(_findings(report)),
        thumbnails=[(stage, _middle(portrait)) for stage, portrait in thumbnails],
        signature=f"Signed by {printable(report.signed_by)}, {written_time(report.signed_at)}",
        footnote=printable(_footnote(report)),
    )


def withdrawn_pdf(signed: bytes, withdrawal: Withdrawal) -> bytes:
    """The page as it was signed, stamped, under the notice of why it no longer stands."""
    return typeset(
        "withdrawn.typ",
        stamp=withdrawal.standing.upper(),
        notice=printable(withdrawal.notice),
        signed=signed,
    )


def _filled(facts: list[_Fact]) -> list[_Fact]:
    return [(name, value) for name, value in facts if value]


def _specimen_facts(report: Report) -> list[_Fact]:
    amended = f", amended: replaces version {report.version - 1}" if report.version > 1 else ""
    return [
        ("Accession", printable(report.accession)),
        ("Patient", printable(report.patient)),
        ("Taken", written_time(report.taken_at)),
        ("Version", f"{report.version}{amended}"),
        ("Reason for amendment", printable(report.amendment_reason or "")),
    ]


def _findings(report: Report) -> list[_Fact]:
    calls = [
        f"{printable(call.told)}, by {printable(call.by)}, {written_time(call.at)}"
        for call in report.calls
    ]
    return [
        ("Species", report.species or ""),
        *(fact for film in report.films.values() for fact in _film_facts(film)),
        ("Thick film", report.thick_film),
        ("Rapid test", report.rapid_test),
        ("Telephoned", "\n".join(calls)),
        ("Warnings", "\n".join(map(printable, report.warnings))),
        ("Comment", printable(report.comment)),
    ]


def _film_facts(film: FilmCount) -> list[_Fact]:
    cells = f"{film.reference_cells:,} {film.reference_name} in " if film.reference_cells else ""
    return [
        (f"{film.title}, examined", f"{cells}{counted(film.fields, 'field')}"),
        (f"{film.title}, stages", film.stages_in_words),
    ]


def _footnote(report: Report) -> str:
    if not report.models:
        return RESEARCH_USE
    models = ", ".join(report.models)
    return f"Cells were found by {models}, and parasites confirmed by a person. {RESEARCH_USE}"


def _middle(portrait: bytes) -> bytes:
    """A portrait shows the cell among its neighbours; on paper there is room for the cell only."""
    picture = Image.open(io.BytesIO(portrait))
    margin = picture.width // 4
    file = io.BytesIO()
    picture.crop((margin, margin, picture.width - margin, picture.height - margin)).save(
        file, "JPEG", quality=92
    )
    return file.getvalue()
