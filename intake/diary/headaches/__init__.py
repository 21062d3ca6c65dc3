"""How a file says that there was a headache: yes or no, a grade, pain alone, a kind of event, or a tag."""

import re
from collections import Counter

import polars as pl

from ....schema.medicines import class_of_name
from ....schema.words import HEADACHES, is_medicine, is_outcome, meanings, role_of, split
from ...reading import Choice, name_key, quoted
from ...tables.cells import YES_NO
from ..draft import EVENTS, TAGS, Draft, either, where
from ..prose import is_of_another_day
from ..values import Grade, grade, kind_of
from ..when.dating import day_column, is_dense
from .grades import is_titled, name_kinds, pain_columns, read_flags, read_pain
from .labels import (
    BETWEEN_TAGS,
    EVERY_ROW,
    labelled,
    matches,
    no_headaches,
    plain_labels,
    stated_labels,
    which_rows,
)

_MAX_TAGS = 100
_OF_AN_ATTACK = ("start", "end", "hours", "symptoms", "triggers")
# Migraine, then headache and tension-type in English and German.
_INITIALS = {"M", "H", "T", "TH", "TTH", "K", "SK"}
_OTHER_EVENTS = {"medicine", "sleep", "exercise", "period", "appointment", "preventive"}


def find_headaches(draft: Draft) -> None:
    """Sets the values `headache`, `migraine` and `pain`, as far as the file has them."""
    if not draft.reading.attacks and (plain := plain_labels(draft)):
        draft.reading = draft.reading.answered("attacks", plain)
    stated = stated_labels(draft)
    flagged = {
        role: [column for column in draft.named(role) if column not in stated and _is_graded(draft, column)]
        for role in ("headache", "migraine")
    }
    pains = [column for column in pain_columns(draft) if column not in stated]
    if not flagged["migraine"]:
        flagged["migraine"] = [column for column in pains if role_of(column) == "migraine_pain"]
    answered = any(draft.sample(column) for columns in flagged.values() for column in columns)
    settled = {"all", "none"} & set(draft.reading.attacks)
    if stated:
        _choose_rows(draft, stated)
    elif not answered and not settled:
        _find_labels(draft, bool(pains))

    for role, columns in flagged.items():
        read_flags(draft, role, columns)
    if flagged["headache"] and flagged["migraine"]:
        _settle_unticked(draft, flagged["migraine"][0])
    hurt = read_pain(draft, pains, decisive=not answered and "headache" not in draft.values)
    if "all" in settled:
        _mark(draft, draft.constant(True), "every row is a headache")
    elif draft.shape in (EVENTS, TAGS) or stated:
        if hurt is not None and draft.shape == EVENTS:
            draft.values["headache"] &= hurt.fill_null(True)
            draft.values["headache"] = where(draft.values["chosen"], draft.values["headache"])
            if "migraine" in draft.values:
                draft.values["migraine"] = where(draft.values["headache"], draft.values["migraine"])
    elif "none" not in settled:
        _from_the_rest(draft, hurt, answered)
    if role_of(column := draft.roles.get("headache", "")) == "note" and "headache" in draft.values:
        misplaced = draft.values["headache"] & draft.each(column, is_of_another_day, pl.Boolean)
        draft.unreadable(column, misplaced.fill_null(False), "about its own date", decisive=True)
    if "migraine" not in draft.values and not stated:
        _find_types(draft)
    if "migraine" not in draft.values and answered:
        _ask_about_flags(draft, draft.values.get("headache"))
    if (chosen := draft.values.pop("chosen", None)) is not None and "pain" in draft.values:
        draft.values["pain"] = where(chosen, draft.values["pain"])


def _mark(draft: Draft, headache: pl.Series, remark: str = "") -> None:
    draft.values["headache"], draft.strict = headache, False
    draft.remarks += [remark] * bool(remark)


