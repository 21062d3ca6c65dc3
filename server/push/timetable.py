"""When a person's messages fall due, and queueing those that have."""

from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ...schema.days import day_date, local_day
from ...schema.records import Profile
from ..store import people, push_devices, push_queue
from ..store.database import Connection, Database
from ..store.push_devices import Registration
from ..store.push_queue import Kind

MINUTE = 60_000
REMINDER_LIFE = 180 * MINUTE
NEVER = 2**62
# Devices planned in one transaction, which a sync may have to wait for.
BATCH = 100


class Window(NamedTuple):
    """When one day's message may be sent."""

    kind: Kind
    day: int
    start: int
    end: int


def windows(profile: Profile, day: int) -> list[Window]:
    times: dict[Kind, str | None] = {
        "score": None if profile.push_mode == "never" else profile.push_time,
        "morning": profile.morning_reminder,
        "evening": profile.evening_reminder,
    }
    return [_window(kind, day, clock, profile.timezone) for kind, clock in times.items() if clock]


@lru_cache(4096)
def _window(kind: Kind, day: int, clock: str, timezone: str) -> Window:
    def instant(on: date, at: time) -> int:
        return int(datetime.combine(on, at, ZoneInfo(timezone)).timestamp()) * 1000

    # A time that the clocks skip comes an hour later, and one that they repeat comes the first time.
    today, at = day_date(day), time.fromisoformat(clock)
    start, end = instant(today, at), instant(today + timedelta(1), time())
    if start >= end:
        # Greenland skips the last hour of a day, so there it comes an hour earlier.
        start = instant(today, at.replace(fold=1))
    return Window(kind, day, start, end if kind == "score" else min(end, start + REMINDER_LIFE))


def open_windows(profile: Profile, now: int) -> list[Window]:
    today = local_day(now / 1000, profile.timezone)
    return [window for window in windows(profile, today) if window.start <= now < window.end]


def off_peak(to: Registration, instant: int, deadline: int) -> int:
    """Google asks senders to avoid the two minutes on each side of a quarter hour. Devices then take turns."""
    into_peak = (instant + 2 * MINUTE) % (15 * MINUTE)
    later = instant - into_peak + 4 * MINUTE + to.device % 60 * 1000
    return later if to.service == "fcm" and into_peak < 4 * MINUTE and later < deadline else instant


def plan(db: Database, now: int, scheduled: bool) -> bool:
    """Queue what is due for one batch of devices. Returns whether there were any.

    The server's own schedule leaves out what was due before a device first registered: its owner had the app
    open. A round that the operator starts leaves out nothing.
    """
    if not db.read(push_devices.due, now, not scheduled, 1):
        return False

    def queue(connection: Connection) -> None:
        for to in push_devices.due(connection, now, not scheduled, BATCH):
            _plan_device(connection, to, now, to.created_at // MINUTE * MINUTE if scheduled else -NEVER)

    db.write(queue)
    return True


def _plan_device(connection: Connection, to: Registration, now: int, earliest: int) -> None:
    profile = people.profile(connection, to.person)
    planned_at = now
    for kind, day, start, end in open_windows(profile, now):
        if start < earliest:
            planned_at = None
            continue
        push_queue.add(connection, to.device, kind, day, off_peak(to, start, end), end)
    today = local_day(now / 1000, profile.timezone)
    starts = (window.start for day in (today, today + 1) for window in windows(profile, day))
    push_devices.set_plan(
        connection, to.device, planned_at, min((s for s in starts if s > now), default=NEVER)
    )
