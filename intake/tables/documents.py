"""Diaries that are no tables, as rows: another app's JSON, and notes with a date at the start of a line."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from ...schema.errors import InputError
from .copies import is_our_copy
from .dates import is_date
from .ranges import has_date

_MAX_CELLS = 20_000_000
_MAX_FIELDS, _LONGEST_NAME = 10_000, 300
_DATE_WORDS = 9
_MEANT_AS_DATE = re.compile(r"(?i)\d{1,4}([-/.])\d\d?\1\d{2,4}|(?:mon|tues|wednes|thurs|fri|satur|sun)day")

Rows = list[list[str]]


def json_tables(text: str, name: str) -> dict[str, Rows]:
    """Each list of records, by its key. The text may also have a record a line."""
    content = text.removeprefix("\ufeff").encode()
    if is_our_copy(content):
        raise InputError(f"{name} is a copy from Interictal. Import it, or export the diary as CSV.")
    try:
        lines = re.match(rb"\{.*\}[ \r]*\n\{", content)
        found = msgspec.json.Decoder().decode_lines(content) if lines else msgspec.json.decode(content)
        tables = {key: _table(records, name) for key, records in _lists(found, "")}
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{name} is JSON that cannot be read: {error}.") from None
    if not tables:
        raise InputError(f"{name} is JSON without a list of days or attacks.")
    return tables


def _lists(value: Any, key: str) -> Iterator[tuple[str, list[Any]]]:
    """Records may stand in a list, under their dates, or under their ids."""
    records, own = [], key or "records"
    if isinstance(value, list):
        records = [_record(each, own) for each in value if each is not None]
    elif isinstance(value, dict):
        below = []
        for name, held in value.items():
            if is_date(name):
                records += [
                    {"date": name} | _record(each, own)
                    for each in (held if isinstance(held, list) else [held])
                ]
            else:
                below += _lists(held, _short(f"{key}.{name}") if key else name)
        if (
            not records
            and all(map(_is_dated, value.values()))
            and not any(_is_dated(each[0]) for _, each in below)
        ):
            records, below = list(value.values()), []
        yield from below
    if records:
        yield own, records


def _is_dated(record: Any) -> bool:
    return isinstance(record, dict) and any(
        isinstance(each, str | int) and is_date(str(each)) for each in record.values()
    )


def _short(name: str) -> str:
    """It is repeated in the name of everything below it."""
    if len(name) > _LONGEST_NAME:
        raise msgspec.DecodeError("it is nested too deeply")
    return name


def _record(value: Any, key: str) -> dict[str, Any]:
    return value if isinstance(value, dict) else {key: value}


def _table(records: list[Any], name: str) -> Rows:
    rows, header = [], {}
    for record in records:
        rows.append(dict(islice(_cells(record), _MAX_FIELDS + 1)))
        header |= rows[-1]
        if len(header) > _MAX_FIELDS or len(header) * len(records) > _MAX_CELLS:
            raise InputError(f"{name} has too many fields for its {len(records):,} records.")
    return [list(header), *([row.get(key, "") for key in header] for row in rows)]


def _cells(record: dict[str, Any], above: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _cells(value, _short(f"{above}{key} "))
        else:
            yield above + key, _text(value)


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(_text, value))
    if isinstance(value, dict):
        if any(each is False and re.search("(?i)taken|present|checked", key) for key, each in value.items()):
            return ""
        # Of a medicine or a symptom. Its id and time are no part of its name.
        named = [each for key, each in value.items() if re.search("(?i)name$|^(?:dos|label|title|drug)", key)]
        return " ".join(map(_text, named or value.values()))
    return "" if value is None else str(value)


def _begins_note(text: str) -> bool:
    """A mistyped or partial date does too. Its note would otherwise go to the day above."""
    if has_date(text) or _MEANT_AS_DATE.fullmatch(text):
        return True
    return bool(re.search(r"[^\W\d]{3}", text)) and has_date(f"{text} 2000")


def dated_notes(text: str) -> Rows | None:
    """A title, a header and a row for each dated line, with the lines below it. None if the text is a table."""
    title, rows, note = [], {}, []
    for number, written in enumerate(text.split("\n"), 1):
        if not (line := written.strip(" \t\r\ufeff-*#\u2022")):
            continue
        ends = [word.end() for word in re.finditer(r"\S+", line[:60])][:_DATE_WORDS]
        end = next((end for end in reversed(ends) if _begins_note(line[:end].rstrip(":,"))), 0)
        if line[:end].endswith(",") or re.search(r"[\t|]|[,;]\S" if end or rows else r"[\t|,;]", line):
            return None
        if end:
            rows[number] = note = [line[:end].rstrip(":"), line[end:].lstrip(" :-\u2013\u2014")]
        elif rows:
            note[1] = f"{note[1]}\n{line}".strip()
        else:
            title.append(line)
        if len(title) > 5:
            return None
    if not any(has_date(date) for date, _ in rows.values()) or (
        len(title) == 1 and not any(note for _, note in rows.values())
    ):
        return None  # That title is the header of one column.
    return [[f"# Notes {' '.join(title)}"], ["date", "note"], *on_their_lines(rows)]


def on_their_lines(rows: dict[int, list[str]]) -> Rows:
    """With empty rows between them, so that a message names the line that the user sees."""
    return [rows.get(line, []) for line in range(1, max(rows, default=0) + 1)]
