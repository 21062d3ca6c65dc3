"""How much care people had apart from the study's condition."""

import numpy as np
import polars as pl

from ...models.comorbidity.study import CountedVisits
from ...models.comorbidity.visits import VisitCalendar
from ...models.diary import Integers
from .diagnoses import Diagnoses, condition_days

# Full claims are mostly about other things than a study's diseases. Below this share of codes or of visits,
# the files are an extract, and to match on their visits would be to match on the diseases themselves.
MIN_OTHER = 0.1
_EDGES = ("from", "index_date", "until")


def have_other_codes(sources: list[Diagnoses]) -> bool:
    other = sum(source.other_codes for source in sources)
    return other > MIN_OTHER * (other + sum(source.disease_codes for source in sources))


def have_other_visits(found: dict[str, pl.DataFrame], visits: dict[str, Integers]) -> bool:
    """An extract of whole claims keeps the other codes on them, but no visit that was for those alone."""
    listed = sum(rows.select("row", "visit").drop_nulls().n_unique() for rows in found.values())
    return bool(listed < (1 - MIN_OTHER) * sum(each.sum() for each in visits.values()))


def counted_visits(found: pl.DataFrame, visits: Integers, diseases: int) -> CountedVisits:
    """From one period's findings, and everyone's visits in it."""
    visit, code = ["row", "visit"], ["row", "visit", "icd"]
    rows = found.select(*code, "group").drop_nulls().unique()
    repeated = rows.filter((pl.col("visit").min() < pl.col("visit").max()).over("row", "group"))
    repeated = repeated.select(code).unique()
    busy = repeated.group_by(visit).len()
    # Such a visit still counts for a disease that lists all of its repeated codes. Two may share a code.
    own = rows.join(repeated, code, "semi").group_by(*visit, "group").len().join(busy, [*visit, "len"])

    def places(rows: pl.DataFrame) -> tuple[Integers, ...]:
        return rows["group"].to_numpy(), rows["row"].to_numpy()

    quiet = visits - np.bincount(busy["row"].to_numpy(), minlength=len(visits))
    counts = np.tile(quiet.clip(0).astype(np.min_scalar_type(visits.max())), (diseases, 1))
    np.add.at(counts, places(own), 1)
    affected = np.zeros(counts.shape, bool)
    affected[places(own)] = affected[places(rows.join(busy, visit, "anti"))] = True
    return CountedVisits(counts, affected)


class Visits:
    """Days with a claim, but none for the condition. `people` has a row for each `id`, in order."""

    def __init__(self, sources: list[Diagnoses], people: pl.DataFrame) -> None:
        self._edges = people.select(pl.col(_EDGES).cast(pl.Int64).fill_null(0)).to_numpy().T
        starts, _, ends = self._edges[:, people["index_date"].is_not_null().to_numpy()]
        self._calendar = VisitCalendar(len(people), starts, ends)

        def numbered(days: pl.LazyFrame) -> pl.LazyFrame:
            known = days.drop_nulls().join(people.lazy().select("person", "id"), "person")
            return known.select(pl.col("id", "date").cast(pl.Int64))

        for source in sources:
            for batch in numbered(source.days).collect_batches(engine="streaming"):
                self._calendar.add(*batch.to_numpy().T)
        self._calendar.remove(*numbered(condition_days(sources).lazy()).collect().to_numpy().T)

    def __call__(self, people: Integers, cases: Integers) -> Integers:
        return self._calendar.count(people, self._edges[:, cases])


class Records:
    """Without dates there are no visits, so each code of anything but the condition counts as one."""

    def __init__(self, sources: list[Diagnoses], people: pl.DataFrame) -> None:
        counts = pl.concat(source.records() for source in sources).group_by("person").sum()
        everyone = people.join(counts, "person", "left", maintain_order="left")
        self._counts = everyone["records"].fill_null(0).cast(pl.Int32).to_numpy()

    def __call__(self, people: Integers, cases: Integers) -> Integers:
        return np.broadcast_arrays(self._counts[people], cases)[0][None]
