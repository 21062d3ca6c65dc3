"""The tidy tables as one SQLite file. It is filled from their CSV, so both hold and withhold the same."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sqlite_utils import Database

from .dictionary import DICTIONARY_COLUMNS, FLAG, TABLES
from .tidy import DICTIONARY

_TYPES = {FLAG: int, "integer": int, "number": float}
# Any other table may hold two rows that are alike, so its rows are numbered in a column `id`.
_KEYS = {
    "people": "person",
    "days": ("person", "date"),
    "attacks": ("person", "start_date"),
}
_VIEWS = {
    "days_by_month": """
        SELECT person, substr(date, 1, 7) AS month, count(*) AS days, sum(logged) AS logged_days,
            sum(scored) AS scored_days, sum(attack) AS attack_days, sum(headache_day) AS headache_days,
            sum(acute_day) AS acute_days
        FROM days GROUP BY person, month""",
    "attacks_by_month": """
        SELECT person, substr(start_date, 1, 7) AS month, count(*) AS attacks, max(pain) AS worst_pain
        FROM attacks GROUP BY person, month""",
    "doses_by_month": """
        SELECT person, substr(date, 1, 7) AS month, drug_class, count(*) AS doses, count(DISTINCT date) AS days
        FROM doses GROUP BY person, month, drug_class""",
}


def write_sqlite(path: Path, pieces: Iterable[Mapping[str, bytes]]) -> None:
    """Fill an empty file from pieces of CSV by table. The first has the heads and the dictionary."""
    with Database(path, execute_plugins=False) as db:
        db.execute("PRAGMA journal_mode = OFF")
        types: dict[str, dict[str, type]] = {}
        with db.atomic():
            for piece in pieces:
                heads = int(not types)
                types = types or _create(db, piece[DICTIONARY])
                for table, columns in types.items():
                    _insert(db, table, columns, list(_rows(piece[table]))[heads:])


def _rows(content: bytes) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(content.decode(), newline=""))


def _real(cell: str) -> str:
    """`spreadsheet.text_cell` put one apostrophe before what could be a formula."""
    return cell.removeprefix("'")


def _create(db: Database, dictionary: bytes) -> dict[str, dict[str, type]]:
    """Make what the dictionary lists. Returns the types of each table's columns."""
    listed = [list(map(_real, row)) for row in _rows(dictionary) if row[0] in TABLES]
    db.table(DICTIONARY).insert_all([DICTIONARY_COLUMNS, *listed], pk=("table", "column"))
    types: dict[str, dict[str, type]] = {}
    for table, column, kind, _ in listed:
        if column:
            types.setdefault(table, {})[column] = _TYPES.get(kind, str)
    for table, columns in types.items():
        links = [] if table == "people" else [("person", "people", "person")]
        numbered = {} if table in _KEYS else {"id": int}
        db.create_table(table, numbered | columns, pk=_KEYS.get(table, "id"), foreign_keys=links)
        if numbered:
            db.table(table).create_index(["person"])
    for name, query in _VIEWS.items():
        db.create_view(name, query)
    return types


def _insert(db: Database, table: str, kinds: dict[str, type], rows: list[list[str]]) -> None:
    """Each distinct cell is converted once. Python binds None slowly, so SQL makes NULL of the empty ones."""
    if not rows:
        return
    places, columns = [] if table in _KEYS else ["NULL"], []
    for kind, cells in zip(kinds.values(), zip(*rows, strict=True), strict=True):
        values = {cell: kind(_real(cell)) for cell in set(cells) if cell}
        places.append("nullif(?, '')" if values else "NULL")
        if values:
            columns.append(map((values | {"": ""}).__getitem__, cells))
    db.conn.executemany(f"INSERT INTO {table} VALUES ({', '.join(places)})", zip(*columns, strict=True))
