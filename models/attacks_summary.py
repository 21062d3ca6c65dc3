"""The attack paper's results for a person or a cohort."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..schema.errors import InputError
from .attacks import Course, Method, follow, locked_days
from .attacks.gaps import (
    Returns,
    continuation,
    have_gaps,
    returns,
    sure_onsets,
    survival,
    transitions_across_gaps,
)
from .attacks.rates import (
    Coefficient,
    Interval,
    Transitions,
    Trend,
    central_95,
    regression,
    resampled_sums,
    transitions,
    trend,
)
from .attacks.within import Trials, own_regression, own_trend
from .diary import Diary, Floats, Integers

RESAMPLES = 10_000


@dataclass(frozen=True, slots=True)
class Counts:
    days: int
    """Days known to be migraine days or clear."""
    unknown_days: int
    attack_days: int
    """Filled days included."""
    locked_days: int
    """Single clear days between two migraine days in the raw diary, whatever the method."""
    filled_days: int
    attacks: int
    censored_attacks: int
    """Attacks whose onset or end was not seen."""
    fewest_attacks: int
    """The count if unknown days joined every two attacks that they could."""


def count(course: Course, *, paper: bool = False) -> Counts:
    raw, attacks = course.diary.attack, course.attacks
    unknown, attack_days = int(np.isnan(raw).sum()), int(attacks.duration.sum())
    return Counts(
        days=len(raw) - unknown,
        unknown_days=unknown,
        attack_days=attack_days,
        locked_days=int(locked_days(raw).sum()),
        filled_days=attack_days - int((raw == 1).sum()),
        attacks=len(attacks),
        censored_attacks=int(attacks.censored(paper=paper).sum()),
        fewest_attacks=course.fewest_attacks,
    )


@dataclass(frozen=True, slots=True)
class PersonSummary:
    course: Course
    counts: Counts
    transitions: Transitions


@dataclass(frozen=True, slots=True)
class Spread:
    """A row of the paper's Table 3."""

    median: float
    lower_quartile: float
    upper_quartile: float
    mean: float


@dataclass(frozen=True, slots=True)
class MeanDuration:
    """In days, with a 95% interval. NaN if no attack was seen to end; `high` may be infinite."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Summary:
    method: Method
    paper: bool
    """Whether gaps, censoring and differences between people are ignored, as in the paper."""
    people: tuple[PersonSummary, ...]
    counts: Counts
    transitions: Transitions
    regression: dict[str, Coefficient]
    trend: Trend
    """This and the regression are within people, unless `paper`."""
    bootstrap: dict[str, Interval]
    """For `mu` and `delta_omni`. Empty for one diary, or without resamples."""
    individual_range: dict[str, Interval]
    """Where 95% of people's own estimates of `mu` and `delta_omni` lie."""
    durations: Integers
    """`durations[i - 1]` attacks were seen to last `i` days."""
    censored_durations: Integers
    """Those among `durations` that may have lasted longer."""
    duration_shares: Floats
    """The estimated share of attacks that last `i` days, likewise. NaN for lengths that none was followed to."""
    mean_duration: MeanDuration
    description: dict[str, Spread]
    """The paper's Table 3 under this method."""


