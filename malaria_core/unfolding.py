"""A video gives way to its chosen frames and a scan to its tiles, a few at a time."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from math import sqrt
from statistics import median
from typing import IO

import numpy as np

from malaria_core.errors import PictureError
from malaria_core.files import PictureFile
from malaria_core.films.recognising import Models, analyse_field
from malaria_core.films.thick.card import DIAMETER
from malaria_core.imaging import decode, tiling
from malaria_core.imaging.drawing import jpeg
from malaria_core.imaging.formats import limits
from malaria_core.imaging.formats.scans import Box, Scan
from malaria_core.imaging.parts import Part, marked
from malaria_core.records import Field, Tile

_QUALITY = 95
_PLACE = re.compile(r" \(([\d.]+ s|x \d+, y \d+)\)$")
# In widths of a red cell, or of a thick film's nucleus.
_WIDEST_FIELD = 70
_TILE_WIDTHS = 30
_WIDEST_THICK_PROBE = 26
_OVERLAP_WIDTHS = 2.5
_USUAL_WIDTH_PX = 64
_LARGEST_TILE_PX = 3000
_LARGEST_BAND_PIXELS = 70_000_000
_PROBE_PX = 2000
_PROBES_WANTED = 3
_MOST_PROBES = 10
_PROBED_SHARES = (0.5, 0.75, 1, 0, 0.25)
"""The middle comes first, since a photograph is lit there."""


def unfolded(files: Iterable[PictureFile], film: str | None = None) -> Iterator[PictureFile]:
    """Each file as the pictures to analyse. What cannot be read comes as one that is refused.

    `film` says which film to read, of a scan that shows both.
    """
    for file in files:
        try:
            if file.is_video:
                yield from _frames(file)
            elif file.large_page is not None:
                yield from _tiles(file, file.large_page, film)
            else:
                yield file
        except PictureError as error:
            yield file.refused(str(error))


def frame_name(video: str, second: float) -> str:
    """What a frame is called."""
    return f"{video} ({second:.2f} s)"


def whole_of(part_name: str) -> str:
    """The name of the video or scan from which a frame or tile was taken."""
    return _PLACE.sub("", part_name)


def _part(
    whole: PictureFile, name: str, pixels: Callable[[], np.ndarray], part: Part, simulated: bool
) -> PictureFile:
    """It is encoded when it is read, which several threads do."""

    def encoded() -> IO[bytes]:
        return io.BytesIO(marked(jpeg(pixels(), _QUALITY), part, simulated=simulated))

    return PictureFile(name, encoded, whole.within)


def _frames(file: PictureFile) -> Iterator[PictureFile]:
    # Slow to import, and most runs need none.
    from malaria_core.imaging.formats.video import Video
    from malaria_core.imaging.glimpses import FOCUS_PX, Glimpse
    from malaria_core.imaging.sweep import chosen_frames

    with file.open_seekable() as stream, closing(Video(stream)) as video:
        chosen = chosen_frames(video.frames(), lambda one: Glimpse.of(video.grey(one, FOCUS_PX)))
        for frame in chosen:
            pixels = video.upright_rgb(frame.pixels)
            yield _part(file, frame_name(file.name, frame.second), pixels, Part(), video.simulated)
        if video.fault:
            raise PictureError(video.fault)


def _tiles(file: PictureFile, page: int, film: str | None) -> Iterator[PictureFile]:
    with file.open_seekable() as stream, decode.open_scan(stream, page) as scan:
        probes = _probes(scan, film)
        if _is_one_field(scan, probes):
            yield replace(file, large_page=None)
            return
        width = median(map(_cell_width, probes)) if probes else _USUAL_WIDTH_PX
        overlap = round(_OVERLAP_WIDTHS * width)
        side = min(round(_TILE_WIDTHS * width), _LARGEST_TILE_PX, _LARGEST_BAND_PIXELS // scan.band)
        film = probes[0].film if probes else film
        diameter = DIAMETER * width if probes and film == "thick" else None
        whole = scan.upright_box(Box(0, 0, scan.width, scan.height))
        is_empty = True
        for box in tiling.tiles_over(scan.width, scan.height, max(side, 3 * overlap), overlap):
            pixels = scan.read(box)
            if not tiling.is_blank(pixels):
                is_empty = False
                left, top, _, _ = scan.upright_box(box)
                tile = Tile(scan.identity, left, top, whole.width, whole.height, overlap)
                filled = partial(tiling.with_black_gaps, pixels)
                part = Part(of_scan=True, tile=tile, film=film, diameter=diameter)
                yield _part(file, f"{file.name} (x {left}, y {top})", filled, part, scan.simulated)
        if is_empty:
            raise PictureError("The scan is blank. Scan a part of the slide that has a film on it.")


def _probes(scan: Scan, film: str | None) -> list[Field]:
    """A few windows of one film, which tell its kind and its scale.

    Where both films show, the thin one is read: piled red cells can pass for a thick film.
    """
    found: defaultdict[str, list[Field]] = defaultdict(list)
    for field in _readable_windows(scan):
        alike = found[field.film]
        alike.append(field)
        is_wanted = field.film == (film or "thin")
        if _is_one_field(scan, alike) and (is_wanted or len(alike) >= _PROBES_WANTED):
            return alike
        if len(alike) == (_PROBES_WANTED if is_wanted else _MOST_PROBES):
            break
    if film:
        return found[film]
    is_thin = _PROBES_WANTED * len(found["thin"]) >= len(found["thick"])
    return found["thin" if is_thin else "thick"]


def _readable_windows(scan: Scan) -> Iterator[Field]:
    for down in _PROBED_SHARES:
        for across in _PROBED_SHARES:
            try:
                pixels = _window(scan, across, down)
            except PictureError:  # said when the tiles come to it
                break
            if not tiling.is_blank(pixels):
                with suppress(PictureError):
                    yield _probe(tiling.with_black_gaps(pixels))


def _window(scan: Scan, across: float, down: float) -> np.ndarray:
    height = min(_PROBE_PX, scan.height, 2 * scan.width, _LARGEST_BAND_PIXELS // scan.band)
    width = min(_PROBE_PX, scan.width, 2 * scan.height)
    left, top = round(across * (scan.width - width)), round(down * (scan.height - height))
    return scan.read(Box(left, top, width, height))


def _probe(pixels: np.ndarray) -> Field:
    """A thick film's scale is told rightly only from about as much as a camera shows of it."""
    field = analyse_field(marked(jpeg(pixels, _QUALITY), Part(of_scan=True)), "", Models.of())
    if field.film == "thick" and max(pixels.shape) > _WIDEST_THICK_PROBE * _cell_width(field):
        side = max(pixels.shape) // 2
        return _probe(pixels[:side, :side])
    return field


def _cell_width(field: Field) -> float:
    return field.appearance.diameter / (DIAMETER if field.film == "thick" else 1)


def _is_one_field(scan: Scan, probes: list[Field]) -> bool:
    """A phone's photograph can have as many pixels as a scan, but it has far fewer cells."""
    if not limits.fits_whole(scan.width, scan.height):
        return False
    if not probes:  # it shows no film, or its film lies between the windows
        return not tiling.is_blank(_window(scan, 0.5, 0.5))
    is_strip = limits.is_strip(scan.width, scan.height)
    across = max(scan.width, scan.height) if is_strip else sqrt(scan.width * scan.height)
    return across <= _WIDEST_FIELD * median(map(_cell_width, probes))
