"""Files that appear whole or not at all and that only their owner can read, and their digests."""

import glob
import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import IO

_UNFINISHED = ".unfinished"


def sha256_of(path: Path) -> str:
    """The digest of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def private_folder(folder: Path) -> Path:
    """Make the folder, and any that are missing above it, for their owner alone."""
    missing = list(takewhile(lambda one: not one.is_dir(), (folder, *folder.parents)))
    for one in reversed(missing):
        one.mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def whole_file(path: Path, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """A durable file is on the disk, under its name, when the block ends.

    Until then it is NAME.*.unfinished, so what a crash leaves is in sight and can be traced.
    """
    handle, name = tempfile.mkstemp(_UNFINISHED, f"{path.name}.", private_folder(path.parent))
    try:
        with os.fdopen(handle, "w+b") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(handle)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    if durable and os.name == "posix":  # Windows cannot open a folder, and has no need to
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)


def write_whole(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Write these bytes through `whole_file`."""
    with whole_file(path, durable=durable) as file:
        file.write(data)


def unfinished_forms(path: Path) -> list[Path]:
    """What `whole_file` left of this file, if it was killed while writing it."""
    return list(path.parent.glob(f"{glob.escape(path.name)}.*{_UNFINISHED}"))
