"""Stored data as the files that leave: the lossless archive, tables, FHIR and the report."""

import datetime
import io
import zipfile
from collections.abc import Iterator
from operator import attrgetter
from typing import IO, Annotated, Any

from msgspec import Meta, Struct

from ..export import fhir
from ..export.person import PersonData
from ..export.tables import NAMES, Tables
from ..models.track_record import reported_at, track_record
from ..schema.days import day_number, local_day
from ..schema.records import Entry, Episode
from .archive import archive
from .diaries import BEFORE_ALL, assemble, layout_of
from .exporting_triggers import answers
from .store import exports, people, records
from .store.database import Connection, Database
from .store.states import UnknownPerson

ARCHIVE, FHIR, ZIP, REPORT, TRIGGERS = "diary.json", "fhir.json", "tables.zip", "report.html", "triggers.json"
TRACK_RECORD = "track-record.json"


class Period(Struct):
    """What a report covers."""

    months: Annotated[int, Meta(ge=1, le=12, description="Calendar months")] = 12
    until: Annotated[datetime.date | None, Meta(description="By default, the diary's last day")] = None


def _live(rows: list[records.Row]) -> list[Any]:
    return [row.record for row in rows if not getattr(row.record, "deleted", None)]


def load(connection: Connection, person: int, blinded: bool = False) -> PersonData:
    """If `blinded`, forecasts are not even read."""
    who, profile = people.get(connection, person), people.profile(connection, person)
    factors = records.of_table(connection, person, "factors")
    rows = sorted(records.diary_after(connection, person, BEFORE_ALL), key=attrgetter("rank", "id"))

    versions: list[tuple[Entry | Episode, int]] = []
    current = {}
    for table in ("entries", "episodes"):
        current[table] = _live([row for row in rows if row.table == table])
        received = exports.received(connection, person, table)
        versions += [(record, received[record.id]) for record in current[table]]
        versions += exports.replaced(connection, person, table)
    # An entry that came from a file has no such time, even after an edit.
    first_recorded: dict[str, int] = {}
    for record, received_at in versions:
        if isinstance(record, Entry):
            written = min(record.recorded_at or 0, received_at)
            first_recorded[record.id] = min(written, first_recorded.get(record.id, written))

    forecasts = []
    if not blinded:
        forecasts = [record for record, _ in exports.replaced(connection, person, "forecasts")]
        forecasts += _live(records.of_table(connection, person, "forecasts"))
    return PersonData(
        diary=assemble(rows, layout_of(profile, factors), person=who.name),
        uid=who.uid,
        simulated=bool(who.simulated),
        timezone=profile.timezone,
        train_consent=profile.train_consent,
        joined=local_day(who.created_at / 1000, profile.timezone),
        entries=current["entries"],
        episodes=current["episodes"],
        doses=_live(records.of_table(connection, person, "doses")),
        factors=_live(factors),
        first_recorded={id_: written for id_, written in first_recorded.items() if written},
        forecasts=sorted(forecasts, key=attrgetter("issued_at")),
        reported=reported_at(versions) if forecasts else {},
        blinded=blinded,
    )


def cohort(db: Database) -> Iterator[PersonData]:
    """Everyone, one at a time. The order is the pseudonyms', since that of enrolment could identify people."""
    for person in sorted(db.read(people.everyone), key=attrgetter("uid")):
        # A snapshot each: a long one would keep an erased person's bytes in the WAL.
        try:
            yield db.read(load, person.id)
        except UnknownPerson:
            continue


def _tables(person: PersonData, names: list[str]) -> dict[str, bytes]:
    files = {name: io.StringIO(newline="") for name in names}
    tables = Tables(files, cohort=False)
    tables.add(person)
    tables.finish()
    return {name: file.getvalue().encode() for name, file in files.items()}


def write(
    connection: Connection,
    person: int,
    name: str,
    now: int,
    out: IO[bytes],
    period: Period,
    blinded: bool | None = None,
) -> None:
    """Write one of the files named above, or `TABLE.csv`. By default it is what the person may have."""
    if blinded is None:
        blinded = people.forecasts_hidden(connection)
    if name == ARCHIVE:
        out.write(records.encode(archive(connection, person, not blinded)))
    else:
        _write_data(load(connection, person, blinded), name, now, out, period)


def _write_data(data: PersonData, name: str, now: int, out: IO[bytes], period: Period) -> None:
    if name == FHIR:
        # Not `writelines`, during which a spooled file stays in memory.
        for piece in fhir.bundle(data, now):
            out.write(piece)
    elif name == TRACK_RECORD:
        out.write(records.encode(track_record(data.diary, data.forecasts, data.reported)))
    elif name == TRIGGERS:
        from ..models.triggers import find_triggers

        out.write(records.encode(answers(data.diary, [] if data.blinded else find_triggers(data.diary))))
    elif name == REPORT:
        from ..export.report import report

        today, until = local_day(now / 1000, data.timezone), period.until and day_number(period.until)
        out.write(report(data, today, period.months, until).encode())
    elif name == ZIP:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
            for table, content in _tables(data, table_names(data.blinded)).items():
                zipped.writestr(f"{table}.csv", content)
    else:
        out.writelines(_tables(data, [name.removesuffix(".csv")]).values())


def table_names(blinded: bool) -> list[str]:
    return [name for name in NAMES if not (blinded and name == "forecasts")]
