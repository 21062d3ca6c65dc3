"""Bringing a person's state up to date with a change to their records.

The state is a pure function of the current diary, profile, factors and model. It is stored as checkpoints, and
a change is stepped from the latest one that it leaves valid: for the next entry, one day.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import lru_cache
from typing import cast
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
from msgspec.structs import replace

from ...models.diary import PM, Bools, Diary, Floats
from ...models.forecast.model import Model
from ...models.forecast.priors import prior_matrix, with_onboarding
from ...models.replay import MORNING_COLUMNS, blank_days, day_inputs, origin, recalled_days
from ...models.step.hazards import SILENT_DAYS
from ...models.step.packing import to_halves
from ...schema.days import day_date, local_day
from ...schema.records import PROFILE_ID, Profile
from ..store import people, records, states
from ..store.database import Connection
from ..store.states import Change, Derived, Standing
from .diaries import (
    BEFORE_ALL,
    DiaryLayout,
    Gathered,
    end_to_end,
    gather,
    in_merge_order,
    last_counted,
    layout_of,
)
from .doses import read_acute_days
from .engine import Day, Engine, Run

CHECKPOINT_DAYS = 14


class Setup(msgspec.Struct, array_like=True):
    """What stepping needs from the profile, factors and doses, stored so that a push reads none of them."""

    timezone: str
    layout: DiaryLayout
    priors: bytes
    recalled: tuple[float, ...]

    def origin(self) -> bytes:
        return _origin(len(self.layout.variables), self.recalled)


@lru_cache(maxsize=64)
def _origin(variables: int, recalled: tuple[float, ...]) -> bytes:
    return to_halves(origin(variables, recalled)).astype("<f4").tobytes()


decode_setup = msgspec.msgpack.Decoder(Setup).decode


@dataclass(slots=True)
class Position:
    """A person's state now."""

    model: Model
    setup: Setup
    today: int
    as_of: int | None
    undecided: bool
    """Whether day `as_of` has neither an outcome nor an evening entry."""
    newest: Day
    """The results of day `as_of`."""
    latest: Day
    """The results of `as_of` or, if that is further back, of yesterday. If `waiting`, of the day before `as_of`."""
    waiting: bool
    """Whether `as_of` is still to come, and has nothing that revises the forecast from the evening before it."""


def is_current(base: Standing, now: int) -> bool:
    """Whether the stored state has the live model's version, and today's forecast has been issued."""
    version, setup, _, forecast_day, *_ = base.derived
    if version is None or version != base.live_model or setup is None:
        return False
    return forecast_day == local_day(now / 1000, decode_setup(setup).timezone)


def replayed(connection: Connection, base: Standing, engine: Engine) -> Change:
    """The state from the whole diary, as of the day on which the stored one was made."""
    stored = base.derived
    assert stored.setup and stored.forecast_day
    noon = datetime.combine(
        day_date(stored.forecast_day), time(12), ZoneInfo(decode_setup(stored.setup).timezone)
    )
    change = Change(base._replace(derived=stored._replace(model_version=None)), int(noon.timestamp() * 1000))
    step_together([Stepping(connection, change, engine)])
    return change


class Stepping:
    """Steps the diary as `change` leaves it, and adds the new state to `change`.

    It is in parts, between which `step_together` does for several people what costs no more than for one.
    """

    run: Run

    def __init__(self, connection: Connection, change: Change, engine: Engine) -> None:
        self.change, self.engine = change, engine
        stored = change.base.derived
        valid = stored.model_version == engine.version
        self._setup_bytes = stored.setup or b""
        if not valid or change.replay_all:
            self._setup_bytes = msgspec.msgpack.encode(_setup(connection, change, engine))
        setup = self.setup = decode_setup(self._setup_bytes)

        since = change.replay_from if valid else BEFORE_ALL
        if valid and self._setup_bytes != stored.setup:
            since = _first_affected(decode_setup(stored.setup or b""), setup, stored.as_of, since)
        after, state = _starting_point(connection, change.base, since)
        diary = _gathered(connection, change, setup, after)
        if state is not None and (not diary.length or diary.first + diary.length <= cast(int, stored.as_of)):
            # The newest day was deleted, or the new rows make no day: the checkpoints belong further back.
            after, state = BEFORE_ALL, None
            diary = _gathered(connection, change, setup, after)
        self._today = local_day(change.now / 1000, setup.timezone)
        self._waiting = _is_waiting(diary, self._today)
        if self._waiting and state is not None and diary.length == 1:
            after, state = _starting_point(connection, change.base, after)
            diary = _gathered(connection, change, setup, after)
        self._after, self._state, self.diary = after, state, diary
        self._stored_marks = [day for day in _marks(stored.as_of or 0)[:2] if day <= after]

    def prepare(self, days: Floats, values: Floats, undecided: Bools) -> Run:
        """The arguments have a row for each day of `diary`."""
        setup, state, first, length = self.setup, self._state, self.diary.first, self.diary.length
        as_of = self._as_of = first + length - 1 if length else None
        self._undecided = bool(length and undecided[-1])
        lead = int(state is None)
        silence = 0 if as_of is None else min(max(self._today - 1 - as_of, 0), SILENT_DAYS)
        if lead or silence:
            padded = blank_days(lead + length + silence, values.shape[1])
            padded[0][lead : lead + length], padded[1][lead : lead + length] = days, values
            days, values = padded

        self._marks = _marks(as_of) if as_of is not None else ()
        self._rows = {day: day - first + lead for day in self._marks if day >= first}
        self._newest, self._latest = lead + length - 1, lead + length - 1 + silence - self._waiting
        wanted = {*self._rows.values(), self._newest, self._latest}
        self.run = Run(state or setup.origin(), setup.priors, days, values, wanted)
        return self.run

    def finish(self, results: dict[int, Day]) -> Position:
        change, marks, as_of = self.change, self._marks, self._as_of
        saved = {day: results[row].state.tobytes() for day, row in self._rows.items()}
        if self._state is not None:
            saved[self._after] = self._state
        checkpoint, tip = (
            (None, None) if as_of is None else (saved.get(as_of - 1), results[self._newest].state.tobytes())
        )
        change.derived = Derived(self.engine.version, self._setup_bytes, as_of, self._today, checkpoint, tip)
        change.checkpoints = {
            day: saved[day] for day in marks[:2] if day in saved and day not in self._stored_marks
        }
        if change.checkpoints or self._state is None:
            change.checkpoints_valid = (marks[0], self._after) if marks else (0, -1)
        newest, latest = results[self._newest], results[self._latest]
        return Position(
            self.engine.model, self.setup, self._today, as_of, self._undecided, newest, latest, self._waiting
        )


