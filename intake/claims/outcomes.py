"""Who had which disease in which period."""

import numpy as np
import polars as pl

from ...models.comorbidity.study import ControlPool, Study
from ...models.diary import Bools
from .design import Design
from .diagnoses import Diagnoses, condition_days
from .files import about


def find_diseases(
    sources: list[Diagnoses],
    windows: pl.DataFrame,
    design: Design,
    dated: bool,
    notes: list[str],
) -> dict[str, pl.DataFrame]:
    """For each period, its rows of `Diagnoses.outcomes`."""
    names, period, day = ["any time"], pl.lit(0), pl.col("date")
    if dated:
        names = [f"{design.months_before} months before", f"{design.months_after} months after"]
        inside = day.is_between("from", "until", closed="left")
        period = pl.when(inside).then((day >= pl.col("index_date")).cast(pl.Int32)).when(~inside).then(-1)
    left_out = condition_days(sources) if dated and not design.paper else None
    # A day is one visit in all files, but each file has cells of its own.
    found = pl.concat(
        source.outcomes(windows, period, left_out, notes).with_columns(
            pl.col("visit") if dated else pl.col("visit") * len(sources) + number
        )
        for number, source in enumerate(sources)
    )
    if undated := int(found.filter(pl.col("period").is_null())["len"].sum()):
        notes.append(f"{about(undated, 'diagnoses').capitalize()} have no date and were passed over.")
    return {name: found.filter(period=n) for n, name in enumerate(names)}


def count_diseases(
    found: dict[str, pl.DataFrame], cohort: pl.DataFrame, undrawn: pl.DataFrame, study: Study
) -> tuple[dict[str, Bools], ControlPool]:
    """The cohort's rows come first, and then those of the undrawn."""
    everyone, outcomes, affected = pl.concat([cohort, undrawn]), {}, {}
    alike = pl.struct("stratum", pl.col("index_date").dt.year().fill_null(0)).rank("dense").cast(pl.Int64)
    strata, free = everyone.select(alike).to_series().to_numpy(), ~everyone["case"].to_numpy()
    sizes = np.bincount(strata[free])
    for period, rows in found.items():
        group, row = rows.select("group", "row").unique().cast(pl.Int64).to_numpy().T
        drawn, pooled = row < len(cohort), free[row]
        outcomes[period] = np.zeros((len(cohort), len(study.diseases)), bool, order="F")
        outcomes[period][row[drawn], group[drawn]] = True
        affected[period] = np.zeros((len(study.diseases), len(sizes)), np.int32)
        np.add.at(affected[period], (group[pooled], strata[row[pooled]]), 1)
    return outcomes, ControlPool(strata[: len(cohort)], sizes, affected)
