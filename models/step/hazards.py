"""The attack state, Beta posteriors for onset and continuation, and the calendar of recent days."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .arrays import Array, clip, combine, log_gamma, namespace, number, softmax, split
from .timeline import Consecutive, daily_growth

Mixture = tuple[tuple[float, ...], ...]

HALF_LIFE = 730
RECENT_HALF_LIVES = (3, 10, 30)

# A day's sign is +1 (attack), -1 (clear) or 0 (unknown). These values of today + 4 x yesterday are an attack
# after a clear day, after an attack day and after an unknown day, and then a clear day after each.
TRANSITIONS = np.array([-3.0, 5, 1, -5, 3, -1])
_ATTACKS_AND_DAYS = np.array([[1.0, 1, 1, 0, 0, 0], [1, 1, 1, 1, 1, 1]])
_USUAL = np.array([[0.0, 0, 1, 0, 0, 0], [1, 1, 0, 1, 1, 0], [1, 1, 1, 1, 1, 1]])

# A sum that loses two thirds a day is ruled by its latest event, so its logarithm says when that was.
_CLOCK = 3.0
# The sums: transitions, recent attack days, recent known days, and the clock of entries.
_GROWTH = np.array([*map(daily_growth, [HALF_LIFE] * len(TRANSITIONS) + [*RECENT_HALF_LIVES] * 2), _CLOCK])
_INCREMENTS = np.concatenate([np.eye(len(TRANSITIONS)), np.repeat(_ATTACKS_AND_DAYS, 3, axis=0)])
SUM_ROWS = len(_GROWTH)

SILENT_DAYS = 3
"""After this many days without an entry, the forecast is the person's usual rate."""


class Hazards(NamedTuple):
    """Each array is [1, day], and speaks of the end of that day, unless it says otherwise."""

    sums: Array
    """[SUM_ROWS, day]."""
    yesterday: Array
    """The sign of the day before."""
    attack: Array
    """The probability that the day was an attack day: 0 or 1 where it is known."""
    log_odds: Array
    """[2, day]: of an attack tomorrow by the personal Markov chain, and of an attack on a usual day."""
    variance: Array
    """Of the first log odds."""
    usual_rate: Array
    history: list[Array]
    """Six rows in all: today, yesterday, a first clear day and three recent spans, against the usual rate."""
    speaking: Array
    """0 after SILENT_DAYS without an entry, else 1."""


@lru_cache(maxsize=8)
def _mixture_matrices(mixture: Mixture, shares: tuple[float, ...]) -> tuple[np.ndarray, ...]:
    """Counts to a, b and a + b of each kind's three Betas; their log-gammas to log evidence; sums over kinds."""
    kinds = len(shares)
    spread = np.concatenate([np.eye(6), np.tile(np.eye(3), 2)])
    prior = (spread @ np.array(mixture).T).reshape(-1, 1)
    signs = np.kron(np.repeat([1.0, 1, -1], 3), np.eye(kinds))
    offset = np.log(shares)[:, None] - signs @ log_gamma(prior)
    return np.repeat(spread, kinds, axis=0), prior, signs, offset, np.kron(np.eye(2), np.ones(kinds))


def posterior(counts: Array, mixture: Mixture, shares: tuple[float, ...]) -> tuple[Array, Array]:
    """Mean and variance [2, day] of onset and continuation, given `counts` [6, day] of TRANSITIONS.

    The prior is a mixture of kinds of people, each with its Beta pseudo-counts. Days after an unknown day are
    no transitions, but they do tell which kind a person is.
    """
    xp, kinds = namespace(counts), len(shares)
    spread, prior, signs, offset, over_kinds = _mixture_matrices(mixture, shares)
    parameters = combine(counts, spread, prior)
    weights = softmax(combine(log_gamma(parameters), signs, offset))
    a, _, both, _ = split(parameters, [2 * kinds, 4 * kinds, 2 * kinds, kinds])
    first = xp.concat([weights, weights]) * a / both
    mean = combine(first, over_kinds)
    return mean, combine(first * (a + 1) / (both + 1), over_kinds) - mean * mean


