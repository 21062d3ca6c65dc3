"""Programs' exports, recognised from their headers and rearranged into the columns of a diary file."""

import polars as pl

from ...schema.words import role_of
from ..health import trackers
from ..reading import name_key
from ..tables.cells import NUMBER, TEXT, YES_NO, number
from ..tables.dates import TIME
from ..tables.table import LINE, Table
from . import redcap

# Names that tell these programs' headers from what stands above them.
EXPECTED = ("lasted", "potential triggers", "category", "rating/amount", "detail", "redcap_repeat_instrument")
EXPECTED += trackers.EXPECTED
SHIFT = "clock change"
"""In a list of attacks: the minutes by which the local clock moved during one."""


def rearranged(table: Table) -> tuple[str, Table]:
    """The name of the file's format, and its table with a diary file's columns."""
    keys = set(map(name_key, table.columns))
    if {"started", "lasted"} <= keys and keys & {"painlevel", "potentialtriggers", "helpfulmedication"}:
        return "Migraine Buddy", _migraine_buddy(table.trimmed())
    if {"timeofday", "category", "ratingamount"} <= keys:
        return "Bearable", _bearable(table.trimmed())
    if redcap.is_redcap(table):
        return "REDCap", redcap.rearrange(table.trimmed())
    if {"fulldate", "mood", "activities"} <= keys:
        return "Daylio", _daylio(table)
    if set(_DERIVED) <= keys:
        return "diary", _our_days(table.trimmed())
    return trackers.tracker_table(table) or ("diary", table)


def _daylio(table: Table) -> Table:
    """Its `date` has no year, and its activities are tags."""
    date = table.need("full_date")
    frame = table.frame.drop(filter(None, map(table.find, ("date", "weekday"))))
    return table.holding(frame.rename({date: "date"}))


_DERIVED = ("logged", "attack", "scored", "locked", "state")


# How each table of our own export begins, and what a diary that is read from it alone lacks.
_PARTS = {
    "person,date,slot,recorded_at,headache,migraine,pain,menstruation,": "an export's entries.csv lacks the "
    "attacks of episodes.csv, days declared clear, and doses.csv, so counts may be too low: days.csv has every day",
    "person,start_date,start_time,end_date,end_time,pain,": "an export's episodes.csv lacks the attacks of "
    "entries.csv, and doses.csv, so counts may be too low: days.csv has every day",
    f"person,date,{','.join(_DERIVED)},": "an export's days.csv has no medicines, which are in doses.csv",
}


def lacking(table: Table) -> list[str]:
    header = ",".join(table.layout.header) + ","
    return [remark for start, remark in _PARTS.items() if header.startswith(start)]


def _says(table: Table) -> pl.Expr:
    migraine, headache = (table.parse(table.need(name), YES_NO) for name in ("migraine", "headache"))
    return pl.lit(migraine.fill_null(headache))


def _only_in_a_range(table: Table) -> pl.Expr:
    """The days that were scored through a range of clear days, without an answer."""
    column, scored = table.find("declared"), pl.lit(table.parse(table.need("scored"), YES_NO))
    declared = pl.lit(table.parse(column, YES_NO)) if column else pl.lit(False)
    return (declared | (scored & _says(table).is_null())).fill_null(False)


def scored_lines(table: Table) -> pl.DataFrame | None:
    """Of our own `days.csv`: each scored `LINE`, and whether it was only `ranged`. None for any other table."""
    if not set(_DERIVED) <= set(map(name_key, table.columns)):
        return None
    table = table.trimmed()
    scored = table.parse(table.need("scored"), YES_NO)
    return table.frame.select(LINE, ranged=_only_in_a_range(table)).filter(scored)


def _our_days(table: Table) -> Table:
    """`days.csv` of our own export. What it derives from the attacks must not come back as factors."""
    attack, scored = (pl.lit(table.parse(table.need(name), YES_NO)) for name in ("attack", "scored"))
    migraine, says, ranged = table.need("migraine"), _says(table), _only_in_a_range(table)
    # An episode may have decided the day. One that no evening's answer scored had at most its morning.
    decided = attack.is_not_null() & says.ne_missing(attack) & (attack | ~ranged)
    frame = table.frame.with_columns(
        pl.when(decided).then(attack.cast(pl.String)).otherwise(migraine).alias(migraine),
        slot=pl.when(~scored | ranged).then(pl.lit("am")),
    )
    return table.holding(
        frame.drop(filter(None, map(table.find, (*_DERIVED, "declared", "headache_day", "acute_day"))))
    )


def _text(table: Table, *names: str) -> pl.Expr:
    column = table.find(*names)
    return pl.lit(table.parse(column, TEXT)) if column else pl.lit(None, pl.String)


def _joined(parts: list[pl.Expr], separator: str) -> pl.Expr:
    return pl.concat_str(parts, separator=separator, ignore_nulls=True).replace("", None)


def _person(table: Table) -> dict[str, pl.Expr]:
    """A study that joins its participants' exports adds this column."""
    found = [column for column in table.columns if role_of(column) == "person"]
    return {"person": pl.col(found[0])} if found else {}