def _settle_unticked(draft: Draft, column: str) -> None:
    """Where migraines are only ever ticked, a headache without the tick is another one."""
    headache, migraine = draft.values["headache"], draft.values["migraine"]
    if draft.share(column, lambda cell: cell in "xX") == 1 and (headache & migraine.is_null()).any():
        draft.values["migraine"] = migraine.fill_null(where(headache, False))
        draft.remarks.append(f"a headache that is not marked under {draft.own(column)} is no migraine")


def _is_graded(draft: Draft, column: str) -> bool:
    if not draft.sample(column) or draft.share(column, grade) >= 0.5:
        # "Attack #" counts the rows.
        counts = "number" in meanings(column) or "#" in column
        counts |= draft.sample(column)[:5] == ["1", "2", "3", "4", "5"]
        counts &= "0" not in draft.sample(column)[1:-1]
        return not (counts and len(set(draft.sample(column))) == len(draft.sample(column)) > 2)
    if draft.is_mapped(column) or not pain_columns(draft):
        raise which_rows(draft, column)
    return False


def _from_the_rest(draft: Draft, hurt: pl.Series | None, answered: bool) -> None:
    """Headaches that no column states: from pain, or because the file is a list of them."""
    headache, migraine = draft.values.get("headache"), draft.values.get("migraine")
    if "start_date" in draft.roles:
        draft.values["headache"] = (draft.constant(None) if headache is None else headache).fill_null(True)
        return
    if headache is not None and headache.count():
        return
    has_pain = hurt is not None and hurt.count() > 0
    if answered and migraine is not None:
        if hurt is not None and has_pain:
            # Where migraines are only ticked, pain without a tick is another headache.
            if migraine.all():
                draft.values["migraine"] = migraine = migraine.fill_null(where(hurt.is_not_null(), False))
            draft.values["headache"] = where(migraine.is_not_null(), either(hurt, where(migraine, True)))
            draft.strict &= not draft.values["headache"].all()
        return

    telling = [column for role in _OF_AN_ATTACK for column in draft.named(role)]
    timed = [column for column in telling if role_of(column) in ("hours", "end") and draft.sample(column)]
    if hurt is None or not has_pain:
        # A duration beside sleep or exercise may be theirs.
        if timed and not draft.named("sleep") + draft.named("exercise"):
            hurt = where(draft.filled(timed), draft.each(timed[0], _is_not_zero, pl.Boolean).fill_null(True))
        elif (is_titled(draft) or meanings(day_column(draft)) & HEADACHES) and _is_bare_list(draft):
            noted = draft.table.layout.format == "notes" and draft.sample("note")
            if noted or any(draft.share(column, _denies) for column in draft.free):
                raise no_headaches(draft, "a row may be about a clear day")
            return _mark(draft, draft.constant(True), "every row is a headache")
        else:
            return
    _ask_about_flags(draft)
    silent = hurt.is_null() & draft.when["day"].is_not_null()
    if silent.any() and hurt.all() and not is_dense(draft):
        # In a list, a row is an attack even if its pain was not written down. A preventive's row is not.
        listed = draft.filled(telling) if 3 * silent.sum() > len(draft) else silent
        for column in draft.named("medication"):
            listed &= ~draft.each(column, _is_preventive, pl.Boolean).fill_null(False)
        if len(draft) / 3 < (silent & ~listed).sum() <= len(draft) / 2 and has_pain:
            column = draft.own(next(each for each, use in draft.uses.items() if use == "pain"))
            raise draft.question(
                f"{draft.name} has {silent.sum():,} rows without a grade of pain. Were these headaches too?",
                "attacks",
                [EVERY_ROW, Choice("Only the rows with pain", "attacks", f"{column}=*")],
            )
        if count := (silent & listed).sum():
            hurt = hurt.fill_null(where(listed, True))
            draft.remarks.append(f"rows without a grade are headaches too ({count:,})")
    _mark(draft, hurt, f"any {'pain' if has_pain else 'duration'} above 0 is a headache")


