"""The hurdle-Gamma's bin masses by brute force, with SciPy's special functions."""

import numpy as np
from scipy.special import betainc, gammaln


def gamma_masses(level, count, sum_x, sum_log, shape_a, shape_b, rate_a=0, points=1500):
    """As `models.step.masses.gamma_mass`, for flat arrays, on a fine fixed grid of shapes."""
    shape = np.geomspace(1e-3, 3e3, points)[:, None]
    pooled = rate_a + count * shape
    log_posterior = (
        shape_a * np.log(shape)
        - shape_b * shape
        + shape * sum_log
        - count * gammaln(shape)
        + gammaln(pooled)
        - pooled * np.log(sum_x)
    )
    weights = np.exp(log_posterior - log_posterior.max(axis=0))
    # Given the shape, sum_x / (x + sum_x) is Beta(pooled, shape).
    low, high = np.where(level > 1, level - 0.5, 0), level + 0.5
    upper = betainc(pooled, shape, sum_x / (sum_x + low)) - betainc(pooled, shape, sum_x / (sum_x + high))
    return (weights * upper).sum(axis=0) / weights.sum(axis=0)
