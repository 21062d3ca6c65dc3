"""Model versions, their bundles, and which one is live."""

from typing import NamedTuple

from ...schema.errors import InputError
from .database import Connection

SIDE_BY_SIDE = "server/side-by-side.onnx"
"""Stored with a bundle's files, but no part of the bundle."""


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
    if version.startswith("simulated") and has_real_people(connection):
        raise InputError("That model was trained on simulated people, and this server has real ones.")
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
    """The bundle."""
    query = "SELECT name, content FROM model_files WHERE version = ? AND name != ?"
    return dict(connection.execute(query, (version, SIDE_BY_SIDE)))


def has_real_people(connection: Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM people WHERE NOT simulated LIMIT 1").fetchone())


def retire_simulated(connection: Connection) -> None:
    """Real people never get a model that simulated ones trained."""
    connection.execute(
        "UPDATE server SET model_version = (SELECT version FROM models WHERE version NOT LIKE 'simulated%'"
        " ORDER BY created_at DESC) WHERE model_version LIKE 'simulated%'"
    )
