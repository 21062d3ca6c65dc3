"""From claims files to a matched cohort. Memory grows with the number of people, not of claims."""

from collections.abc import Callable
from datetime import date

import polars as pl

from ...models.comorbidity.matching import CountVisits, match_controls, share_out
from ...models.comorbidity.study import MatchedCohort, Study
from ...schema.errors import InputError
from ..tables.table import Reading
from .codes import load_study, nested_diseases
from .design import Design, describe
from .diagnoses import Diagnoses
from .files import Claims, ClaimsTable, about, open_claims
from .outcomes import count_diseases, find_diseases
from .people import EARLIEST, LATEST, observed_spans, read_people
from .prescriptions import read_prescriptions, surveyed, total_exposures
from .visits import Records, Visits, counted_visits, have_other_codes, have_other_visits

__all__ = ["Claims", "Design", "build_cohort", "load_study"]

NOT_DRAWN, CONTROLS, CASES = "Could be controls, but not drawn", "Controls", "Cases"
_PAPER = (
    "This is the paper's procedure. Only cases need to have seen a doctor, so it finds associations "
    "even where there are none."
)
_EXTRACT = (
    "No discovery is possible. The diagnoses hold hardly any visits but those for the study's diseases, so "
    "more of a disease cannot be told from more visits, and each matched interval reaches 1. "
    "Give all of these people's diagnoses."
)
_USUAL, _PLAIN = Design(), Reading()


def build_cohort(
    claims: Claims,
    study: Study | None = None,
    design: Design = _USUAL,
    reading: Reading = _PLAIN,
    step: Callable[[str], None] = lambda text: None,
) -> MatchedCohort:
    """`step` is told of each pass over a file as it starts."""
    study, notes = study or load_study(), []
    step("Reading people")
    files = open_claims(claims, reading)
    rows = read_people(files["people"][0])
    spans = observed_spans(rows, files["observation_period"], files["death"])

    sources = []
    for file in files["diagnoses"]:
        step(f"Reading the codes and dates of {file.name}")
        sources.append(Diagnoses(file, study, design.wider, notes))
    dated = _are_dated(sources, design, notes)
    if dated and spans is None:
        notes.append("The files do not say when people were enrolled, so all count as observed throughout.")
    if dated and "age" in rows:
        notes.append("Age is as the people file gives it, not at the index date.")

    step("Finding cases")
    people = _with_diagnoses(rows, sources, design, dated, notes)
    spans = spans if dated else None
    reasons = _reasons(people, spans, surveyed(files["prescriptions"]), study, design)
    people = people.with_columns(
        step=pl.coalesce(pl.when(test).then(pl.lit(why)) for why, test in reasons.items())
    )
    step("Drawing controls")
    count = None
    if not design.paper and have_other_codes(sources) and people["within"].any():
        count = (Visits if dated else Records)(sources, people)
    cohort, undrawn, flow = _draw(people, spans, list(reasons), design, count)

    def windows(*groups: pl.DataFrame) -> pl.DataFrame:
        # All others have no row. They stay listed, so that claims with a stray id can be told apart.
        rows = pl.concat(group.select("person", "index_date", "from", "until") for group in groups)
        rows = rows.with_row_index("row").with_columns(detailed=(pl.col("row") < len(cohort)) & bool(count))
        return people.select("person", listed=True).join(rows, "person", "left")

    step("Finding the cohort's diseases")
    found = find_diseases(sources, windows(cohort, undrawn), design, dated, notes)
    outcomes, pool = count_diseases(found, cohort, undrawn, study)
    counts = count(cohort["id"].to_numpy(), cohort["lead"].to_numpy()) if count else ()
    visits = dict(zip(found, counts, strict=False))
    extract = not design.paper and not have_other_visits(found, visits)
    if extract:
        visits = {}
    if design.paper or extract:
        notes.append(_EXTRACT if extract else _PAPER)
    step("Adding up its prescriptions")
    exposures = _exposures(files, windows(cohort), study, notes)
    if files["people"][0].table.find("wtint2yr"):
        notes.append("Survey weights are not used: the figures describe the sample, not the population.")
    short = cohort.group_by("set").len().filter(pl.col("len") <= design.controls)
    if len(short):
        notes.append(
            f"{about(len(short), 'cases').capitalize()} have fewer than {design.controls} controls. "
            "The matched odds ratios allow for that; the crude ones do not."
        )
    return MatchedCohort(
        study,
        cohort.select("person", "set", "case", "sex", "age", "index_date"),
        exposures,
        outcomes,
        flow,
        describe(study, design, dated, count is not None),
        tuple(notes),
        simulated=files["people"][0].find("simulated") is not None,
        visits=visits,
        counted={
            name: counted_visits(found[name], each, len(study.diseases)) for name, each in visits.items()
        },
        extract=extract,
        pool=pool if count else None,
        nested=nested_diseases(study, design.wider),
    )


