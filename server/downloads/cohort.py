"""Everyone's data, in the order of their pseudonyms: that of enrolment could identify people."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import accumulate
from operator import attrgetter
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from ...export.person import PersonData
from ...export.tables.dictionary import Privacy
from ...export.tables.tidy import NAMES, Tables
from ..store import exports, ledger, people
from ..store.database import Database
from ..store.states import UnknownPerson
from .loading import load

# About this many records make a task, and a process is worth starting for this many tasks.
_TASK_RECORDS, _TASKS_EACH = 15_000, 8
_MAX_PROCESSES = 8


def members(db: Database) -> list[int]:
    return [person.id for person in sorted(db.read(people.everyone), key=attrgetter("uid"))]


def loaded(db: Database, ids: Iterable[int], now: int) -> Iterator[PersonData]:
    """A snapshot each: a long one would keep an erased person's bytes in the WAL."""
    for person in ids:
        with suppress(UnknownPerson):
            yield db.read(load, person, now)


def tables(
    db: Database, ids: list[int], reveal: Iterable[Privacy], now: int
) -> Generator[tuple[int, dict[str, bytes]], None, None]:
    """The tidy tables in pieces, heads first, each with the number of people done by then."""
    layout = Tables([], cohort=True, reveal=reveal, key=f"factors {db.read(ledger.secret)}".encode())
    yield 0, {name: layout.head(name).encode() for name in NAMES}

    tasks, size = [], _TASK_RECORDS
    for person in ids:
        if size >= _TASK_RECORDS:
            tasks.append([])
            size = 0
        tasks[-1].append(person)
        size += db.read(exports.size, person) + 100
    processes = min(os.cpu_count() or 1, _MAX_PROCESSES, len(tasks) // _TASKS_EACH)
    pool = Parallel(max(processes, 1), return_as="generator", batch_size=1)  # pyright: ignore[reportArgumentType]
    pieces: Any = pool(delayed(_rows)(db.directory, layout, now, task) for task in tasks)
    yield from zip(accumulate(map(len, tasks)), pieces, strict=True)


def _rows(directory: Path, layout: Tables, now: int, ids: list[int]) -> dict[str, bytes]:
    with closing(Database(directory)) as db:
        parts = [layout.rows(person, NAMES) for person in loaded(db, ids, now)]
    return {name: "".join(part[name] for part in parts).encode() for name in NAMES}
