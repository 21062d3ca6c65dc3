"""The staff page's rows. Each person's figures are kept until their diary or their date changes."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO, Annotated, NamedTuple

import msgspec
from msgspec import Meta

from ...export.reports.adherence import StudySpan
from ...export.study.glance import CONCERNS, Glance, glance, study_days_only
from ...schema.days import local_day
from ..downloads import loading, personal
from ..lanes import SLOW, Lane
from ..service import Service
from ..store import people
from ..store.database import Connection
from ..store.room import Room, TooHeavy
from ..store.states import Standing, UnknownPerson
from . import register, staff
from .register import Participation
from .staff import Role, StaffMember

_BATCH = 25


class StaffRow(Glance, kw_only=True):
    id: Annotated[str, Meta(description="The person's pseudonym")]
    name: str
    stage: register.Stage | None = None
    study_day: int | None = None
    arm: Annotated[str | None, Meta(description="Only for a coordinator, and never while blinded")] = None
    current: Annotated[bool, Meta(description="If not, the figures are older or missing: ask again")] = True


class Subject(NamedTuple):
    """Someone whom a member of staff may see. For a coordinator, within `part`."""

    person: people.Person
    part: Participation | None
    today: int
    basis: str
    """All that their figures depend on."""
    figures: str | None
    is_current: bool

    @property
    def is_open(self) -> bool:
        return self.part is None or bool(self.part.consents)


def subjects(connection: Connection, member: StaffMember, now: int) -> list[Subject]:
    if member.role == "coordinator":
        listed = [(one.person, one.part) for one in register.participants(connection)]
    else:
        listed = [(person, None) for person in staff.patients(connection, member)]
    found = connection.execute(
        "SELECT states.person, cursor, json_extract(body, '$.timezone'), basis, figures FROM json_each(?) AS wanted"
        " JOIN states ON states.person = wanted.value"
        " JOIN records ON records.person = states.person AND tbl = 'profile' AND records.id = 'profile'"
        " LEFT JOIN staff_rows ON staff_rows.person = states.person AND role = ?",
        (msgspec.json.encode([person.id for person, _ in listed]).decode(), member.role),
    )
    stored, result = {person: rest for person, *rest in found}, []
    for person, part in listed:
        cursor, timezone, kept_basis, figures = stored[person.id]
        today = local_day(now / 1000, timezone)
        basis = f"{cursor} {today} {part and (part.start, part.last_due)}"
        is_closed = part is not None and not part.consents
        result.append(Subject(person, part, today, basis, figures, is_closed or basis == kept_basis))
    return result


def figures_of(lane: Lane, person: int, part: Participation | None, today: int) -> str:
    def work(connection: Connection, _: Standing, room: Room) -> str:
        data = loading.load(connection, person, lane.service.now(), True, room)
        return msgspec.json.encode(
            glance(data, today, part and StudySpan(part.start, part.last_due, []))
        ).decode()

    return lane.read(person, work)


def refresh(
    service: Service, role: Role, stale: Iterable[Subject], run: Callable[..., str], seconds: float
) -> None:
    """Work out figures for about that long, through `run(figures_of, ...)`."""
    deadline, done = time.monotonic() + seconds, []

    def keep(connection: Connection) -> None:
        connection.executemany(
            "REPLACE INTO staff_rows SELECT person, ?, ?, ? FROM states WHERE person = ?", done
        )

    for one in stale:
        with suppress(UnknownPerson, TooHeavy):
            done.append((role, one.basis, run(figures_of, one.person.id, one.part, one.today), one.person.id))
        if time.monotonic() > deadline:
            break
        if len(done) == _BATCH:
            service.db.write(keep)
            done.clear()
    if done:
        service.db.write(keep)


def keep_current(service: Service, seconds: float) -> None:
    """In the background, so that the page seldom has anything to wait for."""
    lane = Lane(service, SLOW)

    def gently(work: Callable[..., str], *arguments: object) -> str:
        time.sleep(0.002)  # Syncing phones come first.
        return work(lane, *arguments)

    for member in service.db.read(staff.everyone).values():
        stale = [one for one in service.db.read(subjects, member, service.now()) if not one.is_current]
        refresh(service, member.role, stale, gently, seconds)


def rows(connection: Connection, member: StaffMember, now: int) -> list[tuple[Subject, StaffRow]]:
    """Those who need attention first, by the gravest concern and then by name."""
    protocol, blind, found = register.protocol(connection), register.is_blind(connection), []
    for one in subjects(connection, member, now):
        figures = msgspec.json.decode(one.figures, type=Glance) if one.figures and one.is_open else Glance()
        name = one.person.name + " (simulated)" * bool(one.person.simulated)
        row = StaffRow(
            id=one.person.uid, name=name, current=one.is_current, **msgspec.structs.asdict(figures)
        )
        if (part := one.part) and protocol:
            row.stage, row.arm = part.stage(one.today), None if blind else part.arm
            row.study_day = one.today - part.start + 1 if row.stage == "active" else None
            accepted = protocol.consent.version in (each.version for each in part.consents)
            if not accepted and row.stage not in ("finished", "withdrawn"):
                row.attention.append("consent")
        found.append((one, row))
    order = [*CONCERNS, None]
    return sorted(
        found, key=lambda pair: (order.index(next(iter(pair[1].attention), None)), pair[1].name.casefold())
    )


def visible(connection: Connection, member: StaffMember, uid: str) -> tuple[int, Participation | None] | None:
    """The person, if `member` may read their report, and for a coordinator their part in the study."""
    if not (person := people.with_uid(connection, uid)):
        return None
    if member.role == "clinician":
        return (person.id, None) if staff.granted_at(connection, person.id, member) else None
    part = register.participation(connection, person.id)
    return (person.id, part) if part and part.consents else None


def write_report(lane: Lane, person: int, out: IO[bytes], part: Participation | None) -> None:
    """Without forecasts and trigger answers if the study hides them. A coordinator's has the study's days."""
    if not part:
        return personal.download(lane, person, out, personal.REPORT, personal.Period())
    from ...export.reports.personal import report

    def work(connection: Connection, _: Standing, room: Room) -> str:
        now = lane.service.now()
        data = loading.load(connection, person, now, people.forecasts_hidden(connection), room)
        today, first = local_day(now / 1000, data.timezone), min(part.start, part.last_day)
        return report(study_days_only(data, part.start, part.last_day), today, None, part.last_day, first)

    out.write(lane.read(person, work).encode())
