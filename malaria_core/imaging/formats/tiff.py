"""TIFF files, read by their axes: colours are joined, and each other plane is a picture."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from PIL import ExifTags, Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from malaria_core.errors import PictureError
from malaria_core.imaging.formats.limits import MAX_PAGES, require_size, room_for
from malaria_core.imaging.formats.samples import to_eight_bits, to_upright_rgb

_COLOURS = ("red", "green", "blue")
_UNNAMED_AXES = "IQ"
_NO_FIELDS = ("thumbnail", "label", "macro")
"""What scanners call the pictures of the slide that they add to a scan."""
_PILLOW_MODES = {
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "YCbCr",
    PHOTOMETRIC.CIELAB: "LAB",
}
_COPIES_WHILE_READING = 4
_COARSE_PX = 24
_LEAST_COLOUR_CONTRAST = 0.07

# A fault that matters is raised and explained; the library's remarks would only puzzle a user.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Plane:
    """One picture of a TIFF."""

    series: Any
    place: dict[int, int]
    """Its index along each axis of the series that is neither space nor colour."""

    def read(self) -> np.ndarray:
        """Upright RGB, uint8."""
        page = self.series.keyframe
        require_size(page.imagewidth, page.imagelength)
        colours = _colour_axis(self.series)
        channels = 1 if colours is None else self.series.shape[colours]
        size = max(page.nbytes, page.imagewidth * page.imagelength * channels * page.dtype.itemsize)
        with room_for(_COPIES_WHILE_READING * size):
            return self.upright_rgb(self._whole_page)

    def upright_rgb(self, samples_of: Callable[[int], np.ndarray]) -> np.ndarray:
        """From the same window of each of its pages, by number, in the library's five axes."""
        image = _as_image(_samples(self, samples_of), self.series)
        colours = _colour_axis(self.series)
        if colours is not None and self.series.axes[colours] in _UNNAMED_AXES:
            _require_colours(image)
        orientation = self.series.keyframe.tags.valueof("Orientation", 1)
        image.getexif()[ExifTags.Base.Orientation] = int(orientation)
        return to_upright_rgb(image)

    def page(self, number: int) -> Any:
        """One of its series's pages."""
        page = self.series[number]
        if page is None:
            raise PictureError("Part of this picture is in another file. Save it as one TIFF.")
        return page

    def data_offset(self, number: int) -> int:
        """Where an uncompressed page starts in the file."""
        if (
            self.series.is_truncated
        ):  # ImageJ may describe only the first page, and append the others
            return self.series.dataoffset + number * self.series.keyframe.nbytes
        return self.page(number).dataoffsets[0]

    def _whole_page(self, number: int) -> np.ndarray:
        file, first = self.series.parent, self.series.keyframe
        if self.series.is_truncated:
            file.filehandle.seek(self.data_offset(number))
            kind = file.byteorder + self.series.dtype.char
            return file.filehandle.read_array(kind, first.size).reshape(first.shaped)
        page = self.page(number)
        if max(np.add(page.dataoffsets, page.databytecounts)) > file.filehandle.size:
            raise EOFError
        return page.asarray(maxworkers=1).reshape(first.shaped)


def planes_of(stream: IO[bytes]) -> list[Plane]:
    """Each page, moment, depth or position; not the thumbnails, nor a pyramid's lower levels."""
    # A path in the file's description is never followed to another file.
    file = tifffile.TiffFile(stream, name="picture.tif", _multifile=False)
    too_many = PictureError(f"The TIFF has more than {MAX_PAGES} pages. Split it.")
    if len(file.pages) > len(_COLOURS) * MAX_PAGES:
        raise too_many
    fields = [
        series
        for series in file.series
        if not series.keyframe.is_reduced and series.name.lower() not in _NO_FIELDS
    ]
    planes: list[Plane] = []
    for series in fields or file.series[:1]:
        whole = (series.axes.index("Y"), series.axes.index("X"), _colour_axis(series))
        sizes = {axis: size for axis, size in enumerate(series.shape) if axis not in whole}
        if len(planes) + math.prod(sizes.values()) > MAX_PAGES:
            raise too_many
        planes += [
            Plane(series, dict(zip(sizes, place, strict=True)))
            for place in np.ndindex(*sizes.values())
        ]
    if not planes:
        raise ValueError("no pages")
    return planes


def _colour_axis(series: Any) -> int | None:
    if "S" in series.axes:
        return series.axes.index("S")
    if series.keyframe.photometric == PHOTOMETRIC.PALETTE:
        return None
    for axis, (name, size) in enumerate(zip(series.axes, series.shape, strict=True)):
        if (name == "C" and size >= 3) or (name in _UNNAMED_AXES and size == 3):
            return axis
    return None


