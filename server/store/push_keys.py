"""The server's credentials for push services."""

from typing import NamedTuple

from .database import Connection


class Bearer(NamedTuple):
    token: str
    issued_at: int
    renew_at: int


def get(connection: Connection, name: str) -> str | None:
    found = connection.execute("SELECT content FROM push_keys WHERE name = ?", (name,)).fetchone()
    return found and found[0]


def names(connection: Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM push_keys ORDER BY name")]


def add(connection: Connection, name: str, content: str) -> str:
    """Store a key unless there is one. Returns the one that stands."""
    connection.execute("INSERT OR IGNORE INTO push_keys (name, content) VALUES (?, ?)", (name, content))
    return get(connection, name) or content


def replace(connection: Connection, name: str, content: str) -> None:
    # The same key keeps its token: Apple refuses tokens that are renewed too often.
    if get(connection, name) != content:
        connection.execute("INSERT OR REPLACE INTO push_keys (name, content) VALUES (?, ?)", (name, content))


def bearer(connection: Connection, name: str) -> Bearer | None:
    found = connection.execute(
        "SELECT bearer, issued_at, renew_at FROM push_keys WHERE name = ? AND bearer IS NOT NULL", (name,)
    ).fetchone()
    return found and Bearer(*found)


def keep_bearer(connection: Connection, name: str, content: str, token: Bearer) -> None:
    """Store a token, unless the key that made it has been replaced meanwhile."""
    connection.execute(
        "UPDATE push_keys SET bearer = ?, issued_at = ?, renew_at = ? WHERE name = ? AND content = ?",
        (*token, name, content),
    )
