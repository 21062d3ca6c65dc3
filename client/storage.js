// Two places to keep a diary. Any other needs only `load` and `commit`.

import { fromBase64, toBase64 } from "./bytes.js";

/** @type {typeof import("./types.js").indexedDBStorage} */
export function indexedDBStorage(indexedDB, name = "interictal") {
  const result = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  let opening;
  function database() {
    if (opening) return opening;
    const request = indexedDB.open(name, 1);
    request.onupgradeneeded = () => {
      request.result.createObjectStore("rows", { keyPath: ["table", "id"] });
      request.result.createObjectStore("meta", { keyPath: "name" });
    };
    return (opening = result(request));
  }

  return {
    async load() {
      const transaction = (await database()).transaction(["rows", "meta"]);
      const [rows, named] = await Promise.all(
        ["rows", "meta"].map((store) => result(transaction.objectStore(store).getAll())),
      );
      return { rows, meta: Object.fromEntries(named.map(({ name, value }) => [name, value])) };
    },
    async commit({ revision, clear, put, remove, set }) {
      const transaction = (await database()).transaction(["rows", "meta"], "readwrite", {
        durability: "strict",
      });
      const [rows, meta] = [transaction.objectStore("rows"), transaction.objectStore("meta")];
      const ended = new Promise((resolve) => {
        transaction.oncomplete = () => resolve(true);
        transaction.onabort = () => resolve(false);
      });
      if ((await result(meta.get("revision")))?.value !== revision) return false;
      try {
        if (clear) for (const store of [rows, meta]) store.clear();
        for (const { table, id } of remove) rows.delete([table, id]);
        for (const row of put) rows.put(row);
        for (const [name, value] of Object.entries(set)) meta.put({ name, value });
      } catch (error) {
        transaction.abort();
        throw error;
      }
      if (!(await ended)) throw new Error("That was not saved: this device's storage is full or failing.");
      return true;
    },
  };
}

/** In characters, of up to 3 bytes. Android's AsyncStorage writes an item of over 2 MB, but cannot read it. */
const PIECE = 500_000;

/** A long text goes in pieces, on the side that is not in use, and then the item itself names them. */
function inPieces(items) {
  const header = (text) => /^(a|b) (\d+)$/.exec(text ?? "") ?? [];
  async function wipe(name, side, from) {
    let end = from;
    while (await items.getItem(`${name}-${side}${end}`)) end++;
    // From the last, so that an interruption leaves no gap to hide the rest.
    while (end-- > from) await items.setItem(`${name}-${side}${end}`, "");
  }
  return {
    async getItem(name) {
      const text = await items.getItem(name);
      const [, side, count] = header(text);
      if (!side) return text;
      const names = Array.from({ length: Number(count) }, (_, n) => `${name}-${side}${n}`);
      return (await Promise.all(names.map((each) => items.getItem(each)))).join("");
    },
    async setItem(name, text) {
      const [side, other] = header(await items.getItem(name))[1] === "a" ? "ba" : "ab";
      let count = 0;
      for (let start = 0; text.length > PIECE && start < text.length; count++) {
        // Half an emoji would not survive the native store.
        const end = start + PIECE + Number(text.codePointAt(start + PIECE - 1) > 0xffff);
        await items.setItem(`${name}-${side}${count}`, text.slice(start, end));
        start = end;
      }
      await items.setItem(name, count ? `${side} ${count}` : text);
      await wipe(name, other, 0);
      await wipe(name, side, count);
    },
  };
}

/** Once a commit would carry this many rows along unchanged, the recent ones join the rest. */
const RECENT = 200;

/**
 * One item holds `meta` and the recent rows, so that a write is short, and all or nothing. They lie over the `older`
 * rows of a second item, and null stands for one that was removed. A third has the model, which can be fetched again.
 * @type {typeof import("./types.js").keyValueStorage}
 */
export function keyValueStorage(given, name = "interictal") {
  const items = inPieces(given);
  const key = ({ table, id }) => `${table} ${id}`;
  const blank = () => ({ rows: {}, meta: {}, hasOlder: false });
  let held = blank();
  /** @type {any[]} */
  let older = [];
  const allRows = () =>
    [...older.filter((row) => !(key(row) in held.rows)), ...Object.values(held.rows)].filter(Boolean);
  return {
    async load() {
      const names = [name, `${name}-older`, `${name}-model`];
      const [recent, rest, model] = (await Promise.all(names.map(items.getItem))).map(
        (text) => text && JSON.parse(text),
      );
      held = recent || blank();
      older = held.hasOlder ? rest : [];
      // An interrupted `clear` must leave nothing readable.
      if (rest != null && !held.hasOlder) await items.setItem(`${name}-older`, "");
      const meta = { ...held.meta, ...(model && { model: { ...model, graph: fromBase64(model.graph) } }) };
      return { rows: allRows(), meta };
    },
    async commit({ clear, put, remove, set: { model, ...set } }) {
      if (!set.revision) return true;
      const next = clear ? blank() : { ...held, rows: { ...held.rows } };
      const changed = new Set([...put, ...remove].map(key));
      if (Object.keys(next.rows).filter((each) => !changed.has(each)).length >= RECENT) {
        // These are only rows that are stored already, so stopping here changes nothing.
        const rows = allRows();
        await items.setItem(`${name}-older`, JSON.stringify(rows));
        older = rows;
        Object.assign(next, { rows: {}, hasOlder: true });
      }
      next.meta = { ...next.meta, ...set };
      for (const row of remove) next.rows[key(row)] = null;
      for (const row of put) next.rows[key(row)] = row;
      if (clear || model !== undefined) {
        const text = JSON.stringify(model ? { ...model, graph: toBase64(model.graph) } : null);
        await items.setItem(`${name}-model`, text);
      }
      await items.setItem(name, JSON.stringify(next));
      held = next;
      if (clear) {
        older = [];
        // The commit stands, so its caller must not go on with the other diary. The next `load` tries again.
        try {
          await items.setItem(`${name}-older`, "");
        } catch {}
      }
      return true;
    },
  };
}
