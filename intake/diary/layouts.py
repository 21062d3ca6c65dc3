"""Diaries that are laid out for the eye, as tables with a row for each day or event."""

import datetime
import re

import polars as pl

from ...schema.errors import InputError
from ...schema.variables import MAX_FACTORS
from ...schema.words import HEADACHES, meanings, role_of
from ..reading import name_key, quoted
from ..tables.cells import ANSWER_WORDS
from ..tables.dates import is_date, month_in, month_of
from ..tables.header import REPEATED
from ..tables.ranges import clock_range
from ..tables.source import SHEET
from ..tables.table import LINE, Table
from .draft import Draft
from .values import Grade, clock, grade

_TICK, _CROSS = "[\u2713\u2714\u2705\u2611]\ufe0f?", "[xX\u00d7\u2715-\u2718\u274c]\ufe0f?"
_LATE = re.compile(r"(?i)[12]\d:|[ap]m")
_EDGE = " edge"
_LEGEND = re.compile(r"(?i)(?:key|legend)\b|[^\d\s]\s*=\s*[^\W\d]")
_SQUARE = re.compile(r"(\d{1,2})(?:st|nd|rd|th)?\b[\s.:-]*(.*)", re.DOTALL)


def in_rows(table: Table) -> Table:
    for rearranged in (
        _stacked,
        _from_wall,
        _from_grid,
        _spread,
        _unmarked,
        _clocks_apart,
        _dittoed,
        _paired,
    ):
        table = rearranged(table)
    return table


def upright(table: Table) -> Table:
    """A table with its days across as one with its days down. One that starts with a day has no header."""
    header = [cell.strip() for cell in table.layout.header]
    dates = [column for column, cell in zip(table.columns, header, strict=True) if is_date(cell)]
    if len(dates) >= 3 and 2 * len(dates) > len(header) and table.columns[0] not in dates:
        rows = (
            table.trimmed().frame.drop_nulls(table.columns[0]).unique(table.columns[0], maintain_order=True)
        )
        frame = rows.select(dates).transpose(
            include_header=True, header_name=" ", column_names=rows[table.columns[0]]
        )
        # A row's line is then the number of its column.
        return table.holding(frame.rename({" ": "the date"}).with_row_index(LINE, 2))
    if dates and not any(role_of(column) in ("date", "day", "start") for column in table.columns):
        raise InputError(
            f"{table.path.name} has no header: its first row holds {quoted(dates[0])}. "
            "Add a row above it that names the columns, such as date, pain and medication."
        )
    return table


def day_of_month(cell: str) -> bool:
    return bool(re.fullmatch(r"(?:0?[1-9]|[12]\d|3[01])(?:\.0?|st|nd|rd|th)?", cell))


def _from_grid(table: Table) -> Table:
    """A wall calendar: days down and months across, or the other way round."""
    months = [column for column in table.columns if month_of(column)]
    days = [column for column in table.columns if day_of_month(column)]
    across, role, other = (days, "day", "month") if len(days) >= 28 else (months, "month", "day")
    rest = [column for column in table.columns if column not in across]
    years = [column for column in rest if meanings(column) == {"year"} or column == SHEET]
    down = next((column for column in rest if column not in years), None)
    if len(across) < 3 or not down or len(rest) > len(years) + 3:
        return table
    draft = Draft(table)
    if draft.share(down, month_of if role == "day" else day_of_month) < 0.5:
        return table
    frame = table.trimmed().frame.select(LINE, *years, *across, pl.col(down).alias(other))
    frame = frame.filter(
        draft.each(down, lambda cell: bool(month_of(cell)) or day_of_month(cell), pl.Boolean)
    )
    cells = frame.unpivot(across, index=[LINE, *years, other], variable_name=role, value_name="headache")
    cells = cells.sort(LINE, maintain_order=True) if role == "day" else cells
    # Every grid has a cell for 31 February.
    return table.holding(cells.filter(pl.col("headache").is_not_null()))


