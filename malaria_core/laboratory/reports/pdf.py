"""A report as one page of PDF."""

import io
from datetime import datetime
from xml.sax.saxutils import escape

from PIL import Image as Picture
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import (
    Flowable,
    Image,
    KeepInFrame,
    Paragraph,
    SimpleDocTemplate,
    Spacer,
    Table,
)

from malaria_core.laboratory.reports.report import Report
from malaria_core.laboratory.wording import RESEARCH_USE

MOST_THUMBNAILS = 12
_COLUMNS = 6
_FONT = TTFont("Vera", "Vera.ttf")
pdfmetrics.registerFont(_FONT)
pdfmetrics.registerFont(TTFont("VeraBold", "VeraBd.ttf"))


def _text(text: str, size: float = 9.5, *, bold: bool = False, colour: str = "black") -> Paragraph:
    # A letter that the font lacks is given by its code, so that two names never print alike.
    printable = "".join(
        c if ord(c) in _FONT.face.charToGlyph else f"[U+{ord(c):04X}]" for c in text
    )
    style = ParagraphStyle(
        "",
        fontName="VeraBold" if bold else "Vera",
        fontSize=size,
        leading=1.35 * size,
        textColor=colour,
        spaceAfter=0.3 * size,
    )
    return Paragraph(escape(printable), style)


def _when(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} (UTC{time:%z})"


def _rows(rows: dict[str, str | None]) -> Table:
    cells = [[_text(name, colour="#555555"), _text(value)] for name, value in rows.items() if value]
    style = [
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LINEBELOW", (0, 0), (-1, -1), 0.3, "#cccccc"),
        ("LEFTPADDING", (0, 0), (-1, -1), 0),
    ]
    return Table(
        cells,
        colWidths=[42 * mm, 126 * mm],
        style=style,
        hAlign="LEFT",
        spaceBefore=2 * mm,
        spaceAfter=5 * mm,
    )


def _thumbnail(stage: str, portrait: bytes) -> list[Flowable]:
    picture, file = Picture.open(io.BytesIO(portrait)), io.BytesIO()
    margin = picture.width // 4
    picture.crop((margin, margin, picture.width - margin, picture.height - margin)).save(
        file, "JPEG", quality=92
    )
    return [Image(file, 25 * mm, 25 * mm), _text(stage, 8)]


def render_pdf(report: Report, thumbnails: list[tuple[str, bytes]]) -> bytes:
    """`thumbnails` are the stages and portraits of confirmed parasites."""
    amended = f", amended: replaces version {report.version - 1}" if report.version > 1 else ""
    story: list[Flowable] = [
        _text("Thin blood film report", 17, bold=True),
        _text(report.laboratory),
    ]
    if report.simulated:
        story.append(
            _text(
                "SIMULATED PICTURES: this is no patient's result.", 11, bold=True, colour="#A04000"
            )
        )
    story.append(
        _rows(
            {
                "Accession": report.accession,
                "Patient": report.patient,
                "Taken": _when(report.taken_at),
                "Version": f"{report.version}{amended}",
                "Reason for amendment": report.amendment_reason,
            }
        )
    )
    story.append(_text(report.headline, 14, bold=True))
    if report.alerts:
        story.append(
            _text("SEVERE by this laboratory's criteria.", 11, bold=True, colour="#A04000")
        )
    story += [_text(line) for line in report.details]
    story.append(_rows(_findings(report)))
    if thumbnails:
        tiles = [_thumbnail(*thumbnail) for thumbnail in thumbnails] + [[]] * (
            -len(thumbnails) % _COLUMNS
        )
        grid = [tiles[at : at + _COLUMNS] for at in range(0, len(tiles), _COLUMNS)]
        story += [
            _text("Confirmed parasites", bold=True),
            Table(grid, 28 * mm, style=[("LEFTPADDING", (0, 0), (-1, -1), 0)], hAlign="LEFT"),
        ]
    story += [
        Spacer(0, 4 * mm),
        _text(f"Signed by {report.signed_by}, {_when(report.signed_at)}", bold=True),
        _text(
            f"Cells were found by {', '.join(report.models)}; a person decided each flagged cell. "
            f"{RESEARCH_USE}",
            8,
            colour="#555555",
        ),
    ]
    file = io.BytesIO()
    margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), 18 * mm)
    SimpleDocTemplate(file, pagesize=A4, title="Thin blood film report", **margins).build(
        [KeepInFrame(0, 0, story, mode="shrink")]
    )
    return file.getvalue()


def _findings(report: Report) -> dict[str, str | None]:
    return {
        "Examined": f"{report.films['thin'].reference_cells:,} red cells in {report.films['thin'].fields} fields",
        "Species": report.species,
        "Stages counted": ", ".join(
            f"{stage} {count}" for stage, count in report.films["thin"].stages.items()
        ),
        "Thick film": report.thick_film,
        "Rapid test": report.rapid_test,
        "Telephoned": "; ".join(
            f"{call.told}, by {call.by}, {_when(call.at)}" for call in report.calls
        ),
        "Warnings": " ".join(report.warnings),
        "Comment": report.comment,
    }
