"""Each comparison's odds of each disease.

A disease is only coded at a visit, so a group with more visits seems to have more of every disease. But diseases
also cause visits, and at equally many visits that same group seems to have less of those. The two errors are
opposite, so each disease is compared both ways, and the weaker result stands. An extract allows only
the comparison at any visits, which more visits alone could explain.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import polars as pl
from scipy.stats import false_discovery_control

from ..diary import Integers
from .association import OddsRatio, crude_odds_ratio, mantel_haenszel, tabulate, weaker_odds_ratio
from .groups import GroupComparison, Groups
from .study import MatchedCohort
from .visits import visit_classes

AGE_BAND = 5
_ESTIMATES = ["odds_ratio", "low", "high", "p"]
_ESTIMATES += [f"matched_{name}" for name in _ESTIMATES]
_BOTH_WAYS = ["equal_visits_odds_ratio", "any_visits_odds_ratio"]


def _matched(
    cohort: MatchedCohort, groups: Groups, comparison: GroupComparison
) -> Callable[[str, int], tuple[OddsRatio, list[float]]]:
    """From a period and a disease's place: the matched odds ratio, and the values of `_BOTH_WAYS`."""
    among = np.flatnonzero(groups.members[comparison.group] | groups.members[comparison.reference])
    people, in_group = cohort.people[among], groups.members[comparison.group][among]

    def numbered(*keys: str | pl.Expr | pl.Series) -> Integers:
        return people.select(pl.struct(keys).rank("dense").cast(pl.Int64)).to_series().to_numpy()

    # Controls who were drawn for their visits are not people at any visits, so the whole pool stands in.
    pool = cohort.pool if comparison.matched else None
    if pool:
        alike = pool.strata[among]
    else:
        alike = people["set"].cast(pl.Int64).to_numpy() if comparison.matched else numbered("sex", "age")
    # No pool has an exact match in visits for every case, so the sets alone would leave some bias.
    bands = numbered("sex", pl.col("age") // AGE_BAND)

    def compare(period: str, place: int) -> tuple[OddsRatio, list[float]]:
        at_any = tabulate(cohort.outcomes[period][among, place], in_group, alike)
        if not (cohort.counted or cohort.extract):
            return mantel_haenszel(at_any)[0], [np.nan, np.nan]
        if pool:
            ill, strata = pool.affected[period][place], at_any.shape[1]
            at_any[2:] = ill[:strata], (pool.people - ill)[:strata]
        at_equal = np.zeros((4, 0), np.intp)
        if counted := cohort.counted.get(period):
            classes = visit_classes(counted.visits[place, among])
            at_equal = tabulate(counted.affected[place, among], in_group, classes * (bands.max() + 1) + bands)
        return weaker_odds_ratio(at_equal, at_any)

    return compare


def odds_ratio_table(cohort: MatchedCohort, groups: Groups, fdr: float) -> pl.DataFrame:
    counted = {}
    for period, outcomes in cohort.outcomes.items():
        # A disease less one that it includes is a count too, of the people with only its other codes.
        hide = defaultdict(set)
        for inner, outer in cohort.nested:
            hide[inner] |= groups.count(outcomes[:, outer] & ~outcomes[:, inner])[1]
        for place in range(outcomes.shape[1]):
            counted[period, place] = groups.count(np.ascontiguousarray(outcomes[:, place]), hide=hide[place])
    rows = []
    for comparison in groups.comparisons:
        pair = (comparison.group, comparison.reference)
        compare = _matched(cohort, groups, comparison)
        for (period, place), (counts, hidden) in counted.items():
            disease = cohort.study.diseases[place]
            shown = [
                n for name in pair for n in (None if name in hidden else counts[name], groups.size(name))
            ]
            crude = crude_odds_ratio(*groups.cells(comparison, counts))
            matched, both = compare(period, place)
            named = comparison.name, period, disease.category, disease.name
            rows.append((*named, *shown, *crude, *matched, *both))
    schema = (
        dict.fromkeys(["comparison", "period", "category", "disease"], pl.String)
        | dict.fromkeys(["group_affected", "group_size", "reference_affected", "reference_size"], pl.Int64)
        | dict.fromkeys(_ESTIMATES + _BOTH_WAYS, pl.Float64)
    )
    table = pl.DataFrame(rows, schema, orient="row")

    # An estimate or a p-value would give a hidden count away.
    suppressed = pl.col("group_affected").is_null() | pl.col("reference_affected").is_null()
    # One family for the whole run. A hidden row was a look at the data too, but counts as p = 1: other
    # rows' q would otherwise repeat its p-value.
    q = table.select(pl.when(suppressed).then(1.0).otherwise("matched_p")).to_series().to_numpy(writable=True)
    q[~np.isnan(q)] = false_discovery_control(q[~np.isnan(q)])
    return (
        table.with_columns(q=q)
        .with_columns(pl.when(~suppressed).then(pl.col(*_ESTIMATES, *_BOTH_WAYS, "q").fill_nan(None)))
        .with_columns(
            discovery=pl.when(~suppressed).then((pl.col("q") < fdr).fill_null(False)), suppressed=suppressed
        )
        .select(pl.exclude(_BOTH_WAYS), *_BOTH_WAYS)
    )
