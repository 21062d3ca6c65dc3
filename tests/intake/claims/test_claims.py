"""Claims files to a cohort, on files small enough to work out the answer."""

import gzip
from dataclasses import replace
from datetime import date

import polars as pl
import pytest

from interictal.intake.claims import Claims, Design, build_cohort, load_study
from interictal.intake.reading import Reading
from interictal.schema.errors import InputError

PEOPLE = "person,sex,birth_year\n" + "".join(f"{i},F,1970\n" for i in range(1, 9)) + "9,M,1970\n10,,1970\n"
DIAGNOSES = """person,date,code
1,2006-06-15,346.10
1,2007-01-20,34690
2,1999-01-13,346.20
3,2003-03-13,G43.909
1,2004-06-15,311
1,2004-06-14,4019
1,2006-06-15,477.9
1,2007-06-14,J45.909
1,2007-06-15,345.90
4,2005-01-31,428.0
5,2005-01-31,42.8
"""
PRESCRIPTIONS = """person,date,drug,days,mg
1,2006-07-21,Topiramate 25 mg,30,750.5
1,2004-06-15,TOPAMAX,10,149.5
1,2007-06-15,topiramate,90,9000
1,2006-07-21,dihydroergotamine,5,5
1,2006-07-21,N02CA52,2,4
4,2006-07-21,DIVALPROEX SODIUM,28,14000
4,2006-07-21,insulin,-3,n/a
"""
PERIOD = Design(start=date(2004, 1, 1), end=date(2008, 12, 31))
PAPER = replace(PERIOD, paper=True)


def build(folder, design=PERIOD, reading=None, study=None, **files):
    files = {"people": PEOPLE, "diagnoses": DIAGNOSES, "prescriptions": PRESCRIPTIONS} | files
    for name, text in files.items():
        if text:
            (folder / f"{name}.csv").write_text(text)
    return build_cohort(Claims.in_folder(folder), study, design, reading or Reading())


def findings(cohort):
    return {
        (cohort.people["person"][int(row)], period.split()[-1], cohort.study.diseases[place].name)
        for period, flags in cohort.outcomes.items()
        for row, place in zip(*flags.nonzero(), strict=True)
    }


def exposure(cohort, row=0):
    return {name: value for name, value in cohort.exposures.row(row, named=True).items() if value}


def diseases_of(folder, *codes, design=PAPER, header="code"):
    rows = "".join(f"1,2006-06-15,{code}\n" for code in codes)
    return {name for *_, name in findings(build(folder, design, diagnoses=f"person,date,{header}\n{rows}"))}


def test_the_cohort_its_windows_and_its_exposures(tmp_path):
    cohort = build(tmp_path, PAPER)
    assert cohort.people.rows() == [(i, 0, i == "1", "female", 36, date(2006, 6, 15)) for i in "145678"]
    assert dict(cohort.flow.rows()) == {
        "Sex or age unknown": 1,
        "Only codes of migraine that make no case": 1,
        "Diagnosed with migraine only outside the period, or without a date": 1,
        "Could be controls, but not drawn": 1,
        "Controls": 5,
        "Cases": 1,
    }
    assert findings(cohort) == {
        ("1", "before", "Depression"),
        ("1", "after", "Allergic rhinitis"),
        ("1", "after", "Chronic pulmonary disease"),
        ("4", "before", "Heart failure"),
    }
    assert len(cohort.features) == 10
    units = ("prescriptions", "days", "mg", "ddd")
    totals = {"topiramate": (2, 40, 900, 3), "ergotamine": (1, 2, 4, 1)}
    assert exposure(cohort) == {
        f"{d}_{u}": n for d, ns in totals.items() for u, n in zip(units, ns, strict=True)
    }
    assert exposure(cohort, 1)["valproic acid_mg"] == 14000


def test_an_extract_of_the_study_s_codes_loses_its_index_day_and_says_what_it_lacks(tmp_path):
    cohort = build(tmp_path, diagnoses=DIAGNOSES.replace("42.8", "428"))
    assert ("1", "after", "Allergic rhinitis") not in findings(cohort)
    assert any("hardly any visits but those for the study's" in note for note in cohort.notes)


