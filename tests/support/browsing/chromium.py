"""How Chromium is started, and what every page gets before the app."""

from pathlib import Path

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # This replaces Playwright's list, so it repeats the features that use the network. The last three would
    # start two more processes for every device.
    "--disable-features=MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,PreconnectToSearch,AimEnabled,"
    "HttpsUpgrades,LensOverlay,PaintHolding,WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
    # Compiling only the functions that run saves seconds in each test.
    "--js-flags=--liftoff --no-wasm-tier-up --no-wasm-dynamic-tiering",
]
# No test may reach a real push service, so every page gets this one instead.
PUSH_SERVICE = """
if (globalThis.PushManager) {
  const subscription = () => localStorage.pushKey && {
    toJSON: () => JSON.parse(localStorage.pushAddress),
    unsubscribe: async () => delete localStorage.pushKey,
  };
  PushManager.prototype.getSubscription = async () => subscription() ?? null;
  PushManager.prototype.subscribe = async (options) => {
    localStorage.pushKey = options.applicationServerKey;
    return subscription();
  };
}
"""

# Tests tap faster than people. Each tap is stamped a second late or, in a double tap, `tapGap` ms after the last.
TAPS = """
let tapped;
addEventListener("click", (event) => globalThis.tapGap || (tapped = event.timeStamp), true);
addEventListener("pointerdown", (event) => Object.defineProperty(event, "timeStamp", {
  value: globalThis.tapGap ? tapped + tapGap : performance.now() + 1000,
}), true);
"""
PACING = Path(__file__).with_name("pacing.js").read_text()