def hazards(
    time: Consecutive,
    sums: Array,
    last_sign: Array,
    last_yesterday: Array,
    sign: Array,
    scored: Array,
    logged: Array,
    elapsed: Array,
    mixture: Mixture,
    shares: tuple[float, ...],
) -> Hazards:
    xp = namespace(sign)
    yesterday = time.delayed(last_sign, sign)
    transition = number(scored * (sign + 4 * yesterday) == xp.asarray(TRANSITIONS[:, None]))
    increments = xp.concat([combine(transition, _INCREMENTS), logged])
    _, after = time.discounted(sums, increments, xp.asarray(_GROWTH[:, None]) ** elapsed)
    counts, recent_attacks, recent_days, entry_clock = split(after, [6, 3, 3, 1])

    mean, variance = posterior(counts, mixture, shares)
    onset, continuation = split(mean, 2)
    persistence = continuation - onset
    # Days in a row speak through the chain's stationary rate, so that the two never contradict each other. Days
    # after an unknown one speak for themselves. The chain's prior adds ten days.
    lone_attacks, chained, days = split(combine(counts, _USUAL, np.array([[0.0], [10], [10]])), 3)
    usual = (lone_attacks + chained * onset / (1 - persistence)) / days

    # Walk the chain over the last three days. Across an unknown day it relaxes towards the usual rate.
    last_three = xp.concat([sign, yesterday, time.delayed(last_yesterday, yesterday)])
    known, attacked = xp.abs(last_three), xp.maximum(last_three, 0.0)
    lift, lift_1, lift_2 = split(known * (onset - usual) + persistence * attacked, 3)
    unknown, unknown_1, _ = split(1 - known, 3)
    lift_today = unknown * (lift_1 + unknown_1 * persistence * lift_2)
    rates = clip(xp.concat([usual + lift + persistence * lift_today, usual]), 1e-3, 1 - 1e-3)
    above_usual, above_usual_1, _ = split(attacked - known * usual, 3)
    attack = clip(usual + above_usual + lift_today, 0.0, 1.0)

    # The delta method. Where today is unknown both hazards count, as they do for the usual rate.
    slope = mean - mean * mean
    of_onset, of_continuation = split(variance / (slope * slope), 2)
    mixed = of_onset + attack * (of_continuation - of_onset)
    recent = (recent_attacks - usual * recent_days) / (recent_days + 2)
    return Hazards(
        after,
        yesterday,
        attack,
        xp.log(rates / (1 - rates)),
        mixed + unknown * of_continuation * (continuation * continuation),
        usual,
        [above_usual, above_usual_1, number(sign - yesterday == -2), recent],
        number(entry_clock > 2 * _CLOCK**-SILENT_DAYS),
    )


def menstrual_window(
    time: Consecutive, bleeding: Array, starts: Array, cycles: Array, menstruation: Array, elapsed: Array
) -> tuple[Array, Array, Array, Array]:
    """The two clocks, the count and total length of cycles, and how likely tomorrow is in days -2 to +3."""
    xp = namespace(cycles)
    clock = _CLOCK**elapsed
    bled_before, bleeding = time.discounted(bleeding, menstruation, clock)
    # A period starts on a day of bleeding that follows ten without.
    start = xp.where(bled_before < 2 * _CLOCK**-11, menstruation, 0.0)
    started_before, starts = time.discounted(starts, start, clock)
    length = xp.round(xp.log(xp.maximum(started_before, _CLOCK**-70)) * float(-1 / np.log(_CLOCK)))
    # A cycle over 45 days more likely holds a period that was not logged.
    counted = xp.where(length < 46, start, 0.0)
    _, cycles = time.discounted(
        cycles, xp.concat([counted, counted * length]), daily_growth(HALF_LIFE) ** elapsed
    )
    # One cycle of 28 days is assumed, less a day because the question is about tomorrow.
    count, days = split(combine(cycles, np.array([[1.0, 0], [-1, 1]]), np.array([[1.0], [27]])), 2)
    # Tomorrow is in the window if it is day 2 or 3 of this period, or if the next starts within three days.
    early = length + 1 - days / count
    window = xp.where(starts > 2 / _CLOCK**2, 1.0, xp.exp(early * early * (-1 / 12)) * 0.6)
    return bleeding, starts, cycles, window
