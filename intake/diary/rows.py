"""The rows of a diary's table as values. Rows with a cell that cannot be read are set aside."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from ...models.diary import DAY, SLOTS
from ...schema.errors import InputError
from ...schema.records import MAX_EPISODE_DAYS, MAX_NOTE
from ...schema.variables import MAX_VALUE, Variable
from ..tables.cells import NUMBER, TEXT, YES_NO, Parser, Style
from ..tables.dates import MOMENT
from ..tables.table import LINE, TRIMMED, quoted
from ..tables.unused import UnusedRows
from .checks import number_people
from .columns import SLOT
from .draft import ATTACKS, EVENTS, TREATMENTS, Draft, either
from .factors import find_factors
from .when.dating import DAY_NUMBER, day_column

_UNIT = (
    r"(?i)^(?:[(\[].*[)\]]|\W+|h|hrs?|hours?|min|mg|y(?:es)?/no?|[01] ?(?:-|to) ?10|[dmy/.-]{6,10}|am/pm)$"
)
_SUMMARY = r"(?i)^(?:#|(?:grand |sub)?totals?\b|(?:sum|mean|average|avg|median|count)\b)"


def _names(cells: pl.Series, _: Style) -> pl.Series:
    names = cells.str.replace_all(r"\p{Cf}", "").str.replace_all(r"\s+", " ")
    # Once a column of ids has a gap, pandas writes 7 as 7.0. A spreadsheet writes a long one as 1.2E+11.
    names = names.str.replace(r"^([0-9]+)\.0$", "$1")
    # In just these spellings: Na and Nan are names.
    lost = names.str.contains(r"^(?:NA|N/A|n/a|NaN|nan|NULL|null|<NA>|#N/A|#[A-Z/0]+[!?])$")
    return names.set(
        lost
        | ~names.str.len_chars().is_between(1, 200)
        | names.str.contains(r"\p{C}|^[0-9](?:[.,][0-9]+)?E\+[0-9]+$"),
        None,
    )


def _instants(cells: pl.Series, style: Style) -> pl.Series:
    """Seconds, or a number as it is: they serve only to put a slot's records in order."""
    numbers = NUMBER.read(cells, style)
    if numbers.null_count() == cells.null_count():
        return numbers
    parts = MOMENT.read(cells, style._replace(reading=replace(style.reading, timezone="UTC"))).struct.unnest()
    seconds = cells.str.extract(r":\d\d:(\d\d(?:\.\d+)?)").cast(pl.Float64).fill_null(0)
    return (parts["date"].cast(pl.Float64) * 1440 + parts["minute"].fill_null(0)) * 60 + seconds


_NAME = Parser(_names, "a name of up to 200 printable characters, or a whole id", TEXT.missing)
_INSTANT = Parser(_instants, "a date and time")


class Rows(NamedTuple):
    frame: pl.DataFrame
    """`LINE`, `person`, `day`, `slot`, and a column for each of the file's answers."""
    names: dict[str, str]
    """The file's name for each column."""
    spellings: list[list[str]]
    dated: bool
    factors: tuple[Variable, ...]
    lists_attacks: bool
    aching: pl.Series
    """The lines that tell of a headache, or may."""


def read_rows(draft: Draft, unused: UnusedRows) -> Rows:
    listing = draft.shape in (ATTACKS, EVENTS, TREATMENTS)
    factors = [] if listing else find_factors(draft)
    values = draft.values | {f"factor {place}": column for place, (_, column) in enumerate(factors)}
    roles = draft.roles | {f"factor {place}": each.name for place, (each, _) in enumerate(factors)}
    table, frame = draft.table, draft.when.with_columns(draft.table.frame[LINE], **values)

    if "deleted" in roles:
        deleted = table.attempt(roles["deleted"], YES_NO).values.fill_null(False)
        unused.add(frame[LINE].filter(deleted), "the row is marked as deleted", fault=False)
        frame = frame.with_columns(pl.when(~deleted).then("day"))
    else:
        deleted = draft.constant(False)
    aching = either(*(values.get(role, deleted & False) for role in ("headache", "migraine"))).fill_null(
        False
    )
    for faults in draft.faults:
        if faults["column"][0] in (roles.get("headache"), roles.get("migraine")):
            aching |= frame[LINE].is_in(faults[LINE].implode())
    aching_lines = frame[LINE].filter(aching & ~deleted)
    if (undated := frame["day"].is_null()).any():
        _set_aside_undated(draft, undated & ~deleted, aching, unused)
        table, frame = table.holding(table.frame.filter(~undated)), frame.filter(~undated)
    for faults in draft.faults:
        faults = faults.filter(pl.col(LINE).is_in(frame[LINE].implode()))
        unused.add(faults[LINE], faults["reason"])

    people, person = [[""]], pl.zeros(len(frame), pl.UInt32, eager=True)
    if "person" in roles and (names := unused.read(table, roles["person"], _NAME)).count():
        people, person = number_people(table, names, frame["day"])
    slot = pl.repeat(DAY, len(frame), dtype=pl.UInt8, eager=True)
    if "slot" in roles:
        slots = table.attempt(roles["slot"], SLOT)
        slots = slots._replace(distinct=slots.distinct.cast(pl.Enum(SLOTS)).to_physical().cast(pl.UInt8))
        slot = unused.checked(table, roles["slot"], SLOT, slots).fill_null(DAY)
    columns = {"person": person, "slot": slot}
    if "deleted" in roles:
        unused.read(table, roles["deleted"], YES_NO)
    if "recorded_at" in roles:
        columns["recorded_at"] = unused.read(table, roles["recorded_at"], _INSTANT)
    # Like times, these put a day's rows in order. In a file of someone's own making, each row is an event.
    if "repeat_instance" in roles:
        columns["order"] = unused.read(table, roles["repeat_instance"], NUMBER)
    elif not draft.strict:
        columns["order"] = frame[LINE]
    frame = frame.with_columns(**columns)
    if (step := table.reading.stress_step) and "stress" in frame:
        frame = frame.with_columns((pl.col("stress") / step).round(6))
    _check(draft, frame, unused)
    if not listing and "end_day" in frame:
        frame = _day_by_day(unused.without(frame))
    return Rows(frame, roles, people, draft.dated, tuple(each for each, _ in factors), listing, aching_lines)