_BUDDY_MEDICINES = ("Helpful", "Somewhat Helpful", "Unhelpful", "Unsure")
# Only these are kept, so that Geohash, or a location under any later name, is never stored. The triggers are
# named in hindsight and on attack days alone: as exposures they would all look certain, so they are a note.
_BUDDY_NOTES = (
    "Attack Types", "Potential Triggers", "Most Bothersome Symptom", "Premonitory Symptoms", "Pain Positions",
    "Affected Activities",
    *(f"{help} Medication" for help in _BUDDY_MEDICINES),
    *(f"{help} Non Drug Relief Methods" for help in _BUDDY_MEDICINES),
)  # fmt: skip


def _migraine_buddy(table: Table) -> Table:
    start, end = (table.find(f"{which} UTC Offset (min)") for which in ("Start", "End"))
    shift = pl.lit(None)
    if start and end:
        offset = number(-1440, 1440, whole=True)
        shift = pl.lit(table.attempt(end, offset).values - table.attempt(start, offset).values)
    details = [f"{name}: " + _text(table, name).replace("No medication", None) for name in _BUDDY_NOTES]
    # A type that is blank or the person's own may well be a migraine.
    types = _text(table, "Attack Types")
    other = types.str.contains("(?i)tension|cluster|sinus") & ~types.str.contains("(?i)migr")
    # An entry has no times, so its note keeps them.
    details += [pl.when(other).then(f"{name}: " + _text(table, name)) for name in ("Started", "Lasted")]
    frame = table.frame.select(
        LINE,
        shift.cast(pl.String).alias(SHIFT),
        pl.col(table.need("Started")).alias("Started"),
        pl.col(table.need("Lasted")).alias("Lasted"),
        _text(table, "Pain Level").alias("Pain Level"),
        **_person(table),
        migraine=pl.when(other).then(pl.lit("no")),
        symptoms=_text(table, "Symptoms"),
        note=_joined([_text(table, "Notes"), *details], "\n"),
        medication=_joined([_text(table, f"{help} Medication") for help in _BUDDY_MEDICINES], ";"),
    )
    if others := frame["migraine"].count():
        table.reading.remark(
            f"{others} of the attacks are tension-type, cluster or sinus headaches. They count as headache days."
        )
    if table.layout.skip_lines > 4:
        table.reading.remark(
            f"The {table.layout.skip_lines - 1} lines above the table of attacks were not read."
        )
    return table.holding(frame)


# The middle of each of Bearable's quarters of a day.
_BEARABLE_TIMES = {"pre": "03:00", "am": "09:00", "mid": "15:00", "pm": "21:00", "all day": None}
_BEARABLE_FACTORS = ("Mood", "Energy", "Sleep quality")


def _bearable(table: Table) -> Table:
    rating_column = table.need("rating/amount")
    category, detail, rating = (
        _text(table, "category"),
        _text(table, table.need("detail")),
        _text(table, rating_column),
    )
    kind = category.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    # "Migraine (Severe)" is the symptom Migraine.
    symptom = pl.when(kind.str.starts_with("symptom")).then(detail.str.replace(r"\s*\([^()]*\)$", ""))
    symptom = symptom.str.normalize("NFKC").str.to_lowercase()
    severity = pl.lit(table.attempt(rating_column, NUMBER).values)
    present = (
        pl.when(severity > 0).then(pl.lit("yes")).when(severity == 0).then(pl.lit("no")).otherwise(rating)
    )
    answers = {
        "headache": pl.when(symptom.str.contains(r"^(?:[\w-]+ )?headaches?$")).then(present),
        "migraine": pl.when(
            symptom.str.contains(r"^migraines?(?: attack| headache| with(?:out)? aura)?$")
        ).then(present),
        "stress": pl.when(symptom == "stress").then(rating),
        "sleep": pl.when(kind == "sleep").then(rating),
        **{name: pl.when(kind == name.lower()).then(rating) for name in _BEARABLE_FACTORS},
    }
    amount = pl.when(rating.str.contains(r"(?i)\d\s*m?g$")).then(rating)
    in_mg = detail.str.contains(r"\(mg\)$") & severity.is_not_null()
    amount = pl.when(in_mg).then(rating + " mg").otherwise(amount)
    # A bar or comma in one medicine's name must not make it two.
    medication = pl.when(kind.str.starts_with("med")).then(
        _joined([detail.str.replace_all(r"[,;|]|\(mg\)$", " "), amount], " ")
    )
    # Severity is not on the 0-10 scale of pain, and other rows have no column, so they are kept as text.
    said = _joined([category + ":", detail, pl.when(symptom.is_null()).then(rating)], " ")
    stored = [
        answer.is_not_null() for name, answer in answers.items() if name not in ("headache", "migraine")
    ]
    note = _joined(
        [pl.when(~pl.any_horizontal(*stored, medication.is_not_null())).then(said), _text(table, "notes")],
        " - ",
    )

    time = _text(table, "time of day").str.to_lowercase().replace(_BEARABLE_TIMES)
    timed = (
        table.holding(table.frame.with_columns(time=time).select(LINE, "time")).attempt("time", TIME).values
    )
    minute = pl.lit(timed)
    slot = pl.when(minute < 720).then(pl.lit("am")).when(minute >= 720).then(pl.lit("pm")).otherwise(time)
    frame = table.frame.select(
        LINE,
        **_person(table),
        date=pl.col(table.need("date formatted", "date")),
        slot=slot,
        time=pl.when(minute.is_not_null()).then(time),
        **answers,
        medication=medication,
        note=note,
    )
    # What this export never mentions, it must not erase from an earlier import.
    return table.holding(frame.drop(name for name in (*answers, "medication") if not frame[name].count()))
