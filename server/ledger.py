"""Erasures and revocations, listed outside the database so that restoring a backup cannot undo them.

A line holds a random id or a token's hash, and nothing about the person.
"""

import os
from pathlib import Path
from typing import Literal

from .store import people, tokens
from .store.database import Connection, open_private

FILE = "ledger.txt"


def record(directory: Path, action: Literal["erased", "revoked"], what: str) -> None:
    handle = open_private(directory / FILE, os.O_WRONLY | os.O_APPEND)
    try:
        # The leading newline keeps a line whole after a crash cut the one before it short.
        os.write(handle, f"\n{action} {what}".encode())
        os.fsync(handle)
    finally:
        os.close(handle)


def reapply(connection: Connection, path: Path) -> None:
    lines = set(path.read_text(encoding="ascii").splitlines()) if path.exists() else set()
    if not lines:
        return
    for person in people.everyone(connection):
        if f"erased {person.uid}" in lines:
            people.delete(connection, person.id)
    for token_hash in tokens.all_hashes(connection):
        if f"revoked {token_hash.hex()}" in lines:
            tokens.revoke(connection, token_hash)