def _require_colours(image: Image.Image) -> None:
    """Three unnamed pages may also be one grey field at three depths, which would look stained."""
    coarse = np.asarray(image.resize((_COARSE_PX,) * 2, Image.Resampling.BOX), float)
    brightness = coarse.sum(axis=2)
    lit = coarse[brightness >= brightness.max() / 2]
    lit /= lit.mean(axis=0) + 1e-6
    if lit.std(axis=1).mean() <= _LEAST_COLOUR_CONTRAST * lit.std():
        raise PictureError("The TIFF's pages are grey. Photograph the film in colour.")


def _samples(plane: Plane, samples_of: Callable[[int], np.ndarray]) -> np.ndarray:
    """Shape (height, width, channels). Only the plane's own pages are decoded."""
    series = plane.series
    in_page = series.keyframe.shape
    outer = next(
        depth
        for depth in range(series.ndim, -1, -1)
        if math.prod(series.shape[depth:]) == math.prod(in_page)
    )
    chosen = [plane.place.get(axis, slice(None)) for axis in range(series.ndim)]
    numbers = np.arange(math.prod(series.shape[:outer])).reshape(series.shape[:outer])
    numbers = numbers[tuple(chosen[:outer])]
    pages = np.stack([samples_of(int(number)) for number in numbers.ravel()])
    window = dict(zip("YX", pages.shape[3:5], strict=True))
    shape = [window.get(name, size) for name, size in zip(series.axes, series.shape, strict=True)]
    samples = pages.reshape(*numbers.shape, *shape[outer:])[(..., *chosen[outer:])]
    names = [name for axis, name in enumerate(series.axes) if axis not in plane.place]
    return np.atleast_3d(np.moveaxis(samples, [names.index("Y"), names.index("X")], [0, 1]))


def _as_image(samples: np.ndarray, series: Any) -> Image.Image:
    page = series.keyframe
    if page.photometric == PHOTOMETRIC.PALETTE:
        return Image.fromarray(to_eight_bits(page.colormap.T[samples[..., 0].astype(np.uint16)]))
    mode = _PILLOW_MODES.get(page.photometric)
    # The JPEG codec has already turned YCbCr into RGB.
    if mode == "YCbCr" and page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
        mode = None
    if mode:
        bands = samples[..., : Image.getmodebands(mode)] >> 8 * (samples.itemsize - 1)
        return Image.frombytes(mode, samples.shape[1::-1], bands.astype(np.uint8).tobytes())
    grey = samples.shape[2] < len(_COLOURS)
    pixels = to_eight_bits(samples[..., [0, 0, 0] if grey else _channel_order(series)])
    image = Image.fromarray(255 - pixels if page.photometric == PHOTOMETRIC.MINISWHITE else pixels)
    alpha = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
    if samples.shape[2] in (2, 4) and page.extrasamples and page.extrasamples[-1] in alpha:
        opacity = samples[..., -1] / max(float(samples[..., -1].max()), 1e-9)
        image.putalpha(Image.fromarray(np.rint(255 * opacity).astype(np.uint8)))
    return image


def _channel_order(series: Any) -> list[int]:
    """Where red, green and blue are: as the file says, or else first, second and third."""
    stated = [] if "S" in series.axes else _stated_colours(series.parent)
    if set(_COLOURS) <= set(stated):
        return [stated.index(colour) for colour in _COLOURS]
    return [0, 1, 2]


def _stated_colours(file: tifffile.TiffFile) -> list[str]:
    if file.is_ome:
        channels = ElementTree.fromstring(file.ome_metadata or "").iterfind(".//{*}Channel")
        return [_ome_colour(channel) for channel in channels]
    tables = (file.imagej_metadata or {}).get("LUTs", [])
    return [_primary(table[:, -1]) for table in np.reshape(tables, (-1, 3, 256))]


def _ome_colour(channel: ElementTree.Element) -> str:
    rgba = (int(channel.get("Color", -1)) % 2**32).to_bytes(4)
    name = channel.get("Name", "").lower()
    named = (colour for colour in _COLOURS if colour in name or name == colour[0])
    return _primary(np.array(list(rgba[:3]))) or next(named, "")


def _primary(rgb: np.ndarray) -> str:
    return _COLOURS[rgb.argmax()] if np.count_nonzero(rgb == rgb.max()) == 1 else ""
