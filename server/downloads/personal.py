"""Stored data as the files that leave: the lossless archive, tables, FHIR and the report."""

import datetime
import zipfile
from typing import IO, Annotated

from msgspec import Meta, Struct

from ...export import fhir
from ...export.person import PersonData
from ...export.reports.figures import figures
from ...export.tables.tidy import Tables, table_names
from ...models.forecast.track_record import track_record
from ...schema.days import day_number, local_day
from ..lanes import Lane
from ..store import people, records, states
from ..store.database import Connection
from ..store.room import UNLIMITED, Room
from ..store.states import Standing
from .archive import archive
from .loading import load
from .triggers import answers

ARCHIVE, FHIR, ZIP, REPORT, TRIGGERS = "diary.json", "fhir.json", "tables.zip", "report.html", "triggers.json"
TRACK_RECORD, FIGURES = "track-record.json", "report.json"


class Period(Struct):
    """What a report covers."""

    months: (
        Annotated[int, Meta(ge=1, le=12, description="Calendar months: 12, or all since `since`")] | None
    ) = None
    until: Annotated[datetime.date | None, Meta(description="By default, the diary's last day")] = None
    since: Annotated[datetime.date | None, Meta(description="The first day, such as a visit's")] = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise ValueError("`since` is after `until`")


def _days(period: Period) -> tuple[int | None, int | None, int | None]:
    return period.months, period.until and day_number(period.until), period.since and day_number(period.since)


def own_tables(person: PersonData, names: list[str]) -> dict[str, bytes]:
    tables = Tables.of(person)
    return {name: (tables.head(name) + rows).encode() for name, rows in tables.rows(person, names).items()}


def write(
    connection: Connection,
    person: int,
    name: str,
    now: int,
    out: IO[bytes],
    period: Period,
    blinded: bool | None = None,
    room: Room = UNLIMITED,
) -> None:
    """Write one of the files named above, or `TABLE.csv`. By default it is what the person may have."""
    if blinded is None:
        blinded = people.forecasts_hidden(connection)
    if name == ARCHIVE:
        room.spend(states.standing(connection, person).size)
        out.write(records.encode(archive(connection, person, not blinded)))
    else:
        _write_data(load(connection, person, now, blinded, room), name, now, out, period)


def download(lane: Lane, person: int, out: IO[bytes], name: str, period: Period) -> None:
    def make(connection: Connection, _: Standing, room: Room) -> None:
        write(connection, person, name, lane.service.now(), out, period, room=room)

    lane.read(person, make)


def _write_data(data: PersonData, name: str, now: int, out: IO[bytes], period: Period) -> None:
    if name == FHIR:
        out.writelines(fhir.bundle(data, now))
    elif name == TRACK_RECORD:
        out.write(records.encode(track_record(data.diary, data.forecasts, data.reported)))
    elif name == TRIGGERS:
        from ...models.triggers import find_triggers

        units = {factor.name: factor.unit for factor in data.factors}
        found = [] if data.blinded else find_triggers(data.diary, units=units)
        out.write(records.encode(answers(data.diary, found)))
    elif name == FIGURES:
        out.write(records.encode(figures(data, local_day(now / 1000, data.timezone), *_days(period))))
    elif name == REPORT:
        from ...export.reports.personal import report

        out.write(report(data, local_day(now / 1000, data.timezone), *_days(period)).encode())
    elif name == ZIP:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
            for table, content in own_tables(data, table_names(data.blinded)).items():
                zipped.writestr(f"{table}.csv", content)
    else:
        out.writelines(own_tables(data, [name.removesuffix(".csv")]).values())
