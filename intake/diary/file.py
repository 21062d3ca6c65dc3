"""A diary file of any supported format as typed columns, with every row accounted for."""

import datetime
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from ...schema.days import day_number
from ...schema.errors import InputError
from ...schema.records import EARLIEST, MAX_NOTE
from ...schema.variables import Variable
from ...schema.words import HEADER_WORDS, is_medicine, meanings, role_of
from ..health import apple, samples
from ..reading import DAY_ONE, Column, Question, Reading, Understood, Upload, name_key, quoted, some
from ..tables.source import File, as_file, is_for_doses
from ..tables.table import LINE, TOO_LONG, Table, read_ragged
from ..tables.unused import UnusedRows
from . import apps
from .checks import combine_repeats, set_aside_strays
from .columns import by_slot
from .diaries import understood
from .doses import OF_A_DOSE, medicines
from .doubts import ask_about_headaches, ask_about_losses, settle_unlogged
from .draft import DOSES, TREATMENTS, Draft
from .layouts import in_rows, upright
from .rows import Rows, read_rows
from .scales import infer_factor, kind_text, stress_question
from .shapes import recognise
from .when.whole_dates import with_dates

ENTRY_KEY = ["person", "day", "slot"]
EPISODE_KEY = ["person", "day", "start_time"]

# A `Diary` has a row for every day, logged or not. Unlogged days may take this much memory, beyond a hundred
# days for each row of the file.
_MAX_UNLOGGED_BYTES = 1 << 30
_MAX_COLUMNS = 1000
_ORDERING = ("minute", "order", "recorded_at")
_MEDICINE = ("medication", *OF_A_DOSE)
_NO_ANSWERS = "the row has no answers"

_COVERED = pl.int_ranges("day", pl.coalesce("end_day", "day") + 1, dtype=pl.Int32).alias("day")
_PLACE = {LINE: pl.UInt32, "person": pl.UInt32, "day": pl.Int32}
_EPISODES = _PLACE | dict.fromkeys(("start_time", "end_day", "end_time"), pl.Int32)
_TAKEN = {"drug": pl.String, "drug_class": pl.String, "mg": pl.Float64}
_EFFECT = {"time": pl.Int32, "pain_before": pl.Float64, "pain_2h": pl.Float64}
_TREATMENTS = _PLACE | {"end_day": pl.Int32, "drug": pl.String, "mg": pl.Float64, "stop_reason": pl.String}


@dataclass
class DiaryFile:
    """Frames are sorted by `person`, a place in `people`, and `day`. Each row has its `LINE` in the file."""

    format: str
    """`diary`, `Migraine Buddy`, `Bearable`, `Daylio`, `REDCap`, `Apple Health`, `Oura` or `Fitbit`."""
    shape: str
    columns: tuple[Column, ...]
    remarks: tuple[str, ...]
    """How it was understood, where that is not plain."""
    rows: int
    people: list[str]
    """One empty name if the file names nobody."""
    spellings: list[list[str]]
    """All that the file calls each of them, the commonest first."""
    dated: bool
    factors: tuple[Variable, ...]
    entries: pl.DataFrame
    """One for each `slot`, a place in `SLOTS`: the file's fixed columns, then `factor 0`, `factor 1`..."""
    episodes: pl.DataFrame
    """With `end_day`, `start_time` and `end_time` in minutes, and any of `pain`, `symptoms` and `note`."""
    doses: pl.DataFrame
    """With `drug`, `drug_class`, `mg`, and any of `time` in minutes, `pain_before` and `pain_2h`."""
    treatments: pl.DataFrame
    """With `end_day`, `drug`, `mg` and `stop_reason`."""
    spans: pl.DataFrame
    """Each `person`'s `first` and `last` day."""
    clear: pl.DataFrame
    """Likewise, the ranges whose unlogged days the user declared clear."""
    folded: pl.DataFrame
    """The `LINE` and `person` of each row that was combined `into` an earlier line."""
    unused: UnusedRows
    misfits: dict[int, str]
    """The lines with a value that does not fit one of `Reading.stored_factors`, and is left unknown."""
    stress_question: Question | None = None
    """What the user must settle before stress can be scored. Counts do not need it."""
    headache_question: Question | None = None
    """Likewise before attacks can be counted, in a file that says nothing of them."""
    import_question: Question | None = None
    """The same question, if the file holds nothing else that is surely worth storing."""

    @cached_property
    def understood(self) -> Understood:
        return understood(self)


