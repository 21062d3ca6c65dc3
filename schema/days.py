"""Day numbers: a date as its count of days since 1970-01-01, which is also NumPy's and Polars' count."""

from collections.abc import Iterable
from datetime import date, datetime
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

_EPOCH = date(1970, 1, 1).toordinal()


def day_number(day: date) -> int:
    return day.toordinal() - _EPOCH


def day_numbers(records: Iterable[Any], shift: int = 0) -> list[int]:
    """Of the records' `date`, that many days later."""
    shift -= _EPOCH
    return [record.date.toordinal() + shift for record in records]


def day_date(number: int) -> date:
    return date.fromordinal(number + _EPOCH)


def local_day(instant: float, timezone: str) -> int:
    """The day number of the date that a wall clock in `timezone` shows at a Unix time."""
    return datetime.fromtimestamp(instant, ZoneInfo(timezone)).toordinal() - _EPOCH


_timezones = cache(available_timezones)


def is_timezone(name: str) -> bool:
    return name in _timezones()
