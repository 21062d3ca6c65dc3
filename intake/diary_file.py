"""A diary file of any supported format as typed columns, with every row accounted for."""

import datetime
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import polars as pl

from ..models.diary import DAY, SLOTS
from ..schema.days import day_number
from ..schema.errors import InputError
from ..schema.records import MAX_NOTE, DrugClass
from ..schema.variables import MAX_VALUE, Variable
from . import apps
from .cells import MISSING, NUMBER, TEXT, YES_NO, Parser, Style, choice, hours, number
from .dates import MOMENT, TIME
from .diary_checks import combine_repeats, number_people, set_aside_strays
from .diary_columns import ANSWERS, ATTACK_NAMES, NAMES, SLOT, by_slot, find_factors, find_roles
from .drugs import medicines
from .ledger import Ledger
from .reading import DAY_ONE, Question, Reading
from .table import LINE, TOO_LONG, Table, quoted, read_ragged

ENTRY_KEY = ["person", "day", "slot"]
EPISODE_KEY = ["person", "day", "start_time"]

_EXPECTED = [name for role, others in (NAMES | ATTACK_NAMES).items() for name in (role, *others)]
_DAY_NUMBER = number(-1_000_000, 10_000_000, whole=True)
_NOTE = Parser(
    lambda cells, style: TEXT.read(cells, style).set(cells.str.len_chars() > MAX_NOTE, None),
    f"a text of up to {MAX_NOTE:,} characters",
    TEXT.missing,
)
_NAME = Parser(
    lambda cells, _: cells.set((cells.str.len_chars() > 200) | cells.str.contains(r"\p{Cc}"), None),
    "a name of up to 200 characters on one line",
    TEXT.missing,
)
_DRUG_CLASS = choice({name: name for name in get_args(DrugClass)}, f"one of {', '.join(get_args(DrugClass))}")
_LONGEST_ATTACK = 366
_SUMMARY = r"(?i)^\s*(?:#|(?:grand |sub)?totals?\b|(?:sum|mean|average|avg|median|count)\b)"
# With this many attack days and never a "no", a diary with gaps lists only its attacks.
_ONLY_ATTACKS = 8

_EPISODES = {
    LINE: pl.UInt32, "person": pl.UInt32, "day": pl.Int32, "start_time": pl.Int32, "end_day": pl.Int32,
    "end_time": pl.Int32,
}  # fmt: skip
_TAKEN = {"drug": pl.String, "drug_class": pl.String, "mg": pl.Float64}
_DOSES = {LINE: pl.UInt32, "person": pl.UInt32, "day": pl.Int32, **_TAKEN}


@dataclass
class DiaryFile:
    """Frames are sorted by `person`, a place in `people`, and `day`. Each row has its `LINE` in the file."""

    format: str
    """`diary`, `Migraine Buddy`, `Bearable` or `REDCap`."""
    people: list[str]
    """One empty name if the file names nobody."""
    dated: bool
    factors: tuple[Variable, ...]
    entries: pl.DataFrame
    """One for each `slot`, a place in `SLOTS`, with the file's fixed columns, and `factor 0`, `factor 1`..."""
    episodes: pl.DataFrame
    """With `start_time`, `end_day` and `end_time`, in minutes, and any of `pain`, `symptoms` and `note`."""
    doses: pl.DataFrame
    spans: pl.DataFrame
    """Each `person`'s `first` and `last` day."""
    clear: pl.DataFrame
    """Likewise, the range whose unlogged days the user declared clear."""
    folded: pl.DataFrame
    """The `LINE` and key of each row that was combined with an earlier one."""
    ledger: Ledger
    rows: int


