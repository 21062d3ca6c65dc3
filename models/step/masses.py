"""Predictive probability of a reported level, with the distribution's parameters integrated out."""

from functools import cache

import numpy as np

from .arrays import LOG_GAMMA_OFFSET, Array, log_gamma, namespace, peak, split, total


@cache
def _legendre(count: int) -> tuple[Array, Array]:
    """Points and weights on (0, 1), along the first of three axes."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points[:, None, None] + 1) / 2, weights[:, None, None] / 2


@cache
def _hermite(count: int) -> tuple[Array, Array]:
    """Points and log weights for integrating a near-Normal function, along the first of four axes."""
    points, weights = np.polynomial.hermite_e.hermegauss(count)
    return points[:, None, None, None], (np.log(weights) + points**2 / 2)[:, None, None, None]


def student_mass(residual: Array, variance: Array) -> Array:
    """Mass of the unit bin around `residual` under a Student-t with four degrees of freedom.

    Real sleep has far more odd nights than a Normal allows, and this t has a closed distribution function.
    """
    xp = namespace(residual)
    edges = residual + xp.asarray(np.array([-0.5, 0.5])[:, None, None])
    w = edges / xp.sqrt(edges * edges + (variance + variance))
    low, high = split(w * (0.75 - 0.25 * w * w), 2)
    return high - low


def shape_mode(count: Array, slope: Array, exponent: Array) -> tuple[Array, Array]:
    """The posterior mode of a Gamma's shape on the log scale, and about its precision there.

    By Stirling's formula the posterior is nearly Gamma(alpha, beta). Keeping the remainder as
    1/(12 shape + 2) makes the mode the root of a quadratic.
    """
    xp = namespace(count)
    beta = slope - count * xp.log(count)
    alpha = count * 0.5 + (exponent - 0.5)
    half = alpha * 0.5 - beta * (1 / 12)
    return (half + xp.sqrt(half * half + beta * (count + alpha + alpha) * (1 / 12))) / beta, alpha


def gamma_mass(
    level: Array,
    count: Array,
    sum_x: Array,
    sum_log: Array,
    shape_a: Array,
    shape_b: Array,
    *,
    rate_a: float = 0,
    shape_points: int = 6,
    bin_points: int = 12,
) -> Array:
    """Mass of (level - 0.5, level + 0.5] under a Gamma of unknown shape and rate; level 1's bin starts at 0.

    The priors are Gamma(shape_a, shape_b) and Gamma(rate_a, b), with b included in `sum_x`. The rate
    integrates out in closed form. The mass is then the evidence for the sums with an x of the bin added, over
    the evidence without. Each is a Gauss-Hermite sum over log shape, centred on its own mode: a fixed grid
    would grow coarse as the posterior narrows.
    """
    xp = namespace(level)
    # Row 0 is without the new answer and row 1 with it, taken for now at the bin's middle.
    counts = count + xp.asarray(np.array([0.0, 1])[:, None, None])
    sums = xp.concat([sum_x, sum_x + level])
    log_sums = xp.log(sums)
    log_level = xp.log(level)
    slopes = counts * log_sums + (shape_b - xp.concat([sum_log, sum_log + log_level]))
    # The rate's prior bears on the shape only once there is an answer.
    mode, alpha = shape_mode(
        counts, slopes, shape_a + rate_a * xp.minimum(counts, 1.0) if rate_a else shape_a
    )
    step = alpha**-0.5

    nodes, log_weights = _hermite(shape_points)
    log_shape = xp.log(mode) + step * xp.asarray(nodes)
    shape = xp.exp(log_shape)
    pooled = counts * shape + rate_a if rate_a else counts * shape
    of_shape, of_pooled = split(log_gamma(xp.concat([shape, pooled])), 2)
    log_evidence = (
        of_pooled - counts * of_shape + shape_a * log_shape - shape * slopes + xp.asarray(log_weights)
    )
    if rate_a:
        log_evidence = log_evidence - rate_a * log_sums
    without, with_middle = split(xp.exp(log_evidence - peak(log_evidence, (0, 1))) * step, 2, axis=1)

    # Across the bin, the integrand changes by a power of x and a power of the sum. Integrating over the cube
    # root of x smooths the pole that a shape below 1 has at zero.
    points, weights = _legendre(bin_points)
    top = (level + 0.5) ** (1 / 3)
    width = top - xp.where(level > 1, level - 0.5, 0.0) ** (1 / 3)
    root = top - width * xp.asarray(points)
    x = root * root * root
    log_growth = xp.log(sum_x + x) - log_sums[1:, ...]
    change = xp.exp(shape[:, 1:, ...] * (xp.log(x) - log_level - (count + 1) * log_growth))
    density = xp.sum(change * with_middle, axis=0)
    if rate_a:
        density = density * xp.exp(-rate_a * log_growth)
    # dx / x is 3 d(root) / root. One more observation also leaves one more of `log_gamma`'s offset.
    mass = total(density / root * xp.asarray(weights * (3 / np.exp(LOG_GAMMA_OFFSET))))
    return mass * width / xp.sum(without, axis=0)
