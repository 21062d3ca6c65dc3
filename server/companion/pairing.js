// Whose diary this device holds.

import { get, request } from "./api.js";
import { unsent } from "./diary.js";
import { confirm } from "./parts.js";
import { unsubscribe } from "./push.js";
import { meta, remember, update } from "./store.js";
import { sync } from "./sync.js";
import { count } from "./words.js";

function deviceName() {
  const systems = [
    ["iPhone"],
    ["iPad"],
    ["Android"],
    ["Windows"],
    ["Macintosh", "Mac"],
    ["CrOS", "Chromebook"],
    ["Linux"],
  ];
  const found = systems.find(([mark]) => navigator.userAgent.includes(mark));
  return found ? `Companion on ${found.at(-1)}` : "Companion";
}

export const unsentWarning = () =>
  unsent().length
    ? ` ${count(unsent().length, "change")} on this device never reached the server and will be lost.`
    : "";

/** Redeems a pairing link or its code. Another person's diary replaces the one here only if that is confirmed. */
export async function pair(text) {
  const code = text.split("#pair=").at(-1).trim();
  // A link works once, but may well be opened again.
  if (code === meta.spentCode) return;
  // Whatever this device still owes its present diary goes out first.
  await sync();
  const { token } = await request("POST", "v1/pair", {
    json: { code, device_name: deviceName() },
    token: null,
  });
  const account = await get("v1/account", { token });
  const held = meta.account;

  if (held && held.name === account.name && !held.simulated && !account.simulated) {
    // After a restore from backup, this device may hold the only copy of some entries.
    await remember({ token, account, spentCode: code, cursor: 0 });
  } else {
    const question = `This device holds the diary of ${held?.name}, and the link opens that of ${account.name}.`;
    if (
      held &&
      !held.simulated &&
      !(await confirm("Switch diaries?", question + unsentWarning(), "Switch"))
    ) {
      return request("DELETE", `v1/devices/${account.this_device}`, { token });
    }
    await forget();
    await remember({ token, account, spentCode: code });
  }
  // Asks the browser not to evict the diary when it runs short of space.
  navigator.storage?.persist?.();
  await sync();
}

/** Removes the diary, and everything about it, from this device. */
export async function forget() {
  await unsubscribe().catch(() => {});
  await update((writer) => writer.clear());
}

export async function refreshAccount() {
  const { token } = meta;
  const account = await get("v1/account", { token });
  await update((writer) => meta.token === token && writer.set({ account }));
  return account;
}
