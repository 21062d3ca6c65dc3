"""Symptoms, dose outcomes, sources and treatments, beside apps that know none of them."""

import pytest
from phones import NOON, day, entry

from interictal.export.reports.adherence import adherence
from interictal.server.downloads.loading import load
from interictal.server.upkeep.check import check

THEN = int(NOON * 1000) - 10_000
RECORDS = {
    "entries": (entry("a", -1), "nausea", False),
    "doses": ({"id": "a", "date": day(-1)}, "pain_2h", 0),
    "factor_values": ({"id": "a", "factor_id": "f", "date": day(-1), "value": 1}, "source", "Watch"),
}


@pytest.mark.parametrize("table", RECORDS)
def test_absent_keeps_null_clears_and_a_restore_brings_back_either(server, phone, table):
    record, column, value = RECORDS[table]

    def pushed(**columns):
        server.time += 1
        phone.push(record | {"recorded_at": server.service.now()} | columns, table=table)
        return phone.rows(table)["a"].get(column, "absent")

    assert [pushed(), pushed(**{column: None})] == ["absent", "absent"]
    assert [pushed(**{column: value}), pushed(), pushed(**{column: None}), pushed()] == [
        value,
        value,
        None,
        None,
    ]
    *_, valued, _, first = phone.get("/v1/history")["versions"]
    for version, expected in ((valued, value), (first, None)):
        phone.request("POST", f"/v1/history/{version['version']}/restore").raise_for_status()
        assert phone.rows(table)["a"][column] == expected
    assert check(server.service) == []


def test_a_note_that_looks_like_a_body_is_only_text(phone):
    note = '","source":null}'
    phone.push(entry("a", -1, note=note))
    assert (phone.rows()["a"]["note"], "source" in phone.rows()["a"]) == (note, False)


def test_a_create_with_an_empty_list_of_changes_nulls_nothing(phone):
    phone.push(entry("a", -1, pain=3, sleep=7, aura=True))
    phone.push(entry("a", -1, pain=4, _status="created", _changed=""))
    assert phone.rows()["a"].items() >= {"pain": 4, "sleep": 7, "aura": True}.items()


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("later", "nausea"), [({}, True), ({"nausea": None}, None)])
def test_after_a_restore_only_an_app_that_has_a_column_clears_it(server, phone, order, later, nausea):
    versions = (
        entry("a", -1, pain=1, nausea=True, recorded_at=THEN),
        entry("a", -1, pain=2, recorded_at=THEN + 1),
    )
    for version in (versions[0], versions[1] | later)[::order]:
        phone.send({"entries": {"created": [version]}}, reupload=True).raise_for_status()
    assert phone.rows()["a"].items() >= {"pain": 2, "nausea": nausea}.items()
    assert check(server.service) == []


def test_a_refused_edit_is_undone_in_every_column(server, phone):
    phone.push(entry("a", -1))
    phone.push(entry("a", 400, nausea=True))
    (row,) = phone.pull()["changes"]["entries"]["updated"]
    assert (row["date"], row["nausea"]) == (day(-1), None)
    assert check(server.service) == []


@pytest.mark.parametrize(
    ("columns", "stored", "noticed"),
    [
        ({"end_date": day(-10)}, {"end_date": day(-10)}, []),
        ({"start_date": day(20), "end_date": day(110)}, {"end_date": day(110)}, []),
        ({"end_date": day(-11)}, {"end_date": None}, ["end_date"]),
        ({"end_date": day(732)}, {"end_date": None}, ["end_date"]),
        ({"mg": -1}, {"mg": None}, ["mg"]),
        ({"start_date": day(32)}, None, [None]),
        ({"start_date": "1926-01-01"}, None, [None]),
        ({"drug": ""}, None, [None]),
    ],
)
def test_a_treatments_rules(phone, columns, stored, noticed):
    phone.push({"id": "t", "drug": "Botox", "start_date": day(-10)} | columns, table="treatments")
    row = phone.rows("treatments").get("t")
    assert (row and {name: row[name] for name in stored}) == stored
    assert [notice["column_name"] for notice in phone.rows("notices").values()] == noticed
    assert len(phone.get("/v1/history")["versions"]) == len(noticed)


def test_a_deleted_treatment_can_be_restored_and_goes_with_an_erasure(server, phone, cli):
    phone.push({"id": "t", "drug": "Walrusumab", "start_date": day(-10)}, table="treatments")
    phone.push(table="treatments", deleted=["t"])
    (version,) = phone.get("/v1/history")["versions"]
    phone.request("POST", f"/v1/history/{version['version']}/restore").raise_for_status()
    assert phone.rows("treatments")["t"]["drug"] == "Walrusumab"
    cli("user", "erase", phone.name, "--data", server.directory, "--yes")
    assert not any(
        b"Walrusumab" in path.read_bytes() for path in server.directory.rglob("*") if path.is_file()
    )


def test_a_later_measurement_neither_wins_nor_counts_as_keeping_the_diary(server, phone):
    watch = {"source": "Watch", "recorded_at": THEN + 1}
    phone.push({"id": "f", "name": "Steps", "kind": "rounded"}, table="factors")
    value = {"factor_id": "f", "date": day(-3)}
    phone.push(
        value | {"id": "own", "value": 100, "recorded_at": THEN},
        value | {"id": "measured", "value": 9000} | watch,
        value | {"id": "alone", "value": 8000, "date": day(-2)} | watch,
        table="factor_values",
    )
    measured = [entry(f"w{n}", -n, sleep=7.4, headache=False, **watch) for n in range(1, 4)]
    phone.push(entry("a", -3, sleep=5, headache=False, recorded_at=THEN), *measured)
    person = server.service.db.read(load, phone.person, server.service.now())
    assert person.diary.values[:2, [1, 3]].tolist() == [[5, 100], [7.4, 8000]]
    kept = adherence(person, "", None)
    assert (kept.days, kept.logged, kept.scored, kept.evenings, kept.timed, kept.missed) == (3, 1, 1, 1, 1, 2)
    assert check(server.service) == []


def test_measurements_wait_for_the_person_and_then_count(server):
    def forecast(reply):
        return reply["forecast"] | {"issued_at": 0}

    own = [entry("a", -9, headache=False, sleep=7), entry("b", 0, "am", headache=False)]
    watch = [entry(f"w{n}", -n, sleep=n, source="Watch") for n in range(9)]
    phone, twin = server.phone(), server.phone()
    quiet = forecast(phone.push(own[0]))
    assert (quiet["date"], quiet["basis"]) == (day(0), "usual_rate")
    assert [forecast(phone.push(record)) for record in watch] == [quiet] * 9
    assert forecast(twin.push(*watch))["date"] == day(0)
    assert forecast(phone.push(own[1])) == pytest.approx(forecast(twin.push(*own)), abs=1e-5)
    assert phone.state()["posteriors"]["sleep"]["answers"] > 8
    assert check(server.service) == []
