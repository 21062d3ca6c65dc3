"""Invented files, kept in ways that were once misread."""

import json
import pickle

import click
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from interictal.cli.reading import reading_options
from interictal.intake.diary import Question, Reading, diaries_of, read_diaries
from interictal.intake.diary.doses import medicines
from interictal.intake.diary.file import read_diary_file
from interictal.intake.diary.values import duration
from interictal.intake.reading import Upload
from interictal.models.forecast.evaluation import untrained
from interictal.models.replay import Member, day_inputs
from interictal.models.step.risk import DAY_ROWS
from interictal.schema.days import day_date
from interictal.schema.errors import InputError


def attack_dates(text, reading=Reading(remark=str, unlogged="clear")):  # noqa: B008
    (diary,) = read_diaries(Upload("log.csv", text.encode()), reading, scales=False)
    return [day_date(day).day for day in diary.days[diary.attack == 1].tolist()]


def test_a_forms_stamp_gives_way_to_the_date_of_the_headache():
    rows = "3/13/2025 8:00:00,2025-03-01,5\n3/13/2025 8:02:00,2025-03-02,6\n3/20/2025 8:00:00,2025-03-18,7"
    assert attack_dates(f"Timestamp,Date of headache,Severity\n{rows}") == [1, 2, 18]


def test_a_headache_since_yesterday_is_also_todays():
    assert attack_dates("2025-03-01 migraine since yesterday\n2025-03-05 migraine, wine yesterday") == [1, 5]


def test_titles_are_no_people():
    text = "Name,Date,Intensity\nBad one,2025-03-03,8\nAfter wine,2025-03-12,4\nMild,2025-03-20,2"
    assert attack_dates(text) == [3, 12, 20]


def test_under_pain_free_a_no_is_the_headache():
    text = "Date,Pain-free?,Sleep\n2025-03-03,yes,7\n2025-03-04,no,6\n2025-03-05,yes,7"
    with pytest.raises(Question) as asked:
        attack_dates(text)
    first = asked.value.choices[0]
    assert attack_dates(text, Reading(remark=str).answered(first.option, first.value)) == [4]


@pytest.mark.parametrize(
    ("text", "taken"),
    [
        ("no triptan", []),
        ("ran out of sumatriptan", []),
        ("didn't take anything", []),
        ("none needed", []),
        ("sleep, water, dark room", []),
        ("ibuprofen (no effect), rest", [("ibuprofen (no effect)", None)]),
        ("No Spa", [("No Spa", None)]),
        ("1/2 sumatriptan 100mg", [("sumatriptan", 50)]),
        ("2 Nurofen 200mg", [("Nurofen", 400)]),
        ("1 g paracetamol", [("paracetamol", 1000)]),
    ],
)
def test_what_is_written_under_medicine(text, taken):
    assert [(each.drug, each.mg) for each in medicines(text)] == taken


@pytest.mark.parametrize(
    ("column", "taken", "untaken", "classes"),
    [
        ("drug_class", "triptan", "", ["triptan"] * 10),
        ("Drug class", "non_opioid", "none", ["non_opioid"] * 10),
        ("doses", "2", "0", [None] * 10),
        ("acute_dose", "yes", "no", [None] * 10),
        ("Acute medication", "1", "0", [None] * 10),
        ("mg", "50", "", [None] * 10),
        # The same dose every day is a regimen.
        ("dose", "50", "50", []),
    ],
)
def test_a_dose_counts_though_no_column_names_its_medicine(column, taken, untaken, classes):
    rows = [f"2025-03-{day:02},{f'no,{untaken}' if day % 3 else f'yes,{taken}'}" for day in range(1, 32)]
    text = "\n".join([f"date,headache,{column}", *rows])
    file = read_diary_file(Upload("log.csv", text.encode()), Reading(remark=str))
    assert file.doses["drug_class"].to_list() == classes


def read(text):
    file = read_diary_file(
        Upload("log", text.replace(" / ", "\n").encode()), Reading(remark=str, unlogged="clear")
    )
    file.unused.refuse_faults()
    return file


