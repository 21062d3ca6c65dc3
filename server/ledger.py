"""Erasures, revocations and a study's blinding, listed outside the database so that no restore undoes them.

A line holds a random id or a token's hash, and nothing about the person.
"""

import os
from pathlib import Path
from typing import Literal

from .store import people, tokens
from .store.database import Connection, open_private

FILE = "ledger.txt"


def record(directory: Path, action: Literal["erased", "revoked", "forecasts"], what: str) -> None:
    handle = open_private(directory / FILE, os.O_WRONLY | os.O_APPEND)
    try:
        # The leading newline keeps a line whole after a crash cut the one before it short.
        os.write(handle, f"\n{action} {what}".encode())
        os.fsync(handle)
    finally:
        os.close(handle)


def reapply(connection: Connection, path: Path) -> None:
    ordered = path.read_text(encoding="ascii").splitlines() if path.exists() else []
    lines = set(ordered)
    if not lines:
        return
    if blindings := [line for line in ordered if line in ("forecasts hidden", "forecasts shown")]:
        people.hide_forecasts(connection, blindings[-1] == "forecasts hidden")
    for person in people.everyone(connection):
        if f"erased {person.uid}" in lines:
            people.delete(connection, person.id)
    for token_hash in tokens.all_hashes(connection):
        if f"revoked {token_hash.hex()}" in lines:
            tokens.revoke(connection, token_hash)