def _are_dated(sources: list[Diagnoses], design: Design, notes: list[str]) -> bool:
    undated = [source.name for source in sources if not source.dated]
    if undated and (len(undated) < len(sources) or design.start or design.end or design.new_cases):
        raise InputError(
            f"{undated[0]} has no dates, which a period, --new-cases or a dated file beside it need."
        )
    if undated:
        notes.append(
            f"{undated[0]} has no dates, so there is no index date, and no before or after: "
            "every diagnosis and prescription counts, at any time."
        )
    return not undated


def _with_diagnoses(
    rows: pl.DataFrame, sources: list[Diagnoses], design: Design, dated: bool, notes: list[str]
) -> pl.DataFrame:
    """A row for each person, in an order that does not depend on the files'."""
    day, within = pl.col("date"), pl.col("coded")
    if dated:
        within &= day.is_between(design.start or EARLIEST, design.end or LATEST)
    found = (
        pl.concat(source.condition_days for source in sources)
        .group_by("person")
        .agg(
            pl.col("coded").any(),
            within=within.any(),
            first=day.min(),
            index_date=pl.when(within).then(day).min(),
        )
    )
    if found.is_empty():
        raise InputError("No one has a code of the study's condition, so there are no cases.")
    if found.join(rows, "person", how="semi").is_empty():
        raise InputError("No one with the condition is in the people file. Do the files use the same ids?")
    age = "born" if "born" in rows else "age"
    # Yearly rows of one person differ in age, and then there is no telling which one holds.
    people = rows.group_by("person").agg(
        pl.col("sex", age).min(),
        conflict=(pl.col("sex").min() != pl.col("sex").max()) | (pl.col(age).min() != pl.col(age).max()),
    )
    index = pl.col("index_date")
    people = people.join(found, "person", "left").sort("person").with_row_index("id")
    people = people.with_columns(
        index.dt.offset_by(f"-{design.months_before}mo").alias("from"),
        until=index.dt.offset_by(f"{design.months_after}mo"),
        stratum=pl.struct("sex", pl.col(age) // design.age_band).rank("dense"),
    )
    if age == "born" and not dated:
        notes.append("Without dates, age is counted to the present year.")
    return people


def _reasons(
    people: pl.DataFrame, spans: pl.DataFrame | None, asked: pl.DataFrame | None, study: Study, design: Design
) -> dict[str, pl.Expr]:
    """Why someone is left out before the draw. The first that holds is the one counted."""
    name = study.condition.name
    age = pl.col("born" if "born" in people else "age")
    reasons = {
        "Listed more than once, with another sex or age": pl.col("conflict"),
        "Sex or age unknown": pl.col("sex").is_null() | age.is_null(),
    }
    if asked is not None:
        answered, users = asked["person"].implode(), asked.filter("user")["person"].implode()
        reasons["Not asked about prescriptions, or gave no answer"] = ~pl.col("person").is_in(answered)
        if not design.paper:
            reasons["No prescription, so no diagnosis was asked for"] = ~pl.col("person").is_in(users)
    reasons[f"Only codes of {name} that make no case"] = ~pl.col("coded")
    reasons[f"Diagnosed with {name} only outside the period, or without a date"] = ~pl.col("within")
    if design.new_cases:
        reasons[f"A code of {name} before the index date"] = pl.col("first") < pl.col("index_date")
    if "born" in people:
        reasons["Diagnosed before their year of birth"] = pl.col("index_date").dt.year() < age
    if spans is not None:
        covered = people.join(spans, "person").filter(
            pl.col("start") <= pl.col("from"), pl.col("end") >= pl.col("until").dt.offset_by("-1d")
        )
        unseen = pl.col("within") & ~pl.col("id").is_in(covered["id"].implode())
        reasons["Cases not observed throughout both windows"] = unseen
    return reasons


def _draw(
    people: pl.DataFrame,
    spans: pl.DataFrame | None,
    reasons: list[str],
    design: Design,
    visits: CountVisits | None,
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The cohort, each case followed by its controls; the undrawn, each in a set; and the flow table."""
    eligible = people.filter(pl.col("step").is_null())
    cases, pool = eligible.filter("within"), eligible.filter(pl.col("within").is_null())
    if spans is None:
        ends = {"start": pl.lit(0), "end": pl.lit(0)}
        needs, offers = cases.with_columns(**ends), pool.with_columns(**ends)
    else:
        needs = cases.with_columns(start="from", end=pl.col("until").dt.offset_by("-1d"))
        offers = pool.join(spans, "person")
    numbers = pl.col("id", "stratum", "start", "end").cast(pl.Int64)
    needs, offers = needs.select(numbers), offers.select(numbers)
    pairs = match_controls(needs, offers, design.controls, design.seed, visits)

    matched = pairs["case"].n_unique()
    counts = dict(people["step"].drop_nulls().value_counts().iter_rows())
    steps = {why: counts[why] for why in reasons if why in counts}
    if matched < len(cases):
        steps["Cases for whom no control was left"] = len(cases) - matched
    if not matched:
        why = "; ".join(f"{why}: {count:,}" for why, count in steps.items())
        advice = "Try a wider --age-band." if len(cases) else "Check the period, and the study's codes."
        raise InputError(f"The cohort is empty. {why}. {advice}")
    steps |= {NOT_DRAWN: len(pool) - len(pairs), CONTROLS: len(pairs), CASES: matched}

    needs = needs.join(pairs, left_on="id", right_on="case", how="semi")
    offers = offers.join(pairs, left_on="id", right_on="control", how="anti")
    rest = share_out(needs, offers, design.seed) if visits else pairs.clear()
    leads = cases.join(needs.select(pl.col("id").cast(pl.UInt32)), "id").sort("id").with_row_index("set")
    year = pl.col("index_date").dt.year().fill_null(date.today().year) if "born" in people else None

    def in_sets(pairs: pl.DataFrame) -> pl.DataFrame:
        return (
            pairs.select(lead="case", id="control")
            .cast(pl.UInt32)
            .join(people.drop("index_date", "from", "until"), "id")
            .join(leads.select("set", "index_date", "from", "until", lead="id"), "lead")
            .with_columns(
                case=pl.col("id") == pl.col("lead"), age="age" if year is None else year - pl.col("born")
            )
            .sort("set", ~pl.col("case"), "id")
        )

    cohort = in_sets(pl.concat([pairs, needs.select(case="id", control="id")]))
    return cohort, in_sets(rest), pl.DataFrame({"step": list(steps), "people": list(steps.values())})


def _exposures(
    files: dict[str, list[ClaimsTable]], windows: pl.DataFrame, study: Study, notes: list[str]
) -> pl.DataFrame:
    if not (files["prescriptions"] and study.drugs):
        notes.append("There are no prescriptions to read, so only cases and controls are compared.")
        return pl.DataFrame()
    rows = [read_prescriptions(file, files, study, windows, notes) for file in files["prescriptions"]]
    # Files that name none of the drugs may just spell them otherwise, so that is no exposure of zero.
    return (
        total_exposures(pl.concat(rows), study, windows["row"].count(), notes)
        if any(map(len, rows))
        else pl.DataFrame()
    )
