"""Cells that name a headache, and the questions that ask which rows are headaches."""

import re
from collections import Counter

from ....schema.errors import InputError
from ....schema.words import HEADACHES, is_medicine, meanings, role_of, split
from ...reading import Choice, Question, name_key, quoted
from ..draft import Draft
from ..values import Grade, bare_number, grade, is_blank, kind_of

EVERY_ROW = Choice("Every row is a headache", "attacks", "all")
NO_ROW = Choice("The file records no headache", "attacks", "none")
BETWEEN_TAGS = re.compile(r"\s*[|;,\n]\s*|\s+(?=#)")


def labelled(draft: Draft) -> list[str]:
    """The columns of text that name headaches, the fullest first."""
    others = ("medication", "triggers", "pain", "migraine_pain", "headache", "migraine")
    shares = {
        column: draft.share(column, kind_of) * len(draft.sample(column))
        for column in draft.free
        if role_of(column) not in others
    }
    return sorted(
        (column for column in shares if shares[column]),
        key=lambda column: (role_of(column) == "note", -shares[column]),
    )


def stated_labels(draft: Draft) -> dict[str, list[str]]:
    """The values of each column that `--attacks` names."""
    stated: dict[str, list[str]] = {}
    originals = {name_key(own): column for column, own in draft.table.mapped.items()}
    for text in draft.reading.attacks:
        if text in ("all", "none"):
            continue
        name, equals, values = text.partition("=")
        if equals:
            column = originals.get(name_key(name)) or draft.table.need(name.strip())
        else:
            column, values = next(iter(labelled(draft) + draft.named("kind")), None), name
        if column is None:
            raise InputError(f"Write --attacks COLUMN=VALUE, all or none, not {quoted(text)}.")
        stated.setdefault(column, []).extend(value.strip() for value in values.split("|"))
    return stated


def plain_labels(draft: Draft) -> str | None:
    """`--attacks` for a log whose every row is plainly a headache, a medicine, or a pain elsewhere."""
    if draft.named("headache") + draft.named("migraine"):
        return None
    for column in (each for each in draft.free if role_of(each) in (None, "kind")):
        if not draft.share(column, _is_head) or draft.table.frame[column].has_nulls():
            continue
        if any(each != column and role_of(each) != "note" for each in labelled(draft)):
            return None  # That one may say which were migraines.
        cells = draft.distinct(column)
        others = [cell for cell in cells if not _is_head(cell)]
        if not others or not all(
            not kind_of(cell) and (is_medicine(cell) or meanings(cell) in ({"medicine"}, {"body"}))
            for cell in others
        ):
            continue
        # A 0 or a no beside "headache" may deny it, under a name that is not known for pain.
        rest = (each for each in draft.free if role_of(each) != "pain")
        if not any(
            draft.share(each, lambda cell: (grade(cell) or Grade()).present is False) for each in rest
        ):
            return f"{column}={'|'.join(filter(_is_head, cells))}"
    return None


def _is_head(cell: str) -> bool:
    return meanings(cell) in ({"headache"}, {"migraine"}, {"head"})


def matches(cell: str, values: list[str]) -> bool:
    """Whether a cell is one of the values, or has one among its words and does not deny it."""
    if is_blank(cell):
        return False
    if "*" in values:
        return (grade(cell) or Grade(True)).present is not False
    if (number := bare_number(cell)) is not None:
        return number in map(bare_number, values)
    wanted = [f" {' '.join(split(value))} " for value in values if split(value)]
    return cell.casefold() in map(str.casefold, values) or any(
        value in f" {' '.join(split(part))} " and bool(kind_of(part) or not kind_of(value))
        for part in BETWEEN_TAGS.split(cell)
        for value in wanted
    )


def _label_choices(draft: Draft, column: str) -> list[Choice]:
    own, counts = draft.own(column), Counter(draft.sample(column))
    named = [cell for cell, _ in counts.most_common() if kind_of(cell)]
    words = dict.fromkeys(_word_for_headache(cell) for cell in named)
    groups = ["|".join(words), *list(words)[: 4 * (len(words) > 1)]] if words else []
    groups += [cell for cell, _ in counts.most_common(6) if cell not in named and len(cell) < 40]
    return [
        Choice(
            f"Rows whose {quoted(own)} is {' or '.join(map(quoted, group.split('|')))}",
            "attacks",
            f"{own}={group}",
            tuple(cell[:40] for cell in counts if matches(cell, group.split("|")))[:3],
        )
        for group in groups
    ]


def _word_for_headache(cell: str) -> str:
    return next((word for word in re.findall(r"[^\W_]+", cell.casefold()) if kind_of(word)), cell[:60])


def which_rows(draft: Draft, column: str, before: str = "") -> Question:
    own = draft.own(column)
    choices = _label_choices(draft, column)
    if draft.table.frame[column].has_nulls():
        choices.append(Choice(f"Rows with any {quoted(own)}", "attacks", f"{own}=*"))
    return draft.question(
        f"{before}{draft.name} has rows of several kinds in {quoted(own)}. Which rows are attacks?",
        "attacks",
        [*choices, EVERY_ROW],
    )


def _could_grade(cell: str) -> bool:
    return bool(grade(cell)) and (bare_number(cell) or 0) <= 10


def _as_headaches(draft: Draft, column: str) -> Choice:
    """Under "Pain-free", it is a no that tells of a headache."""
    denials = [cell for cell in draft.distinct(column) if (grade(cell) or Grade()).present is False]
    if "no" in meanings(column) and meanings(column) & (HEADACHES | {"pain"}) and denials:
        own = draft.own(column)
        label = f"Rows whose {quoted(own)} is {quoted(denials[0])}"
        return Choice(label, "attacks", f"{own}={'|'.join(denials)}", draft.examples(column))
    return draft.mapping("headache", column, "says whether, or how bad")


def no_headaches(draft: Draft, cause: str) -> Question:
    """The question for a file in which no headache was found."""
    open_ = [column for column in draft.table.columns if draft.uses.get(column) in (None, "factor", "note")]
    graded = [column for column in open_ if draft.share(column, _could_grade) > 0.9]
    graded.sort(key=lambda column: not meanings(column) & (HEADACHES | {"pain", "rating"}))
    choices = [_as_headaches(draft, column) for column in graded[:8]]
    choices += [choice for column in labelled(draft)[:1] for choice in _label_choices(draft, column)[:1]]
    if "pain" in draft.roles and (column := draft.roles.get("headache") or draft.roles.get("migraine")):
        choices.insert(
            0, Choice("Any pain is a headache", "ignore", column, draft.examples(draft.roles["pain"]))
        )
    return draft.question(
        f"{draft.name}: {cause}. What says that there was a headache?",
        "attacks",
        [*choices, EVERY_ROW, NO_ROW],
        "Call its column `headache` or `migraine`, or give:",
    )