def _from_wall(table: Table) -> Table:
    """A week to a row. A square has its day's number, and then or below it what happened."""
    week = [
        column
        for column in table.columns
        if column != SHEET and (table.frame[column].count() or not column.startswith("column "))
    ]
    if len(week) != 7 or any(map(role_of, week)) or len(table.frame) > 2000:
        return table
    month, following, squares, above = month_in(table.layout.title), None, [], {}
    for row in table.trimmed().frame.iter_rows(named=True):
        cells = {column: row[column] for column in week if row[column]}
        heading = month_in(*cells.values()) if len(cells) == 1 else None
        if (named := heading or month_in(row.get(SHEET) or "")) and named != month:
            month, following = named, None
        if heading or not month or any(map(_LEGEND.match, cells.values())):
            continue
        found = {column: each for column, cell in cells.items() if (each := _SQUARE.fullmatch(cell))}
        numbers = [int(each[1]) for each in found.values()]
        # The first week may begin in the month before.
        before = datetime.timedelta(numbers.index(1) if 1 in numbers else 0)
        first = following or datetime.datetime.strptime(month, "%b %Y").date() - before
        dates = [first + datetime.timedelta(place) for place in range(len(cells))]
        if numbers and numbers == [date.day for date in dates]:
            above = {
                column: [row[LINE], str(date), each[2]]
                for (column, each), date in zip(found.items(), dates, strict=True)
            }
            squares += above.values()
            following = dates[-1] + datetime.timedelta(1)
        # Numbers that are the next week's are that week with a slip in it, and no grades.
        elif cells.keys() <= above.keys() and _on_their_days(found, week, first) < 3:
            for column, cell in cells.items():
                above[column][2] = f"{above[column][2]}\n{cell}".strip()
        else:
            return table
    schema = {LINE: pl.UInt32, "the date": pl.String, "headache": pl.String}
    return table.holding(pl.DataFrame(squares, schema, orient="row")) if squares else table


def _on_their_days(squares: dict[str, re.Match[str]], week: list[str], first: datetime.date) -> int:
    days = {column: (first + datetime.timedelta(place)).day for place, column in enumerate(week)}
    return sum(int(square[1]) == days[column] for column, square in squares.items())


def _stacked(table: Table) -> Table:
    """Months side by side, each under the same header. With the same dates they would be people."""
    names = {column: REPEATED.sub("", column) for column in table.columns}
    dates = [column for column, name in names.items() if role_of(name) == "date"]
    if len(dates) < 2 or len({names[column] for column in dates}) > 1:
        return table
    blocks: list[dict[str, str]] = []
    for column, name in names.items():
        if column in dates:
            blocks.append({})
        if blocks and not re.fullmatch(r"column \d+", name):
            blocks[-1][name] = column
        elif table.frame[column].count():
            return table
    frame = table.trimmed().frame
    parts = [frame.select(LINE, **block) for block in blocks]
    days = pl.concat(frame[column].drop_nulls().unique() for column in dates)
    if days.is_duplicated().any() or any(block.keys() != blocks[0].keys() for block in blocks):
        return table
    return table.holding(pl.concat(parts, how="diagonal"))


def _spread(table: Table) -> Table:
    """A row for each day and question, with the answer beside it, as a table with a column for each question."""
    draft = Draft(table)
    kinds, values, dates = (draft.named(role) for role in ("kind", "rating", "date"))
    keys = dates + draft.named("person")
    if table.reading.attacks or not len(kinds) == len(values) == len(dates) == 1:
        return table
    frame, names = table.trimmed().frame, {name_key(name): name for name in draft.distinct(kinds[0])}
    kind, value = pl.lit(draft.each(kinds[0], name_key, pl.String)), frame[values[0]]
    asked = frame.filter(
        kind.is_in([key for key in names if role_of(names[key]) in ("headache", "migraine")])
    )
    # In a log of events, no row denies a headache, and some days have none about it.
    if (
        not any((grade(cell) or Grade()).present is False for cell in asked[values[0]].drop_nulls().unique())
        or asked.n_unique(keys) < frame.n_unique(keys)
        or any(
            frame[each].count() != len(frame) * (each in kinds + values)
            for each in table.columns
            if each not in keys
        )
        or len(names) > MAX_FACTORS
        or any(name in keys or not name[0].isalnum() for name in names.values())
    ):
        return table
    answers = (pl.when(kind == key).then(value).alias(name) for key, name in names.items())
    return table.holding(frame.select(LINE, *keys, *answers))


def _unmarked(table: Table) -> Table:
    """A cross is a yes, unless its column has ticks too. A header may say that 2 is no."""
    draft, marked = Draft(table), []
    for column in table.columns:
        cell = pl.col(column).cast(pl.String).str.strip_chars()
        legend = dict(re.findall(r"(\d)\s*=\s*([^\W\d]+)", column))
        if any(code != "0" and meanings(word) == {"no"} for code, word in legend.items()):
            marked.append(cell.replace(legend))
        elif any(re.fullmatch(f"{_TICK}|(?![xX]){_CROSS}", each) for each in set(draft.sample(column))):
            ticked = table.frame.select(cell.str.contains(f"^{_TICK}$").any()).item()
            marked.append(
                cell.str.replace(f"^{_CROSS}$", "no" if ticked else "x").str.replace(f"^{_TICK}$", "x")
            )
        elif role_of(column) in ("headache", "migraine") and (meant := _meaning_of_o(draft.sample(column))):
            marked.append(cell.str.replace("^[oO]$", meant))
    return table.holding(table.frame.with_columns(marked)) if marked else table


