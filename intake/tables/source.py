"""A file's content as UTF-8 text, whether it is compressed, in another encoding or a workbook."""

import atexit
import codecs
import csv
import datetime
import gzip
import io
import re
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

from ...schema.errors import InputError
from ...schema.words import HEADACHES, meanings, role_of
from ..reading import Choice, File, Question, Reading, Upload, name_key, quoted
from .copies import JSON
from .dates import month_of
from .documents import dated_notes, json_tables
from .layout import HEAD_ROWS, find_header

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CALENDAR = re.compile(rb"(?:\xef\xbb\xbf)?\s*BEGIN:VCALENDAR", re.IGNORECASE)
# What people mistake for tables, by its first bytes.
_NO_TABLES = {
    "R data": (b"RDX", b"RDA2\n", b"RDA3\n", b"X\n\0\0"),
    "SPSS data": (b"$FL2", b"$FL3"),
    "Stata data": (b"<stata_dta>",),
    "an SQLite database": (b"SQLite format 3",),
    "a PDF": (b"%PDF",),
    "compressed with bzip2 or xz, as R data can be": (b"BZh9", b"\xfd7zXZ"),
}
_LONGEST_NOTES = 2**20
_ACHES = {"headache", "migraine", "pain", "migraine_pain"}
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
SHEET = "(sheet)"
"""Where sheets are joined, the column that has the month and year of each row's."""


def as_file(path: File | str) -> File:
    return path if isinstance(path, Upload) else Path(path)


def not_text(path: File, encoding: str) -> InputError:
    return Question(
        f"{path.name} is not {encoding} text. Save it as CSV UTF-8, or name its encoding.",
        "encoding",
        (
            Choice("Excel's CSV in Western Europe and the Americas", "encoding", "cp1252"),
            Choice("Excel's CSV in Central Europe", "encoding", "cp1250"),
            Choice('Excel\'s "Unicode Text"', "encoding", "utf-16"),
        ),
        open_ended=True,
    )


def _convert(
    file: io.BufferedReader,
    path: File,
    reading: Reading,
    expect: Collection[str],
    target: IO[bytes],
    monthly: bool = False,
) -> tuple[str, list[str]]:
    """Writes `file` as UTF-8 with line feeds.

    A `workbook`, `calendar` or `JSON` becomes CSV, and is named, as are the sheets that are left out.
    """
    if file.peek(4).startswith(_WORKBOOKS):
        text, others = _sheet(file, path, reading, expect, monthly)
        target.write(text)
        return "workbook", others
    binary = cast(io.BufferedReader, gzip.open(file)) if file.peek(2).startswith(_GZIP) else file  # noqa: SIM115
    try:
        start = binary.peek(64)
        if kind := next((kind for kind, marks in _NO_TABLES.items() if start.startswith(marks)), None):
            raise InputError(f"{path.name} is {kind}, and no table. Save it as CSV.")
        if JSON.match(start):
            if not monthly:
                raise InputError(f"{path.name} is JSON, and no table. Save it as CSV.")
            tables = json_tables(binary.read().decode(reading.encoding), path.name)
            asked = {name: tables[name] for name in _asked_for(tables, path, reading, monthly) or tables}
            text, chosen = _chosen(asked, path, reading, expect, monthly)
            target.write(text)
            return "JSON", [name for name in tables if name not in chosen]
        if _CALENDAR.match(start):
            from .calendars import calendar_rows

            target.write(_csv(calendar_rows(binary.read().decode(reading.encoding), path, reading)))
            return "calendar", []
        writer = io.TextIOWrapper(target, "utf-8", newline="")
        shutil.copyfileobj(io.TextIOWrapper(binary, reading.encoding), writer, 1 << 20)
        writer.detach()
    except UnicodeError as error:
        raise not_text(path, reading.encoding) from error
    except LookupError as error:
        raise InputError(
            f"{quoted(reading.encoding)} is not an encoding. Try cp1252 or utf-16 for --encoding."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} is a damaged gzip file: {error}.") from error
    return "", []


def load(
    path: File, reading: Reading, expect: Collection[str], *, monthly: bool
) -> tuple[bytes, str, list[str]]:
    """The file as UTF-8, what it was if not text, and its other sheets. `monthly` joins those of the months."""
    with path.open("rb") as file:
        origin, others = _convert(file, path, reading, expect, text := io.BytesIO(), monthly)
    if (
        monthly
        and not origin
        and text.tell() < _LONGEST_NOTES
        and (rows := dated_notes(text.getvalue().decode()))
    ):
        return _csv(rows), "notes", []
    return text.getvalue().removeprefix(codecs.BOM_UTF8), origin, others


def plain_file(path: Path, reading: Reading, expect: Collection[str]) -> tuple[Path, str]:
    """Like `load`, but on disk: `path` itself if it will do, or else a private copy that lasts until exit."""
    with path.open("rb") as file:
        start = file.peek(1 << 16)
        utf8 = name_key(reading.encoding) in ("utf8", "utf8sig")
        usual_lines = not re.search(rb"\r[^\n]", start)
        if utf8 and usual_lines and path.is_file() and not start.startswith((_GZIP, *_WORKBOOKS)):
            return path, ""
        folder = tempfile.mkdtemp(prefix="interictal-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        copy = Path(folder, "table.csv")
        with copy.open("wb") as target:
            return copy, _convert(file, path, reading, expect, target)[0]


def _cell(value: object) -> str:
    if isinstance(value, float):
        # A spreadsheet shows 15 digits, and so hides that its 0.1 + 0.2 is not 0.3.
        return f"{value:.0f}" if value.is_integer() else f"{value:.15g}"
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime.time | datetime.datetime):
        return value.isoformat(timespec="seconds")
    # An error such as #DIV/0! keeps its text, so that it is not taken for an empty cell.
    return str(getattr(value, "value", value))


