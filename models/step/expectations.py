"""What a person expects of each variable, and how surprising a day's answers are.

A variable's predictive distribution is the person's own discounted counts of each level, shrunk towards a
parametric one: hurdle-Gamma, rounded Student-t (a Normal of unknown spread), or a fixed table. The counts
learn rounding habits. For a binary variable the result is exactly Beta-Bernoulli.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array, clip, discounted, forgetting_rate, namespace, number, rows, total
from .masses import gamma_mass, student_mass

HALF_LIFE = 60
MAX_BITS = 40

# The levels that are counted: small ones, and the round numbers that people favour.
LEVELS = np.array([*range(25), *range(25, 101, 5)], float)
# Counts would starve the other levels, so each answer outside them adds this many days to the parametric side.
UNCOUNTED_WEIGHT = 30

# Rows of the sums. One row for each of LEVELS follows them.
SUMS = ("count", "sum", "sum_squares", "positives", "sum_log")
SUM_ROWS = len(SUMS) + len(LEVELS)

# Rows of the priors that are pseudo-observations, each with the sum that it is added to.
PSEUDO = {
    "mean_count": "count",
    "mean_sum": "sum",
    "sum_squares": "sum_squares",
    "dof": "count",
    "hurdle_count": "count",
    "hurdle_positives": "positives",
    "gamma_count": "positives",
    "gamma_sum": "sum",
    "gamma_sum_log": "sum_log",
    "shape_a": None,
    "shape_b": None,
}
CONSTANTS = (
    "resolution",
    "is_hurdle",
    "is_rounded",
    "table_base",
    "table_slope",
    "habit",
    "trigger_log_odds",
)
PRIOR_ROWS = (*PSEUDO, *CONSTANTS)
_POOL = np.array([[name == source for name in SUMS] for source in PSEUDO.values()], float)
_GAMMA_ROWS = list(PSEUDO).index("gamma_count")


class Surprisal(NamedTuple):
    """Each array is [1, variable, day] unless it says otherwise."""

    sums: Array
    """[SUM_ROWS, variable, day], after each day."""
    usual_bits: Array
    """[2, variable, day]: the weight and the weighted sum of past bits, after each day."""
    bits: Array
    """NaN where there was no answer."""
    excess: Array
    """Bits above the person's usual for that variable; 0 where there was no answer."""
    deviation: Array
    """Signed distance from the expected value, in standard deviations; 0 where there was no answer."""
    expected: Array
    """The predictive mean, in levels."""
    sd: Array
    total: Array
    """[1, day]: the sum of `excess` over the root of the number of answers, so that number doesn't matter."""


def to_levels(values: Array, resolution: Array, is_hurdle: Array) -> Array:
    """Level x owns (x - 0.5, x + 0.5]. Past a hurdle, the smallest level is 1."""
    xp = namespace(values)
    level = xp.round(values / resolution - 1e-4)
    return xp.where(values * is_hurdle > 0, xp.maximum(level, 1.0), level)


def pooled(sums: Array, priors: Array) -> Array:
    """Rows as in PSEUDO: the person's sums with the prior's pseudo-observations added."""
    xp = namespace(sums)
    index = xp.asarray(_POOL.argmax(axis=1))
    used = xp.asarray(_POOL.sum(axis=1)[:, None, None])
    return xp.take(sums, index, axis=0) * used + priors[: len(PSEUDO), ...]


def surprisal(
    sums: Array, usual_bits: Array, priors: Array, values: Array, elapsed: Array, **quadrature: int
) -> Surprisal:
    """Score `values` [1, variable, day], each day against the days before it. `elapsed` is 0, 1, .. days."""
    xp = namespace(values)
    resolution, is_hurdle, is_rounded, table_base, table_slope, habit = rows(priors[len(PSEUDO) :, ...], 6)
    missing = xp.isnan(values)
    answered = number(~missing)
    level = to_levels(xp.where(missing, 0.0, values), resolution, is_hurdle)
    at_least_one = xp.maximum(level, 1.0)
    positive = level > 0
    is_level = number(xp.where(missing, -1.0, level) == xp.asarray(LEVELS[:, None, None]))
    log_growth = elapsed * forgetting_rate(HALF_LIFE)
    increments = [answered, level, level * level, number(positive), xp.log(at_least_one), is_level]
    running = discounted(sums, xp.concat(increments), log_growth)
    before = running[..., :-1]

    posterior = pooled(before, priors)
    count, sum_x, sum_squares, dof, hurdle_count, hurdle_positives = rows(posterior, 6)
    expected = sum_x / count
    spread = (sum_squares - sum_x * expected) * (1 + 1 / count)
    residual = level - expected

    # The Gamma is most of the work, so only the hurdle variables go through it. Stress, the first, is one.
    hurdles = xp.reshape(is_hurdle, (-1,))
    chosen = xp.take(xp.concat([at_least_one, posterior[_GAMMA_ROWS:, ...]]), xp.nonzero(hurdles)[0], axis=1)
    place = xp.astype(xp.cumulative_sum(hurdles), xp.int64) - 1
    magnitude = xp.take(gamma_mass(*rows(chosen, 6), **quadrature), place, axis=1)
    crossing = hurdle_positives / hurdle_count
    parametric = (
        is_hurdle * xp.where(positive, crossing * magnitude, 1 - crossing)
        + is_rounded * student_mass(residual, spread, dof)
        + (table_base + table_slope * level)
    )

    counts, seen = before[len(SUMS) :, ...], before[:1, ...]
    counted = total(counts)
    weight = habit + (seen - counted) * UNCOUNTED_WEIGHT
    mass = (total(counts * is_level) + weight * parametric) / (counted + weight)
    bits = xp.log(clip(mass, 2.0**-MAX_BITS, 1.0)) * float(-1 / np.log(2))

    # The first answers are surprising only because nothing is known yet, so they count for less.
    maturity = answered * seen / (seen + 5)
    usual = discounted(usual_bits, xp.concat([maturity, maturity * bits]), log_growth)
    usual_weight, usual_sum = rows(usual[..., :-1], 2)
    excess = maturity * clip((bits * usual_weight - usual_sum) / (usual_weight + 0.5), -6.0, 6.0)
    sd = xp.sqrt(spread / dof)
    return Surprisal(
        running[..., 1:],
        usual[..., 1:],
        xp.where(missing, values, bits),
        excess,
        answered * standardised(residual, sd),
        expected,
        sd,
        xp.sum(excess, axis=1) / xp.sqrt(xp.maximum(xp.sum(answered, axis=1), 1.0)),
    )


def standardised(residual: Array, sd: Array) -> Array:
    """Capped, so that one wild answer cannot swing a forecast."""
    return clip(residual / sd, -3.0, 3.0)
