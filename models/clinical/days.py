"""What happened on each day of a stretch, which may reach past the diary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from ...schema.days import day_number
from ...schema.medicines import class_of_name
from ...schema.records import Dose, DrugClass
from ..diary import Bools, Diary, Integers

# ICHD-3 8.2: the days a month at which each class is overused. Non-opioid analgesics are all one class.
# Ditans are newer than ICHD-3, and are counted as triptans are.
OVERUSE_DAYS: dict[DrugClass, int] = {
    "triptan": 10,
    "ergotamine": 10,
    "ditan": 10,
    "opioid": 10,
    "combination": 10,
    "non_opioid": 15,
}
ACUTE: tuple[DrugClass, ...] = (*OVERUSE_DAYS, "gepant", "other")


@dataclass(frozen=True, slots=True)
class Days:
    known: Bools
    scored: Bools
    headache: Bools
    migraine: Bools
    taken: dict[DrugClass, Bools]
    unclassified: Bools

    def any_of(self, kinds: Iterable[DrugClass]) -> Bools:
        return np.logical_or.reduce([self.taken[kind] for kind in kinds])


def lay_out(diary: Diary, doses: Sequence[Dose], first: int, stop: int) -> Days:
    """The doses are `classified` ones."""

    def marked(days: Integers | list[int]) -> Bools:
        marks, places = np.zeros(max(stop - first, 0), np.bool_), np.asarray(days, np.int64) - first
        if len(places):
            marks[places[(places >= 0) & (places < len(marks))]] = True
        return marks

    taken: dict[DrugClass, list[int]] = {kind: [] for kind in get_args(DrugClass)}
    unclassified = []
    for dose in doses:
        kind, day = dose.drug_class or "other", day_number(dose.date)
        taken[kind].append(day)
        if kind == "other" and class_of_name(dose.drug) is None:
            unclassified.append(day)
    days, migraine = diary.days, diary.attack == 1
    return Days(
        known=marked(days[~np.isnan(diary.attack)]),
        scored=marked(days[diary.scored]),
        headache=marked(days[diary.headache]),
        migraine=marked(days[migraine]),
        taken={kind: marked(each) for kind, each in taken.items()},
        unclassified=marked(unclassified),
    )
