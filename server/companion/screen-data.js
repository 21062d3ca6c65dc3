// Taking the diary away, and erasing it.

import { get, request } from "./api.js";
import { dateOf } from "./days.js";
import { now, unsent } from "./diary.js";
import { saveFile } from "./dom.js";
import { forget } from "./pairing.js";
import { button, confirm, group, item, list, muted, replace, toast } from "./parts.js";
import { allRows, current, meta } from "./store.js";
import { requireSync } from "./sync.js";

const DOWNLOADS = [
  ["Report for a clinician", "A page or two to print", "report", "report.html"],
  ["Tables for a spreadsheet", "CSV files in a zip", "export/tables.zip", "tables.zip"],
  [
    "Complete copy",
    "Everything, with its history; it can be imported again",
    "export/diary.json",
    "diary.json",
  ],
  ["Health record", "FHIR, for a clinic's system", "export/fhir.json", "fhir.json"],
];

function save(name, blob) {
  const dated = `interictal-${dateOf(now().day)}-${name}`;
  saveFile(dated, blob);
  toast(`Downloaded ${dated}.`);
}

async function download(path, name) {
  toast("Preparing the file…");
  await requireSync();
  save(name, await get(`v1/${path}`, { as: "blob", slow: true }));
}

/** For when the server is gone. It has the shape of a push, so any server can take it. */
function rescue() {
  const changes = {};
  for (const found of allRows().filter(({ table }) => !["forecasts", "notices"].includes(table))) {
    (changes[found.table] ??= { created: [] }).created.push(current(found));
  }
  save("device.json", new Blob([JSON.stringify(changes)], { type: "application/json" }));
}

async function erase() {
  const warning =
    "Every entry, its history and your forecasts go from the server and from this device. This cannot be undone. Remove the diary from your other devices too.";
  if (!(await confirm(`Erase the diary of ${meta.account.name}?`, warning, "Erase everything"))) return;
  await request("DELETE", "v1/account", { slow: true });
  await forget();
  replace("#/today");
  toast("Your diary has been erased.");
}

export const dataScreen = () => ({
  title: "Your data",
  back: "settings",
  live: true,
  body: [
    group(
      "Download",
      list(
        DOWNLOADS.map(([title, detail, path, name]) =>
          item({ title, detail, end: "download", action: () => download(path, name) }),
        ),
        item({
          title: "This device's copy",
          detail: `Needs no connection${unsent().length ? ", and has what is not sent yet" : ""}`,
          end: "download",
          action: rescue,
        }),
      ),
    ),
    group(
      "Bring in",
      list(
        item({
          title: "Import a diary",
          detail: "A spreadsheet, Migraine Buddy or Bearable",
          path: "import",
        }),
      ),
    ),
    group(
      "Erase",
      muted("Download a complete copy first if you may want it later."),
      button("danger", "Erase my diary", erase),
    ),
  ],
});
