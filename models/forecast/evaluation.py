"""Judging forecasts forward in time, on people who were held out of training."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from ...schema.errors import InputError
from ..attacks.rates import central_95
from ..diary import Bools, Diary, Floats, Integers
from ..replay import Member, Replay, replays
from ..training import fit, transition_counts
from .model import Model
from .own_chain import day_before, own_chain

FORECASTERS = ("constant", "pooled_chain", "individual_chain", "default", "trained")
METRICS = ("brier", "log_loss", "auc", "auc_onset", "auc_within", "calibration_error", "skill")
RESAMPLES = 500
_AUC_BINS = 500
# With fewer people than this, months of their diaries are resampled.
_FEWEST_TO_RESAMPLE, _MONTH = 5, 30

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class Days(NamedTuple):
    """Forecasts that can be scored, a row each."""

    person: Integers
    day: Integers
    attack: Floats
    yesterday: Floats
    morning: Bools
    """Whether the row is a morning's forecast rather than an evening's."""
    risks: Floats
    """[row, FORECASTERS]. The first three have no morning horizon, and repeat the evening's forecast there."""


class Estimate(Struct):
    """With a 95% interval from resampling people or, if they are few, months."""

    estimate: float
    low: float
    high: float


class Bin(Struct):
    days: int
    risk: float
    observed: Estimate


class Evaluation(Struct):
    people: int
    days: int
    scores: dict[str, dict[str, Estimate]]
    """Forecaster -> metric. `skill` is the share of the individual chain's Brier score that is saved."""
    calibration: dict[str, list[Bin]]


def assign_folds(names: Sequence[str], folds: int) -> Integers:
    """By a person's number where all have one and that fills the folds; else by their place in the cohort."""
    if all(name.isdecimal() and len(name) < 18 for name in names):
        by_number = np.array([int(name) for name in names]) % folds
        if len(np.unique(by_number)) == folds:
            return by_number
    return np.arange(len(names)) % folds


def held_out(cohort: Sequence[Member], folds: int = 5, rival: Model | None = None, map_: Map = map) -> Days:
    """Every person's forecasts by what was fitted without them. `rival` takes the default model's column."""
    if len(cohort) < folds:
        raise InputError(f"{folds} folds need at least {folds} people, and there are {len(cohort)}.")
    fold_of = assign_folds([member.diary.person for member in cohort], folds)
    return _joined(map_(partial(_one_fold, cohort, fold_of, rival or Model()), range(folds)))


def _one_fold(cohort: Sequence[Member], fold_of: Integers, rival: Model, fold: int) -> Days:
    others = [member for member, its in zip(cohort, fold_of, strict=True) if its != fold]
    trained = fit(others).model
    attacks, clear = np.sum([transition_counts(member.diary) for member in others], axis=0).reshape(2, 3)
    constant, pooled = attacks.sum() / (attacks + clear).sum(), (attacks + 0.5) / (attacks + clear + 1)

    parts = []
    persons = np.flatnonzero(fold_of == fold).tolist()
    members = [cohort[person] for person in persons]
    for person, *results in zip(persons, replays(members, rival), replays(members, trained), strict=True):
        diary = cohort[person].diary
        plain = [np.full(len(diary), constant), pooled[day_before(diary)], own_chain(diary)]
        parts += _scorable(person, diary, plain, results)
    return _joined(parts)


def untrained(cohort: Sequence[Member]) -> Days:
    """For too few people to hold any out: only the own chain and the default model, and NaN for the others."""
    parts = []
    for person, ((diary, *_), result) in enumerate(zip(cohort, replays(cohort), strict=True)):
        nothing = np.full(len(diary), np.nan)
        parts += _scorable(person, diary, [nothing, nothing, own_chain(diary)], [result])
    days = _joined(parts)
    return days._replace(risks=np.pad(days.risks, ((0, 0), (0, 1)), constant_values=np.nan))


def _scorable(person: int, diary: Diary, plain: list[Floats], results: Sequence[Replay]) -> Iterator[Days]:
    yesterday = np.r_[np.nan, diary.attack[:-1]]
    for is_morning in (False, True):
        modelled = [result.morning[:, 0] if is_morning else result.evening[:-1, 0] for result in results]
        rows = diary.scored & ~np.isnan(modelled[0])
        yield Days(
            np.full(rows.sum(), person),
            diary.days[rows],
            diary.attack[rows],
            yesterday[rows],
            np.full(rows.sum(), is_morning),
            np.column_stack([*plain, *modelled])[rows],
        )


