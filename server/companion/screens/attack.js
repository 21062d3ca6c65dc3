// An attack's times, pain and symptoms.

import { LONGEST_DAYS } from "../diary/attacks.js";
import { isOpenDay, openDates } from "../diary/bounds.js";
import { dateOf, dayOf } from "../diary/days.js";
import { painQuestion } from "../ui/columns.js";
import { h } from "../ui/dom.js";
import { editable, editor } from "../ui/editor.js";
import { field, note, several } from "../ui/questions.js";

const SYMPTOMS = [
  "Aura",
  "Nausea",
  "Vomiting",
  "Light hurts",
  "Sound hurts",
  "One-sided",
  "Throbbing",
  "Dizziness",
];
const TIMES = [
  ["start_date", "start_time"],
  ["end_date", "end_time"],
];

function fault({ start_date, start_time, end_date, end_time, ongoing }) {
  if (end_time && (!end_date || ongoing)) return "Give the day that it ended, too.";
  if (end_date && `${end_date} ${end_time ?? "24"}` < `${start_date} ${start_time ?? ""}`)
    return "The attack ends before it starts.";
  return (
    dayOf(end_date) - dayOf(start_date) > LONGEST_DAYS &&
    `That is over ${LONGEST_DAYS} days. Check the dates.`
  );
}

export function attackScreen(id, day) {
  const found = id === "new" ? isOpenDay(day) && { start_date: dateOf(day) } : editable("episodes", id);
  if (!found) return null;
  // An app that does not know `ongoing` leaves it set as it gives the end.
  const record = found.end_time ? { ...found, ongoing: null } : found;
  const dates = openDates();
  const symptoms = record.symptoms?.split(/\s*[,;]\s*/).filter(Boolean) ?? [];
  // The `end_date` of an attack that goes on is only its latest day.
  const goesOn = Boolean(record.ongoing);
  function setEnd(set, date) {
    set("end_date")(date ?? (goesOn ? record.end_date : null));
    if (goesOn) set("ongoing", "end_date")(date === null);
  }
  const back = `day/${record.start_date}`;
  return {
    title: record.id ? "Attack" : "Add an attack",
    ...editor({ table: "episodes", record, noun: "attack", back, eager: true, fault, past: TIMES }, (set) => [
      h(
        "div.pair",
        field("Began on", record.start_date, set("start_date"), { ...dates, required: true }),
        field("Began at", record.start_time, set("start_time"), { type: "time" }),
      ),
      h(
        "div.pair",
        field("Ended on", goesOn ? null : record.end_date, (date) => setEnd(set, date), dates),
        field("Ended at", record.end_time, set("end_time"), { type: "time" }),
      ),
      painQuestion("Pain at its worst", record.pain, set("pain")),
      several("Symptoms", [...new Set([...SYMPTOMS, ...symptoms])], symptoms, (chosen) =>
        set("symptoms")(chosen.join(", ") || null),
      ),
      note("Note", record.note, set("note")),
    ]),
  };
}
