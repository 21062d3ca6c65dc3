"""The one reader for every table: CSV with any common separator, gzipped or not, and workbooks.

    table = read_table(path, reading, expect=["subject", "group"])
    subjects = table.parse(table.need("subject"), TEXT)
    features = table.matrix([name for name in table.columns if "_" in name])

    table = scan_table(path, reading, expect=["person", "date"])  # larger than memory
    visits = table.rows.select(LINE, date=table.expression(table.need("date"), DATE))

Cells stay text until a parser from `cells` or `dates` reads their column. A cell that a parser cannot read is
an InputError that names the file, line, column and cell; `Table.attempt` returns such cells instead.
"""

import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...schema.errors import InputError
from ..reading import Choice, Question, Reading, name_key, quoted
from . import delimited, source
from .cells import NUMBER, TEXT, YES_NO, Ambiguous, Parser, Style, choice, hours, number
from .dates import DATE
from .delimited import LINE, TOO_LONG
from .header import REPEATED, column_names, read_layout
from .layout import TableLayout
from .source import File

__all__ = [
    "DATE",
    "LINE",
    "NUMBER",
    "TEXT",
    "YES_NO",
    "Parser",
    "Reading",
    "Table",
    "TableLayout",
    "choice",
    "hours",
    "name_key",
    "number",
    "quoted",
    "read_table",
    "scan_table",
]  # fmt: skip

TRIMMED = pl.exclude(LINE).cast(pl.String).str.strip_chars().replace("", None)

_DEFAULT = Reading()


class ParsedColumn(NamedTuple):
    """A parsed column, as its distinct cells and each row's place among them."""

    cells: pl.Series
    distinct: pl.Series
    """The value of each of `cells`: null if it is missing or unreadable."""
    unreadable: pl.Series
    codes: pl.Series

    @property
    def values(self) -> pl.Series:
        return self.distinct.gather(self.codes)

    @property
    def bad_rows(self) -> pl.Series:
        return self.unreadable.gather(self.codes).arg_true() if self.unreadable.any() else self.codes.clear()