def _is_not_zero(cell: str) -> bool:
    return bool(re.search(r"[1-9]", cell)) or not (re.search("0", cell) or "no" in meanings(cell))


def _is_preventive(cell: str) -> bool:
    return class_of_name(cell) == "preventive"


def _is_bare_list(draft: Draft) -> bool:
    """Whether the days are few, and no column could say that one of them was clear."""
    return not is_dense(draft) and not any(
        draft.share(column, grade) > 0.5 and not is_outcome(column) for column in draft.free
    )


def _denies(cell: str) -> bool:
    return bool(meanings(cell) & HEADACHES) and grade(cell) == Grade(False)


def _ask_about_flags(draft: Draft, headache: pl.Series | None = None) -> None:
    """Pain or `headache` is about to decide, though a column of yes and no speaks of headaches."""
    for column in draft.free:
        said = meanings(column) & {"headache", "migraine"}
        if (
            said
            and "no" not in meanings(column)
            and not role_of(column)
            and draft.sample(column)
            and is_flag(draft, column)
        ):
            role = max(said)
            if headache is not None:
                ticked = draft.table.attempt(column, YES_NO).values
                if role != "migraine" or not ticked.any() or (ticked & ~headache).any():
                    continue
            raise draft.question(
                f"{draft.name}: does {quoted(column)} say whether the row's day had a {role}?",
                "map",
                [draft.mapping(role, column, "says so"), Choice("It does not", "ignore", column)],
            )


def is_flag(draft: Draft, column: str) -> bool:
    return not draft.table.reparse(column, draft.parsed(column), YES_NO).unreadable.any()


def _only_headaches(draft: Draft, column: str) -> bool:
    def fits(cell: str) -> bool:
        return bool(kind_of(cell) or grade(cell)) or meanings(cell) - {"no"} == {"aura"}

    return all(map(fits, draft.distinct(column)))


def _find_labels(draft: Draft, has_pain: bool) -> None:
    """Headaches that are named in the cells."""
    listed = has_pain or "start_date" in draft.roles or bool(draft.named("hours"))
    for column in labelled(draft):
        role, cells = role_of(column), draft.sample(column)
        if role is None and draft.share(column, lambda cell: len(split(cell)) > 3) > 0.5:
            role = "note"
        # "Sinus" and "tension" alone say where or how it hurt.
        if has_pain and not draft.share(column, lambda cell: meanings(cell) & HEADACHES):
            continue
        tagged = draft.share(column, BETWEEN_TAGS.search) > 0
        if role == "tags" or (not listed and role != "note" and (tagged or role == "symptoms")):
            return _read_tags(draft, column)
        if role == "note" or (role == "symptoms" and tagged):
            # Beside pain or times these describe an attack, unless they are a few labels that repeat.
            labels = 2 * len(set(cells)) <= len(cells) >= 0.9 * min(len(draft), 250) and role == "note"
            if listed and not labels:
                continue
        if not _only_headaches(draft, column):
            # Beside pain, a few odd types among many headaches are headaches too.
            others = [cell for cell in cells if not kind_of(cell)]
            foreign = any(is_medicine(cell) or meanings(cell) & _OTHER_EVENTS for cell in others)
            if has_pain and not foreign and 5 * len(others) <= len(cells):
                return
            raise which_rows(draft, column)
        if not has_pain:
            present = draft.each(column, lambda cell: (grade(cell) or Grade(True)).present, pl.Boolean)
            draft.take("headache", column)
            _mark(draft, present if is_dense(draft) else present.fill_null(True))
        return
    if draft.table.layout.format == "calendar" and not meanings(draft.table.layout.title) & HEADACHES:
        raise which_rows(draft, "title")
    for column in draft.free if has_pain else ():
        if role_of(column) in (None, "kind") and draft.share(column, lambda cell: meanings(cell) == {"body"}):
            raise which_rows(draft, column)
    for column in draft.named("kind") if listed else ():
        if draft.share(column, lambda cell: meanings(cell) & _OTHER_EVENTS and len(split(cell)) < 3) > 0:
            raise which_rows(draft, column)


