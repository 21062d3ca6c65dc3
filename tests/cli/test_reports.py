import datetime
import html
import io
import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from needs import chromium
from patients import at, dense, dose, send, sparse
from phones import NOON, TODAY, day, entry
from records_strategy import tables

from interictal.export.reports.cohort import cohort_report
from interictal.server.downloads import loading, personal
from interictal.server.service import Service
from interictal.server.store import people


def words(page):
    body = re.sub(r"<(?:/?b|/?sub)>", "", page.partition("<body>")[2])
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def table(page, id_):
    """The cells of the first table at or after an id, without its head."""
    body = page.partition(f'id="{id_}"')[2].partition("</table>")[0].partition("</thead>")[2]
    rows = re.findall(r"<tr>(.*?)</tr>", body, re.DOTALL)
    return [
        [words(f"<body>{cell}") for cell in re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row, re.DOTALL)]
        for row in rows
    ]


@pytest.fixture
def report(cli, server):
    return lambda name, *flags: cli("report", "--data", server.directory, "--person", name, *flags).stdout


@pytest.fixture
def of_file(cli, tmp_path):
    def run(lines, *flags):
        (tmp_path / "diary.csv").write_text("\n".join(lines))
        return cli("report", tmp_path / "diary.csv", *flags).stdout

    return run


def months_of(headaches, migraines, medicine, months=4):
    """A diary file of whole months, in which `medicine` gives the drug for each day of the month."""
    lines, date = ["date,headache,migraine,medication"], datetime.date(2025, 1, 1)
    while date.month <= months:
        lines.append(f"{date},{date.day <= headaches},{date.day <= migraines},{medicine(date.day)}")
        date += datetime.timedelta(1)
    return lines


@pytest.mark.parametrize(
    ("medicine", "said"),
    [
        (lambda day: "ibuprofen" * (day <= 12), "below threshold."),
        (
            lambda day: "sumatriptan" if day <= 6 else "ibuprofen" * (day <= 12),
            "threshold reached, Jan 2025 to Apr 2025, with several classes together.",
        ),
        (lambda day: "sumatriptan" * (day <= 10), "threshold reached, Jan 2025 to Apr 2025, with triptans."),
        (lambda day: "rimegepant" * (day <= 15), "below threshold."),
        (lambda day: "", "cannot tell, as no medicines were logged."),
    ],
)
def test_the_worked_examples_of_overuse(of_file, medicine, said):
    text = words(of_file(months_of(15, 8, medicine)))
    assert f"Medication overuse (ICHD-3 day counts): {said}" in text
    assert "Chronic migraine (ICHD-3 day counts): threshold reached, Jan 2025 to Apr 2025." in text


def test_months_are_counted_and_three_are_too_few(of_file):
    page = of_file(months_of(16, 9, lambda day: "sumatriptan 50 mg" * (day <= 10), months=3))
    assert table(page, "months") == [
        [f"{month} 2025", f"{days}/{days}", "16", "9", "", "10", "10"]
        for month, days in (("Jan", 31), ("Feb", 28), ("Mar", 31))
    ]
    assert table(page, "medicines")[0][1:] == ["Triptan", "50", "30"]
    text = words(page)
    assert "16.0 headache days a month, 9.0 of them migraine, and 10.0 days with acute medicine" in text
    assert "cannot tell, as this covers under four months. The counts were met for 3 months" in text
    assert "3 attacks since 1 Jan 2025. Median length 9 days" in text
    assert [page.count(f'title="{kind}') for kind in ("migraine", "headache", "clear")] == [27, 21, 42]


def counts(figures):
    names = ("month", "days_completed", "headache_days", "migraine_days", "acute_days")
    return [[month[name] for name in names] for month in figures["months"]]


