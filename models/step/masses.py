"""Predictive probability of a reported level, with the distribution's parameters integrated out."""

from functools import cache

import numpy as np

from .arrays import LOG_GAMMA_OFFSET, Array, log_gamma, namespace, total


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


def student_mass(residual: Array, spread: Array, dof: Array) -> Array:
    """Mass of the unit bin around `residual` under a Student-t whose squared scale is `spread / dof`."""
    xp = namespace(residual)
    points, weights = _legendre(6)
    distance = residual + xp.asarray(points - 0.5)
    kernel = xp.exp(xp.log(1 + distance * distance / spread) * (dof * -0.5 - 0.5))
    # Gamma((dof + 1)/2) / Gamma(dof/2), squared and doubled; within 0.1% from 4 degrees of freedom.
    gamma_ratio = dof - 0.5 + 0.125 / dof
    return total(kernel * xp.asarray(weights / np.sqrt(2 * np.pi))) * xp.sqrt(gamma_ratio / spread)


def gamma_mass(
    level: Array,
    count: Array,
    sum_x: Array,
    sum_log: Array,
    shape_a: Array,
    shape_b: Array,
    *,
    rate_a: float = 0,
    shape_points: int = 4,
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

    # By Stirling's formula the shape's posterior is nearly Gamma(alpha, beta). Keeping the remainder as
    # 1/(12 shape + 2) makes the mode the root of a quadratic.
    log_sum = xp.log(sum_x)
    slope = count * log_sum + (shape_b - sum_log)
    beta = slope - count * xp.log(count)
    alpha = count * 0.5 + (shape_a + (rate_a - 0.5))
    half = alpha * 0.5 - beta * (1 / 12)
    mode = (half + xp.sqrt(half * half + beta * (count + alpha + alpha) * (1 / 12))) / beta
    step = alpha**-0.5

    nodes, log_weights = _hermite(shape_points)
    log_shape = xp.log(mode) + step * xp.asarray(nodes)
    shape = xp.exp(log_shape)
    pooled = count * shape + rate_a if rate_a else count * shape
    both = log_gamma(xp.concat([shape, pooled]))
    log_evidence = (
        both[shape_points:, ...]
        - count * (both[:shape_points, ...] + LOG_GAMMA_OFFSET)
        + shape_a * log_shape
        - shape * slope
        - (sum_log + rate_a * log_sum if rate_a else sum_log)
        + xp.asarray(log_weights)
    )
    evidence = xp.sum(xp.exp(log_evidence - xp.max(log_evidence, axis=(0, 1))), axis=0) * step
    mass = total(evidence * jacobian * xp.asarray(np.concatenate([3 * weights, [[[0.0]]]])))
    return mass * width / evidence[bin_points:, ...]