def summarise(
    diaries: Sequence[Diary],
    method: Method = "fill48",
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
    paper: bool = False,
) -> Summary:
    """Count attacks and estimate the chain, for each diary and pooled.

    Continuation and durations allow for gaps and censored attacks, and tests are within people, unless `paper` asks
    for the plain, pooled counts.
    """
    courses = [follow(diary, method) for diary in diaries]
    own = [returns(course) for course in courses]

    def estimate(courses: Sequence[Course], seen: Returns) -> Transitions:
        return transitions(courses) if paper else transitions_across_gaps(courses, seen)

    people = tuple(
        PersonSummary(course, count(course, paper=paper), estimate([course], seen))
        for course, seen in zip(courses, own, strict=True)
    )
    observed = [(person, seen) for person, seen in zip(people, own, strict=True) if person.counts.days]
    if not observed:
        raise InputError("No day says whether there was an attack. A diary needs `headache` or `migraine`.")
    total = Counts(*(sum(getattr(person.counts, name) for person in people) for name in Counts.__slots__))
    seen = Returns.pooled(own)
    pooled, rates = estimate(courses, seen), [person.transitions for person, _ in observed]
    intervals = _bootstrap(observed, resamples, seed, paper) if len(rates) > 1 and resamples > 0 else {}

    durations = np.concatenate([course.attacks.duration for course in courses])
    censored = np.concatenate([course.attacks.censored(paper=paper) for course in courses])
    lengths = np.bincount(durations)[1:]
    shares, spread = lengths / max(len(durations), 1), _spread(durations)
    if censored.any() and not paper:
        lasting, mean = survival(seen), _days(pooled.delta_omni.estimate)
        shares = np.append(-np.diff(lasting), np.full(len(lengths), np.nan))[: len(lengths)]
        median, lower, upper = (_quantile(lasting, share) for share in (0.5, 0.25, 0.75))
        spread = Spread(median, lower, upper, mean if mean < math.inf else math.nan)
    # Resampling a handful of diaries can give an interval narrower than their days allow.
    ends = [pooled.delta_omni, intervals.get("delta_omni", pooled.delta_omni)]
    low, high = _days(min(one.low for one in ends)), _days(max(one.high for one in ends))
    trials = None if paper else Trials.of(courses)
    return Summary(
        method=method,
        paper=paper,
        people=people,
        counts=total,
        transitions=pooled,
        regression=own_regression(trials, pooled) if trials else regression(pooled),
        trend=own_trend(trials) if trials else trend(pooled.deltas),
        bootstrap=intervals,
        individual_range={
            "mu": central_95(np.array([rate.mu.estimate for rate in rates])),
            "delta_omni": central_95(np.array([rate.delta_omni.estimate for rate in rates])),
        },
        durations=lengths,
        censored_durations=np.bincount(durations[censored], minlength=len(lengths) + 1)[1:],
        duration_shares=shares,
        mean_duration=MeanDuration(spread.mean, *((math.nan, math.nan) if paper else (low, high))),
        description=_describe([person for person, _ in observed], spread),
    )


def _bootstrap(
    people: Sequence[tuple[PersonSummary, Returns]], resamples: int, seed: int, paper: bool
) -> dict[str, Interval]:
    """95% intervals for the pooled mu and delta_omni from resampling whole diaries.

    Wilson's intervals treat all days as alike. These also hold the differences between people.
    """
    rows, as_counted = [], paper or not have_gaps([person.course for person, _ in people])
    for person, seen in people:
        mu, delta = person.transitions.mu, person.transitions.delta_omni
        onsets = (mu.k, mu.n) if as_counted else sure_onsets(person.course)
        # The paper's k of n is `continuation` with a single wait.
        rows.append([*onsets, *([delta.n, delta.k] if paper else seen.at_any_age().ravel())])
    sums = resampled_sums(np.array(rows, np.float64), resamples, np.random.default_rng(seed))
    with np.errstate(invalid="ignore"):
        onset = sums[:, 0] / sums[:, 1]
    return {"mu": central_95(onset), "delta_omni": central_95(continuation(*np.hsplit(sums[:, 2:], 2)))}


def _days(delta_omni: float) -> float:
    """The mean duration: migraine days over the attacks that ended, whatever the distribution of durations."""
    return math.inf if delta_omni >= 1 else 1 / (1 - delta_omni)


def _quantile(lasting: Floats, share: float) -> float:
    """The day by which `share` of attacks are over. NaN if too few were followed to their end."""
    over = np.flatnonzero(lasting <= 1 - share)
    return float(over[0]) if len(over) else math.nan


def per_30_days(course: Course, days: ArrayLike) -> float:
    """How many of 30 scored days are among `days`, a mask. NaN for a diary without scored days."""
    scored = course.diary.scored
    return 30 * float(np.asarray(days)[scored].mean()) if scored.any() else np.nan


def _describe(people: Sequence[PersonSummary], duration: Spread) -> dict[str, Spread]:
    courses = [person.course for person in people]
    return {
        "days": _spread([person.counts.days for person in people]),
        "locked_days_per_30": _spread([per_30_days(one, locked_days(one.diary.attack)) for one in courses]),
        "attack_days": _spread([person.counts.attack_days for person in people]),
        "attacks": _spread([person.counts.attacks for person in people]),
        "censored_attacks": _spread([person.counts.censored_attacks for person in people]),
        "attack_days_per_30": _spread([per_30_days(one, one.attack == 1) for one in courses]),
        # The paper's means, 1.7 and 2.0, are its migraine days over its attacks: this row is over attacks.
        "duration": duration,
    }


def _spread(values: ArrayLike) -> Spread:
    known = np.asarray(values, np.float64)
    known = known[~np.isnan(known)]
    if not len(known):
        return Spread(np.nan, np.nan, np.nan, np.nan)
    median, lower, upper = np.percentile(known, [50, 25, 75]).tolist()
    return Spread(median, lower, upper, float(known.mean()))
