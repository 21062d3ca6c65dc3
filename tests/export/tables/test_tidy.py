import csv
import hashlib
import io
import json
import signal
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from needs import ROOT
from patients import dense, send
from phones import day, entry
from records_strategy import TEXT, tables

from interictal.export.tables.spreadsheet import to_csv
from interictal.intake.diary import Reading, read_diaries
from interictal.models.clinical import monthly_counts
from interictal.schema.days import day_date
from interictal.server.downloads import cohort, loading
from interictal.server.store import people

SEEDED = settings(max_examples=40, suppress_health_check=list(HealthCheck))


def parse(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def download(phone):
    zipped = zipfile.ZipFile(
        io.BytesIO(phone.request("GET", "/v1/export/tables.zip").raise_for_status().content)
    )
    return {name.removesuffix(".csv"): zipped.read(name).decode() for name in zipped.namelist()}


def written(folder):
    return {path.stem: path.read_bytes().decode() for path in folder.iterdir()}


@SEEDED
@given(
    push=tables(
        names=st.sampled_from(["wine", "Wine", "stress", "=cmd()", "Time", "a, b", "-5°", "name", "id"])
    )
)
def test_entries_read_back_as_a_diary_file(server, tmp_path, push):
    phone = server.phone()
    # A table of entries holds neither episodes nor ranges of clear days.
    push["entries"].append(entry("always", -3, headache=False))
    send(phone, **push | {"episodes": [], "profile": []})
    files = download(phone)
    stored = server.service.db.read(loading.load, phone.person, server.service.now()).diary
    (tmp_path / "entries.csv").write_bytes(files["entries"].encode())
    names = [name.removeprefix("'") for name in list(parse(files["entries"])[0])[23:]]
    kinds = dict(zip(names, (row["kind"] for row in parse(files["factors"])), strict=True))

    reading = Reading(factor=kinds, unlogged="unknown", remark=lambda _: None)
    (read,) = read_diaries(tmp_path / "entries.csv", reading)
    assert (read.person, read.start) == (stored.person, stored.start)
    np.testing.assert_array_equal(read.details, stored.details)
    np.testing.assert_array_equal(read.scored, stored.scored)
    assert [variable.kind for variable in read.variables] == [variable.kind for variable in stored.variables]
    np.testing.assert_array_equal(read.slots, stored.slots)
    np.testing.assert_array_equal(read.attack, stored.attack)


@SEEDED
@given(push=tables(), note=TEXT)
def test_no_cell_is_a_formula_and_the_dictionary_has_every_column(server, push, note):
    phone = server.phone()
    push["entries"].append(entry("noted", -20, note=note))
    send(phone, **push)
    files = download(phone)
    dictionary = parse(files.pop("dictionary"))
    for table, text in files.items():
        header, *rows = csv.reader(io.StringIO(text, newline=""))
        assert header == [row["column"] for row in dictionary if row["table"] == table and row["column"]]
        for cell in (cell for row in (header, *rows) for cell in row):
            assert not cell.startswith(tuple("=+-@\t\r")) or float(cell) < 0
    assert parse(files["entries"])[0]["note"] == parse(to_csv(pl.DataFrame({"note": [note]})))[0]["note"]


def test_days_and_attacks_follow_the_papers_example(phone):
    attacks = [0, 1, 1, 0, 1, 0, 0, None, 1]
    phone.push(
        *(entry(f"e{i}", i - 9, migraine=a, pain=a and i) for i, a in enumerate(attacks) if a is not None)
    )
    files = download(phone)
    days = parse(files["days"])
    assert [row["attack"] for row in days] == ["0", "1", "1", "0", "1", "0", "0", "", "1"]
    assert [row["state"] for row in days] == ["W", "W", "1", "2", "3", "4", "Q", "W", "unknown"]
    assert [row["date"] for row in days if row["locked"] == "1"] == [day(-6)]
    assert [list(row.values())[1:] for row in parse(files["attacks"])] == [
        [day(-8), day(-5), "4", "1", "1", "4"],
        [day(-1), day(-1), "1", "0", "0", "8"],
    ]


def columns(text, *names):
    return [tuple(row[name] for name in names) for row in parse(text)]


def test_days_tell_declared_and_measured_days_from_logged_ones(phone):
    send(
        phone,
        profile=[{"id": "profile", "clear_days": f"{day(-6)}/{day(-3)}"}],
        entries=[
            entry("a", -5, "pm", headache=False),
            entry("b", -4, "am", headache=False),
            entry("c", -2, sleep=7.4, headache=False, source="Watch"),
            entry("d", -1, "am", sleep=7.4, stress=3, source="Watch"),
            entry("e", -1, "am", sleep=5, headache=True, nausea=False, hours=2.5),
        ],
        episodes=[{"id": "e", "start_date": day(-3)}],
    )
    files = download(phone)
    assert columns(
        files["days"], "logged", "declared", "scored", "attack", "headache_day", "sleep", "hours"
    ) == [
        ("0", "1", "1", "0", "0", "", ""),
        ("1", "0", "1", "0", "0", "", ""),
        ("1", "1", "1", "0", "0", "", ""),
        ("1", "0", "1", "1", "1", "", ""),
        ("0", "0", "0", "", "", "7.4", ""),
        ("1", "0", "0", "", "1", "5", "2.5"),
    ]
    assert columns(files["entries"], "source", "sleep", "stress", "nausea")[-2:] == [
        ("", "5", "", "0"),
        ("measured", "", "3", ""),
    ]


def test_acute_days_count_any_medicine_but_a_preventive_even_beyond_the_entries(phone):
    taken = {-5: "Sumatriptan", -4: "Topamax", -3: "the blue one", -2: "Nurtec", 0: "Nurofen Plus"}
    send(
        phone,
        entries=[entry("a", -3, headache=True)],
        doses=[{"id": f"d{at}", "date": day(at), "drug": drug, "pain_2h": 0} for at, drug in taken.items()],
        treatments=[{"id": "t", "drug": "rimegepant", "start_date": day(-2), "mg": 75}],
    )
    files = download(phone)
    assert columns(files["days"], "date", "acute_day", "attack") == [
        (day(at), acute, "1" * (at == -3)) for at, acute in enumerate("101001", -5)
    ]
    assert columns(files["doses"], "drug_class", "ingredients", "pain_2h") == [
        ("triptan", "sumatriptan", "0"),
        ("preventive", "topiramate", "0"),
        ("", "", "0"),
        ("preventive", "rimegepant", "0"),
        ("combination", "codeine + ibuprofen", "0"),
    ]
    assert columns(files["treatments"], "drug", "start_date", "end_date", "mg") == [
        ("rimegepant", day(-2), "", "75")
    ]


@SEEDED
@given(push=tables())
def test_days_add_up_to_the_clinical_counts(server, push):
    phone = server.phone()
    send(phone, **push)
    person = server.service.db.read(loading.load, phone.person, server.service.now())
    days = parse(phone.request("GET", "/v1/export/days.csv").text)
    for month in monthly_counts(person.diary, person.doses, person.treatments):
        own = [row for row in days if row["date"][:7] == str(day_date(month.first_day))[:7]]
        assert [
            sum(row[name] == "1" for row in own) for name in ("scored", "headache_day", "attack", "acute_day")
        ] == [month.days_completed, month.headache_days, month.migraine_days, month.acute_days]


def test_numbers_keep_every_digit_and_have_no_exponent(phone):
    spelled = ["0", "20", "100.5", "0.30000000000000004", "0.00000012", ""]
    values = [-0.0, 20.0, 100.5, 0.1 + 0.2, 1.2e-7, None]
    send(phone, entries=[entry(f"e{at}", at - 9, stress=value) for at, value in enumerate(values)])
    assert [row["stress"] for row in parse(download(phone)["entries"])] == spelled


def test_the_forecasts_table_gives_the_track_record(server):
    phone = dense(server, days=40, live_days=20)
    rows = parse(phone.request("GET", "/v1/export/forecasts.csv").text)
    for horizon, score in phone.get("/v1/track-record").items():
        counted = [row for row in rows if row["counted"] == "1" and row["horizon"] == horizon]
        errors = [(float(row["risk"]) - int(row["attack"])) ** 2 for row in counted]
        assert (len(errors), np.mean(errors)) == pytest.approx((score["days"], score["brier"]))
    assert {row["person"] for row in rows} == {"Dense (simulated)"}


def secretive(server, name):
    phone = server.phone(name, timezone="Arctic/Longyearbyen")
    send(
        phone,
        entries=[
            entry("secret-id", -1, headache=True, note="secret note"),
            entry("secret-watch", -1, sleep=7, source="Hidden's secret watch"),
        ],
        treatments=[
            {"id": "secret", "drug": "secret cure", "start_date": day(-9), "stop_reason": "secret reason"}
        ],
        episodes=[{"id": "secret", "start_date": day(-3), "symptoms": "secret symptom", "note": "secret"}],
        doses=[{"id": "secret", "date": day(-1), "drug": "secret drug", "drug_class": "triptan"}],
        factors=[
            {"id": f"secret-{name[-1]}", "name": "secret factor", "unit": "secret unit", "kind": "hurdle"}
        ],
        factor_values=[{"id": "secret", "factor_id": f"secret-{name[-1]}", "date": day(-1), "value": 2}],
    )
    return server.service.db.read(people.get, phone.person).uid


def test_a_cohort_is_pseudonymous_and_without_free_text_by_default(cli, server, tmp_path):
    uids = {secretive(server, f"Hidden {letter}") for letter in "AB"}
    simulated = server.service.db.read(people.get, server.phone(simulated=True).person).uid

    def export(*flags):
        cli("export", "csv", "--data", server.directory, "--out", tmp_path / "out", *flags)
        return written(tmp_path / "out")

    files = export()
    assert not any(word in text for text in files.values() for word in ("secret", "Hidden", "Arctic"))
    assert {row["person"] for row in parse(files["people"])} == uids | {f"simulated-{simulated}"}
    code = parse(files["factors"])[0]["factor"]
    assert [(row["factor"], row["value"]) for row in parse(files["factor_values"])] == [(code, "2")] * 2
    assert {row["drug_class"] for row in parse(files["doses"])} == {"triptan"}
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "out").iterdir()} == {0o600}
    assert {diary.person for diary in read_diaries(tmp_path / "out/entries.csv")} == uids

    text, names = ("".join(export(flag).values()) for flag in ("--free-text", "--names"))
    assert all(
        f"secret {what}" in text for what in ("note", "symptom", "drug", "factor", "unit", "cure", "reason")
    )
    assert ("Hidden" in text, "Hidden" in names, "secret" in names) == (False, True, False)


