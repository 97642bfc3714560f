"""How large a picture may be, and a clear refusal when this computer has no room for it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

from malaria_core.errors import PictureError

MAX_PIXELS = 250_000_000
MAX_SIDE = 32_000
MAX_BYTES = 1_000_000_000
MAX_PAGES = 500
TOO_MANY_PIXELS = f"The picture has more than {MAX_PIXELS // 10**6} megapixels. Save it smaller."
_NO_MEMORY = (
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


@contextmanager
def room_for(needed_bytes: int) -> Iterator[None]:
    """Decode large pictures one at a time, and only into free memory.

    Linux promises memory that it does not have, and ends the program that then uses it.
    """
    if needed_bytes < _LARGE_BYTES:
        yield
        return
    import psutil

    with _large_picture:
        if needed_bytes > psutil.virtual_memory().available:
            raise PictureError(_NO_MEMORY)
        yield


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
