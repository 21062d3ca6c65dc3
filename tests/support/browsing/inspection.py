"""What every screen must pass: axe, and our own measures."""

import os
from pathlib import Path

import needs

AXE = needs.ROOT / "tests/node/node_modules/axe-core/axe.min.js"
# Sideways scrolling, controls that are hard to hit, and motion.
MEASURE = """() => ({
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  small: [...document.querySelectorAll("a, button, input, select, textarea")]
    .map((control) => control.closest("label") ?? control)
    .filter((control) => control.checkVisibility() && Math.min(control.offsetWidth, control.offsetHeight) < 44)
    .map((control) => control.outerHTML),
  moving: document.getAnimations().length,
})"""


def check_screen(page, name):
    """Set SCREENSHOTS to a folder for a picture of it."""
    if folder := os.environ.get("SCREENSHOTS"):
        size = page.viewport_size
        page.set_viewport_size(size | {"height": page.evaluate("document.body.scrollHeight")})
        page.screenshot(path=Path(folder) / f"{name}.png", caret="initial")
        page.set_viewport_size(size)
    assert violations(page) == [], name
    assert page.evaluate(MEASURE) == {"overflow": 0, "small": [], "moving": 0}, name


def violations(page):
    """What axe finds on the present screen, of any impact."""
    if not page.evaluate("'axe' in globalThis"):
        page.evaluate(AXE.read_text())
    options = {
        "resultTypes": ["violations"],
        "rules": {"target-size": {"enabled": True}},
        "preload": False,
        # No script runs in the report's frame, axe included.
        "iframes": False,
    }
    # A control that has scrolled half under a sticky bar is not a small one.
    stick = "(to) => document.querySelectorAll('footer, .sticky').forEach((bar) => bar.style.position = to)"
    page.evaluate(stick, "static")
    found = page.evaluate("(options) => axe.run(options).then((r) => r.violations)", options)
    page.evaluate(stick, "")
    return [(each["id"], [node["html"] for node in each["nodes"]]) for each in found]
