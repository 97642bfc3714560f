"""A photograph that is decoded once, for whichever kind of film it turns out to show."""

import hashlib
from dataclasses import dataclass
from typing import Self

from malaria_core.errors import PictureError
from malaria_core.imaging.crops import cutout_mask
from malaria_core.imaging.decode import Photo, decode
from malaria_core.imaging.film import Film
from malaria_core.imaging.quality import ONE_CELL, check_photo

ENOUGH_PIXELS = 2_500_000
WIDEST_CELL = 300


@dataclass(frozen=True)
class Picture:
    """A file's bytes, no more of its pixels than are needed, and their lit part."""

    data: bytes
    photo: Photo
    film: Film

    @classmethod
    def read(cls, data: bytes) -> Self:
        """For a picture that was accepted before."""
        photo = decode(data, enough_pixels=ENOUGH_PIXELS)
        return cls(data, photo, Film(photo))

    @classmethod
    def checked(cls, data: bytes) -> Self:
        """Raises PictureError for what can be no field of any film."""
        photo = decode(data, enough_pixels=ENOUGH_PIXELS)
        if photo.width * photo.height < WIDEST_CELL**2 and cutout_mask(photo.pixels) is not None:
            raise PictureError(ONE_CELL)
        film = Film(photo)
        check_photo(film)
        return cls(data, photo, film)

    @property
    def digest(self) -> str:
        """SHA-256 of the file."""
        return hashlib.sha256(self.data).hexdigest()

    def fine_enough(self, diameter: float, wanted_px: float, leeway: float = 0.9) -> Self:
        """Decoded again, if a thing of this `diameter` in the original has too few pixels."""
        photo = self.photo
        if photo.reduction <= 1 or diameter / photo.reduction >= leeway * wanted_px:
            return self
        share = min(1.0, wanted_px / diameter)
        photo = decode(self.data, enough_pixels=int(photo.width * photo.height * share**2))
        return type(self)(self.data, photo, Film(photo))