@pytest.mark.parametrize(
    ("drug", "overuse", "said"),
    [
        ("Sumatriptan", "reached", "with triptans."),
        ("Reyvow", "reached", "with ditans."),
        ("Ubrelvy", "below", "below threshold."),
        ("the blue ones", "unknown", "have no known class. On 48 days a medicine could not be classified"),
    ],
)
def test_any_medicine_makes_an_acute_day_wherever_it_is_read(
    cli, server, phone, of_file, drug, overuse, said
):
    dates = [datetime.date(2025, 1, 1) + datetime.timedelta(i) for i in range(120)]
    rows = [{"id": f"r{date}", "date": str(date)} for date in dates]
    send(
        phone,
        entries=[
            row | {"headache": date.day <= 16, "migraine": date.day <= 9}
            for row, date in zip(rows, dates, strict=True)
        ],
        doses=[row | {"drug": drug} for row, date in zip(rows, dates, strict=True) if date.day <= 12],
    )
    stored = ("report", "--data", server.directory)
    for figures in (
        phone.get("/v1/report.json"),
        json.loads(cli(*stored, "--json").stdout),
        json.loads(of_file(months_of(16, 9, lambda day: drug * (day <= 12)), "--json")),
    ):
        assert counts(figures) == [
            [f"2025-0{n}", days, 16, 9, 12] for n, days in enumerate((31, 28, 31, 30), 1)
        ]
        assert figures["overuse"] == overuse
    page = phone.request("GET", "/v1/report").text
    assert [row[5] for row in table(page, "months")] == ["12"] * 4
    assert said in words(page)
    assert "12.0 days with acute medicine" in words(page)
    assert "gaps" not in words(page)
    assert table(cli(*stored, "--cohort").stdout, "counts")[0][1:] == [
        "120",
        "64",
        "36",
        "48",
        "reached",
        overuse,
    ]


@pytest.mark.parametrize(
    ("days", "last", "said"),
    [
        (
            (21, 17, 21, 19, 16, 20, 14, 15),
            31,
            "with triptans. The last month meets the counts again (Aug 2025).",
        ),
        ((21, 17, 21, 19, 16, 14, 15, 2), 3, "The counts were met again in Jul 2025."),
        ((21, 17, 21, 19, 16, 20, 15, 2), 3, "with triptans. The last month is not complete."),
        ((21, 17, 21, 19, 16, 20, 15, 2), 31, "with triptans. The counts logged since do not reach it."),
        ((21, 17, 21, 3, 3, 3, 3, 15), 31, "it takes four in a row. The last month meets the counts."),
        (
            (3, 3, 3, 3, 20, 20, 20, 2),
            3,
            "cannot tell, as the diary covers only part of its first or last month",
        ),
    ],
)
def test_what_came_after_a_threshold_is_told(of_file, days, last, said):
    dates = (datetime.date(2025, 1, 1) + datetime.timedelta(i) for i in range(212 + last))
    ached = {date: date.day <= days[date.month - 1] for date in dates}
    lines = [f"{date},{yes},{'sumatriptan' * yes}" for date, yes in ached.items()]
    assert said in words(of_file(["date,headache,medication", *lines])).partition("Medication overuse")[2]


def test_since_counts_from_that_day_and_thresholds_look_further_back(cli, server, phone, of_file, tmp_path):
    lines = months_of(16, 9, lambda day: "sumatriptan" * (day <= 12), months=5)
    figures = json.loads(of_file(lines, "--json", "--since", "2025-04-08"))
    assert counts(figures) == [["2025-04", 23, 9, 2, 5], ["2025-05", 31, 16, 9, 12]]
    assert (figures["overuse"], figures["medicines"][0]["days"]) == ("reached", 17)
    page = of_file(lines, "--since", "2025-04-08")
    assert "8 Apr 2025 to 31 May 2025. Coverage: 54 of 54 days" in words(page)
    assert page.count('title="migraine') == 11
    assert "no entries from 1 Jun 2025 on" in words(of_file(lines, "--since", "2025-06-01"))

    phone.push(
        entry("a", -800, headache=True), entry("b", -700, headache=True), entry("c", -1, headache=True)
    )
    months = phone.get("/v1/report.json", since=day(-750))["months"]
    assert (len(months), sum(month["headache_days"] for month in months)) == (26, 2)
    assert phone.get("/v1/report.json", since=day(0))["months"] == []
    assert phone.request("GET", f"/v1/report?since={day(0)}&until={day(-1)}").status_code == 400
    backwards = ("--since", "2025-02-01", "--until", "2025-01-01")
    assert "after --until" in cli("report", tmp_path / "diary.csv", *backwards, fails=True).stderr


