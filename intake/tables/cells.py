"""Column parsers: text, numbers, yes or no, and hours. Dates are in `dates`.

A parser sees a column's distinct cells at once, so a convention such as the decimal mark is decided for the
whole column, and a million rows cost little more than their distinct values. `Table` applies parsers.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from ..reading import Reading

# How R, pandas, SQL, SAS and spreadsheets write a missing value.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", ".", "?", "-", "--",
           "\u2013", "\u2014", "unknown", "missing")  # fmt: skip

_CELL = pl.col("cell")


class Style(NamedTuple):
    """What is known of a file's conventions before a column is looked at."""

    reading: Reading
    decimal: str | None
    """The decimal mark that the file's other cells use."""
    separator: str


class Ambiguous(Exception):
    """A column can be read in two ways. `cell` shows it, and `problem` follows the cell in a sentence."""

    def __init__(
        self, cell: str, problem: str, option: str, meanings: dict[str, str], hint: str = ""
    ) -> None:
        """`meanings` says what each value of the `option` of `Reading` would mean."""
        self.cell, self.problem, self.option, self.meanings, self.hint = cell, problem, option, meanings, hint


@dataclass(frozen=True)
class Parser:
    read: Callable[[pl.Series, Style], pl.Series]
    """From trimmed cells, null where missing, to values, null where unreadable. May raise `Ambiguous`."""
    expected: str
    """Ends the sentence "This cell is not ..."."""
    missing: tuple[str, ...] = MISSING

    def __call__(self, cells: pl.Series, style: Style) -> tuple[pl.Series, pl.Series]:
        """The values, and which cells hold something that is neither a value nor missing."""
        # Each step copies the cells, which may be a million notes, so it runs only if one needs it.
        if cells.str.contains(r"^\s|\s$").any():
            cells = cells.str.strip_chars()
        # The apostrophe is what `export.spreadsheet` and spreadsheets themselves put before such text.
        if cells.str.starts_with("'").any():
            cells = cells.str.replace(r"^'([=+\-@\t\r'])", "$1")
        if (odd := cells.str.contains(r"[^ -~]")).any():
            tidy = _CELL.str.replace_all("\r\n", "\n").str.strip_chars("\0\ufeff\u200b\u200e\u200f")
            tidy = tidy.str.normalize("NFC")
            if self.missing != ("",):  # In a value, unlike free text, full-width digits are just digits.
                wide = tidy.str.contains("[\uff01-\uff5e]")
                tidy = pl.when(wide).then(tidy.str.normalize("NFKC")).otherwise(tidy)
            cells = cells.clone().scatter(odd.arg_true(), _over(cells.filter(odd), tidy))
        cells = cells.set(
            cells.str.contains(f"(?i)^(?:{'|'.join(map(pl.escape_regex, self.missing))})$"), None
        )
        values = self.read(cells, style)
        return values, values.is_null() & cells.is_not_null()


def _over(cells: pl.Series, expression: pl.Expr) -> pl.Series:
    return cells.to_frame("cell").select(expression).to_series()


TEXT = Parser(lambda cells, _: cells, "text", missing=("",))


def choice(meanings: dict[str, object], expected: str) -> Parser:
    """Cells that are keys of `meanings`, which are in lower case, become its values."""
    return Parser(
        lambda cells, _: cells.str.to_lowercase().replace_strict(meanings, default=None),
        expected,
        tuple(word for word in MISSING if word not in meanings),
    )


# A spreadsheet saves TRUE and FALSE in its own language. REDCap's labels are Checked and Unchecked.
_YES = (
    "yes y yep true t 1 x \u2713 \u2714 \u2705 checked ja j wahr waar oui vrai si sí sì sim verdadero "
    "verdadeiro vero tak prawda kyllä ano да あり はい 有 是"
)
_NO = (
    "no n nope false f 0 unchecked nein nee nej falsch onwaar non faux não nao falso nie fałsz nei ei ne "
    "нет なし いいえ 無 无 否"
)
ANSWER_WORDS: dict[str, bool] = {
    word: yes for words, yes in ((_YES, True), (_NO, False)) for word in words.split()
}


def _yes_no(cells: pl.Series, _: Style) -> pl.Series:
    word = _CELL.str.to_lowercase().str.replace(r"^([01])[.,]0+$", "$1")
    return _over(cells, word.replace_strict(ANSWER_WORDS, default=None, return_dtype=pl.Boolean))


class _YesNo(Parser):
    def __call__(self, cells: pl.Series, style: Style) -> tuple[pl.Series, pl.Series]:
        values, bad = super().__call__(cells, style)
        # Beside a real "no" these mean unknown. Without one they may well be how this person writes no.
        if values.all():
            words = cells.str.strip_chars().str.strip_prefix("'").str.to_lowercase()
            bad |= words.is_in(["none", "-", "--", "\u2013", "\u2014"]).fill_null(False) & values.any()
        return values, bad


YES_NO: Parser = _YesNo(_yes_no, "yes or no")

# Cells that prove which mark is the decimal one, and the cell that could be either.
_EITHER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_GROUPED = r"^[+-]?[1-9][0-9]{{0,2}}(?:[{0}][0-9]{{3}})+(?:[{1}][0-9]*)?$"
_PLAIN = r"^[+-]?(?:[0-9]+[{0}]?[0-9]*|[{0}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


def _spelled_with(mark: str) -> pl.Expr:
    """The cell's value if `mark` is the decimal mark."""
    other = "," if mark == "." else "."
    fits = _CELL.str.contains(f"{_PLAIN.format(mark)}|{_GROUPED.format(other, mark)}")
    digits = _CELL.str.replace_all(other, "", literal=True).str.replace(mark, ".", literal=True)
    return pl.when(fits).then(digits.cast(pl.Float64, strict=False))


