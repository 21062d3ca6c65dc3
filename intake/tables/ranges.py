"""Two dates in one cell, such as `3-5 March 2024`."""

import re
from typing import Literal, NamedTuple

from .dates import is_date

_BETWEEN = re.compile(
    r"\s*(?:[-\u2010-\u2015\u2192~/]|->|\.\.)\s*|\s+(?:to|until|till|thru|through|bis|au|al?|t/m|tot|do)\s+"
)
_FROM = re.compile(r"^(?:from|vom?n?|du|del|dal|van|od)\s+")
_PARTS = re.compile(r"\d+|[^\W\d]{3,}")
_CLOCK = r"(\d{1,2})(?::[0-5]\d(?: ?[ap]m)?| ?[ap]m)"
_CLOCKS = re.compile(rf"(?<![^\s,])({_CLOCK})(?:{_BETWEEN.pattern})({_CLOCK})(?: uhr)?$")


class DateRange(NamedTuple):
    first: str
    last: str
    lent: Literal["", "first year", "last year", "last day"] = ""
    """What the cell leaves out. The other end's stands in for it, and is one off over a new year or midnight."""


class ClockRange(NamedTuple):
    before: str
    start: str
    end: str
    sure: bool
    """Not so for `10:00 - 2:00`, which may end in the afternoon or at night."""


def clock_range(cell: str) -> ClockRange | None:
    """The two times that a cell ends with."""
    if not (found := _CLOCKS.search(text := cell.lower())):
        return None
    start, first, end, last = found.groups()
    if (
        end.endswith("pm")
        and not start.endswith("m")
        and int(first) % 12 <= int(last) % 12
        and int(first) < 13
    ):
        start += " pm"
    sure = int(first) <= int(last) or int(first) > 12 or last.startswith("0") or end.endswith("m")
    return ClockRange(text[: found.start()].strip(" ,"), start, end, sure)


def date_range(cell: str) -> DateRange | None:
    """Its first and last date, each whole."""
    text = _FROM.sub("", cell.lower())
    if len(text) > 120:
        return None
    if (clocks := clock_range(text)) and is_date(first := f"{clocks.before} {clocks.start}"):
        return DateRange(first, f"{clocks.before} {clocks.end}", "last day" if clocks.sure else "")
    if is_date(text):
        return None
    for mark in _BETWEEN.finditer(text):
        first, last = text[: mark.start()], text[mark.end() :]
        if "/" in mark[0] and not re.match(r"\d{4}-", first):
            continue  # Only ISO 8601 writes a range so. Others mean two days.
        if is_date(first) and is_date(last):
            return DateRange(first, last)
        start, end = _PARTS.findall(first), _PARTS.findall(last)
        if is_date(first) and re.fullmatch(_CLOCK, last):  # With seconds or a zone between them.
            return DateRange(first, f"{re.sub(r',? [0-9]+:.*', '', first)} {last}")
        if ":" in text or re.match(r"\d{4}", first):
            continue
        if is_date(first) and len(end) == 2 and is_date(whole := " ".join([*end, *start[-1:]])):
            return DateRange(first, whole, "last year")
        if not 0 < len(start) < 3:
            continue
        lent = "first year" if len(start) == 2 else ""
        if len(end) == 2 and start[0].isalpha():
            end.insert(0, start[0])
        start += end[len(start) :]
        if (
            len(end) == 3
            and len(end[0]) != 4 * end[0].isdigit()
            and all(map(is_date, both := (" ".join(start), " ".join(end))))
        ):
            return DateRange(*both, lent)
    return None


def has_date(cell: str) -> bool:
    return is_date(cell) or bool(date_range(cell))
