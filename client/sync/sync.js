// Talking to the server: pull, push, and what follows a restore from backup.

import { LONG } from "./api.js";
import { dayOf } from "../days.js";
import { current } from "../store.js";
import { accepted, applyPull, asChanges, offered, unaccepted } from "./reconcile.js";

const BATCH = 2000;
const ROUNDS = 5;
/** A sync that has taken this long may be on a dead connection, so the last one's success no longer counts. */
const DOUBT = 3000;

/** Oldest days first, because the server steps the diary again from the first day of each push. */
function batches(held) {
  const dayOfRow = (found) => dayOf(current(found).date ?? current(found).start_date) || 0;
  const dated = held.map((found) => [dayOfRow(found), found]).sort(([a], [b]) => a - b);
  return Array.from({ length: Math.ceil(held.length / BATCH) }, (_, n) =>
    dated.slice(n * BATCH, (n + 1) * BATCH).map(([, found]) => found),
  );
}

/**
 * @param {import("../types.js").Options} options
 * @param {import("../store.js").Store} store
 */
export function createSync(
  { clock = () => Date.now(), lock = (work) => work() },
  store,
  { get, request },
  removal,
) {
  const { meta, update, unsent, row } = store;
  /**
   * `problem` is why the last sync failed, if it did. `confirmed` says that one has just succeeded.
   * @type {{ problem: import("./api.js").Problem | null, confirmed: boolean }}
   */
  const status = { problem: null, confirmed: false };
  const followers = [];
  let queue = Promise.resolve();
  let waiting;

  /** Resolves once everything saved before the call has been synced, or could not be. It never rejects. */
  function sync() {
    waiting ??= queue = queue.then(() => {
      waiting = undefined;
      return meta.token ? attempt() : removal.follow().catch(() => {});
    });
    return waiting;
  }

  async function attempt() {
    const { token } = meta;
    const doubt = setTimeout(() => ((status.confirmed = false), store.changed()), DOUBT);
    try {
      await lock(exchange);
      Object.assign(status, { problem: null, confirmed: true });
      for (const task of followers) task().catch(() => {});
    } catch (error) {
      Object.assign(status, { problem: error, confirmed: false });
      if (error.removed) await removal.heed(token, error.removed).catch(() => {});
    }
    clearTimeout(doubt);
    store.changed();
  }

  async function exchange() {
    await update(() => {});
    // Should another diary be opened meanwhile, nothing of this one may reach it.
    const { token } = meta;
    if (!token) return;
    const commit = (plan) => update((writer) => (meta.token === token ? plan(writer) : undefined));
    function post(query, held, versions) {
      const body = JSON.stringify(asChanges(held, versions));
      return request("POST", `v1/sync?merge=true&${query}`, { body, token, slow: body.length > LONG });
    }

    /** Two commits for any number of batches, since a long commit may rewrite the whole diary. */
    async function push() {
      const offers = await commit((writer) => {
        const made = unsent().map(offered);
        made.forEach(writer.put);
        return made;
      });
      const taken = [];
      try {
        for (const batch of batches(offers ?? [])) {
          if (meta.token !== token) return;
          await post(`last_pulled_at=${meta.cursor}`, batch, ({ draft }) => [draft]);
          taken.push(...batch);
        }
      } finally {
        const still = () => taken.map(({ table, id }) => row(table, id)).filter((found) => found?.edits);
        await commit((writer) => still().map(accepted).forEach(writer.put));
      }
    }

    /** Gives back all that this device had from the server. Its own edits follow in the usual way. */
    async function reupload() {
      const held = await commit((writer) => {
        store.unsettled().map(unaccepted).forEach(writer.put);
        const notices = store.rows("notices").filter(({ synced }) => synced.kind === "outvoted");
        return [
          ...store.ownRows(),
          ...notices.filter(({ synced }) => row(synced.table_name, synced.record_id)),
        ];
      });
      for (const batch of batches(held ?? []))
        await post("reupload=true", batch, ({ past = [], synced }) => [...past, synced]);
    }

    async function pull() {
      // The first format of the companion's store moved the cursor past treatments without keeping them.
      let cursor = meta.treatmentsCursor === meta.cursor ? (meta.cursor ?? 0) : 0;
      let { epoch } = meta;
      for (;;) {
        const reply = await get(`v1/sync?last_pulled_at=${cursor}`, { token });
        if (meta.token !== token) return;
        if (!epoch || reply.epoch === epoch)
          return commit((writer) => applyPull(store, writer, reply, !cursor, clock()));
        // The new epoch is stored only with the pull that follows, so an interrupted upload starts again.
        await reupload();
        [epoch, cursor] = [reply.epoch, 0];
      }
    }

    await removal.reclaim(token);
    await pull();
    for (let round = 1; round <= ROUNDS && meta.token === token && unsent().length; round++) {
      await push();
      await pull();
    }
  }

  return {
    status,
    sync,
    /** Has `tasks` run after each sync that succeeded. If one fails, the next sync tries again. */
    afterSync: (...tasks) => followers.push(...tasks),
    /** For what only the server can do, and must do with this device's latest edits. */
    async requireSync() {
      await sync();
      if (status.problem) throw status.problem;
    },
  };
}
