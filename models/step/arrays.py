"""Building blocks that NumPy and ndonnx can both run."""

from collections.abc import Iterator
from typing import Any

import numpy as np

Array = Any
"""A NumPy or an ndonnx array of float64."""

# `discounted` scales by exp(rate x days), which must stay finite at the fastest rate in use, log 3.
MAX_DAYS = 512


def namespace(array: Array) -> Any:
    return array.__array_namespace__()


def forgetting_rate(half_life: float) -> float:
    return float(np.log(2) / half_life)


def discounted(carry: Array, increments: Array, log_growth: Array) -> Array:
    """Sums that forget: `carry`, and then the sum after each day. `log_growth` is rate x (0, 1, .. days)."""
    xp = namespace(carry)
    growth = xp.exp(log_growth)
    return xp.cumulative_sum(xp.concat([carry, increments], axis=-1) * growth, axis=-1) / growth


def rows(array: Array, count: int) -> Iterator[Array]:
    """The first `count` rows, each keeping its leading axis."""
    return (array[i : i + 1, ...] for i in range(count))


def number(condition: Array) -> Array:
    xp = namespace(condition)
    return xp.astype(condition, xp.float64)


def total(array: Array) -> Array:
    return namespace(array).sum(array, axis=0, keepdims=True)


def clip(array: Array, low: float, high: float) -> Array:
    return namespace(array).clip(array, low, high)


def sigmoid(log_odds: Array) -> Array:
    return 1 / (1 + namespace(log_odds).exp(-log_odds))


def log_gamma(z: Array) -> Array:
    """log Gamma(z) + 1 - log(2 pi)/2 to within 2e-4, for z > 0. ONNX has no such operator.

    Stirling's series as a continued fraction, taken at z + 1. The constant cancels wherever this is used.
    """
    xp = namespace(z)
    w = z + 1
    return (z + 0.5) * xp.log(w) - z - xp.log(z) + (1 / 12) / (w + (1 / 30) / (w + (53 / 210) / w))


LOG_GAMMA_OFFSET = float(np.log(2 * np.pi) / 2 - 1)
"""What to add to `log_gamma` for the true value."""
