"""The trend and the regression within people, so that differences between people are not taken for either.

Both sum over pairs of one person's days, in which the person's own level cancels. A fixed effect would use every
pair, and be biased in short diaries: a day's outcome decides the state of the days that follow it (Nickell 1981).
So the pairs in which it does are left out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..diary import Bools, Floats, Integers
from . import QUARANTINE_DAYS, Course
from .rates import Coefficient, Transitions, Trend, log_odds, two_sided, wald

# People drift, so a longer diary is cut into equal stretches, and days are paired within those.
_LONGEST_STRETCH = 183
# Older attacks count as this old, or one person's month-long attack would outweigh a hundred people's.
_OLDEST = 7
# After this many days beyond the quarantine, an outcome says little about the state.
_APART = 3


@dataclass(frozen=True, slots=True)
class Trials:
    """A cohort's days, end to end."""

    person: Integers
    stretch: Integers
    scored: Bools
    attack: Bools
    at_risk: Bools
    age: Integers
    """The attack's days so far, on the days that test whether it goes on. Otherwise 0."""
    quarantine: int

    @classmethod
    def of(cls, courses: Sequence[Course]) -> "Trials":
        quarantine = QUARANTINE_DAYS[courses[0].method]
        lengths = np.array([len(course.attack) for course in courses])
        person = np.repeat(np.arange(len(courses)), lengths)
        place = np.arange(len(person))
        day, length = place - (lengths.cumsum() - lengths)[person], lengths[person]
        part = day * -(-length // _LONGEST_STRETCH) // length
        stretch = np.cumsum((day == 0) | (np.diff(part, prepend=0) != 0)) - 1

        scored = np.concatenate([course.diary.scored for course in courses])
        age = np.concatenate([course.states for course in courses]).clip(0)
        # Just before a gap an end cannot be told from a locked day, so neither outcome counts there.
        sure = day + quarantine < length
        for ahead in range(quarantine + 1):
            sure &= np.roll(scored, -ahead)
        from_onset = (day - age > quarantine) & (stretch[place - age] == stretch)
        attack = np.concatenate([course.attack for course in courses]) == 1
        at_risk = np.concatenate([course.surely_at_risk for course in courses])
        return cls(person, stretch, scored, attack, at_risk, age * (sure & from_onset), quarantine)


def _totals(group: Integers, values: ArrayLike) -> Floats:
    """For each element, the sum over its group."""
    return np.bincount(group, values)[group].astype(np.float64)


def own_trend(trials: Trials) -> Trend:
    """Least squares of the difference in outcome on that in age, over pairs of days of different attacks."""
    days = np.flatnonzero(trials.age)
    stretch, goes_on = trials.stretch[days], trials.attack[days].astype(np.float64)
    onsets, attack = np.unique(days - trials.age[days], return_inverse=True)
    age, ones = np.minimum(trials.age[days], _OLDEST).astype(np.float64), np.ones(len(days))

    def of_other_attacks(values: Floats) -> Floats:
        return _totals(stretch, values) - _totals(attack, values)

    # How much older this day's attack is than that of each day paired with it, summed and weighted.
    attacks = np.bincount(trials.stretch[onsets])[stretch]
    older = (age * of_other_attacks(ones) - of_other_attacks(age)) / attacks
    spread = float(older @ age)
    if spread < 1e-9:
        return Trend(math.nan, math.nan, math.nan, math.nan)
    score = float(older @ goes_on)
    slope = score / spread

    count = _totals(stretch, ones)
    delta = _totals(stretch, goes_on) / count
    # Bessel's correction twice: delta is estimated from the days, and the usual age from the attacks.
    correction = count / np.maximum(count - 1, 1) * attacks / np.maximum(attacks - 1, 1)
    by_days = float(older**2 @ (delta * (1 - delta) * correction))
    by_people = float((np.bincount(trials.person[days], older * (goes_on - slope * age)) ** 2).sum())
    error = math.sqrt(max(by_days, by_people)) / spread or math.nan
    return Trend(float(goes_on.mean() - slope * age.mean()), slope, error, two_sided(slope / error))


def own_regression(trials: Trials, rates: Transitions) -> dict[str, Coefficient]:
    """Mantel and Haenszel's log odds ratio for each age against the same person's days at risk.

    The variance is Robins, Breslow and Greenland's, or that with people as clusters if it is greater.
    """
    days, width = np.flatnonzero(trials.age), len(rates.deltas) + 1
    age, stretch, goes_on = trials.age[days], trials.stretch[days], trials.attack[days]
    onsets, calm = (_apart(trials, days, trials.at_risk & (trials.attack == was)) for was in (True, False))
    # The usual weight, one over the days in the two states, would depend on the outcomes.
    weight = 1 / np.bincount(trials.stretch, trials.scored)[stretch]
    agree, disagree = weight * goes_on * calm, weight * ~goes_on * onsets

    def by_age(values: ArrayLike, ages: Integers = age) -> Floats:
        return np.bincount(ages, values, width).astype(np.float64)

    def shares(pairs: Floats) -> Floats:
        return pairs / np.maximum(by_age(pairs), 1e-300)[age]

    table = np.unique(stretch * width + age, return_inverse=True)[1]
    diagonal = weight * (_totals(table, goes_on) + calm)
    off_diagonal = weight * (_totals(table, ~goes_on) + onsets)
    r, s = by_age(agree), by_age(disagree)
    mean_share = (shares(agree) + shares(disagree)) / 2
    cells, cell = np.unique(trials.person[days] * width + age, return_inverse=True)
    by_people = by_age(np.bincount(cell, shares(agree) - shares(disagree)) ** 2, cells % width)
    with np.errstate(divide="ignore", invalid="ignore"):
        by_days = by_age(mean_share * diagonal) / r + by_age(mean_share * off_diagonal) / s
        estimates = np.where(r * s > 0, np.log(r / s), np.nan)
    variances = np.where(r * s > 0, np.maximum(by_days, by_people), np.nan)
    terms = {f"after_{i}": wald(float(estimates[i]), float(variances[i])) for i in range(1, width)}
    return {"intercept": _intercept(trials, rates), **terms}


def _apart(trials: Trials, days: Integers, marked: Bools) -> Floats:
    """For each of `days`, the marked days of its stretch that are not near its attack so far."""
    before = np.append(0.0, marked.cumsum())
    first, stop = (np.searchsorted(trials.stretch, trials.stretch[days], side) for side in ("left", "right"))
    margin = trials.quarantine + _APART
    near_first = np.maximum(days - trials.age[days] - margin, first)
    near_stop = np.minimum(days + margin + 1, stop)
    return before[near_first] - before[first] + before[stop] - before[near_stop]


def _intercept(trials: Trials, rates: Transitions) -> Coefficient:
    """The pooled mu's log odds, with people as clusters."""
    estimate, variance = log_odds(rates.mu)
    onset, person = trials.attack[trials.at_risk], trials.person[trials.at_risk]
    if onset.any() and not onset.all():
        residuals = np.bincount(person, onset - onset.mean()) / (len(onset) * onset.var())
        variance = float(np.maximum(variance, residuals @ residuals))
    return wald(estimate, variance)
