"""Pictures as they arrive: from paths, folders, uploads, ZIP archives and TIFF pages."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from malaria_core.errors import PictureError
from malaria_core.imaging.decode import MAX_BYTES, SUFFIXES, is_readable, page_as_png, pages_of

MAX_ENTRIES = 20_000
MAX_UNPACKED_BYTES = 50_000_000_000
_MAX_DIRECTORY_BYTES = 200 * MAX_ENTRIES
_SYSTEM_FOLDERS = ("__macosx", "$recycle.bin", "system volume information", "@eadir")
# Raw twins, thumbnails and unfinished copies: pictures by their content, but no further fields.
_BY_PRODUCTS = ("dng", "cr2", "nef", "arw", "pef", "srw", "thm", "tmp", "part", "crdownload")
_DAMAGED_ZIP = "The ZIP archive is cut off or damaged. Copy it again."


@dataclass(frozen=True)
class PictureFile:
    name: str
    content: bytes | Path | Callable[[], IO[bytes]]
    """The bytes, their file, or what opens them."""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        content = self.content
        try:
            if isinstance(content, bytes):
                yield io.BytesIO(content)
            else:
                with content.open("rb") if isinstance(content, Path) else content() as file:
                    yield file
        except OSError as error:
            raise PictureError(f"The file cannot be opened: {error.strerror}.") from error
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise PictureError(_DAMAGED_ZIP) from error

    def read(self) -> bytes:
        with self.open() as file:
            if isinstance(self.content, Path):
                _require_size(self.content.stat().st_size)
            if isinstance(
                file, zipfile.ZipExtFile
            ):  # at once, it would unpack past its stated size
                return b"".join(iter(partial(file.read, 2**20), b""))
            return file.read()


def _require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise PictureError(f"The file is larger than {MAX_BYTES // 10**6:,} MB. Save it as a JPEG.")


def is_picture(file: PictureFile, relative: PurePath) -> bool:
    """Whether a file within a folder is meant as a picture, and is no system's leftover."""
    if any(re.match(r"\.[^.]", part) or part.lower() in _SYSTEM_FOLDERS for part in relative.parts):
        return False
    if relative.suffix[1:].lower() in (*SUFFIXES, "zip"):
        return True
    if relative.suffix[1:].lower() in _BY_PRODUCTS:
        return False
    try:
        with file.open() as stream:
            return is_readable(stream.read(32))
    except PictureError:
        return False


def pictures_below(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"))
        if (path.is_file() or not path.exists())
        and is_picture(PictureFile("", path), path.relative_to(folder))
    ]


def find_pictures(paths: Iterable[str | Path]) -> list[PictureFile]:
    """Each named file, and the pictures in and below each named folder, by name."""
    return unpacked(
        PictureFile(str(found), Path(found))
        for given in paths
        for found in (pictures_below(Path(given)) if Path(given).is_dir() else [given])
    )


def unpacked(files: Iterable[PictureFile], *, in_archive: bool = False) -> list[PictureFile]:
    """An archive gives way to its pictures and a TIFF to its pages, none of them read yet."""
    found = []
    for file in files:
        try:
            found += _parts(file, in_archive)
        except PictureError as error:
            found.append(PictureFile(file.name, partial(_refuse, str(error))))
    return found


def _refuse(reason: str) -> IO[bytes]:
    raise PictureError(reason)


def _parts(file: PictureFile, in_archive: bool) -> list[PictureFile]:
    with file.open() as stream:
        start = stream.read(2)
        if start == b"PK":
            if in_archive:
                raise PictureError("This ZIP archive is inside another. Unpack the outer one.")
            return _members(file, stream)
        pages = pages_of(stream) if start in (b"II", b"MM") else []
    if len(pages) < 2:
        return [file]
    read = partial(file.read)  # equal to no other, so a file that changed is read afresh
    return [
        PictureFile(f"{file.name} (page {page + 1})", partial(_page, read, page, pages[-1]))
        for page in pages
    ]


@lru_cache(maxsize=1)
def _held(read: Callable[[], bytes]) -> bytes:
    """A TIFF is read once for all of its pages."""
    return read()


def _page(read: Callable[[], bytes], page: int, last: int) -> IO[bytes]:
    content = _held(read)
    if page == last:
        _held.cache_clear()
    return io.BytesIO(page_as_png(io.BytesIO(content), page))


def _members(file: PictureFile, stream: IO[bytes]) -> list[PictureFile]:
    too_many = PictureError(f"The ZIP archive has more than {MAX_ENTRIES:,} files. Split it.")
    # ZipFile reads the whole list of entries before it can be asked for their number.
    end = zipfile._EndRecData(stream)  # type: ignore[attr-defined]
    if end and end[zipfile._ECD_SIZE] > _MAX_DIRECTORY_BYTES:  # type: ignore[attr-defined]
        raise too_many
    try:
        archive = zipfile.ZipFile(file.content if isinstance(file.content, Path) else stream)
    except (NotImplementedError, ValueError) as error:
        raise PictureError(_DAMAGED_ZIP) from error
    entries = sorted(archive.infolist(), key=_path_of)
    if len(entries) > MAX_ENTRIES:
        raise too_many
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise PictureError(
            f"The ZIP archive holds over {MAX_UNPACKED_BYTES // 10**9} GB. Split it."
        )
    members = (
        (PictureFile(f"{file.name}/{_path_of(entry)}", partial(_member, archive, entry)), entry)
        for entry in entries
        if not entry.is_dir()
    )
    pictures = [member for member, entry in members if is_picture(member, _path_of(entry))]
    if not pictures:
        raise PictureError("The ZIP archive holds no pictures.")
    return unpacked(pictures, in_archive=True)


def _path_of(entry: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(entry.filename.replace("\\", "/"))


def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    _require_size(entry.file_size)
    if entry.flag_bits & 1:
        raise PictureError("The ZIP archive has a password. Unpack it first.")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise PictureError("The ZIP archive is packed in an unusual way. Unpack it first.")
    return archive.open(entry)
