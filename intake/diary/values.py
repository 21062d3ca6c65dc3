"""Cells as people type them: `7/10`, `mild`, `no headache`, `2-3 hrs`, `9pm`."""

import re
from typing import NamedTuple

from ...schema.words import HEADACHES, UNKNOWN, meanings
from ..tables.cells import ANSWER_WORDS, MISSING

# The middle of each grade's part of the scale from 0 to 10.
_PAIN = {"severe": 8.0, "moderate": 5.0, "mild": 2.0}
_AMOUNT = r"(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][+-]?\d{1,2})?"
_SCORE = re.compile(
    rf"[~<>]?\s*({_AMOUNT})(?:\s*(?:-|\u2013|to|or)\s*({_AMOUNT}))?\s*(?:(?:/|out of)\s*(\d+))?\+?"
    r"(?:\s*[-:=(]?\s*[^\W\d]\D*)?"
)
_SCALE = re.compile(
    r"(?<!\d)[01]\s*(?:-|_|\u2013|to|bis|à|a|\.\.)\s*(\d{1,3})(?!\d)|(?:/|out of )\s*(\d{1,3})\b"
)
_SPAN = re.compile(rf"({_AMOUNT})\s*\+?\s*([^\W\d]*)")
_HOURS = {"hours": 1, "minutes": 1 / 60, "seconds": 1 / 3600, "days": 24, "day": 24, "time": 1}
_LETTERS = {"d": 24, "j": 24, "m": 1 / 60, "s": 1 / 3600, "u": 1}
_NUMBERS = {"1/2": "0.5", "half a": "0.5", "half an": "0.5"} | {
    word: str(number)
    for number, word in enumerate(("one", "two", "three", "four", "five", "six", "seven"), 1)
}
_SPELLED = re.compile(rf"(?<!ty[ -])\b(?:{'|'.join(_NUMBERS)})\b")
_NOT_HAD = re.compile(
    r"(?i)\b(?:no|\w+n['\u2019]?t (?:get|have|had|become|turn into)|(?:worried|afraid|scared|fear)(?: \w+)?"
    r"|avoided|prevented|expect\w+)(?: an?| any| the)? (?:headache|migraine)"
)
# Of the faces, only those in pain: a smile would be a clear day.
_MARK = re.compile(r"yes\b|x+$|\++$|[\U0001f915\U0001f616\U0001f623\U0001f629\U0001f62b\U0001f92f]+$")
_CLOCK = re.compile(
    r"(?:^|[\st~])(\d{1,2})(?:[:.h]([0-5]\d)(?::\d\d)?|h)?\s*(?:([ap])\.?m?\.?|uhr|h)?(?:\s*ish)?$"
)


class Grade(NamedTuple):
    """What one cell says of a headache."""

    present: bool | None = None
    score: float | None = None
    """A number, on the column's scale."""
    pain: float | None = None
    """From 0 to 10, where the cell itself shows the scale."""
    kind: str | None = None
    """`migraine`, `other_headache`, or `headache` if it says no more."""


def is_blank(cell: str) -> bool:
    return cell.casefold() in MISSING


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def kind_of(cell: str) -> str | None:
    """The headache that a label or tag names, if it says that there was one."""
    said = meanings(cell)
    if said & {"appointment", "preventive"} or ("medicine" in said and len(said) == 2):
        return None
    # In "migraine without aura" and "headache, no meds" it is something else that is denied.
    if "no" in said and not said & {"aura", "medicine", "nausea"}:
        return None
    if said & HEADACHES and not meanings(_NOT_HAD.sub("", cell)) & HEADACHES:
        return None
    if "other_headache" in said and (said & HEADACHES or UNKNOWN not in said) and "migraine" not in said:
        return "other_headache"
    if "migraine" in said or said == {"attack"}:
        return "migraine"
    return "headache" if "headache" in said else None


def grade(cell: str) -> Grade | None:
    """None if the cell cannot be read."""
    word = cell.casefold()
    if found := _SCORE.fullmatch(word):
        score = _number(found[2] or found[1])
        if found[3] and not score <= int(found[3]) > 0:
            return None
        if found[3]:
            return Grade(score > 0, pain=10 * score / int(found[3]), kind=kind_of(cell))
        return Grade(score > 0, score, kind=kind_of(cell))
    if word in ANSWER_WORDS:
        return Grade(ANSWER_WORDS[word])
    said = meanings(cell)
    if "no" in said and said <= HEADACHES | {"no", "pain", "day", "symptoms"}:
        return Grade(False)
    if re.match(r"no(?:\s*[,(.!]|\s+-|-\s)(?!\s*but\b)", word) and "migraine" not in said:
        return Grade(False)
    if is_blank(cell):
        return Grade()
    pain = next((value for name, value in _PAIN.items() if name in said), None)
    kind = kind_of(cell)
    if kind or ((pain or "yes" in said) and not said & {"no", UNKNOWN}) or _MARK.match(word):
        return Grade(True, pain=pain, kind=kind)
    return None


def top_of_scale(column: str) -> int | None:
    """5 for `Severity (1-5)`."""
    found = _SCALE.search(column)
    return int(found[1] or found[2]) if found else None


def unit_of(column: str) -> float | None:
    """The hours in one of the units that a column's name states."""
    units = meanings(column) & {"hours", "minutes", "seconds", "days"}
    return max((_HOURS[unit] for unit in units), default=None)


def bare_number(cell: str) -> float | None:
    found = re.fullmatch(rf"[~<>]?\s*(?:{_AMOUNT}\s*[-\u2013]\s*)?({_AMOUNT})\+?", cell)
    return _number(found[1]) if found else None


def duration(cell: str, unit: float) -> float | None:
    """In hours. Of a range, the longer end."""
    if (number := bare_number(cell)) is not None:
        return number * unit
    if found := re.fullmatch(
        r"(?:(\d+) days?,? )?(\d{1,3})[:h]([0-5]\d)(?::\d\d)?\s*(?:h|hrs?)?", cell.casefold()
    ):
        return 24 * int(found[1] or 0) + int(found[2]) + int(found[3]) / 60
    if "whole_day" in meanings(cell):
        return 24
    text = _SPELLED.sub(lambda found: _NUMBERS[found[0]], cell.casefold())
    text = re.sub(rf"{_AMOUNT}\s*(?:[-\u2013]|to|or)\s*(?=\d)", "", text)
    parts = [
        (_number(amount), _LETTERS.get(word) or _HOURS.get(min(meanings(word), default="")))
        for amount, word in _SPAN.findall(text)
    ]
    return (
        sum(amount * (size or 0) for amount, size in parts)
        if parts and all(size for _, size in parts)
        else None
    )


def clock(cell: str) -> int | None:
    """The minute of the day that a cell ends with."""
    found = _CLOCK.search(cell.casefold())
    if not found or found[0].strip().isdigit():
        return None
    hour = int(found[1])
    if found[3] and hour <= 12:
        hour = hour % 12 + 12 * (found[3] == "p")
    return hour * 60 + int(found[2] or 0) if hour < 24 else None
