"""Which day and which person each row is about."""

import re
from dataclasses import replace

import polars as pl

from ....schema.errors import InputError
from ....schema.words import HEADACHES, is_medicine, meanings, role_of
from ...reading import Choice, name_key, quoted
from ...tables.cells import TEXT, number
from ...tables.dates import MOMENT, is_date
from ...tables.table import Table
from ..draft import Draft, where
from ..values import clock, kind_of
from .whole_dates import WHOLE, is_dated

DAY_NUMBER = replace(number(-1_000_000, 10_000_000, whole=True), expected="a day's number")
_WEEKDAY = re.compile(r"(?i)(?:mon|tues|wednes|thurs|fri|satur|sun)day")
_YESTERDAY = re.compile(r"(?i)[ _]*(?<![a-z])(?:yesterday(?:'s)?|gestern|ayer|ieri|gisteren|ontem|wczoraj)\b")
_TODAY = re.compile(r"(?i)today|heute|hoy|oggi|vandaag|hoje|dzisiaj")
_DITTOS = {*"\"'\u201d\u201c\u3003", '-"-', "ditto", "dito", "idem", "as above", "same as above"}
_GOING_ON = {"same", "same as yesterday", "cont", "contd", "cont'd", "continued", "continuing"}


def _is_full(draft: Draft, column: str) -> bool:
    return 2 * draft.table.frame[column].count() > len(draft)


def find_day(draft: Draft) -> None:
    """Takes the `date`, the `day` or the `start_date`."""
    dates, days, starts = (draft.named(role) for role in ("date", "day", "start"))
    mapped = [column for column in (*dates, *days, *starts) if draft.is_mapped(column)]
    numbered = [column for column in days if draft.share(column, WHOLE.fullmatch) > 0.5]
    named = [column for column in (*dates, *days, *starts, *draft.named("time")) if is_dated(draft, column)]
    # Five digits are a spreadsheet's date only under a date's name.
    unnamed = [
        column
        for column in ([] if named or numbered else draft.free)
        if draft.share(column, lambda cell: is_date(cell) and not re.fullmatch(r"\d{5}(?:[.,]\d+)?", cell))
        > 0.5
        and not meanings(column) & {"trait", "end", "number"}
    ]
    sure = [column for column in named if column in dates]
    # A form's own stamp says when it was filled in, and "Date of headache" what it is about.
    sure.sort(key=lambda column: not meanings(column) & HEADACHES or not _is_full(draft, column))
    ranked = (
        *(column for column in mapped if column in named or column not in starts),
        *sure,
        *numbered,
        *named,
    )
    column = next(iter((*ranked, *unnamed[: len(unnamed) == 1])), None)
    column = column or next(iter(() if unnamed else (*dates, *days, *starts)), None)
    if column is None:
        wholes = [each for each in draft.free if draft.share(each, WHOLE.fullmatch) > 0.9]
        # A column that never repeats may only count the rows.
        wholes.sort(key=lambda each: (role_of(each) != "time", "number" in meanings(each)))
        choices = [draft.mapping("date", each, "is the date") for each in unnamed]
        choices += [
            draft.mapping("day", each, "numbers the days") for each in ([] if unnamed else wholes[:8])
        ]
        shown = ", ".join(map(quoted, draft.table.columns[:12]))
        raise draft.question(
            f'{draft.name} has no column "date". Its columns are {shown}. Which one is the day?',
            "map",
            choices,
            'Name it: --map "date=ITS NAME".',
        )
    draft.dated = column not in numbered
    draft.take("start_date" if column in starts else "date" if draft.dated else "day", column)


def day_column(draft: Draft) -> str:
    return draft.roles.get("start_date") or draft.roles.get("date") or draft.roles["day"]


def moments(table: Table, column: str) -> pl.DataFrame:
    """Each row's `day`, and its `minute` if any row has one."""
    found = table.attempt(column, MOMENT)
    parts = found.distinct.struct.unnest().select(day=pl.col("date").cast(pl.Int32), minute="minute")
    return (parts if parts["minute"].count() else parts.drop("minute"))[found.codes]


def read_days(draft: Draft) -> None:
    column = day_column(draft)
    if draft.dated:
        draft.when = moments(draft.table, column)
    else:
        draft.when = draft.table.attempt(column, DAY_NUMBER).values.cast(pl.Int32).to_frame("day")


