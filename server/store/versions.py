"""History: every received version of a record that is not its current one."""

import hashlib
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import msgspec

from .database import Connection

Reason = Literal["overwritten", "deleted", "refused", "as_sent"]


class Kept(NamedTuple):
    table: str
    record_id: str
    body: bytes
    reason: Reason


class Version(msgspec.Struct):
    """`as_sent` is a record before a bad value or an unknown column was taken out of it."""

    version: int
    table: str
    record_id: str
    reason: Reason
    kept_at: int
    record: Any


def keep(connection: Connection, person: int, versions: Iterable[Kept], now: int) -> None:
    connection.executemany(
        "INSERT OR IGNORE INTO versions (person, tbl, record_id, digest, body, reason, kept_at)"
        " VALUES (?, ?, ?, ?, CAST(? AS TEXT), ?, ?)",
        (
            (person, table, id_, hashlib.sha256(body + reason.encode()).digest()[:12], body, reason, now)
            for table, id_, body, reason in versions
        ),
    )


def listed(
    connection: Connection,
    person: int,
    table: str | None = None,
    record_id: str | None = None,
    before: int | None = None,
    limit: int = -1,
) -> list[Version]:
    """Newest first. Reissued forecasts are listed only if their table is asked for."""
    found = connection.execute(
        "SELECT id, tbl, record_id, reason, kept_at, body FROM versions"
        " WHERE person = :person AND (tbl = :table OR :table IS NULL AND tbl != 'forecasts')"
        " AND (record_id = :record_id OR :record_id IS NULL) AND (id < :before OR :before IS NULL)"
        " ORDER BY id DESC LIMIT :limit",
        {"person": person, "table": table, "record_id": record_id, "before": before, "limit": limit},
    )
    return [Version(*columns, record=msgspec.Raw(body)) for *columns, body in found]


def one(connection: Connection, person: int, version: int) -> Kept | None:
    found = connection.execute(
        "SELECT tbl, record_id, CAST(body AS BLOB), reason FROM versions WHERE person = ? AND id = ?",
        (person, version),
    ).fetchone()
    return found and Kept(*found)
