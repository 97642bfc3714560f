"""Pictures for people: a cell in its surroundings, and a field with its outlines."""

import io
from collections.abc import Mapping

import cv2
import numpy as np
from PIL import Image

from malaria_core.imaging.decode import DRAWING_MARK, Photo
from malaria_core.imaging.resample import resize
from malaria_core.records import Cell

PORTRAIT_SPAN = 4.0
"""The width of a portrait, in red-cell diameters."""
PORTRAIT_PX = 384
FLAGGED_COLOUR = "#C000C0"
"""For a cell that a person should see, though it is not called a parasite."""


def jpeg(pixels: np.ndarray, quality: int = 90) -> bytes:
    """RGB pixels as a JPEG that keeps the colour of each pixel, which a fine ring needs."""
    options = (
        cv2.IMWRITE_JPEG_QUALITY,
        quality,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
    )
    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def drawing_jpeg(pixels: np.ndarray) -> bytes:
    """A JPEG that is marked as drawn on, so that it is never analysed as a photograph."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=90, subsampling=0, comment=DRAWING_MARK)
    return file.getvalue()


def portrait(photo: Photo, x: int, y: int, diameter: float) -> bytes:
    """A JPEG of the photograph as it was taken, centred on (x, y); grey beyond its frame."""
    side = max(2, round(PORTRAIT_SPAN * diameter / photo.reduction))
    shift = [
        [1, 0, round(side / 2 - x / photo.reduction)],
        [0, 1, round(side / 2 - y / photo.reduction)],
    ]
    square = cv2.warpAffine(
        photo.pixels,
        np.array(shift, float),
        (side, side),
        flags=cv2.INTER_NEAREST,
        borderValue=(128,) * 3,
    )
    return jpeg(resize(square, PORTRAIT_PX, PORTRAIT_PX) if side > PORTRAIT_PX else square)


def annotated(photo: Photo, cells: tuple[Cell, ...], colours: Mapping[str, str]) -> np.ndarray:
    """Outlines by label. A flagged cell's is thick, and has its label written beside it."""
    picture = photo.pixels.copy()
    thin = max(1, round(min(picture.shape[:2]) / 900))
    for cell in sorted(cells, key=lambda cell: cell.prediction.review):
        label = cell.prediction.label
        flagged = cell.prediction.review
        in_doubt = flagged and not cell.prediction.called
        colour = tuple(bytes.fromhex((FLAGGED_COLOUR if in_doubt else colours[label])[1:]))
        outline = np.rint(cell.outline / photo.reduction).astype(np.int32)
        cv2.polylines(picture, [outline], True, colour, 3 * thin if flagged else thin, cv2.LINE_AA)
        if flagged:
            corner = (int(outline[:, 0].min()), max(int(outline[:, 1].min()) - 4 * thin, 14 * thin))
            cv2.putText(
                picture, f"{label}?", corner, cv2.FONT_HERSHEY_SIMPLEX, 0.55 * thin, (0, 0, 0), thin
            )
    return picture
