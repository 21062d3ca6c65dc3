// What a file was read as, and what becomes of its rows.

import { dayOf, fullDate } from "../../diary/days.js";
import { h } from "../../ui/dom.js";
import { card, figure, muted } from "../../ui/parts.js";
import { capital, column, count } from "../../ui/words.js";
import { roleName } from "./columns.js";

const sentence = (text) => `${capital(text)}.`;
const grouped = (items, keyOf) =>
  [...new Set(items.map(keyOf))].map((key) => [key, items.filter((item) => keyOf(item) === key)]);
const dateText = (date) => fullDate(dayOf(date));

export function understoodCard({ summary, understood: found, first_date, last_date }, ...below) {
  const [first, last] = first_date ? [first_date, last_date].map(dateText) : [];
  const span = first && muted(first === last ? `On ${first}.` : `From ${first} to ${last}.`);
  if (!found) return card("What is in the file", h("p", summary), span);
  const counts = [
    found.known_days ? `${count(found.attack_days, "migraine day")} of ${count(found.known_days, "known day")}` : "no answer about headaches",
    found.headache_days > found.attack_days && count(found.headache_days, "headache day"),
    found.medicine_days > 0 && count(found.medicine_days, "medicine day"),
    found.treatments > 0 && count(found.treatments, "treatment"),
  ];
  const filled = found.columns.filter(({ samples }) => samples.length);
  const byRole = grouped(filled, ({ role }) => (role ? roleName(role) : "Left out"));
  const uses = byRole.filter(([role]) => found.format === "diary" || role === "Left out");
  return card(
    "What is in the file",
    h("p", sentence(counts.filter(Boolean).join(", "))),
    span,
    muted(`Read as ${found.format === "diary" ? found.shape : `an export of ${found.format}`}.`),
    found.remarks.map((remark) => muted(sentence(remark))),
    h(
      "div",
      uses.map(([role, columns]) => h("p.small", `${role}: ${columns.map(({ name }) => `“${name}”`).join(", ")}`)),
    ),
    below,
  );
}

const more = (number, noun) => number > 0 && h("p.small", `And ${count(number, `more ${noun}`)}.`);

export function outcome({ dry_run, added, updated, unchanged, set_aside, set_aside_rows, remarks }) {
  const listed = set_aside_rows.slice(0, 20);
  return [
    h(
      "div.figures",
      figure(added + updated, dry_run ? "to add or update" : "added or updated"),
      figure(unchanged, "already here"),
      figure(set_aside, "set aside"),
    ),
    // The kinds of factors are for researchers. The columns are listed above.
    remarks.filter((remark) => !remark.startsWith("Custom factors")).map((remark) => muted(remark)),
    listed.map(({ line, reason }) => h("p.small", `Line ${line}: ${reason}.`)),
    more(set_aside - listed.length, "row"),
  ];
}

/** Each stored answer that would give way, by day. */
export function replacements({ replaced, replacements: listed }) {
  const text = ({ subject, column: name, old, new: next }) => {
    const [label, before] = column(name, old ?? "no").split(/: (.*)/s);
    const after = next === null ? "blank" : column(name, next).split(/: (.*)/s)[1];
    return `${capital([subject, name !== "value" && label].filter(Boolean).join(", "))}: ${before} becomes ${after}`;
  };
  return [
    grouped(listed, ({ date }) => date).map(([date, changes]) =>
      h(
        "div",
        h("p", date ? dateText(date) : "Settings"),
        changes.map((each) => h("p.muted", text(each))),
      ),
    ),
    more(replaced - listed.length, "answer"),
  ];
}