def read_diary_file(path: Path | str, reading: Reading, *, latest: datetime.date | None = None) -> DiaryFile:
    """Rows that cannot be read go to the ledger, as do those after `latest`. A doubt about a column raises."""
    table, too_long = read_ragged(path, reading, expect=[*_EXPECTED, *apps.EXPECTED])
    count = len(table.frame) + len(too_long)
    ledger = Ledger(table.path.name)
    ledger.add(too_long, TOO_LONG)
    table = table.holding(table.frame.drop({table.need(name) for name in reading.ignore}))
    if not table.columns:
        raise InputError("--ignore leaves no column to read.")
    form, table = apps.rearranged(table)
    table = by_slot(table)
    roles = find_roles(table)

    when, dated = _when(table, roles, ledger)
    table, when = _without_remarks(table, roles, when, ledger)
    people, rows = _rows(table, roles, when, ledger)
    factors = () if "start_date" in roles else _add_factors(table, roles, rows, ledger)
    if "start_date" in roles:
        rows |= _attack_ends(table, roles, when, ledger)
    del table, when

    frame = pl.DataFrame(rows)
    del rows
    said = [name for name in frame.columns if name not in (LINE, *ENTRY_KEY, "minute", "recorded_at")]
    frame = frame.with_columns(said=pl.any_horizontal(False, *(pl.col(name).is_not_null() for name in said)))
    frame = _placed(frame, dated, latest, reading, ledger, attacks="start_date" in roles)
    names = roles | {f"factor {place}": factor.name for place, factor in enumerate(factors)}
    file = _assemble(frame, names, ledger, form, people, dated, factors, count)
    _settle_unlogged(file, Path(path).name, reading)
    return file


def _when(table: Table, roles: dict[str, str], ledger: Ledger) -> tuple[pl.DataFrame, bool]:
    """Each row's `day` and perhaps `minute`, and whether days are dates. The reasons for a null come later."""
    if "day" in roles and "date" not in roles:
        days = table.attempt(roles["day"], _DAY_NUMBER)
        if 2 * len(days.bad_rows) <= len(table.frame):
            return days.values.cast(pl.Int32).to_frame("day"), False
        roles["date"] = roles.pop("day")
    moments = table.attempt(roles.get("date") or roles["start_date"], MOMENT)
    parts = moments.distinct.struct.unnest().select(day=pl.col("date").cast(pl.Int32), minute="minute")
    when = (parts if parts["minute"].count() else parts.drop("minute"))[moments.codes]
    if time := roles.get("start_time") or roles.get("time"):
        when = when.with_columns(minute=ledger.read(table, time, TIME))
    return when, True


def _without_remarks(
    table: Table, roles: dict[str, str], when: pl.DataFrame, ledger: Ledger
) -> tuple[Table, pl.DataFrame]:
    """Sets aside the rows without a day. Those that are totals, units or a line of prose are no faults."""
    undated = when["day"].is_null()
    if not undated.any():
        return table, when
    column = roles.get("date") or roles.get("day") or roles["start_date"]
    rows = table.frame.filter(undated).with_columns(
        pl.exclude(LINE).cast(pl.String).str.strip_chars().replace("", None)
    )
    cells = [pl.col(name) for name in table.columns if name != roles.get("slot")]
    answers = [
        pl.col(name) for name in table.columns if name not in (column, roles.get("person"), roles.get("slot"))
    ]
    prose = pl.col(column).str.contains(r"^\D*$|\p{L}{3}.* \p{L}{2}").fill_null(True)
    lone = ~pl.any_horizontal(False, *(cell.is_not_null() for cell in answers))
    units = pl.all_horizontal(cell.str.contains(r"^[(\[].*[)\]]$").fill_null(True) for cell in cells)
    harmless = (
        pl.coalesce(cells).str.contains(_SUMMARY)
        | units
        | (lone & (prose | pl.lit("start_date" not in roles)))
    )
    harmless = rows.select(harmless.fill_null(True)).to_series()
    ledger.add(rows[LINE].filter(harmless), "the row is no diary entry", fault=False)

    faulty = rows.filter(~harmless)
    expected = MOMENT.expected if column != roles.get("day") else "a day's number"
    reasons = {
        cell: f"{column} {quoted(cell)} is not {expected}" for cell in faulty[column].drop_nulls().unique()
    }
    reason = faulty[column].replace_strict(reasons, default=f"{column} is empty", return_dtype=pl.String)
    ledger.add(faulty[LINE], reason)
    return table.holding(table.frame.filter(~undated)), when.filter(~undated)