def day_offset(reading: Reading) -> int:
    """What to add to a numbered day to get its date's day number."""
    return day_number(reading.day_one or DAY_ONE) - 1


def read_diary_file(path: File | str, reading: Reading, *, today: datetime.date | None = None) -> DiaryFile:
    """Rows that cannot be read are set aside. A column that could be read in two ways raises.

    With `today`, so are the rows whose dates a server would not take from a phone.
    """
    remarks: list[str] = []
    file = _read(path, replace(reading, remark=remarks.append), today)
    if reading.understood:
        reading.understood(file.understood)
    else:
        if left_out := [quoted(each.name) for each in file.columns if not each.role and each.samples]:
            remarks.insert(0, f"Left out, as neither diary columns nor factors: {some(left_out, 30)}.")
        remarks += [f"{as_file(path).name}: {remark}." for remark in file.remarks]
    for remark in remarks:
        reading.remark(remark)
    return file


def _read(path: File | str, reading: Reading, today: datetime.date | None) -> DiaryFile:
    unused = UnusedRows(as_file(path).name)
    form, count, draft, scored = _recognised(path, reading, unused)
    rows = read_rows(draft, unused)
    frame = _placed(rows, today, reading, unused)
    rows = rows._replace(frame=frame)

    last = pl.col("day")
    if rows.lists_attacks:
        last = pl.max_horizontal("day", pl.when(_ached(frame)).then("end_day"))
    spans = frame.group_by("person").agg(first=pl.col("day").min(), last=last.max()).sort("person")
    treatments = pl.DataFrame(schema=_TREATMENTS)
    if draft.shape == TREATMENTS:
        frame = frame if "stop_reason" in frame else frame.with_columns(stop_reason=pl.lit(None, pl.String))
        treatments = _doses(frame, "end_day", "stop_reason").select(*_TREATMENTS)
        rows = rows._replace(frame=frame.clear())
    if rows.lists_attacks:
        entries, episodes, folded = _attacks(rows, unused)
    else:
        episodes, (entries, folded) = pl.DataFrame(schema=_EPISODES), _entries(rows, unused)
    doses = unused.without(_doses(rows.frame))
    if rows.lists_attacks or len(entries) < len(frame):
        used = pl.concat([part[LINE] for part in (entries, episodes, folded, doses, treatments)])
        unused.add(frame.filter(~pl.col(LINE).is_in(used.implode()))[LINE], _NO_ANSWERS, fault=False)

    file = DiaryFile(
        form, draft.shape, draft.columns(), tuple(dict.fromkeys(draft.remarks)), count,
        [each[0] for each in rows.spellings], rows.spellings, rows.dated, rows.factors,
        entries, episodes, doses, treatments, spans, spans.clear(), folded, unused, draft.misfits,
    )  # fmt: skip
    _add_other_sheets(file, draft, today)
    if draft.table.layout.format == "JSON" and len(unused.rows):
        file.remarks += ("each record counts as one line",)
    days = int((file.spans["last"] - file.spans["first"] + 1).cast(pl.Int64).sum())
    if (days - min(100 * count, 10 * count + 1_000_000)) * (7 + len(rows.factors)) * 32 > _MAX_UNLOGGED_BYTES:
        raise InputError(f"{draft.name} spreads {count:,} rows over {days:,} days. Check its dates.")
    if scored is not None:
        file.clear = _declared(frame, scored)
    if today:
        ask_about_losses(file, draft, rows.aching)
    ask_about_headaches(file, draft)
    settle_unlogged(file, draft, today)
    _settle_scales(file, draft.name, reading)
    return file


