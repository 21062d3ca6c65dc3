"""Test vectors from records to forecast, for apps in other languages. The diaries are made up.

Each is pushed into a scratch database, so that its forecast comes from the code that issues real ones.
"""

import hashlib
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import msgspec

from ...models.forecast.model import Model
from ...schema import medicines
from ...schema.migrate import migrate
from ...schema.records import CLIENT_TABLES, PROFILE_ID, Profile
from ..scoring.engine import Engine
from ..scoring.forecasts import issue
from ..scoring.state import Stepping
from ..store import models, people, records, states
from ..store.database import Connection
from ..store.room import UNLIMITED
from .parse import parse
from .pull import device_state
from .reconcile import Reconciliation

NAME = "diaries.json"
_TODAY = date(2026, 6, 15)
_NOW = int(datetime.combine(_TODAY, time(12), UTC).timestamp() * 1000)

Made = tuple[str, dict[str, Any]]
"""A table, and a record without its id."""


def _day(offset: int) -> str:
    return str(_TODAY + timedelta(offset))


def _entry(offset: int, slot: str | None, **answers: Any) -> Made:
    return "entries", {"date": _day(offset), "slot": slot, **answers}


def _episode(first: int, last: int | None = None, **more: Any) -> Made:
    return "episodes", {"start_date": _day(first), "end_date": None if last is None else _day(last), **more}


def _dose(offset: int, drug: str, **more: Any) -> Made:
    return "doses", {"date": _day(offset), "drug": drug, **more}


def _value(offset: int, slot: str, factor: str, value: float, **more: Any) -> Made:
    return "factor_values", {"date": _day(offset), "slot": slot, "factor_id": factor, "value": value, **more}


def _clear(*ranges: tuple[int, int]) -> Made:
    return "profile", {"id": PROFILE_ID, "clear_days": ",".join(f"{_day(a)}/{_day(b)}" for a, b in ranges)}


_TYPICAL = {"one_sided": True, "pain": 4, "photophobia": True, "phonophobia": True}
_WEEK = [_entry(-n, "pm", headache=n in (4, 5), stress=n, sleep=5 + n / 2) for n in range(9, 2, -1)]
_CASES: dict[str, list[Made]] = {
    "no diary": [("profile", {"id": PROFILE_ID, "usual_attack_days": 9})],
    "days of silence": [_entry(-9, "pm", migraine=True)],
    "a gap before today": _WEEK,
    "a morning": [*_WEEK, _entry(0, "am", headache=False, sleep=4, stress=9)],
    "a morning with only a note": [*_WEEK, _entry(0, "am", note="Tired")],
    "warnings in the morning": [*_WEEK, _entry(0, "am", pain_now=3, premonitory=True)],
    "a day with only sleep": [*_WEEK, _entry(-1, "pm", migraine=True), _entry(0, "day", sleep=5)],
    "an attack in the morning": [*_WEEK, _entry(0, "am", headache=True, pain=6)],
    "an evening with no headache answer": [*_WEEK, _entry(0, "am", sleep=6), _entry(0, "pm", stress=3)],
    "an entry for tomorrow, and one that waits": [
        *_WEEK,
        _entry(1, "am", headache=False, sleep=8),
        _entry(5, "pm", migraine=True),
        _episode(4),
    ],
    "clear ranges, up to tomorrow": [_clear((-20, -12), (-4, 6)), _entry(-2, "am", migraine=True)],
    "an open episode": [*_WEEK, _episode(-1, start_time="18:00")],
    "an episode that goes on": [*_WEEK, _episode(-2, 0, ongoing=True, pain=8)],
    "ended episodes": [*_WEEK, _episode(-8, -7), _episode(-1, 0, ongoing=True, end_time="09:00")],
    "episodes with pain": [*_WEEK, _episode(-4, -3, pain=9), _episode(-1, pain=3)],
    "an episode that ends after tomorrow": [*_WEEK, _episode(-1, 5)],
    "records of one slot": [
        _entry(-1, "pm", headache=True, stress=1, pain=5, recorded_at=3),
        _entry(-1, "pm", stress=2, sleep=6, recorded_at=2),
        _entry(-1, "pm", sleep=7, recorded_at=2),
        _entry(-1, "pm", headache=False, deleted=True, recorded_at=9),
        _entry(0, None, stress=8, headache=False, recorded_at=_NOW + 10**7),
        _entry(0, "day", stress=9, recorded_at=_NOW + 10**6),
    ],
    "slots of one day": [
        _entry(0, "am", headache=True, migraine=False, pain=3, sleep=5, stress=1, menstruation=True),
        _entry(0, "day", exercise=True, sleep=8, stress=2, pain_now=6, premonitory=True),
        _entry(0, "pm", headache=False, exercise=False, stress=7, menstruation=False, pain_now=2),
    ],
    "symptoms decide": [
        _entry(-6, "pm", headache=True, **_TYPICAL),
        _entry(-5, "pm", headache=True, **_TYPICAL | {"pain": 3}),
        _entry(-4, "pm", headache=True, migraine=False, **_TYPICAL),
        _entry(-3, "pm", headache=False, aura=True),
        _entry(-2, "pm", nausea=True, pulsating=True, worse_with_activity=True),
        _entry(-1, "am", headache=True),
        _entry(-1, "pm", headache=False, nausea=False),
    ],
    "measurements": [
        *_WEEK,
        _entry(-3, "am", sleep=9, headache=True, exercise=True, source="Watch"),
        _entry(-2, "pm", headache=False, source="Watch"),
        _entry(-1, "pm", headache=True, pain_now=9, source="Watch"),
        _entry(0, "am", stress=2),
        _entry(0, "pm", sleep=4, headache=False, source="Watch"),
        _entry(1, "am", sleep=7, source="Watch"),
    ],
    "a morning that only a watch knows": [*_WEEK, _entry(0, "am", sleep=4, source="Watch")],
    "a measured morning of a day with an entry": [
        _entry(0, "am", sleep=4, source="Watch"),
        _entry(0, "day", note="Tired"),
    ],
    "doses": [
        *_WEEK,
        _entry(0, "pm", migraine=True),
        ("treatments", {"drug": "Naproxen", "start_date": _day(-2)}),
        *(_dose(-n, "Nurtec") for n in (12, 10, 8, 6, 4)),
        _dose(-7, "Ibuprofen", drug_class="preventive"),
        _dose(-5, "Granny's drops"),
        _dose(-3, "Topamax"),
        _dose(-1, "naproxen 500 mg"),
        _dose(0, "Imigran"),
    ],
    "custom factors": [
        *_WEEK,
        ("factors", {"id": "9", "name": "Wine", "kind": "binary"}),
        ("factors", {"id": "10", "name": "Mood", "kind": "ordinal", "maximum": 5}),
        _value(-2, "pm", "10", 6),
        _value(-1, "pm", "10", 1, source="Watch"),
        _value(-1, "am", "10", 2),
        _value(0, "am", "9", 1),
        _value(0, "am", "10", 4),
        _value(0, "pm", "9", 0),
        _value(0, "pm", "10", 3),
        _value(1, "pm", "unknown", 1),
    ],
}


