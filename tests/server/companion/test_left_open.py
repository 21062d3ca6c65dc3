"""A form that is left open, reloaded, or shown in two tabs takes no answer for the wrong day and loses none."""

import re

from phones import day, entry
from playwright.sync_api import expect

HIDE = """(hidden) => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


def person(world):
    phone = world.person(days=0)
    phone.set_profile(recorded_at=1)
    return phone


def shows(page, title):
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def test_midnight_and_reloads(world):
    phone = person(world)
    device = world.device(phone)
    page = device.page

    # A reload stays with the attack that the form has begun.
    device.open(f"attack/new/{day(0)}")
    page.get_by_label("Began at").fill("09:00")
    device.settle()
    page.reload()
    device.answer("Pain at its worst", 7)
    # A date that was valid on the way to a mistyped one does not stay.
    for offset in (-9, 1):
        page.get_by_label("Began on").fill(day(offset))
    device.sees("That is still to come.")
    assert [(row["start_date"], row["pain"]) for row in device.live(phone, "episodes")] == [(day(0), 7)]

    # The browser closed the tab, and loads it again the next day.
    device.open(f"entry/{day(0)}/am")
    shows(page, "Morning")
    world.set_clock(1, "00:30")
    page.reload()
    shows(page, "Today")
    device.tap("It has ended", "link")
    device.answer("On which day?", "Yesterday")
    device.finish("Save")
    assert [row["end_date"] for row in device.live(phone, "episodes")] == [day(0)]

    # Taken before midnight, and the phone is put down without Save.
    device.tap(re.compile("^Add a medicine"), "link")
    device.type("Medicine", "Naproxen")
    page.get_by_label("Taken at").fill("23:00")
    device.sees("That is still to come.")
    page.get_by_label("Taken on").fill(day(0))
    page.evaluate(HIDE, True)
    device.rest()
    assert [(row["date"], row["time"]) for row in device.live(phone, "doses")] == [(day(0), "23:00")]
    world.set_clock(1, "07:00")
    page.evaluate(HIDE, False)
    device.rest()

    # In the morning, Evening may well mean the one that was forgotten.
    device.tap("Evening Fill in", "link")
    device.tap("Go to yesterday")
    device.sees("Monday 15 June")
    device.answer("Any headache", "Migraine")
    device.answer("Pain at its worst", 8)
    # A slip is put right by the next tap.
    for option in ("None", "Migraine"):
        device.answer("Any headache", option)
    assert [(row["date"], row["pain"]) for row in device.live(phone)] == [(day(0), 8)]


def test_a_form_follows_other_phones_and_tabs(world):
    phone = person(world)
    # Another app may give a record a date for its id.
    phone.push({"id": day(0), "start_date": day(0)}, table="episodes")
    device = world.device(phone)
    page = device.page
    device.open(f"entry/{day(0)}/am")
    shows(page, "Morning")
    phone.push(entry("theirs", 0, "am", headache=True, migraine=True, pain=8))
    device.sync()
    expect(page.get_by_role("radio", name="Migraine")).to_be_checked()

    device.open(f"attack/{day(0)}")
    device.press(page.get_by_role("checkbox", name="Aura"))
    page.evaluate(HIDE, True)
    device.rest()
    tab = device.context.new_page()
    tab.goto(page.url)
    tab.get_by_role("checkbox", name="Nausea").click()
    expect(page.get_by_role("checkbox", name="Nausea")).to_be_checked()
    page.evaluate(HIDE, False)
    device.rest()
    device.press(page.get_by_role("checkbox", name="Vomiting"))
    assert [row["symptoms"] for row in device.live(phone, "episodes")] == ["Aura, Nausea, Vomiting"]

    tab.goto(f"{device.url}/#pair={world.code(person(world))}")
    tab.get_by_role("button", name="Switch").click()
    shows(page, "Today")
    expect(page.locator("#toast")).to_be_empty()


def test_a_removed_phone_asks_before_it_drops_what_it_never_sent(world):
    phone = person(world)
    device = world.device(phone)
    device.sync()
    device.online = False
    device.fill_in(day(0), "am", note="unsent")
    device.settle()
    number = device.call("diary/store", "m.meta.account.this_device")
    phone.request("DELETE", f"/v1/devices/{number}").raise_for_status()
    device.online = True
    device.page.goto(f"{device.url}/#pair={world.code(person(world))}")
    device.sees("1 change in it never reached the server.")
    device.inspect("switch-removed")
    device.tap("Cancel")
    device.sees("This device was removed from its diary.")
    device.page.goto(f"{device.url}/#pair={world.code(phone)}")
    shows(device.page, "Today")
    assert [row["note"] for row in device.live(phone)] == ["unsent"]


def test_a_slip_after_midnight_is_neither_filed_under_the_new_day_nor_dropped_unsaid(world):
    phone = person(world)
    world.set_clock(1, "00:30")
    device = world.device(phone)
    page = device.page

    device.open(f"attack/new/{day(1)}")
    page.get_by_label("Began at").fill("23:00")
    device.tap("Back")
    device.sees("The attack was not saved.")
    assert device.live(phone, "episodes") == []

    # Answers that were meant for yesterday do not stay under today.
    device.open(f"entry/{day(1)}/pm")
    device.answer("Any headache", "None")
    device.tap("Go to yesterday")
    device.sees("Monday 15 June")
    assert device.live(phone) == []

    # By the time that this form closes, its 23:00 has passed. It is still not the one that was meant.
    device.open(f"dose/new/{day(1)}")
    device.type("Medicine", "Naproxen")
    page.get_by_label("Taken at").fill("23:00")
    world.set_clock(1, "23:30")
    device.wake()
    shows(page, "Today")
    device.sees("The dose was not saved.")
    assert device.live(phone, "doses") == []

    # On a screen that stays lit, the app is never put away.
    device.open(f"dose/new/{day(1)}")
    device.type("Medicine", "Naproxen")
    world.set_clock(2, "00:00")
    device.wake()
    shows(page, "Today")
    assert [(row["date"], row["time"]) for row in device.live(phone, "doses")] == [(day(1), "23:30")]


def test_a_mistyped_end_leaves_an_attack_going_on_and_an_answer_put_right_leaves_no_undo(world):
    phone = person(world)
    going_on = {"start_date": day(-3), "end_date": day(0), "ongoing": True}
    phone.push({"id": "a", **going_on}, table="episodes")
    phone.push(entry("e", 0, "am", headache=True, migraine=True, pain=8))
    device = world.device(phone)
    device.open("attack/a")
    for offset in (-2, 1):
        device.page.get_by_label("Ended on").fill(day(offset))
    assert [going_on.items() <= row.items() for row in device.live(phone, "episodes")] == [True]

    device.open(f"entry/{day(0)}/am")
    device.answer("Any headache", "None")
    device.sees("Changed. It was: Migraine")
    device.answer("Any headache", "Migraine")
    expect(device.page.locator("#toast")).to_be_empty()