def _rows(
    table: Table, roles: dict[str, str], when: pl.DataFrame, ledger: Ledger
) -> tuple[list[str], dict[str, pl.Series]]:
    """The people, and the fixed columns as values."""
    people, person = [""], pl.zeros(len(when), pl.UInt32, eager=True)
    if "person" in roles and (names := ledger.read(table, roles["person"], _NAME)).count():
        people, person = number_people(table, names, when["day"])
    slot = pl.repeat(DAY, len(when), dtype=pl.UInt8, eager=True)
    if "slot" in roles:
        slots = table.attempt(roles["slot"], SLOT)
        slots = slots._replace(distinct=slots.distinct.cast(pl.Enum(SLOTS)).to_physical().cast(pl.UInt8))
        slot = ledger.checked(table, roles["slot"], SLOT, slots).fill_null(DAY)
    rows = {LINE: table.frame[LINE], "person": person, "slot": slot, **when.to_dict()}

    parsers = ANSWERS | {"note": _NOTE, "symptoms": _NOTE, "medication": _NOTE}
    if "medication" in roles:
        parsers |= {"drug_class": _DRUG_CLASS, "mg": number(0, MAX_VALUE)}
    else:
        roles.pop("mg", None)
    for role, parser in parsers.items():
        if role in roles:
            rows[role] = ledger.read(table, roles[role], parser)
    if (
        "sleep" in rows
        and rows["sleep"].count() > 2
        and (rows["sleep"] < 1).all()
        and (rows["sleep"] > 0).any()
    ):
        raise InputError(
            f"{table.path.name}: every {roles['sleep']} is under an hour, as when a spreadsheet saves 7:30 as "
            "0.3125 of a day. Format the column as a time, and save it again."
        )
    if "recorded_at" in roles:
        stamps = table.attempt(roles["recorded_at"], NUMBER)
        if stamps.unreadable.any():
            stamps = table.reparse(roles["recorded_at"], stamps, _INSTANT)
        rows["recorded_at"] = ledger.checked(table, roles["recorded_at"], _INSTANT, stamps)
    if "repeat_instance" in roles and "minute" not in rows:
        # Like times, these put a day's forms in order.
        rows["minute"] = ledger.read(table, roles["repeat_instance"], NUMBER)
    if "deleted" in roles:
        deleted = ledger.read(table, roles["deleted"], YES_NO)
        ledger.add(table.frame[LINE].filter(deleted), "the row is marked as deleted", fault=False)
    return people, rows


def _instants(cells: pl.Series, style: Style) -> pl.Series:
    zoned = style._replace(reading=replace(style.reading, timezone="UTC"))
    parts = MOMENT.read(cells, zoned).struct.unnest()
    seconds = cells.str.extract(r":\d\d:(\d\d(?:\.\d+)?)").cast(pl.Float64).fill_null(0)
    return (parts["date"].cast(pl.Float64) * 1440 + parts["minute"].fill_null(0)) * 60 + seconds


# It only orders a slot's records.
_INSTANT = Parser(_instants, "a date and time")


def _add_factors(
    table: Table, roles: dict[str, str], rows: dict[str, pl.Series], ledger: Ledger
) -> tuple[Variable, ...]:
    found = find_factors(table, set(roles.values()))
    for place, (variable, parser, column) in enumerate(found):
        rows[f"factor {place}"] = ledger.checked(table, variable.name, parser, column)
    return tuple(variable for variable, _, _ in found)


