"""Statements about the file as a whole."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from .database import Connection, Database

STAGING = "restoring-"
"""How the folder begins in which a restore prepares its database."""

ERASED, REWRITTEN = 1, 2
"""Values of `scrub_pending`."""


def scrub(db: Database, patience: float = 0) -> bool:
    """After an erasure, rewrite the file and empty the WAL. Writers wait for the rewriting only.

    False if a long reader, such as a backup, still held the old pages after `patience` seconds: call again.
    `secure_delete` alone is not enough: when SQLite moves rows between pages, it leaves copies behind.
    """
    deadline = time.monotonic() + patience
    while db.read(_scrub_pending):
        with db.exclusive() as connection:
            if _scrub_pending(connection) == ERASED:
                # A killed restore leaves a copy of everyone.
                for staged in db.directory.glob(f"{STAGING}*"):
                    shutil.rmtree(staged)
                connection.execute("VACUUM")
                connection.execute("UPDATE server SET scrub_pending = ?", (REWRITTEN,))
            if _empty_wal(connection):
                connection.execute("UPDATE server SET scrub_pending = 0")
                return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.2)
    return True


def _scrub_pending(connection: Connection) -> int:
    return connection.execute("SELECT scrub_pending FROM server").fetchone()[0]


def _empty_wal(connection: Connection) -> bool:
    (usual,) = connection.execute("PRAGMA busy_timeout").fetchone()
    connection.execute("PRAGMA busy_timeout = 50")
    try:
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        connection.execute(f"PRAGMA busy_timeout = {usual}")


def copy_to(db: Database, path: Path) -> None:
    """A consistent copy, from a snapshot: writers do not wait. It holds no freed pages."""
    with closing(
        sqlite3.connect(f"{db.path.resolve().as_uri()}?mode=ro", uri=True, timeout=30)
    ) as connection:
        connection.execute("VACUUM INTO ?", (str(path),))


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
