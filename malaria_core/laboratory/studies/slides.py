"""A slide's counts: the model's own, and beside it the one that a person has reviewed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from functools import partial

from malaria_core.films.thick.kind import THICK, THICK_RULE
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.counts import Tally
from malaria_core.laboratory.reports.report import FilmCount
from malaria_core.laboratory.reports.thick_results import ThickResult
from malaria_core.laboratory.reports.thin_results import ThinResult
from malaria_core.laboratory.settings import Settings
from malaria_core.laboratory.specimens.eyepiece import EYEPIECE
from malaria_core.laboratory.specimens.tallies import model_tallies_of, tallies_of
from malaria_core.laboratory.studies.manifest import Described
from malaria_core.laboratory.worklist import Entry
from malaria_core.language import phrase

Films = dict[str, FilmCount]


class Progress(StrEnum):
    """How far a slide's review has come."""

    NO_FIELDS = phrase("No fields")
    UNREVIEWED = phrase("Not reviewed")
    BEGUN = phrase("Partly reviewed")
    REVIEWED = phrase("Reviewed")
    SIGNED = phrase("Signed")
    VOID = phrase("Void")


@dataclass(frozen=True)
class Slide:
    """One row of a study's table."""

    described: Described
    progress: Progress
    model: Films
    """As if every call of the model were right."""
    reviewed: Films | None = None
    """None until a person has finished with it: an unreviewed slide has no count, not one of 0."""
    asexual_seen: bool | None = None
    """By a person, also where the parasites could not be counted."""
    to_review: int = 0
    species: str | None = None
    warnings: tuple[str, ...] = ()
    specimen_id: int | None = None
    model_tallies: Mapping[str, Tally] = field(default_factory=dict)
    heavy_per_ul: int = THICK_RULE.heavy_per_ul
    """From this density, the laboratory counts on the thin film."""

    def films(self, *, reviewed: bool) -> Films:
        """A person's counts, or the model's."""
        return (self.reviewed or {}) if reviewed else self.model

    @classmethod
    def unstored(
        cls, described: Described, tallies: Mapping[str, Tally], warnings: Iterable[str]
    ) -> "Slide":
        """From the model's tallies alone."""
        return cls(
            described,
            Progress.UNREVIEWED if tallies else Progress.NO_FIELDS,
            _as_called(tallies, described, Settings()),
            to_review=sum(tally.undecided for tally in tallies.values()),
            warnings=tuple(warnings),
            model_tallies=tallies,
        )

    @classmethod
    def of(cls, entry: Entry, warnings: Iterable[str] = (), study: str = "") -> "Slide":
        """A signed one has its report's counts. A patient's specimen can be seen as a slide too.

        Within its `study`, the patient's code is given without the study's name.
        """
        specimen = entry.specimen
        described = Described(
            specimen.slide or specimen.accession,
            specimen.patient.removeprefix(f"{study}/") if study else specimen.patient,
            specimen.arm,
            specimen.hours,
            None if specimen.undated else specimen.taken_at,
            specimen.red_cells_per_ul,
            specimen.white_cells_per_ul,
        )
        progress = _progress(entry)
        if progress == Progress.VOID:
            return cls(described, progress, {}, specimen_id=specimen.id)
        tallies = model_tallies_of(specimen) or tallies_of(specimen)
        model = _as_called(tallies, described, entry.result.settings)
        slide = partial(
            cls,
            described,
            progress,
            model,
            specimen_id=specimen.id,
            model_tallies=tallies,
            heavy_per_ul=entry.result.settings.thin_film_from_per_ul,
        )
        if progress not in (Progress.REVIEWED, Progress.SIGNED):
            return slide(to_review=entry.result.undecided, warnings=tuple(warnings))
        read = entry.conclusion
        films = read.films.values()
        only_gametocytes = any(film.gametocytes for film in films) and not any(
            film.parasitized for film in films
        )
        return slide(
            reviewed=read.films,
            asexual_seen=read.parasites_seen and not only_gametocytes,
            species=read.species,
            warnings=(*read.alerts, *warnings),
        )


def _progress(entry: Entry) -> Progress:
    result = entry.result
    if entry.specimen.void:
        return Progress.VOID
    if entry.specimen.locked:
        return Progress.SIGNED
    # Where the model flags nothing, nobody has looked until somebody signs.
    has_looked = EYEPIECE in result.films or any(
        film.tally.reviewed for film in result.films.values()
    )
    if not has_looked:
        return Progress.UNREVIEWED if result.films else Progress.NO_FIELDS
    is_final = not any(film.provisional for film in result.films.values())
    return Progress.REVIEWED if is_final else Progress.BEGUN


def _as_called(tallies: Mapping[str, Tally], described: Described, settings: Settings) -> Films:
    films: Films = {}
    for name, tally in tallies.items():
        stages = {
            stage: tally.stages.get(stage, 0) + tally.called.get(stage, 0)
            for stage in (*tally.stages, *tally.called)
        }
        called = Tally(tally.fields, tally.reference_cells, stages)
        if name == THIN.name:
            films[name] = ThinResult(
                THIN, settings.rule_of(THIN), called, described.red_cells_per_ul
            ).count
        else:
            films[name] = ThickResult(
                THICK, settings.thick_rule, called, described.white_cells_per_ul
            ).count
    return films


def with_hours(slides: Sequence[Slide]) -> list[Slide]:
    """Where only dates are given, hours count from the first slide of each patient or culture."""
    dated = defaultdict(list)
    for one in (slide.described for slide in slides if slide.progress != Progress.VOID):
        if one.taken_at:
            dated[one.series].append((one.hours is None, one.taken_at, one.hours or 0))
    # A slide that has both a date and hours says when hour 0 was.
    starts: dict[tuple[str, str], datetime] = {}
    for series, times in dated.items():
        _, taken_at, hours = min(times)
        starts[series] = taken_at - timedelta(hours=hours)
    return [
        slide
        if slide.described.hours is not None
        else timed_from(starts.get(slide.described.series), slide)
        for slide in slides
    ]


def timed_from(start: datetime | None, slide: Slide) -> Slide:
    """With its hours since then, if both times are known."""
    taken_at = slide.described.taken_at
    if start is None or taken_at is None:
        return slide
    hours = round((taken_at.timestamp() - start.timestamp()) / 3600, 2)
    return replace(slide, described=replace(slide.described, hours=hours))
