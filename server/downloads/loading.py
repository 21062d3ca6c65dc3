"""One person's stored data, as exports, reports and studies take it."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from ...export.person import PersonData
from ...models.forecast.track_record import reported_at
from ...schema.days import day_date, local_day
from ..scoring.diaries import end_to_end, gather, last_counted, layout_of
from ..store import exports, people, records, states
from ..store.database import Connection
from ..store.room import UNLIMITED, Room

# A file takes this many times the work of a replay.
_WEIGHT = 8


def load(
    connection: Connection, person: int, now: int, blinded: bool = False, room: Room = UNLIMITED
) -> PersonData:
    """What counts at `now`. If `blinded`, forecasts are not even read."""
    room.spend(states.standing(connection, person).size * _WEIGHT)
    who, profile = people.get(connection, person), people.profile(connection, person)
    until = last_counted(now, profile.timezone)
    latest = day_date(until)
    found = {
        table: exports.current(connection, person, table)
        for table in ("entries", "episodes", "factor_values", "doses", "treatments", "factors")
    }

    def versions(table: str) -> list[tuple[Any, int]]:
        """The live records and all earlier versions, each with a time by which it had arrived."""
        stored = zip(found[table].records, found[table].received, strict=True)
        return [pair for pair in stored if not pair[0].deleted] + exports.replaced(connection, person, table)

    entries = [one for one in _in_merge_order(found["entries"]) if one.date <= latest]
    episodes = [one for one in _in_merge_order(found["episodes"]) if one.start_date <= latest]
    layout = layout_of(profile, records.of_table(connection, person, "factors"))
    dated = entries + episodes + _in_merge_order(found["factor_values"])
    forecasts = []
    if not blinded:
        forecasts = [record for record, _ in exports.replaced(connection, person, "forecasts")]
        forecasts += sorted(exports.current(connection, person, "forecasts").records, key=attrgetter("id"))
    entry_versions = versions("entries")
    return PersonData(
        diary=end_to_end([gather(dated, layout, until, room=room, all_measured=True)], who.name),
        uid=who.uid,
        simulated=bool(who.simulated),
        timezone=profile.timezone,
        train_consent=profile.train_consent,
        joined=local_day(who.created_at / 1000, profile.timezone),
        entries=entries,
        episodes=episodes,
        doses=[dose for dose in _by_id(found["doses"].records) if dose.date <= latest],
        treatments=_by_id(found["treatments"].records),
        factors=_by_id(found["factors"].records),
        entry_versions=entry_versions,
        forecasts=sorted(forecasts, key=attrgetter("issued_at")),
        reported=reported_at(entry_versions + versions("episodes")) if forecasts else {},
        blinded=blinded,
    )


def _by_id(found: Iterable[Any]) -> list[Any]:
    return sorted((record for record in found if not record.deleted), key=attrgetter("id"))


def _in_merge_order(found: exports.Current) -> list[Any]:
    ranked = sorted(zip(found.ranks, map(attrgetter("id"), found.records), found.records, strict=True))
    return [record for _, _, record in ranked if not record.deleted]
