"""Tidy CSV, written a person at a time. It needs no Polars, so a serving process can do it."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

import numpy as np
from numpy.typing import ArrayLike

from ..models.attacks import Course, follow, locked_days, state_name
from ..models.diary import DAY, PAIN, SLOTS, SYMPTOMS, Diary, Floats
from ..models.track_record import counted
from ..schema.days import day_date, day_number
from ..schema.records import Episode
from ..schema.variables import BUILT_IN, Variable
from .dictionary import CONVENTIONS, DICTIONARY_COLUMNS, FLAG, TABLES, Column, Privacy
from .person import PersonData

DICTIONARY = "dictionary"
NAMES = (*TABLES, DICTIONARY)

_FIXED = (*SYMPTOMS, *(variable.name for variable in BUILT_IN))
# Names under which a reader would not take a column for a factor.
_RESERVED = (
    *(column.name for column in TABLES["entries"].columns + TABLES["days"].columns),
    *("day", "study day", "day number", "time", "time of day", "deleted", "repeat instance"),
    *("id", "index", "row", "no", "nr", "weekday", "week", "month", "year"),
)

Cells = dict[str, Sequence[Any]]
"""A table's columns by name."""


class Tables:
    """Writes those of `NAMES` that `files` has: call `add` for each person, and then `finish`."""

    def __init__(self, files: Mapping[str, TextIO], *, cohort: bool, reveal: Iterable[Privacy] = ()) -> None:
        self._writers = {name: csv.writer(file) for name, file in files.items()}
        self._cohort = cohort
        shown = {"open", *reveal} if cohort else {"open", "text", "identity"}
        self._columns = {
            name: [column for column in table.columns if column.privacy in shown]
            for name, table in TABLES.items()
        }
        self._codes: dict[tuple[str, str, str], str] = {}
        self._started = False

    def add(self, person: PersonData) -> None:
        custom = [] if self._cohort else _factor_columns(person.diary.variables[len(BUILT_IN) :])
        if not self._started:
            self._columns["entries"] += custom
            self._columns["days"] += custom
            if person.blinded:
                del self._columns["forecasts"]
            self._start()
        codes = [
            self._codes.setdefault(
                (_key(factor.name), _key(factor.unit or ""), _kind(variable)),
                f"factor_{len(self._codes) + 1}",
            )
            for factor, variable in zip(person.factors, person.diary.variables[len(BUILT_IN) :], strict=True)
        ]
        source = _Source(person, [*_FIXED, *(column.name for column in custom)], codes)
        label = _as_text(person.pseudonym if self._cohort else person.name)
        for name, columns in self._columns.items():
            if name in self._writers:
                cells: Cells = getattr(source, name)()
                safe = [
                    map(_as_text, cells[column.name]) if column.type == "text" else cells[column.name]
                    for column in columns[1:]
                ]
                self._writers[name].writerows((label, *row) for row in zip(*safe, strict=True))

    def finish(self) -> None:
        if not self._started:
            self._start()
        if writer := self._writers.get(DICTIONARY):
            writer.writerows([DICTIONARY_COLUMNS, ("", "", "", CONVENTIONS)])
            for name, columns in self._columns.items():
                writer.writerow((name, "", "row", TABLES[name].row))
                writer.writerows((name, _as_text(one.name), one.type, one.description) for one in columns)

    def _start(self) -> None:
        self._started = True
        for name, columns in self._columns.items():
            if name in self._writers:
                self._writers[name].writerow(_as_text(column.name) for column in columns)


def _as_text(cell: str | None) -> str | None:
    """The rule of `spreadsheet.to_csv`, by which no cell becomes a formula."""
    return f"'{cell}" if cell and cell[0] in "=+-@\t\r'" else cell


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def _kind(variable: Variable) -> str:
    if variable.kind == "binary":
        return variable.kind
    return f"{variable.kind}:{variable.maximum if variable.kind == 'ordinal' else variable.resolution:.10g}"


def _factor_columns(variables: Iterable[Variable]) -> list[Column]:
    columns, taken = [], set(map(_key, _RESERVED))
    for place, variable in enumerate(variables, 1):
        name = " ".join(variable.name.split())
        while not name or _key(name) in taken:
            name = f"{name} (factor {place})".strip()
        taken.add(_key(name))
        kind = FLAG if variable.kind == "binary" else "number"
        columns.append(Column(name, kind, f"A custom factor of the kind {_kind(variable)}."))
    return columns


def _dates(days: ArrayLike) -> list[str]:
    return np.datetime_as_string(np.asarray(days, np.int64).astype("datetime64[D]")).tolist()


def _numbers(values: ArrayLike) -> list[str]:
    """Whole numbers without a point, and NaN as an empty cell. A diary has few distinct values."""
    distinct, places = np.unique(np.asarray(values, np.float64), return_inverse=True)
    texts = ["" if value != value else np.format_float_positional(value + 0, trim="-") for value in distinct]
    return np.array(texts, object)[places].tolist()


def instants(milliseconds: Iterable[int | None]) -> list[str]:
    """In ISO 8601. A phone may send any number, and one past the year 9999 is no time."""
    times = np.array(list(milliseconds), np.float64)
    known = times < 253_402_300_800_000
    texts = np.datetime_as_string(
        np.where(known, times, 0).astype(np.int64).astype("datetime64[ms]"), timezone="UTC"
    )
    return np.where(known, texts, "").tolist()