@dataclass
class Table:
    path: File
    reading: Reading
    layout: TableLayout
    columns: list[str]
    """The file's names, trimmed and after `--map`, in its order. One without a name is `column N`."""
    rows: pl.LazyFrame
    """`LINE` and `columns`, as the file's untrimmed text, without empty rows."""
    plain_path: Path | None = None
    """From `scan_table`: the uncompressed UTF-8 file that `layout` describes, for another engine."""
    mapped: dict[str, str] = field(default_factory=dict)
    """The file's own name for each column that `--map` renamed."""

    @cached_property
    def frame(self) -> pl.DataFrame:
        """`rows` in memory."""
        return self.collect(self.rows)

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        """Runs a query over `rows`, in bounded memory. A malformed file is an InputError."""
        try:
            return query.collect(engine="streaming")
        except delimited.MALFORMED as error:
            if self.plain_path:
                try:
                    with self.plain_path.open(encoding="utf-8-sig", newline="\n") as lines:
                        for line, row in delimited.careful_rows(lines, self.path.name, self.layout):
                            if row is None:
                                raise InputError(f"{self.path.name}, line {line}: {TOO_LONG}.")
                except UnicodeError:
                    raise source.not_text(self.path, self.reading.encoding) from error
            raise InputError(f"{self.path.name} is malformed: {str(error).splitlines()[0]}") from error

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that the file has, whatever its case or spacing."""
        for name in names:
            if found := self._by_key.get(name_key(name)):
                if len(found) > 1:
                    raise InputError(
                        f"{self.path.name} has {len(found)} columns called {quoted(found[0])}. "
                        "Rename or remove all but one."
                    )
                return found[0]
        return None

    def need(self, *names: str) -> str:
        """Like `find`, but a file without any of them is an InputError that names `--map`."""
        if found := self.find(*names):
            return found
        shown = ", ".join(map(quoted, self.columns[:12])) + (", ..." if len(self.columns) > 12 else "")
        raise Question(
            f'{self.path.name} has no column "{names[0]}". Its columns are {shown}.',
            "map",
            hint=f'Say which one it is: --map "{names[0]}=ITS NAME".',
        )

    def parse(self, column: str, parser: Parser, *, required: bool = False) -> pl.Series:
        """A column's values, null where missing. With `required`, a missing one is an error too."""
        parsed = self.attempt(column, parser)
        self._refuse_any(column, parser, parsed.cells.filter(parsed.unreadable))
        values = parsed.values.alias(column)
        if required and values.has_nulls():
            raise self.error(self.frame[LINE][values.is_null().arg_true()[0]], f"{column} has no value.")
        return values

    def attempt(self, column: str, parser: Parser) -> ParsedColumn:
        """Like `parse`, but unreadable cells are marked and not refused. An ambiguous column still is."""
        text = self.frame[column]
        if text.dtype == pl.String:
            if delimited.is_prose(text):
                return self.reparse(
                    column,
                    ParsedColumn(text, text, text, pl.arange(0, len(text), dtype=pl.UInt32, eager=True)),
                    parser,
                )
            text = text.cast(pl.Categorical(pl.Categories.random()))
        cells = text.unique(maintain_order=True).drop_nulls()
        present = cells.to_physical().to_numpy()
        null = int(present.max(initial=0)) + 1
        places = np.full(null + 1, len(cells), np.uint32)
        places[present] = np.arange(len(cells))
        codes = pl.Series(places.take(text.to_physical().fill_null(null).to_numpy()))
        cells = cells.cast(pl.String).extend_constant(None, 1)
        return self.reparse(column, ParsedColumn(cells, cells, cells, codes), parser)

    def reparse(self, column: str, parsed: ParsedColumn, parser: Parser) -> ParsedColumn:
        """`attempt` with another parser, without another pass over the rows."""
        with self._located([column]):
            return ParsedColumn(parsed.cells, *parser(parsed.cells, self.style), parsed.codes)

    def expression(self, column: str, parser: Parser) -> pl.Expr:
        """`parse` as an expression over `rows`. It costs a pass now, which holds the distinct cells."""
        cells = self.collect(self.rows.select(pl.col(column).unique().drop_nulls())).to_series().sort()
        with self._located([column]):
            values, unreadable = parser(cells, self.style)
        self._refuse_any(column, parser, cells.filter(unreadable))
        return pl.col(column).replace_strict(cells, values, default=None, return_dtype=values.dtype)

    def matrix(self, columns: Sequence[str]) -> NDArray[np.float64]:
        """[row, column] of numbers, NaN where missing. One decimal mark is decided for all of them."""
        if not columns:
            return np.empty((len(self.frame), 0))
        cells = pl.concat([self.frame[column] for column in columns], rechunk=True)
        values = cells.cast(pl.Float64, strict=False)
        # Nearly always the cells are plain numbers, and then there is nothing to trim or decide.
        plain = values.null_count() == cells.null_count() and values.is_finite().all()
        if not (plain and (self.reading.decimal or self.layout.decimal) == "."):
            with self._located(columns):
                values, unreadable = NUMBER(cells, self.style)
            if unreadable.any():
                place = int(unreadable.arg_true()[0])
                self._refuse_any(columns[place // len(self.frame)], NUMBER, cells.slice(place, 1))
        return np.array(values.to_numpy().reshape(len(columns), -1).T, order="C")

    def holding(self, frame: pl.DataFrame) -> "Table":
        """This file's table, rearranged: `frame` has `LINE` and columns of text."""
        table = Table(
            self.path, self.reading, self.layout, frame.drop(LINE).columns, frame.lazy(), None, self.mapped
        )
        table.frame = frame
        return table

    def trimmed(self) -> "Table":
        """With columns of String whose cells are trimmed, and null where empty."""
        return self.holding(self.frame.with_columns(TRIMMED))

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path.name}, line {line}: {problem}")

    @property
    def style(self) -> Style:
        return Style(self.reading, self.layout.decimal, self.layout.separator)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for column in self.columns:
            found.setdefault(name_key(REPEATED.sub("", column)), []).append(column)
        return found

    def _first(self, column: str, where: pl.Expr) -> tuple[int, str] | None:
        found = self.collect(self.rows.filter(where).select(LINE, column).head(1))
        return (found.item(0, 0), found.item(0, 1)) if len(found) else None

    def _refuse_any(self, column: str, parser: Parser, cells: pl.Series) -> None:
        if len(cells) and (
            found := self._first(column, pl.col(column).cast(pl.String).is_in(cells.implode()))
        ):
            raise self.error(found[0], f"{column} {quoted(found[1])} is not {parser.expected}.")

    @contextmanager
    def _located(self, columns: Sequence[str]) -> Iterator[None]:
        try:
            yield
        except Ambiguous as doubt:
            place = f"{self.path.name}:"
            for column in columns:
                if found := self._first(
                    column, pl.col(column).cast(pl.String).str.strip_chars() == doubt.cell
                ):
                    place = self.error(found[0], column)
                    break
            cause = f"{place} {quoted(doubt.cell)} {doubt.problem}{'.' if doubt.meanings else '?'}"
            choices = tuple(Choice(label, doubt.option, value) for value, label in doubt.meanings.items())
            raise Question(cause, doubt.option, choices, hint=doubt.hint) from None


def read_table(
    path: File | str, reading: Reading = _DEFAULT, *, expect: Collection[str] = (), header: bool = True
) -> Table:
    """Reads a table into memory.

    `expect` holds names that its header may have, which tell the header from a title above it. A table
    without a `header` has the columns `column 1`, `column 2`...
    """
    table, too_long = read_ragged(path, reading, expect=expect, header=header)
    if too_long:
        raise table.error(too_long[0], f"{TOO_LONG}.")
    return table


def read_ragged(
    path: File | str, reading: Reading, *, expect: Collection[str], header: bool = True, diary: bool = False
) -> tuple[Table, list[int]]:
    """Like `read_table`, but rows longer than the header are left out, and their lines returned.

    A `diary` may have a sheet for each month. Its columns are Categorical, which takes a quarter of the memory.
    """
    path, expect = source.as_file(path), [*expect, *reading.map, *reading.map.values()]
    data, origin, others = source.load(path, reading, expect, monthly=diary)
    layout = read_layout(io.BytesIO(data), path, reading, expect, header, origin)
    layout = replace(layout, other_sheets=tuple(others))
    names = column_names(path, layout, reading)
    own = column_names(path, layout, replace(reading, map={})) if reading.map else names
    mapped = {
        name: theirs for name, theirs in zip(names, own, strict=True) if name in reading.map or name != theirs
    }
    # A workbook's rows keep the numbers that its user sees.
    frame, too_long = delimited.read(data, path.name, layout, names, compact=diary, count_breaks=not origin)
    if origin not in ("", "workbook"):  # Their header is of our making.
        frame = frame.with_columns(pl.col(LINE) - layout.skip_lines)
    return Table(path, reading, layout, names, frame.lazy(), None, mapped).holding(frame), too_long


def scan_table(path: Path | str, reading: Reading = _DEFAULT, *, expect: Collection[str] = ()) -> Table:
    """Opens a table without reading its rows, so it may be larger than memory.

    Use `rows`, `expression` and `collect`, or hand `plain_path` and `layout` to another engine. `LINE` counts
    a row whose quoted cell spans lines as one line, as a spreadsheet does.
    """
    path, expect = Path(path), [*expect, *reading.map, *reading.map.values()]
    plain, origin = source.plain_file(path, reading, expect)
    with plain.open("rb") as file:
        layout = read_layout(file, path, reading, expect, True, origin)
    names = column_names(path, layout, reading)
    rows = delimited.scan(plain, layout, names).filter(~delimited.is_filler(layout.header, names))
    return Table(path, reading, layout, names, rows, plain)
