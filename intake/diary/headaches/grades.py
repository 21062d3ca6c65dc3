"""Columns that grade a headache: yes or no, mild to severe, or pain on some scale."""

import re
from collections import Counter
from typing import NamedTuple

import polars as pl

from ....schema.words import HEADACHES, meanings, role_of
from ...reading import Choice, quoted
from ...tables.cells import YES_NO
from ..draft import Draft, either, where
from ..factors import ask_about_codes
from ..values import Grade, bare_number, grade, is_blank, top_of_scale
from ..when.dating import is_dense, refuse_totals
from .labels import no_headaches


class Grades(NamedTuple):
    present: pl.Series
    pain: pl.Series | None = None
    kind: pl.Series | None = None
    plain: bool = False
    """Whether the column holds only yes and no."""


def is_titled(draft: Draft) -> bool:
    """Whether the file's name or title speaks of headaches."""
    return bool(meanings(f"{draft.name} {draft.table.layout.title}") & HEADACHES)


def pain_columns(draft: Draft) -> list[str]:
    columns = draft.table.columns
    found = draft.named("pain")
    found += [] if any(map(draft.is_mapped, found)) else draft.named("migraine_pain")
    # A rating may be of anything, unless all else is about attacks.
    about = draft.reading.attacks or is_titled(draft)
    about = about or any(role_of(column) in ("symptoms", "triggers", "medication") for column in columns)
    if not found and about and not draft.named("headache") + draft.named("migraine"):
        parts = [
            each for each in draft.free if meanings(each) == {"part"} and draft.share(each, _is_score) > 0.9
        ]
        found = draft.named("rating")[:1] or parts * (len(parts) > 1)
    # So may an intensity, when it stands beside exercise.
    return [
        column
        for column in found
        if meanings(column) != {"severity"}
        or role_of(columns[max(columns.index(column) - 1, 0)]) != "exercise"
    ]


def _is_score(cell: str) -> bool:
    return cell.isdigit() and int(cell) <= 10


def _grades(draft: Draft, column: str, *, decisive: bool, is_pain: bool) -> Grades:
    table, parsed = draft.table, draft.parsed(column)
    if not is_pain and not (answers := table.reparse(column, parsed, YES_NO)).unreadable.any():
        return Grades(answers.values, plain=True)
    cells = {cell: grade(cell) for cell in draft.distinct(column)}
    scores = {each.score for each in cells.values() if each and each.score is not None}
    top = top_of_scale(column)
    if not draft.is_strict(column) or len(scores - {0, 1}) == 1:
        numbers = [float(cell) for cell in cells if re.fullmatch(r"-?\d+", cell)]
        ask_about_codes(table, column, numbers, flags=not is_pain and not top)
    if not top and draft.share(column, lambda cell: 10 < (bare_number(cell) or 0) <= 100) > 0.2:
        top = 100
    # Beside a real "no", None is how a program writes an empty cell.
    denied = any(each and each.present is False for cell, each in cells.items() if not is_blank(cell))
    for cell, each in cells.items():
        if each and (each.score or 0) > max(top or 0, 10):
            cells[cell] = None
        elif denied and is_blank(cell):
            cells[cell] = Grade()

    out_of_ten = top == 10 or (top is None and (is_pain or any(5 < score <= 10 for score in scores)))

    def pain(cell: str) -> float | None:
        each = cells[cell] or Grade()
        if each.score is not None and (out_of_ten or top == 100):
            return each.score / (10 if top == 100 else 1)
        return each.pain

    bad = draft.each(column, lambda cell: cells[cell] is None, pl.Boolean).fill_null(False)
    if "chosen" in draft.values:
        bad &= draft.values["chosen"]
    draft.unreadable(column, bad, "a number from 0 to 10" if is_pain else "yes or no", decisive=decisive)
    if decisive and len(scores) > 1:
        _doubt_scale(draft, column, scores, is_pain)
    if top == 100:
        draft.remarks.append(f"{draft.own(column)} runs to 100")
    elif is_pain and not out_of_ten:
        draft.remarks.append(f"{draft.own(column)} does not run to 10, so it is kept as a note")
        draft.values[f"note {column}"] = f"{draft.own(column)}: " + draft.text(column)
    pains = draft.each(column, pain, pl.Float64)
    kinds = draft.each(column, lambda cell: (cells[cell] or Grade()).kind, pl.String)
    return Grades(
        draft.each(column, lambda cell: (cells[cell] or Grade()).present, pl.Boolean),
        pains if pains.count() or (is_pain and out_of_ten) else None,
        kinds if kinds.count() else None,
    )


