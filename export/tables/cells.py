"""One person's tidy tables, as columns of CSV cells.

A diary has few distinct values and dates, so each is spelled once and then looked up.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ...models.attacks import Course, follow, locked_days, state_name
from ...models.clinical import ACUTE, classified
from ...models.clinical.days import lay_out
from ...models.clinical.pain import attack_pain, worst_pain
from ...models.diary import DAY, DETAILS, SLOTS, SYMPTOMS, Floats
from ...models.forecast.track_record import counted
from ...schema.days import day_date, day_number
from ...schema.medicines import ingredients
from ...schema.records import Dose, Treatment
from ...schema.variables import BUILT_IN, Variable
from ..person import PersonData
from .dictionary import FLAG, MEASURED, TABLES
from .spreadsheet import text_cell

Cells = dict[str, Sequence[str]]
"""A table's columns by name."""

FIXED = (*SYMPTOMS, *(variable.name for variable in BUILT_IN))

_SOURCES = np.array(["", MEASURED], object)
_SLOT_NAMES = np.array(SLOTS, object)
_SLOT = {slot: number for number, slot in enumerate(SLOTS)} | {None: DAY}


def kind_of(variable: Variable) -> str:
    """As `--factor` takes it."""
    if variable.kind == "binary":
        return variable.kind
    return f"{variable.kind}:{variable.maximum if variable.kind == 'ordinal' else variable.resolution:.10g}"


@lru_cache(2**13)
def _date(day: int) -> str:
    return day_date(day).isoformat()


def _dates(days: ArrayLike) -> list[str]:
    return list(map(_date, np.asarray(days).tolist()))


def _numbers(values: ArrayLike) -> Any:
    """Lists in the shape of `values`: whole numbers without a point, and NaN as an empty cell."""
    values = np.asarray(values, np.float64)
    distinct = np.unique(values)
    # JSON spells the shortest digits ten times as fast as NumPy, but gives the extremes an exponent.
    spelled = msgspec.json.encode((distinct + 0).tolist()).decode()[1:-1].replace("null", "").split(",")
    texts = [
        np.format_float_positional(float(text), trim="-") if "e" in text else text.removesuffix(".0")
        for text in spelled
    ]
    return np.array(texts, object)[distinct.searchsorted(values)].tolist()


def _texts(values: Sequence[Any]) -> list[str]:
    cells = {value: text_cell(None if value is None else str(value)) for value in set(values)}
    return list(map(cells.__getitem__, values))


def instants(milliseconds: ArrayLike) -> list[str]:
    """In ISO 8601. A phone may send any number, and one past the year 9999 is no time."""
    times = np.asarray(milliseconds, np.float64)
    known, texts = times < 253_402_300_800_000, np.full(len(times), "", object)
    texts[known] = np.datetime_as_string(times[known].astype("datetime64[ms]"), timezone="UTC")
    return texts.tolist()


