// The package's entrance. types.d.ts says what each call does.

import { dateOf, dayOf, isDate } from "./days.js";
import { asRecords } from "./health.js";
import { assemble } from "./parts.js";

export { Problem } from "./sync/api.js";
export { forecastOf } from "./forecast.js";
export { fromHealthConnect, fromHealthKit } from "./health.js";
export { loadStep } from "./step.js";
export { indexedDBStorage, keyValueStorage } from "./storage.js";

function day(date) {
  if (!isDate(date)) throw new TypeError(`${date} is not a date such as 2026-06-15.`);
  return dayOf(date);
}

/** @type {typeof import("./types.js").open} */
export async function open(options) {
  const { store, api, diary, syncing, notices, account, scoring, ...parts } = assemble(options);
  await parts.open();
  const { meta } = store;
  // If it cannot be fetched, the server's forecast serves until the next sync.
  const keepModel = async () =>
    options.runtime && syncing.status.confirmed && scoring.keepModel().catch(() => {});
  /**
   * @template {(...given: any[]) => Promise<any>} Call
   * @param {Call} call
   */
  const thenKeepModel = (call) => /** @type {Call} */ ((...given) => call(...given).finally(keepModel));

  function status() {
    const [{ problem, confirmed }, unsent] = [syncing.status, store.unsent().length + (meta.removed?.owed ?? 0)];
    const synced = Boolean(meta.token) && confirmed && !store.unsettled().length;
    const paired = Boolean(meta.token) && problem?.code !== "unauthorized";
    return {
      paired,
      revoked: !meta.token && Boolean(meta.removed),
      synced,
      unsent,
      problem,
      syncedAt: meta.syncedAt ?? null,
    };
  }

  return {
    ...account.accounts,
    pair: thenKeepModel(account.accounts.pair),
    signUp: thenKeepModel(account.accounts.signUp),
    signIn: thenKeepModel(account.accounts.signIn),
    recover: thenKeepModel(account.accounts.recover),
    status,
    sync: () => syncing.sync().then(keepModel).then(status),
    onChange: store.onChange,
    request: api.request,
    today: () => dateOf(diary.now().day),
    records: (table) => [...diary.records(table)],
    find: diary.find,
    day(date) {
      const { own, attack, headache_day, scored } = diary.diary().on(day(date));
      return {
        slots: own,
        attack: attack === null ? null : attack === 1,
        headache: headache_day,
        scored: scored === 1,
      };
    },
    answer: async (date, slot, answers) => diary.answer(day(date), slot, answers),
    answerFactor: async (date, slot, factor, value) => diary.answerFactor(day(date), slot, factor, value),
    clearSlot: async (date, slot) => diary.clearSlot(day(date), slot),
    add: diary.add,
    edit: diary.edit,
    remove: diary.remove,
    restore: diary.restore,
    measure: (measurements) =>
      diary.update((writer) => {
        for (const [table, id, columns] of asRecords(measurements)) {
          // What the person has deleted or renamed stays so.
          const known = diary.find(table, id);
          const isUnwanted = columns.factor_id && diary.find("factors", columns.factor_id)?.deleted;
          if (!isUnwanted && !known?.deleted && !(known && table === "factors"))
            diary.write(writer, table, id, columns);
        }
      }),
    notices: notices.notices,
    dismiss: notices.dismiss,
    history: notices.history,
    forecast: async () => (await scoring.onDevice()) ?? scoring.fromServer(),
  };
}