ATTACKS = [
    {"start": "2025-03-13T20:00+01:00", "end": "2025-03-14T09:00+01:00"},
    {"start": "2025-03-20T08:00+01:00"},
]
# The attack days of each are the 13th, the 14th and the 20th.
WAYS = [
    "Dates,Severity / 13-14 March 2025,7 / 20 March 2025,4",
    "Date,Pain / 2025-03-13 to 2025-03-14,7 / 2025-03-20,4",
    'Date,Pain / "March 13\u201314, 2025",7 / "March 20, 2025 9:00 AM (GMT+1) \u2192 3:00 PM",4',
    "Datum;Stärke / 13.-14.03.2025;7 / 20.03.2025;4",
    "Migraines 2025 / Date,Pain / 13-14 Mar,7 / 20 Mar,4",
    "date,headache / 1-12 March 2025,no / 13-14 March 2025,yes / 15-19 March 2025,no / 20 March 2025,yes",
    "Date,Duration,Pain / 2025-03-13,two days,5 / 2025-03-20,half a day,4",
    "Start Date,End Date / 2025-03-13,2025-03-14 / 2025-03-20,same day",
    "when,event / 2025-03-20 16:00,migraine end / 2025-03-20 10:00,migraine start / "
    "2025-03-14 06:00,migraine end / 2025-03-13 22:00,migraine start",
    json.dumps({"version": 2, "data": {"attacks": ATTACKS, "places": [{"label": "home"}]}}, indent=1),
    "\n".join(map(json.dumps, ATTACKS)),
    json.dumps(
        {f"2025-03-{day}": {"pain": {"level": day % 5 + 2 * (day == 20)}} for day in (13, 14, 15, 20)}
    ),
    "My log /  / 13 March 2025 - migraine, left / 14 March 2025: migraine / still bad / 20 March 2025 migraine",
    "March 2025 / Mon,Tue,Wed,Thu,Fri,Sat,Sun / 24,25,26,27,28,1,2 / 3,4,5,6,7,8,9 / 10,11,12,13,14 x,15,16 / "
    ",,,x,,, / 17,18,19,20 migraine,21,22,23",
    "Kopfschmerzen März 2025;; / Tag;Stärke;Medikament / 13;stark; / 14;leicht; / 20;mittel;",
    "Date,Pain / February 2025, / 13,0 / March 2025, / 13,6 / 14,4 / 20,7",
    "Date,HA,,Date,HA / 2025-03-13,Y,,2025-03-19,N / 2025-03-14,Y,,2025-03-20,Y",
    "Date,Time,Pain / 2025-03-13,08:00,0 / ,12:00,7 / 2025-03-14,09:00,5 / 2025-03-20,10:00,3",
    "Date,Migraine / 2025-03-13,\u2713 / 2025-03-14,\u2714\ufe0f / 2025-03-15,x / 2025-03-20,\u2713",
    "21 March 2025 09:00 / date,headache / 2025-03-13 08:00,yes / 2025-03-14 08:00,yes / 2025-03-20 08:00,yes",
    "Date,Migraine,Headache / 2025-03-13,x, / 2025-03-14,x,x / 2025-03-15,,x / 2025-03-20,x,",
    "Date,Migraine (1=yes 2=no) / 2025-03-13,1 / 2025-03-14,1 / 2025-03-20,1 / 2025-03-30,2",
    "Date,Type,Pain / 2025-03-13,M,7 / 2025-03-14,M,5 / 2025-03-16,T,3 / 2025-03-20,M,6",
    "13-14 March 2025 migraine / 20 March 2025 migraine",
    "March 2025 / M,T,W,Th,F,Sa,Su / ,,,,,1,2 / 3,4,5,6,7,8,9 / 10,11,12,13 x,14 x,15,16 / "
    "17,18,19,20 x,21,22,23 / x = migraine,,,,,,",
    "Date;Céphalée / jeudi 13 mars 2025;++ / vendredi 14 mars 2025;+ / jeudi 20 mars 2025;+++",
    "Date,Pain / 2025-03-13 22:00 - 02:00,7 / 2025-03-20 20:00 - 00:00,4",
    "Date,Pain / 2025-03-13 22:00-06:00,7 / 2025-03-20,4",
    "Date,Pain / 2025-03-13 22:00-06:00,7 / 2025-03-14 09:00-06:00,7 / 2025-03-20 09:00-05:00,4",
    "13 March 2025 10pm - 2am migraine / 20 March 2025 migraine",
    "Date,Time,Pain / 2025-03-13,22:00 - 02:00,7 / 2025-03-20,10:00-2:00,4",
    "Date,Time,Pain / (d/m/y),(h),(0-10) / 13/03/2025,22:00 - 02:00,7 / 20/03/2025,08:00 - 09:00,4",
    "Datum;von-bis;Stärke / 13.03.2025;22:00-02:00;7 / 20.03.2025;08:00-12:00;4",
    "Start,End,Pain / 2025-03-13 08:00,next day,7 / 2025-03-20 08:00,12:00,4",
    "Date,Headache,Migraine (ICHD) / 2025-03-13,y,y / 2025-03-14,y,y / 2025-03-15,y,n / 2025-03-20,y,y",
    "Date,Migraine / 2025-03-13,yes / 2025-03-14,cont. / 2025-03-15,no / 2025-03-16,ditto / 2025-03-20,yes",
    "Date,Pain / 2025-03-13,7 / 2025-03-14,same / 2025-03-15,0 / 2025-03-16,same / 2025-03-20,4",
    "Date,Migraine / 2025-03-13,yes / 2025-03-14,yes / 2025-03-15,o / 2025-03-20,yes",
    "Date;Migraine / 13/03/2025;O / 14/03/2025;O / 15/03/2025;N / 20/03/2025;O",
    "Date,Migraine / 2025-03-13,\U0001f915 / 2025-03-14,\U0001f616 / 2025-03-15, / 2025-03-20,\U0001f915",
    "Date,Pain / 03/13/2025,7 / 14 March 2025,5 / 2025-03-20,4",
    "Date,Number of migraines / 2025-03-13,1 / 2025-03-14,2 / 2025-03-15,0 / 2025-03-20,3",
    "Date,Location,Pain / 2025-03-13,head,5 / 2025-03-14,head,4 / 2025-03-18,knee,4 / 2025-03-20,Head,6",
    "date,type / 2025-03-13,headache / 2025-03-14,headache / 2025-03-15,ibuprofen / 2025-03-20,headache",
    "Timestamp,Headache yesterday?,Severity / 2025-03-14 08:00,yes,5 / 2025-03-15 08:00,yes,3 / "
    "2025-03-16 08:00,no, / 2025-03-21 08:00,yes,4",
    json.dumps({"migraines": ["2025-03-13", "2025-03-14", "2025-03-20"], "triggers": ["wine"]}),
    json.dumps({"attacks": {"a1": ATTACKS[0], "a2": ATTACKS[1]}}),
    json.dumps({"version": 2} | {f"2025-03-{day}": {"pain": 5} for day in (13, 14, 20)}),
    json.dumps([*ATTACKS, None]),
    "Дата;Мигрень / 13.03.2025;да / 14.03.2025;да / 15.03.2025;нет / 20.03.2025;да",
]


