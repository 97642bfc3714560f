"""A file that is written once, for several readers. It has no name, so no crash can leave it."""

import io
import tempfile
import threading
from pathlib import Path
from typing import IO, Any, cast

_HELD_IN_MEMORY = 64_000_000


class Spool(tempfile.SpooledTemporaryFile):
    """Small content stays in memory."""

    def __init__(self, folder: Path) -> None:
        super().__init__(_HELD_IN_MEMORY, dir=str(folder))
        self.lock = threading.Lock()

    def reader(self) -> IO[bytes]:
        """With a place of its own. It stays readable for as long as the spool is open."""
        return cast(IO[bytes], _Reader(self))


class _Reader(io.RawIOBase):
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._place = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        """An archive goes on reading its entries from it."""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with self._spool.lock:
            self._spool.seek(self._place)
            self._place = self._spool.seek(offset, whence)
        return self._place

    def readinto(self, buffer: Any) -> int:
        with self._spool.lock:
            self._spool.seek(self._place)
            count = self._spool.readinto(buffer)
        self._place += count
        return count

    def readall(self) -> bytes:
        with self._spool.lock:
            self._spool.seek(self._place)
            rest = self._spool.read()
        self._place += len(rest)
        return rest
