"""One phone's browser, and the steps that a person takes in it."""

import json
import re

import pytest
from playwright.sync_api import Error, expect

from .chromium import PACING, PUSH_SERVICE, TAPS
from .inspection import check_screen, violations
from .listener import Listener


class BrowserDevice:
    """Each of its steps returns once the app has come to rest. After a step on `page` itself, call `rest`."""

    def __init__(self, world, timezone="UTC", **options):
        self.world, self.online, self.faults = world, True, []
        self.drop = lambda environ: None
        """Says whether a request is lost `before` or `after` the server has handled it."""
        self.hangs = False
        """Set it while requests are kept waiting, so that steps do not wait for them."""
        self._installing = False
        self.listener = Listener(self._answer)
        self.url = self.listener.url
        phone_size = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
        self.context = world.browser.new_context(locale="en-GB", timezone_id=timezone, **phone_size | options)
        self.context.set_default_timeout(30_000)
        self.context.add_init_script(PUSH_SERVICE + TAPS + PACING)
        self.context.clock.set_fixed_time(world.server.time)
        self.context.on("request", self._watch_request)
        self.context.on("weberror", lambda error: self.faults.append(error.error.message))
        self.context.on("console", self._watch_console)
        self.page, self.session = self.context.new_page(), None

    def _answer(self, environ, start_response):
        if self._installing and not environ["PATH_INFO"].startswith("/v1/"):
            fate = None
        else:
            fate = self.drop(environ) if self.online else "before"
        with self.world.serving:
            if fate == "after":
                self.world.server.app(environ, lambda *_: None)
            if fate:
                raise ConnectionError
            return self.world.server.app(environ, start_response)

    def _watch_request(self, request):
        if not request.url.removeprefix("blob:").startswith((self.url, "data:")):
            self.faults.append(f"a request to {request.url}")

    def _watch_console(self, message):
        # The report's sandbox also blocks the scripts that Playwright puts into every frame.
        expected = re.search(
            r"Failed to load resource|Blocked script execution in \S+(/sheet\.html|:srcdoc|:blank)",
            message.text,
        )
        if message.type in ("error", "warning") and not expected:
            self.faults.append(message.text)

    def close(self):
        self.context.close()
        self.listener.close()

    def rest(self):
        """Wait until the app has done all that the last step set off: see pacing.js."""
        try:
            self.page.evaluate("(hangs) => pacing.rest(hangs)", self.hangs)
        except Error as error:
            if "context was destroyed" not in error.message:
                raise
            self.page.wait_for_load_state()
            self.rest()

    def install(self):
        """Let the app's service worker in, and wait until it has the page."""
        self._installing = True
        self.page.evaluate("pacing.install()")
        self._installing = False

    def set_online(self, online):
        if not online and self.page.url.startswith(self.url):
            self.install()
        self.online = online
        self.context.set_offline(not online)
        self.page.evaluate("(online) => pacing.told(online)", online)
        self.rest()

    def wake(self):
        """The person comes back to an app that was left open."""
        self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        self.rest()

    def open(self, path):
        self.page.goto(f"{self.url}/#/{path}")
        self.rest()

    def press(self, control):
        # A click is lost if the screen shifts between its press and its release.
        self.rest()
        control.click()
        self.rest()

    def tap(self, name, role="button"):
        self.press(self.page.get_by_role(role, name=name, exact=isinstance(name, str)).first)

    def tap_hastily(self, x, y):
        """A tap 150 ms after the last one, on whatever is there by now."""
        self.page.evaluate("globalThis.tapGap = 150")
        self.page.touchscreen.tap(x, y)
        self.page.evaluate("globalThis.tapGap = 0")
        self.rest()

    def double_tap(self, control, then=None):
        """The second tap comes once the text `then` has appeared. Returns the spot."""
        self.rest()
        control.scroll_into_view_if_needed()
        box = control.bounding_box()
        spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        control.tap()
        if then:
            self.sees(then)
        self.rest()
        self.tap_hastily(*spot)
        return spot

    def settle(self):
        """Wait until every edit so far is stored."""
        self.call("diary/store", "m.update(() => {})")

    def travel(self, timezone):
        """Only a device made with `timezone=None` can."""
        self.session = self.session or self.context.new_cdp_session(self.page)
        self.session.send("Emulation.setTimezoneOverride", {"timezoneId": timezone})
        self.wake()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def question(self, label):
        return self.page.get_by_role("group", name=label)

    def answer(self, label, option):
        question = self.question(label)
        radio = question.get_by_role("radio", name=str(option), exact=True)
        self.press(radio.or_(question.get_by_role("button", name=str(option), exact=True)))

    def type(self, label, text):
        self.page.get_by_role("textbox", name=label, exact=True).fill(str(text))
        self.rest()

    def finish(self, label="Done"):
        """Submit the open form, and wait for it to close."""
        address = self.page.url
        self.tap(label)
        expect(self.page).not_to_have_url(address)

    def fill_in(self, date, slot, headache=None, **typed):
        self.open(f"entry/{date}/{slot}")
        if headache:
            self.answer("Any headache", headache)
        labels = {"sleep": "Sleep last night", "stress": "Stress over the day", "note": "Note"}
        for name, text in typed.items():
            self.type(labels[name], text)
        self.tap("Back")
        expect(self.page).not_to_have_url(re.compile(f"entry/{date}/{slot}"))

    def call(self, module, expression, argument=None):
        """Evaluate `expression` with `m`, one of the app's modules, and `x`, the argument."""
        script = f"async (x) => {{ const m = await import('./companion/{module}.js'); return {expression}; }}"
        return self.page.evaluate(script, argument)

    def sync(self):
        self.set_online(True)
        self.call("diary/sync", "m.requireSync()")
        self.rest()

    def ready_for_offline(self, forecast=True):
        self.install()
        self.open("settings")
        self.sees("The diary and the forecast work offline." if forecast else "The diary works offline.")
        self.open("today")

    def risk(self, source="device"):
        """The number behind the percentage on the first screen."""
        self.open("today")
        shown = self.page.locator(f"#risk[aria-busy=false][data-source={source}] data")
        expect(shown).to_be_visible()
        return float(shown.get_attribute("value"))

    def agrees_with(self, phone):
        """Check this device's own forecast against the one that the server issues once it has the same diary."""
        risk = self.risk()
        ours = self.call("device/score", "m.score().forecast")
        self.sync()
        theirs = phone.state()["forecast"]
        assert risk == ours["risk"]
        for name in ("risk", "low", "high", "usual_rate"):
            assert ours[name] == pytest.approx(theirs[name], abs=1e-5)
        for name in ("date", "horizon", "basis", "model_version"):
            assert ours[name] == theirs[name]
        assert [r["text"] for r in ours["reasons"]] == [r["text"] for r in json.loads(theirs["reasons"])]
        assert not ours["partial"]
        return risk

    def live(self, phone, table="entries"):
        """The server's rows of a table once this device has synced, but the deleted ones."""
        self.sync()
        return [row for row in phone.rows(table).values() if not row["deleted"]]

    def inspect(self, name):
        self.rest()
        check_screen(self.page, name)

    def violations(self):
        return violations(self.page)