@pytest.mark.parametrize("text", WAYS, ids=range(len(WAYS)))
def test_a_way_of_writing_days_down(text):
    (diary,) = diaries_of(read(text))
    assert [str(day_date(day)) for day in diary.days[diary.attack == 1].tolist()] == [
        f"2025-03-{day}" for day in (13, 14, 20)
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Date,Headache,Migraine (mum) / 2025-03-13,yes,yes / 2025-03-14,yes,no", "had a migraine"),
        ("Date,Location,Pain / 2025-03-13,knee,5 / 2025-03-18,head,4 / 2025-03-19,neck,4", "Which rows"),
        (
            "date,type,amount / 2025-03-13,headache,0 / 2025-03-15,Advil,1 / 2025-03-18,headache,3",
            "Which rows",
        ),
        ("Date,Migraine / 2025-03-13,x / 2025-03-14,o / 2025-03-15,x", "not yes or no"),
        ("Date,Migraine / 2025-03-15,no / 2025-03-14,cont. / 2025-03-13,yes", "not yes or no"),
        ("person,date,migraine / a,2025-03-13,yes / b,2025-03-14,same / b,2025-03-15,no", "not yes or no"),
        ("Date,Migraine / 2025-03-13,2 / 2025-03-14,-1 / 2025-03-15,0", "--missing -1"),
        (
            "Timestamp,Headache yesterday?,Pain,Stress / 2025-03-13 08:00,yes,5,3 / 2025-03-14 08:00,no,0,1",
            "had a headache",
        ),
        (
            "Timestamp,Headache today or yesterday? / 2025-03-13 20:00,yes / 2025-03-14 20:00,no",
            "What says",
        ),
        ("Date,Pain / 2025-03-13 10:00 - 2:00,5 / 2025-03-20,4", "ends before it starts"),
        ("Date,Pain / 30 Jun - 2 Jan 2025,5 / 20 March 2025,4", "ends before it starts"),
        ("Migraines 2025 / Date,Pain / 30 Dec - 2 Jan,5 / 20 Jan,4", "Which year"),
        ("2025-02-01 migraine / 2025-02-30 migraine", "line 2: "),
        (
            "My log /  / 2025-02-01 migraine / bad /  /  / 2025-02-30 migraine / 2025-03-09 migraine",
            "line 7: ",
        ),
        ('{"date": "2025-03-13", "headache": true} / {"date": "2025-03-14", "headache": "zz"}', "line 2: "),
        (
            "BEGIN:VCALENDAR / VERSION:2.0 / PRODID:x / BEGIN:VEVENT / DTSTART:20250315T090000 / "
            "RRULE:FREQ=DAILY / SUMMARY:Migraine / END:VEVENT / END:VCALENDAR",
            "line 4: ",
        ),
        ("Date,Status / 2025-03-13,Migraine / 2025-03-14,Migraine hangover", "Which rows"),
        ("Date,Left,Aura,Triptan / 2025-03-13,x,,x / 2025-03-19,,x,", "What says"),
        ("March 2025 / M,T,W,Th,F,Sa,Su / ,,,,,1,2 / 3,4,,6,7,8,9", "Which one is the day"),
        ("Date,Pain / 30-2 April 2025,5 / 9 April 2025,4", "ends before it starts"),
        (
            "when,event / 2025-03-13,migraine start / 2025-03-14,migraine end / 2025-03-20,migraine end",
            "no start",
        ),
        ('{"format": 1, "tables": {"entries": [{"date": "2025-03-13"}]}}', "copy from Interictal"),
        ('[{"date": "2025-03-13", "pain": 5}, {"da', "cannot be read"),
        pytest.param('[{"a":' * 5000 + "1" + "}]" * 5000, "cannot be read", id="deep"),
        pytest.param(json.dumps([{"k" * 999: {"pain": 1}}]), "nested too deeply", id="long"),
        pytest.param(json.dumps([{f"k{n}": 1} for n in range(5000)]), "too many fields", id="wide"),
        ("2025-03-01 migraine / 2025-03-05 didn't get a migraine", "Which rows"),
        ("2025-03-01 migraine / 2025-03-05 no migraine or nausea", "Which rows"),
        ("2025-03-01 migraine / 2025-03-05 migraine yesterday, fine now", "not about its own date"),
        ("date,note / 2025-03-01,migraine / 2025-03-05,had a headache 2 days ago", "not about its own date"),
        ("Migraines / 2025-03-01 bad one / 2025-03-25 fine today", "What says"),
        (
            "Migraines / date,note / 2025-03-01,bad one / 2025-03-09,awful / 2025-03-25,no headache",
            "What says",
        ),
        ("1 March 2025 migraine / 4 March migraine / 9 March 2025 migraine", "not a date"),
        ("2025-02-01 migraine / 2025-02-30 migraine / 2025-03-09 migraine", "not a date"),
        ("Date,Pain / 2025-03-05 - 07,5 / 2025-03-20,4 / 2025-03-22,4", "not a date"),
        ("Date,Pain / 3 March 2025/9 March 2025,7 / 20 March 2025,4 / 22 March 2025,4", "not a date"),
        ("Date,Worst pain / 1-7 March 2025,5 / 8-14 March 2025,3", "a week or more"),
        ('date,headache / 2025-03-01,yes / 2025-03-02,"no, but headache later"', "not yes or no"),
        (
            "March 2025 / M,T,W,Th,F,Sa,Su / ,,,,,1,2 / 3,4,5,6,7,8,9 / 10,x,12,x,14,x,16",
            "Which one is the day",
        ),
    ],
)
def test_what_would_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_diaries(Upload("log", text.replace(" / ", "\n").encode()), Reading(remark=str, unlogged="clear"))


