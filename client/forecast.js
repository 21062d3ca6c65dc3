// From the diary to the inputs of step.onnx, and from its outputs to the forecast that the server would issue.

import { fromBase64 } from "./bytes.js";
import { dateOf, dayOf, range, wallClock } from "./days.js";
import { acuteDaysOf } from "./doses.js";
import { readMedicines } from "./medicines.js";
import { daysOf, inMergeOrder, mergeDiary, span } from "./merge.js";

/** Outside the diary, neither a dose nor a measurement counts. */
const BLANK = { scored: 0, factor: () => null };

const MORNING = ["attack", "sleep", "stress", "pain_now", "premonitory"].map((name) => `morning_${name}`);

const floats = (base64) => new Float32Array(fromBase64(base64));

/** The diary as it counts `today`. A phone further east may be in tomorrow, and later records wait. */
export const countedDiary = ({ dates, recordsOn, episodes, clearDays }, factors, today) =>
  mergeDiary({
    dates,
    recordsOn,
    attackDays: new Set(episodes.flatMap(daysOf)),
    factors,
    clearDays,
    until: today + 1,
  });

/** What `plan` needs, from plain lists of records. */
export function contentsOf({ records, ranks = {}, medicines, now = Date.now() }) {
  // A rank belongs to the version that it came with, and a later edit has its own time.
  const rank = (table, { id, recorded_at, _status = "synced" }) =>
    (_status === "synced" ? ranks[table]?.[id] : null) ?? Math.min(recorded_at ?? 0, now);
  const live = (table) =>
    inMergeOrder(
      (records[table] ?? [])
        .filter(({ _status }) => _status !== "deleted")
        .map((each) => [rank(table, each), each]),
    );
  const calendars = { entries: new Map(), factor_values: new Map() };
  for (const [table, calendar] of Object.entries(calendars))
    for (const record of live(table))
      calendar.set(record.date, [...(calendar.get(record.date) ?? []), record]);
  return {
    dates: Object.values(calendars).flatMap((calendar) => [...calendar.keys()]),
    recordsOn: (table, day) => calendars[table].get(dateOf(day)) ?? [],
    episodes: live("episodes"),
    clearDays: records.profile?.[0]?.clear_days,
    acuteDays: acuteDaysOf(live("doses"), live("treatments"), readMedicines(medicines)),
  };
}

/** @type {typeof import("./types.js").forecastOf} */
export async function forecastOf({ state, manifest, step, today, ...given }) {
  if (state.model_version !== manifest.version)
    throw new Error("The state belongs to another version of the model.");
  const day = today ? dayOf(today) : wallClock(given.now).day;
  // Nothing says which records the server's checkpoints have seen, so the whole diary is stepped.
  const planned = plan(contentsOf(given), state, manifest, day, -Infinity);
  return planned.read(await step(planned.inputs));
}

/** The day and horizon of the present: the rest of today if only its morning is logged, else the first undecided day. */
export function present(diary, today) {
  if (diary.last === null || diary.last < today) return { day: today, horizon: "evening" };
  const last = diary.on(diary.last);
  if (last.attack !== null || last.own.pm) return { day: diary.last + 1, horizon: "evening" };
  const revised = MORNING.some((name) => last[name] !== null);
  return { day: diary.last, horizon: revised ? "morning" : "evening" };
}

/** From a day's number to the merged day, with every column of the step's inputs. */
export function stepDays(diary, { episodes, acuteDays }) {
  const isOpen = ({ end_date, end_time, ongoing }) => !end_date || (ongoing && !end_time);
  const open = new Set();
  const pains = new Map();
  // An ended episode's pain is its worst, which its first evening could not know.
  for (const episode of episodes.filter(isOpen)) {
    const last = span(episode)[1];
    open.add(last);
    if (episode.pain != null) pains.set(last, Math.max(episode.pain, pains.get(last) ?? 0));
  }
  return (number) => {
    const day = diary.on(number);
    const pain = pains.has(number) ? Math.max(pains.get(number), day.pain ?? 0) : day.pain;
    return {
      ...day,
      worst_pain: pain ?? (day.headache === 0 ? 0 : null),
      evening_pain: day.slots.pm?.pain_now ?? day.slots.day?.pain_now ?? null,
      felt_coming: day.premonitory === 1,
      acute_dose: acuteDays.has(number),
      open_episode: open.has(number),
    };
  };
}

