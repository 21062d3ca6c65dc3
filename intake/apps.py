"""Other programs' exports, recognised from their headers and rearranged into the columns of a diary file."""

import re

import polars as pl

from .cells import NUMBER, TEXT, number
from .dates import TIME
from .diary_columns import role_of
from .reading import Question, name_key
from .table import LINE, Table, quoted

# Names that tell these programs' headers from what stands above them.
EXPECTED = ("lasted", "potential triggers", "category", "rating/amount", "detail", "redcap_repeat_instrument")
SHIFT = "clock change"
"""In a list of attacks: the minutes by which the local clock moved during one."""


def rearranged(table: Table) -> tuple[str, Table]:
    """The name of the file's format, and its table with a diary file's columns."""
    keys = set(map(name_key, table.columns))
    if {"started", "lasted"} <= keys and keys & {"painlevel", "potentialtriggers", "helpfulmedication"}:
        return "Migraine Buddy", _migraine_buddy(table)
    if {"timeofday", "category", "ratingamount", "detail"} <= keys:
        return "Bearable", _bearable(table)
    completed = any(column.lower().endswith("_complete") for column in table.columns)
    if any(map(_REDCAP.fullmatch, keys)) or (completed and name_key(table.columns[0]).endswith("id")):
        return "REDCap", _redcap(table)
    return "diary", table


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
    frame = table.frame.select(
        LINE,
        shift.cast(pl.String).alias(SHIFT),
        pl.col(table.need("Started")).alias("Started"),
        pl.col(table.need("Lasted")).alias("Lasted"),
        _text(table, "Pain Level").alias("Pain Level"),
        **_person(table),
        symptoms=_text(table, "Symptoms"),
        note=_joined([_text(table, "Notes"), *details], "\n"),
        medication=_joined([_text(table, f"{help} Medication") for help in _BUDDY_MEDICINES], ";"),
    )
    others = table.frame.select(_text(table, "Attack Types").str.contains("(?i)migraine").not_().sum()).item()
    if others:
        table.reading.remark(
            f"{others} of the attacks have a type other than migraine. They count as attacks."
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
    category, detail, rating = _text(table, "category"), _text(table, "detail"), _text(table, rating_column)
    kind = category.str.to_lowercase()
    # "Migraine (Severe)" is the symptom Migraine.
    symptom = pl.when(kind.str.starts_with("symptom")).then(detail.str.replace(r"\s*\([^()]*\)$", ""))
    symptom = symptom.str.to_lowercase()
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
    # A bar or comma in one medicine's name must not make it two.
    medication = pl.when(kind.str.starts_with("med")).then(
        _joined([detail.str.replace_all("[,;|]", " "), amount], " ")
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
    return table.holding(frame)


# REDCap's own columns, as raw names and as labels.
_REDCAP = re.compile(r"redcap\w+|repeatinstrument|repeatinstance")
_REDCAP_STATUS = re.compile(
    r".*_(?:complete|timestamp)|complete\?.*|event name|survey (?:timestamp|identifier).*"
)
_WORD = r"(?:^|[\W_])(?:{})(?:$|[\W_])"


def _redcap(table: Table) -> Table:
    person = table.find("person") or table.columns[0]
    forms = [
        table.find("redcap_repeat_instrument", "Repeat Instrument"),
        table.find("redcap_event_name", "Event Name"),
    ]
    form = table.frame.select(
        pl.concat_str(
            pl.col(LINE).cast(pl.String).str.head(0), *filter(None, forms), separator=" ", ignore_nulls=True
        )
    ).to_series()
    form = form.str.to_lowercase()
    fields = [
        column
        for column in table.columns
        if column != person
        and not _REDCAP.fullmatch(name_key(column))
        and not _REDCAP_STATUS.fullmatch(column.lower())
    ]
    dates = _redcap_dates(table, fields)
    dated = table.frame.select(pl.any_horizontal(pl.col(dates).is_not_null())).to_series()
    # Enrolment fields such as names and birth dates are on other rows than the diary's, and are never read.
    fields = [
        column
        for column in fields
        if column not in dates
        and role_of(column) != "person"
        and (table.frame[column].filter(dated).count() or role_of(column) not in (None, "date", "day"))
    ]
    when = {"day" if dates == [table.find("day")] else "date": pl.coalesce(dates)}
    if instance := table.find("redcap_repeat_instance", "Repeat Instance"):
        when["repeat_instance"] = pl.col(instance)
    morning, evening = (form.str.contains(_WORD.format(words)) for words in ("am|morning", "pm|evening"))
    slotted = any(re.search(_WORD.format("slot|am|pm|morning|evening"), field.lower()) for field in fields)
    if not slotted and (morning | evening).any():
        when["slot"] = pl.when(morning).then(pl.lit("am")).when(evening).then(pl.lit("pm"))
    # Field names are unique in a project, so they often carry their form's: diary_stress.
    words = {word for name in form.unique() for word in re.findall(r"[^\W_]+", name)} - {
        "am",
        "pm",
        "morning",
        "evening",
    }
    taken = {role_of(field) for field in fields}
    names = {}
    for field in fields:
        parts = field.split("_")
        ends = [parts[1:]] * (parts[0].lower() in words) + [parts[:-1]] * (parts[-1].lower() in words)
        role = next(filter(None, (role_of("_".join(end)) for end in ends)), None)
        names[field] = (
            role if role and not role_of(field) and role not in (*taken, "person", "date", "day") else field
        )
        taken.add(role)
    frame = table.frame.select(
        LINE, *(pl.col(field).alias(name) for field, name in names.items()), person=person, **when
    )
    return table.holding(frame)


def _redcap_dates(table: Table, fields: list[str]) -> list[str]:
    """The fields that date the diary's rows: one, or one for each of its forms."""
    if stated := table.find("date") or table.find("day"):
        return [stated]
    rows = table.frame
    if instance := table.find("redcap_repeat_instance", "Repeat Instance"):
        rows = rows.filter(pl.col(instance).is_not_null()) if rows[instance].count() else rows
    answered = [
        field
        for field in fields
        if re.search("(?i)headache|migraine|stress|sleep", field) and rows[field].count()
    ]
    if answered:
        rows = rows.filter(pl.any_horizontal(pl.col(answered).is_not_null()))
    dates = [
        field for field in fields if re.search(_WORD.format("date|dt"), field.lower()) and rows[field].count()
    ]
    if not dates:
        return [table.need("date")]
    twice_daily = all(re.search(_WORD.format("am|pm|morning|evening"), field.lower()) for field in dates)
    spread = rows.select(pl.concat_list(dates).list.drop_nulls().list.n_unique().max()).item()
    if len(dates) > 1 and (not twice_daily or spread > 1):
        raise Question(
            f"{table.path.name} has several date fields: {', '.join(map(quoted, dates))}. "
            f'Say which one dates the diary: --map "date={dates[0]}".',
            "map",
        )
    table.reading.remark(f"The diary's dates are taken from {' and '.join(map(quoted, dates))}.")
    return dates
