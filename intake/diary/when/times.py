"""When each attack of a list began and ended."""

import statistics
from dataclasses import replace

import polars as pl

from ....schema.variables import MAX_VALUE
from ....schema.words import meanings, our_name, role_of
from ...reading import Question, quoted
from ...tables.cells import NUMBER, YES_NO, hours
from ...tables.dates import MOMENT, TIME
from ..apps import SHIFT
from ..draft import Draft, where
from ..values import bare_number, clock, duration, is_blank, unit_of
from .dating import day_column, moments
from .whole_dates import LAST_DAY, is_dated

_DAY = 1440
_LONGEST_HOURS = 96


def _is_open(cell: str) -> bool:
    return is_blank(cell) or cell.casefold() == "ongoing"


def _days_later(cell: str) -> int | None:
    """For an end such as "same day" or "next morning, 9am"."""
    said = meanings(cell) - {"part"}
    return 1 if said == {"next_day"} else 0 if said == {"status", "day"} else None


def hours_of(draft: Draft, column: str, *, asking: bool = True) -> pl.Series:
    """A column of durations. Numbers without a unit get the only one in which they could be headaches."""
    unit = unit_of(column)
    numbers = [number for cell in draft.sample(column) if (number := bare_number(cell))]
    if unit is None and numbers:
        usual, longest = statistics.median(numbers), max(numbers)
        if usual <= 24 and longest <= _LONGEST_HOURS and (longest > 3 or not asking):
            unit = 1
        elif usual >= 30 and _LONGEST_HOURS <= longest <= _LONGEST_HOURS * 60:
            unit = 1 / 60
        elif asking:
            raise draft.question(
                f"{draft.name}: {quoted(draft.own(column))} needs a unit.",
                "map",
                [draft.mapping(each, column, f"is in {each}") for each in ("hours", "minutes", "days")],
            )
        remark = f"{draft.own(column)} is " + {1: "in hours", None: "in no known unit"}.get(
            unit, "in minutes"
        )
        draft.remarks += [remark] * (remark not in draft.remarks)
    values = draft.each(column, lambda cell: duration(cell, unit) if unit else _spelled(cell), pl.Float64)
    if unit in (1, None) and not numbers:
        values = draft.table.attempt(column, hours(MAX_VALUE)).values.fill_null(values)
    if not asking or "lasted" in draft.roles:
        bad = values.is_null() & ~draft.each(column, _is_open, pl.Boolean).fill_null(True)
        draft.unreadable(column, bad, "a duration, like 4h or 2d", decisive=column == "Lasted")
    return values.clip(upper_bound=MAX_VALUE)


def _spelled(cell: str) -> float | None:
    return None if bare_number(cell) else duration(cell, 1)


def _local(draft: Draft, column: str) -> pl.DataFrame | None:
    """None for times in UTC, which need no zone as long as another column has the local date."""
    try:
        return moments(draft.table, column)
    except Question as question:
        if question.option != "timezone":
            raise
    return None


def _utc_minutes(draft: Draft, column: str) -> pl.Series:
    style = draft.table.style._replace(reading=replace(draft.reading, timezone="UTC"))
    parts = MOMENT(draft.text(column), style)[0].struct.unnest()
    return parts["date"].cast(pl.Int64) * _DAY + parts["minute"]


def _clock(draft: Draft, column: str) -> pl.Series:
    times = draft.table.attempt(column, TIME).values.fill_null(draft.each(column, clock, pl.Int32))
    bad = times.is_null() & ~draft.each(column, _is_open, pl.Boolean).fill_null(True)
    if role_of(column) == "end":
        bad &= draft.each(column, _days_later, pl.Int32).is_null()
    draft.unreadable(column, bad, TIME.expected)
    return times