/**
 * The step's inputs, and `read`, which turns its last row of outputs into a forecast.
 * The state's checkpoints hold before the day `firstChange`.
 */
export function plan(contents, state, manifest, today, firstChange) {
  // The columns are in the order of the ids. JSON.parse would put ids that look like numbers first.
  const factors = new Map(Object.entries(state.factors).sort(([a], [b]) => (a < b ? -1 : 1)));
  const diary = countedDiary(contents, factors, today);
  const before =
    (day) =>
    ({ date }) =>
      date === null || dayOf(date) < day;
  const { day, horizon } = present(diary, today);
  // An evening forecast is from the days before it alone.
  const newest = Math.min(diary.last ?? today - 1, horizon === "evening" ? day - 1 : day);
  const usable = state.checkpoints.filter(before(diary.last === null ? -Infinity : newest));
  const checkpoint = usable.findLast(before(firstChange));

  // A diary begins with one blank day, and after `silent_days` more blank days change nothing.
  const first = checkpoint.date === null ? (diary.first ?? today) - 1 : dayOf(checkpoint.date) + 1;
  const silence = Math.min(Math.max(today - 1 - newest, 0), manifest.silent_days);
  const merged = stepDays(diary, contents);
  const isInside = (number) => diary.last !== null && diary.first <= number && number <= diary.last;
  const days = range(first, newest + silence).map((number) => (isInside(number) ? merged(number) : BLANK));
  const tensor = (cells) => Float32Array.from(days.flatMap(cells), (value) => value ?? NaN);
  const named = (day, input) => manifest.inputs[input].columns.map((name) => day[name]);

  const silent = diary.last === null || day - diary.last > manifest.silent_days;
  return {
    inputs: {
      count: days.length,
      state: floats(checkpoint.state),
      priors: floats(state.priors),
      days: tensor((each) => named(each, "days")),
      values: tensor((each) => [...named(each, "values"), ...[...factors.keys()].map(each.factor)]),
    },
    /** @returns {import("./types.js").Forecast} */
    read: (outputs) =>
      /** @type {any} */ ({
        date: dateOf(day),
        horizon,
        ...Object.fromEntries(
          manifest.outputs[horizon].columns.map((name, column) => [name, outputs[horizon][column]]),
        ),
        basis: silent ? "usual_rate" : "diary",
        reasons: silent ? [SILENCE] : explain(outputs[`${horizon}_reasons`], manifest, [...factors.values()]),
        outlook: silent || !outputs.outlook ? null : Array.from(outputs.outlook),
        model_version: state.model_version,
      }),
  };
}

const SILENCE = {
  code: "no_recent_entries",
  text: "There are no recent entries, so this is your usual rate.",
  odds_ratio: 1,
};
const NOTHING = {
  code: "usual_rate",
  text: "Nothing stands out, so this is close to your usual rate.",
  odds_ratio: 1,
};

function explain(logOdds, { outputs, reasons: { subjects, smallest, most } }, factors) {
  const builtIn = (output) => outputs[output].columns.map((code) => [code, subjects[code]]);
  const columns = [
    ...builtIn("evening_reasons"),
    ...factors.map(({ name }) => ["factor", `${subjects.factor} ${name}`]),
    ...builtIn("morning_reasons"),
  ];
  const reasons = Array.from(logOdds, (value, column) => [value, ...columns[column]])
    .filter(([value]) => Math.abs(value) >= smallest)
    .sort(([a], [b]) => Math.abs(b) - Math.abs(a))
    .slice(0, most)
    .map(([value, code, subject]) => ({
      code,
      text: `${subject}: ${value > 0 ? "higher" : "lower"} risk.`,
      odds_ratio: Math.exp(value),
    }));
  return reasons.length ? reasons : [NOTHING];
}
