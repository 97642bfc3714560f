"""A study as spreadsheets. What is not known is empty, and never 0."""

from collections.abc import Sequence
from datetime import tzinfo

from malaria_core.films.thick.kind import THICK
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.reports.report import FilmCount
from malaria_core.laboratory.specimens.eyepiece import EYEPIECE
from malaria_core.laboratory.studies.clearance import arms_of
from malaria_core.laboratory.studies.densities import density_of
from malaria_core.laboratory.studies.slides import Slide
from malaria_core.system.spreadsheet import Sheet

_FIGURES = (
    "red_cells", "parasitized", "parasitaemia_percent", "parasitaemia_low", "parasitaemia_high",
    "per_ul", "per_ul_low", "per_ul_high", "per_ul_film", "per_ul_assumed", "gametocytes",
    *(f"{stage}_percent" for stage in THIN.parasite_labels),
    "white_cells", "thick_parasites", "thick_per_ul",
)  # fmt: skip
SLIDE_COLUMNS = (
    "slide", "patient", "arm", "hours", "taken_at", "state", "fields", "to_review", "species",
    *(f"{who}_{figure}" for figure in _FIGURES for who in ("model", "reviewed")),
    "red_cells_per_ul", "white_cells_per_ul", "warnings",
)  # fmt: skip
_COURSE_COLUMNS = (
    "patient", "arm", "slides", "reviewed_half_life_hours", "reviewed_points",
    "model_half_life_hours", "model_points", "positive_on_day_3",
)  # fmt: skip


def stage_shares(thin: FilmCount | None) -> dict[str, float]:
    """Of all the parasites on the thin film, gametocytes included. Empty where it has none."""
    total = sum(thin.stages.values()) if thin else 0
    if not (thin and total):
        return {}
    return {stage: thin.stages.get(stage, 0) / total for stage in THIN.parasite_labels}


def slide_sheet(slides: Sequence[Slide], zone: tzinfo | None = None) -> Sheet:
    """One row a slide, with each of the model's figures beside the reviewed one."""
    return Sheet(SLIDE_COLUMNS, [_row(slide, zone) for slide in slides])


def _row(slide: Slide, zone: tzinfo | None) -> tuple[object, ...]:
    about = slide.described
    taken_at = about.taken_at and about.taken_at.astimezone(zone).replace(tzinfo=None)
    both = (_figures(slide, reviewed=False), _figures(slide, reviewed=True))
    return (
        about.slide, about.patient, about.arm, about.hours, taken_at, slide.progress,
        sum(film.fields for film in slide.model.values()), slide.to_review, slide.species,
        *(figures.get(name) for name in _FIGURES for figures in both),
        about.red_cells_per_ul, about.white_cells_per_ul, " ".join(slide.warnings),
    )  # fmt: skip


def _figures(slide: Slide, *, reviewed: bool) -> dict[str, object]:
    films = slide.films(reviewed=reviewed)
    figures: dict[str, object] = {}
    if thin := films.get(THIN.name):
        figures |= {
            "red_cells": thin.reference_cells,
            "parasitized": thin.parasitized,
            "gametocytes": thin.gametocytes,
            **{
                f"{stage}_percent": round(100 * share, 1)
                for stage, share in stage_shares(thin).items()
            },
        }
    if thin and thin.share is not None and thin.interval:
        ends = {"percent": thin.share, "low": thin.interval[0], "high": thin.interval[1]}
        figures |= {f"parasitaemia_{end}": round(100 * share, 4) for end, share in ends.items()}
    if thick := films.get(EYEPIECE) or films.get(THICK.name):
        figures |= {
            "white_cells": thick.reference_cells,
            "thick_parasites": thick.parasitized,
            "thick_per_ul": thick.parasites_per_ul,
        }
    if density := density_of(slide, reviewed=reviewed):
        figures |= {
            "per_ul": round(density.per_ul),
            "per_ul_low": round(density.low),
            "per_ul_high": round(density.high),
            "per_ul_film": density.film,
            "per_ul_assumed": films[density.film].reference_per_ul_assumed,
        }
    return figures


def clearance_sheet(slides: Sequence[Slide]) -> Sheet:
    """One row a patient, and one for each arm's cultures."""
    by_people, by_model = (
        [course for arm in arms_of(slides, reviewed=reviewed) for course in arm.courses]
        for reviewed in (True, False)
    )
    rows = []
    for read, called in zip(by_people, by_model, strict=True):
        fits = (
            (round(fit.half_life, 2), fit.points) if fit else (None, None)
            for fit in (read.fit, called.fit)
        )
        figures = (figure for fit in fits for figure in fit)
        rows.append((read.patient, read.arm, len(read.slides), *figures, read.on_day_3))
    return Sheet(_COURSE_COLUMNS, rows)