def about_yesterday(table: Table) -> Table | None:
    """A stamped form that asks only about the day before, with its questions' names as if they were today's."""
    names = {column: _YESTERDAY.sub("", column) for column in table.columns if _YESTERDAY.search(column)}
    stamps = [each for each in table.columns if name_key(each) == "timestamp" or "created" in meanings(each)]
    if len(stamps) != 1 or not {"headache", "migraine"} & set(map(role_of, names.values())):
        return None
    if any(map(_TODAY.search, names)):
        return None
    for column in set(table.columns) - {*names, *stamps}:
        # Its pain and medicine are that headache's. Sleep or stress might be either day's.
        follows = role_of(column) in ("pain", "hours", "medication", "symptoms", "triggers", "note", "person")
        if table.frame[column].count() and (not follows or _TODAY.search(column)):
            return None
    if len({*names.values(), *table.columns}) < len(names) + len(table.columns):
        return None
    renamed = replace(table, mapped=table.mapped | {new: old for old, new in names.items()})
    return renamed.holding(table.frame.rename(names))


def fill_dittos(draft: Draft) -> None:
    """A ditto stands for the cell above, unless that is another person's or a later day's."""
    for column in (
        each for role in ("headache", "migraine", "pain", "medication") for each in draft.named(role)
    ):
        # Of a medicine, "same" and "continued" tell of a regimen.
        words = _DITTOS if role_of(column) == "medication" else _DITTOS | _GOING_ON
        if not (dittos := [cell for cell in draft.distinct(column) if cell.casefold().rstrip(".") in words]):
            continue
        person = draft.text(draft.roles["person"]) if "person" in draft.roles else draft.constant(True)
        day, cells = draft.when["day"], draft.text(column)
        follows = (cells.is_in(dittos) & (day >= day.shift()) & (person == person.shift())).fill_null(False)
        above = cells.gather(where(~follows, pl.arange(0, len(draft), eager=True)).forward_fill())
        draft.rewrite(column, above.fill_null(cells))


def _titles_rows(draft: Draft, column: str) -> bool:
    """As Notion's `Name` does. People's names repeat, or share their days."""
    frame = draft.table.frame
    if frame[day_column(draft)].drop_nulls().is_duplicated().any():
        return False
    return frame[column].n_unique() > max(len(frame) / 2, 1) or draft.share(column, _WEEKDAY.fullmatch) > 0.5


def find_person(draft: Draft) -> None:
    def is_person(column: str) -> bool:
        """A `Subject` or a `Name` may be that of an event."""
        return draft.is_mapped(column) or not draft.share(
            column, lambda cell: kind_of(cell) or is_medicine(cell)
        )

    vague = [column for column in draft.free if name_key(column) in ("id", "name")]
    for column in (*draft.named("person"), *sorted(vague, key=name_key)):
        # An id that repeats is a person's. One that does not is a row's.
        if name_key(column) == "id" and 2 * draft.table.frame[column].is_duplicated().sum() <= len(draft):
            continue
        if name_key(column) == "name" and not draft.is_mapped(column) and _titles_rows(draft, column):
            continue
        if name_key(column) not in ("name", "subject") or is_person(column):
            return draft.take("person", column)


def _people_and_days(draft: Draft) -> pl.DataFrame:
    person = draft.table.frame[draft.roles["person"]] if "person" in draft.roles else pl.lit(0)
    return draft.when.with_columns(person=person).drop_nulls("day")


def is_dense(draft: Draft) -> bool:
    """Whether most days have a row, as they do in a diary and do not in a list."""
    day = pl.col("day")
    spans = (
        _people_and_days(draft).group_by("person").agg(rows=day.n_unique(), days=day.max() - day.min() + 1)
    )
    return 4 * spans["rows"].sum() >= 3 * spans["days"].sum()


def refuse_totals(draft: Draft, column: str) -> None:
    """A number for each week or month is a count, and no grade of that day's headache."""
    days = _people_and_days(draft).unique(["person", "day"]).sort("person", "day")
    gaps = days.select(pl.col("day").diff().over("person")).to_series().drop_nulls()
    if len(gaps) >= 3 and ((gaps == 7).all() or gaps.is_between(28, 31).all()):
        raise InputError(
            f"{draft.name} has one {quoted(column)} for each week or month. A diary needs the days themselves."
        )


def ask_for_person(draft: Draft) -> None:
    """Rows of one day are about to be combined, which would hide that they are several people's."""
    rows = _people_and_days(draft)
    if "person" in draft.roles or "slot" in draft.roles or len(rows) < 1.5 * rows["day"].n_unique():
        return
    for column in draft.free:
        keyed = draft.when.select("day", who=draft.table.attempt(column, TEXT).values).drop_nulls()
        names = keyed["who"].n_unique()
        apart = len(keyed) == len(rows) and keyed.n_unique() >= 0.95 * len(rows)
        if apart and 1 < names <= len(rows) / 2 and not role_of(column) and draft.share(column, clock) < 0.5:
            raise draft.question(
                f"{draft.name} has several rows a day, one for each {quoted(column)}. Are these people?",
                "map",
                [
                    draft.mapping("person", column, "names the person"),
                    Choice("They are all one person's", "ignore", column),
                ],
            )
