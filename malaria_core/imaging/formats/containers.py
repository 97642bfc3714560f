"""Telling a video by its first bytes, without loading the decoder."""

SUFFIXES = (".mp4", ".m4v", ".mov", ".3gp", ".avi", ".webm", ".mkv")
_STILL_BRANDS = (b"hei", b"hev", b"mif", b"msf", b"avi", b"crx", b"jp2", b"M4A")
"""HEIC, AVIF and others are boxes like an MP4's."""


def container_of(start: bytes) -> str | None:
    """The decoder's name for the format of a file that starts so. None for what is no video."""
    box, brand = start[4:8], start[8:12]
    if box in (b"moov", b"mdat", b"wide") or (box == b"ftyp" and brand[:3] not in _STILL_BRANDS):
        return "mov"
    if start.startswith(b"RIFF") and brand == b"AVI ":
        return "avi"
    return "matroska" if start.startswith(b"\x1a\x45\xdf\xa3") else None
