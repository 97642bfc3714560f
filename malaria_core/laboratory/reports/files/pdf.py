"""A report as one page of PDF. The layout is in paper/."""

import io

from PIL import Image

from malaria_core.laboratory.reports.files.standing import Withdrawal, written_time
from malaria_core.laboratory.reports.files.typesetting import printable, typeset
from malaria_core.laboratory.reports.report import FilmCount, Report
from malaria_core.laboratory.wording import RESEARCH_USE, TRANSLATED_BY_MODEL, counted
from malaria_core.language import tr, translated

MOST_THUMBNAILS = 12

_Fact = tuple[str, str]
"""A row of a table: its name, and its value ready to print."""


def render_pdf(report: Report, portraits: list[tuple[str, bytes]]) -> bytes:
    """`portraits` are the stages and pictures of confirmed parasites."""
    return _page(report, [(stage, _middle(portrait)) for stage, portrait in portraits])


def translated_pdf(report: Report, signed: bytes) -> bytes:
    """The signed page in the reader's language, with the pictures that were signed."""
    note = tr("This is a translation of the signed report, which is kept in English.")
    return _page(report, _thumbnails_in(signed), note, translated(TRANSLATED_BY_MODEL))


def withdrawn_pdf(signed: bytes, withdrawal: Withdrawal) -> bytes:
    """The page as it was signed, stamped, under the notice of why it no longer stands."""
    stamp = translated(withdrawal.standing).upper()
    return typeset(
        "withdrawn.typ",
        title=tr("{standing} report", standing=stamp),
        stamp=stamp,
        notice=printable(withdrawal.notice),
        signed=signed,
    )


def _page(report: Report, thumbnails: list[tuple[str, bytes]], *notes: str) -> bytes:
    return typeset(
        "report.typ",
        title=tr("Blood film report"),
        laboratory=printable(report.laboratory),
        simulated=tr("SIMULATED PICTURES: this is no patient's result.")
        if report.simulated
        else "",
        specimen=_filled(_specimen_facts(report)),
        headline=_ours(report.headline),
        alerts=list(map(_ours, report.alerts)),
        details=list(map(_ours, report.details)),
        findings=_filled(_findings(report)),
        above_thumbnails=tr("Confirmed parasites"),
        thumbnails=[(_ours(stage), picture) for stage, picture in thumbnails],
        signature=tr(
            "Signed by {user}, {time}",
            user=printable(report.signed_by),
            time=written_time(report.signed_at),
        ),
        footnote=printable(" ".join([_footnote(report), *notes])),
    )


def _ours(english: str) -> str:
    return printable(translated(english))


def _filled(facts: list[_Fact]) -> list[_Fact]:
    return [(name, value) for name, value in facts if value]


def _specimen_facts(report: Report) -> list[_Fact]:
    version = report.version
    amended = tr("{version}, amended: replaces version {last}", version=version, last=version - 1)
    return [
        (tr("Accession"), printable(report.accession)),
        (tr("Patient"), printable(report.patient)),
        (tr("Taken"), written_time(report.taken_at)),
        (tr("Time zone"), printable(report.time_zone)),
        (tr("Version"), amended if version > 1 else str(version)),
        (tr("Reason for amendment"), printable(report.amendment_reason or "")),
    ]


def _findings(report: Report) -> list[_Fact]:
    calls = [
        tr(
            "{told}, by {user}, {time}",
            told=printable(call.told),
            user=printable(call.by),
            time=written_time(call.at),
        )
        for call in report.calls
    ]
    return [
        (tr("Species"), _ours(report.species or "")),
        *(fact for film in report.films.values() for fact in _film_facts(film)),
        (tr("Thick film"), _ours(report.thick_film)),
        (tr("Rapid test"), _ours(report.rapid_test)),
        (tr("Telephoned"), "\n".join(calls)),
        (tr("Warnings"), "\n".join(map(_ours, report.warnings))),
        (tr("Comment"), printable(report.comment)),
    ]


def _film_facts(film: FilmCount) -> list[_Fact]:
    title, examined = translated(film.title), translated(counted(film.fields, "field"))
    if film.reference_cells:
        cells = translated(f"{film.reference_cells:,} {film.reference_name}")
        examined = tr("{cells} in {fields}", cells=cells, fields=examined)
    return [
        (tr("{film}, examined", film=title), examined),
        (tr("{film}, stages", film=title), _ours(film.stages_in_words)),
    ]


def _footnote(report: Report) -> str:
    if not report.models:
        return translated(RESEARCH_USE)
    found = tr(
        "Cells were found by {models}, and parasites confirmed by a person.",
        models=", ".join(report.models),
    )
    return f"{found} {translated(RESEARCH_USE)}"


def _thumbnails_in(signed: bytes) -> list[tuple[str, bytes]]:
    """The cells may have had other verdicts since. Their stages stand just above the signature."""
    from pypdf import PdfReader  # slow to load, and only a translation needs it

    page = PdfReader(io.BytesIO(signed)).pages[0]
    drawn = [names[0] for names, operator in page.get_contents().operations if operator == b"Do"]  # type: ignore[union-attr]
    stages = page.extract_text().rpartition("Signed by")[0].split()[-len(drawn) :]
    return [(stage, page.images[name].data) for name, stage in zip(drawn, stages, strict=False)]


def _middle(portrait: bytes) -> bytes:
    """A portrait shows the cell among its neighbours; on paper there is room for the cell only."""
    picture = Image.open(io.BytesIO(portrait))
    margin = picture.width // 4
    file = io.BytesIO()
    picture.crop((margin, margin, picture.width - margin, picture.height - margin)).save(
        file, "JPEG", quality=92
    )
    return file.getvalue()
