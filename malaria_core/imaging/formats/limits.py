"""How large a picture may be, and a clear refusal when this computer has no room for it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import cv2

from malaria_core.errors import PictureError
from malaria_core.language import phrase

MAX_PIXELS = 250_000_000
MAX_SIDE = 32_000
MAX_BYTES = 1_000_000_000
MAX_PAGES = 500
MAX_TILED_PIXELS = 10_000_000_000
MAX_STREAMED_PIXELS = 1_200_000_000
MAX_STREAMED_SIDE = 65_535
MAX_FRAME_PIXELS = 21_000_000
MAX_VIDEO_MINUTES = 30
MAX_UPLOAD_BYTES = 40_000_000_000
"""Of a video or a scan, which is never held whole."""

_LARGEST_USUAL_PIXELS = 17_000_000
_SHORTEST_STRIP = 2400
_NARROWEST_FRAME = 2.4
TOO_MANY_PIXELS = phrase(
    f"The picture has more than {MAX_PIXELS // 10**6} megapixels. Save it smaller."
)
DAMAGED = phrase("The file is cut off or damaged. Copy it from the camera again.")
_NO_MEMORY = phrase(
    "This computer has too little free memory for the picture. Close other programs, or save "
    "the picture smaller or as a JPEG."
)
_LARGE_BYTES = 200_000_000
_large_picture = threading.Lock()


def require_size(width: int, height: int) -> None:
    """Refuse a picture by its stated size, before any pixel is read."""
    if width * height > MAX_PIXELS:
        raise PictureError(TOO_MANY_PIXELS)
    if max(width, height) > MAX_SIDE:
        raise PictureError(f"The picture is more than {MAX_SIDE:,} pixels long. Save it smaller.")


def fits_whole(width: int, height: int) -> bool:
    """Whether a picture could be read as one field."""
    return width * height <= MAX_PIXELS and max(width, height) <= MAX_SIDE


def may_be_scan(width: int, height: int) -> bool:
    """Whether a picture is so large that its cells must tell if it is one field or many."""
    return width * height > _LARGEST_USUAL_PIXELS or is_strip(width, height)


def is_strip(width: int, height: int) -> bool:
    """Whether a picture is long, and narrower than any camera's."""
    return max(width, height) > max(_SHORTEST_STRIP, _NARROWEST_FRAME * min(width, height))


def require_scan_size(width: int, height: int, layout: Literal["tiles", "rows", "whole"]) -> None:
    """The limit follows from how much of the file must be decoded to read a part of it."""
    if layout == "whole" and not fits_whole(width, height):
        raise PictureError(
            f"The picture has more than {MAX_PIXELS // 10**6} megapixels or {MAX_SIDE:,} pixels a "
            "side, and is saved in one piece, as a progressive JPEG is. Save it as a tiled TIFF."
        )
    if width * height > MAX_TILED_PIXELS or max(width, height) ** 2 > 100 * MAX_TILED_PIXELS:
        raise PictureError(
            f"The scan has more than {MAX_TILED_PIXELS // 10**9} gigapixels, or a million pixels a "
            "side. Export a part of it."
        )
    is_large = width * height > MAX_STREAMED_PIXELS or max(width, height) > MAX_STREAMED_SIDE
    if layout == "rows" and is_large:
        raise PictureError(
            f"The picture has more than {MAX_STREAMED_PIXELS // 10**6:,} megapixels or "
            f"{MAX_STREAMED_SIDE:,} pixels a side. Save it as a tiled TIFF."
        )


def require_frame_size(width: int, height: int) -> None:
    """Refuse a video by the size of its frames."""
    if width * height > MAX_FRAME_PIXELS:
        raise PictureError(
            f"The video's frames have more than {MAX_FRAME_PIXELS // 10**6} megapixels. Film in 4K "
            "or less."
        )


@contextmanager
def room_for(needed_bytes: int) -> Iterator[None]:
    """Decode large pictures one at a time, and only into free memory.

    Linux promises memory that it does not have, and ends the program that then uses it.
    """
    if needed_bytes < _LARGE_BYTES:
        yield
        return
    with _large_picture:
        require_room(needed_bytes)
        yield


def require_room(needed_bytes: int) -> None:
    """Refuse a picture for which the memory is not free now."""
    import psutil

    if needed_bytes > psutil.virtual_memory().available:
        raise PictureError(_NO_MEMORY)


@contextmanager
def refusing_when_memory_is_short() -> Iterator[None]:
    """Running out of memory costs the one picture, and not the run. Also a decorator."""
    try:
        yield
    except MemoryError:
        raise PictureError(_NO_MEMORY) from None
    except cv2.error as error:
        # The error's own `code` is shared between threads, so its text is asked.
        if "Insufficient memory" in str(error) or "bad_alloc" in str(error):
            raise PictureError(_NO_MEMORY) from None
        raise
