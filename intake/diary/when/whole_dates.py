"""Dates that are spread over columns or sheets, lack a year, or are ranges, made whole."""

import datetime
import re
from dataclasses import replace

import polars as pl

from ....schema.errors import InputError
from ....schema.words import meanings, role_of
from ...reading import Choice, Question, quoted
from ...tables.dates import MOMENT, is_date, month_in, month_of
from ...tables.ranges import date_range, has_date
from ...tables.source import SHEET
from ...tables.table import LINE, Table
from ..draft import Draft
from ..layouts import day_of_month

LAST_DAY = "the last day"
"""The column for the ends of ranges."""
# A step back of over this many months is one forward, into a new year.
_NEW_YEAR = 8
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
# Where every time has an offset, this is a zone of the Americas, and no end.
_OFFSET = re.compile(r"\d[+-]\d\d:\d\d$")
_WESTERN = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d-(?:0[3-9]:00|10:00|0[23]:30)")
WHOLE = re.compile(r"-?\d{1,6}(?:\.0)?")


def with_dates(table: Table) -> Table:
    """The table with a whole date in each row."""
    return _with_last_days(_joined_dates(table))


def _with_last_days(table: Table) -> Table:
    """A range of dates in one cell as its first, and its last under `LAST_DAY`."""
    draft = Draft(table)
    column = next((each for each in _datable(draft) if draft.share(each, has_date) > 0.5), None)
    if not column or any(is_dated(draft, each) for each in draft.named("end")):
        return table
    ranges = {cell: found for cell in _unplain(draft, column) if (found := date_range(cell))}
    if not ranges or (all(map(_WESTERN.fullmatch, ranges)) and draft.share(column, _OFFSET.search) == 1):
        return table
    first = draft.each(column, lambda cell: ranges.get(cell, (cell,))[0], pl.String)
    last = draft.each(column, lambda cell: ranges.get(cell, (None, None))[1], pl.String)
    if not draft.named("hours") + draft.named("end"):
        last = last.fill_null(first.str.replace(r"(?i)(?:t|,? )\d+:\d\d[\d:\sapm]*(?:\(.*)?$", ""))
    # One of the two columns may settle the order of day and month for both.
    both = table.holding(pl.concat(table.frame.select(LINE, each.alias(column)) for each in (first, last)))
    lent = draft.each(column, lambda cell: ranges[cell].lent if cell in ranges else "", pl.String)
    parts = _carried_over(both.attempt(column, MOMENT).values.struct.unnest(), lent)
    lengths = (parts["date"][len(first) :] - parts["date"][: len(first)]).dt.total_days().drop_nulls()
    if (lengths >= 6).sum() > max(1, 0.7 * first.count()):
        raise InputError(
            f"{draft.name}: rows cover a week or more each, so the headache days are unknown. "
            "If each is one attack, give its dates in the columns start and end."
        )
    clocks = pl.format(" {}:{}", pl.col("minute") // 60, (pl.col("minute") % 60).cast(pl.String).str.zfill(2))
    texts = parts.select(pl.col("date").cast(pl.String) + clocks.fill_null("")).to_series()
    texts = texts.fill_null(both.frame[column])
    return table.holding(
        table.frame.with_columns(texts[: len(first)].alias(column), texts[len(first) :].alias(LAST_DAY))
    )


def _carried_over(parts: pl.DataFrame, lent: pl.Series) -> pl.DataFrame:
    """The firsts and then the lasts of ranges, with those mended that run over a new year or midnight."""
    first, last = parts[: len(lent)], parts[len(lent) :]
    start, end, date, minute = first["date"], last["date"], pl.col("date"), pl.col("minute")
    wraps = start.dt.month() - end.dt.month() > _NEW_YEAR
    overnight = (lent == "last day") & (last["minute"] < first["minute"])
    # An attack that ends on the stroke of midnight does not cover the new day.
    midnight = overnight & (last["minute"] == 0)
    earlier = pl.when(wraps & (lent == "first year")).then(date.dt.offset_by("-1y"))
    later = pl.when(wraps & (lent == "last year")).then(date.dt.offset_by("1y"))
    later = later.when(overnight & ~midnight).then(date.dt.offset_by("1d"))
    ends = last.select(date=later.otherwise(date), minute=pl.when(midnight).then(1439).otherwise(minute))
    return pl.concat([first.with_columns(date=earlier.otherwise(date)), ends])


def _unplain(draft: Draft, column: str) -> pl.Series:
    """The cells that may be ranges. A large file has next to none."""
    cells = draft.table.frame[column].unique().drop_nulls().cast(pl.String).str.strip_chars()
    return cells.filter(
        ~cells.str.contains(r"^\d+[-/.]\d+[-/.]\d+(?:[T ][\d:.]+ ?(?:[AP]M|Z|[+-]\d\d:?00)?)?$")
        | cells.str.contains(r" \d+:\d\d ?-\d\d:00$")
    )


def _datable(draft: Draft) -> list[str]:
    return [column for role in ("date", "start", "day") for column in draft.named(role)]


def _joined_dates(table: Table) -> Table:
    draft = Draft(table)
    if any(draft.share(column, has_date) > 0.5 for role in ("date", "start") for column in draft.named(role)):
        return table.holding(table.frame.drop(SHEET, strict=False))
    year, month = (
        next((column for column in table.columns if meanings(column) == {part}), None)
        for part in ("year", "month")
    )
    for column in (*draft.named("date"), *draft.named("day"), *table.columns[:1]):
        cells = draft.text(column).str.strip_suffix(".0")
        within = month if month and role_of(column) else SHEET if SHEET in table.columns else None
        if within == SHEET and draft.share(SHEET, month_of) < 1:
            within = None
        if year and month and role_of(column) == "day":
            parts = (
                draft.text(part).str.strip_suffix(".0").fill_null(strategy="forward")
                for part in (year, month)
            )
            dates = pl.concat_str(*map(pl.lit, parts), pl.lit(cells), separator="-")
            return table.holding(
                table.frame.drop(year, month, column, SHEET, strict=False).with_columns(date=dates)
            )
        titled = (
            month_in(table.layout.title)
            if role_of(column) in ("date", "day") and not draft.named("person")
            else None
        )
        headed = role_of(column) and draft.share(column, month_of) > 0
        if (
            (within or titled or headed)
            and draft.share(column, day_of_month) > 0.5
            and not draft.share(column, _beyond_a_month)
        ):
            if within:
                months = draft.each(within, lambda cell: month_of(cell) or cell.removesuffix(".0"), pl.String)
            else:
                # The month stands in the title, or in a row of its own above its days.
                months = draft.each(column, month_of, pl.String)
                cells = cells.set(months.is_not_null(), None)
            months = months.fill_null(strategy="forward").fill_null(titled or "")
            if (
                not within
                and not headed
                and (cells.cast(pl.Int32, strict=False).drop_nulls().diff() < 0).any()
            ):
                continue  # These days run on into another month.
            days = pl.select(
                pl.concat_str(pl.lit(cells).str.strip_chars_end("."), pl.lit(months), separator=" ")
            )
            cells = days.to_series()
        elif not (role_of(column) and draft.share(column, _lacks_year) > 0.5):
            continue
        years = draft.text(year) if year else draft.text(SHEET) if SHEET in table.columns else None
        dates = _dated(table, cells, years)
        spent = {column, year, month, SHEET, *draft.named("date")} - {None}
        return table.holding(table.frame.drop(spent, strict=False).with_columns(date=dates))
    return table.holding(table.frame.drop(SHEET, strict=False))


def _beyond_a_month(cell: str) -> bool:
    return bool(WHOLE.fullmatch(cell)) and not day_of_month(cell)


def _lacks_year(cell: str) -> bool:
    return not cell.isdigit() and not is_date(cell) and has_date(_with_year(cell, 2000))


def _with_year(cell: str, year: int) -> str:
    return f"{cell.rstrip('.')} {year}"


def _dated(table: Table, cells: pl.Series, years: pl.Series | None) -> pl.Series:
    """Days and months with their years: a row's own, or else the first row's, counted on through January."""
    stated = years.fill_null(strategy="forward") if years is not None else [None] * len(cells)
    own = [_YEAR.search(f"{cell} {year}") for cell, year in zip(cells, stated, strict=True)]
    plain = cells.str.replace(r"\W*\b(?:19|20)\d\d\b\W*", " ").str.strip_chars()
    leap = pl.Series([cell and _with_year(cell, 2000) for cell in plain], dtype=pl.String)
    ranges = [cell and date_range(cell) for cell in leap]
    sides = [found or (cell, cell) for cell, found in zip(leap, ranges, strict=True)]
    leap = pl.Series([each[side] for side in (0, 1) for each in sides], dtype=pl.String)
    order = (
        replace(table.reading, date_order="dmy")
        if leap.str.contains(r"^\d+ \d+ ").any() and not any(ranges)
        else table.reading
    )
    parts = MOMENT(leap, table.style._replace(reading=order))[0].struct.field("date")

    named = set(_YEAR.findall(" ".join((table.layout.title, table.layout.header[0])))) or set(
        _YEAR.findall(table.path.name)
    )
    year = table.reading.year or (int(named.pop()) if len(named) == 1 else None)
    dates, last = [], None
    for cell, date, end, found in zip(cells, parts[: len(cells)], parts[len(cells) :], own, strict=True):
        if date is None or end is None:
            dates.append(cell)
            continue
        # Over a new year, a sheet's or a title's year may be that of either end.
        wraps = date.month - end.month > _NEW_YEAR
        if wraps and (written := _YEAR.search(cell)):
            year = int(written[0]) - 1
        elif found and not wraps:
            year = int(found[0])
        elif year is None or (wraps and not last and not table.reading.year):
            this = datetime.date.today().year
            raise Question(
                f"{table.path.name} has dates without a year, such as {quoted(cell)}. Which year is the first in?",
                "year",
                tuple(Choice(str(each), "year", str(each)) for each in range(this, this - 3, -1)),
                open_ended=True,
            )
        elif last and abs(date.month - last.month) > _NEW_YEAR:
            year += 1 if date.month < last.month else -1
        whole = f"{year}-{date:%m-%d}" + f" to {year + wraps}-{end:%m-%d}" * (end != date)
        dates.append(cell if found and int(found[0]) not in (year, year + wraps) else whole)
        last = date
    return pl.Series(dates, dtype=pl.String)


def is_dated(draft: Draft, column: str) -> bool:
    return draft.share(column, is_date) > 0.5
