"""With nothing to find, the screen finds nothing, however often people see a doctor."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from clinic import DISEASES, write_clinic

from interictal.export.comorbidity import report
from interictal.intake.claims import Claims, Design, build_cohort, load_study
from interictal.models.comorbidity import screen

UNEQUAL = {"spread": 0.7, "more": 1.5, "follow_up": 1.5}


def odds_ratios(folder, **design):
    table = screen(build_cohort(Claims.in_folder(folder), design=Design(**design))).tables["odds_ratios"]
    return table.filter(pl.col("disease").is_in(list(DISEASES)))


def means(odds, column="matched_odds_ratio"):
    return odds.group_by("period", maintain_order=True).agg(pl.col(column).mean())[column].to_list()


@pytest.mark.parametrize("clinic", [{}, UNEQUAL | {"one_code": True}])
def test_the_null_comes_out_null_where_the_paper_s_procedure_finds_much(tmp_path, clinic):
    odds = odds_ratios(write_clinic(tmp_path, 0, **clinic))
    assert means(odds) + means(odds, "odds_ratio") == pytest.approx([1] * 4, abs=0.1)
    assert not odds["discovery"].any()
    paper = odds_ratios(tmp_path, paper=True)
    assert means(paper)[1] > 1.2
    assert paper["discovery"].sum() >= 4


def test_a_planted_effect_is_found_and_nothing_else(tmp_path):
    odds = odds_ratios(write_clinic(tmp_path, 0, people=16_000, planted=2, **UNEQUAL))
    found = odds.filter("discovery")
    assert found["disease"].to_list() == ["Depression"] * 2
    # Not everyone who has it gets its code in a window, which takes the ratio a little below 2.
    assert found["matched_odds_ratio"].is_between(1.6, 2.2).all()


def test_diseases_that_cause_visits_do_not_seem_to_protect_nor_the_others_to_harm(tmp_path):
    odds = odds_ratios(write_clinic(tmp_path, 0, more=2, own=2))
    causes = pl.col("disease").is_in(list(DISEASES)[:3])
    causing, others = odds.filter(causes), odds.filter(~causes)
    assert max(means(causing, "equal_visits_odds_ratio")) < 0.7
    assert min(means(others, "any_visits_odds_ratio")) > 1.15
    assert means(causing) + means(others) == pytest.approx([1] * 4, abs=0.1)
    assert not odds["discovery"].any()


def test_at_any_visits_each_group_meets_everyone_who_could_be_a_control(tmp_path):
    random, person = np.random.default_rng(0), np.arange(3000)
    case, treated, ill = person < 300, person < 100, random.random(3000) < 0.3
    codes = {"346.1": case, "311": 3 * ill, "460": random.poisson(3 + 3 * treated)}
    rows = [pl.DataFrame({"person": person.repeat(times), "code": code}) for code, times in codes.items()]
    pl.concat(rows).write_csv(tmp_path / "diagnoses.csv")
    pl.DataFrame({"person": person, "sex": "F", "age": 40}).write_csv(tmp_path / "people.csv")
    pl.DataFrame({"person": person[treated], "drug": "topiramate"}).write_csv(tmp_path / "prescriptions.csv")
    odds = screen(build_cohort(Claims.in_folder(tmp_path)), k=10, beta=1).tables["odds_ratios"]

    def odds_of(group):
        return ill[group].sum() / (~ill[group]).sum()

    assert odds.filter(disease="Depression")["any_visits_odds_ratio"][:2].to_list() == pytest.approx(
        [odds_of(case) / odds_of(~case), odds_of(treated) / odds_of(~case)]
    )


@pytest.mark.parametrize("whole_claims", [False, True])
def test_an_extract_gives_odds_ratios_but_no_discovery(tmp_path, whole_claims):
    path = write_clinic(tmp_path, 0, people=16_000, more=2, own=2, extract=True) / "diagnoses.parquet"
    if whole_claims:
        pl.read_parquet(path).with_columns(dx2=pl.lit("780.4")).write_parquet(path)
    result = screen(build_cohort(Claims.in_folder(tmp_path)))
    odds = result.tables["odds_ratios"].filter(pl.col("disease").is_in(list(DISEASES)))
    assert min(means(odds.filter(pl.col("disease").is_in(list(DISEASES)[3:])))) > 1.15
    assert not odds["discovery"].any()
    assert odds.select(pl.lit(1).is_between("matched_low", "matched_high").all()).item()
    assert any(note.startswith("No discovery is possible") for note in result.notes)
    assert "this run can make no discovery" in report(result)


@pytest.mark.parametrize("listed", [False, True])
def test_a_visit_for_another_recurring_disease_does_not_count(tmp_path, listed):
    (tmp_path / "s.toml").write_text(
        'condition = {name = "m", icd9 = ["346"]}\ndiseases = [{name = "mood", icd9 = ["296"]}, '
        '{name = "low", icd9 = ["296.2"]}, {name = "pressure", icd9 = ["401"]}, {name = "ulcer", icd9 = ["533"]}]'
    )
    days = ["346.1;401.9", "296.2", "296.2", "401.9", "401.1;533.9", "460", "460"]
    rows = [(1, date(2006, 1, 13 + day), cell) for day, cell in enumerate(days)]
    claims = pl.DataFrame(rows, ["person", "date", "code"], orient="row")
    if not listed:
        claims = claims.with_columns(pl.col("code").str.split(";")).explode("code")
    claims.write_parquet(tmp_path / "diagnoses.parquet")
    (tmp_path / "people.csv").write_text("person,sex,age\n1,F,40\n2,F,40\n")
    cohort = build_cohort(Claims.in_folder(tmp_path), load_study(tmp_path / "s.toml"))
    counted = cohort.counted["12 months after"]
    assert counted.visits[:, 0].tolist() == [4, 4, 4, 2]
    assert counted.affected[:, 0].tolist() == [True, True, True, False]


def test_in_nhanes_no_disease_seems_to_protect(shared):
    folder = shared / "data/claims/nhanes"
    cohort = build_cohort(Claims(folder / "persons_2013_2018.csv.gz", folder / "rx_reasons_2013_2018.csv.gz"))
    odds = screen(cohort).tables["odds_ratios"]
    assert odds.filter(disease="Diabetes mellitus")["equal_visits_odds_ratio"].item() < 0.3
    assert odds.filter("discovery", pl.col("matched_odds_ratio") < 1).is_empty()


def test_the_null_comes_out_null_without_dates(tmp_path):
    path = write_clinic(tmp_path, 0, people=12_000, **UNEQUAL) / "diagnoses.parquet"
    pl.read_parquet(path).drop("date").write_parquet(path)
    assert means(odds_ratios(tmp_path)) == pytest.approx([1], abs=0.1)


def test_visits_are_the_days_with_a_claim_but_none_for_migraine(tmp_path):
    path = write_clinic(tmp_path, 1, people=1500, **UNEQUAL) / "diagnoses.parquet"
    placeholder = pl.DataFrame({"person": 0, "date": date(1900, 1, 1), "code": ["346.10"]})
    claims = pl.concat([pl.read_parquet(path), placeholder], how="vertical_relaxed")
    # A migraine code in one file takes the day out of another.
    claims.filter(code="346.10").write_csv(tmp_path / "neurology.csv")
    claims.filter(pl.col("code") != "346.10").write_parquet(path)
    cohort = build_cohort(Claims(tmp_path / "people.csv", [path, tmp_path / "neurology.csv"]))

    codes = {}
    for person, day, code in claims.iter_rows():
        codes.setdefault(str(person), {}).setdefault(day, set()).add(code)
    place = [disease.name for disease in cohort.study.diseases].index("Depression")
    for row, (person, index) in enumerate(cohort.people.select("person", "index_date").iter_rows()):
        day = index - timedelta((index.month, index.day) == (2, 29))
        edges = day.replace(year=day.year - 2), index, day.replace(year=day.year + 1)
        for period, start, end in zip(cohort.visits, edges, edges[1:], strict=False):
            seen = [each for day, each in codes.get(person, {}).items() if start <= day < end]
            visits = [each for each in seen if "346.10" not in each]
            assert cohort.visits[period][row] == len(visits)
            assert cohort.outcomes[period][row, place] == any("311" in each for each in visits)


def test_a_disease_inside_another_gives_no_small_count_away(tmp_path):
    (tmp_path / "s.toml").write_text(
        'condition = {name = "m", icd9 = ["346"]}\n'
        'diseases = [{name = "all", icd9 = ["296"]}, {name = "most", icd9 = ["296.2"]}]\n'
    )
    codes = np.repeat(["296.2", "296.4", "460"], [40, 3, 57])
    pl.DataFrame({"person": range(200), "sex": "F", "age": 40}).write_csv(tmp_path / "people.csv")
    rows = {"person": [*range(200), *range(100)], "code": [*codes, *codes, *["346"] * 100]}
    pl.DataFrame(rows).write_csv(tmp_path / "diagnoses.csv")
    cohort = build_cohort(Claims.in_folder(tmp_path), load_study(tmp_path / "s.toml"))
    assert screen(cohort).tables["odds_ratios"]["group_affected"].to_list() == [43, None]
