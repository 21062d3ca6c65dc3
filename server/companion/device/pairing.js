// Whose diary this device holds.

import { asChanges } from "../client/sync/reconcile.js";
import { client } from "../diary/client.js";
import { unsent } from "../diary/diary.js";
import { meta, ownRows } from "../diary/store.js";
import { status } from "../diary/sync.js";
import { ask, button, download, toast } from "../ui/parts.js";
import { thisScreen } from "../ui/waiting.js";
import { count } from "../ui/words.js";
import { dropSubscription, unsubscribe } from "./push.js";

const { accounts } = client.account;

export const {
  account: refreshAccount,
  newPairing,
  newRecoveryCode,
  renameDevice,
  revokeDevice,
  waysIn,
} = accounts;

/** For when the server is gone. It has the shape of a push, so any server can take it. */
export function saveCopy() {
  download("device.json", new Blob([JSON.stringify(asChanges(ownRows()))], { type: "application/json" }));
}

/** Just after a sync: a warning if this device may hold what the server lacks. */
function onlyCopy() {
  const waiting = unsent().length > 0 && `${count(unsent().length, "change")} never reached the server.`;
  const unconfirmed =
    (!meta.token || status.problem) &&
    ownRows().some(({ table }) => table !== "profile") &&
    "This device cannot sync, so it may hold the only copy of its entries.";
  return [waiting, unconfirmed].filter(Boolean).join(" ");
}

/** Asks before this device's copy goes. Resolves to the label chosen, or to nothing. */
export function askToRemove(title, text, label, ...alternatives) {
  const warning = onlyCopy();
  if (!warning) return ask(title, text, label);
  const save = button("plain", "Save them as a file", saveCopy);
  return ask(title, `${text} ${warning}`, `${label}, and lose them`, save, ...alternatives);
}

/** Redeems a pairing link or its code. Nothing passes to another diary, and nothing is lost, unasked. */
export async function pair(text) {
  await accounts.pair(text, entering("link")).catch((error) => {
    if (error.code !== "other_diary") throw error;
  });
  keepStorage();
}

/** Resolves to the next code, even if the person keeps another diary here: theirs is spent either way. */
export async function recover(code) {
  try {
    const { recoveryCode } = await accounts.recover(code, entering("code"));
    keepStorage();
    return { recoveryCode, isOpen: true };
  } catch (error) {
    if (error.code !== "other_diary") throw error;
    return { recoveryCode: error.recoveryCode, isOpen: false };
  }
}

/** Resolves to nothing if the person would rather keep what the device holds. No diary is made then. */
export async function signUp(invitation) {
  const chosen = meta.removed && (await chooseForRemoved());
  if (meta.removed && !chosen) return null;
  return accounts.signUp({ invitation, choose: () => chosen }).finally(keepStorage);
}

/** Someone who has left the screen meanwhile is not asked, and keeps their diary. */
function entering(way) {
  const isShowing = thisScreen();
  return { choose: (account) => isShowing() && (meta.removed ? chooseForRemoved() : chooseFor(account, way)) };
}

/** What a removed device holds is sealed, so it can be neither saved nor added. */
async function chooseForRemoved() {
  const { owed } = meta.removed;
  const text = [
    "This device holds a locked copy of the diary that it was removed from.",
    owed > 0 && `${count(owed, "change")} in it never reached the server.`,
    `If the server was restored from a backup, ${owed > 0 ? "more" : "some"} entries may be only here.`,
    "To keep them, cancel and pair this device with that diary first.",
  ];
  const label = owed > 0 ? "Switch, and lose them" : "Switch, and delete the copy";
  return (await ask("Switch diaries?", text.filter(Boolean).join(" "), label)) && "replace";
}

/** What becomes of the diary here if another person's is opened: `replace`, `add`, or nothing. */
async function chooseFor(account, way) {
  const held = meta.account;
  if (held.simulated && !unsent().length) return "replace";
  const other = held.name === account.name ? "another diary under that name" : `that of ${account.name}`;
  const question = `This device holds the diary of ${held.name}, and the ${way} opens ${other}.`;
  // Simulated entries must never pass for real ones, nor real ones for simulated.
  const add = !held.simulated && !account.simulated && "Both are mine: add them to it";
  const chosen = await askToRemove("Switch diaries?", question, "Switch", add);
  if (chosen && chosen !== add) await unsubscribe().catch(() => {});
  return chosen && (chosen === add ? "add" : "replace");
}

/** Asks the browser not to evict the diary. One that declines may agree later, once the app is installed. */
export const keepStorage = () => meta.token && navigator.storage?.persist?.();

client.removal.onRemoval((reason) => reason === "erased" && toast("This diary has been erased."));

/** Removes the diary from this device, and the device from the diary if the server can be told. */
export async function signOut() {
  await unsubscribe().catch(() => {});
  await accounts.signOut({ discard: true });
}

export async function eraseDiary() {
  await accounts.erase();
  await dropSubscription().catch(() => {});
}

let refreshed;

/** A name can change. Checked once a visit, and after a restore. */
export async function keepAccount() {
  if (refreshed === meta.epoch) return;
  await refreshAccount();
  refreshed = meta.epoch;
}