def _joined(parts: Iterable[Days]) -> Days:
    return Days(*map(np.concatenate, zip(*parts, strict=True)))


def evaluate(days: Days, morning: bool = False, seed: int = 0) -> Evaluation:
    """Scores for one horizon, on the days whose previous day is known, which the chains need."""
    rows = (days.morning == morning) & ~np.isnan(days.yesterday)
    if not rows.any():
        raise InputError(f"No day has {'a morning entry and ' if morning else ''}a known day before it.")
    everyone = len(np.unique(days.person[rows]))
    by_month = everyone < _FEWEST_TO_RESAMPLE
    unit = days.person[rows] + (days.day[rows] // _MONTH * (days.person.max() + 1) if by_month else 0)
    people, person = np.unique(unit, return_inverse=True)
    attack, onset, risks = days.attack[rows], days.yesterday[rows] == 0, days.risks[rows]
    # Row 0 is the cohort itself; each other row says how often each person was drawn.
    draws = np.random.default_rng(seed).multinomial(
        len(people), np.full(len(people), 1 / len(people)), RESAMPLES
    )
    draws = np.vstack([np.ones(len(people)), draws])

    def summed(values: Floats, bins: Integers | int = 0, width: int = 1) -> Floats:
        """[person, bin]."""
        return (
            np.bincount(person * width + bins, values, len(people) * width).reshape(-1, width).astype(float)
        )

    def resampled(values: Floats, bins: Integers | int = 0, width: int = 1) -> Floats:
        return draws @ summed(values, bins, width)

    ones = np.ones(len(attack))
    count = resampled(ones)[:, 0]
    reference = resampled((risks[:, FORECASTERS.index("individual_chain")] - attack) ** 2)[:, 0]
    scores, calibration = {}, {}
    with np.errstate(invalid="ignore", divide="ignore"):
        for name, risk in zip(FORECASTERS, risks.T, strict=True):
            if np.isnan(risk).all():
                continue
            fine, tenth = _quantile_bins(risk, _AUC_BINS), _quantile_bins(risk, 10)
            width = int(fine.max()) + 1
            cases, controls = summed(attack, fine, width), summed(1 - attack, fine, width)
            own, pairs = _concordant(cases, controls)
            weight = (pairs > 0) * summed(ones)[:, 0]
            sizes, foreseen, seen = (resampled(values, tenth, 10) for values in (ones, risk, attack))
            squared = resampled((risk - attack) ** 2)[:, 0]
            samples = (
                squared / count,
                resampled(-np.log(np.where(attack == 1, risk, 1 - risk)))[:, 0] / count,
                np.divide(*_concordant(draws @ cases, draws @ controls)),
                np.divide(
                    *_concordant(*(resampled(side * onset, fine, width) for side in (attack, 1 - attack)))
                ),
                draws @ (weight * own / np.maximum(pairs, 1)) / (draws @ weight),
                _recentred(np.abs(foreseen - seen).sum(axis=1) / count),
                1 - squared / reference,
            )
            scores[name] = dict(zip(METRICS, map(_estimate, samples), strict=True))
            if by_month:
                del scores[name]["auc_within"]
            calibration[name] = [
                Bin(
                    int(sizes[0, i]), float(foreseen[0, i] / sizes[0, i]), _estimate(seen[:, i] / sizes[:, i])
                )
                for i in np.flatnonzero(sizes[0])
            ]
    return Evaluation(everyone, len(attack), scores, calibration)


def _quantile_bins(risk: Floats, most: int) -> Integers:
    """Equal forecasts share a bin."""
    edges = np.unique(np.quantile(risk, np.arange(1, most) / most, method="lower"))
    return np.searchsorted(edges, risk).astype(np.int64)


def _concordant(cases: Floats, controls: Floats) -> tuple[Floats, Floats]:
    """For each row of counts by rising bin: the pairs ranked rightly, ties as half, and all pairs."""
    below = controls.cumsum(axis=1) - controls / 2
    return (cases * below).sum(axis=1), cases.sum(axis=1) * controls.sum(axis=1)


def _recentred(samples: Floats) -> Floats:
    """Resampling adds noise, which an absolute error turns into bias."""
    return np.r_[samples[0], np.maximum(samples[1:] - samples[1:].mean() + samples[0], 0)]


def _estimate(samples: Floats) -> Estimate:
    interval = central_95(samples[1:])
    return Estimate(float(samples[0]), interval.low, interval.high)
