import datetime
import json
import random

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from phones import day, entry

from interictal.intake.diary import Reading, read_diaries
from interictal.intake.reading import Upload
from interictal.schema.errors import InputError
from interictal.server.imports import pipeline
from interictal.server.imports.plan import Options
from interictal.server.scoring.diaries import load_diary
from interictal.server.store import people, records

FILE = f"""person,date,headache,stress,wine,note
ann,{day(-3)},yes,4,1,"said ""ow"" 🙁"
ann,{day(-2)},no,0,0,
bob,{day(-2)},no,,,
"""
FIRST = f"i-{day(-3)}-day"


def run(server, text, progress=lambda *_: None, reading=None, **options):
    service, options = server.service, Options(**options)
    contents = pipeline.read(Upload("d.csv", text.encode()), Reading(**reading or {}), options, service.now())
    report = pipeline.store(service.db, contents, options, service.now, progress)
    assert report.added + report.updated + report.unchanged + report.set_aside == report.rows
    return report


def counts(report):
    return report.added, report.updated, report.unchanged, report.set_aside


def dump(server):
    with server.service.db.snapshot() as connection:
        return [
            connection.execute(f"SELECT * FROM {table}").fetchall()
            for table in ("records", "versions", "states")
        ]


def test_imported_entries_reach_a_phone_and_its_state(server):
    phone = server.phone("ann")
    phone.pull()
    report = run(server, FILE)
    assert (counts(report), report.people, report.people_created) == ((3, 0, 0, 0), 2, 1)
    changes = phone.pull()["changes"]
    first, second = changes["entries"]["updated"]
    assert (first["headache"], first["note"], second["stress"], second["sleep"]) == (
        True,
        'said "ow" 🙁',
        0,
        None,
    )
    assert [factor["kind"] for factor in changes["factors"]["updated"]] == ["binary"]
    assert [value["value"] for value in changes["factor_values"]["updated"]] == [1, 0]

    typed = server.phone()
    for table in ("factors", "entries", "factor_values"):
        assert typed.push(*changes[table]["updated"], table=table)["notices"] == 0
    assert phone.state() == typed.state()


def test_importing_twice_equals_importing_once(server):
    run(server, FILE, train_consent=True, reading={"unlogged": "clear"})
    before = dump(server)
    header, *rows = FILE.replace("yes", "TRUE").replace(",4,", ",4.0,").splitlines()
    again = "\n".join([header.upper(), *rows[::-1]])
    assert counts(run(server, again, train_consent=True, reading={"unlogged": "clear"})) == (0, 0, 3, 0)
    assert dump(server) == before


def test_a_dry_run_reports_the_same_and_stores_nothing(server):
    run(server, FILE)
    text = FILE.replace(",4,", ",5,") + f"cy,{day(-1)},no,1,,\ncy,{day(0)},perhaps,,,\n"
    before, dry = dump(server), run(server, text, dry_run=True)
    assert dump(server) == before
    assert counts(dry) == (1, 1, 2, 1)
    real = run(server, text)
    assert msgspec.structs.replace(dry, dry_run=False, id=real.id) == real


def test_a_corrected_file_updates_and_the_history_keeps_the_old(server):
    run(server, FILE)
    phone = server.phone("ann")
    assert counts(run(server, FILE.replace("yes,4,1", "no,,"))) == (0, 1, 2, 0)
    assert (len(phone.rows()), phone.rows()[FIRST]["headache"], phone.rows()[FIRST]["stress"]) == (
        2,
        False,
        None,
    )
    assert {value["value"] for value in phone.rows("factor_values").values()} == {None, 0}
    (old,) = phone.get("/v1/history", table="entries")["versions"]
    assert old["record"]["stress"] == 4
    assert counts(run(server, FILE)) == (0, 1, 2, 0)


def test_a_file_with_other_columns_adds_to_the_same_days(server):
    run(server, FILE)
    sleep = f"person,date,sleep\nann,{day(-3)},7:30\n"
    assert counts(run(server, sleep)) == (0, 1, 0, 0)
    assert counts(run(server, FILE)) == (0, 0, 3, 0)
    row = server.phone("ann").rows()[FIRST]
    assert (row["sleep"], row["stress"]) == (7.5, 4)