def _attack_ends(
    table: Table, roles: dict[str, str], when: pl.DataFrame, ledger: Ledger
) -> dict[str, pl.Series]:
    """`end_day` and `end_time` of a list of attacks, from their ends or else their durations."""
    nothing = pl.lit(None, pl.Int32)
    ends = when.with_columns(
        end_day=nothing, end_time=nothing, start_time="minute" if "minute" in when.columns else nothing
    )
    ongoing = (*MISSING, "ongoing")
    if "end_date" in roles:
        moments = ledger.read(table, roles["end_date"], replace(MOMENT, missing=ongoing)).struct.unnest()
        time = ledger.read(table, roles["end_time"], TIME) if "end_time" in roles else moments["minute"]
        ends = ends.with_columns(end_day=moments["date"].cast(pl.Int32), end_time=time)
    elif "lasted" in roles:
        if table.attempt(roles["lasted"], NUMBER).distinct.count():
            raise InputError(
                f"{table.path.name}: {roles['lasted']} needs its unit in each cell, like 4h or 2d."
            )
        lasted = ledger.read(table, roles["lasted"], replace(hours(24 * _LONGEST_ATTACK), missing=ongoing))
        shift = table.parse(apps.SHIFT, NUMBER).fill_null(0) if apps.SHIFT in table.columns else 0
        minutes = (lasted * 60 + shift).round().cast(pl.Int32).clip(0)
        end = pl.col("start_time").fill_null(0) + minutes
        # An attack that ends on the stroke of midnight does not cover the new day.
        end = end - ((end % 1440 == 0) & (minutes > 0)).cast(pl.Int32)
        ends = ends.with_columns(
            end_day=pl.col("day") + end // 1440,
            end_time=pl.when(pl.col("start_time").is_not_null()).then(end % 1440),
        )
    length = pl.col("end_day") - pl.col("day")
    backwards = (length < 0) | ((length == 0) & (pl.col("end_time") < pl.col("start_time")))
    ends = ends.with_columns(table.frame[LINE])
    ledger.add(ends.filter(backwards)[LINE], "the attack ends before it starts")
    ledger.add(ends.filter(length > _LONGEST_ATTACK)[LINE], "the attack lasts over a year. Check its dates")
    if unread := [name for name in table.columns if name not in (*roles.values(), apps.SHIFT)] + [
        roles[role] for role in ANSWERS if role in roles and role != "pain"
    ]:
        table.reading.remark(f"Left out of this list of attacks: {', '.join(map(quoted, unread[:30]))}.")
    return ends.select("start_time", "end_day", "end_time").to_dict()


def _placed(
    frame: pl.DataFrame,
    dated: bool,
    latest: datetime.date | None,
    reading: Reading,
    ledger: Ledger,
    *,
    attacks: bool,
) -> pl.DataFrame:
    """The rows that have a person and a plausible day, sorted."""
    if attacks:
        frame = frame.with_columns(said=True)
    nameless = frame.filter(pl.col("person").is_null())
    ledger.add(nameless.filter("said")[LINE], "the row names no person")
    ledger.add(nameless[LINE], "the row has no answers", fault=False)
    if latest:
        last = day_number(latest) - (0 if dated else day_offset(reading))
        future = frame.filter((pl.col("day") > last) & pl.col("said"))
        ledger.add(
            future[LINE],
            "the date is in the future" if dated else "the day falls in the future: see --day-one",
        )
    frame = ledger.without(frame)
    order = frame.select(
        pl.col("person").cast(pl.Int64) * 2**34 + pl.col("day").cast(pl.Int64) * 4 + pl.col("slot")
    ).to_series()
    if not order.is_sorted():
        frame = frame[order.arg_sort()]
    set_aside_strays(frame, dated, ledger)
    return ledger.without(frame)


def day_offset(reading: Reading) -> int:
    """What to add to a numbered day to get its date's day number."""
    return day_number(reading.day_one or DAY_ONE) - 1


def _doses(frame: pl.DataFrame) -> pl.DataFrame:
    if "medication" not in frame.columns:
        return pl.DataFrame(schema=_DOSES)
    named = frame.filter(pl.col("medication").is_not_null())
    taken = [(text, *each) for text in named["medication"].unique() for each in medicines(text)]
    known = pl.DataFrame(taken, {"medication": pl.String, **_TAKEN}, orient="row")
    doses = named.join(known, "medication", suffix=" found", maintain_order="left_right")
    stated = [pl.coalesce(name, f"{name} found") for name in ("drug_class", "mg") if name in frame.columns]
    return doses.with_columns(stated).select(*_DOSES)


