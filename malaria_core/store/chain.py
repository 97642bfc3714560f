"""The hash chain over the logs. Stores hold this format: extend it only.

A link's hash covers the link before it, its entry's lasting columns, and a salted hash of the
entry's free text. Erasure blanks the text and drops the salt, which leaves that hash as it was
and useless for guessing the text.
"""

import hashlib
import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, RowMapping, Select, func, insert, select, update

from malaria_core.store.tables import Link, Row

LASTING = {
    "decisions": (
        "id", "at", "user", "specimen_id", "cell_id", "revision", "model", "model_label",
        "p_parasitized", "verdict", "how", "action", "undoes_id",
    ),
    "events": ("id", "at", "user", "specimen_id", "action"),
    "reports": ("id", "specimen_id", "version"),
}  # fmt: skip
BLANKS: dict[str, dict[str, Any]] = {
    "decisions": {"note": ""},
    "events": {"reason": "", "detail": {}},
    "reports": {"content": {}, "pdf": b""},
}
ERASED = "patient erased"
"""The event whose `links` may be blank."""
_PAGE = 2000


def _digest(*values: Any) -> str:
    def as_text(value: datetime | bytes) -> str:
        return value.isoformat() if isinstance(value, datetime) else value.hex()

    return hashlib.sha256(json.dumps(values, default=as_text, sort_keys=True).encode()).hexdigest()


def _entries(log: str) -> Select:
    columns = Row.metadata.tables[log].c
    return select(*(columns[name] for name in (*LASTING[log], *BLANKS[log])))


def _read(connection: Connection, log: str, ids: Sequence[int]) -> dict[int, RowMapping]:
    query = _entries(log).where(Row.metadata.tables[log].c.id.in_(ids))
    return {entry["id"]: entry for entry in connection.execute(query).mappings()}


def _text_hash(salt: str, log: str, entry: RowMapping) -> str:
    return _digest(salt, *(entry[name] for name in BLANKS[log]))


def _link_hash(previous: str, log: str, entry: RowMapping, text_hash: str) -> str:
    return _digest(previous, log, *(entry[name] for name in LASTING[log]), text_hash)


def head(connection: Connection) -> str:
    """The latest link's hash, which vouches for every entry before it."""
    return connection.scalar(select(Link.hash).order_by(Link.id.desc()).limit(1)) or ""


def seal(connection: Connection, log: str, ids: Iterable[int]) -> None:
    """Chain new entries, in the transaction that wrote them."""
    ordered, previous = sorted(ids), head(connection)
    for start in range(0, len(ordered), _PAGE):
        links = []
        for entry_id, entry in sorted(
            _read(connection, log, ordered[start : start + _PAGE]).items()
        ):
            salt = secrets.token_hex(16)
            text_hash = _text_hash(salt, log, entry)
            previous = _link_hash(previous, log, entry, text_hash)
            links.append(
                dict(log=log, entry_id=entry_id, salt=salt, text_hash=text_hash, hash=previous)  # noqa: C408
            )
        connection.execute(insert(Link), links)


def blank(connection: Connection, log: str, ids: Select) -> list[int]:
    """Erase these entries' text. Returns their links, which an ERASED event must then list."""
    chosen = (Link.log == log) & Link.entry_id.in_(ids) & Link.salt.is_not(None)
    links = connection.execute(select(Link.id, Link.entry_id).where(chosen)).all()
    table = Row.metadata.tables[log]
    for link_id, entry_id in links:
        connection.execute(update(Link).where(Link.id == link_id).values(salt=None))
        connection.execute(update(table).where(table.c.id == entry_id).values(BLANKS[log]))
    return [link_id for link_id, _ in links]


def faults(connection: Connection) -> Iterator[str]:
    previous, last, blanked, may_be_blank = "", 0, {}, set()
    following = select(Link.__table__).order_by(Link.id).limit(_PAGE)
    while links := connection.execute(following.where(Link.id > last)).all():
        entries = {
            log: _read(connection, log, [link.entry_id for link in links if link.log == log])
            for log in LASTING
        }
        for link in links:
            name = f"Entry {link.entry_id} of {link.log}"
            if (entry := entries.get(link.log, {}).get(link.entry_id)) is None:
                yield f"{name} is missing."
            elif _link_hash(previous, link.log, entry, link.text_hash) != link.hash:
                yield f"{name} was changed, or the one before it was removed."
            elif link.salt is None and BLANKS[link.log].items() <= entry.items():
                blanked[link.id] = name
            elif _text_hash(link.salt, link.log, entry) != link.text_hash:
                yield f"{name} has had its text changed."
            elif link.log == "events" and entry["action"] == ERASED:
                may_be_blank.update(entry["detail"]["links"])
            previous, last = link.hash, link.id
    for link_id in sorted(blanked.keys() - may_be_blank):
        yield f"{blanked[link_id]} was blanked, but no erasure is logged."
    for log in LASTING:
        ids = Row.metadata.tables[log].c.id
        chained = select(Link.id).where(Link.log == log, Link.entry_id == ids).exists()
        if stray := connection.scalar(select(func.count(ids)).where(~chained)):
            yield f"{stray} entries of {log} were added outside the chain."