@pytest.mark.parametrize("form", ["parquet", "parts", "gzip", "german"])
def test_other_forms_give_the_same_cohort(tmp_path, form):
    clean, other = build(tmp_path), tmp_path / "other"
    other.mkdir()
    for path in tmp_path.glob("*.csv"):
        table = pl.read_csv(path, try_parse_dates=True, null_values="n/a").reverse()
        if form == "parquet":
            table.write_parquet(other / f"{path.stem}.parquet")
        elif form == "parts":
            (other / path.stem).mkdir()
            table[:3].write_parquet(other / path.stem / "a.parquet")
            table[3:].write_parquet(other / path.stem / "b.parquet")
        elif form == "gzip":
            (other / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        else:
            text = table.rename(str.upper).write_csv(
                separator=";", decimal_comma=True, date_format="%d.%m.%Y 09:30"
            )
            (other / path.name.upper()).write_text(f"Export\n\n{text}\n", newline="\r\n")
    cohort = build_cohort(Claims.in_folder(other), design=PERIOD)
    assert cohort.people.equals(clean.people)
    assert cohort.exposures.equals(clean.exposures)
    assert findings(cohort) == findings(clean)


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        (["3461", "E8788", "V434"], {"Peripheral vascular disease"}),  # a surgical mishap, not electrolytes
        (["G43909", "E878", "V434"], {"Fluid electrolyte disorder"}),  # a car crash, not a vessel graft
        (["3461", "G43", "E878.8", "V43.4XXA", "E8788"], set()),
        (["3461", "g43", "e87.6", "E119"], {"Fluid electrolyte disorder", "Diabetes mellitus"}),
        (["G43", "I21.P", "E78.0P", "S13.4XXP"], {"Neck sprain"}),
        (["G43", "M54.81", "M48.02", "G41.0"], {"Epilepsy"}),  # occipital neuralgia and the neck are no back
        (["G43", "M48.0", "F31.75"], {"Low back pain", "Depression"}),
        (["346.1; 311", "I10 Essential hypertension", "714.0"], {"Depression", "Hypertension"}),
    ],
)
def test_codes_are_read_in_their_own_version(tmp_path, codes, expected):
    assert diseases_of(tmp_path, *codes) == expected


def test_a_version_column_and_a_column_for_each_position(tmp_path):
    assert diseases_of(tmp_path, "3461,9", "V434,10", "E876,ICD-9", header="code,icd_version") == set()
    assert diseases_of(tmp_path, "311,3461,", ",,4019", header="dx1,dx2,dx3") == {
        "Depression",
        "Hypertension",
    }


@pytest.mark.parametrize("codes", [[3461, 414], [346.1, 41.4]])
def test_codes_stored_as_numbers_are_refused(tmp_path, codes):
    (tmp_path / "people.csv").write_text(PEOPLE)
    pl.DataFrame({"person": 1, "code": codes}).write_parquet(tmp_path / "diagnoses.parquet")
    with pytest.raises(InputError, match="Store it as text"):
        build_cohort(Claims.in_folder(tmp_path))


def test_wider_codes(tmp_path):
    found = diseases_of(tmp_path, "346.71", "714.0", design=Design(wider_codes=True, paper=True))
    assert found == {"Rheumatoid arthritis and related"}
    cohort = build(tmp_path, diagnoses="person,date,code\n1,2006-06-15,346.1\n1,2006-07-15,714.0\n")
    assert findings(cohort) == {("1", "after", "Rheumatoid arthritis and related")}


def test_the_built_in_lists_are_the_papers(shared, tmp_path):
    paper = pl.read_csv(shared / "data/claims/codes/paper_groups_icd9.csv", infer_schema=False)
    groups = paper["group"].unique(maintain_order=True).to_list()[1:]
    codes = [f"{n:05}" for n in range(20000, 100000, 10)] + paper["icd9_prefix"].to_list()
    people = "".join(f"{kind}{i},F,1970\n" for i in range(len(codes)) for kind in "ab")
    rows = "".join(f"a{i},3461\na{i},{code}\n" for i, code in enumerate(codes))
    files = {"people": f"person,sex,birth_year\n{people}", "diagnoses": f"person,code\n{rows}"}
    cohort = build(tmp_path, Design(controls=1, paper=True), **files)
    assert len(groups) == len(cohort.study.diseases) == 31
    names = dict(zip(groups, (disease.name for disease in cohort.study.diseases), strict=True))
    listed = [(names[group], prefix) for group, prefix in paper.rows() if group in names]
    assert findings(cohort) == {
        (f"a{i}", "time", name) for i, code in enumerate(codes) for name, p in listed if code.startswith(p)
    }


def test_omop_with_vocabulary_enrolment_and_death(tmp_path):
    periods = "1,2000-01-01,2005-12-31\n1,2006-01-01,2007-06-14\n2,2005-01-01,2010-01-01\n"
    periods += (
        "3,2000-01-01,2005-01-01\n3,2005-06-01,2010-01-01\n4,2000-01-01,2010-01-01\n5,2000-01-01,2010-01-01\n"
    )
    cohort = build(
        tmp_path,
        people=None,
        diagnoses=None,
        prescriptions=None,
        person="person_id,gender_concept_id,year_of_birth\n"
        + "".join(f"{i},8507,1970\n" for i in range(1, 6)),
        condition_occurrence="person_id,condition_start_date,condition_source_value\n"
        "1,2006-06-15,34610\n2,2006-06-15,34610\n",
        drug_exposure="person_id,drug_concept_id,drug_exposure_start_date,drug_exposure_end_date,quantity,"
        "days_supply,drug_source_value\n1,77,2006-07-01,2006-07-30,60,,0001\n",
        CONCEPT='concept_id\tconcept_name\n76\t5" gauze\n77\tpropranolol hydrochloride 40 MG Oral Tablet\n',
        observation_period=f"person_id,observation_period_start_date,observation_period_end_date\n{periods}",
        death="person_id,death_date\n4,2007-01-01\n",
    )
    assert cohort.people["person"].to_list() == ["1", "5"]
    assert dict(cohort.flow.rows())["Cases not observed throughout both windows"] == 1
    assert (exposure(cohort)["propranolol_days"], exposure(cohort)["propranolol_mg"]) == (30, 2400)