def step_together(steppings: Sequence[Stepping]) -> list[Position]:
    """Their factors must be of the same kinds."""
    diary = end_to_end([each.diary for each in steppings])
    days, values, undecided = day_inputs(diary), diary.values, _undecided(diary)
    runs, end = [], 0
    for each in steppings:
        own = slice(end, end := end + each.diary.length)
        runs.append(each.prepare(days[own], values[own], undecided[own]))
    results = steppings[0].engine.run_together(runs)
    return [each.finish(own) for each, own in zip(steppings, results, strict=True)]


def _undecided(diary: Diary) -> Bools:
    return np.isnan(diary.attack) & ~diary.filled[:, PM]


def _is_waiting(gathered: Gathered, today: int) -> bool:
    if not gathered.length or gathered.first + gathered.length <= today or gathered.ends_in_answer:
        return False
    diary = end_to_end([gathered])
    return bool(_undecided(diary)[-1] and np.isnan(day_inputs(diary)[-1, MORNING_COLUMNS]).all())


def _marks(as_of: int) -> tuple[int, ...]:
    """The days that have a checkpoint. The first is over two weeks back, for a phone to replay its edits from."""
    recent = (as_of - 1) // CHECKPOINT_DAYS * CHECKPOINT_DAYS
    return recent - CHECKPOINT_DAYS, recent, as_of - 1


def _first_affected(old: Setup, new: Setup, as_of: int | None, since: int | None) -> int | None:
    """The day to step from when the setup has changed, and the records have from `since`."""
    if as_of is None or replace(old, layout=replace(old.layout, acute=new.layout.acute)) != new:
        return BEFORE_ALL
    before, after = (set(setup.layout.acute.between(BEFORE_ALL, as_of)) for setup in (old, new))
    return min((before ^ after) | ({since} if since is not None else set()), default=None)


def _starting_point(connection: Connection, base: Standing, since: int | None) -> tuple[int, bytes | None]:
    """The day and state of the latest checkpoint before `since`, the first day that has changed."""
    _, _, as_of, _, checkpoint, tip = base.derived
    if as_of is not None and since is not None and since > as_of:
        return as_of, tip
    if as_of is None or checkpoint is None or since == BEFORE_ALL:
        return BEFORE_ALL, None
    if since is None or since == as_of:
        return as_of - 1, checkpoint
    earlier = [found for found in states.checkpoints(connection, base.person) if found[0] < since]
    return earlier[-1] if earlier else (BEFORE_ALL, None)


def _gathered(connection: Connection, change: Change, setup: Setup, after: int) -> Gathered:
    stored = records.diary_after(connection, change.base.person, after, change.room)
    rows = [row for row in stored if (row.table, row.id) not in change.rows]
    rows.extend(change.rows.values())
    until = last_counted(change.now, setup.timezone)
    return gather(in_merge_order(rows), setup.layout, until, after, change.room)


def _setup(connection: Connection, change: Change, engine: Engine) -> Setup:
    person = change.base.person
    changed = change.rows.get(("profile", PROFILE_ID))
    profile = cast(Profile, changed.record) if changed else people.profile(connection, person)
    factors = {row.id: row for row in records.of_table(connection, person, "factors", change.room)}
    factors |= {row.id: row for row in change.rows.values() if row.table == "factors"}
    layout = layout_of(profile, factors.values())
    layout.acute = read_acute_days(connection, person, change.rows, change.room)
    priors = prior_matrix(layout.variables, with_onboarding(engine.model.priors, profile))
    recalled = recalled_days(engine.model, profile)
    return Setup(profile.timezone, layout, priors.astype(np.dtype("<f4")).tobytes(), recalled)
