"""Pictures as they arrive: from paths, folders, uploads, ZIP archives and TIFF pages."""

import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from malaria_core.errors import PictureError
from malaria_core.imaging import decode
from malaria_core.imaging.formats import archives, containers, limits, still
from malaria_core.language import phrase
from malaria_core.records import Rejection

_SYSTEM_FOLDERS = ("__macosx", "$recycle.bin", "system volume information", "@eadir")
# These can be pictures by their content, but they are no further fields.
_RAW_SUFFIXES = (".dng", ".cr2", ".nef", ".arw", ".pef", ".srw")
_LEFTOVER_SUFFIXES = (".thm", ".tmp", ".part", ".crdownload")
_DRAWING = phrase("It is a drawing that this program made, not a photograph.")
_MOST_NAMED = 5


@dataclass(frozen=True)
class PictureFile:
    """A named picture that need not have been read yet."""

    name: str
    content: bytes | Path | Callable[[], IO[bytes]]
    """The bytes, their file, or what opens them."""
    within: tuple[str, ...] = ()
    """The folder or archive that was given, then each one below it on the way to this file."""
    is_video: bool = False
    large_page: int | None = None
    """Its number within its file, if it is so large that it may be a scan."""
    container: "PictureFile | None" = None
    """The TIFF of which it is one page."""

    @property
    def may_unfold(self) -> bool:
        """Whether it may give any number of fields."""
        return self.is_video or self.large_page is not None

    def refused(self, reason: str) -> "PictureFile":
        """In its place, a file that gives this reason when it is read."""
        return PictureFile(self.name, partial(_refuse, reason), self.within)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A stream of the bytes. Any failure to read them is a PictureError."""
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
            raise PictureError(archives.DAMAGED) from error

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """Its whole file. An archive's entry is unpacked first, into a file that has no name."""
        with (self.container or self).open() as stream:
            if not isinstance(stream, zipfile.ZipExtFile):
                yield stream
                return
            with tempfile.TemporaryFile() as unpacked:
                shutil.copyfileobj(stream, unpacked)
                unpacked.seek(0)
                yield unpacked

    @limits.refusing_when_memory_is_short()
    def read(self) -> bytes:
        """All the bytes. Raises PictureError if they are too many, or cannot be read."""
        with self.open() as file:
            if not isinstance(file, zipfile.ZipExtFile):
                _require_size(file.seek(0, io.SEEK_END))
                file.seek(0)
                return file.read()
            # Read at once, an archive's entry would unpack past its stated size.
            return b"".join(iter(partial(file.read, 2**20), b""))


@dataclass(frozen=True)
class Gathered:
    """What was found among some files, folders and archives."""

    pictures: list[PictureFile] = field(default_factory=list)
    """A damaged picture is among them too: it is refused when it is read."""
    skipped: list[Rejection] = field(default_factory=list)
    """Each file that is not meant as a photograph, with the reason."""


def find_pictures(paths: Iterable[str | Path]) -> list[PictureFile]:
    """Find the pictures to analyse, without reading them yet.

    Parameters
    ----------
    paths : iterable of str or Path
        Pictures, videos, folders and ZIP archives. The last two are searched to any depth.

    Returns
    -------
    list of PictureFile
        In the order given, and by name within a folder. Each page of a TIFF is one, and so is a
        video or a scan. A file that is missing or damaged is listed, and `pipeline.analyse` gives
        the reason.

    See Also
    --------
    gather_paths : also tells which files were skipped.
    separate_subfolders : tells whether the pictures may be of several patients.

    Examples
    --------
    >>> [file.name for file in find_pictures(["slide"])]  # doctest: +SKIP
    ['slide/field-01.jpg', 'slide/stack.tif (page 1)', 'slide/stack.tif (page 2)']
    """
    return gather_paths(paths).pictures


def gather_paths(paths: Iterable[str | Path]) -> Gathered:
    """The pictures in some files, folders and ZIP archives, and the files that were skipped."""
    return _gathered(
        file
        for given in paths
        for file in (
            _files_below(Path(given))
            if Path(given).is_dir()
            else [PictureFile(str(given), Path(given))]
        )
    )


def gather_uploads(uploads: Iterable[PictureFile]) -> Gathered:
    """As `gather_paths`, for uploads. Those of a folder are named as `folder/inner/field.jpg`."""
    return _gathered(replace(file, within=PurePosixPath(file.name).parts[:-1]) for file in uploads)


def unpacked(files: Iterable[PictureFile]) -> list[PictureFile]:
    """An archive gives way to its pictures and a TIFF to its pages, none of them read yet."""
    return _gathered(files).pictures


def separate_subfolders(pictures: Iterable[PictureFile]) -> list[str]:
    """The subfolders among which a given folder or archive divides its pictures; else empty.

    Such pictures may be of several patients. An archive in a folder counts as a subfolder.
    Folders that a person named one by one were meant to go together, and are not compared.
    """
    places = {file.within for file in pictures if file.within}
    outer = {place[:depth] for place in places for depth in range(1, len(place))}
    innermost: dict[str, list[str]] = {}
    for given, *below in sorted(places - outer):
        innermost.setdefault(given, []).append("/".join(below))
    return [name for names in innermost.values() if len(names) > 1 for name in names]