def _day_by_day(frame: pl.DataFrame) -> pl.DataFrame:
    """A row about a range of days says the same of each, but its medicine was taken once."""
    days = pl.int_ranges("day", pl.coalesce("end_day", "day") + 1, dtype=pl.Int32)
    frame = frame.with_columns(day=days, end_day="day").explode("day")
    if "medication" in frame:
        frame = frame.with_columns(pl.when(pl.col("day") == pl.col("end_day")).then("medication"))
    return frame.drop("end_day")


def _check(draft: Draft, frame: pl.DataFrame, unused: UnusedRows) -> None:
    if "stress" in frame:
        unused.add(frame[LINE].filter(frame["stress"] > MAX_VALUE), f"stress is over {MAX_VALUE:,} steps")
    for name in (name for name in ("note", "symptoms", "medication", "stop_reason") if name in frame):
        long = frame[LINE].filter(frame[name].str.len_chars() > MAX_NOTE)
        unused.add(long, f"{draft.roles.get(name, name)} is not a text of up to {MAX_NOTE:,} characters")
    sleep = frame.get_column("sleep", default=None)
    if sleep is not None and sleep.count() > 2 and (sleep < 1).all() and (sleep > 0).any():
        raise InputError(
            f"{draft.name}: every {draft.roles['sleep']} is under an hour, as when a spreadsheet saves 7:30 "
            "as 0.3125 of a day. Format the column as a time, and save it again."
        )
    if "end_day" in frame:
        spans = frame.filter("headache") if draft.shape == EVENTS else frame
        length = pl.col("end_day") - pl.col("day")
        backwards = length < 0
        if "end_time" in frame:
            backwards |= (length == 0) & (pl.col("end_time") < pl.col("start_time"))
        what = {TREATMENTS: "treatment", ATTACKS: "attack", EVENTS: "attack"}.get(draft.shape, "range")
        unused.add(spans.filter(backwards)[LINE], f"the {what} ends before it starts")
        if what != "treatment":
            long = spans.filter(length > MAX_EPISODE_DAYS)[LINE]
            unused.add(long, f"the {what} lasts over {MAX_EPISODE_DAYS} days")


def _set_aside_undated(draft: Draft, undated: pl.Series, aching: pl.Series, unused: UnusedRows) -> None:
    """Totals, units and a line of prose are no faults."""
    table, roles, column = draft.table, draft.roles, day_column(draft)
    rows = table.frame.filter(undated).with_columns(TRIMMED)
    cells = [pl.col(name) for name in table.columns if name != roles.get("slot")]
    placing = (column, *map(roles.get, ("person", "slot", "repeat_instance")))
    answered = pl.any_horizontal(
        False, *(pl.col(name).is_not_null() for name in table.columns if name not in placing)
    )
    if draft.shape == ATTACKS:
        answered |= pl.col(column).str.contains(r"^\d")  # An attack needs nothing but its start.
    if not draft.strict:
        answered &= pl.lit(aching.filter(undated))
    units = pl.all_horizontal(cell.str.contains(_UNIT).fill_null(True) for cell in cells)
    summary = pl.coalesce(cells).str.contains(_SUMMARY) | pl.col(column).str.contains(_SUMMARY).fill_null(
        False
    )
    summary &= ~pl.col(column).str.contains(r"^\d+\D+\d+\D+\d").fill_null(False)
    harmless = rows.select((summary | units | ~answered).fill_null(True)).to_series()
    unused.add(rows[LINE].filter(harmless), "the row is no diary entry", fault=False)

    faulty = rows.filter(~harmless)
    expected = (MOMENT if draft.dated else DAY_NUMBER).expected
    if table.reading.date_order and draft.dated:
        expected = f"a date in the order {table.reading.date_order}"
    wrong = faulty[column].drop_nulls().unique()
    reasons = pl.Series([f"{column} {quoted(cell)} is not {expected}" for cell in wrong], dtype=pl.String)
    unused.add(faulty[LINE], faulty[column].replace_strict(wrong, reasons, default=f"{column} is empty"))
