"""The attack chain's transition probabilities, and the paper's analyses of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from ..diary import Floats
from . import Course

_Z = 1.959963984540054  # The normal distribution's 97.5th percentile.


@dataclass(frozen=True, slots=True)
class Proportion:
    """`k` of `n`, with a 95% interval. Without trials the estimate and its interval are NaN.

    The estimate is `k / n` unless it allows for gaps.
    """

    k: int
    n: int
    estimate: float
    low: float
    high: float


def wilson(k: int, n: int) -> Proportion:
    """Wilson's interval with continuity correction (Newcombe's fourth method), as in the paper's Table 4."""
    if n == 0:
        return Proportion(0, 0, math.nan, math.nan, math.nan)
    return Proportion(k, n, k / n, *wilson_ends(k, n))


def wilson_ends(k: float, n: float) -> tuple[float, float]:
    def lower_end(k: float) -> float:
        if k <= 0.5:
            return 0.0
        spread = _Z * math.sqrt(_Z**2 - 2 - 1 / n + 4 * k * (n - k + 1) / n)
        return (2 * k + _Z**2 - 1 - spread) / (2 * (n + _Z**2))

    return lower_end(k), 1 - lower_end(n - k)


@dataclass(frozen=True, slots=True)
class Transitions:
    mu: Proportion
    """An attack begins on a day at risk."""
    deltas: tuple[Proportion, ...]
    """`deltas[i - 1]` is delta_i: an attack of `i` days goes on."""
    delta_omni: Proportion
    """An attack goes on, whatever its age. Attacks of unknown age count here alone."""

    def by_name(self) -> dict[str, Proportion]:
        deltas = {f"delta_{age}": delta for age, delta in enumerate(self.deltas, 1)}
        return {"mu": self.mu, **deltas, "delta_omni": self.delta_omni}


def transitions(courses: Sequence[Course]) -> Transitions:
    """The transition probabilities of one diary, or of several pooled."""
    states = np.concatenate([course.states for course in courses])
    attack = np.concatenate([course.attack == 1 for course in courses])
    at_risk = np.concatenate([course.at_risk for course in courses])
    in_attack = np.concatenate([course.in_attack for course in courses])
    counted = at_risk | (in_attack & (states > 0))
    n = np.bincount(states[counted], minlength=1)
    k = np.bincount(states[counted & attack], minlength=len(n))
    mu, *deltas = map(wilson, k.tolist(), n.tolist())
    omni = wilson(int(np.count_nonzero(in_attack & attack)), int(np.count_nonzero(in_attack)))
    return Transitions(mu, tuple(deltas), omni)


@dataclass(frozen=True, slots=True)
class Coefficient:
    """A term of the logistic regression in log odds, with Wald's 95% interval and p-value."""

    estimate: float
    standard_error: float
    low: float
    high: float
    p: float


def log_odds(rate: Proportion) -> tuple[float, float]:
    """With its variance. NaN if the days all went one way."""
    yes, no = rate.n * rate.estimate, rate.n * (1 - rate.estimate)
    if 0 < rate.k < rate.n and yes * no:
        return math.log(yes / no), 1 / yes + 1 / no
    return math.nan, math.nan


def two_sided(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def wald(estimate: float, variance: float) -> Coefficient:
    error = math.sqrt(variance)
    return Coefficient(
        estimate, error, estimate - _Z * error, estimate + _Z * error, two_sided(estimate / error)
    )


def regression(rates: Transitions) -> dict[str, Coefficient]:
    """The paper's pooled regression of a migraine day on "after exactly i migraine days", against days at risk.

    It has a term for each state, so its maximum is in closed form.
    """
    base, base_variance = log_odds(rates.mu)
    terms = {"intercept": wald(base, base_variance)}
    for age, (value, variance) in enumerate(map(log_odds, rates.deltas), 1):
        terms[f"after_{age}"] = wald(value - base, variance + base_variance)
    return terms


@dataclass(frozen=True, slots=True)
class Trend:
    """The line through delta_i against i. What the data cannot tell is NaN."""

    intercept: float
    slope: float
    standard_error: float
    p: float


def trend(deltas: Sequence[Proportion]) -> Trend:
    """The paper's pooled trend: least squares weighted by each delta's `n`, and a t-test."""
    points = [(age, delta.estimate, delta.n) for age, delta in enumerate(deltas, 1) if delta.n]
    if len(points) < 2:
        return Trend(math.nan, math.nan, math.nan, math.nan)
    age, rate, weight = np.array(points).T
    mean_age, mean_rate = np.average(age, weights=weight), np.average(rate, weights=weight)
    age, rate = age - mean_age, rate - mean_rate
    slope = float(weight @ (age * rate) / (weight @ age**2))
    freedom, residual = len(points) - 2, weight @ (rate - slope * age) ** 2
    error = p = math.nan
    # Points exactly on a line, as a short diary can give, leave nothing to estimate the scatter from.
    if freedom and residual > 1e-20:
        error = math.sqrt(residual / freedom / (weight @ age**2))
        p = float(2 * stdtr(freedom, -abs(slope) / error))
    return Trend(float(mean_rate - slope * mean_age), slope, error, p)


@dataclass(frozen=True, slots=True)
class Interval:
    low: float
    high: float


def central_95(values: Floats) -> Interval:
    """The 2.5th and 97.5th percentiles of the values that are not NaN."""
    values = values[~np.isnan(values)]
    return Interval(*np.percentile(values, [2.5, 97.5]).tolist()) if len(values) else Interval(np.nan, np.nan)


def resampled_sums(counts: Floats, resamples: int, rng: np.random.Generator) -> Floats:
    """[resample, count]: the sums of `counts`, by [person, count], over people drawn with replacement."""
    columns, people = counts.T.copy(), len(counts)
    batch, sums = max(1, 2**16 // people), []
    for first in range(0, resamples, batch):
        drawn = rng.integers(people, size=(min(batch, resamples - first), people))
        sums.append(columns.take(drawn, axis=1).sum(axis=2))
    return np.hstack(sums).T
