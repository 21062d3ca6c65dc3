"""A table while it is being worked out: what each column is taken for, and the values derived from them."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

from ...schema.words import our_name, role_of
from ..reading import Choice, Column, Question, name_key, quoted
from ..tables.cells import TEXT
from ..tables.table import LINE, ParsedColumn, Table
from .values import is_blank

DAILY, ATTACKS, EVENTS, TAGS = "a row a day", "a list of attacks", "a log of events", "tags in a cell"
DOSES, TREATMENTS = "a list of doses", "a list of treatments"

_SAMPLE = 500


class Draft:
    def __init__(self, table: Table) -> None:
        self.table, self.reading, self.name = table, table.reading, table.path.name
        self.shape = DAILY
        self.strict = True
        """Whether the file is in our own columns, where a cell that cannot be read is a fault."""
        self.roles: dict[str, str] = {}
        """The column that each role is read from."""
        self.uses: dict[str, str] = {}
        """What each column is taken for. The others may be factors."""
        self.values: dict[str, pl.Series] = {}
        """By role, what is not simply its column's cells."""
        self.tags: dict[str, pl.Series] = {}
        self.remarks: list[str] = []
        """How the file was understood, where that is not plain."""
        self.faults: list[pl.DataFrame] = []
        self.misfits: dict[int, str] = {}
        """By line, why a value cannot join its stored factor. The rest of the row can be read."""
        self.when = pl.DataFrame()
        """Each row's `day`, null if it has none, and perhaps its `minute`."""
        self.dated = True
        self._parsed: dict[str, ParsedColumn] = {}
        self._samples: dict[str, list[str]] = {}

    def __len__(self) -> int:
        return len(self.table.frame)

    @property
    def free(self) -> list[str]:
        """The columns that nothing is known of yet."""
        stated = set(map(name_key, self.reading.factor))
        return [
            column
            for column in self.table.columns
            if column not in self.uses
            and not column.endswith(" (unmapped)")
            and (name_key(column) not in stated or (our_name(column) or ("", 1))[1] == 0)
        ]

    def named(self, role: str) -> list[str]:
        """The free columns whose names suit a role, the surest first. One that the user named stands alone."""
        found = sorted(
            (column for column in self.free if role_of(column) == role),
            key=lambda column: (our_name(column) or ("", 99))[1],
        )
        for column in filter(our_name, found):
            self.table.find(column)  # Refuses a second column of this name.
        return [column for column in found if self.is_mapped(column)] or found

    def is_mapped(self, column: str) -> bool:
        return column in self.table.mapped

    def is_strict(self, column: str) -> bool:
        return self.strict and our_name(column) is not None

    def take(self, role: str, column: str, values: pl.Series | None = None) -> None:
        self.roles.setdefault(role, column)
        self.uses.setdefault(column, role)
        if values is not None:
            self.values[role] = values

    def rewrite(self, column: str, cells: pl.Series) -> None:
        self.table = self.table.holding(self.table.frame.with_columns(cells.alias(column)))
        self._parsed.pop(column, None)
        self._samples.pop(column, None)

    def sample(self, column: str) -> list[str]:
        """Cells that hold something, from all over the column."""
        if column not in self._samples:
            cells = self.table.frame[column].drop_nulls()
            cells = cells.gather_every(len(cells) // _SAMPLE + 1).cast(pl.String).str.strip_chars()
            self._samples[column] = [cell for cell in cells if not is_blank(cell)]
        return self._samples[column]

    def share(self, column: str, test: Callable[[str], object]) -> float:
        cells = Counter(self.sample(column))
        return sum(count for cell, count in cells.items() if test(cell)) / max(cells.total(), 1)

    def parsed(self, column: str) -> ParsedColumn:
        if column not in self._parsed:
            self._parsed[column] = self.table.attempt(column, TEXT)
        return self._parsed[column]

    def distinct(self, column: str) -> list[str]:
        return self.parsed(column).distinct.drop_nulls().to_list()

    def each(self, column: str, read: Callable[[str], Any], dtype: type[pl.DataType]) -> pl.Series:
        """`read` of each row's cell, which is called once for each distinct one."""
        parsed = self.parsed(column)
        values = [None if cell is None else read(cell) for cell in parsed.distinct]
        return pl.Series(values, dtype=dtype).gather(parsed.codes)

    def text(self, column: str) -> pl.Series:
        return self.parsed(column).values

    def filled(self, columns: Iterable[str]) -> pl.Series:
        found = self.constant(False)
        for column in columns:
            found |= self.each(column, lambda cell: not is_blank(cell), pl.Boolean).fill_null(False)
        return found

    def constant(self, value: bool | None) -> pl.Series:
        return pl.repeat(value, len(self), dtype=pl.Boolean, eager=True)

    def unreadable(self, column: str, rows: pl.Series, expected: str, *, decisive: bool = False) -> None:
        """A cell that decides its day is a fault. Another costs only itself, in a file of someone's own making."""
        if not rows.any():
            return
        cells = pl.DataFrame({LINE: self.table.frame[LINE], "cell": self.text(column)}).filter(rows)
        if decisive or self.is_strict(column):
            reasons = [f"{column} {quoted(cell)} is not {expected}" for cell in cells["cell"]]
            self.faults.append(cells.select(LINE, reason=pl.Series(reasons), column=pl.lit(column)))
        else:
            line, cell = cells.row(0)
            more = f", like {len(cells) - 1:,} more of its cells" * (len(cells) > 1)
            self.remarks.append(f"{self.own(column)} {quoted(cell)} at line {line} is left unknown{more}")

    def own(self, column: str) -> str:
        """The file's name for a column, whatever `--map` made of it."""
        return self.table.mapped.get(column, column)

    def examples(self, column: str) -> tuple[str, ...]:
        return tuple(cell[:40] for cell, _ in Counter(self.sample(column)).most_common(3))

    def columns(self) -> tuple[Column, ...]:
        return tuple(
            Column(self.own(column), self.uses.get(column), self.examples(column))
            for column in self.table.columns
        )

    def mapping(self, role: str, column: str, label: str) -> Choice:
        own = self.own(column)
        return Choice(f"{quoted(own)} {label}", "map", f"{role}={own}", self.examples(column))

    def question(self, cause: str, option: str, choices: Iterable[Choice], hint: str = "") -> Question:
        return Question(cause, option, tuple(choices), hint=hint, columns=self.columns())


def either(*columns: pl.Series) -> pl.Series:
    """Any yes, or the greatest number."""
    return (
        columns[0] if len(columns) == 1 else pl.select(pl.max_horizontal(*map(pl.lit, columns))).to_series()
    )


def where(rows: pl.Series, values: pl.Series | bool, otherwise: pl.Series | bool | None = None) -> pl.Series:
    return pl.select(pl.when(pl.lit(rows)).then(pl.lit(values)).otherwise(pl.lit(otherwise))).to_series()


def joined(columns: list[pl.Series], separator: str) -> pl.Series:
    text = pl.concat_str(map(pl.lit, columns), separator=separator, ignore_nulls=True)
    return pl.select(text.replace("", None)).to_series()
