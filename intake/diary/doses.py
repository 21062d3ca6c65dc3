"""Medicines as people write them, such as `2x Imitrex 50mg, ibuprofen`."""

import re
from functools import partial
from typing import NamedTuple, get_args

import polars as pl

from ...schema.medicines import class_of_name, ingredients, table
from ...schema.records import DrugClass
from ...schema.variables import MAX_VALUE
from ...schema.words import UNKNOWN, is_medicine, meanings, role_of
from ..reading import name_key, quoted, some
from ..tables.cells import ANSWER_WORDS, TEXT, choice, number
from ..tables.dates import TIME
from .draft import EVENTS, TREATMENTS, Draft, either, joined, where
from .prose import MG, mentioned
from .values import Grade, bare_number, grade, is_blank

# A semicolon, a bar, a line break, or a comma that is neither decimal nor inside brackets.
_BETWEEN = re.compile(r"[;|\n]|(?:,(?!\d)|(?<!\d),)(?![^()]{0,80}\))|\s(?:\+|&|and)\s", re.IGNORECASE)
_NOTHING = re.compile(r"no medications?|no meds|none|no|nothing|nil|n[/.]?a\.?|0|\W*", re.IGNORECASE)
_COUNT = re.compile(r"^(\d{1,2}(?:\.\d)?)\s*[x\u00d7]\s*|\s[x\u00d7]\s*(\d{1,2})$", re.IGNORECASE)
_LEADING = re.compile(
    r"^(?:(1/2|\u00bd|0[.,]5|half(?: an?)?)|([1-9]))\s+(?!m?g\b|mcg\b|ml\b)(?=[^\W\d])", re.IGNORECASE
)

_AS_NEEDED = re.compile(r"(?i)\b(?:prn|as (?:needed|required)|bei bedarf|si besoin|a demanda)\b")
_WEEKDAY = (
    r"(?:m[oi]?|tu?|w|th|fr?|s[aou]?|d[io]|"
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:days?)?)\b"
)
SCHEDULE = re.compile(
    rf"\b(?:{_WEEKDAY}(?:(?:[\s/,&+-]|and\b)+{_WEEKDAY}){{2,6}}|mwf\b|q\.?o\.?d\b|eod\b|q48h"
    r"|every (?:other|second|2(?:nd)?) days?|alternate days|[34] ?(?:x|times) ?(?:/|a |per )?w(?:ee)?k)",
    re.IGNORECASE,
)
"""Such as `M/W/F` or `every other day`."""

UNNAMED = "medicine"
_CLASSES: dict[str, DrugClass] = {name: name for name in get_args(DrugClass)}
OF_A_DOSE = {
    "drug_class": choice(dict(_CLASSES.items()), " or ".join(_CLASSES)),
    "mg": number(0, MAX_VALUE),
    "dose_time": TIME,
    "pain_before": number(0, 10),
    "pain_2h": number(0, 10),
    "stop_reason": TEXT,
}


class Taken(NamedTuple):
    drug: str
    drug_class: DrugClass | None
    mg: float | None


def _class(name: str) -> DrugClass | None:
    """A stored class counts as stated. Rimegepant gets none without a schedule: its rhythm will tell."""
    if ingredients(name) == ("rimegepant",):
        return "preventive" if SCHEDULE.search(name) else None
    return _CLASSES.get(name.casefold()) or class_of_name(name)


def _is_no_dose(name: str) -> bool:
    """A denial comes first, as in "no triptan". In "triptan, no effect" one was taken."""
    said, (first, _, rest) = meanings(name), name.partition(" ")
    if _NOTHING.fullmatch(name) or is_blank(name) or said - {"medicine", "intent"} == {"no"}:
        return True
    if said and said <= {"remedy", "sleep"}:
        return True
    denies = meanings(first) == {"no"} and first.casefold() != "non"
    if denies and (is_medicine(rest) or UNKNOWN not in said):
        return True
    return any(meanings(" ".join(name.split()[:length])) == {"untaken"} for length in (1, 2, 3))


def medicines(text: str) -> list[Taken]:
    taken = []
    for part in _BETWEEN.split(SCHEDULE.sub(lambda found: _BETWEEN.sub("/", found[0]), text)):
        name = " ".join(part.split())[:200]
        if _is_no_dose(name):
            continue
        count = _COUNT.search(name)
        name = _COUNT.sub("", name).strip() or name
        times = float(count[1] or count[2]) if count else 1
        if not count and (leading := _LEADING.match(name)):
            name, times = name[leading.end() :], float(leading[2] or 0.5)
        amounts = MG.findall(name)
        mg = None
        if len(amounts) == 1:
            mg = float(amounts[0][0].replace(",", ".")) * (1000 if amounts[0][1].lower() == "g" else 1)
            mg *= times
            name = " ".join(MG.sub("", name).replace("()", "").split()) or name
        taken.append(Taken(name, _class(name), mg if mg is None or mg <= MAX_VALUE else None))
    return taken