@pytest.mark.parametrize("edit", [{"stress": 9}, {"deleted": True}, None])
def test_what_a_phone_changed_stands_unless_overwritten(server, edit):
    run(server, FILE)
    phone = server.phone("ann")
    phone.push(phone.rows()[FIRST] | edit) if edit else phone.push(deleted=[FIRST])
    edited = phone.rows()
    report = run(server, FILE)
    assert counts(report) == (0, 0, 2, 1)
    assert (report.set_aside_rows[0].line, phone.rows()) == (2, edited)
    assert ("--overwrite" if edit == {"stress": 9} else "--undelete") in report.set_aside_rows[0].reason

    assert counts(run(server, FILE, overwrite=True)) == (0, 1, 2, 0)
    assert (phone.rows()[FIRST]["stress"], phone.rows()[FIRST]["deleted"]) == (4, None)
    if edit:
        assert edited[FIRST] in [version["record"] for version in phone.get("/v1/history")["versions"]]


def test_a_phones_own_entry_wins_its_slot(server):
    phone = server.phone("ann")
    phone.push(entry("a", -3, stress=8))
    run(server, FILE, join=True)
    diary = server.service.db.read(load_diary, phone.person)
    assert (diary.values[0, 0], diary.attack[0]) == (8, 1)


def test_an_edit_between_planning_and_committing_is_not_overwritten(server, monkeypatch):
    run(server, FILE)
    phone, write = server.phone("ann"), server.service.db.write
    edited = phone.rows()[FIRST] | {"stress": 9}

    def edit_first(work, *arguments):
        monkeypatch.undo()
        phone.push(edited)
        return write(work, *arguments)

    monkeypatch.setattr(server.service.db, "write", edit_first)
    assert counts(run(server, FILE.replace(",4,", ",5,"))) == (0, 0, 2, 1)
    assert phone.rows()[FIRST] == edited


def test_values_join_the_persons_own_factor_and_must_fit_it(server):
    phone = server.phone("ann")
    phone.push({"id": "mine", "name": "Wine", "kind": "ordinal", "maximum": 3}, table="factors")
    report = run(server, FILE.replace("no,0,0", "no,0,5"))
    assert (counts(report), report.set_aside_rows[0].line) == ((2, 0, 0, 1), 3)
    assert (list(phone.rows("factors")), len(phone.rows())) == (["mine"], 2)
    assert [(each["factor_id"], each["value"]) for each in phone.rows("factor_values").values()] == [
        ("mine", 1)
    ]


def test_a_deleted_factor_stays_deleted(server):
    run(server, FILE)
    phone = server.phone("ann")
    phone.push(table="factors", deleted=list(phone.rows("factors")))
    assert "'wine' is left out" in run(server, FILE).remarks[-1]
    assert not phone.rows("factors")


def test_every_row_is_accounted_for(server):
    rows = [
        f"ann,{day(-9)},no", f"ann,{day(-9)},no", f"ann,{day(-8)},no", f"ann,{day(-8)},yes", f"ann,{day(-7)},",
        f"ann,{day(1)},no", f"ann,{day(2)},no", "old,1949-12-31,no", f"ann,{day(-6)},no,more", "Total,,1",
    ]  # fmt: skip
    report = run(server, "\n".join(["person,date,headache", *rows]))
    assert (counts(report), report.people) == ((3, 0, 0, 7), 1)
    words = {
        4: "line 5 gives",
        5: "line 4 gives",
        6: "no answers",
        8: "beyond tomorrow",
        9: "1950",
        10: "more cells",
        11: "no diary entry",
    }
    assert [row.line for row in report.set_aside_rows if words[row.line] in row.reason] == list(words)


def test_numbered_days_get_stated_dates(server):
    text = "person,day,headache\nann,-1,no\nann,1,yes\n"
    assert str(run(server, text).first_date) == "2000-12-30"
    report = run(server, text.replace("ann", "bob"), reading={"day_one": datetime.date(2026, 6, 17)})
    assert (counts(report), "--day-one" in report.set_aside_rows[0].reason) == ((1, 0, 0, 1), True)


def test_attacks_doses_and_clear_days(server):
    phone = server.phone("ann")
    phone.set_profile(clear_days=f"{day(-20)}/{day(-10)}", push_time="07:15")
    text = f"start,end,medication\n{day(-9)} 08:00,{day(-8)} 09:00,Zomig 5mg; zomig 5 mg\n{day(-5)} 10:00,,\n"
    for expected in ((2, 0, 0, 0), (0, 0, 2, 0)):
        assert counts(run(server, text, person="ann", reading={"unlogged": "clear"})) == expected
    profile = phone.rows("profile")["profile"]
    assert (profile["clear_days"], profile["push_time"]) == (f"{day(-20)}/{day(-5)}", "07:15")
    assert len(phone.rows("doses")) == 2
    assert_array_equal(server.service.db.read(load_diary, phone.person).attack[-6:], [0, 1, 1, 0, 0, 1])


