"""One density for a slide, from the film that counts it best."""

from typing import NamedTuple

from malaria_core.films.thick.kind import THICK
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.reports.report import FilmCount
from malaria_core.laboratory.specimens.eyepiece import EYEPIECE
from malaria_core.laboratory.studies.slides import Films, Slide

_PREFERRED = (EYEPIECE, THICK.name, THIN.name)


class Density(NamedTuple):
    """Asexual parasites per µL, with the exact 95% interval."""

    film: str
    per_ul: float
    low: float
    high: float
    """Where none was seen, the density that this still allows, as a report gives it."""


def density_of(slide: Slide, *, reviewed: bool) -> Density | None:
    """By a person's count or by the model's. None where there is no such count."""
    found = _best(slide.films(reviewed=reviewed), slide.heavy_per_ul)
    is_uncounted = reviewed and slide.asexual_seen and found and not found.per_ul
    return None if is_uncounted else found


def _best(films: Films, heavy_per_ul: int) -> Density | None:
    """A thick film holds more blood, but a heavy infection is counted on the thin film."""
    counted = [one for name in _PREFERRED if name in films and (one := _density(name, films[name]))]
    if not any(film.parasitized for film in films.values()):
        return min(counted, key=lambda one: one.high, default=None)
    positive = [one for one in counted if one.per_ul]
    thin = [one for one in positive if one.film == THIN.name]
    is_heavy = any(one.per_ul >= heavy_per_ul for one in positive)
    return next(iter(thin if thin and is_heavy else positive), None)


def _density(name: str, film: FilmCount) -> Density | None:
    if film.still_allowed_per_ul and (film.interval or name == EYEPIECE):
        return Density(name, 0, 0, film.still_allowed_per_ul)
    if film.interval is None or film.share is None:
        return None
    per_ul, low, high = (share * film.reference_per_ul for share in (film.share, *film.interval))
    return Density(name, per_ul, low, high)