def _rows(sheet: "CalamineSheet") -> list[list[Any]]:
    from python_calamine import MergedCellsNotSupported

    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # A name or date that is merged down over several rows is each one's, though only the first holds it.
    with suppress(MergedCellsNotSupported):
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            if left == right and top < len(rows) and left < len(rows[top]):
                for row in rows[top + 1 : bottom + 1]:
                    row[left] = rows[top][left]
    return rows


def _sheet(
    file: IO[bytes], path: File, reading: Reading, expect: Collection[str], monthly: bool
) -> tuple[bytes, list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        names = _asked_for(book.sheet_names, path, reading, monthly) or visible
        sheets = {name: _rows(book.get_sheet_by_name(name, load_merged_cells=True)) for name in names}
    except CalamineError as error:
        raise InputError(
            f"{path.name} is not a workbook that can be read ({error}). Save it as CSV."
        ) from error

    texts = {name: [list(map(_cell, row)) for row in rows] for name, rows in sheets.items() if rows}
    text, chosen = _chosen(texts, path, reading, expect, monthly)
    return text, [name for name in visible if name not in chosen and sheets.get(name) != []]


def is_for_doses(sheet: str) -> bool:
    return bool(meanings(sheet) & {"medicine", "dose"})


def _asked_for(sheets: Collection[str], path: File, reading: Reading, monthly: bool) -> list[str]:
    """The sheet that `--sheet` names, if it names one."""
    names = [name for name in sheets if reading.sheet and name_key(name) == name_key(reading.sheet)]
    if reading.sheet and not names and not (monthly and reading.sheet == "all"):
        raise InputError(f'{path.name} has no sheet "{reading.sheet}". It has: {", ".join(sheets)}.')
    return names


def _chosen(
    texts: dict[str, list[list[str]]], path: File, reading: Reading, expect: Collection[str], monthly: bool
) -> tuple[bytes, list[str]]:
    """The one table among these sheets, or those of the months as one, and their names."""
    every = monthly and reading.sheet == "all" and "all" not in map(name_key, texts)
    found = {name: find_header(rows[:HEAD_ROWS], expect) for name, rows in texts.items()}
    headers = {name: list(map(name_key, texts[name][place])) for name, (_, place) in found.items()}
    roles = {name: set(map(role_of, texts[name][place])) for name, (_, place) in found.items() if monthly}
    aching = {name for name in roles if roles[name] & _ACHES or meanings(name) & HEADACHES}
    # Doses are read apart, or their rows would pass for attacks.
    doses = set(filter(is_for_doses, roles)) - aching
    if any(score[0] for name, (score, _) in found.items() if name not in doses):
        found = {name: each for name, each in found.items() if name not in doses}
    # Two expected names make a table of ours, so a second such sheet may hold more of the same data.
    best = min(max((score[:2] for score, _ in found.values()), default=(0, False)), (2, False))
    tables = [name for name, (score, _) in found.items() if score[:2] >= best]
    dated = [name for name in tables if monthly and (month_of(name) or _YEAR.fullmatch(name.strip()))]
    # A summary beside the months has other columns than they.
    rest = [name for name in tables if name not in dated]
    alike = any(headers[name] == headers[other] for name in rest for other in dated)
    if every or (dated and not alike and len(dated) > len(rest)):
        chosen = tables if every else dated
        if len(texts) > 1:
            reading.remark(
                f"{len(chosen)} sheets are read as one table, whose lines count on from sheet to sheet."
            )
        return _csv(_joined({name: (texts[name], found[name][1]) for name in chosen})), chosen
    if len(tables) > 1:
        # Joined to a list of attacks, each night of a list of nights would be one.
        answered = any(roles[name] & {"headache", "migraine"} for name in aching)
        joinable = monthly and (answered or len({name in aching for name in tables}) == 1)
        choices = [Choice(f"The sheet {quoted(name)}", "sheet", name) for name in tables]
        choices += [Choice("All of them, as one table", "sheet", "all")] * joinable
        raise Question(
            f"{path.name} has several tables: {', '.join(tables)}.",
            "sheet",
            tuple(choices),
            hint="Choose one with --sheet.",
        )
    return _csv(row for name in tables for row in texts[name]), tables


def _joined(sheets: dict[str, tuple[list[list[str]], int]]) -> list[list[str]]:
    """The rows under each sheet's header, in columns that are matched by name."""
    names: dict[tuple[str, int], str] = {}
    records = []
    for sheet, (rows, place) in sheets.items():
        plain = list(map(name_key, rows[place]))
        keys = [(key, plain[:column].count(key)) for column, key in enumerate(plain)]
        names |= {key: name for key, name in zip(keys, rows[place], strict=True) if key not in names}
        label = month_of(sheet) or sheet
        years = _YEAR.findall(" ".join([label, *(cell for row in rows[:place] for cell in row)]))
        label += f" {years[0]}" if years and years[0] not in label else ""
        records += [(label, dict(zip(keys, row, strict=False))) for row in rows[place + 1 :]]
    # The first sheet's rows keep their numbers.
    above = [[""]] * next(iter(sheets.values()))[1]
    below = [[*(row.get(key, "") for key in names), label * any(row.values())] for label, row in records]
    return [*above, [*names.values(), SHEET], *below]


def _csv(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