class PersonCells:
    """A method for each of `TABLES`. `answers` names the diary's columns, and `codes` its custom factors."""

    def __init__(self, person: PersonData, answers: list[str], codes: list[str]) -> None:
        self.person, self.diary, self.answers, self.codes = person, person.diary, answers, codes

    @cached_property
    def _course(self) -> Course:
        return follow(self.diary)

    @cached_property
    def _day_dates(self) -> np.ndarray:
        return np.array(_dates(self.diary.days), object)

    @cached_property
    def _doses(self) -> list[Dose]:
        doses = classified(self.person.doses, self.person.treatments)
        return sorted(doses, key=lambda one: (one.date, one.time or ""))

    def _answers(self, values: Floats) -> Cells:
        return dict(zip(self.answers, _numbers(values.T[: len(self.answers)]), strict=True))

    def _places(self, rows: np.ndarray, slots: np.ndarray) -> Cells:
        return {"date": self._day_dates[rows].tolist(), "slot": _SLOT_NAMES[slots].tolist()}

    def people(self) -> Cells:
        person = self.person
        first, last = self._day_dates[[0, -1]] if len(self.diary) else ("", "")
        return {
            "name": [text_cell(person.name)],
            "timezone": [text_cell(person.timezone)],
            "simulated": [str(int(person.simulated))],
            "train_consent": [str(int(person.train_consent))],
            "first_date": [first],
            "last_date": [last],
        }

    def entries(self) -> Cells:
        """What was measured in a slot has a row of its own, after the person's."""
        diary, entries, width = self.diary, self.person.entries, len(self.answers)
        zero = day_date(diary.start).toordinal()
        places = np.array(
            [6 * (one.date.toordinal() - zero) + 2 * _SLOT[one.slot] + bool(one.source) for one in entries],
            np.int64,
        )
        present = np.zeros((len(diary), 3, 2), np.bool_)
        present.flat[places] = True
        # Without the factors' columns, a slot that holds only factors has no row.
        if width > len(FIXED):
            present[..., 0] = diary.filled
        if diary.measured is not None:
            present[..., 1] |= diary.measured[..., :width].any(axis=-1)

        # Of the records of one slot, the last that has a value gives it.
        times, notes = np.full(present.size, np.nan), np.full(present.size, "", object)
        recorded = np.array([one.recorded_at or np.nan for one in entries])
        times[places[recorded > 0]] = recorded[recorded > 0]
        for place, one in zip(places.tolist(), entries, strict=True):
            if one.note is not None:
                notes[place] = text_cell(one.note)
        listed, (rows, slots, sources) = np.flatnonzero(present), np.nonzero(present)
        values = diary.slots[rows, slots]
        details = None if diary.slot_details is None else diary.slot_details[rows, slots]
        if diary.measured is not None:
            values[diary.measured[rows, slots] != sources[:, None]] = np.nan
            if details is not None:
                details[sources == 1] = np.nan
        return {
            **self._places(rows, slots),
            **self._answers(values),
            **_details(details, len(rows)),
            "recorded_at": instants(times[listed]),
            "note": notes[listed].tolist(),
            "source": _SOURCES[sources].tolist(),
        }

    def days(self) -> Cells:
        """From the first entry or dose to the last, so that no acute day is left out."""
        diary = self.diary
        ends = [day_number(dose.date) for dose in self._doses[:1] + self._doses[-1:]]
        ends += [diary.start, diary.start + len(diary) - 1] if len(diary) else []
        first, stop = min(ends, default=0), max(ends, default=-1) + 1
        before = diary.start - first if len(diary) else 0
        after = stop - first - before - len(diary)

        def padded(cells: Cells, blank: str) -> Cells:
            if not before + after:
                return cells
            return {name: [*[blank] * before, *column, *[blank] * after] for name, column in cells.items()}

        flags = _numbers([diary.written, diary.scored, diary.declared, locked_days(diary.attack)])
        headache = np.where(diary.headache, 1.0, diary.attack)
        states, places = np.unique(self._course.states, return_inverse=True)
        names = np.array(list(map(state_name, states.tolist())), object)[places].tolist()
        answers = {
            **self._answers(diary.answers),
            **_details(None if diary.slot_details is None else diary.details, len(diary)),
            "attack": _numbers(diary.attack),
            "headache_day": _numbers(headache),
        }
        return {
            **padded(answers, ""),
            **padded(dict(zip(("logged", "scored", "declared", "locked"), flags, strict=True)), "0"),
            **padded({"state": names}, "unknown"),
            "date": _dates(np.arange(first, stop)),
            "acute_day": _numbers(lay_out(diary, self._doses, first, stop).any_of(ACUTE)),
        }

    def attacks(self) -> Cells:
        attacks = self._course.attacks
        pain = attack_pain(self._course, worst_pain(self.diary, self.person.episodes))
        numbers = _numbers([attacks.duration, attacks.onset_seen, attacks.end_seen, pain])
        return {
            "start_date": _dates(attacks.first_day),
            "end_date": _dates(attacks.first_day + attacks.duration - 1),
            **dict(zip(("days", "onset_seen", "end_seen", "pain"), numbers, strict=True)),
        }

    def episodes(self) -> Cells:
        episodes = sorted(self.person.episodes, key=lambda one: (one.start_date, one.start_time or ""))
        return _fields("episodes", episodes)

    def doses(self) -> Cells:
        return _fields("doses", self._doses, ingredients=_ingredients(self._doses))

    def treatments(self) -> Cells:
        treatments = sorted(self.person.treatments, key=attrgetter("start_date"))
        return _fields("treatments", treatments, ingredients=_ingredients(treatments))

    def factors(self) -> Cells:
        kinds = [kind_of(variable) for variable in self.diary.variables[len(BUILT_IN) :]]
        return _fields("factors", self.person.factors, factor=self.codes, kind=kinds)

    def factor_values(self) -> Cells:
        values = self.diary.slots[:, :, len(FIXED) :]
        rows, slots, factors = np.nonzero(~np.isnan(values))
        measured = self.diary.measured
        sources = np.zeros_like(rows) if measured is None else measured[rows, slots, factors + len(FIXED)]
        return self._places(rows, slots) | {
            "factor": np.array(self.codes, object)[factors].tolist(),
            "value": _numbers(values[rows, slots, factors]),
            "source": _SOURCES[sources.astype(np.int64)].tolist(),
        }

    def forecasts(self) -> Cells:
        diary, issued = self.diary, self.person.forecasts
        scored = set(map(id, counted(diary, issued, self.person.reported)))
        # The last place is for the days outside the diary.
        outcomes = np.append(np.where(diary.scored, diary.attack, np.nan), np.nan)
        rows = np.array([day_number(one.date) - diary.start for one in issued], np.int64)
        return _fields(
            "forecasts",
            issued,
            issued_at=instants([one.issued_at for one in issued]),
            counted=["01"[id(one) in scored] for one in issued],
            attack=_numbers(outcomes[rows.clip(-1, len(diary))]),
        )


def _details(values: Floats | None, rows: int) -> Cells:
    if values is None:
        return dict.fromkeys(DETAILS, [""] * rows)
    return dict(zip(DETAILS, _numbers(values.T), strict=True))


def _ingredients(records: Sequence[Dose | Treatment]) -> list[str]:
    return _texts([" + ".join(ingredients(one.drug)) or None for one in records])


def _fields(table: str, records: Sequence[Any], **cells: Sequence[str]) -> Cells:
    """`cells`, and the table's other columns from the records' fields."""
    for column in TABLES[table].columns[1:]:
        if column.name not in cells:
            values = list(map(attrgetter(column.name), records))
            cells[column.name] = (
                _numbers(values) if values and column.type in ("number", FLAG) else _texts(values)
            )
    return cells
