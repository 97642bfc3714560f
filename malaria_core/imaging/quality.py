"""Refusing photographs from which any count would mislead."""

import numpy as np

from malaria_core.errors import PictureError
from malaria_core.imaging.film import Film
from malaria_core.records import Appearance


def check_photo(film: Film) -> None:
    sample = film.overview[::4, ::4][film.lit[::4, ::4] > 0].astype(np.int16)
    if not len(sample) or np.percentile(sample, 99) < 35:
        raise PictureError("The picture is too dark. Turn up the lamp and photograph it again.")
    if np.percentile(np.abs(sample[:, [0, 2]] - sample[:, [1]]), 99.5) < 3:
        raise PictureError("The picture has no colour. Photograph a Giemsa-stained film in colour.")


def field_warnings(appearance: Appearance) -> tuple[str, ...]:
    warnings = []
    if appearance.diameter < 28:
        warnings.append("The cells are under 28 px wide: small rings may be missed.")
    if max(appearance.stain) < 0.1:
        warnings.append("The stain is very pale: parasites may be missed.")
    return tuple(warnings)
