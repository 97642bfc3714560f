"""ZIP archives, opened within limits and without unpacking anything yet."""

import zipfile
from pathlib import Path, PurePosixPath
from typing import IO, Any

from malaria_core.errors import PictureError
from malaria_core.language import phrase

MAX_ENTRIES = 20_000
MAX_UNPACKED_BYTES = 50_000_000_000
DAMAGED = phrase("The ZIP archive is cut off or damaged. Copy it again.")
_TOO_MANY = phrase(f"The ZIP archive has more than {MAX_ENTRIES:,} files. Split it.")
_MAX_LISTING_BYTES = 200 * MAX_ENTRIES
_ENCRYPTED_FLAG = 1


class _ShortReads:
    """A stream that refuses a long read: ZipFile reads its whole list of entries at once."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def read(self, size: int = -1) -> bytes:
        if size > _MAX_LISTING_BYTES:
            raise PictureError(_TOO_MANY)
        return self._stream.read(size)


def open_archive(stream: IO[bytes], path: Path | None) -> zipfile.ZipFile:
    """The archive in `stream`. With its `path`, it stays readable once the stream is closed."""
    try:
        entries = zipfile.ZipFile(_ShortReads(stream)).infolist()
    except (NotImplementedError, ValueError) as error:
        raise PictureError(DAMAGED) from error
    if len(entries) > MAX_ENTRIES:
        raise PictureError(_TOO_MANY)
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise PictureError(
            f"The ZIP archive holds over {MAX_UNPACKED_BYTES // 10**9} GB. Split it."
        )
    return zipfile.ZipFile(path or stream)


def path_of(entry: zipfile.ZipInfo) -> PurePosixPath:
    """Where an entry lies within its archive, whichever system packed it."""
    return PurePosixPath(entry.filename.replace("\\", "/").lstrip("/"))


def open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    """A stream of the entry's bytes."""
    if entry.flag_bits & _ENCRYPTED_FLAG:
        raise PictureError("The ZIP archive has a password. Unpack it first.")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise PictureError("The ZIP archive is packed in an unusual way. Unpack it first.")
    return archive.open(entry)
