"""Working out what a table is, before it is read: its days, its people, its headaches, and then the rest."""

import polars as pl

from ...models.diary import DETAILS
from ...schema.medicines import class_of_name
from ...schema.words import meanings, our_name
from ..reading import name_key
from ..tables.cells import YES_NO
from ..tables.dates import TIME
from ..tables.table import Table
from .columns import ANSWERS, DETAIL_PARSERS, SLOT
from .doses import SCHEDULE, find_doses, schedule_column
from .draft import ATTACKS, DAILY, DOSES, EVENTS, TREATMENTS, Draft, either, joined, where
from .factors import ask_about_codes
from .headaches import find_headaches, is_flag
from .values import Grade, duration, grade, is_blank
from .when import dating
from .when.times import find_times, hours_of
from .when.whole_dates import LAST_DAY, is_dated

_CHARACTER = {"pain", "one_sided", "pulsating", "worse_with_activity"}
_SYMPTOMS = DETAILS[DETAILS.index("aura") :]
_BY_HAND = {"manual", "self", "user", "me", "diary", "app", "phone", "paper", "web", "import"}


def recognise(table: Table) -> Draft:
    draft = Draft((earlier := dating.about_yesterday(table)) or table)
    dating.find_day(draft)
    dating.find_person(draft)
    for role in ("slot", "recorded_at", "repeat_instance"):
        for column in draft.named(role)[:1]:
            draft.take(role, column)
    for column in draft.named("deleted")[:1]:
        if our_name(column) or is_flag(draft, column):
            draft.take("deleted", column)
    deciding = [dating.day_column(draft), *draft.named("headache")[:1], *draft.named("migraine")[:1]]
    draft.strict = all(map(our_name, deciding))
    dating.read_days(draft)
    if earlier:
        draft.when, draft.strict = draft.when.select(pl.col("day") - 1), False
        draft.remarks.append("each row is about the day before its stamp")
    dating.fill_dittos(draft)

    if _lists_treatments(draft):
        draft.shape = TREATMENTS
    else:
        find_headaches(draft)
        if draft.shape == DAILY and _lists_attacks(draft):
            draft.shape = ATTACKS
    find_doses(draft)
    if draft.shape in (ATTACKS, EVENTS, TREATMENTS):
        find_times(draft)
        _find_symptoms(draft)
    else:
        _find_time_of_day(draft)
        if LAST_DAY in draft.free:
            draft.take("end_date", LAST_DAY)
            draft.values["end_day"] = dating.moments(draft.table, LAST_DAY)["day"]
        _find_answers(draft)
        if not draft.strict:
            dating.ask_for_person(draft)
    _find_notes(draft)
    if "medication" in draft.values and not (ANSWERS | DETAIL_PARSERS).keys() & {*draft.roles, *draft.values}:
        draft.shape = DOSES if draft.shape == DAILY else draft.shape
    if draft.shape in (DOSES, EVENTS) and "minute" in draft.when and "dose_time" not in draft.roles:
        # Elsewhere a row's time is that of the form or the attack, and not that of the dose.
        draft.values["dose_time"] = draft.when["minute"]
    return draft


def _lists_treatments(draft: Draft) -> bool:
    if "start_date" not in draft.roles or not (drugs := draft.named("medication")):
        return False
    prevents = (
        draft.share(drugs[0], lambda cell: class_of_name(cell) == "preventive" or SCHEDULE.search(cell)) > 0.5
    )
    prevents |= bool(schedule_column(draft))
    return bool(draft.named("stop_reason")) or (
        prevents and not draft.named("pain") + draft.named("symptoms")
    )


def _has_criteria(draft: Draft) -> bool:
    """Whether the file has the columns that a headache would need to meet ICHD-3's criteria."""
    has = {role for role in (*_SYMPTOMS, "pain") if role in draft.roles or draft.named(role)}
    return len(has & _CHARACTER) >= 2 and ("nausea" in has or {"photophobia", "phonophobia"} <= has)


def _lists_attacks(draft: Draft) -> bool:
    """Whether each row is an attack with a start and an end, which may lie on another day."""
    if "start_date" in draft.roles:
        return True
    said = [draft.values[role] for role in ("headache", "migraine") if role in draft.values]
    ends, lasted = draft.named("end"), draft.named("hours")[:1]
    ends += [LAST_DAY] * (LAST_DAY in draft.free)
    if (
        not said
        or not draft.dated
        or not (ends or lasted)
        or either(*said).sum() < 0.8 * draft.when["day"].count()
    ):
        return False
    if any(is_dated(draft, column) for column in ends):
        return True
    if any((hours_of(draft, column) > 24).any() for column in lasted):
        return True
    return not draft.strict and not _has_criteria(draft) and not (len(draft) > 6 and dating.is_dense(draft))