@pytest.mark.parametrize(
    "note",
    [
        "no ibuprofen today",
        "no ibuprofen, paracetamol or aspirin",
        "out of Maxalt",
        "can't take ibuprofen",
        "will take Advil if worse",
        "picked up sumatriptan",
        "stopped codeine",
        "sumatriptan? no",
        "Triptan nicht genommen",
    ],
)
def test_a_medicine_that_is_only_spoken_of_is_listed_and_no_dose(note):
    said, text = [], f'date,headache,note\n2025-03-13,yes,"{note}"'
    assert read_diary_file(Upload("log", text.encode()), Reading(remark=said.append)).doses.is_empty()
    assert "no dose is counted" in " ".join(said)


def test_part_of_a_spelled_number_is_no_duration():
    assert [duration(text, 1) for text in ("forty-five minutes", "five hours")] == [None, 5]


@pytest.mark.parametrize(
    ("text", "drugs"),
    [
        ("date,migraine,Rescue Med Used / 2025-03-13,TRUE,TRUE / 2025-03-14,FALSE,FALSE", ["medicine"]),
        ("date,migraine,meds / 2025-03-13,yes,did not need any / 2025-03-14,no,n.a.", []),
        ("date,headache,meds / 1-3 March 2025,yes,Zomig / 4-9 March 2025,no,", ["Zomig"]),
        (
            "date,headache,notes / 2025-03-13,yes,took 2 Anadin Extra then sumatripan 50mg / 2025-03-14,no,Advil / "
            "2025-03-15,yes,no triptan. should refill Maxalt / 2025-03-16,yes,ibuprofen didn't help",
            ["Anadin Extra", "sumatripan", "ibuprofen"],
        ),
        (
            "date,headache,note / 2025-03-13,yes,woke up and took Advil 400mg with Tylenol 1g. Advil helped",
            ["Advil", "Tylenol"],
        ),
        ('[{"date": "2025-03-13", "pain": 5, "meds": [{"name": "Zomig", "taken": false}]}]', []),
        ("date,pain,drug,taken / 2025-03-13,5,Zomig,no / 2025-03-14,5,Advil,yes", ["Advil"]),
        ("date,pain,drug,status / 2025-03-13,5,Zomig,skipped / 2025-03-14,5,Advil,taken", ["Advil"]),
        ("date,pain,drug,missed / 2025-03-13,8,Zomig,yes / 2025-03-14,5,Advil,no", ["Zomig", "Advil"]),
        ("date,pain,drug,missed / 2025-03-13,8,Topamax,yes / 2025-03-14,5,Advil,no", ["Advil"]),
        ("date,drug,skipped / 2025-03-13,Zomig,yes / 2025-03-14,Advil,no", ["Advil"]),
        ("date,migraine,meds / 2025-03-13,yes,Zomig / 2025-03-14,no,x / 2025-03-15,no,", ["Zomig"]),
        ("date,pain,meds / 2025-03-13,7,Zomig / 2025-03-19,2,\u2717", ["Zomig"]),
        (
            "date,migraine,meds / 2025-03-13,yes,Zomig / 2025-03-14,yes,x / 2025-03-15,no,",
            ["Zomig", "medicine"],
        ),
        ("date,pain,meds / 2025-03-13,7,Zomig / 2025-03-14,5,''", ["Zomig", "Zomig"]),
        (
            '[{"date": "2025-03-13", "pain": 5, "meds": [{"id": 7, "name": "Zomig", "dose": "5 mg"}]}]',
            ["Zomig"],
        ),
    ],
)
def test_the_doses_of_a_file(text, drugs):
    assert read(text).doses["drug"].to_list() == drugs