def _add_other_sheets(file: DiaryFile, draft: Draft, today: datetime.date | None) -> None:
    """Doses are often listed apart from the headaches. Any other sheet or list is named as left out."""
    path, others = draft.table.path, list(draft.table.layout.other_sheets)
    # One sheet of several may be another person's than the doses. A pipe cannot be read again.
    wanted = (
        file.doses.is_empty()
        and draft.reading.sheet in (None, "all")
        and (isinstance(path, Upload) or path.is_file())
    )
    alone = replace(draft.reading, map={}, ignore=(), factor={}, attacks=("none",), remark=str)
    for sheet in list(filter(is_for_doses, others))[: 3 * wanted]:
        with suppress(InputError):
            found = _read(path, replace(alone, sheet=sheet), today)
            if not _lists_doses(found) or (found.people, found.dated) != (file.people, file.dated):
                continue
            file.doses = found.doses.with_columns(
                pl.col(LINE) + int(draft.table.frame[LINE].to_numpy().max(initial=0))
            )
            file.rows += found.doses[LINE].n_unique()
            spans = pl.concat([file.spans, found.spans]).group_by("person")
            file.spans = spans.agg(pl.min("first"), pl.max("last")).sort("person")
            rest = [
                quoted(each.name)
                for each in found.columns
                if each.role in (None, "factor", "note") and each.samples
            ]
            file.remarks += (f"doses from {quoted(sheet)}" + f", without its {some(rest)}" * bool(rest),)
            others.remove(sheet)
            break
    if others:
        what = "lists" if draft.table.layout.format == "JSON" else "sheets"
        file.remarks += (f"{what} that are not read: {some(list(map(quoted, others)), 30)}",)


def _lists_doses(file: DiaryFile) -> bool:
    """A list of one's medicines has dates too, of when each was added or runs out."""
    dates = [meanings(each.name) for each in file.columns if each.role in ("date", "day")]
    return (
        file.shape == DOSES
        and all(said <= {"date", "day", "time", "dose", "medicine"} for said in dates)
        and any(map(is_medicine, file.doses["drug"].unique()))
        and not file.unused.rows["fault"].any()
    )


def _declared(frame: pl.DataFrame, scored: pl.DataFrame) -> pl.DataFrame:
    """The clear ranges behind our own `days.csv`. They bridge answered days, so that they stay few."""
    days = frame.select(LINE, "person", "day").join(scored, LINE).sort("person", "day")
    runs = days.with_columns(run=pl.col("day").cast(pl.Int64) - pl.col("day").rank("dense").over("person"))
    ranges = runs.filter("ranged").group_by("person", "run")
    return ranges.agg(first=pl.col("day").min(), last=pl.col("day").max()).drop("run").sort("person", "first")


def _recognised(
    path: File | str, reading: Reading, unused: UnusedRows
) -> tuple[str, int, Draft, pl.DataFrame | None]:
    if from_health := samples.is_export(as_file(path)):
        table, too_long = apple.apple_table(as_file(path), reading), []
    else:
        table, too_long = read_ragged(path, reading, expect=[*HEADER_WORDS, *apps.EXPECTED], diary=True)
    unused.add(too_long, TOO_LONG)
    table = upright(table)
    count = len(table.frame) + len(too_long)
    table = table.holding(table.frame.drop({table.need(name) for name in reading.ignore}))
    if not table.columns:
        raise InputError("Every column is left out. Give --ignore fewer.")
    scored = apps.scored_lines(table)
    form, table = (apple.FORMAT, table) if from_health else apps.rearranged(_without_codes(table))
    if len(table.columns) > _MAX_COLUMNS:
        raise InputError(
            f"{table.path.name} has over {_MAX_COLUMNS:,} columns, which is too many for a diary."
        )
    rows = in_rows(table)
    if rows is not table:
        # A row that only numbers the days, or ends an attack, has become part of another.
        count -= table.frame[LINE].n_unique() - rows.frame[LINE].n_unique()
    draft = recognise(by_slot(with_dates(rows)))
    draft.remarks[:0] = apps.lacking(table)
    return form, count, draft, scored


