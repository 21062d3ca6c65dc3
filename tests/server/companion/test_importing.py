"""Files that a person would bring, through the Import screen of a small phone."""

import re

import pytest
from phones import day
from playwright.sync_api import expect

from interictal.server.imports import upload
from interictal.server.scoring.diaries import load_diary

SMALL = {"viewport": {"width": 320, "height": 640}}
CLEAR = "^They were clear"
# The file, the answers that it asks for, and its attack days and doses, as EXPECTED.md gives them.
CASES = [
    ("pain-only.csv", [CLEAR], 5, 3),
    ("attack-list.csv", [CLEAR], 4, 0),
    ("headaches-with-flag.csv", [CLEAR], 5, 0),
    ("two-rows-a-day.csv", [], 1, 0),
    ("bearable-two-moods.csv", [CLEAR], 2, 1),
    ("graded-headache.csv", [], 3, 0),
    ("own-words.csv", [], 2, 2),
    ("german.csv", [], 2, 2),
    ("daylio.csv", [], 2, 0),
    ("event-log.csv", ['is "migraine"', CLEAR], 2, 0),
    ("event-dump.csv", ['is "headache"', CLEAR], 2, 1),
    ("calendar.ics", [CLEAR], 3, 0),
    ("recovered.csv", [CLEAR], 3, 0),
]


@pytest.fixture(autouse=True)
def without_children(monkeypatch):
    """Each upload's own process would load Polars again. test_uploads.py has those."""
    monkeypatch.setattr(upload.children, "run", lambda work, *arguments, seconds: work(*arguments))
    monkeypatch.setattr(upload.resource, "setrlimit", lambda *_: None)


def opened(world):
    phone = world.person(days=0)
    phone.set_profile(recorded_at=1)
    device = world.device(phone, **SMALL)
    device.open("import")
    return phone, device


def choose(device, path):
    device.page.get_by_label("File", exact=True).set_input_files(path)


def names_no_flag(device):
    assert "--" not in device.page.locator("main").inner_text()


def answer(device, pattern):
    device.press(device.page.get_by_role("radio", name=re.compile(pattern)).first)
    names_no_flag(device)
    device.tap("Continue")


def undo(device, control="Undo this import"):
    device.tap(control)
    device.tap("Undo the import")
    expect(device.page.get_by_role("button", name=control)).to_have_count(0)


def test_the_shared_cases(world, shared):
    world.set_clock(0, "12:00")
    phone, device = opened(world)
    for name, answers, attack_days, doses in CASES:
        choose(device, shared / "data/cases" / name)
        for pattern in answers:
            answer(device, pattern)
        device.sees(re.compile(f"^{attack_days} migraine days? of"))
        device.tap("Import it")
        device.sees("added or updated")
        names_no_flag(device)
        diary = world.server.service.db.read(load_diary, phone.person)
        assert ((diary.attack == 1).sum(), len(phone.rows("doses"))) == (attack_days, doses), name
        undo(device)
    for name, words in (("no-header.tsv", "has no header"), ("diary.RData", "R data")):
        choose(device, shared / "data/cases" / name)
        device.sees(words)
        names_no_flag(device)


def test_naming_columns_a_second_file_and_an_undo(world, tmp_path):
    phone, device = opened(world)
    rows = [f"{day(-9)},7,Sumatriptan 50mg,2", f"{day(-8)},0,,1", f"{day(-7)},4,,0"]
    (first := tmp_path / "mine.csv").write_text(
        "\n".join(["Date,Ouch,Took,Steps_of_the_day_in_thousands_or_so", *rows])
    )
    choose(device, first)
    device.sees("Which rows are headaches?")
    device.inspect("import-question")
    device.tap("Name the columns")
    device.page.get_by_label("Ouch").select_option("Pain, 0 to 10")
    device.page.get_by_label("Steps").select_option("Leave it out")
    device.inspect("import-columns")
    device.tap("Continue")
    device.sees("2 migraine days of 3 known days, 1 medicine day.")
    device.inspect("import-preview")
    device.tap("Import it")
    device.sees("added or updated")
    before = world.entries(phone)
    assert ([row["pain"] for row in before.values()], phone.rows("factors")) == ([7, 0, 4], {})

    (second := tmp_path / "buddy.csv").write_text(
        "#,Started,Lasted,Attack Types,Pain Level,Helpful Medication\n"
        f"1,{day(-9)} 08:00,02h 00m,Tension-type,3,Imigran 100mg\n"
    )
    choose(device, second)
    device.sees("Migraine: yes becomes no")
    device.sees("Pain: 7 becomes 3")
    device.sees("Sumatriptan, amount: 50 becomes 100")
    device.inspect("import-overlap")
    names_no_flag(device)
    device.tap("Import it, and replace them")
    device.sees("added or updated")
    assert [(row["drug"], row["mg"]) for row in phone.rows("doses").values()] == [("Sumatriptan", 100)]

    device.page.reload()
    device.sees("Earlier imports")
    device.inspect("import-past")
    undo(device, re.compile("Migraine Buddy"))
    assert world.entries(phone) == before

    device.open("data")
    with device.page.expect_download() as started:
        device.tap(re.compile("^This device's copy"))
    assert '"pain":7' in started.value.path().read_text()
    phone.pull()
    phone.push(deleted=list(before))
    device.open("import")
    choose(device, started.value.path())
    device.sees("Read as a device's copy")
    device.press(device.page.get_by_role("switch", name="Bring back what I deleted since"))
    device.sees("3 to add")
    device.inspect("import-copy")
    device.tap("Import it")
    device.sees("added or updated")
    assert world.entries(phone) == before
