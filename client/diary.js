// Reading and editing the person's records.

import { Problem } from "./sync/api.js";
import { dateOf, dayOf, wallClock } from "./days.js";
import { answered, differences } from "./sync/drafts.js";
import { ANSWERS, daysOf, inMergeOrder, mergeDiary, span } from "./merge.js";
import { current, isOwnTable } from "./store.js";

/** Until this hour, "this evening" still means the day before. */
const NIGHT_ENDS = "04:00";
/** Records that were deleted within this many milliseconds were deleted by one tap. */
const ONE_TAP = 1000;
/** The server takes no more. */
const BESIDE = 20;

/**
 * @param {import("./types.js").Options} options
 * @param {import("./store.js").Store} store
 */
export function createDiary({ clock = () => Date.now() }, store) {
  const { meta, row, rows, rowsOn, datesOf, derived, newId } = store;

  /** An edit is for the diary that was open as it was made. Another tab may have opened another since. */
  function update(plan) {
    const uid = meta.account?.uid;
    return store.update((writer) => {
      if (meta.account && meta.account.uid !== uid)
        throw new Error("That was not saved: another diary has been opened on this device.");
      return plan(writer);
    });
  }

  /** A record that has joined its twin is known by the twin's id. */
  function heir(table, id) {
    const { deleted, _stamps: { into = id } = {} } = row(table, id)?.synced ?? {};
    return deleted && into < id && row(table, into) ? heir(table, into) : id;
  }
  const find = (table, id) => row(table, id) && current(row(table, heir(table, id)));
  const profile = () => find("profile", "profile") ?? {};

  /** By the device's clock, which is the one that the person lives by. The profile's zone is for the server. */
  function now() {
    const shown = wallClock(clock());
    return { ...shown, wakingDay: shown.day - Number(shown.time < NIGHT_ENDS) };
  }

  // A recording from the future counts as made when the server receives it, which is no earlier than now.
  const rank = (found) =>
    found.edits || found.sent ? Math.min(current(found).recorded_at ?? 0, clock()) : found.rank;
  const ordered = (held) => inMergeOrder(held.map((found) => [rank(found), current(found)]));
  const lists = {};

  /** A table's records but the deleted ones, oldest recording first. */
  const records = (table) => (lists[table] ??= derived([table], () => ordered(rows(table))))();
  /** As `records`, for one day. */
  const recordsOn = (table, day) => ordered(rowsOn(table, dateOf(day)));
  const dates = () => [...datesOf("entries"), ...datesOf("factor_values")];

  const attackDays = derived(["episodes"], () => new Set(records("episodes").flatMap(daysOf)));
  const diary = derived(["entries", "episodes", "factor_values", "factors", "profile"], () =>
    mergeDiary({
      dates: dates(),
      recordsOn,
      attackDays: attackDays(),
      factors: new Map(records("factors").map((factor) => [factor.id, factor])),
      clearDays: profile().clear_days,
    }),
  );

  /** A new attack or treatment names those that this device shows around its start, which are not its twins. */
  function origin(table, { start_date }) {
    const start = dayOf(start_date);
    const isNear = (record) => span(record)[0] - 1 <= start && start <= span(record)[1] + 1;
    const near = start_date ? records(table).filter(isNear) : [];
    return { by: meta.maker, ...(near.length && { beside: near.slice(-BESIDE).map(({ id }) => id) }) };
  }

  /** Only the questions that differ are answered, so that another device's answers to the rest survive. */
  function write(writer, table, given, columns) {
    if (!meta.account) throw new Problem({ code: "unauthorized", detail: "This device is not paired." });
    if (!isOwnTable(table)) throw new TypeError(`An app cannot write to ${table}.`);
    const id = heir(table, given);
    const found = row(table, id) ?? { table, id };
    const before = current(found) ?? {};
    const changes = differences(table, columns, before);
    if (!changes.length) return;
    const recorded_at = Math.max(clock(), (before.recorded_at ?? 0) + 1);
    writer.put(answered(found, Object.assign({}, ...changes), recorded_at, origin(table, columns)));
  }

  const edit = (table, id, columns) => update((writer) => write(writer, table, id, columns));

  async function add(table, columns) {
    const id = newId();
    await edit(table, id, columns);
    return id;
  }

  const isOf = (slot) => (record) => !record.source && (record.slot ?? "day") === slot;
  /** The person's own, not the measured ones. A slot has several if other apps filled it in apart. */
  const slotRecords = (table, day, slot) => recordsOn(table, day).filter(isOf(slot));

  /** The next sync unites such a record with its twins. Until then, an edit must spare the answers that they hide. */
  const isNew = (table) => (record) => !row(table, record.id).synced;

  function answer(day, slot, answers) {
    return update((writer) => {
      const entries = slotRecords("entries", day, slot);
      const merged = { ...diary().on(day).own[slot], ...answers };
      if (ANSWERS.every((name) => merged[name] == null)) {
        for (const entry of entries) write(writer, "entries", entry.id, { deleted: true });
      } else if (!entries.length) {
        write(writer, "entries", newId(), { date: dateOf(day), slot, ...answers });
      } else if (entries.length === 1 || entries.some(isNew("entries"))) {
        const shown = entries.findLast((entry) => Object.keys(answers).some((name) => entry[name] != null));
        write(writer, "entries", (shown ?? entries.at(-1)).id, answers);
      } else {
        // An edit makes its record the latest, so the records must agree or an outvoted answer would come back.
        for (const entry of entries) {
          const held = ANSWERS.filter((name) => entry[name] != null).map((name) => [name, merged[name]]);
          write(writer, "entries", entry.id, { ...Object.fromEntries(held), ...answers });
        }
      }
    });
  }

  function answerFactor(day, slot, factor, value) {
    return update((writer) => {
      const factor_id = heir("factors", factor);
      const given = slotRecords("factor_values", day, slot).filter(
        (record) => record.factor_id === factor_id,
      );
      for (const { id } of value !== null && given.some(isNew("factor_values")) ? given.slice(-1) : given)
        write(writer, "factor_values", id, value === null ? { deleted: true } : { value });
      if (!given.length && value !== null)
        write(writer, "factor_values", newId(), { factor_id, date: dateOf(day), slot, value });
    });
  }

  /** Deletes every record of a slot, and returns the function that brings them back. */
  async function clearSlot(day, slot) {
    const held = ["entries", "factor_values"].flatMap((table) =>
      slotRecords(table, day, slot).map(({ id }) => [table, id]),
    );
    const mark = (deleted) =>
      update((writer) => held.forEach(([table, id]) => write(writer, table, id, { deleted })));
    await mark(true);
    return () => mark(false);
  }

  /** The custom factors' answers that went when this entry was deleted, and have not been given again. */
  function deletedWith(entry) {
    const deletedAt = ({ _stamps, recorded_at }) => _stamps?.at?.deleted?.[0] / 1000 || recorded_at;
    const stamped = (found) => ({ ...current(found), _stamps: (found.draft ?? found.synced)?._stamps });
    const when = deletedAt(stamped(row("entries", entry.id)));
    const values = rowsOn("factor_values", entry.date)
      .map(stamped)
      .filter(isOf(entry.slot ?? "day"));
    const isGiven = ({ factor_id }) =>
      values.some((other) => other.factor_id === factor_id && !other.deleted);
    return values.filter(
      (value) => !value._stamps?.into && !isGiven(value) && Math.abs(deletedAt(value) - when) <= ONE_TAP,
    );
  }

  /** Gives these answers again, and no others. A deleted record comes back, an entry with its custom factors. */
  function restore(table, id, columns) {
    return update((writer) => {
      const before = find(table, id);
      const deleted = Boolean(columns.deleted);
      write(writer, table, id, table === "profile" ? columns : { ...columns, deleted });
      if (table === "entries" && before?.deleted && !deleted)
        for (const value of deletedWith(before)) write(writer, "factor_values", value.id, { deleted });
    });
  }

  return {
    find,
    profile,
    now,
    records,
    recordsOn,
    dates,
    diary,
    update,
    write,
    edit,
    add,
    slotRecords,
    answer,
    answerFactor,
    clearSlot,
    restore,
    factors: () => [...records("factors")].sort((a, b) => a.name.localeCompare(b.name)),
    /** Several records by id, all or nothing. */
    editAll: (table, changes) =>
      update((writer) =>
        Object.entries(changes).forEach(([id, columns]) => write(writer, table, id, columns)),
      ),
    editProfile: (columns) => edit("profile", "profile", columns),
    remove: (table, id) => edit(table, id, { deleted: true }),
  };
}

/** @typedef {ReturnType<typeof createDiary>} Diary */