def worst_pain(diary: Diary, episodes: Iterable[Episode]) -> Floats:
    """By day, from entries and episodes."""
    pain = diary.answers[:, PAIN].copy()
    for episode in episodes:
        if episode.pain is not None:
            first, last = (
                day_number(date) - diary.start
                for date in (episode.start_date, episode.end_date or episode.start_date)
            )
            covered = pain[max(first, 0) : max(last + 1, 0)]
            np.fmax(covered, episode.pain, out=covered)
    return pain


def attack_pain(course: Course, pain: Floats) -> Floats:
    """The worst of each attack's daily `pain`."""
    during = np.where(course.attack == 1, pain, np.nan)
    return np.fmax.reduceat(during, course.attacks.first_day - course.diary.start)


class _Source:
    """One person's cells: a method for each of `TABLES`."""

    def __init__(self, person: PersonData, answers: list[str], codes: list[str]) -> None:
        self.person, self.diary, self.answers, self.codes = person, person.diary, answers, codes
        self.course = follow(person.diary)

    def _answers(self, values: Floats) -> Cells:
        return dict(zip(self.answers, map(_numbers, values.T), strict=False))

    def people(self) -> Cells:
        person, days = self.person, self.diary.days
        first, last = _dates(days[[0, -1]]) if len(days) else (None, None)
        return {
            "name": [person.name],
            "timezone": [person.timezone],
            "simulated": [int(person.simulated)],
            "train_consent": [int(person.train_consent)],
            "first_date": [first],
            "last_date": [last],
        }

    def entries(self) -> Cells:
        diary = self.diary
        notes, times = {}, {}
        for entry in self.person.entries:
            place = day_number(entry.date) - diary.start, SLOTS.index(entry.slot) if entry.slot else DAY
            if entry.note is not None:
                notes[place] = entry.note
            if entry.recorded_at or place not in times:
                times[place] = entry.recorded_at
        # Without the factors' columns, a slot that holds only factors has no row.
        wide = len(self.answers) > len(_FIXED)
        places = [
            (row, slot) for row, slot in np.argwhere(diary.filled).tolist() if wide or (row, slot) in times
        ]
        rows, slots = np.array(places, np.int64).reshape(-1, 2).T
        return self._answers(diary.slots[rows, slots]) | {
            "date": _dates(rows + diary.start),
            "slot": [SLOTS[slot] for _, slot in places],
            "recorded_at": instants(map(times.get, places)),
            "note": [notes.get(place) for place in places],
        }

    def days(self) -> Cells:
        diary = self.diary
        return self._answers(diary.answers) | {
            "date": _dates(diary.days),
            "logged": _numbers(diary.logged),
            "attack": _numbers(diary.attack),
            "scored": _numbers(diary.scored),
            "locked": _numbers(locked_days(diary.attack)),
            "state": [state_name(state) for state in self.course.states.tolist()],
        }

    def attacks(self) -> Cells:
        attacks = self.course.attacks
        return {
            "start_date": _dates(attacks.first_day),
            "end_date": _dates(attacks.first_day + attacks.duration - 1),
            "days": attacks.duration.tolist(),
            "onset_seen": _numbers(attacks.onset_seen),
            "end_seen": _numbers(attacks.end_seen),
            "pain": _numbers(attack_pain(self.course, worst_pain(self.diary, self.person.episodes))),
        }

    def episodes(self) -> Cells:
        episodes = sorted(self.person.episodes, key=lambda one: (one.start_date, one.start_time or ""))
        return _fields("episodes", episodes)

    def doses(self) -> Cells:
        return _fields("doses", sorted(self.person.doses, key=lambda dose: dose.date))

    def factors(self) -> Cells:
        kinds = [_kind(variable) for variable in self.diary.variables[len(BUILT_IN) :]]
        return _fields("factors", self.person.factors) | {"factor": self.codes, "kind": kinds}

    def factor_values(self) -> Cells:
        values = self.diary.slots[:, :, len(_FIXED) :]
        rows, slots, factors = np.nonzero(values == values)
        return {
            "date": _dates(rows + self.diary.start),
            "slot": [SLOTS[slot] for slot in slots.tolist()],
            "factor": [self.codes[factor] for factor in factors.tolist()],
            "value": _numbers(values[rows, slots, factors]),
        }

    def forecasts(self) -> Cells:
        diary, issued = self.diary, self.person.forecasts
        scored = set(map(id, counted(diary, issued, self.person.reported)))
        days, attack = diary.days[diary.scored].tolist(), diary.attack[diary.scored].astype(int).tolist()
        outcomes = dict(zip(map(day_date, days), attack, strict=True))
        return _fields("forecasts", issued) | {
            "issued_at": instants(forecast.issued_at for forecast in issued),
            "counted": [int(id(forecast) in scored) for forecast in issued],
            "attack": [outcomes.get(forecast.date) for forecast in issued],
        }


def _fields(table: str, records: Sequence[Any]) -> Cells:
    """The columns that are fields of the records."""
    cells: Cells = {}
    for column in TABLES[table].columns:
        values: list[Any] = [getattr(record, column.name, None) for record in records]
        cells[column.name] = _numbers(values) if column.type == "number" else values
    return cells
