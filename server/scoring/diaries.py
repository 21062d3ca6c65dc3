"""Stored records as a `Diary`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple, cast

import msgspec
import numpy as np

from ...models.diary import DAY, DETAILS, SLOTS, SYMPTOMS, Diary, Floats, merge
from ...schema.days import day_date, day_number, day_numbers, local_day
from ...schema.records import Entry, Episode, Factor, FactorValue, Profile, Record, clear_ranges
from ...schema.variables import BUILT_IN, Variable
from ..store import people, records, states
from ..store.database import Connection
from ..store.records import Row
from ..store.room import UNLIMITED, Room
from .doses import AcuteDays, read_acute_days

BEFORE_ALL = -(10**6)
"""A day number before any diary."""

# The `Room` of one answer in the table of entries, and in the days that are stepped.
_CELL, _STEPPED_CELL = 16, 100
_SLOT = {slot: number for number, slot in enumerate(SLOTS)} | {None: DAY}
_COLUMNS = (*SYMPTOMS, *(variable.name for variable in BUILT_IN))
_answers = attrgetter(*_COLUMNS)
_details, _NO_DETAILS = attrgetter(*DETAILS), (None,) * len(DETAILS)

_Place = tuple[int, int, bool]
"""A day, a slot, and whether the value was measured."""


class DiaryLayout(msgspec.Struct, array_like=True):
    """What it takes, beside the dated records, to read a person's diary."""

    factors: dict[str, Variable]
    """Custom factors by id, in the order of their columns."""
    clear: list[tuple[int, int]]
    acute: AcuteDays = AcuteDays()

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*BUILT_IN, *self.factors.values())


def variable_of(factor: Factor) -> Variable:
    return Variable(factor.name, factor.kind, factor.resolution or 1.0, factor.maximum or 10)


def layout_of(profile: Profile, factor_rows: Iterable[Row]) -> DiaryLayout:
    factors = [cast(Factor, row.record) for row in sorted(factor_rows, key=attrgetter("id")) if row.record]
    return DiaryLayout(
        {factor.id: variable_of(factor) for factor in factors if not factor.deleted},
        [(day_number(first), day_number(last)) for first, last in clear_ranges(profile.clear_days)],
    )


def last_counted(now: int, timezone: str) -> int:
    """Tomorrow, which a phone further east may be in. A record dated later is kept, and waits for its day."""
    return local_day(now / 1000, timezone) + 1


class Gathered(NamedTuple):
    """What a person's records say of `length` days from `first`."""

    layout: DiaryLayout
    first: int
    length: int
    entries: list[Entry]
    customs: dict[_Place, dict[int, float]]
    """Factor values, by their column."""
    episodes: list[tuple[int, int]]
    clear: list[tuple[int, int]]
    unended: list[tuple[int, float | None]]
    """The last known day and the pain of each open episode."""

    @property
    def ends_in_answer(self) -> bool:
        """Whether the person said, on a form of the last day, if they had a headache."""
        last = day_date(self.first + self.length - 1)
        return any(one.date == last and not one.source and one.headache is not None for one in self.entries)


def in_merge_order(rows: Iterable[Row]) -> list[Record | None]:
    return [row.record for row in sorted(rows, key=attrgetter("rank", "id"))]