def test_a_treatment_dose_outcomes_and_hours_reach_the_page(phone):
    attacks = {*range(-180, -90, 2), -88, -78, -68, *range(-60, 0, 2)}
    course = {"start_date": day(-90), "end_date": day(-61), "stop_reason": "Tingling"}
    night = {"start_date": day(-4), "start_time": "23:00", "end_date": day(-3), "end_time": "01:30"}
    send(
        phone,
        entries=[entry(f"e{i}", i, migraine=i in attacks) for i in range(-180, -10)],
        treatments=[{"id": "t", "drug": "Topiramate", **course}],
        episodes=[{"id": "n", **night}],
        doses=[
            dose(-70, "Topamax", None),
            dose(-88, "Imigran", None) | {"pain_before": 7, "pain_2h": 0},
            dose(-78, "Imigran", None) | {"pain_before": 7, "pain_2h": 3},
            dose(-68, "sumatriptan", None) | {"pain_before": 7, "pain_2h": 7},
        ],
    )
    page = phone.request("GET", "/v1/report").text
    (row,) = table(page, "preventives")
    assert (row[2], row[4], row[6][:4]) == ("90 → 30", "15.0 → 3.0", "\u221280%")
    assert table(page, "medicines")[0][3:] == ["3", "1 of 3", "2 of 3", "0 of 1"]
    for said in ("Imigran: pain-free at 2 h in 1 of 3.", "stopped: Tingling", "One lasted 2.5 hours"):
        assert said in words(page)
    (treatment,) = phone.get("/v1/report.json")["treatments"]
    assert (treatment["days_on"], treatment["change"]) == (30, pytest.approx(-0.8))


def test_a_files_doses_and_times_reach_the_figures(of_file):
    times = [f"2025-01-01,{hour}:00,2025-01-01,{hour + 1}:30" for hour in (10, 14, 20)]
    figures = json.loads(
        of_file(["start_date,start_time,end_date,end_time", *times], "--json", "--unlogged", "clear")
    )
    assert (figures["attacks"], figures["median_hours"]) == (3, 1.5)
    figures = json.loads(of_file(["date,headache,medication,pain_2h", "2025-01-01,1,Zomig,0"], "--json"))
    assert figures["medicines"][0]["pain_free"] == {"k": 1, "n": 1}
    figures = json.loads(of_file(months_of(2, 2, lambda day: "Nurtec" * (day % 2)), "--json"))
    assert [month["acute_days"] for month in figures["months"]] == [0] * 4


def test_a_threshold_of_the_past_is_not_read_out_as_present(server, report):
    dense(server)
    text = words(report("Dense"))
    assert "threshold reached, May 2025 to Dec 2025. The counts logged since do not reach it." in text
    text = words(report("Dense", "--months", 5))
    assert "below threshold. It was reached earlier, May 2025 to Dec 2025." in text
    text = words(report("Dense", "--until", "2025-12-31"))
    assert "to 31 Dec 2025. Coverage" in text
    assert "Topiramate" not in text


def test_before_and_after_a_preventive(phone, report):
    entries = [entry(f"e{i}", i, migraine=i % (3 if i < -90 else 6) == 0) for i in range(-180, 0)]
    send(phone, entries=entries, doses=[dose(i, "Propranolol", "preventive") for i in range(-90, 0)])
    page = report(phone.name)
    assert table(page, "preventives")[0][2:] == [
        "90 → 90",
        "10.0 → 5.0",
        "10.0 → 5.0",
        "\u2013",
        "\u221250% (\u221271% to \u221215%)",
    ]
    assert "Other headaches were not recorded" in words(page)


def test_attacks_logged_in_one_tap_in_place_of_the_form_are_in_the_rate(phone, report):
    entries = [entry(f"e{i}", i, headache=False) for i in range(-90, 0) if i % 5]
    send(phone, entries=entries, episodes=[{"id": f"a{i}", "start_date": day(i)} for i in range(-90, 0, 5)])
    assert "6.0 headache days a month, 6.0 of them migraine" in words(report(phone.name))


def test_a_sparse_diary_gets_counts_and_no_rates(server, report):
    sparse(server)
    text = words(report("Sparse"))
    assert "Coverage: 11 of 50 days (22%), so counts are lower bounds" in text
    assert "4 headache days, 3 of them migraine" in text
    assert "Too few recent days were completed for a monthly rate (9 of the last 50)" in text
    assert "Simulated data" in text


@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(push=tables())
def test_any_diary_gives_a_page_in_which_text_stays_text(server, push):
    phone = server.phone()
    send(phone, **push)
    out, db = io.BytesIO(), server.service.db
    for until in (None, TODAY - datetime.timedelta(6)):
        db.read(personal.write, phone.person, personal.REPORT, at(0, 12), out, personal.Period(until=until))
    page = out.getvalue().decode() + cohort_report(
        [db.read(loading.load, phone.person, int(NOON * 1000))], 20619, now=NOON
    )
    assert "<b>bold" not in page
    for month in phone.get("/v1/report.json")["months"]:
        assert month["migraine_days"] <= month["headache_days"] <= month["days"]
        assert max(month["overuse_days"], month["unclassified_days"]) <= month["acute_days"]
    assert not re.search(r"\b(nan|inf|None)\b", words(page))


