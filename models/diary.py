"""What a diary means: entries and episodes merged into one row per calendar day."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..schema.days import day_number
from ..schema.medicines import is_migraine_specific
from ..schema.records import Dose, Slot
from ..schema.variables import BUILT_IN, Variable

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Integers = NDArray[np.int64]
EpisodePain = tuple[int, int, float]
"""An episode's first day, last day and pain."""

# A slot's number is its place here.
SLOTS: tuple[Slot, ...] = ("am", "day", "pm")
AM, DAY, PM = range(3)

# The columns of a row of answers: these four, then one for each of the diary's variables.
SYMPTOMS = ("headache", "migraine", "pain", "menstruation")
HEADACHE, MIGRAINE, PAIN, MENSTRUATION, STRESS, SLEEP, EXERCISE = range(7)
# What a headache was like. Outcomes are kept apart from the answers, so that no model takes them for exposures.
DETAILS = (
    "pain_now", "premonitory", "hours",
    "aura", "nausea", "photophobia", "phonophobia", "one_sided", "pulsating", "worse_with_activity",
)  # fmt: skip
PAIN_NOW, PREMONITORY, HOURS, AURA = range(4)
MODERATE_PAIN, _SHORTEST_HOURS = 4, 0.5


@dataclass(slots=True)
class Diary:
    """One person's days, without gaps: row `i` is day `start + i`, and NaN is unknown."""

    person: str
    start: int
    dated: bool
    """Whether day numbers count from 1970-01-01 (see `schema.days`) or are the diary's own."""
    variables: tuple[Variable, ...]
    """Stress, sleep and exercise, then the custom factors."""
    slots: Floats
    """[day, slot, column]: each slot's answers."""
    filled: Bools
    """[day, slot]: whether the person made an entry in the slot. A measurement is none."""
    answers: Floats
    """[day, column]: the day's answers."""
    attack: Floats
    """1 on an attack day, 0 on a clear day."""
    scored: Bools
    """Days that would be known whatever the answer. Rates, training and track records use only these."""
    morning_attack: Floats
    """What the morning entry said about an attack."""
    slot_details: Floats | None = None
    """[day, slot, column of `DETAILS`]. None if the diary has no such answer."""
    measured: Bools | None = None
    """[day, slot, column]: the values of `slots` that were measured, not answered. None if no record was."""
    acute: Bools | None = None
    """Days with an acute dose. This and the next are None if there is no such day."""
    open_episode: Bools | None = None
    """The last known day of each episode that has not ended."""
    episode_pain: Floats | None = None
    """The pain of each episode without an end, on its last known day. None if none has any."""

    def __len__(self) -> int:
        return len(self.attack)

    @property
    def days(self) -> Integers:
        return np.arange(self.start, self.start + len(self))

    @property
    def values(self) -> Floats:
        """[day, variable]."""
        return self.answers[:, len(SYMPTOMS) :]

    @property
    def menstruation(self) -> Floats:
        return self.answers[:, MENSTRUATION]

    @property
    def details(self) -> Floats:
        """[day, column of `DETAILS`]: any yes makes a yes, and the greatest number counts."""
        if self.slot_details is None:
            return np.full((len(self), len(DETAILS)), np.nan)
        return np.fmax.reduce(self.slot_details, axis=1)

    @property
    def hours(self) -> Floats:
        """Of headache. Each slot gives the date's total so far, so the greatest counts."""
        return self.details[:, HOURS]

    @property
    def evening_pain(self) -> Floats:
        """The last `pain_now` of the day. The morning's says little of the night."""
        if self.slot_details is None:
            return np.full(len(self), np.nan)
        return _first_known(self.slot_details[:, PM, PAIN_NOW], self.slot_details[:, DAY, PAIN_NOW])

    @property
    def felt_coming(self) -> Bools:
        """Days on which a slot says `premonitory`."""
        if self.slot_details is None:
            return np.zeros(len(self), np.bool_)
        return (self.slot_details[:, :, PREMONITORY] == 1).any(axis=1)

    def marking(
        self,
        acute: Collection[int],
        open_episodes: Collection[int],
        pains: Collection[tuple[int, float]] = (),
    ) -> "Diary":
        """With these days of `clinical.acute_days`, these last known days of open episodes, and `episode_pain`.

        An ended episode's pain is its worst, which its first evening could not know. It would tell a forecast how
        long the attack lasts.
        """
        by_day = [(day, day, pain) for day, pain in pains]
        marked = replace(self, episode_pain=self.pain_by_day(by_day)) if pains else self
        if not acute and not open_episodes:
            return marked
        days = self.days
        return replace(
            marked, acute=np.isin(days, list(acute)), open_episode=np.isin(days, list(open_episodes))
        )

    def pain_by_day(self, pains: Iterable[EpisodePain]) -> Floats:
        """An episode has one pain, which stands for each of its days."""
        worst = np.full(len(self), np.nan)
        for first, last, pain in pains:
            covered = worst[max(first - self.start, 0) : max(last - self.start + 1, 0)]
            np.fmax(covered, pain, out=covered)
        return worst

    @property
    def headache(self) -> Bools:
        """Headache days: a slot says `headache`, or it is an attack day."""
        return (self.answers[:, HEADACHE] == 1) | (self.attack == 1)

    @property
    def logged(self) -> Bools:
        """Days that the person said anything about, if only in a clear range."""
        return self.written | self.scored

    @property
    def written(self) -> Bools:
        """Days with an entry or an episode of the person's own. Adherence counts these."""
        attack = self.attack == 1
        if self.measured is not None:
            attack &= ~self.measured[:, :, :PAIN].any(axis=(1, 2))
        return self.filled.any(axis=1) | attack

    @property
    def answered(self) -> Bools:
        """The scored days that a form settles. The others are scored only through a clear range."""
        says = ~np.isnan(self.slots[:, DAY:, :PAIN])
        if self.measured is not None:
            says &= ~self.measured[:, DAY:, :PAIN]
        return self.scored & says.any(axis=(1, 2))

    @property
    def declared(self) -> Bools:
        """Days that are clear only because a clear range holds them."""
        return self.scored & (self.attack == 0) & ~self.answered