def gather(
    found: Iterable[Record | None],
    layout: DiaryLayout,
    until: int,
    after: int = BEFORE_ALL,
    room: Room = UNLIMITED,
    all_measured: bool = False,
) -> Gathered:
    """The days up to `until`: from the day following `after`, or else from the diary's first.

    The records are `in_merge_order`. Unless `all_measured`, the days end on the person's own last, and later
    measurements wait. Else a watch would move the forecast on to tomorrow, and hide that the diary has gone quiet.
    """
    entries: list[Entry] = []
    episodes, unended, latest = [], [], day_date(until)
    customs: dict[_Place, dict[int, float]] = defaultdict(dict)
    columns = {id_: column for column, id_ in enumerate(layout.factors, len(_COLUMNS))}
    for record in found:
        if isinstance(record, Entry):
            if not record.deleted and record.date <= latest:
                entries.append(record)
        elif (covered := records.diary_days(record)) is None or covered[0] > until:
            continue
        elif isinstance(record, Episode):
            episodes.append((covered[0], min(covered[1], until)))
            if record.end_date is None or (record.ongoing and not record.end_time):
                unended.append((covered[1], record.pain))
        elif isinstance(record, FactorValue) and record.value is not None:
            variable = layout.factors.get(record.factor_id)
            if variable and variable.admits(record.value):
                place = covered[0], _SLOT[record.slot], bool(record.source)
                customs[place][columns[record.factor_id]] = record.value

    clear = [(first, min(last, until)) for first, last in layout.clear if last > after and first <= until]
    ends = [day for both in episodes + clear for day in both]
    days = day_numbers(entries) + [day for day, _, _ in customs]
    measured = [one.source for one in entries] + [source for _, _, source in customs]
    own = days if all_measured else [day for day, source in zip(days, measured, strict=True) if not source]
    first = min(ends + days, default=0) if after == BEFORE_ALL else after + 1
    last = max([first - 1, *ends, *own])
    # Two records can span decades, and every day between them is stepped.
    room.spend(((last - first + 1) * _STEPPED_CELL + len(days) * _CELL) * (len(_COLUMNS) + len(columns)))
    entries = [one for one, day in zip(entries, days, strict=False) if first <= day <= last]
    customs = {place: values for place, values in customs.items() if first <= place[0] <= last}
    return Gathered(layout, first, last - first + 1, entries, customs, episodes, clear, unended)


def end_to_end(parts: Sequence[Gathered], person: str = "") -> Diary:
    """One diary in which each part's days follow those of the part before. Their factors must be of the same kinds.

    Merging one day costs as much as merging fifty, so people who push together share it.
    """
    days, entries, customs, episodes, clear, acute, unended = [], [], {}, [], [], [], []
    start = end = parts[0].first
    for part in parts:
        shift, first, last = end - part.first, part.first, part.first + part.length - 1
        end += part.length
        entries += part.entries
        days += day_numbers(part.entries, shift)
        customs |= {(day + shift, *rest): values for (day, *rest), values in part.customs.items()}
        for own, all_ in ((part.episodes, episodes), (part.clear, clear)):
            all_ += [(max(since, first) + shift, until + shift) for since, until in own]
        acute += [day + shift for day in part.layout.acute.between(first, last)]
        unended += [(day + shift, pain) for day, pain in part.unended if first <= day <= last]

    # The entries' rows come first, and then one for each slot with factor values.
    variables, count = parts[0].layout.variables, len(entries) + len(customs)
    answers = _table(entries, _answers, count, len(SYMPTOMS) + len(variables))
    for row, values in enumerate(customs.values(), len(entries)):
        answers[row, list(values)] = list(values.values())
    described = any(map(_NO_DETAILS.__ne__, map(_details, entries)))
    measured = [bool(one.source) for one in entries] + [source for _, _, source in customs]
    diary = merge(
        np.array(days + [day for day, _, _ in customs], np.int64),
        np.array([_SLOT[one.slot] for one in entries] + [slot for _, slot, _ in customs], np.int64),
        answers,
        details=_table(entries, _details, count, len(DETAILS)) if described else None,
        measured=np.array(measured) if any(measured) else None,
        variables=variables,
        episodes=episodes,
        clear=clear,
        span=(start, end - 1),
        person=person,
    )
    pains = [(day, pain) for day, pain in unended if pain is not None]
    return diary.marking(acute, [day for day, _ in unended], pains)


def _table(entries: list[Entry], fields: Callable[[Entry], tuple[float | None, ...]], *shape: int) -> Floats:
    """The entries' `fields` in its top left corner, and NaN elsewhere."""
    table = np.full(shape, np.nan)
    if entries:
        given = np.fromiter(chain.from_iterable(map(fields, entries)), float).reshape(len(entries), -1)
        table[: len(given), : given.shape[1]] = given
    return table


def load_diary(connection: Connection, person: int, now: int | None = None) -> Diary:
    """A person's whole diary, as it counts at `now` or else in the end; of length 0 if they have logged nothing."""
    states.standing(connection, person)
    profile = people.profile(connection, person)
    layout = layout_of(profile, records.of_table(connection, person, "factors"))
    layout.acute = read_acute_days(connection, person, {})
    rows = records.diary_after(connection, person, BEFORE_ALL)
    until = -BEFORE_ALL if now is None else last_counted(now, profile.timezone)
    return end_to_end([gather(in_merge_order(rows), layout, until)], people.get(connection, person).name)
