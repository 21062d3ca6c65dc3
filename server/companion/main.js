// Starts the app, shows the screen that the address names, and decides when to sync.

import { keepInsights } from "./device/insights.js";
import { keepApp, keepScoring } from "./device/offline.js";
import { keepAccount, keepStorage } from "./device/pairing.js";
import { renewPush } from "./device/push.js";
import { client } from "./diary/client.js";
import { dayOf, isDate, wallClock } from "./diary/days.js";
import { diary, now, profile, unsent } from "./diary/diary.js";
import { meta, onChange, update } from "./diary/store.js";
import { afterSync, status, sync } from "./diary/sync.js";
import { attackScreen } from "./screens/attack.js";
import { calendarScreen } from "./screens/calendar.js";
import { dataScreen } from "./screens/account/data.js";
import { dayScreen } from "./screens/day.js";
import { devicesScreen } from "./screens/account/devices.js";
import { doseScreen } from "./screens/dose.js";
import { entryScreen } from "./screens/entry.js";
import { factorScreen, factorsScreen } from "./screens/factors.js";
import { historyScreen, noticesScreen } from "./screens/history.js";
import { importScreen } from "./screens/import.js";
import { insightsScreen } from "./screens/insights.js";
import { pairScreen, pairingScreen } from "./screens/account/pair.js";
import { aboutScreen, onboardingScreen, unloggedScreen } from "./screens/profile.js";
import { codeScreen, joinScreen, recoverScreen } from "./screens/account/recovery.js";
import { remindersScreen } from "./screens/reminders.js";
import { reportScreen } from "./screens/report.js";
import { endedScreen } from "./screens/running.js";
import { settingsScreen } from "./screens/settings.js";
import { accessScreen } from "./screens/study/access.js";
import { formScreen } from "./screens/study/form.js";
import { keepStudy } from "./screens/study/plan.js";
import { consentScreen, studyScreen } from "./screens/study/study.js";
import { forgetOldZone, todayScreen } from "./screens/today.js";
import { treatmentScreen, treatmentsScreen } from "./screens/treatments.js";
import { weatherScreen } from "./screens/weather.js";
import { applyTheme } from "./ui/appearance.js";
import { fill, h, patch } from "./ui/dom.js";
import { icon } from "./ui/icons.js";
import { banner, button, leave, link, renewToast, replace, toast } from "./ui/parts.js";
import { explain, isFault } from "./ui/problems.js";
import { guardTaps, noteNewScreen } from "./ui/taps.js";
import { leaveScreen } from "./ui/waiting.js";

// A screen returns its `title` and `body`; a `tab`, or the path that `back` leads to; and `live` if it is to be
// drawn again on every change. One with fields is drawn again only if the text that `stored` gives changes while
// nobody is filling it in. `putDown` is called when the app is hidden, and `farewell` gives the next screen a message.
// If the form is closed for being forgotten, only what `unsaved` says is shown.
const SCREENS = {
  today: todayScreen,
  calendar: calendarScreen,
  insights: insightsScreen,
  settings: settingsScreen,
  day: dayScreen,
  entry: entryScreen,
  attack: attackScreen,
  ended: endedScreen,
  dose: doseScreen,
  treatments: treatmentsScreen,
  treatment: treatmentScreen,
  report: reportScreen,
  factors: factorsScreen,
  factor: factorScreen,
  weather: weatherScreen,
  notices: noticesScreen,
  history: historyScreen,
  about: aboutScreen,
  unlogged: unloggedScreen,
  reminders: remindersScreen,
  devices: devicesScreen,
  data: dataScreen,
  import: importScreen,
  pair: pairScreen,
  code: codeScreen,
  study: studyScreen,
  consent: consentScreen,
  form: formScreen,
  access: accessScreen,
};
/** These need no diary, and stay while one is opened. */
const WAYS_IN = new Map([
  ["#/join", joinScreen],
  ["#/recover", recoverScreen],
]);
const TABS = { today: "Today", calendar: "Calendar", insights: "Insights", settings: "Settings" };

/** The place of the record's id in these addresses. An id may look like a date. */
const ID_AT = { attack: 0, ended: 0, dose: 0, treatment: 0, factor: 0, history: 1 };
/** These take answers about one day. */
const DATED = [dayScreen, entryScreen, formScreen, attackScreen, endedScreen, doseScreen];

/** After this long without a touch, whatever was left open is no longer what the person means. */
const [AWAY, AWAY_OVER_MIDNIGHT] = [3 * 3_600_000, 15 * 60_000];

const [main, nav] = [document.querySelector("main"), document.querySelector("nav")];
let shown = {};
let address;
let depth = history.state?.depth ?? 0;
let timer;
/** The latest touch. The history keeps it, because a browser may close the tab and load it again days later. */
let seen = history.state?.seen ?? Date.now();

function route() {
  if (location.hash.startsWith("#pair=")) return [pairingScreen, location.hash];
  if (WAYS_IN.has(location.hash)) return [WAYS_IN.get(location.hash)];
  if (!meta.token) return [pairScreen];
  if (!profile().id) return [firstSyncScreen];
  if (!meta.welcomed && !profile().recorded_at && diary().last === null) return [onboardingScreen];
  const [name, ...parts] = location.hash.slice(2).split("/");
  const read = (part, index) => (isDate(part) && index !== ID_AT[name] ? dayOf(part) : part);
  return Object.hasOwn(SCREENS, name) ? [SCREENS[name], ...parts.map(read)] : [todayScreen];
}

