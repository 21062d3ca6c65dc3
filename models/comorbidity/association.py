"""Odds ratios, crude and stratified, and the tests that go with them."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri
from scipy.stats import fisher_exact

from ..diary import Bools, Integers

Z = float(ndtri(0.975))


class OddsRatio(NamedTuple):
    """With its 95% interval and two-sided p-value. NaN where the counts allow no estimate or test."""

    estimate: float
    low: float
    high: float
    p: float


def crude_odds_ratio(a: int, b: int, c: int, d: int) -> OddsRatio:
    """Of a group with `a` affected and `b` not, against a reference with `c` and `d`. Woolf's interval."""
    p = compare_shares(a, b, c, d)
    if min(a, b, c, d) == 0:
        return OddsRatio(np.nan, np.nan, np.nan, p)
    return _with_interval(a / b * d / c, 1 / a + 1 / b + 1 / c + 1 / d, p)


def compare_shares(a: int, b: int, c: int, d: int) -> float:
    """Pearson's chi-square, or Fisher's exact test where a cell expects fewer than five."""
    table = np.array([[a, b], [c, d]])
    if not (table.sum(axis=0).all() and table.sum(axis=1).all()):
        return np.nan
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    if expected.min() < 5:
        return float(np.asarray(fisher_exact(table))[1])
    return float(chdtrc(1, ((table - expected) ** 2 / expected).sum()))


def matched_odds_ratio(affected: Bools, in_group: Bools, strata: Integers) -> OddsRatio:
    """`mantel_haenszel` over strata numbered from 0, such as matched sets."""
    return mantel_haenszel(tabulate(affected, in_group, strata))[0]


def tabulate(affected: Bools, in_group: Bools, strata: Integers) -> Integers:
    """[cell, stratum], with the cells of `crude_odds_ratio`."""
    cells = np.bincount(4 * strata + 2 * ~in_group + ~affected, minlength=4 * (strata.max(initial=0) + 1))
    return cells.reshape(-1, 4).T


def weaker_odds_ratio(first: Integers, second: Integers) -> tuple[OddsRatio, list[float]]:
    """What holds whichever of two stratifications is right, and each one's own estimate.

    The estimate is the one nearer to 1, the interval spans theirs, and p is the larger (an intersection-union
    test). If the first has too little to check the second, it cannot rule out 1.
    """
    (one, excess), (other, other_excess) = mantel_haenszel(first), mantel_haenszel(second)
    own = [one.estimate, other.estimate]
    if np.isnan(one.p) or (np.isnan(one.estimate) and not np.isnan(other.estimate)):
        one = OddsRatio(other.estimate, 1, 1, 1)
    nearer = min(other.estimate, one.estimate, key=lambda ratio: abs(np.log(ratio)))
    p = np.maximum(1 if excess * other_excess < 0 else one.p, other.p)
    low, high = np.minimum(one.low, other.low), np.maximum(one.high, other.high)
    return OddsRatio(*map(float, (nearer, low, high, p))), own


def mantel_haenszel(cells: Integers) -> tuple[OddsRatio, float]:
    """The common odds ratio of [cell, stratum], and how many more of the group are affected than expected.

    The interval is Robins, Breslow and Greenland's, which holds for many small strata as for a few large
    ones. The test is Cochran-Mantel-Haenszel with continuity correction.
    """
    a, b, c, d = cells[:, cells.sum(axis=0) > 1].astype(float)
    n = a + b + c + d
    r, s, agree = a * d / n, b * c / n, (a + d) / n
    variance = ((a + b) * (c + d) * (a + c) * (b + d) / (n**2 * (n - 1))).sum()
    excess = float(r.sum() - s.sum())
    p = float(chdtrc(1, max(abs(excess) - 0.5, 0) ** 2 / variance)) if variance else np.nan
    if not (r.any() and s.any()):
        return OddsRatio(np.nan, np.nan, np.nan, p), excess
    log_variance = (
        agree @ r / r.sum() ** 2
        + (agree @ s + (1 - agree) @ r) / (r.sum() * s.sum())
        + (1 - agree) @ s / s.sum() ** 2
    ) / 2
    return _with_interval(r.sum() / s.sum(), log_variance, p), excess


def _with_interval(estimate: float, log_variance: float, p: float) -> OddsRatio:
    factor = float(np.exp(Z * np.sqrt(log_variance)))
    return OddsRatio(float(estimate), float(estimate / factor), float(estimate * factor), p)