def test_several_processes_write_what_one_does(cli, server, tmp_path, monkeypatch):
    for letter in "ABC":
        secretive(server, f"Hidden {letter}")
    command = ("export", "csv", "--data", server.directory, "--free-text", "--out")
    cli(*command, tmp_path / "one")
    monkeypatch.setattr(cohort, "_TASK_RECORDS", 1)
    monkeypatch.setattr(cohort, "_TASKS_EACH", 1)
    cli(*command, tmp_path / "several")
    assert written(tmp_path / "several") == written(tmp_path / "one")


def test_an_interrupt_leaves_the_earlier_export(cli, server, tmp_path, monkeypatch):
    secretive(server, "Hidden A")
    command = ("export", "csv", "--data", server.directory, "--out", tmp_path / "out")
    cli(*command)
    before = written(tmp_path / "out")
    monkeypatch.setattr(cohort, "load", lambda *_: signal.raise_signal(signal.SIGINT))
    cli(*command, "--names", fails=True)
    assert written(tmp_path / "out") == before


def test_sigterm_leaves_no_scratch_file(server, tmp_path):
    secretive(server, "Hidden A")
    script = (
        "import signal; from interictal.cli.main import run; from interictal.server.downloads import cohort;"
        "cohort.load = lambda *_: signal.raise_signal(signal.SIGTERM); run()"
    )
    arguments = ("export", "csv", "--data", server.directory, "--out", tmp_path / "out")
    done = subprocess.run([sys.executable, "-P", "-c", script, *arguments], capture_output=True, text=True)
    assert "Aborted" in done.stderr
    assert list((tmp_path / "out").rglob("*")) == []