def test_an_unknown_amount_is_not_zero(tmp_path):
    rows = "1,2006-07-21,topiramate,30,50\n1,2006-07-22,topiramate,,\n1,2006-07-22,flunarizine,7,\n"
    cohort = build(tmp_path, prescriptions=f"person,date,drug,days,daily_mg\n{rows}")
    assert (exposure(cohort)["topiramate_days"], exposure(cohort)["topiramate_mg"]) == (60, 3000)
    assert "flunarizine_mg" not in cohort.exposures
    assert "No prescription of flunarizine gives its mg." in cohort.notes


def test_claims_of_no_one_are_noted(tmp_path):
    assert not [note for note in build(tmp_path).notes if "no one" in note]
    strays = {
        "diagnoses": DIAGNOSES + ",2006-01-13,311\n",
        "prescriptions": PRESCRIPTIONS.replace("\n4", "\n04"),
    }
    noted = [note.split(":")[0] for note in build(tmp_path, **strays).notes if "no one" in note]
    assert noted == ["diagnoses.csv", "prescriptions.csv"]


def test_new_cases_and_mapped_columns(tmp_path):
    files = {"diagnoses": DIAGNOSES.replace("date", "seen") + "3,2006-01-01,G43\n"}
    design = Design(start=date(2004, 1, 1), new_cases=True)
    cohort = build(tmp_path, design, Reading(map={"date": "seen"}), **files)
    assert dict(cohort.flow.rows())["A code of migraine before the index date"] == 1


def test_another_study(tmp_path):
    (tmp_path / "s.toml").write_text(
        '[condition]\nname = "heart failure"\nicd9 = ["428"]\n[[diseases]]\nname = "Mood"\nicd9 = ["310-312"]\n'
        '[[drugs]]\nname = "divalproex"\n'
    )
    cohort = build(tmp_path, Design(controls=9), study=load_study(tmp_path / "s.toml"))
    assert findings(cohort) == {("1", "before", "Mood")}
    assert cohort.people["person"][0] == "4"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[condition", "not a valid study"),
        ('diseases = [{name = "a", icd9 = ["1-99"]}]\ncondition = {name = "b", icd9 = ["428"]}', '"1-99"'),
        ('diseases = [{name = "a", icd = ["311"]}]\ncondition = {name = "b", icd9 = ["428"]}', "`icd`"),
        ('diseases = [{name = "a"}]\ncondition = {name = "b", icd9 = ["428"]}', 'no code for "a"'),
    ],
)
def test_a_bad_study_file(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_study(tmp_path / "s.toml")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"people": None}, "No file of people"),
        ({"people": "person,sex,birth_year\n"}, "lists no people"),
        ({"people": "person,sex,birth_year\n1,0,1970\n2,1,1970\n"}, "either could be male"),
        ({"people": "person,sex,birth_year\n1,F,1970\n2,F,1971\n4,F,1972\n"}, "--age-band"),
        ({"people": "person,sex,birth_year\n001,F,1970\n"}, "same ids"),
        ({"diagnoses": DIAGNOSES + "1,soon,311\n"}, 'line 13: date "soon"'),
        ({"diagnoses": "person,date,code\n1,01/02/2006,3461\n"}, "--date-order"),
        ({"diagnoses": DIAGNOSES.replace("date", "seen")}, "diagnoses.date=seen"),
        ({"diagnoses": "person,code\n1,3461\n"}, "has no dates"),
        ({"diagnoses": "person,date,code\n1,2006-01-01,37796009\n"}, "neither ICD-9 nor ICD-10"),
        ({"diagnoses": "person,date,code\n1,2006-01-01,311\n"}, "No one has a code"),
        ({"diagnoses": "person,date,code\n"}, "No one has a code"),
        ({"prescriptions": PRESCRIPTIONS + "1,2006-07-21,topiramate,-30,5\n"}, 'line 9: days "-30"'),
        ({"prescriptions": PRESCRIPTIONS + "1,2006-07-21,topiramate,30,-5 mg\n"}, 'line 9: mg "-5 mg"'),
        ({"prescriptions": PRESCRIPTIONS + "1,2006-07-21,topiramate,30,some\n"}, 'line 9: mg "some"'),
        ({"reading": Reading(map={"date": "nowhere"})}, "fits no file"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        build(tmp_path, **files)