def _without_codes(table: Table) -> Table:
    """Empties the cells that `--missing` names. A person or a day may well be number 99."""
    codes = [code.strip() for text in table.reading.missing for code in text.split("|") if code != "none"]
    if not codes:
        return table
    columns = [
        name for name in table.columns if role_of(name) not in ("person", "day") and name_key(name) != "id"
    ]
    cell = pl.col(columns)
    coded = cell.str.replace(r"[.,]0+$", "").is_in(codes)
    return table.holding(table.trimmed().frame.with_columns(pl.when(~coded).then(cell)))


def _ached(frame: pl.DataFrame) -> pl.Expr:
    """In a list, whether a row is a headache; null if it is about something else."""
    return pl.max_horizontal(
        pl.lit(None, pl.Boolean), *(name for name in ("headache", "migraine") if name in frame)
    )


def _any_of(columns: list[str]) -> pl.Expr:
    return pl.any_horizontal(pl.col(LINE).is_null(), *(pl.col(name).is_not_null() for name in columns))


def _placed(rows: Rows, today: datetime.date | None, reading: Reading, unused: UnusedRows) -> pl.DataFrame:
    """The rows that have a person and a plausible day, sorted."""
    frame = rows.frame
    answers = [name for name in frame.columns if name not in (LINE, *ENTRY_KEY, *_ORDERING)]
    answered = _any_of(["day"] if rows.lists_attacks else answers)
    nameless = frame.filter(pl.col("person").is_null())
    unused.add(nameless.filter(answered)[LINE], "the row names no person")
    unused.add(nameless[LINE], _NO_ANSWERS, fault=False)
    if today:
        offset = 0 if rows.dated else day_offset(reading)
        first, last = day_number(EARLIEST) - offset, day_number(today) + 1 - offset
        what, hint = ("the date is", "Check its year") if rows.dated else ("the day falls", "See --day-one")
        future = frame.filter(pl.col("day") > last)
        unused.add(future.filter(answered)[LINE], f"{what} beyond tomorrow. {hint}")
        unused.add(future[LINE], _NO_ANSWERS, fault=False)
        unused.add(frame.filter(pl.col("day") < first)[LINE], f"{what} before {EARLIEST.year}. {hint}")
        if rows.lists_attacks:
            unused.add(frame.filter(pl.col("end_day") > last)[LINE], "the attack ends in the future")
    frame = unused.without(frame)
    person, day, slot = (pl.col(name).cast(pl.Int64) for name in ENTRY_KEY)
    order = frame.select(person * 2**34 + day * 4 + slot).to_series()
    if not order.is_sorted():
        frame = frame[order.arg_sort()]
    set_aside_strays(frame, rows.dated, unused)
    return unused.without(frame)


def _entries(rows: Rows, unused: UnusedRows) -> tuple[pl.DataFrame, pl.DataFrame]:
    frame = rows.frame.drop(_MEDICINE, strict=False)
    key = ENTRY_KEY + ["source"] * ("source" in frame.columns)
    answers = [name for name in frame.columns if name not in (LINE, *key, *_ORDERING)]
    frame = frame.sort(key) if "source" in key else frame
    answered = frame.select(_any_of(answers)).to_series()
    frame = frame if answered.all() else frame.filter(answered)
    entries, folded = combine_repeats(
        frame,
        key,
        {name: rows.names.get(name, name) for name in answers},
        unused,
        named="person" in rows.names,
    )
    return entries.drop(_ORDERING, strict=False), folded