def test_one_persons_command_writes_what_they_download(cli, server, tmp_path):
    secretive(server, "Hidden A")
    cli("export", "csv", "--data", server.directory, "--out", tmp_path / "out", "--person", "Hidden A")
    assert written(tmp_path / "out") == download(server.phone("Hidden A"))
    failed = cli(
        "export", "csv", "--data", server.directory, "--out", tmp_path / "no", "--person", "B", fails=True
    )
    assert "no person called 'B'" in failed.stderr
    assert not (tmp_path / "no").exists()


def test_an_empty_cohort_has_headers_that_the_docs_name(cli, data, tmp_path):
    cli("export", "csv", "--data", data, "--out", tmp_path / "out")
    files, docs = written(tmp_path / "out"), (ROOT / "docs/exports.md").read_text()
    assert files["attacks"] == "person,start_date,end_date,days,onset_seen,end_seen,pain\r\n"
    assert [name for name in files if f"`{name}.csv`" not in docs] == []


def test_onnx_export_is_the_served_bundle_without_a_stale_classifier(cli, server, phone, tmp_path):
    out = tmp_path / "bundle"
    out.mkdir()
    (out / "classifier.onnx").write_bytes(b"stale")
    cli("export", "onnx", "--data", server.directory, "--out", out)
    manifest = (out / "manifest.json").read_text()
    assert json.loads(manifest) == phone.get("/v1/models/current")
    assert hashlib.sha256((out / "step.onnx").read_bytes()).hexdigest() in manifest
    assert not (out / "classifier.onnx").exists()
