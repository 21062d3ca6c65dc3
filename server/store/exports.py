"""What exports need beside the current records: ranks, times of receipt and earlier versions."""

from typing import Any

from .database import Connection
from .records import DECODERS, LAST_SEQUENCE, SEQUENCE_BITS


def size(connection: Connection, person: int) -> int:
    """How many records a person has."""
    return connection.execute("SELECT count(*) FROM records WHERE person = ?", (person,)).fetchone()[0]


def received(connection: Connection, person: int, table: str) -> dict[str, int]:
    """By id, a time by which the current version had arrived: its sequence number is never behind the clock."""
    return dict(
        connection.execute(
            "SELECT id, key & ? FROM records WHERE person = ? AND tbl = ?", (LAST_SEQUENCE, person, table)
        )
    )


def replaced(connection: Connection, person: int, table: str) -> list[tuple[Any, int]]:
    """Each earlier version of a table's records and when it was put away, oldest first."""
    found = connection.execute(
        "SELECT CAST(body AS BLOB), kept_at FROM versions"
        " WHERE person = ? AND tbl = ? AND reason != 'as_sent' ORDER BY id",
        (person, table),
    )
    return [(DECODERS[table].decode(body), kept_at) for body, kept_at in found]


def odd_ranks(connection: Connection, person: int) -> list[tuple[str, str, int]]:
    """Table, id and rank of the records that do not merge in the order of their own `recorded_at`."""
    first = person << SEQUENCE_BITS
    return connection.execute(
        "SELECT tbl, id, rank FROM records WHERE key BETWEEN ? AND ? AND body IS NOT NULL"
        " AND rank != coalesce(json_extract(body, '$.recorded_at'), 0) ORDER BY tbl, id",
        (first, first + LAST_SEQUENCE),
    ).fetchall()