def _find_start(draft: Draft) -> str | None:
    """Completes `draft.when`. Returns the column of starts in UTC, if they cannot be placed."""
    first, unplaced = day_column(draft), None
    draft.roles["start_date"] = draft.roles.pop("date", first)
    draft.roles.pop("day", None)
    if "minute" not in draft.when:
        draft.when = draft.when.with_columns(minute=pl.lit(None, pl.Int32))
    for column in (*draft.named("start"), *draft.named("time"), *draft.named("date")):
        if is_dated(draft, column):
            wanted = draft.values.get("headache", draft.constant(True)).fill_null(False)
            if "deleted" in draft.roles:
                wanted &= ~draft.table.attempt(draft.roles["deleted"], YES_NO).values.fill_null(False)
            needed = (wanted & draft.when["day"].is_null()).any()
            if not needed and role_of(column) == "date":
                continue
            other = moments(draft.table, column) if needed else _local(draft, column)
            if other is None:
                unplaced = column
            else:
                day = draft.when["day"].fill_null(other["day"])
                if role_of(column) == "start":
                    day = other["day"].fill_null(day)
                minute = other["minute"] if "minute" in other else draft.when["minute"]
                draft.when = pl.DataFrame({"day": day, "minute": where(day == other["day"], minute)})
        elif draft.is_strict(column) or draft.share(column, clock) > 0.5 or not draft.sample(column):
            if role_of(column) == "time" and draft.share(column, clock) <= 0.5:
                continue
            draft.when = draft.when.with_columns(minute=_clock(draft, column).fill_null(draft.when["minute"]))
        else:
            continue
        draft.take("start_time", column)
        break
    return unplaced


def find_times(draft: Draft) -> None:
    """Sets `start_time`, `end_day` and `end_time`: from an end's date, else a duration, else an end's time."""
    unplaced = _find_start(draft)
    day, start = draft.when["day"], draft.when["minute"]
    nothing = draft.constant(None).cast(pl.Int32)
    end_day, end_time, minutes = nothing, nothing, nothing
    for column in [LAST_DAY] * (LAST_DAY in draft.free) + draft.named("end"):
        ours = our_name(column) is not None and "time" not in column.casefold()
        if "end_date" not in draft.roles and (
            is_dated(draft, column) or (ours and not draft.share(column, clock))
        ):
            draft.take("end_date", column)
            if unplaced:
                minutes = (_utc_minutes(draft, column) - _utc_minutes(draft, unplaced)).cast(
                    pl.Int32, strict=False
                )
                continue
            ends = moments(draft.table, column)
            end_day, end_time = ends["day"], end_time.fill_null(ends.get_column("minute", default=nothing))
            later = draft.each(column, _days_later, pl.Int32)
            end_day = (day + later).fill_null(end_day)
            end_time = end_time.fill_null(where(later.is_not_null(), draft.each(column, clock, pl.Int32)))
            bad = end_day.is_null() & ~draft.each(column, _is_open, pl.Boolean).fill_null(True)
            draft.unreadable(column, bad, MOMENT.expected)
        elif draft.share(column, lambda cell: clock(cell) or _days_later(cell) is not None) > 0.5 or our_name(
            column
        ):
            draft.take("end_time", column)
            end_day = end_day.fill_null(day + draft.each(column, _days_later, pl.Int32))
            end_time = _clock(draft, column).fill_null(end_time)
    if unplaced:
        draft.remarks.append("times in UTC are not kept without a time zone")

    for column in draft.named("hours")[:1]:
        if "end_date" in draft.roles and (unplaced or not end_day.has_nulls()):
            draft.uses[column] = "lasted"
            continue
        draft.take("lasted", column)
        minutes = hours_of(draft, column) * 60
        if SHIFT in draft.table.columns:
            draft.uses[SHIFT] = "lasted"
            minutes += draft.table.parse(SHIFT, NUMBER).fill_null(0)
        minutes = minutes.round().cast(pl.Int32).clip(0)
    if (column := draft.table.find("ongoing")) and column in draft.free:
        draft.take("ongoing", column, draft.table.attempt(column, YES_NO).values)
    end = start.fill_null(0) + minutes
    # An attack that ends on the stroke of midnight does not cover the new day.
    end -= ((end % _DAY == 0) & (minutes > 0)).cast(pl.Int32)
    overnight = (end_time < start).fill_null(False) & (end_time > 0)
    by_clock = where(end_time.is_not_null(), day + overnight.cast(pl.Int32))
    by_length = end_day.is_null() & end.is_not_null()
    midnight = end_day.is_null() & (end_time == 0) & (start > 0)
    end_time = where(
        by_length, where(start.is_not_null(), end % _DAY), end_time.set(midnight.fill_null(False), _DAY - 1)
    )
    draft.values |= {
        "start_time": start,
        "end_day": end_day.fill_null(day + end // _DAY).fill_null(by_clock),
        "end_time": end_time,
    }
