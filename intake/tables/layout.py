"""Where the table is in a file: its separator, and its header under whatever title stands above it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from ..reading import name_key
from .cells import decimal_mark

SEPARATORS = ",;\t|"
# The header is among this many rows.
HEAD_ROWS = 2000
_SAMPLE_ROWS = 30
_SAMPLE_CELLS = 5000
_VALUE = re.compile(r"(?=\D*\d)[\d\s.,;|:/+-]+")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class TableLayout:
    separator: str
    skip_lines: int
    """The lines before the first row of data: the title and the header."""
    header: tuple[str, ...]
    """The header's cells as the file has them, empty ones too."""
    decimal: str | None
    """The decimal mark, if the first rows show it."""
    title: str = ""
    """What stands above the header."""
    format: str = ""
    """`workbook`, `calendar`, `JSON` or `notes`, if the text was made from one."""
    other_sheets: tuple[str, ...] = ()
    """The sheets or lists that the table was not made from."""


def _extent(row: Sequence[str]) -> int:
    """The number of cells up to the last filled one."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)


def _is_title(row: Sequence[str], below: Sequence[str]) -> bool:
    """Whether a row is a comment, or stands above a wider row of nothing but words."""
    worded = len(below) > len(row) and all(cell.strip() and not _VALUE.fullmatch(cell) for cell in below)
    return worded or bool(re.match(r"#\s*\S", row[0]))


def find_header(rows: Rows, expect: Collection[str]) -> tuple[tuple[int, bool, bool, int], int]:
    """How much like a table `rows` are, as something to compare, and which of them is the header.

    The header is the first row with the most expected names. Without any, it is the first row that is about
    as wide as the table.
    """
    keys = {name_key(name) for name in expect}
    filled = [place for place, row in enumerate(rows) if any(map(str.strip, row))]
    if not filled:
        return (0, False, False, 0), 0
    extents = [_extent(rows[place]) for place in filled]
    width, _ = Counter(extents[:200]).most_common(1)[0]

    best, header = 0, None
    for count, place in enumerate(filled if keys else ()):
        row = rows[place]
        # Far down, a header is worth looking for only where the rows change shape.
        if (
            count >= _SAMPLE_ROWS
            and filled[count - 1] == place - 1
            and abs(extents[count] - extents[count - 1]) < 2
        ):
            continue
        words = [cell for cell in row if not _VALUE.fullmatch(cell)]
        matches = len(keys & set(map(name_key, set(words))))
        dated = any(re.search(r"\d\W+\d{4}\b|\d{4}\W\d|\d \w{3,9} \d{4}", cell) for cell in words)
        if count and matches <= len(row) - len(words) + dated:
            continue  # A row of data, with a value such as "day".
        # A title such as "Person:, Ann" has an expected name too, but not the table's width.
        score = 2 * matches + (extents[count] >= width) if matches else 0
        if score > best:
            best, header = score, place
    if header is None:
        wide = (
            place
            for place, below in zip(filled, [*filled[1:], filled[-1]], strict=True)
            if not _is_title(rows[place], rows[below])
            and sum(bool(cell.strip()) for cell in rows[place]) >= max(width - 1, min(width, 2))
            and _extent(rows[place]) >= width - 1
        )
        header = next(wide, filled[0])
    below = [rows[place] for place in filled if place > header][:_SAMPLE_ROWS]
    columns = len(rows[header])
    regular = columns > 1 and 2 * sum(len(row) == columns for row in below) >= len(below)
    wordy = 2 * sum(not _VALUE.fullmatch(cell) for cell in rows[header]) >= columns
    return (best // 2, regular, wordy, columns), header


def find_layout(
    head: str, expect: Collection[str], *, header: bool = True, separator: str = ""
) -> TableLayout:
    """The layout of a file that starts with the lines `head`. Without a `header`, its cells are empty."""
    stated = re.match(r'"?sep=(.)"?\r?\n', head, re.IGNORECASE)
    offset = 1 if stated else 0
    head = head[stated.end() :] if stated else head
    candidates = separator or (stated[1] if stated else [mark for mark in SEPARATORS if mark in head] or ",")

    found = []
    for mark in candidates:
        reader = csv.reader(io.StringIO(head, newline="\n"), delimiter=mark)
        rows, ends = [], [0]
        try:
            for row in islice(reader, HEAD_ROWS):
                rows.append(row)
                ends.append(reader.line_num)
        except csv.Error:
            pass  # Reading the whole file reports this, if it is still a fault with the right separator.
        score, place = find_header(rows, expect if header else ())
        # Without a header, 1,5;2,5 is as regular by its commas as by its semicolon.
        rank = score if header else (score[1], mark != ",")
        found.append((rank, mark, rows, ends, place))
    _, mark, rows, ends, place = max(found, key=lambda candidate: candidate[0])
    if not rows:
        return TableLayout(mark, offset, (), None)
    first = place + header
    cells = list(islice((cell for row in rows[first:] for cell in row), _SAMPLE_CELLS))
    names = tuple(rows[place]) if header else ("",) * len(rows[place])
    title = " ".join(cell for row in rows[: min(place, 10)] for cell in row)
    return TableLayout(
        mark, offset + ends[first], names, decimal_mark(pl.Series(cells, dtype=pl.String)), title
    )