def with_diary_vectors(model: Model, files: dict[str, bytes]) -> dict[str, bytes]:
    """The bundle's `files` with the vectors among them, and in their manifest."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        migrate(connection)
        models.publish(connection, model.version, msgspec.json.encode(model).decode(), files, None, _NOW)
        engine = Engine(connection, model.version)
        cases = [_case(connection, engine, name, made) for name, made in _CASES.items()]
    shared = {"tolerance": 1e-4, "today": _TODAY, "now": _NOW, "medicines": medicines.table()._asdict()}
    content = records.encode(shared | {"cases": cases})
    manifest = msgspec.json.decode(files["manifest.json"])
    manifest["files"][NAME] = {"sha256": hashlib.sha256(content).hexdigest(), "bytes": len(content)}
    return files | {NAME: content, "manifest.json": msgspec.json.format(msgspec.json.encode(manifest))}


def _case(connection: Connection, engine: Engine, name: str, made: list[Made]) -> dict[str, Any]:
    person = people.add(connection, name, Profile(id=PROFILE_ID), _NOW, simulated=True)
    tables: dict[str, Any] = {table: {"created": []} for table in CLIENT_TABLES}
    for number, (table, columns) in enumerate(made):
        tables[table]["created"].append({"id": f"r{number:02}"} | columns)
    change = states.Change(states.standing(connection, person), _NOW)
    Reconciliation(connection, change, parse(records.encode(tables)), records.LAST_SEQUENCE, False).run()
    stepping = Stepping(connection, change, engine)
    (position,) = issue(connection, [stepping])
    used = slice(-1 if position.waiting else None)
    states.commit(connection, change)
    state = device_state(connection, states.standing(connection, person))
    assert state and change.forecast
    bodies, _, ranks = records.changed(connection, person, 0, UNLIMITED)
    return {
        "name": name,
        "records": {table: msgspec.Raw(b"[%b]" % b"".join(bodies[table])) for table in CLIENT_TABLES},
        "ranks": ranks,
        "state": msgspec.structs.replace(state, checkpoints=state.checkpoints[:1]),
        "days": stepping.run.days[used].tolist(),
        "values": stepping.run.values[used].tolist(),
        "forecast": change.forecast,
    }
