"""A frame of a sweep or a tile of a scan, as a JPEG that stands alone and says what it is.

Such a file is stored, sent to a cluster and cut again like any photograph.
"""

from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from malaria_core.records import Tile

SIMULATED_MARK = b"Simulated blood film"
_PART_MARK = b"Cut by Malaria Smear Review: "
_START_OF_JPEG = b"\xff\xd8"
_COMMENT = b"\xff\xfe"
_COMMENT_AT = 6


@dataclass(frozen=True)
class Part:
    """What a frame or a tile takes along from its whole."""

    of_scan: bool = False
    tile: Tile | None = None
    film: str | None = None
    """The film of a tile's scan."""
    diameter: float | None = None
    """That of a thick scan, since one tile may have no white cell."""


_PART = TypeAdapter(Part)


def is_jpeg(data: bytes) -> bool:
    """Whether a file starts as one."""
    return data.startswith(_START_OF_JPEG)


def marked(jpeg: bytes, part: Part, *, simulated: bool = False) -> bytes:
    """The same picture, with the part in a comment at its start."""
    texts = [_PART_MARK + _PART.dump_json(part), *([SIMULATED_MARK] if simulated else [])]
    comments = b"".join(_COMMENT + (len(text) + 2).to_bytes(2) + text for text in texts)
    return _START_OF_JPEG + comments + jpeg.removeprefix(_START_OF_JPEG)


def part_of(data: bytes) -> Part | None:
    """None for any file that `marked` did not make."""
    if not data.startswith(_PART_MARK, _COMMENT_AT):
        return None
    end = _COMMENT_AT - 2 + int.from_bytes(data[_COMMENT_AT - 2 : _COMMENT_AT])
    try:
        return _PART.validate_json(data[_COMMENT_AT + len(_PART_MARK) : end])
    except ValidationError:
        return None
