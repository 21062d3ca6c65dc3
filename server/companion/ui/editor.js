// What the forms for an attack, a dose, a treatment and a factor share: save, delete, and undo.

import { stillToCome } from "../diary/bounds.js";
import { edit, find, remove } from "../diary/diary.js";
import { newId, update } from "../diary/store.js";
import { h } from "./dom.js";
import { ask, button, form, item, leave, list, submit } from "./parts.js";
import { describe } from "./words.js";

/** The columns that a fault holds back. */
const isMoment = (name) => /date|time|ongoing/.test(name);

/** The record to open a form for, unless it has been deleted. */
export const editable = (table, id) => (find(table, id)?.deleted ? null : find(table, id));

/**
 * A form's screen, but for its title. `questions` gets the function that makes a column's `onAnswer`.
 *
 * A stored `record` is saved as it is answered. A new one, without an id, waits for Save or for the phone to be put
 * down, unless it is `eager`. `fault` says why the dates and times cannot be saved, and `past` pairs those that
 * cannot be in the future. `warning` is shown before a deletion.
 */
export function editor({ table, record, noun, back, eager, fault, past = [], warning }, questions) {
  const [id, answers] = [record.id ?? newId(), {}];
  let [live, written, finished] = [Boolean(record.id), null, false];
  /** The latest question, and the record as it last stood without a fault before that one was begun. */
  let [asked, sound] = [null, record];

  function judge() {
    const said = { ...record, ...answers };
    // What was logged before a westward flight may lie ahead of this clock.
    const given = past.filter((pair) => pair.some((name) => name in answers && answers[name] !== record[name]));
    const ahead = given.map(([date, time]) => stillToCome(said[date], said[time]));
    return fault?.(said) || ahead.find(Boolean) || "";
  }
  const complaint = h("p.fault", { role: "alert" }, judge());
  /** As it was at the latest answer. A time on the wrong day does not become right by passing. */
  const problem = () => complaint.textContent;
  const isWhole = () => !problem() && body.checkValidity();

  function write() {
    const next = { ...written };
    for (const [name, value] of Object.entries(answers)) {
      if (!problem() || !isMoment(name)) next[name] = value;
      // On the way to a mistyped date, another was valid. It must not stay.
      else if (name in next) next[name] = sound[name] ?? null;
    }
    written = next;
    // Saving brings back a record that was deleted elsewhere while this form was open.
    const revived = find(table, id)?.deleted && { deleted: false };
    return edit(table, id, { ...(!record.id && record), ...written, ...revived });
  }
  function keep() {
    // A reload must open this record, and not begin a second one.
    if (!record.id && !written) history.replaceState(history.state, "", `#/${noun}/${id}`);
    live = true;
    write();
  }
  const set = (name, question = name) => (value) => {
    if (question !== asked && !problem()) sound = { ...record, ...answers };
    [asked, answers[name]] = [question, value];
    complaint.textContent = judge();
    // An answer that is held back begins no record: it would be on the very day that is in doubt.
    if (live || (eager && !(problem() && isMoment(name)))) keep();
    return value;
  };

  async function save() {
    complaint.textContent = judge();
    if (problem()) return;
    await (record.id && !written ? update(() => {}) : write());
    finished = !record.id;
    leave(back);
  }
  async function erase() {
    if (warning && !(await ask(`Delete this ${noun}?`, warning, "Delete"))) return;
    await remove(table, id);
    finished = true;
    leave(back, `The ${noun} was deleted.`, () => edit(table, id, { deleted: false }));
  }

  const isBegun = () => !finished && Object.keys(answers).length > 0;

  function unsaved() {
    if (!isBegun()) return null;
    if (!live) return `The ${noun} was not saved.`;
    const start = record.id ? "The" : `The ${noun} was added, but the`;
    return problem() && `${start} times were not saved. ${problem()}`;
  }

  /** However the form was left, the next screen says what became of it. */
  function farewell() {
    if (!isBegun()) return null;
    if (!live) return [unsaved(), isWhole() && write, "Save it"];
    if (problem()) return [unsaved(), !record.id && (() => remove(table, id))];
    if (!record.id) return [`The ${noun} was added.`, () => remove(table, id)];
    const before = Object.keys(written).map((name) => [name, record[name] ?? null]);
    const changed = before.some(([name, value]) => value !== null && value !== written[name]);
    return changed ? [`The ${noun} was changed.`, () => edit(table, id, Object.fromEntries(before))] : null;
  }

  const body = form(
    save,
    questions(set, answers),
    record.id && list(item({ title: "Earlier versions", path: `history/${table}/${id}` })),
    record.id && button("danger", `Delete this ${noun}`, erase),
    submit(record.id ? "Done" : "Save", complaint),
  );
  return {
    back,
    body,
    farewell,
    unsaved,
    stored: () => editable(table, id) && [describe(table, find(table, id)), find(table, id).note].join(),
    putDown: () => !live && isBegun() && isWhole() && keep(),
  };
}