@pytest.mark.parametrize(
    "schedule", ["M/W/F", "Mon, Wed and Fri", "(Tu-Th-Sa)", "MWF", "every other day", "QOD"]
)
def test_a_written_schedule_makes_rimegepant_a_preventive(schedule):
    taken = medicines(f"Nurtec 75mg {schedule}, Nurtec")
    assert [each.drug_class for each in taken] == ["preventive", None]
    file = read(f'Drug,Start,Frequency / Nurtec,2025-03-13,"{schedule}" / Maxalt,2025-03-01,PRN')
    assert (len(file.treatments), len(file.episodes)) == (1, 0)


@pytest.mark.parametrize(
    "rows",
    [
        "30 Dec - 2 Jan 2025,5 / 20 Jan 2025,4",
        "30 Dec 2024 - 2 Jan,5 / 20 Jan 2025,4",
        "30.12.-02.01.2025,5 / 20.01.2025,4",
        "12/30-1/2/2025,5 / 1/20/2025,4",
        "20 Jan 2025,4 / 30 Dec - 2 Jan,5 / 1 Dec,0",
        "1 Dec 2024,0 / Dec 30 - Jan 2,5 / 20 Jan,4",
        "30 Dec - 2 Jan 2025,5 / 10 Jan,0 / 20 Jan,4",
    ],
)
def test_a_range_over_a_new_year(rows):
    (diary,) = diaries_of(read(f"Date,Pain / {rows}"))
    days = [str(day_date(day)) for day in diary.days[diary.attack == 1].tolist()]
    assert days == ["2024-12-30", "2024-12-31", "2025-01-01", "2025-01-02", "2025-01-20"]