def find_doses(draft: Draft) -> None:
    """Sets `medication`, from columns that list medicines and from columns that are named after one."""
    named = [draft.values.pop("medication")] if "medication" in draft.values else []
    ticked = []
    listing = draft.named("medication")
    for column in draft.free:
        about = meanings(column) <= {UNKNOWN, "medicine", "dose", "mg", "number", "part"}
        if column not in listing and about and is_medicine(column):
            ticked.append(column)
        elif (column in listing if listing else _names_medicines(draft, column)) and not _is_standing(
            draft, column
        ):
            draft.take("medication", column)
            named.append(_listed(draft, column))
    if draft.shape == EVENTS:
        named.append(_of_events(draft))
    for column in ticked:
        draft.take("medication", column)
        named.append(draft.each(column, lambda cell, column=column: _ticked(column, cell), pl.String))
    # Where no column names the medicine, its class or amount still says that one was taken.
    for column in [] if named else _about_doses(draft)[:1]:
        draft.take("medication", column)
        named.append(draft.each(column, _named, pl.String))
    if (
        not any(each.count() for each in named)
        and "medication" not in draft.roles
        and "person" not in draft.roles
    ):
        named = _in_notes(draft)
    if not named or not ("medication" in draft.roles or any(each.count() for each in named)):
        return
    if len(named) == 1 and (column := schedule_column(draft)):
        draft.uses[column] = "medication"
        scheduled = draft.each(column, lambda cell: (SCHEDULE.search(cell) or [None])[0], pl.String)
        named = [where(named[0].is_not_null(), joined([named[0], scheduled], " "))]
    text = joined(named, "\n")
    if len(named) > 1:
        cells = text.unique().drop_nulls()
        text = text.replace(cells, pl.Series(map(_without_repeats, cells), dtype=pl.String))
    for column in draft.table.columns if draft.shape == TREATMENTS else ():
        # Stored as a treatment, it would make each of its doses count as a preventive.
        if role_of(column) not in ("note", "stop_reason"):
            text = where(
                draft.each(column, lambda cell: not _AS_NEEDED.search(cell), pl.Boolean).fill_null(True), text
            )
    for column in (each for each in draft.free if name_key(each) in ("taken", "skipped", "missed", "status")):
        untaken = draft.each(column, partial(_is_untaken, name_key(column)), pl.Boolean).fill_null(False)
        if name_key(column) in ("skipped", "missed") and draft.values.keys() & {"headache", "migraine"}:
            # Beside a headache, it is work or a meal that was missed, unless the medicine is a daily one.
            daily = [cell for cell in text.unique().drop_nulls() if class_of_name(cell) == "preventive"]
            untaken &= text.is_in(daily).fill_null(False)
        if untaken.any():
            draft.uses[column], text = "medication", where(~untaken, text)
    draft.values["medication"] = text
    for role, parser in OF_A_DOSE.items():
        for column in draft.named(role)[:1]:
            parsed = draft.table.attempt(column, parser)
            draft.unreadable(column, parsed.unreadable.gather(parsed.codes), parser.expected)
            draft.take(role, column, parsed.values)


def _is_untaken(column: str, cell: str) -> bool:
    against = {"taken": False, "skipped": True, "missed": True}.get(column, "")
    return ANSWER_WORDS.get(cell.casefold()) == against or meanings(cell) == {"untaken"}


def _listed(draft: Draft, column: str) -> pl.Series:
    """Among names, a cross is none if it stands on clear days, or if nothing else says none. Else it is a tick."""
    doses = draft.each(column, _named, pl.String)
    if not {"x", "X"} & set(cells := draft.distinct(column)) or not any(map(is_medicine, cells)):
        return doses
    crossed = draft.each(column, lambda cell: cell in ("x", "X"), pl.Boolean).fill_null(False)
    said = [draft.values[role] for role in ("headache", "migraine") if role in draft.values]
    aching = either(*said).fill_null(False) if said else crossed
    struck = 2 * (crossed & aching).sum() <= crossed.sum() or not doses.has_nulls()
    draft.remarks.append(f"an x under {draft.own(column)} is {'no' if struck else 'a'} dose")
    return where(~crossed, doses) if struck else doses