def _doubt_scale(draft: Draft, column: str, scores: set[float], is_pain: bool) -> None:
    if draft.reading.attacks:
        return
    if not is_pain:
        refuse_totals(draft, column)
    commonest = Counter(draft.sample(column)).most_common(1)[0][0]
    coded = scores == {1, 2} and not is_pain
    if min(scores) == 1 and (coded or (bare_number(commonest) == 1 and len(draft) >= 7)) and is_dense(draft):
        own, above = draft.own(column), "|".join(f"{score:g}" for score in sorted(scores - {1}))
        raise draft.question(
            f"{draft.name}: {quoted(own)} is never 0, though most days have one. Does 1 mean no headache?",
            "attacks",
            [
                Choice("1 is no headache", "attacks", f"{own}={above}", draft.examples(column)),
                *[Choice("1 is a headache, and 2 is none", "attacks", f"{own}=1")] * coded,
                Choice("1 is a headache too", "attacks", f"{own}=*"),
            ],
        )


def read_flags(draft: Draft, role: str, columns: list[str]) -> None:
    found = [
        _grades(draft, column, decisive=True, is_pain=role_of(column) == "migraine_pain")
        for column in columns
    ]
    for column, grades in zip(columns, found, strict=True):
        draft.take(role, column)
        if grades.pain is not None:
            draft.take("pain", column, either(grades.pain, draft.values.get("pain", grades.pain)))
        if grades.kind is not None:
            name_kinds(draft, column, grades.kind)
    if not found:
        return
    present = either(*(grades.present for grades in found))
    if role == "migraine" and any(grades.kind is not None for grades in found):
        draft.values.setdefault("headache", present)
        present = draft.values.get("migraine", present).fill_null(present)
    draft.values[role] = (
        either(present, draft.values[role]) if role == "headache" and role in draft.values else present
    )
    graded = [column for column, each in zip(columns, found, strict=True) if not each.plain]
    if any(
        draft.share(column, lambda cell: (grade(cell) or Grade())[1:] != (None,) * 3) > 0.5
        for column in graded
    ):
        draft.strict = False
        draft.remarks.append(f"any grade of {draft.own(graded[0])} above none is a {role}")


def name_kinds(draft: Draft, column: str, kinds: pl.Series) -> None:
    """Someone who calls some headaches migraines means that the others were not."""
    if (kinds == "migraine").any():
        draft.take("migraine", column, kinds == "migraine")
    elif (kinds == "other_headache").any():
        draft.take("migraine", column, where(kinds == "other_headache", False))


def read_pain(draft: Draft, columns: list[str], *, decisive: bool) -> pl.Series | None:
    """Whether each row has pain. Of several columns, the worst counts."""
    said = []
    for column in columns:
        if draft.share(column, grade) < 0.5 and draft.sample(column) and "chosen" not in draft.values:
            continue
        words = draft.share(column, lambda cell: (grade(cell) or Grade()).pain and cell.isalpha())
        if decisive and 0.2 < words < 0.8 and not draft.reading.attacks:
            raise no_headaches(
                draft, f"{quoted(column)} mixes words and numbers, as a log of several things does"
            )
        listed = decisive and ("start_date" in draft.roles or not is_dense(draft))
        draft.strict &= not decisive or "start_date" in draft.roles
        grades = _grades(draft, column, decisive=decisive and not listed, is_pain=True)
        draft.take("pain", column)
        if grades.pain is not None:
            draft.values["pain"] = either(grades.pain, draft.values.get("pain", grades.pain))
        said.append(grades.present)
    if said and "pain" not in draft.values:
        del draft.roles["pain"]
    return either(*said) if said else None