def first_few(names: list[str]) -> str:
    """For a message that names subfolders."""
    return ", ".join(names[:_MOST_NAMED] + ["…"] * (len(names) > _MOST_NAMED))


def pictures_below(folder: Path) -> list[Path]:
    """The pictures and archives in and below a folder, by name."""
    return [Path(file.name) for file in _files_below(folder) if not _reason_to_skip(file)]


def _files_below(folder: Path) -> Iterator[PictureFile]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() or not path.exists():  # a broken link is reported, not lost
            yield PictureFile(str(path), path, (str(folder), *path.relative_to(folder).parts[:-1]))


def _gathered(files: Iterable[PictureFile], *, in_archive: bool = False) -> Gathered:
    found = Gathered()
    for file in files:
        if reason := _reason_to_skip(file):
            found.skipped.append(Rejection(file.name, reason))
            continue
        try:
            parts = _parts(file, in_archive)
        except PictureError as error:
            parts = Gathered([file.refused(str(error))])
        found.pictures.extend(parts.pictures)
        found.skipped.extend(parts.skipped)
    return found


def _reason_to_skip(file: PictureFile) -> str | None:
    """A file that a person named is meant as a picture, so it is refused and not skipped."""
    if not file.within:
        return None
    name = PurePath(file.name)
    suffix = name.suffix.lower()
    if any(_is_hidden(part) for part in (*file.within[1:], name.name)):
        return phrase("It is hidden, or belongs to the system.")
    if suffix in _RAW_SUFFIXES:
        return phrase("It is a raw camera file. Save it as a JPEG or a TIFF.")
    if suffix in _LEFTOVER_SUFFIXES:
        return phrase("It is a thumbnail or an unfinished copy.")
    if suffix in (".zip", ".svs", *containers.SUFFIXES, *still.suffixes()):
        return None
    try:
        with file.open() as stream:
            return None if decode.is_picture(stream) else phrase("It is not a picture.")
    except PictureError as error:
        return str(error)


def _is_hidden(name: str) -> bool:
    return bool(re.match(r"\.[^.]", name)) or name.lower() in _SYSTEM_FOLDERS


def _refuse(reason: str) -> IO[bytes]:
    raise PictureError(reason)


def _require_size(size: int) -> None:
    if size > limits.MAX_BYTES:
        raise PictureError(
            f"The file is larger than {limits.MAX_BYTES // 10**6:,} MB. Save it as a JPEG."
        )


def _parts(file: PictureFile, in_archive: bool) -> Gathered:
    with file.open() as stream:
        start = stream.read(decode.HEAD_BYTES)
        if decode.is_drawing(start):
            return Gathered(skipped=[Rejection(file.name, _DRAWING)])
        if start.startswith(b"PK"):
            if in_archive:
                raise PictureError("This ZIP archive is inside another. Unpack the outer one.")
            return _members(file, stream)
        if decode.is_video(start):
            return Gathered([replace(file, is_video=True)])
        if not decode.is_tiff(start):
            return Gathered([replace(file, large_page=0 if decode.is_large(stream) else None)])
    with file.open_seekable() as stream:
        pages = decode.TiffPages(stream)
    large = [page if pages.is_large(page) else None for page in range(len(pages))]
    if len(pages) == 1:
        return Gathered([replace(file, large_page=large[0])])
    read = partial(file.read)  # equal to no other, so a file that changed is read afresh
    return Gathered(
        [
            PictureFile(
                f"{file.name} (page {page + 1})",
                partial(_page, read, page, len(pages) - 1),
                file.within,
                large_page=large[page],
                container=file,
            )
            for page in range(len(pages))
        ]
    )


@lru_cache(maxsize=1)
def _held(read: Callable[[], bytes]) -> decode.TiffPages:
    """A TIFF is read once for all of its pages."""
    return decode.TiffPages(io.BytesIO(read()))


def _page(read: Callable[[], bytes], page: int, last: int) -> IO[bytes]:
    pages = _held(read)
    if page == last:
        _held.cache_clear()
    return io.BytesIO(pages.png(page))


def _members(file: PictureFile, stream: IO[bytes]) -> Gathered:
    archive = archives.open_archive(
        stream, file.content if isinstance(file.content, Path) else None
    )
    within = (*file.within, PurePath(file.name).name) if file.within else (file.name,)
    members = (
        PictureFile(
            f"{file.name}/{archives.path_of(entry)}",
            partial(_member, archive, entry),
            within + archives.path_of(entry).parts[:-1],
        )
        for entry in sorted(archive.infolist(), key=archives.path_of)
        if not entry.is_dir()
    )
    found = _gathered(members, in_archive=True)
    if not found.pictures:
        raise PictureError("The ZIP archive holds no pictures.")
    return found


def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    _require_size(entry.file_size)
    return archives.open_entry(archive, entry)