def _both_ways(cells: pl.Series) -> tuple[pl.Series, pl.Series, set[str]]:
    """The values with a decimal point and with a decimal comma, and the marks that some cell needs."""
    point, comma = _over(cells, _spelled_with(".")), _over(cells, _spelled_with(","))
    needed = {".": point.is_not_null() & comma.is_null(), ",": comma.is_not_null() & point.is_null()}
    return point, comma, {mark for mark, cells in needed.items() if cells.any()}


def decimal_mark(cells: pl.Series) -> str | None:
    """The decimal mark that these cells use, if they show one and only one."""
    marks = _both_ways(cells.filter(cells.str.contains("[.,]")).str.strip_chars())[2]
    return marks.pop() if len(marks) == 1 else None


def _numbers(cells: pl.Series, style: Style) -> pl.Series:
    stated = style.reading.decimal
    usual = stated or style.decimal or ("." if style.separator != ";" else None)
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count() and (usual == "." or not cells.str.contains(_EITHER).any()):
        return plain

    if usual == "," and not cells.str.contains(".", literal=True).any():
        plain = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return plain

    cells = cells.str.replace("\u2212", "-", literal=True)
    spaced = _CELL.str.contains(r"^[+-]?[0-9]{1,3}(?:[\s'\u2019][0-9]{3})+(?:[.,][0-9]*)?$")
    tidy = _over(cells, pl.when(spaced).then(_CELL.str.replace_all(r"[\s'\u2019]", "")).otherwise(_CELL))
    point, comma, marks = _both_ways(tidy)
    mark = stated or (marks.pop() if len(marks) == 1 else None if marks else style.decimal)
    doubtful = cells.filter(point != comma)
    if mark is None and len(doubtful):
        cell = doubtful[0]
        small, large = cell.replace(",", "."), cell.replace(",", "").replace(".", "")
        meanings = {mark: f"It is {small if mark in cell else large}" for mark in ".,"}
        raise Ambiguous(cell, f"may be {small} or {large}", "decimal", meanings)
    return comma.fill_null(point) if mark == "," else point.fill_null(comma)


def _within(values: pl.Series, low: float, high: float) -> pl.Series:
    # Adding zero turns -0.0 into 0.0, so that both spellings store the same record.
    return _over(values, pl.when(_CELL.is_finite() & _CELL.is_between(low, high)).then(_CELL + 0.0))


def number(low: float = -math.inf, high: float = math.inf, *, whole: bool = False) -> Parser:
    """Finite Float64 numbers from `low` to `high`, with a decimal point or comma and any thousands marks."""

    def read(cells: pl.Series, style: Style) -> pl.Series:
        values = _within(_numbers(cells, style), low, high)
        return _over(values, pl.when(_CELL.floor() == _CELL).then(_CELL)) if whole else values

    limits = f" from {low:,.10g} to {high:,.10g}" if math.isfinite(high - low) else ""
    return Parser(read, f"a {'whole ' if whole else ''}number{limits}")


NUMBER = number()

_AMOUNT = r"([0-9]+(?:[.,][0-9]{1,2})?)"
_CLOCK = r"^([0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9]))?\s*(?:h|hrs?)?$"
_UNITS = (
    rf"^p?(?:{_AMOUNT}\s*d(?:ays?)?[\s,]*)?t?(?:{_AMOUNT}\s*(?:h|hrs?|hours?|std)\.?[\s,]*(?:([0-5][0-9])$)?)?"
    rf"(?:{_AMOUNT}\s*(?:m|mins?|minutes?)\.?\s*)?(?:{_AMOUNT}\s*s)?$"
)


def _weighted(cells: pl.Series, pattern: str, seconds: tuple[int, ...]) -> pl.Series:
    parts = cells.str.to_lowercase().str.extract_groups(pattern).struct.unnest()
    parts = parts.select(pl.all().str.replace(",", ".", literal=True).cast(pl.Float64))
    total = pl.sum_horizontal(pl.nth(place) * weight for place, weight in enumerate(seconds)) / 3600
    return parts.select(pl.when(pl.any_horizontal(pl.all().is_not_null())).then(total)).to_series()


def hours(high: float = math.inf) -> Parser:
    """Durations as Float64 hours, up to `high`: `7.5`, `7:30`, `7h30`, `450 min`, `1d 02h 15m`, `PT7H30M`."""

    def read(cells: pl.Series, style: Style) -> pl.Series:
        values = _numbers(cells, style)
        quarters = set(cells.str.extract(r"^[0-9]+[.,]([0-9]+)$").drop_nulls().unique().head(5)) - {"00"}
        if {"30"} < quarters <= {"15", "30", "45"} and not style.reading.decimal:
            cell = cells.filter(cells.str.contains("[.,]30$"))[0]
            raise Ambiguous(
                cell,
                f"may be hours and minutes. If so write {cell[:-3]}:30",
                "decimal",
                {cell[-3]: "It is a decimal number of hours"},
            )
        if values.null_count() > cells.null_count():
            values = values.fill_null(_weighted(cells, _CLOCK, (3600, 60, 1)))
            values = values.fill_null(_weighted(cells, _UNITS, (86400, 3600, 60, 60, 1)))
        return _within(values, 0, high)

    return Parser(
        read, f"a duration{f' of up to {high:g} hours' if high < math.inf else ''}, like 7.5 or 7:30"
    )