def schedule_column(draft: Draft) -> str | None:
    """In a list of medicines, the column that says how often each is taken."""
    return next((each for each in draft.free if meanings(each) - {"dose"} == {"schedule"}), None)


def _in_notes(draft: Draft) -> list[pl.Series]:
    """Someone whose diary has no column for medicines writes them beside the headache."""
    said = [draft.values[role] for role in ("headache", "migraine") if role in draft.values]
    columns = draft.named("note") + [column for column, use in draft.uses.items() if use == "headache"]
    if not said:
        return []
    aching, found, others = either(*said), [], []
    for column in columns:
        read = {cell: mentioned(cell) for cell in draft.text(column).filter(aching).drop_nulls().unique()}
        doses = {cell: "\n".join(taken) or None for cell, (taken, _) in read.items()}
        found.append(where(aching, draft.each(column, doses.get, pl.String)))
        others += [quoted(clause) for _, clauses in read.values() for clause in clauses]
    if any(each.count() for each in found):
        draft.remarks.append("medicines are read from what is written on headache days")
    if others:
        draft.remarks.append(f"no dose is counted for {some(sorted(set(others)))}")
    return found


def _about_doses(draft: Draft) -> list[str]:
    counts = [column for column in draft.free if meanings(column) - {"number"} == {"dose"}]
    found = [*draft.named("drug_class"), *counts, *draft.named("mg")]
    return [column for column in found if not _is_standing(draft, column)]


def _names_medicines(draft: Draft, column: str) -> bool:
    return role_of(column) in (None, "kind") and draft.share(column, is_medicine) > 0.5


def _is_standing(draft: Draft, column: str) -> bool:
    """Whether a column tells of a regimen, as "continuing" does, and not of doses."""
    if draft.is_mapped(column) or draft.share(column, is_medicine):
        return False
    if draft.share(column, lambda cell: meanings(cell) == {"status"}) > 0.3:
        return True
    headache = draft.values.get("headache", draft.values.get("migraine"))
    if headache is None or (~headache).sum() < 7:
        return False
    on_clear_days = draft.each(column, _named, pl.String).filter(~headache)
    return on_clear_days.count() > 0.9 * len(on_clear_days)


def _named(cell: str) -> str | None:
    """A yes, or a number of tablets, is a dose of something."""
    if set(cell) == {"\N{PILL}"}:
        return UNNAMED
    found = (
        grade(cell)
        if bare_number(cell) is not None
        or UNKNOWN not in meanings(cell)
        or len(cell) < 5
        or cell.casefold() in ANSWER_WORDS
        else None
    )
    if found is None or is_medicine(cell):
        return cell
    return UNNAMED if found.present else None


def _ticked(column: str, cell: str) -> str | None:
    if not (grade(cell) or Grade(True)).present:
        return None
    words = re.findall(r"[^\W_]+", re.sub(r"[(\[].*?[)\]]", "", column)) or [column]
    name = " ".join(word for word in words if UNKNOWN in meanings(word) or word[0].isdigit()) or column
    in_mg = "mg" in meanings(column) and not re.search(r"\d", column) and bare_number(cell)
    return f"{name} {in_mg:g} mg" if in_mg else name


def _of_events(draft: Draft) -> pl.Series:
    """In a log, a dose is an event of its own."""
    column = draft.roles["headache"]
    dosing = draft.each(column, lambda cell: is_medicine(cell) or meanings(cell) == {"medicine"}, pl.Boolean)
    name = draft.each(column, lambda cell: cell if is_medicine(cell) else None, pl.String)
    for other in draft.free:
        name = name.fill_null(draft.each(other, lambda cell: cell if is_medicine(cell) else None, pl.String))
    return where(dosing & draft.values["headache"].is_null(), name.fill_null(UNNAMED))


def _without_repeats(text: str) -> str:
    """A tick under Triptan, beside "Treximet", is that same dose."""
    parts = text.split("\n")
    classes = table().classes

    def is_vague(part: str) -> bool:
        return part == UNNAMED or ingredients(part) in (("triptan",), ("NSAID",))

    def is_covered(part: str) -> bool:
        others = [other for other in parts if other != part and other != UNNAMED and medicines(other)]
        held = {classes[each] for other in others if not is_vague(other) for each in ingredients(other)}
        return bool(others) if part == UNNAMED else is_vague(part) and class_of_name(part) in held

    return "\n".join(part for part in dict.fromkeys(parts) if not is_covered(part))
