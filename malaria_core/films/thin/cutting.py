"""From a file's bytes to the classifier's crops. Training and analysis both come this way."""

from dataclasses import dataclass

import numpy as np

from malaria_core.errors import PictureError
from malaria_core.films.thin.finder import Finder, Found
from malaria_core.imaging.crops import cut_cells, cut_cutout, cutout_mask
from malaria_core.imaging.decode import Photo, decode
from malaria_core.imaging.film import Film
from malaria_core.imaging.likeness import check_colours, check_cutout, check_outlined_cell
from malaria_core.imaging.picture import ENOUGH_PIXELS, WIDEST_CELL, Picture
from malaria_core.imaging.quality import check_photo
from malaria_core.records import Appearance

_MOST_CELLS_IN_SINGLE = 12
_CELL_SHARE = 0.7
"""How much of a picture of one cell the cell is taken to span, until the finder corrects it."""


@dataclass(frozen=True)
class CutField:
    """A field's cells, found and cut out, but not yet classified."""

    photo: Photo
    film: Film
    found: Found
    crops: np.ndarray
    """Shape (cells, size, size, 4), as `imaging.crops.cut_cells` gives them."""


def cut_field(picture: Picture, finder: Finder, cell_px: float, size: int) -> CutField:
    """Find the cells, and cut crops of `size` pixels in which a red cell is `cell_px` wide."""
    guess = picture.film.first_appearance()
    picture = picture.fine_enough(guess.diameter, cell_px)
    found = finder.find(picture.film, guess)
    picture = picture.fine_enough(found.appearance.diameter, cell_px, leeway=0.8)
    density = picture.film.density(found.appearance, cell_px)
    crops = cut_cells(density, found.centres, found.outlines, size)
    return CutField(picture.photo, picture.film, found, crops)


def cut_again(
    data: bytes,
    appearance: Appearance,
    centres: np.ndarray,
    outlines: np.ndarray,
    cell_px: float,
    size: int,
) -> np.ndarray:
    """The crops of some cells of a photograph that was analysed before."""
    film = Picture.read(data).fine_enough(appearance.diameter, cell_px).film
    return cut_cells(film.density(appearance, cell_px), centres, outlines, size)


def cut_single(data: bytes, finder: Finder, cell_px: float, size: int) -> np.ndarray:
    """The crop of a picture of one cell, masked on black or lying on its glass.

    Raises PictureError for a field of many cells, and for what is no cell.
    """
    photo = decode(data, enough_pixels=ENOUGH_PIXELS)
    mask = cutout_mask(photo.pixels)
    if mask is not None:
        if np.sqrt(mask.sum()) * photo.reduction > WIDEST_CELL:  # or an eyepiece's circle?
            _refuse_if_field(Film(photo), finder)
        check_cutout(photo.pixels, mask)
        return cut_cutout(photo.pixels, mask, cell_px, size)
    film = Film(photo)
    check_photo(film)
    check_colours(film)
    _refuse_if_field(film, finder)
    found, middle = find_middle_cell(film, finder)
    check_outlined_cell(film, found.outlines[middle])
    density = film.density(found.appearance, cell_px)
    return cut_cells(density, found.centres[[middle]], found.outlines[[middle]], size)[0]


def find_middle_cell(film: Film, finder: Finder) -> tuple[Found, int]:
    """The cells in a picture of one cell on its glass, and the index of the one that is meant."""
    guess = Appearance(_CELL_SHARE * float(film.extent.min()), film.first_appearance().stain)
    found = finder.find(film, guess)
    off_centre = np.linalg.norm(found.centres - (film.origin + film.extent / 2), axis=1)
    return found, int((off_centre / np.sqrt(found.regions.areas)).argmin())


def _refuse_if_field(film: Film, finder: Finder) -> None:
    try:
        found = finder.find(film, film.first_appearance())
    except PictureError:
        return
    if (
        len(found.centres) > _MOST_CELLS_IN_SINGLE
        and film.extent.max() > 4 * found.appearance.diameter
    ):
        raise PictureError("This is a field of many cells, not one cell. Analyse it as a field.")