@pytest.mark.parametrize("reader", ["table", "export"])
@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ([(-20, -10)], [(-20, -5)]),
        ([(-6, -2), (-20, -11)], [(-20, -11), (-9, -2)]),
        ([(-8, -7)], [(-9, -5)]),
        ([(-6, -1), (-12, -7)], [(-6, -1), (-12, -7)]),
    ],
    ids=["touching", "overlapping", "within", "nothing new"],
)
def test_both_readers_join_clear_ranges_alike(server, reader, stored, expected):
    def spelled(ranges):
        return ",".join(f"{day(first)}/{day(last)}" for first, last in ranges)

    phone, text = server.phone("ann"), f"date,headache\n{day(-9)},yes\n{day(-5)},yes\n"
    phone.set_profile(clear_days=spelled(stored))
    if reader == "export":
        other = server.phone("bob")
        other.set_profile(clear_days=spelled([(-9, -5)]))
        text = json.dumps(other.get("/v1/export/diary.json") | {"name": "ann"})
    run(server, text, person="ann", reading={"unlogged": "clear"})
    assert phone.rows("profile")["profile"]["clear_days"] == spelled(expected)


def test_consent_is_recorded_but_a_withdrawal_stands(server):
    def consent(name):
        return server.phone(name).rows("profile")["profile"]["train_consent"]

    run(server, FILE)
    assert not consent("ann")
    run(server, FILE, train_consent=True)
    assert consent("ann")
    server.phone("ann").set_profile(train_consent=False)
    assert "withdrew" in run(server, FILE, train_consent=True).remarks[-1]
    assert (consent("ann"), consent("bob")) == (False, True)


def test_nobodys_rows_reach_someone_else_by_accident(server):
    mine = f"date,headache\n{day(-3)},yes\n"
    run(server, mine)
    assert counts(run(server, mine)) == (0, 0, 1, 0)
    run(server, FILE)
    for text, options, message in (
        (mine.replace("yes", "no"), {}, "--person"),
        (FILE, {"person": "ann"}, "diaries of 2 people"),
        (FILE.replace("ann", "Ann"), {}, "may be the stored person 'ann'"),
        (FILE, {"simulated": True}, "is a real person"),
        (mine, {"person": " ANN "}, "may be the stored person 'ann'"),
        (f"person,date,headache\nBob,{day(-9)},no", {"person": "ann"}, "names the stored person 'bob'"),
        (f"person,date,headache\nann (simulated),{day(-9)},no", {"person": "ann"}, "is a real person"),
    ):
        before = dump(server)
        with pytest.raises(InputError, match=message):
            run(server, text, **options)
        assert dump(server) == before


def test_one_name_is_one_person_and_joining_a_diary_is_said(server):
    def rows(*names):
        return "\n".join(["person,date,headache", *(f"{name},{day(-i)},no" for i, name in enumerate(names))])

    run(server, rows("ann"))
    report = run(server, rows("Ann", "Ann", "ann "))
    assert (report.people_created, report.remarks[-1]) == (
        0,
        'Stored already, so the file joins their diaries: "ann".',
    )
    report = run(server, rows("17"), person="ann ")
    assert (report.people_created, report.remarks) == (
        0,
        ["The file names \"17\", and goes into the diary of 'ann '."],
    )
    assert [person.name for person in server.service.db.read(people.everyone)] == ["ann"]

    server.service.db.write(
        lambda connection: connection.execute("INSERT INTO people VALUES (9, 'u', 'Ann', 0, 0, 0)")
    )
    with pytest.raises(InputError, match="two stored people"):
        run(server, rows("Ann", "ann"))


def test_another_studys_ids_do_not_overwrite_a_diary(server):
    def study(stress):
        return "\n".join(["person,day,stress", *(f"1,{i},{stress(i)}" for i in range(1, 31))])

    run(server, study(lambda i: i % 7))
    before, other = dump(server), study(lambda i: i % 5)
    report = run(server, other)
    assert (counts(report), dump(server)) == ((0, 0, 0, 30), before)
    assert "may be someone else's" in report.set_aside_rows[0].reason
    assert counts(run(server, study(lambda i: i % 7 + (i < 6)))) == (0, 5, 25, 0)
    assert run(server, other, overwrite=True).set_aside == 0


def test_a_name_alone_joins_no_diary(server):
    def study(days):
        return "\n".join(["person,day,headache", *(f"17,{i},{i % 5 == 0}" for i in days)])

    run(server, study(range(1, 61)))
    before = dump(server)
    # A few days that agree may do so by chance.
    for days in (range(200, 230), range(58, 88)):
        report = run(server, study(days))
        assert (counts(report), dump(server)) == ((0, 0, 0, 30), before)
        assert report.set_aside_rows[0].reason.endswith("give --join")
    assert counts(run(server, study(range(41, 71)))) == (10, 0, 20, 0)
    assert counts(run(server, study(range(200, 230)), join=True)) == (30, 0, 0, 0)