const firstSyncScreen = () => ({
  title: "Fetching your diary",
  live: true,
  body: status.problem && [banner(explain(status.problem)), button("primary", "Try again", sync)],
});

function draw(navigated = false) {
  const [screen, ...parts] = route();
  // The address changes a moment before its event. To draw the new screen twice would wipe its message.
  if (!navigated && screen !== shown.screen && location.hash !== address) return;
  address = location.hash;
  const uid = meta.account?.uid;
  // Another tab has opened another diary, which must not get this one's answers.
  if (!navigated && uid && shown.uid && uid !== shown.uid && Object.values(SCREENS).includes(screen))
    return replace("#/today");
  const isOutdated = shown.basis && shown.basis !== shown.stored();
  const fresh = navigated || screen !== shown.screen || isOutdated;
  if (!fresh && !shown.live) return;
  if (fresh) leaveScreen();
  // A screen returns nothing if its address names no record.
  const view = screen(...parts);
  if (!view) return replace("#/today");
  const message = fresh && uid === shown.uid && shown.farewell?.();
  shown = { screen, uid, basis: view.stored?.(), ...view };
  const back = view.back && button("round", icon("back"), () => leave(view.back), { "aria-label": "Back" });
  const titles = h(
    "div.words",
    h("div.title", h("h1", { tabindex: -1 }, view.title), view.aside),
    view.subtitle && h("p.muted", view.subtitle),
  );
  const simulated =
    view.tab && meta.account.simulated && h("p.simulated", "Simulated diary: this is not a real person.");
  (fresh ? fill : patch)(main, h("header", back, titles), simulated, view.body);
  if (!fresh) return;
  document.title = `${view.title} · Interictal`;
  nav.hidden = !view.tab;
  fill(
    nav,
    Object.entries(TABS).map(([tab, label]) =>
      link("tab", [icon(tab), label], tab, { "aria-current": tab === view.tab ? "page" : null }),
    ),
  );
  renewToast(message);
  noteNewScreen();
  scrollTo(0, 0);
  main.querySelector("h1").focus({ preventScroll: true });
}

const markHistory = () => history.state && history.replaceState({ ...history.state, seen }, "");

function navigate() {
  if (!history.state) history.replaceState({ depth: depth + 1 }, "");
  ({ depth } = history.state);
  seen = Date.now();
  markHistory();
  draw(true);
  if (unsent().length) sync();
}

let lastEdit = "";

/** A form saves every answer at once, but its sync can wait for the rest. */
function syncAfterEdit() {
  const edits = unsent()
    .map((found) => found.edits.recorded_at)
    .join();
  if (edits && edits !== lastEdit) {
    clearTimeout(timer);
    timer = setTimeout(sync, main.querySelector("form") ? 20_000 : 300);
  }
  lastEdit = edits;
}

/** Yesterday's form must not take today's answers, nor an old Undo a stray tap. */
function closeIfForgotten() {
  if (Date.now() - seen <= (wallClock(seen).day === now().day ? AWAY : AWAY_OVER_MIDNIGHT)) return;
  seen = Date.now();
  if (!DATED.includes(shown.screen)) return renewToast();
  shown.putDown?.();
  const unsaved = shown.unsaved?.();
  replace("#/today");
  renewToast(unsaved && [unsaved]);
}

/** The app may never be shown again, and another tab or phone may go on with this form. */
async function putDown() {
  const form = shown;
  form.putDown?.();
  await update(() => {});
  if (document.hidden) form.basis = form.stored?.();
}

function wake() {
  if (!document.hidden) closeIfForgotten();
  markHistory();
  forgetOldZone();
  draw();
  if (!document.hidden || unsent().length) sync();
}

// Whatever an answer could not do ends here. A fault also goes to the console.
addEventListener("unhandledrejection", (event) => {
  if (!isFault(event.reason)) event.preventDefault();
  toast(explain(event.reason));
});
try {
  applyTheme();
  await client.open();
} catch (error) {
  fill(
    main,
    h("h1", "Interictal"),
    banner("The diary needs to store data in this browser. Allow that for this site, then reload."),
  );
  throw error;
}
if (!history.state) history.replaceState({ depth, seen }, "");
address = location.hash;
guardTaps();
afterSync(keepScoring, keepInsights, () => keepAccount().then(() => keepStudy()), renewPush);
onChange(draw);
onChange(syncAfterEdit);
addEventListener("hashchange", navigate);
for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => (seen = Date.now()));
for (const type of ["click", "input"]) addEventListener(type, () => (shown.basis = null), true);
addEventListener("online", wake);
addEventListener("offline", wake);
document.addEventListener("visibilitychange", () => (document.hidden ? putDown().then(wake) : wake()));
// A form's own button stays above whatever message is showing.
new ResizeObserver(([{ target }]) => main.style.setProperty("--footer", `${target.offsetHeight}px`)).observe(
  nav.parentElement,
);
setInterval(wake, 60_000);
forgetOldZone();
draw();
closeIfForgotten();
sync();
keepStorage();
keepApp().catch(() => {});
