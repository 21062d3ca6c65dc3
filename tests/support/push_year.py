"""A simulated year of the schedule, with crashes, restarts, outages and travel, against the Web Push stand-in."""

import random
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from phones import Local
from push_services import WebPushService

from interictal.server.push.delivery import follow_schedule
from interictal.server.push.schedule import round_needed
from interictal.server.service import Service

START = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
HOUR, DAY = 3600, 86_400
OUTAGE_HOURS = (0.2, 3, 30, 1, 12, 50, 6)
# Times that the clocks skip or repeat, a half-hour change, a 45-minute offset and both ends of the day.
PEOPLE = [
    ("Europe/Oslo", "02:30"),
    ("America/New_York", "01:30"),
    ("America/Santiago", "00:00"),
    ("Australia/Lord_Howe", "02:15"),
    ("Asia/Kathmandu", "08:00"),
    ("Pacific/Kiritimati", "21:30"),
]
_NEXT_EVENT = (
    "SELECT min(at) FROM (SELECT min(due_at) at FROM push_devices"
    " UNION SELECT min(next_at) FROM push_messages WHERE state = 'queued' AND expires_at > max(next_at, ?))"
)


class Crash(BaseException):
    pass


@dataclass
class Year:
    delivered: int = 0
    crashes: int = 0
    repeats: int = 0
    lost_to_outages: int = 0
    missed: list = field(default_factory=list)
    uncollapsed: list = field(default_factory=list)
    mistimed: list = field(default_factory=list)


def _die_after(service, commits):
    """From then on nothing reaches the disk, as after a kill."""
    write, left = service.db.write, iter(range(commits))

    def dying(*arguments):
        if next(left, None) is None:
            raise Crash
        return write(*arguments)

    service.db.write = dying


def simulate(directory, seed):
    rng, year = random.Random(seed), Year()
    starts = sorted(START + rng.uniform(2, 360) * DAY for _ in OUTAGE_HOURS)
    outages = [(start, start + hours * HOUR) for start, hours in zip(starts, OUTAGE_HOURS, strict=True)]
    server = Local(directory, push_allow_hosts="127.0.0.1")
    server.time, end = START, START + 367 * DAY

    def restart():
        service = Service(directory, server.service.settings, clock=lambda: server.time)
        # Power is not cut here, and a year of waiting for the disk would show nothing more.
        with service.db.exclusive() as connection:
            connection.execute("PRAGMA synchronous = OFF")
        return service

    with WebPushService(clock=lambda: server.time) as web:
        phones = [server.phone() for _ in PEOPLE]
        for phone, (zone, clock) in zip(phones, PEOPLE, strict=True):
            phone.set_profile(timezone=zone, push_time=clock)
        inboxes = [web.register(phone) for phone in phones]
        zones = [[(0, zone)] for zone, _ in PEOPLE]
        worker, logged = restart(), 0
        while server.time < end:
            # `serve` looks every second. This skips the seconds in which it would find nothing.
            with worker.db.snapshot() as connection:
                (event,) = connection.execute(_NEXT_EVENT, (worker.now(),)).fetchone()
            server.time = max(server.time + 1, min(event / 1000 + 0.5, server.time + rng.uniform(0, DAY)))
            web.down = any(start <= server.time < stop for start, stop in outages)
            if server.time > logged + 20 * DAY:
                logged = server.time
                for phone in phones:
                    yesterday = str(datetime.fromtimestamp(logged - DAY, UTC).date())
                    phone.push({"id": yesterday, "date": yesterday, "migraine": rng.random() < 0.2})
                # One of them goes to and fro across the Atlantic.
                zones[1].append((server.time, ["America/New_York", "Europe/Lisbon"][len(zones[1]) % 2]))
                phones[1].set_profile(timezone=zones[1][-1][1], push_time=PEOPLE[1][1])
            if doomed := rng.random() < 0.03:
                _die_after(worker, rng.randrange(4))
            try:
                if round_needed(worker):
                    follow_schedule(worker, lambda: False)
            except* Crash:
                year.crashes += 1
            if doomed:
                worker.db.close()
                worker = restart()
        worker.db.close()
    server.close()
    for inbox, stays, (_, clock) in zip(inboxes, zones, PEOPLE, strict=True):
        _judge(year, inbox, stays, time.fromisoformat(clock), outages)
    return year


def _judge(year, inbox, stays, clock, outages):
    """From the wall clock alone, with none of the schedule's arithmetic."""

    def wall(instant):
        zone = next(zone for since, zone in reversed(stays) if since <= instant)
        return datetime.fromtimestamp(instant, ZoneInfo(zone))

    def is_due(instant, today):
        return wall(instant).date() == today and wall(instant).time() >= clock

    def in_outage(instant, grace):
        return any(start <= instant < stop + grace for start, stop in outages)

    by_day = defaultdict(list)
    for delivery in inbox.deliveries:
        by_day[wall(delivery.at).date()].append(delivery)
    for today in (date(2026, 1, 2) + timedelta(n) for n in range(365)):
        deliveries, which = by_day[today], (stays[0][1], today)
        year.delivered += bool(deliveries)
        year.repeats += len(deliveries[1:])
        if len({(delivery.collapse, delivery.content["tag"]) for delivery in deliveries}) > 1:
            year.uncollapsed.append(which)
        if deliveries:
            first = deliveries[0]
            # On the minute, unless an outage had it backing off. A time that the clocks skip comes an hour on.
            shifted = wall(first.at).utcoffset() > wall(first.at - HOUR).utcoffset()
            late = is_due(first.at - 60, today) and not shifted and not in_outage(first.at, 1.25 * HOUR)
            last_day = datetime.fromtimestamp(first.expires - 1, wall(first.at).tzinfo).date()
            if (
                late
                or not is_due(first.at, today)
                or not str(today) == str(last_day) == first.content["date"]
            ):
                year.mistimed.append(which)
            continue
        noon = int(datetime.combine(today, time(12), UTC).timestamp())
        chances = [at for at in range(noon - 2 * DAY, noon + 2 * DAY, 60) if is_due(at, today)]
        if chances and in_outage(chances[0], 0) and in_outage(chances[-1], 60):
            year.lost_to_outages += 1
        else:
            year.missed.append(which)
