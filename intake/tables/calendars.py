"""A calendar (.ics) as a table with a row for each event."""

import datetime
import re
from itertools import chain, count
from zoneinfo import ZoneInfo

import icalendar

from ...schema.days import is_timezone
from ...schema.errors import InputError
from ..reading import File, Reading
from .documents import on_their_lines


def calendar_rows(text: str, path: File, reading: Reading) -> list[list[str]]:
    """The calendar's name, a header, and the events."""
    lines = [line for line, each in enumerate(text.split("\n"), 1) if re.match("(?i)BEGIN:VEVENT", each)]
    try:
        calendar = icalendar.Calendar.from_ical(text.removeprefix("\ufeff").encode())
        zone = reading.timezone or str(calendar.get("X-WR-TIMEZONE", ""))
        events = zip(chain(lines, count(max(lines, default=0) + 1)), calendar.walk("VEVENT"), strict=False)
        rows = {
            line: _row(event, zone if zone and is_timezone(zone) else None)
            for line, event in events
            if isinstance(event, icalendar.Event) and event.get("STATUS") != "CANCELLED"
        }
    except ValueError as error:
        raise InputError(f"{path.name} is a calendar that cannot be read: {str(error)[:200]}") from error
    name = " ".join(str(calendar.get("X-WR-CALNAME", "")).split())
    return [[f"# Calendar {name}"], ["start", "end", "title", "note"], *on_their_lines(rows)]


def _row(event: icalendar.Event, zone: str | None) -> list[str]:
    start, end = event.start, event.end
    # An event ends just before its end: one of a whole day has the next day's date.
    if not isinstance(end, datetime.datetime):
        end = max(start, end - datetime.timedelta(1))
    first, last = _local(start, zone), _local(end, zone)
    if last.endswith(" 00:00") and last != first:
        last = _local(end - datetime.timedelta(minutes=1), zone)
    # How often an attack came back is for the person to say, not for a rule.
    first += " and repeating" * ("RRULE" in event or "RDATE" in event)
    return [first, last, str(event.get("SUMMARY", "")), str(event.get("DESCRIPTION", ""))]


def _local(moment: datetime.date, zone: str | None) -> str:
    if not isinstance(moment, datetime.datetime):
        return moment.isoformat()
    if moment.tzname() != "UTC":
        return f"{moment:%Y-%m-%d %H:%M}"
    # Half a second keeps midnight from being taken for a bare date.
    return f"{moment.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M}" if zone else f"{moment:%Y-%m-%d %H:%M}:00.5Z"
