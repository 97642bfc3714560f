"""The hash chain over the logs. Stores hold this format: extend it only.

A link's hash covers the link before it, its entry's kept columns, and a salted hash of the entry's
free text. Erasure blanks the text and drops the salt, which leaves that hash as it was and useless
for guessing the text.

Each link names the version in VERSIONS by which it was made. To add a column to a log, add a
version that lists it, and leave the earlier versions as they are.
"""

import hashlib
import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, RowMapping, func, insert, select, update

from malaria_core.language import phrase
from malaria_core.store.tables import Link, Row


class Columns(NamedTuple):
    """The columns of a log that its links cover."""

    kept: tuple[str, ...]
    """These outlast an erasure."""
    blanks: dict[str, Any]
    """The columns of free text, and what erasure sets each to."""


VERSIONS = {
    1: {
        "decisions": Columns(
            (
                "id", "at", "user", "specimen_id", "cell_id", "revision", "model", "model_label",
                "p_parasitized", "verdict", "how", "action", "undoes_id",
            ),
            {"note": ""},
        ),
        "events": Columns(
            ("id", "at", "user", "specimen_id", "action"), {"reason": "", "detail": {}}
        ),
        "reports": Columns(("id", "specimen_id", "version"), {"content": {}, "pdf": b""}),
    },
}  # fmt: skip
LOGS = ("decisions", "events", "reports")
_TABLES = Row.metadata.tables
_ERASED = "patient erased"
"""The event whose `links` may be blank."""
_PAGE = 2000


def _digest(*values: Any) -> str:
    def as_text(value: datetime | bytes) -> str:
        return value.isoformat() if isinstance(value, datetime) else value.hex()

    return hashlib.sha256(json.dumps(values, default=as_text, sort_keys=True).encode()).hexdigest()


def _read(connection: Connection, log: str, ids: Sequence[int]) -> dict[int, RowMapping]:
    query = select(_TABLES[log]).where(_TABLES[log].c.id.in_(ids))
    return {entry["id"]: entry for entry in connection.execute(query).mappings()}


def _text_hash(salt: str, columns: Columns, entry: RowMapping) -> str:
    return _digest(salt, *(entry[name] for name in columns.blanks))


def _link_hash(previous: str, log: str, columns: Columns, entry: RowMapping, text_hash: str) -> str:
    return _digest(previous, log, *(entry[name] for name in columns.kept), text_hash)


def head(connection: Connection) -> str:
    """The latest link's hash, which vouches for every entry before it."""
    return connection.scalar(select(Link.hash).order_by(Link.id.desc()).limit(1)) or ""


def seal(connection: Connection, log: str, ids: Iterable[int]) -> None:
    """Chain new entries, in the transaction that wrote them."""
    version = max(VERSIONS)
    columns = VERSIONS[version][log]
    ordered = sorted(ids)
    previous = head(connection)
    for start in range(0, len(ordered), _PAGE):
        entries = _read(connection, log, ordered[start : start + _PAGE])
        links = []
        for entry_id, entry in sorted(entries.items()):
            salt = secrets.token_hex(16)
            text_hash = _text_hash(salt, columns, entry)
            previous = _link_hash(previous, log, columns, entry, text_hash)
            links.append(
                {"entry_id": entry_id, "salt": salt, "text_hash": text_hash, "hash": previous}
            )
        connection.execute(insert(Link).values(log=log, version=version), links)


def blank(connection: Connection, log: str, ids: Iterable[int]) -> list[int]:
    """Erase these entries' text. Returns their links, which the erasure's event must then list."""
    table = _TABLES[log]
    blanks = VERSIONS[max(VERSIONS)][log].blanks
    links: list[int] = []
    for entry_id in ids:
        salted = (Link.log == log) & (Link.entry_id == entry_id) & Link.salt.is_not(None)
        links += connection.scalars(update(Link).where(salted).values(salt=None).returning(Link.id))
        connection.execute(update(table).where(table.c.id == entry_id).values(blanks))
    return links


def _links(connection: Connection) -> Iterator[tuple[Any, RowMapping | None]]:
    """Each link in order, with its entry if that still exists."""
    following = select(Link.__table__).order_by(Link.id).limit(_PAGE)
    last_id = 0
    while links := connection.execute(following.where(Link.id > last_id)).all():
        entries = {
            log: _read(connection, log, [link.entry_id for link in links if link.log == log])
            for log in LOGS
        }
        yield from ((link, entries.get(link.log, {}).get(link.entry_id)) for link in links)
        last_id = links[-1].id


def faults(connection: Connection) -> Iterator[str]:
    """A sentence for each entry that is not as it was chained."""
    previous = ""
    blanked: dict[int, str] = {}
    may_be_blank: set[int] = set()
    for link, entry in _links(connection):
        name = phrase(f"Entry {link.entry_id} of {link.log}")
        columns = VERSIONS.get(link.version, {}).get(link.log)
        if entry is None:
            yield phrase(f"{name} is missing.")
        elif columns is None:
            yield phrase(f"{name} has a link of an unknown version.")
        elif _link_hash(previous, link.log, columns, entry, link.text_hash) != link.hash:
            yield phrase(f"{name} was changed, or the one before it was removed.")
        elif link.salt is None and columns.blanks.items() <= entry.items():
            blanked[link.id] = name
        elif _text_hash(link.salt, columns, entry) != link.text_hash:
            yield phrase(f"{name} has had its text changed.")
        elif link.log == "events" and entry["action"] == _ERASED:
            may_be_blank.update(entry["detail"]["links"])
        previous = link.hash
    for link_id in sorted(blanked.keys() - may_be_blank):
        yield phrase(f"{blanked[link_id]} was blanked, but no erasure is logged.")
    for log in LOGS:
        ids = _TABLES[log].c.id
        chained = select(Link.id).where(Link.log == log, Link.entry_id == ids).exists()
        if stray := connection.scalar(select(func.count(ids)).where(~chained)):
            yield phrase(f"{stray} entries of {log} were added outside the chain.")