def test_another_apps_json_is_a_diary_file(server):
    report = run(server, json.dumps({"entries": [{"date": day(-2), "headache": True}]}))
    assert (report.format, counts(report)) == ("diary", (1, 0, 0, 0))


def test_a_list_of_doses_is_stored_beside_the_headaches(server):
    entries = [{"date": day(-2), "headache": True}, {"date": day(-1), "headache": False}]
    text = json.dumps({"entries": entries, "doses": [{"date": day(-2), "drug": "Zomig"}]})
    assert [counts(run(server, text)) for _ in range(2)] == [(3, 0, 0, 0), (0, 0, 3, 0)]


def test_a_part_of_an_export_names_what_it_lacks(server):
    phone = server.phone("ann")
    phone.push(entry("a", -9, migraine=True), entry("b", -8, migraine=False))
    run(server, f"start,end\n{day(-4)},{day(-3)}", reading={"unlogged": "unknown"}, person="ann")
    for table, attack_days, lacks in (
        ("entries", 1, "episodes"),
        ("episodes", 2, "entries"),
        ("days", 3, "doses"),
    ):
        report = run(
            server, phone.request("GET", f"/v1/export/{table}.csv").text.replace("ann,", f"{table},")
        )
        assert report.understood.attack_days == attack_days and f"{lacks}.csv" in report.summary
    # The two parts together are the whole.
    run(server, phone.request("GET", "/v1/export/episodes.csv").text.replace("ann,", "entries,"), join=True)
    person = next(each for each in server.service.db.read(people.everyone) if each.name == "entries")
    assert (server.service.db.read(load_diary, person.id).attack == 1).sum() == 3


def test_exported_simulated_people_come_back_as_simulated(server):
    run(server, FILE.replace("ann", "simulated-0a1b"), train_consent=True)
    stored = {person.name: person.simulated for person in server.service.db.read(people.everyone)}
    assert stored == {"simulated-0a1b": True, "bob": False}


def test_an_interrupt_leaves_nobody_half_imported(server, monkeypatch):
    rows = (f"{person},{day(-back)},no,1" for person in range(40) for back in range(500))
    text, put, calls = "\n".join(["person,date,headache,wine", *rows]), records.put, iter(range(99))

    def interrupted(*arguments):
        put(*arguments)
        if next(calls) == 60:
            raise KeyboardInterrupt

    monkeypatch.setattr(records, "put", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(server, text)
    monkeypatch.undo()
    db = server.service.db
    done = db.read(people.everyone)
    assert 0 < len(done) < 30
    assert {len(db.read(records.diary_after, person.id, 0)) for person in done} == {1000}
    assert counts(run(server, text)) == (500 * (40 - len(done)), 0, 500 * len(done), 0)


ANSWER = st.sampled_from(["", "yes", "no"])
ROWS = st.dictionaries(
    st.tuples(st.integers(-9, 0), st.sampled_from(["am", "pm", "day"])),
    st.tuples(
        ANSWER,
        st.sampled_from(["yes", "no"]),
        st.one_of(st.just(""), st.floats(0, 1e6)),
        st.one_of(st.just(""), st.floats(-1e6, 1e6)),
        st.text("a\\é\t😀", max_size=3),
    ),
    min_size=1,
)


@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(ROWS)
def test_the_stored_diary_is_the_files(server, rows):
    lines = [",".join(map(str, (day(offset), slot, *answers))) for (offset, slot), answers in rows.items()]
    header, name = "date,slot,migraine,headache,stress,x,note", f"p{server.service.db.read(people.count)}"
    text, reading = "\n".join([header, *lines]), {"unlogged": "unknown", "stress_step": 1}
    assert run(server, text, person=name, reading=reading).added == len(rows)
    random.Random(0).shuffle(lines)
    assert run(server, "\n".join([header, *lines]), person=name, reading=reading).unchanged == len(rows)

    person = server.service.db.read(people.named, name).id
    stored = server.service.db.read(load_diary, person)
    (read,) = read_diaries(Upload("d.csv", text.encode()), Reading(remark=str, **reading), scales=False)
    assert (stored.start, stored.variables) == (read.start, read.variables)
    assert_array_equal(stored.slots, read.slots)
    assert_array_equal(stored.attack, read.attack)
    for table in ("entries", "episodes", "factor_values"):
        for row in server.service.db.read(records.of_table, person, table):
            assert json.loads(row.body) == json.loads(records.body_of(table, row.record))