def merge(
    days: Integers,
    slots: Integers,
    answers: Floats,
    *,
    details: Floats | None = None,
    measured: Bools | None = None,
    variables: tuple[Variable, ...] = BUILT_IN,
    episodes: Iterable[tuple[int, int]] = (),
    clear: Iterable[tuple[int, int]] = (),
    span: tuple[int, int] | None = None,
    person: str = "",
    dated: bool = True,
) -> Diary:
    """Merge one person's entries, given oldest recording first, into days.

    Entry `i` is about day `days[i]` and slot `SLOTS[slots[i]]`, and `answers[i]` holds `SYMPTOMS` and then
    `variables`; `details[i]` holds `DETAILS`, and `measured[i]` says that it has a `source`. `episodes` (attacks)
    and `clear` (ranges whose unlogged days were clear) are first and last days. `span` is the first and last day
    of the result; by default, of everything given.
    """
    episodes, clear = list(episodes), list(clear)
    if span is None:
        ends = np.concatenate([days, np.ravel(episodes + clear)])
        span = (int(ends.min()), int(ends.max())) if len(ends) else (0, -1)
    start, length = span[0], span[1] - span[0] + 1
    rows = days - start
    attacks = [slice(max(first - start, 0), max(last - start + 1, 0)) for first, last in episodes]

    readings = taken = None
    if measured is not None and measured.any():
        readings = _by_slot(length, rows[measured], slots[measured], answers[measured])[1]
        rows, slots, answers = rows[~measured], slots[~measured], answers[~measured]
        details = None if details is None else details[~measured]
    filled, cube = _by_slot(length, rows, slots, answers)
    if readings is not None:
        taken = _unanswered(cube, attacks) & ~np.isnan(readings)
        cube[taken] = readings[taken]

    morning, whole_day, evening = cube[:, AM], cube[:, DAY], cube[:, PM]
    # Any yes makes a yes and the worst pain counts. A quantity is the last slot's; sleep, the first's.
    merged = np.fmax(np.fmax(morning, whole_day), evening)
    merged[:, SLEEP] = _first_known(morning[:, SLEEP], whole_day[:, SLEEP], evening[:, SLEEP])
    latest = [
        column
        for column, variable in enumerate(variables, len(SYMPTOMS))
        if variable.kind != "binary" and column != SLEEP
    ]
    for column in latest:
        merged[:, column] = _first_known(evening[:, column], whole_day[:, column], morning[:, column])

    says = _first_known(cube[:, :, MIGRAINE], cube[:, :, HEADACHE])
    morning_attack, detailed = says[:, AM], None
    scored = ~np.isnan(np.fmax(says[:, DAY], says[:, PM]))
    if details is not None and not np.isnan(details).all():
        detailed = _by_slot(length, rows, slots, details)[1]
        morning_attack = _says(morning, detailed[:, AM], morning[:, PAIN], detailed[:, AM])
        says = _says(cube, detailed, merged[:, None, PAIN], np.fmax.reduce(detailed, axis=1, keepdims=True))
    attack = np.fmax(says[:, DAY], says[:, PM])
    if taken is not None:
        # A measured yes counts, but only the person can complete a day.
        unsaid = taken[:, :, :PAIN].any(axis=(1, 2))
        scored[unsaid], attack[unsaid & (attack == 0)] = False, np.nan
    for first, last in clear:
        covered = slice(max(first - start, 0), max(last - start + 1, 0))
        attack[covered], scored[covered] = np.fmax(attack[covered], 0.0), True
    attack[says[:, AM] == 1] = 1
    for covered in attacks:
        attack[covered] = 1
    return Diary(
        person, start, dated, variables, cube, filled, merged, attack, scored, morning_attack, detailed, taken
    )