def _assemble(
    frame: pl.DataFrame,
    names: dict[str, str],
    ledger: Ledger,
    form: str,
    people: list[str],
    dated: bool,
    factors: tuple[Variable, ...],
    count: int,
) -> DiaryFile:
    attacks = "start_date" in names
    last = pl.max_horizontal("day", "end_day") if attacks else pl.col("day")
    spans = frame.group_by("person").agg(first=pl.col("day").min(), last=last.max()).sort("person")
    medicine = [name for name in ("medication", "drug_class", "mg") if name in frame.columns]
    rows = frame.drop("said", *medicine)
    episodes = pl.DataFrame(schema=_EPISODES)
    if attacks:
        kept = [name for name in ("pain", "symptoms", "note") if name in rows.columns]
        columns = {"end_day": "end", "end_time": "end"} | {name: names[name] for name in kept}
        episodes = rows.select(*_EPISODES, *kept).sort(EPISODE_KEY)
        episodes, folded = combine_repeats(episodes, EPISODE_KEY, columns, ledger)
        entries = rows.select(LINE, *ENTRY_KEY).clear()
    else:
        columns = {
            name: names[name]
            for name in rows.columns
            if name in names and name not in (*ENTRY_KEY, "recorded_at")
        }
        answered = rows.select(
            pl.any_horizontal(pl.col(LINE) < 0, *(pl.col(name).is_not_null() for name in columns))
        ).to_series()
        entries, folded = combine_repeats(
            rows if answered.all() else rows.filter(answered), ENTRY_KEY, columns, ledger
        )
        if "note" in columns and len(folded):
            too_long = entries.filter(pl.col("note").str.len_chars() > MAX_NOTE)
            lines = pl.concat([too_long[LINE], folded.join(too_long, ENTRY_KEY, "semi")[LINE]])
            ledger.add(lines, f"the notes of this slot come to more than {MAX_NOTE:,} characters")
    doses = ledger.without(_doses(frame))
    if not attacks and not answered.all():
        used = pl.concat([rows[LINE].filter(answered), doses[LINE]])
        blank = rows[LINE].filter(~answered)
        ledger.add(blank.filter(~blank.is_in(used.implode())), "the row has no answers", fault=False)
    entries = ledger.without(entries).drop("minute", "recorded_at", strict=False)
    return DiaryFile(
        form, people, dated, factors, entries, episodes, doses, spans, spans.clear(), folded, ledger, count
    )


def _settle_unlogged(file: DiaryFile, name: str, reading: Reading) -> None:
    """Applies `--unlogged`, and asks for it if the file lists only attacks and leaves days between them."""
    if reading.unlogged == "clear":
        # A template's rows may run on into days that have not happened.
        today = day_number(datetime.date.today()) if file.dated else 2**31 - 1
        past = file.spans.with_columns(pl.col("last").clip(upper_bound=today))
        file.clear = past.filter(pl.col("first") <= pl.col("last"))
    if reading.unlogged:
        return
    answers = [pl.col(name) for name in ("migraine", "headache") if name in file.entries.columns]
    if len(file.episodes):
        days = pl.int_ranges("day", pl.coalesce("end_day", "day") + 1)
        attacks = file.episodes.select("person", day=days).explode("day")
    elif answers and file.entries.select(pl.coalesce(answers).all()).item():
        attacks = file.entries.filter(pl.coalesce(answers)).select("person", "day")
    else:
        return
    listed, total = attacks.n_unique(), (file.spans["last"] - file.spans["first"] + 1).sum()
    by_design = len(file.episodes) or file.format == "Bearable"
    if (0 < listed < total) if by_design else (_ONLY_ATTACKS <= listed < 0.75 * total):
        raise Question(
            f"{name} lists only attacks, and says nothing of the {total - listed:,} other days from its first row "
            "to its last. Give --unlogged clear if every attack was logged, or else --unlogged unknown.",
            "unlogged",
        )
