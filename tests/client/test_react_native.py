"""What React Native lacks, and what its usual storage cannot do."""

import itertools

from phones import day, entry

WITHOUT_CRYPTO = """(async () => {
  const [crypto, own] = [globalThis.crypto, Object.getOwnPropertyDescriptor(globalThis, "crypto")];
  delete globalThis.crypto;
  try {
    const refusal = await phone.open({}).catch((error) => error.message);
    await phone.open({ crypto: { getRandomValues: (array) => crypto.getRandomValues(array) } });
    await phone.client.pair(x.code);
    await phone.client.answer(x.date, "pm", { stress: 3 });
    return [refusal, (await phone.client.sync()).synced];
  } finally {
    Object.defineProperty(globalThis, "crypto", own);
  }
})()"""


def test_crypto_is_handed_in(world):
    refusal, synced = world.app(paired=False).run(WITHOUT_CRYPTO, {"code": world.code(), "date": day(0)})
    assert ("crypto" in refusal, synced) == (True, True)
    assert [row["stress"] for row in world.owner.rows().values()] == [3]


INTERRUPTED = """(async () => {
  const faults = [];
  const rows = (from, length, n) => Array.from({ length }, (_, i) => ({ table: "t", id: from + i, n }));
  for (let stop = 0, finished = false; !finished; stop++) {
    let [items, writes, states] = [new Map(), 0, [new Map()]];
    const open = (setItem) => library.keyValueStorage({ getItem: (key) => items.get(key), setItem });
    const storage = open((key, text) => { if (writes++ === stop) throw new Error(); items.set(key, text); });
    const commits = [
      { put: rows(0, 250, "walrus") }, { put: rows(1, 1, "b"), remove: rows(2, 1) }, { put: rows(100, 250, "c") },
      { remove: rows(3, 1) }, { clear: true, put: rows(0, 1, "new") },
    ];
    try {
      for (const { clear = false, put = [], remove = [] } of commits) {
        const next = new Map(clear ? [] : states.at(-1));
        remove.forEach(({ id }) => next.delete(id));
        put.forEach(({ id, n }) => next.set(id, n));
        states.push(next);
        await storage.commit({ clear, put, remove, set: { revision: states.length - 1 } });
      }
      finished = true;
    } catch {}
    const { rows: found, meta: { revision = 0 } } = await open(items.set.bind(items)).load();
    const wanted = states[revision];
    const isRight = found.length === wanted.size && found.every(({ id, n }) => wanted.get(id) === n);
    const remains = revision === 5 && [...items.values()].join().includes("walrus");
    faults.push(!isRight || remains || revision < states.length - 2);
  }
  return faults;
})()"""


def test_a_store_that_stops_at_any_write_holds_whole_commits(world):
    faults = world.app(paired=False).run(INTERRUPTED)
    assert len(faults) > 8 and not any(faults)


FAILING_ONCE = """(async () => {
  const faults = [];
  for (let stop = 0; stop < 3; stop++) {
    let [items, writes] = [new Map(), -Infinity];
    const setItem = (key, text) => { if (writes++ === stop) throw new Error(); items.set(key, text); };
    const open = () => library.keyValueStorage({ getItem: (key) => items.get(key), setItem });
    const storage = open();
    const commit = (rest, set) => storage.commit({ put: [], remove: [], ...rest, set: { revision: 1, ...set } });
    await commit({ put: [{ table: "t", id: 1 }] }, { token: "old" });
    writes = 0;
    const believed = await commit({ clear: true }, { token: "new" }).then(() => "new", () => "old");
    await commit({ put: [{ table: "t", id: 2 }] });
    faults.push((await open().load()).meta.token !== believed);
  }
  return faults;
})()"""


def test_after_a_failed_change_of_diary_an_edit_stays_in_its_own(world):
    assert world.app(paired=False).run(FAILING_ONCE) == [False] * 3


def test_an_answer_writes_no_more_in_a_long_diary(world):
    world.owner.push(*(entry(f"e{n}", -n, note="x" * 100) for n in range(1, 400)))
    app = world.app()
    app.sync()
    before = app.run("Object.fromEntries(phone.items)")
    app.answer(day(0), "pm", {"stress": 3})
    after = app.run("Object.fromEntries(phone.items)")
    assert sum(len(text) for key, text in after.items() if text != before.get(key)) < len(app.stored()) / 4
    app.restart()
    assert len(app.records("entries")) == 400


def test_a_long_diary_fits_androids_items_and_leaves_nothing_behind(world):
    app, note = world.app(), "\N{HIGH VOLTAGE SIGN}\N{FACE WITH HEAD-BANDAGE}" * 3000
    app.run(
        "Promise.all(x.map(([date, note]) => client.answer(date, 'pm', { note })))",
        [(day(-n), note) for n in range(1, 61)],
    )
    pieces = "[...phone.items.values()]"
    sizes = app.run(f"{pieces}.map((text) => Buffer.byteLength(text))")
    assert max(sizes) < 2_000_000 < sum(sizes)
    assert app.run(f"{pieces}.every((text) => text.isWellFormed())")
    app.restart()
    assert app.run("client.records('entries').filter(({ note }) => note === x).length", note) == 60
    app.erase()
    assert len(app.stored()) < 200


def test_a_push_of_many_batches_keeps_its_progress_and_writes_the_diary_a_few_times(world):
    app, posts = world.app(), itertools.count()
    measured = [{"date": day(-n), "name": "steps", "value": n, "source": "Watch"} for n in range(1, 4101)]
    app.measure(measured)
    app.run("""(phone.written = 0, phone.open({ storage: library.keyValueStorage({
      getItem: (key) => phone.items.get(key),
      setItem: (key, text) => void (phone.items.set(key, text), phone.written += text.length),
    }) }))""")
    app.drop = lambda request: request["method"] == "POST" and next(posts) == 2 and "before"
    assert app.sync()["unsent"] == 101
    assert app.run("phone.written") < 2.5 * len(app.stored())
    assert app.sync()["synced"]
    assert sorted(row["value"] for row in world.owner.rows("factor_values").values()) == list(range(1, 4101))
