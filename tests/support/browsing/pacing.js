// Runs in every page before the app, so that a test's next step never races with what its last one set off.

globalThis.pacing = (() => {
  // Playwright's clock replaces these later.
  const [later, now] = [setTimeout.bind(globalThis), performance.now.bind(performance)];
  const pause = (time) => new Promise((done) => later(done, time));
  const next = (target, ...types) =>
    new Promise((done) => types.forEach((type) => target.addEventListener(type, done, { once: true })));

  const [onDevice, onNetwork] = [new Set(), new Set()];
  let begun = 0;

  /** Each call of these methods is work in `place`, until `end` resolves. */
  function watch(place, owner, names, end = (result) => result) {
    for (const name of owner ? names : []) {
      const original = owner[name];
      owner[name] = function (...given) {
        const [result, work] = [original.apply(this, given), { name }];
        const done = () => place.delete(work);
        begun++;
        place.add(work);
        Promise.resolve(end(result, this)).then(done, done);
        return result;
      };
    }
  }
  watch(onNetwork, globalThis, ["fetch"]);
  watch(onNetwork, Response.prototype, ["json", "text", "blob", "arrayBuffer"]);
  watch(onNetwork, globalThis.LockManager?.prototype, ["request"]);
  watch(onNetwork, globalThis.Cache?.prototype, ["addAll", "keys", "delete"]);
  watch(onDevice, globalThis.CacheStorage?.prototype, ["open"]);
  watch(onDevice, globalThis.ServiceWorkerContainer?.prototype, ["getRegistration"]);
  watch(onDevice, globalThis.Notification, ["requestPermission"]);
  watch(onDevice, IDBFactory.prototype, ["open"], (request) => next(request, "success", "error"));
  watch(onDevice, IDBDatabase.prototype, ["transaction"], (made) => next(made, "complete", "abort"));
  watch(onDevice, History.prototype, ["back"], () => next(globalThis, "popstate"));
  watch(onDevice, Worker.prototype, ["postMessage"], (_, worker) => next(worker, "message", "error", "ended"));
  watch(onDevice, Worker.prototype, ["terminate"], (_, worker) => worker.dispatchEvent(new Event("ended")));
  // Only a dialog that was open says that it has closed.
  const dialogs = HTMLDialogElement.prototype;
  watch(onDevice, dialogs, ["close"], (_, dialog) => next(dialog, "close"));
  const { close } = dialogs;
  dialogs.close = function (...given) {
    if (this.open) close.apply(this, given);
  };

  // The address and the connection change a moment before the app is told.
  let [hash, online] = [location.hash, navigator.onLine];
  addEventListener("hashchange", () => (hash = location.hash));
  watch(onDevice, History.prototype, ["replaceState", "pushState"], () => void (hash = location.hash));
  for (const type of ["online", "offline"]) addEventListener(type, () => (online = type === "online"));

  const waitingFor = (hangs) => [
    ...[...onDevice, ...(hangs ? [] : onNetwork)].map(({ name }) => name),
    ...(hash === location.hash ? [] : ["hashchange"]),
  ];

  async function until(missing) {
    const deadline = now() + 60_000;
    while (missing().length) {
      if (now() > deadline) throw new Error(`The page still waits for: ${missing()}`);
      await pause(10);
    }
  }

  // The service worker fetches every file again, so only a test that needs it gets it, and knows when.
  const wanted = Promise.withResolvers();
  const workers = globalThis.ServiceWorkerContainer?.prototype;
  const register = workers?.register;
  if (workers)
    workers.register = async function (...given) {
      if (!this.controller) await wanted.promise;
      return register.apply(this, given);
    };

  return {
    async rest(hangs) {
      for (let seen; seen !== begun || waitingFor(hangs).length; await pause(0)) {
        await until(() => waitingFor(hangs));
        seen = begun;
      }
    },
    told: (wanted) => until(() => (online === wanted ? [] : ["the connection's change"])),
    install() {
      wanted.resolve();
      return until(() => (navigator.serviceWorker.controller ? [] : ["its service worker"]));
    },
  };
})();
