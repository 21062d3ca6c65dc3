"""Stored records as a `Diary`."""

from collections.abc import Iterable
from operator import attrgetter
from typing import cast

import msgspec
import numpy as np

from ..models.diary import DAY, SLOTS, SYMPTOMS, Diary, merge
from ..schema.days import day_number
from ..schema.records import Entry, Episode, Factor, FactorValue, Profile, clear_ranges
from ..schema.variables import BUILT_IN, Variable
from .store import people, records
from .store.database import Connection
from .store.records import Row

BEFORE_ALL = -(10**6)
"""A day number before any diary."""

_SLOT = {slot: number for number, slot in enumerate(SLOTS)} | {None: DAY}
_COLUMNS = (*SYMPTOMS, *(variable.name for variable in BUILT_IN))
_answers = attrgetter(*_COLUMNS)
_merge_order = attrgetter("rank", "id")


class Layout(msgspec.Struct, array_like=True):
    """What it takes, beside the dated records, to read a person's diary."""

    factors: dict[str, Variable]
    """Custom factors by id, in the order of their columns."""
    clear: list[tuple[int, int]]

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*BUILT_IN, *self.factors.values())


def variable_of(factor: Factor) -> Variable:
    return Variable(factor.name, factor.kind, factor.resolution or 1.0, factor.maximum or 10)


def layout_of(profile: Profile, factor_rows: Iterable[Row]) -> Layout:
    factors = [cast(Factor, row.record) for row in sorted(factor_rows, key=attrgetter("id")) if row.record]
    return Layout(
        {factor.id: variable_of(factor) for factor in factors if not factor.deleted},
        [(day_number(first), day_number(last)) for first, last in clear_ranges(profile.clear_days)],
    )


def assemble(rows: Iterable[Row], layout: Layout, after: int = BEFORE_ALL, person: str = "") -> Diary:
    """Merge `rows` into days: from the day following `after` if that is given, else from the diary's first."""
    days, slots, answers, episodes = [], [], [], []
    customs: dict[tuple[int, int], dict[int, float]] = {}
    columns = {id_: column for column, id_ in enumerate(layout.factors, len(_COLUMNS))}
    for row in sorted(rows, key=_merge_order):
        record = row.record
        if isinstance(record, Entry) and not record.deleted:
            days.append(day_number(record.date))
            slots.append(_SLOT[record.slot])
            answers.append(_answers(record))
        elif isinstance(record, Episode) and (covered := records.diary_days(record)):
            episodes.append(covered)
        elif isinstance(record, FactorValue) and not record.deleted and record.value is not None:
            variable = layout.factors.get(record.factor_id)
            if variable and variable.admits(record.value):
                key = day_number(record.date), _SLOT[record.slot]
                customs.setdefault(key, {})[columns[record.factor_id]] = record.value

    table = np.array(answers, float).reshape(-1, len(_COLUMNS))
    if columns:
        table = np.pad(table, ((0, len(customs)), (0, len(columns))), constant_values=np.nan)
        for index, ((day, slot), values) in enumerate(customs.items(), len(days)):
            days.append(day)
            slots.append(slot)
            table[index, list(values)] = list(values.values())
    clear = [(first, last) for first, last in layout.clear if last > after]
    ends = days + [day for both in episodes + clear for day in both]
    first = min(ends, default=0) if after == BEFORE_ALL else after + 1
    return merge(
        np.array(days, np.int64),
        np.array(slots, np.int64),
        table,
        variables=layout.variables,
        episodes=episodes,
        clear=clear,
        span=(first, max(ends, default=first - 1)),
        person=person,
    )


def load_diary(connection: Connection, person: int) -> Diary:
    """A person's whole diary; of length 0 if they have logged nothing."""
    layout = layout_of(people.profile(connection, person), records.of_table(connection, person, "factors"))
    rows = records.diary_after(connection, person, BEFORE_ALL)
    return assemble(rows, layout, person=people.get(connection, person).name)