def _find_time_of_day(draft: Draft) -> None:
    for column in draft.named("time")[:1]:
        if "slot" not in draft.roles and not draft.table.attempt(column, SLOT).unreadable.any():
            draft.take("slot", column)
        elif not (times := draft.table.attempt(column, TIME)).unreadable.any():
            draft.take("time", column)
            draft.when = draft.when.with_columns(minute=times.values)


def _find_answers(draft: Draft) -> None:
    """The other columns of an entry. A name is not enough: most of the cells must suit it too."""
    decided = _has_criteria(draft)
    for role, parser in (ANSWERS | DETAIL_PARSERS).items():
        for column in [] if role in ("headache", "migraine", "pain") else draft.named(role):
            if role == "hours":
                if not our_name(column) and _fills_clear_days(draft, column):
                    continue
                hours = hours_of(draft, column, asking=False)
                draft.unreadable(column, (hours > 24).fill_null(False), parser.expected)
                draft.take(role, column, where(hours <= 24, hours))
                break
            parsed = draft.table.attempt(column, parser)
            values, bad = parsed.values, parsed.unreadable.gather(parsed.codes)
            if parser is YES_NO and 2 * bad.sum() > values.count() / 2 and _is_graded(draft, role, column):
                values = draft.each(column, lambda cell: (grade(cell) or Grade(True)).present, pl.Boolean)
            elif bad.sum() > values.count() and not draft.is_mapped(column):
                continue
            else:
                draft.unreadable(column, bad, parser.expected)
            if role == "stress":
                ask_about_codes(draft.table, column, parsed.distinct.drop_nulls())
            draft.take(role, column, values)
            break
    for column in draft.named("source")[:1]:
        names = draft.each(column, lambda cell: None if _is_by_hand(cell) else cell[:200], pl.String)
        # Nothing measures a headache's own diary, so there the column says something else.
        if not (names.count() == len(draft) and "headache" in draft.values) or not draft.sample(column):
            draft.take("source", column, names)

    headache = draft.values.get("headache")
    described = any(draft.values[role].count() for role in _SYMPTOMS if role in draft.values)
    if described and not decided and headache is not None and "migraine" not in draft.values:
        # The criteria would turn down every headache, for want of columns and not of symptoms.
        draft.values["migraine"] = where(headache, True)
        draft.remarks.append("too few symptoms are listed to tell migraines apart, so every headache counts")


def _fills_clear_days(draft: Draft, column: str) -> bool:
    """Then a duration is that of something else."""
    headache = draft.values.get("headache", draft.constant(False))
    lasted = draft.each(column, lambda cell: duration(cell, 1), pl.Float64) > 0
    return 3 * (lasted & ~headache).sum() > lasted.sum() and "migraine" not in draft.roles


def _is_by_hand(cell: str) -> bool:
    return is_blank(cell) or name_key(cell) in _BY_HAND


def _is_graded(draft: Draft, role: str, column: str) -> bool:
    """Nausea may be mild or 2, and an aura described. A numbered period is a study's."""
    if role == "menstruation":
        return draft.share(column, lambda cell: grade(cell) and not cell.isdigit()) > 0.5
    return role != "exercise" and draft.share(column, grade) > 0.5


def _find_symptoms(draft: Draft) -> None:
    """An attack keeps its symptoms as text."""
    texts = []
    for column in draft.named("symptoms"):
        texts.append(draft.text(column))
        draft.take("symptoms", column)
    for column in (column for role in _SYMPTOMS for column in draft.named(role)):

        def said(cell: str, column: str = column) -> str | None:
            found = grade(cell)
            return f"{column}: {cell}" if found is None else column if found.present else None

        texts.append(draft.each(column, said, pl.String))
        draft.take("symptoms", column)
    if texts:
        draft.values["symptoms"] = joined(texts, ", ")


def _find_notes(draft: Draft) -> None:
    """Triggers are named in hindsight and on attack days alone, so they are a note and no exposures."""
    texts = []
    for role in ("note", "symptoms", "triggers"):
        for column in draft.named(role):
            numbers = draft.share(column, lambda cell: grade(cell) and len(cell) < 4) > 0.9
            if our_name(column) or not (numbers or meanings(column) == {"name"}):
                texts.append(draft.text(column) if role == "note" else f"{column}: " + draft.text(column))
                draft.take("note", column)
    texts += [draft.values.pop(name) for name in list(draft.values) if name.startswith("note ")]
    if texts:
        draft.values["note"] = texts[0] if len(texts) == 1 else joined(texts, "\n")