def _find_types(draft: Draft) -> None:
    """A column that says which of the headaches were migraines."""
    headache = draft.values.get("headache")
    if headache is None or draft.shape == TAGS:
        return
    named = [
        column for column, use in draft.uses.items() if use == "headache" and draft.share(column, kind_of)
    ]
    for column in (*named, *(each for each in labelled(draft) if role_of(each) in ("kind", None))):
        if draft.share(column, lambda cell: kind_of(cell) or grade(cell)) >= 0.5:
            kinds = draft.each(column, _type_of, pl.String)
            return name_kinds(draft, column, where(headache, kinds))
    for column in draft.named("kind"):
        if (letters := set(draft.sample(column))) > {"M"} and letters <= _INITIALS:
            kinds = draft.each(column, lambda cell: "migraine" if cell == "M" else "headache", pl.String)
            return name_kinds(draft, column, where(headache, kinds))


def _type_of(cell: str) -> str | None:
    return kind_of(cell) or ("migraine" if meanings(cell) == {"aura"} else None)


def _read_tags(draft: Draft, column: str) -> None:
    def kind(cell: str) -> str | None:
        kinds = set(map(kind_of, BETWEEN_TAGS.split(cell)))
        return next((each for each in ("migraine", "headache", "other_headache") if each in kinds), None)

    kinds = draft.each(column, kind, pl.String)
    draft.shape = TAGS
    draft.take("headache", column)
    # A day with an entry and without the tag was clear. An empty row of a template says nothing.
    others = [each for each in draft.free if role_of(each) not in ("date", "day")]
    _mark(draft, where(draft.filled([column, *others]), kinds.is_not_null()))
    name_kinds(draft, column, kinds)
    _keep_tags(draft, column)


def _keep_tags(draft: Draft, column: str) -> None:
    """The other tags are medicines, or exposures."""
    tags = {cell: [tag for tag in BETWEEN_TAGS.split(cell) if tag] for cell in draft.distinct(column)}
    taken = draft.each(column, lambda cell: ";".join(filter(is_medicine, tags[cell])) or None, pl.String)
    if taken.count():
        draft.values["medication"] = taken
    if role_of(column) != "tags":
        return
    keys = {cell: set(map(name_key, each)) for cell, each in tags.items()}
    names = {name_key(tag): tag for each in tags.values() for tag in each if not is_outcome(tag)}
    for key, _ in Counter(key for each in keys.values() for key in sorted(each) if key in names).most_common(
        _MAX_TAGS
    ):
        has = draft.each(column, lambda cell, key=key: key in keys[cell], pl.Boolean).fill_null(False)
        draft.tags[f"tag: {names[key][:100]}"] = where(draft.values["headache"].is_not_null(), has)


def _choose_rows(draft: Draft, stated: dict[str, list[str]]) -> None:
    found = []
    for column, values in stated.items():
        chosen = draft.each(column, lambda cell, values=values: matches(cell, values), pl.Boolean)
        if not chosen.any():
            raise which_rows(draft, column, f"No {quoted(draft.own(column))} is {quoted('|'.join(values))}. ")
        found.append(chosen)
    column, chosen = next(iter(stated)), either(*found)
    role = role_of(column)
    draft.take("headache", column)
    if role in ("headache", "migraine", "pain", "migraine_pain") or draft.share(column, grade) > 0.9:
        _mark(draft, chosen)
        if role in ("pain", "migraine_pain"):
            read_pain(draft, [column], decisive=False)
    elif role in ("tags", "note") and "start_date" not in draft.roles and not pain_columns(draft):
        draft.shape = TAGS
        _mark(draft, chosen.fill_null(False))
        _keep_tags(draft, column)
    else:
        draft.shape, draft.values["chosen"] = EVENTS, chosen.fill_null(False)
        _mark(draft, where(chosen, True))
    name_kinds(draft, column, where(chosen, draft.each(column, kind_of, pl.String)))
