"""Refusing a thick film's photograph from which a count would mislead, and warning of others."""

from dataclasses import dataclass

import numpy as np

from malaria_core.errors import PictureError
from malaria_core.films.thick.finding import Found
from malaria_core.imaging.density import GLASS_CODE
from malaria_core.imaging.film import Film
from malaria_core.imaging.likeness import foreign_share
from malaria_core.imaging.quality import (
    DIM,
    OUT_OF_FOCUS,
    SOFT_FOCUS,
    TOO_BRIGHT,
    is_clipped,
    is_dim,
    measure_sharpness,
)
from malaria_core.language import phrase

_NO_FILM = phrase("This does not look like a stained blood film. Photograph a Giemsa-stained film.")
_DARKEST_SPOTS = 12
_CLEAR_OF_FRAME = 1.1
_SMALL_NUCLEUS_PX = 24

_BLURRED_SHARPNESS = 0.135
_SOFT_SHARPNESS = 0.19
_FAINTEST_CONTRAST = 25
_LEAST_PURPLE = 1.2
_MOST_FOREIGN_SHARE = 0.2
_MOST_CLUTTER = 0.3
_MUCH_CLUTTER = 0.12
_CLUTTER_CODE = GLASS_CODE + 45


@dataclass(frozen=True)
class Signs:
    """What tells a readable thick film from anything else."""

    sharpness: float
    contrast: float
    """Of the darkest spots, in steps of encoded density."""
    purple: float
    """Their density in green over that in blue. Giemsa's dyes absorb green most."""
    foreign: float
    """The share of the picture that has a colour which no stained film has."""
    clutter: float
    """The share that is as dark as a parasite."""


def signs_of(found: Found) -> Signs:
    """Of a field with at least one object."""
    film = found.picture.film
    # The frame's own edge is sharp, so the crops that hold it are left out where they can be.
    inside = film.distance_inside(found.centres) / found.nucleus
    darkest = found.crops[inside >= min(_CLEAR_OF_FRAME, inside.max())][:_DARKEST_SPOTS]
    middle = np.s_[darkest.shape[1] // 2 - 2 : darkest.shape[1] // 2 + 3]
    _, green, blue = (darkest[:, middle, middle, :3].mean(axis=(1, 2)) - GLASS_CODE).T
    dark = np.mean(found.density.pixels[::3, ::3, 1] > _CLUTTER_CODE)
    return Signs(
        sharpness=measure_sharpness(darkest, share=0.75),
        contrast=float(green[:3].mean()),
        purple=float(np.quantile(green / np.maximum(blue, 1), 0.75)),
        foreign=foreign_share(film),
        clutter=float(dark / np.mean(film.lit > 0)),
    )


def judge_field(film: Film, signs: Signs, nucleus: float) -> tuple[str, ...]:
    """Refuse a field that cannot be read, and return the warnings of one that can."""
    if reason := _refusal(film, signs):
        raise PictureError(reason)
    warnings = []
    if nucleus < _SMALL_NUCLEUS_PX:
        warnings.append(
            phrase(
                f"The white cells are under {_SMALL_NUCLEUS_PX} px wide: small rings may be missed."
            )
        )
    if signs.sharpness < _SOFT_SHARPNESS:
        warnings.append(SOFT_FOCUS)
    if is_dim(film):
        warnings.append(DIM)
    if signs.clutter > _MUCH_CLUTTER:
        warnings.append(phrase("Much stain or dirt lies on the film: parasites may be hidden."))
    return tuple(warnings)


def nothing_stained(film: Film) -> str:
    """Why a picture may show no object at all."""
    if is_clipped(film):
        return TOO_BRIGHT
    return phrase(
        "Nothing stained is seen: the glass is bare, the film is hardly stained, or it is far out "
        "of focus. Focus on a part with white cells, or stain another film."
    )


def _refusal(film: Film, signs: Signs) -> str | None:
    # Too much light also makes a thin film's red cells vanish, which leaves it looking thick.
    if signs.contrast < _FAINTEST_CONTRAST or is_clipped(film):
        return nothing_stained(film)
    if signs.purple < _LEAST_PURPLE or signs.foreign > _MOST_FOREIGN_SHARE:
        return _NO_FILM
    if signs.sharpness < _BLURRED_SHARPNESS:
        return OUT_OF_FOCUS
    if signs.clutter > _MOST_CLUTTER:
        return phrase(
            "Too much of the film is covered by stain or by whole red cells. Photograph a cleaner "
            "part, or stain another film."
        )
    return None
