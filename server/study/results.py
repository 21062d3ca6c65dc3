"""A stored study's endpoints and tables. People who never consented are in none of them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from operator import attrgetter
from typing import Any

from ...export.reports.adherence import StudySpan
from ...export.study import days as tables
from ...export.study.days import ParticipantData, csv_lines, day_timings
from ...export.study.endpoints import PersonEndpoints, days_of
from ...export.tables.cells import instants
from ...models.study.endpoints import PERIOD, endpoints
from ...schema.errors import InputError
from ..downloads.loading import load
from ..service import Service
from ..store.database import Connection
from ..store.states import UnknownPerson
from . import receipts, register
from .register import Enrolled

_AUDIT = ("person", "table", "id", "event", "recorded_at", "received_at", "timing", "after_restore", "record")


def _each(
    service: Service, query: Callable[[Connection, Enrolled], Any], order: str = "name"
) -> Iterator[Any]:
    """A snapshot each: a long one would keep an erased person's bytes in the WAL."""
    consenting = [one for one in service.db.read(register.participants) if one.part.consents]
    # Simulated people never mix into real people's figures.
    real = [one for one in consenting if not one.person.simulated]
    for one in sorted(real or consenting, key=attrgetter(f"person.{order}")):
        with suppress(UnknownPerson):
            yield service.db.read(query, one)


def stored_endpoints(
    service: Service, by_arm: bool, on_time: bool, stated: dict[str, Any]
) -> tuple[list[PersonEndpoints], list[str], dict[str, Any]]:
    """Everyone's, the arms with the control first, and the rules: those `stated`, or else the protocol's."""
    protocol, blind = service.db.read(register.required_protocol), service.db.read(register.is_blind)
    if by_arm and blind:
        raise InputError("The study is blinded. `interictal study unblind` ends that, for good.")
    rules = {"definition": protocol.definition, "min_days": protocol.min_days} | stated
    length = min(protocol.length, protocol.baseline_days + PERIOD * rules.get("periods", protocol.length))

    def count(connection: Connection, one: Enrolled) -> PersonEndpoints:
        part, person = one.part, load(connection, one.person.id, service.now(), True)
        last = max(min(part.start + length - 1, one.today(service.now())), part.start)
        left_out = list(range(max(part.last_day + 1 - part.start, 0), last + 1 - part.start))
        if on_time:
            timings = day_timings(receipts.answers(connection, one))
            left_out += [
                place for place in range(last + 1 - part.start) if timings.get(place + 1) != "on_time"
            ]
        days = days_of(person, part.start, last, rules["definition"])
        periods = endpoints(days, rules["min_days"], protocol.baseline_days, left_out)
        asks_doses = any("doses" in form.ask for form in protocol.forms)
        return PersonEndpoints(
            person.name, None if blind else part.arm, periods, asks_doses or bool(person.doses)
        )

    if not (people := list(_each(service, count))):
        raise InputError("Nobody has consented yet.")
    return people, [] if blind else list(protocol.arms), rules


def by_study_day(service: Service) -> Iterator[dict[str, str]]:
    """Pieces of CSV by table, heads first. People come in the order of their pseudonyms."""
    protocol, blind = service.db.read(register.required_protocol), service.db.read(register.is_blind)
    yield {name: csv_lines([columns]) for name, columns in tables.COLUMNS.items()}
    yield {"items": csv_lines(tables.item_rows(protocol))}

    def rows(connection: Connection, one: Enrolled) -> dict[str, str]:
        part, person, today = (
            one.part,
            load(connection, one.person.id, service.now(), True),
            one.today(service.now()),
        )
        days = days_of(person, part.start, min(part.last_day, today), protocol.definition)
        about = person.pseudonym, None if blind else part.arm, part.stage(today), part.consents[-1].version
        data = ParticipantData(*about, days, receipts.answers(connection, one))
        return {name: csv_lines(each) for name, each in tables.participant_rows(protocol, data).items()}

    yield from _each(service, rows, "uid")


def audit_trail(service: Service) -> Iterator[str]:
    """Pieces of CSV, the head first."""
    service.db.read(register.required_protocol)
    yield csv_lines([_AUDIT])

    def rows(connection: Connection, one: Enrolled) -> str:
        part = one.part
        events = [("enrolled", part.enrolled_at, "staff", "")]
        events += [("consented", each.at, each.by, each.version) for each in part.consents]
        events += [("withdrew", part.withdrawal.at, part.withdrawal.by, "")] if part.withdrawal else []
        found = [("study", by, event, None, at, None, False, detail) for event, at, by, detail in events]
        columns = list(zip(*found, *receipts.audit(connection, one), strict=True))
        for place in (3, 4):
            columns[place] = tuple(
                instants([min(max(at or 0, 0), 2**53) or float("nan") for at in columns[place]])
            )
        name = one.person.name + " (simulated)" * bool(one.person.simulated)
        return csv_lines((name, *row) for row in zip(*columns, strict=True))

    yield from _each(service, rows)


def spans(service: Service) -> dict[str, StudySpan]:
    """For the cohort report, by uid."""

    def span(connection: Connection, one: Enrolled) -> StudySpan:
        forms: dict[tuple[int, str], bool] = {}
        for answer in receipts.answers(connection, one):
            if answer.timing != "unstamped":
                forms[answer[:2]] = forms.get(answer[:2], False) or answer.timing != "on_time"
        return StudySpan(one.part.start, one.part.last_due, list(forms.values()))

    found = {}
    for one in service.db.read(register.participants):
        with suppress(UnknownPerson):
            found[one.person.uid] = service.db.read(span, one)
    return found