def _attacks(rows: Rows, unused: UnusedRows) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """A list of attacks as entries, episodes and folded rows. One that was no migraine gives headache days."""
    frame = rows.frame.filter(_ached(rows.frame))
    other = pl.col("migraine").eq_missing(False) if "migraine" in frame.columns else pl.lit(False)
    episodes, folded = _episodes(rows._replace(frame=frame.filter(~other)), unused)
    said = [name for name in ("headache", "migraine") if name in frame]
    clear = rows.frame.filter(~_ached(frame)).select(LINE, *ENTRY_KEY, *said, minute="start_time", order=LINE)
    if (frame := frame.filter(other)).is_empty() and clear.is_empty():
        return frame.select(LINE, *ENTRY_KEY), episodes, folded

    answers = {"headache": pl.lit(True), "migraine": pl.lit(False)}
    if "pain" in frame.columns:
        answers["pain"] = pl.col("pain")
    if texts := [name for name in ("note", "symptoms") if name in frame.columns]:
        answers["note"] = pl.concat_str(texts, separator="\n", ignore_nulls=True).replace("", None)
        too_long = frame.filter(answers["note"].str.len_chars() > MAX_NOTE)
        unused.add(too_long[LINE], f"the note and symptoms exceed {MAX_NOTE:,} characters")
    days = unused.without(frame).select(
        LINE, "person", _COVERED, "slot", pl.col("^order$"), minute="start_time", **answers
    )
    days = pl.concat([days.explode("day"), clear], how="diagonal_relaxed").sort(ENTRY_KEY)
    names = {name: name for name in answers} | rows.names
    entries, also_folded = _entries(rows._replace(frame=days, names=names), unused)
    return entries, episodes, pl.concat([folded, also_folded])


def _episodes(rows: Rows, unused: UnusedRows) -> tuple[pl.DataFrame, pl.DataFrame]:
    kept = {
        name: rows.names.get(name, name)
        for name in ("pain", "symptoms", "note", "ongoing")
        if name in rows.frame.columns
    }
    episodes = rows.frame.select(*_EPISODES, *kept, pl.col("^order$")).sort(EPISODE_KEY)
    episodes, folded = combine_repeats(
        episodes,
        EPISODE_KEY,
        {"end_day": "end", "end_time": "end", **kept},
        unused,
        named="person" in rows.names,
    )
    return episodes.drop("order", strict=False), folded


def _doses(frame: pl.DataFrame, *also: str) -> pl.DataFrame:
    if "medication" not in frame.columns:
        return pl.DataFrame(schema=_PLACE | _TAKEN)
    named = frame.filter(pl.col("medication").is_not_null())
    taken = [(text, *each) for text in named["medication"].unique() for each in medicines(text)]
    known = pl.DataFrame(taken, {"medication": pl.String, **_TAKEN}, orient="row")
    doses = named.join(known, "medication", suffix=" found", maintain_order="left_right")
    stated = [pl.coalesce(name, f"{name} found") for name in ("drug_class", "mg") if name in frame.columns]
    stated += [pl.col("dose_time").cast(pl.Int32).alias("time")] * ("dose_time" in frame)
    doses = doses.with_columns(stated)
    return doses.select(*_PLACE, *_TAKEN, *(name for name in _EFFECT if name in doses.columns), *also)


def _settle_scales(file: DiaryFile, name: str, reading: Reading) -> None:
    """Gives the factors of numbers their kinds, unless `--factor` did, and notes what is in doubt."""
    stated = {*map(name_key, reading.factor), *(name_key(each.name) for each in reading.stored_factors)}
    factors, inferred = list(file.factors), []
    for place, factor in enumerate(factors):
        if name_key(factor.name) in stated:
            continue
        if factor.kind != "binary":
            factors[place], reason = infer_factor(factor.name, file.entries, f"factor {place}")
            if reason:
                reading.remark(f"{name}, {reason}")
        if not factor.name.startswith("tag: "):
            inferred.append(f"{quoted(factor.name)} ({kind_text(factors[place])})")
    file.factors = tuple(factors)
    if inferred:
        reading.remark(f"Custom factors: {', '.join(inferred)}. --factor NAME=KIND states a kind.")
    if not reading.stress_step:
        file.stress_question = stress_question(name, file.entries)
