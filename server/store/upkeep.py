"""Statements about the file as a whole."""

import sqlite3
from pathlib import Path

from .database import Connection, Database, locked


def scrub(db: Database) -> None:
    """After an erasure, rewrite the file and empty the WAL. Writers wait meanwhile.

    `secure_delete` alone is not enough: when SQLite moves rows between pages, it leaves copies behind.
    """
    # A running backup would keep the WAL from being emptied.
    with locked(db.directory / "upkeep.lock"), db.exclusive() as connection:
        if not connection.execute("SELECT scrub_pending FROM server").fetchone()[0]:
            return
        connection.execute("VACUUM")
        busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:
            raise sqlite3.OperationalError("a reader kept the WAL from being emptied")
        connection.execute("UPDATE server SET scrub_pending = 0")


def copy_to(db: Database, path: Path) -> None:
    """A consistent copy, from a snapshot: writers do not wait. It holds no freed pages."""
    with locked(db.directory / "upkeep.lock"):
        connection = sqlite3.connect(f"{db.path.resolve().as_uri()}?mode=ro", uri=True, timeout=30)
        try:
            connection.execute("VACUUM INTO ?", (str(path),))
        finally:
            connection.close()


def faults(connection: Connection) -> list[str]:
    found = [line for (line,) in connection.execute("PRAGMA integrity_check") if line != "ok"]
    return found + [
        f"a row of {table} has no parent" for table, *_ in connection.execute("PRAGMA foreign_key_check")
    ]


def begin_epoch(connection: Connection, now: int) -> None:
    """After a restore. Pairing links may have been used since the backup, so none stays valid."""
    connection.execute("UPDATE server SET epoch = lower(hex(randomblob(8)))")
    connection.execute("UPDATE states SET cursor = max(cursor, ?), revision = revision + 1", (now,))
    connection.execute("DELETE FROM pairings")


def public_url(connection: Connection) -> str | None:
    return connection.execute("SELECT public_url FROM server").fetchone()[0]


def set_public_url(connection: Connection, url: str) -> None:
    connection.execute("UPDATE server SET public_url = ?", (url,))