def by_symptoms(diary: Diary, doses: Iterable[Dose] = ()) -> Diary:
    """`diary` under the `symptoms` definition of a migraine day, which ignores the person's word.

    The doses are `clinical.classified` ones, so that a gepant taken as a preventive does not count.
    """
    medicated = np.isin(diary.days, [day_number(dose.date) for dose in doses if is_migraine_specific(dose)])

    def attack(said: Floats, headache: Bools, pain: Floats, details: Floats, medicated: Bools) -> Floats:
        typical = _meets_criteria(pain, details) & ~(details[:, HOURS] < _SHORTEST_HOURS)
        migraine = (headache & (typical | medicated)) | (details[:, AURA] == 1)
        return np.where(migraine, 1.0, said * 0)

    morning, early = diary.slots[:, AM], np.full((len(diary), len(DETAILS)), np.nan)
    if diary.slot_details is not None:
        early = diary.slot_details[:, AM]
    ached = (morning[:, HEADACHE] == 1) | (diary.morning_attack == 1)
    # Without the evening's answer, a morning that falls short of the criteria leaves the day open.
    settled = np.where(diary.scored, 0.0, np.nan)
    whole = attack(settled, diary.headache, diary.answers[:, PAIN], diary.details, medicated)
    # A day that was an attack by the person's word alone is still a headache day.
    answers = diary.answers.copy()
    answers[diary.headache, HEADACHE] = 1
    return replace(
        diary,
        answers=answers,
        attack=whole,
        morning_attack=attack(diary.morning_attack, ached, morning[:, PAIN], early, np.zeros_like(ached)),
    )


def _by_slot(length: int, rows: Integers, slots: Integers, answers: Floats) -> tuple[Bools, Floats]:
    filled = np.zeros((length, 3), np.bool_)
    filled[rows, slots] = True
    cube = np.full((*filled.shape, answers.shape[1]), np.nan)
    if np.count_nonzero(filled) == len(rows):
        cube[rows, slots] = answers
    else:
        # Records of one slot combine field by field. Of repeated indices NumPy keeps the last.
        entry, column = np.nonzero(~np.isnan(answers))
        cube[rows[entry], slots[entry], column] = answers[entry, column]
    return filled, cube


def _unanswered(cube: Floats, attacks: list[slice]) -> Bools:
    """[day, 1, column]: what the person left open in every slot. `headache` and `migraine` are one question."""
    left = np.isnan(np.fmax.reduce(cube, axis=1, keepdims=True))
    left[..., :PAIN] = left[..., :PAIN].all(axis=-1, keepdims=True)
    for covered in attacks:
        left[covered, :, :PAIN] = False
    return left


def _meets_criteria(pain: Floats, details: Floats) -> Bools:
    """ICHD-3 1.1 C and D."""
    nausea, light, sound, *character = np.moveaxis(details[..., AURA + 1 :] == 1, -1, 0)
    return (np.sum([*character, pain >= MODERATE_PAIN], axis=0) >= 2) & (nausea | (light & sound))


def _says(answers: Floats, own: Floats, pain: Floats, details: Floats) -> Floats:
    """What slots say of an attack, by their `answers` and `own` details and the day's `pain` and `details`."""
    headache, typical = answers[..., HEADACHE], _meets_criteria(pain, details)
    described = ~np.isnan(details[..., AURA:]).all(axis=-1)
    found = np.where((headache == 1) & described, typical | (details[..., AURA] == 1), headache)
    unasked = np.isnan(headache) & (own[..., AURA:] == 1).any(axis=-1)
    found[(own[..., AURA] == 1) | (unasked & typical)] = 1
    return _first_known(answers[..., MIGRAINE], found)


def _first_known(best: Floats, *others: Floats) -> Floats:
    for other in others:
        best = np.where(np.isnan(best), other, best)
    return best
