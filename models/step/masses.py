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
    shape_points: int = 5,
    bin_points: int = 12,
) -> Array:
    """Mass of (level - 0.5, level + 0.5] under a Gamma of unknown shape and rate; level 1's bin starts at 0.

    The priors are Gamma(shape_a, shape_b) and Gamma(rate_a, b), with b included in `sum_x`. The rate
    integrates out in closed form. The density at x is then the evidence for the sums with x added over the
    evidence without, and each is a Gauss-Hermite sum over log shape, centred on its own mode. A fixed grid
    would grow coarse as the posterior narrows.
    """
    xp = namespace(level)
    points, weights = _legendre(bin_points)
    # Integrating over the cube root of x smooths the pole that a shape below 1 has at zero.
    top = (level + 0.5) ** (1 / 3)
    width = top - xp.where(level > 1, level - 0.5, 0.0) ** (1 / 3)
    # One extra point adds nothing to the sums: it is the denominator.
    root = top - width * xp.asarray(np.concatenate([points, [[[0.0]]]]))
    added = xp.asarray(np.concatenate([np.ones_like(points), [[[0.0]]]]))
    jacobian = root * root
    x = jacobian * root
    count, sum_x, sum_log = count + added, sum_x + added * x, sum_log + added * xp.log(x)

    log_sum = xp.log(sum_x)
    slope = count * log_sum + (shape_b - sum_log)
    # The rate's prior bears on the shape only once there is an answer.
    mode, alpha = shape_mode(count, slope, shape_a + rate_a * xp.minimum(count, 1.0) if rate_a else shape_a)
    step = alpha**-0.5

    nodes, log_weights = _hermite(shape_points)
    log_shape = xp.log(mode) + step * xp.asarray(nodes)
    shape = xp.exp(log_shape)
    pooled = count * shape + rate_a if rate_a else count * shape
    of_shape, of_pooled = split(log_gamma(xp.concat([shape, pooled])), 2)
    log_evidence = (
        of_pooled
        - count * (of_shape + LOG_GAMMA_OFFSET)
        + shape_a * log_shape
        - shape * slope
        - (sum_log + rate_a * log_sum if rate_a else sum_log)
        + xp.asarray(log_weights)
    )
    evidence = xp.sum(xp.exp(log_evidence - peak(log_evidence, (0, 1))), axis=0) * step
    mass = total(evidence * jacobian * xp.asarray(np.concatenate([3 * weights, [[[0.0]]]])))
    return mass * width / evidence[bin_points:, ...]
