"""Records in bulk, from a file."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from . import states, versions
from .database import Connection
from .records import SEQUENCE_BITS
from .versions import Kept

IMPORTED = -1
"""The rank of a record as an import wrote it. Whatever a phone wrote ranks above it, and so wins a merge."""

Stored = dict[str, tuple[int, str | None]]
"""Rank and body by id. A tombstone has no body."""


class Writes(NamedTuple):
    table: str
    ids: Sequence[str]
    days: Sequence[int | None]
    bodies: Sequence[str]


def standing(connection: Connection, person: int) -> tuple[int, int]:
    """A person's revision and cursor."""
    found = connection.execute("SELECT revision, cursor FROM states WHERE person = ?", (person,)).fetchone()
    if found is None:
        raise states.UnknownPerson
    return found


def imported(connection: Connection, person: int, table: str) -> Stored:
    """The records whose ids an import gave, whoever wrote them last."""
    found = connection.execute(
        "SELECT id, rank, body FROM records WHERE person = ? AND tbl = ? AND id > 'i-' AND id < 'i.'",
        (person, table),
    )
    return {id_: (rank, body) for id_, rank, body in found}


def withdrew_consent(connection: Connection, person: int) -> bool:
    """Whether a person who does not agree to training once did."""
    found = connection.execute(
        "SELECT 1 FROM versions WHERE person = ? AND tbl = 'profile' AND reason = 'overwritten'"
        " AND json_extract(body, '$.train_consent')",
        (person,),
    )
    return found.fetchone() is not None


_BATCHES = (256, 16, 1)


@cache
def _insert(count: int) -> str:
    # The first three parameters serve every row: binding is most of what Python adds to an insert.
    rows = (
        f"(?1 + {row}, ?2, ?3, ?{3 * row + 4}, ?{3 * row + 5}, {IMPORTED}, ?{3 * row + 6})"
        for row in range(count)
    )
    return f"INSERT OR REPLACE INTO records (key, person, tbl, id, day, rank, body) VALUES {', '.join(rows)}"


def put(
    connection: Connection, person: int, writes: Sequence[Writes], kept: Sequence[Kept], now: int
) -> None:
    """Make `writes` current under new sequence numbers, so that phones pull them, and keep `kept`."""
    sequence = max(standing(connection, person)[1] + 1, now)
    for table, ids, days, bodies in writes:
        flat: list[Any] = [None] * (3 * len(ids))
        flat[0::3], flat[1::3], flat[2::3] = ids, days, bodies
        done = 0
        for count in _BATCHES:
            while len(ids) - done >= count:
                key = (person << SEQUENCE_BITS) + sequence + done
                values = flat[3 * done : 3 * (done + count)]
                connection.execute(_insert(count), [key, person, table, *values])
                done += count
        sequence += done
    versions.keep(connection, person, kept, now)
    states.invalidate(connection, person, sequence - 1)
