"""Files that appear whole or not at all and that only their owner can read, and their digests."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def private_folder(folder: Path) -> Path:
    if not folder.is_dir():
        private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def whole_file(path: Path, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """A durable file is on the disk, under its name, when the block ends."""
    handle, name = tempfile.mkstemp(prefix=".unfinished-", dir=private_folder(path.parent))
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
    with whole_file(path, durable=durable) as file:
        file.write(data)
