// What a diary means: records merged into days, exactly as the server merges them. Null is unknown.

import { dayOf } from "./days.js";

export const SLOTS = ["am", "day", "pm"];
export const ANSWERS = [
  "headache",
  "migraine",
  "pain",
  "menstruation",
  "stress",
  "sleep",
  "exercise",
  "note",
];

const MAX_VALUE = 1_000_000;

export function bounds({ kind, maximum }) {
  return {
    binary: [0, 1],
    ordinal: [0, maximum ?? 10],
    hurdle: [0, MAX_VALUE],
    rounded: [-MAX_VALUE, MAX_VALUE],
  }[kind];
}

function admits(factor, value) {
  const [low, high] = bounds(factor);
  return (
    low <= value && value <= high && (["rounded", "hurdle"].includes(factor.kind) || Number.isInteger(value))
  );
}

/** The first and last day of each range in the profile's `clear_days`. */
export const clearRanges = (text) =>
  (text ? text.split(",") : []).map((part) => part.split("/").map((end) => dayOf(end.trim())));

/** The first and last day that an entry, an episode or a factor's value is about. */
export const span = (record) => [
  dayOf(record.start_date ?? record.date),
  dayOf(record.end_date ?? record.start_date ?? record.date),
];

const firstKnown = (values) => values.find((value) => value != null) ?? null;

function highest(values) {
  const known = values.filter((value) => value != null);
  return known.length ? Math.max(...known) : null;
}

const saysAttack = (slot) => highest([slot?.migraine ?? slot?.headache]);

/**
 * Merge one person's records, each list given oldest recording first.
 * `factors` maps the id of each custom factor to its kind and maximum.
 */
export function mergeDiary({ entries, episodes, values, factors, clearDays }) {
  const slotsByDay = new Map();
  const slotOf = (record) => {
    const day = dayOf(record.date);
    if (!slotsByDay.has(day)) slotsByDay.set(day, {});
    return (slotsByDay.get(day)[record.slot ?? "day"] ??= { custom: new Map() });
  };
  for (const entry of entries.filter((record) => !record.deleted)) {
    const slot = slotOf(entry);
    for (const name of ANSWERS) slot[name] = entry[name] ?? slot[name] ?? null;
  }
  for (const record of values) {
    const factor = factors.get(record.factor_id);
    if (factor && !record.deleted && record.value != null && admits(factor, record.value)) {
      slotOf(record).custom.set(record.factor_id, record.value);
    }
  }
  const attacks = episodes.filter((record) => !record.deleted).map(span);
  const clear = clearRanges(clearDays);
  const ends = [...slotsByDay.keys(), ...attacks.flat(), ...clear.flat()].sort((a, b) => a - b);
  const covers = (ranges, day) => ranges.some(([first, last]) => first <= day && day <= last);

  function on(day) {
    const slots = slotsByDay.get(day) ?? {};
    const inOrder = (name) => SLOTS.map((slot) => slots[slot]?.[name]);
    const answered = highest([saysAttack(slots.day), saysAttack(slots.pm), covers(clear, day) ? 0 : null]);
    return {
      slots,
      attack: saysAttack(slots.am) === 1 || covers(attacks, day) ? 1 : answered,
      // Whether the day would be known whatever the answer.
      scored: Number(answered !== null),
      morning_attack: saysAttack(slots.am),
      morning_sleep: slots.am?.sleep ?? null,
      morning_stress: slots.am?.stress ?? null,
      // Any yes makes a yes and the worst pain counts. A quantity is the last slot's; sleep, the first's.
      headache: highest(inOrder("headache")),
      pain: highest(inOrder("pain")),
      menstruation: highest(inOrder("menstruation")),
      exercise: highest(inOrder("exercise")),
      stress: firstKnown(inOrder("stress").reverse()),
      sleep: firstKnown(inOrder("sleep")),
      factor(id) {
        const given = inOrder("custom").map((custom) => custom?.get(id));
        return factors.get(id).kind === "binary" ? highest(given) : firstKnown(given.reverse());
      },
    };
  }

  return { first: ends[0] ?? null, last: ends.at(-1) ?? null, on };
}
