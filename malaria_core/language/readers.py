"""Who is reading: a language and a time zone, which belong to one thread or task."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import tzinfo
from typing import NamedTuple

ENGLISH = "en"
LANGUAGES = {ENGLISH: "English", "fr": "Français"}
"""Each under the name that it gives itself."""


class Reader(NamedTuple):
    """Without a zone, times are this machine's."""

    language: str = ENGLISH
    zone: tzinfo | None = None


_named: ContextVar[Reader | None] = ContextVar("reader", default=None)
_find: Callable[[], Reader] = Reader


def find_reader_with(find: Callable[[], Reader]) -> None:
    """For Streamlit, which runs callbacks and fragments in threads that no `speaking` encloses."""
    global _find
    _find = find


def reader() -> Reader:
    """Whom this thread is writing for."""
    return _named.get() or _find()


@contextmanager
def speaking(language: str, zone: tzinfo | None = None) -> Iterator[None]:
    """Write for this reader inside the block."""
    before = _named.set(Reader(language, zone))
    try:
        yield
    finally:
        _named.reset(before)


def preferred_language(accept_language: str) -> str:
    """The first of ours in a browser's Accept-Language, which lists the most wanted first."""
    wanted = (one.split(";")[0].split("-")[0].strip().lower() for one in accept_language.split(","))
    return next((language for language in wanted if language in LANGUAGES), ENGLISH)
