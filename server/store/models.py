"""Model versions, their bundles, and which one is live."""

from typing import NamedTuple

from .database import Connection


class Stored(NamedTuple):
    version: str
    parameters: str
    created_at: int
    replaced: str | None
    live: bool


_SELECT = "SELECT version, parameters, created_at, replaced, version IS model_version FROM models, server"


def listed(connection: Connection) -> list[Stored]:
    return [Stored(*found) for found in connection.execute(f"{_SELECT} ORDER BY created_at")]


def live(connection: Connection) -> Stored | None:
    found = connection.execute(f"{_SELECT} WHERE version = model_version").fetchone()
    return found and Stored(*found)


def get(connection: Connection, version: str) -> Stored | None:
    found = connection.execute(f"{_SELECT} WHERE version = ?", (version,)).fetchone()
    return found and Stored(*found)


def publish(
    connection: Connection,
    version: str,
    parameters: str,
    files: dict[str, bytes],
    replaced: str | None,
    now: int,
) -> None:
    connection.execute(
        "INSERT OR IGNORE INTO models VALUES (?, ?, ?, ?)", (version, parameters, now, replaced)
    )
    connection.executemany(
        "INSERT OR IGNORE INTO model_files VALUES (?, ?, ?)", [(version, *file) for file in files.items()]
    )
    connection.execute("UPDATE server SET model_version = ?", (version,))


def file(connection: Connection, version: str, name: str) -> bytes | None:
    found = connection.execute(
        "SELECT content FROM model_files WHERE version = ? AND name = ?", (version, name)
    ).fetchone()
    return found and found[0]


def files(connection: Connection, version: str) -> dict[str, bytes]:
    return dict(connection.execute("SELECT name, content FROM model_files WHERE version = ?", (version,)))
