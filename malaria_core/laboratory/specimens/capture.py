"""A camera that is paired with one specimen for a short while, and can only add pictures to it."""

import hashlib
import secrets
import threading
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import cv2

from malaria_core.errors import PictureError, RuleError
from malaria_core.files import PictureFile
from malaria_core.imaging.decode import decode
from malaria_core.imaging.glimpses import FOCUS_PX, Glimpse, Ground
from malaria_core.imaging.parts import Part, is_jpeg, marked
from malaria_core.imaging.sweep import LEAST_NEW_AT_REST
from malaria_core.laboratory.specimens.intake import has_picture, submit
from malaria_core.laboratory.specimens.revisions import Seen, of_same_patient
from malaria_core.language import phrase
from malaria_core.store.database import Store
from malaria_core.store.tables import now
from malaria_core.unfolding import frame_name

NOT_VALID = phrase(
    "This code has ended, or is for another specimen. Open a new one on the Analyse page."
)
UNUSED_MINUTES = 10
_LONGEST = timedelta(hours=1)
_BETWEEN_FRAMES = timedelta(seconds=5)


class TokenError(RuleError):
    """A camera's token is unknown, has expired, or is for another specimen."""


@dataclass(eq=False)
class Pairing:
    """One user's leave for a camera to add pictures to the specimen that they saw."""

    user: str
    sign_in: str
    """The token of the sign-in that made it, with which it ends."""
    seen: Seen
    film: str | None = None
    token: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    made_at: datetime = field(default_factory=now)
    used_at: datetime | None = None
    is_replaced: bool = False
    """Its user has gone on to another specimen. Only the frames already taken are still wanted."""
    is_stopped: bool = False
    _received: set[str] = field(default_factory=set)
    _ground: Ground = field(default_factory=Ground)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def name(self) -> str:
        """What its frames are called, in place of a video's file."""
        return f"camera {self.made_at:%Y-%m-%d %H.%M.%S} UTC"

    @property
    def is_valid(self) -> bool:
        """Whether it has neither been stopped nor expired."""
        unused_until = (self.used_at or self.made_at) + timedelta(minutes=UNUSED_MINUTES)
        return not self.is_stopped and now() < min(unused_until, self.made_at + _LONGEST)

    @property
    def is_sweeping(self) -> bool:
        """Whether frames are coming in."""
        return self.used_at is not None and now() - self.used_at < _BETWEEN_FRAMES

    def has_received(self, digest: str) -> bool:
        """By the SHA-256 of a frame as it was sent. It waits for one that is being stored."""
        with self._lock:
            return digest in self._received

    def add(self, store: Store, frame: bytes) -> bool:
        """Store a JPEG for analysis, unless its ground was seen. Returns whether it was new."""
        if not is_jpeg(frame):
            raise PictureError("A camera's frame must be a JPEG.")
        pixels = decode(frame, enough_pixels=2 * FOCUS_PX**2).pixels
        view = Glimpse.of(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
        data = marked(frame, Part())
        with self._lock:
            with store.read() as session:
                specimen = of_same_patient(session, self.seen)
                is_known = has_picture(session, hashlib.sha256(data).hexdigest(), specimen.id)
            is_new = not is_known and self._ground.is_new(view, LEAST_NEW_AT_REST)
            if is_new:
                name = frame_name(self.name, (now() - self.made_at).total_seconds())
                submit(store, self.user, self.seen, [PictureFile(name, data)], self.film)
                self._ground.add(view)
            self._received.add(hashlib.sha256(frame).hexdigest())
            self.used_at = now()
        return is_new


class Pairings:
    """Those of one running server. None is written to the disk, so none outlives it."""

    def __init__(self) -> None:
        self._all: list[Pairing] = []
        self._lock = threading.Lock()

    def valid(self) -> list[Pairing]:
        """The oldest first."""
        with self._lock:
            self._all = [pairing for pairing in self._all if pairing.is_valid]
            return list(self._all)

    def open(self, user: str, sign_in: str, seen: Seen) -> Pairing:
        """A user sweeps one slide at a time, so any camera that they paired before stops."""
        for earlier in self.valid():
            earlier.is_replaced |= earlier.user == user
        pairing = Pairing(user, sign_in, seen)
        with self._lock:
            self._all.append(pairing)
        return pairing

    def find(self, token: str, specimen_id: int) -> Pairing:
        """Raises TokenError unless the token is valid for this specimen."""
        for pairing in self.valid():
            is_same = secrets.compare_digest(pairing.token.encode(), token.encode())
            if is_same and pairing.seen.specimen_id == specimen_id:
                return pairing
        raise TokenError(NOT_VALID)