def _meaning_of_o(cells: list[str]) -> str | None:
    """Beside N it is oui, and beside yes a zero. Beside x it is a no in Europe and a yes in Japan."""
    words = set(map(str.casefold, cells))
    if words == {"o", "n"}:
        return "yes"
    return (
        "no"
        if words > {"o"}
        and all(ANSWER_WORDS.get(each) for each in words - {"o"})
        and not words & {"x", "oui"}
        else None
    )


def _clocks_apart(table: Table) -> Table:
    """A column of times such as `22:00 - 02:00` as a start and an end."""

    def apart(cell: str) -> tuple[str, str | None]:
        if not (found := clock_range(cell)) or found.before:
            return cell, None
        return found.start, found.end + " (am or pm?)" * (not found.sure)

    draft = Draft(table)
    for column in [] if draft.named("end") else draft.free:
        timed = role_of(column) in ("time", "start")
        # A duration of 2:00 - 3:00 is no time of day, but 22:00 is.
        named = role_of(column) == "hours" or meanings(column) - {"time"} == {"start", "end"}
        if (timed and draft.share(column, lambda cell: apart(cell)[1])) or (
            named
            and draft.share(column, lambda cell: apart(cell)[1]) == 1
            and draft.share(column, _LATE.search)
        ):
            start, end = (
                draft.each(column, lambda cell, side=side: apart(cell)[side], pl.String) for side in (0, 1)
            )
            parts = {column if timed else "start time": start, "end time": end}
            return table.holding(table.frame.drop(column).with_columns(**parts))
    return table


def _edge(cell: str) -> str | None:
    """`start` for "Migraine began", and `end` likewise."""
    said = meanings(cell) - HEADACHES
    return min(said) if said in ({"start"}, {"end"}) else None


def _paired(table: Table) -> Table:
    """A log with a row for an attack's start and another for its end, as one with a row for the attack."""
    draft = Draft(table)
    placing = {"end date": draft.named("date"), "end time": draft.named("time")}
    column = next(
        (
            each
            for each in draft.free
            if role_of(each) in (None, "kind", "note", "headache", "migraine")
            and {"start", "end"} <= set(map(_edge, set(draft.sample(each))))
        ),
        None,
    )
    if not column or not placing["end date"] or draft.named("end"):
        return table
    frame = table.trimmed().frame.with_columns(draft.each(column, _edge, pl.String).alias(_EDGE))
    edge, edges = pl.col(_EDGE), frame.drop_nulls(_EDGE)
    step = 1 if edges[_EDGE][0] == "end" else -1  # The newest may come first.
    starts = (edge == "start") & (edge.shift(step) == "end")
    for person in map(pl.col, draft.named("person")[:1]):
        starts &= person == person.shift(step)
    ends = {name: pl.col(found[0]).shift(step) for name, found in placing.items() if found}
    pairs = edges.with_columns(**ends).filter(starts).select(LINE, *ends)
    if len(pairs) < (edges[_EDGE] == "end").sum():
        raise InputError(f"{table.path.name}: an end in {quoted(column)} has no start in the row next to it.")
    # An end that says more, such as a dose, stays.
    more = [
        each for each in table.columns if each != column and role_of(each) not in ("date", "time", "person")
    ]
    said = pl.any_horizontal(edge.ne_missing("end"), *(pl.col(each).is_not_null() for each in more))
    frame = frame.filter(said).join(pairs, LINE, "left", maintain_order="left")
    return table.holding(frame.drop(_EDGE))


def _dittoed(table: Table) -> Table:
    """A row without a date goes on with the day above, if its time is later than that row's."""
    draft = Draft(table)
    dates, times = draft.named("date"), draft.named("time")
    if not dates or not times or draft.named("person"):
        return table
    if not (written := draft.text(dates[0])).has_nulls():
        return table
    minute = draft.each(times[0], clock, pl.Int32)
    run = (written.is_not_null() | ~(minute > minute.shift()).fill_null(False)).cum_sum()
    frame = table.frame.with_columns(written.alias(dates[0]))
    return table.holding(frame.with_columns(pl.col(dates[0]).forward_fill().over(pl.lit(run))))