def test_the_times_of_a_range():
    file = read("Date,Time,Pain / 2025-03-13,22:00 - 02:00,7 / 2025-03-20,2:00 - 4:00 pm,4")
    assert file.episodes.select("start_time", "end_time").rows() == [(22 * 60, 2 * 60), (14 * 60, 16 * 60)]


def test_a_row_for_each_day_and_question():
    answers = [(13, "headache", 1), (13, "sleep", 6), (14, "sleep", 8), (14, " Headache", 0)]
    file = read("date,variable,value" + "".join(" / 2025-03-{},{},{}".format(*each) for each in answers))
    assert file.entries.select("headache", "sleep").rows() == [(True, 6), (False, 8)]


@pytest.mark.parametrize(
    ("name", "records", "days", "said"),
    [
        ("medications", [{"date": "2025-03-12", "name": "Maxalt"}], [12], 'doses from "medications"'),
        ("doses", [{"date": "2025-03-13", "drug": "Advil", "note": "ok"}], [13], 'without its "note"'),
        ("meds", {"2025-03-20": ["Advil", "Zomig"]}, [20, 20], 'doses from "meds"'),
        ("medications", [{"createdAt": "2025-03-12", "name": "Maxalt"}], [], 'not read: "medications"'),
        ("medications", [{"date": "2025-03-12", "medicationId": 3}], [], 'not read: "medications"'),
        ("periods", ["2025-03-12"], [], 'not read: "periods"'),
        ("places", {"p1": {"seen": "2025-03-12"}}, [], 'not read: "places"'),
    ],
)
def test_a_second_list_is_read_or_named(name, records, days, said):
    file = read(json.dumps({name: records, "attacks": ATTACKS}))
    assert [day_date(day).day for day in file.doses["day"]] == days
    assert file.understood.attack_days == 3 and said in str(file.understood)


def test_nights_are_not_offered_as_attacks():
    text = json.dumps({"attacks": ATTACKS, "nights": [{"start": "2025-03-10", "sleep": 7}]})
    with pytest.raises(Question) as asked:
        read(text)
    assert [choice.value for choice in asked.value.choices] == ["attacks", "nights"]


def test_a_place_is_never_a_factor():
    days = [
        {"date": f"2025-03-1{day}", "pain": day, "tea": day, "place": {"lat": 51 + day / 9}}
        for day in range(4)
    ]
    assert [factor.name for factor in read(json.dumps(days)).factors] == ["tea"]


@pytest.mark.parametrize(
    ("text", "pains"),
    [
        ("start,end,pain / 2025-03-13,2025-03-14,7 / 2025-03-16,,3", [np.nan, np.nan, np.nan, 3]),
        ("start,pain / 2025-03-13,7 / 2025-03-16,3", [7, np.nan, np.nan, 3]),
    ],
)
def test_the_forecast_is_given_the_pain_of_listed_attacks_without_an_end(text, pains):
    (diary,) = diaries_of(read(text))
    assert_array_equal(day_inputs(diary)[:, list(DAY_ROWS).index("worst_pain")], pains)


def test_an_evaluation_gains_nothing_from_a_pain_that_was_known_only_afterwards():
    def risks(long, short):
        text = f"start,end,pain / 2025-03-03,2025-03-06,{long} / 2025-03-16,2025-03-16,{short}"
        return untrained([Member(*diaries_of(read(text)))]).risks

    assert_array_equal(risks(9, 2), risks(2, 9))


def test_a_commands_reading_can_go_to_another_process():
    command = click.command()(reading_options(lambda reading: pickle.loads(pickle.dumps(reading))))
    assert command.main(["--year", "2025"], standalone_mode=False).year == 2025


def test_a_choice_keeps_its_capitals():
    with pytest.raises(Question, match=r"\(Excel's CSV in Western Europe"):
        read_diary_file(Upload("log", "Datum;Stärke\n".encode("cp1252")), Reading())