def test_real_files(cli, shared):
    real = shared / "data/diaries/kostecki_dillon.csv"
    assert "Choose one with --person" in cli("report", real, fails=True).stderr
    assert "Coverage" in cli("report", real, "--person", "1").stdout
    rates = cli("attacks", real, "--csv").stdout.splitlines()[1].split(",")
    mu = table(cli("report", real, "--cohort").stdout, "transitions")[0]
    assert mu[4:6] == [f"{int(rates[2]):,}", f"{float(rates[3]):.3f}"]
    buddy = shared / "data/formats/migraine_buddy_2024.csv"
    assert "<th>Timed</th>" in cli("report", buddy, "--unlogged", "clear").stdout


def test_a_cohorts_adherence_silence_and_late_entries(cli, server, monkeypatch):
    server.time = at(-10, 12) / 1000
    keen, lapsed, never = (server.phone(f"Name {n}", timezone="America/New_York") for n in range(3))
    server.time = NOON
    # 05:00 and 07:00 of the next day in New York, and then an edit long after.
    hours = {-2: 24 + 9, -3: 24 + 11}
    keen.push(
        *(entry(f"e{i}", i, "pm", headache=False, recorded_at=at(i, hours.get(i, 23))) for i in range(-10, 0))
    )
    keen.push(entry("e-9", -9, "pm", headache=True, recorded_at=at(0, 11)))
    lapsed.push(entry("a", -10, "am", sleep=7), entry("b", -6, headache=False))
    simulated = dense(server, days=30)
    uid = {
        one: server.service.db.read(people.get, one.person).uid for one in (keen, lapsed, never, simulated)
    }
    monkeypatch.setitem(Service.__init__.__kwdefaults__, "clock", lambda: NOON)

    page = cli("report", "--data", server.directory, "--cohort").stdout
    rows = {row[0]: row[2:8] for row in table(page, "adherence")}
    assert rows[uid[keen]] == ["10", "100%", "100%", "0%", "100%", "1/10"]
    assert rows[uid[lapsed]] == ["10", "20%", "10%", "10%", "10%", "\u2013"]
    assert f"simulated-{uid[simulated]}" in rows
    assert table(page, "quiet") == [[uid[lapsed], "9 Jun 2026", "5"], [uid[never], "Never", "9"]]
    # The simulated person's 30 days are not among them.
    assert table(page, "description")[0][3] == "5.5"
    assert "Name " not in page
    assert "wine" not in page
    assert "Name 1" in cli("report", "--data", server.directory, "--cohort", "--names").stdout


def crowded(server):
    """Everything that makes a report long, at once."""
    phone = dense(server, "W" * 200, live_days=45)
    long = "Wm " * 60
    classes = (
        "triptan",
        "ergotamine",
        "opioid",
        "combination",
        "non_opioid",
        "gepant",
        "other",
        "preventive",
    )
    doses = [dose(-200 - 9 * i, f"{i} {long}", kind, 1000) for kind in classes for i in range(9)]
    attacks = {row["date"] for row in phone.rows().values() if row["migraine"]}
    factors = [{"id": f"f{i}", "name": f"{i} {long}", "kind": "binary"} for i in range(24)]
    values = [
        {
            "id": f"v{i}_{n}",
            "factor_id": f"f{i}",
            "date": day(n),
            "value": int(i < 8 and day(n + 1) in attacks),
        }
        for i in range(24)
        for n in range(-200, 0)
    ]
    symptoms = ",".join(f"{i} {long}" for i in range(9))
    episodes = [{"id": f"s{n}", "start_date": day(-n), "symptoms": symptoms} for n in range(300, 330)]
    send(phone, doses=doses, factors=factors, factor_values=values, episodes=episodes)
    return phone


def test_it_prints_on_one_or_two_sheets_fits_a_phone_and_fetches_nothing(server, report):
    from playwright.sync_api import sync_playwright

    pages = {1: report(sparse(server).name), 2: report(crowded(server).name)}
    with sync_playwright() as playwright:
        tab, requests = playwright.chromium.launch(executable_path=chromium()).new_page(), []
        tab.on("request", requests.append)
        for sheets, page in pages.items():
            tab.set_content(page)
            for paper in ("A4", "Letter"):
                assert len(re.findall(rb"/Type /Page\b", tab.pdf(format=paper))) == sheets
            for width in (360, 390, 768):
                tab.set_viewport_size({"width": width, "height": 700})
                assert tab.evaluate(
                    "[...document.querySelectorAll('html, .wide')].every(e => e.scrollWidth <= e.clientWidth)"
                )
    assert requests == []
