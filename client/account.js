// Whose diary this device holds, and the person's rights over it.

import { Problem } from "./sync/api.js";
import { deviceZone } from "./days.js";

/**
 * @param {import("./types.js").Options} options
 * @param {import("./store.js").Store} store
 */
export function createAccount(
  { deviceName: device_name = "Device" },
  store,
  { get, request },
  { sync, status },
) {
  const { meta, update, newId } = store;
  const post = (path, json) => request("POST", `v1/${path}`, { json, token: null });
  /** Spends a link or code. With the same key, a reply that was lost can be had again. */
  async function spend(path, json) {
    await update((writer) => meta.retryKey || writer.set({ retryKey: newId() }));
    return post(path, { ...json, device_name, retry_key: meta.retryKey });
  }
  const forget = () => update((writer) => void writer.clear());
  /** A revoked device may hold the only copy of what it never sent, and of what a restore has lost. */
  const holdsDiary = () => Boolean(meta.account || meta.removed);
  const otherDiary = () =>
    new Problem({ code: "other_diary", detail: "This device holds another diary. Sign out of that first." });

  /**
   * Opens the diary whose token `admit` gets. Nothing passes to another diary, and nothing is lost, unasked.
   * @param {import("./types.js").Entering} entering
   */
  async function enter(admit, entering, more = {}) {
    // Whatever this device still owes its diary goes out first, and it hears if it was removed.
    await sync();
    if (
      meta.token &&
      ["offline", "rate_limited", "internal", "storage_unavailable"].includes(status.problem?.code)
    )
      throw status.problem;
    const { token, uid, created = false, recovery_code = null } = await admit();
    const account = await get("v1/account", { token }).catch((error) => {
      // The link or code is spent, so the token must be kept and a new recovery code must reach the person.
      if (uid) return { uid, name: "", simulated: false, devices: [] };
      throw error;
    });

    const isSame = account.uid === (meta.account ?? meta.removed)?.uid;
    const outcome = isSame ? "keep" : holdsDiary() ? await entering.choose?.(account) : "replace";
    const isOpen = await update((writer) => {
      // It may have been removed while the person chose. A sealed copy cannot be added, and must not just go.
      if (!outcome || (outcome === "add" && meta.removed)) return false;
      if (outcome === "replace") writer.clear();
      // An epoch that no server has makes the next sync upload every row, as after a restore.
      else if (outcome === "add") writer.set({ epoch: "none", insights: null });
      writer.set({ token, account, cursor: 0, maker: newId(), retryKey: null, ...more });
      return true;
    });
    if (!isOpen) {
      // Revoking the device would also cancel the recovery code that it was given.
      if (!recovery_code && account.this_device)
        await request("DELETE", `v1/devices/${account.this_device}`, { token });
      throw Object.assign(otherDiary(), { recoveryCode: recovery_code });
    }
    await sync();
    return { created, recoveryCode: recovery_code };
  }

  /** @type {import("./types.js").Accounts} */
  const accounts = {
    waysIn: () => get("v1/ways-in", { token: null }),
    async pair(link, entering = {}) {
      const code = link.replace(/^.*#pair=/s, "").trim();
      // A link works once, but may well be opened again.
      if (code === meta.spentCode) return;
      await enter(() => spend("pair", { code }), entering, { spentCode: code });
    },
    async signUp({ invitation, timezone = deviceZone(), ...entering } = {}) {
      if (holdsDiary() && !entering.choose) throw otherDiary();
      return enter(() => spend("sign-up", { invitation, timezone }), entering);
    },
    async signIn(idToken, { timezone = deviceZone(), ...entering } = {}) {
      const id_token = await idToken((await post("oidc/nonce")).nonce);
      return enter(() => post("oidc/sign-in", { id_token, timezone, device_name }), entering);
    },
    recover: (code, entering = {}) => enter(() => spend("recover", { code }), entering),
    async account() {
      const { token } = meta;
      const account = await get("v1/account", { token });
      await update((writer) => meta.token === token && writer.set({ account }));
      return account;
    },
    newRecoveryCode: async () => (await request("POST", "v1/recovery-code")).recovery_code,
    newPairing: () => request("POST", "v1/pairings"),
    renameDevice: (id, name) => request("PATCH", `v1/devices/${id}`, { json: { name } }),
    revokeDevice: (id) => request("DELETE", `v1/devices/${id}`),
    async signOut({ discard = false } = {}) {
      await sync();
      if (meta.token && status.problem && !discard) throw status.problem;
      if (meta.removed && !discard) {
        const detail = "This device was revoked, and may hold the only copy of some entries.";
        throw new Problem({ code: "unauthorized", detail, removed: "revoked" });
      }
      if (meta.token) {
        const revoking = accounts.account().then(({ this_device }) => accounts.revokeDevice(this_device));
        await (discard ? revoking.catch(() => {}) : revoking);
      }
      await forget();
    },
    async erase() {
      await request("DELETE", "v1/account", { slow: true }).catch((error) => {
        // The reply to an earlier try was lost.
        if (error.removed !== "erased") throw error;
      });
      await forget();
    },
    pushStatus: () => get("v1/push"),
    registerPush: (address) => request("PUT", "v1/push", { json: address }),
    unregisterPush: () => request("DELETE", "v1/push"),
    testPush: () => request("POST", "v1/push/test", { slow: true }),
  };
  return { accounts, forget };
}
