"""Stored fields and cells as JPEGs to look at. Each is made once, and carries no metadata."""

from collections.abc import Callable
from functools import lru_cache

from malaria_core.films.analysers import ANALYSERS
from malaria_core.imaging.decode import Photo, decode
from malaria_core.imaging.drawing import jpeg, portrait
from malaria_core.imaging.resample import shrink_to
from malaria_core.records import Appearance
from malaria_core.store.database import Store
from malaria_core.store.pictures import Place
from malaria_core.store.tables import FieldRow

_SHOWN_CELL_PX = 60
_THUMBNAIL_PX = 160


@lru_cache(maxsize=2)
def _photo(store: Store, digest: str, enough_pixels: int) -> Photo:
    return decode(store.pictures.original(digest), enough_pixels=enough_pixels)


def _photo_of(store: Store, field: FieldRow) -> Photo:
    return _photo(
        store,
        field.digest,
        int(field.width * field.height * (_SHOWN_CELL_PX / field.diameter) ** 2),
    )


def _made_once(store: Store, field: FieldRow, place: Place, make: Callable[[], bytes]) -> bytes:
    picture = store.pictures.cached(field.digest, place)
    if not picture:
        picture = make()
        store.pictures.cache(field.digest, place, picture)
    return picture


def field_picture(store: Store, field: FieldRow) -> bytes:
    """The whole field, no larger than its cells need."""
    return _made_once(store, field, None, lambda: jpeg(_photo_of(store, field).pixels, 88))


def field_thumbnail(store: Store, field: FieldRow) -> bytes:
    """The whole field, small."""

    def make() -> bytes:
        photo = decode(store.pictures.original(field.digest), enough_pixels=_THUMBNAIL_PX**2)
        return jpeg(shrink_to(photo.pixels, _THUMBNAIL_PX), 75)

    return _made_once(store, field, "thumbnail", make)


def cell_picture(store: Store, field: FieldRow, x: int, y: int) -> bytes:
    """A square about a place, with the cells that surround it."""
    return _made_once(
        store, field, (x, y), lambda: portrait(_photo_of(store, field), x, y, field.diameter)
    )


def steps_of(store: Store, field: FieldRow) -> dict[str, bytes]:
    """Each step from the photograph to its cells, by caption. These are made afresh."""
    analyser = ANALYSERS[field.film]
    steps = analyser.step_pictures(
        store.pictures.original(field.digest),
        Appearance(field.diameter, tuple(field.stain)),
        analyser.shipped_model(),
    )
    return {caption: jpeg(picture) for caption, picture in steps.items()}
