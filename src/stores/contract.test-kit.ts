import { expect, test } from "vitest";
import { type InboxMessage, type Notices, type RunQuery, type Store, summarise } from "../core/index.ts";
import { cancel, eventually, finished, note, record, stamped, started } from "./journal.test-kit.ts";
import { ledgerContract } from "./ledger/contract.test-kit.ts";

const BUSY = { name: "StoreError", code: "thread_busy" };
const LOST = { name: "StoreError", code: "claim_lost" };
const ODD = "nul \0 lone \ud83d \udc00 \\u0000 '\"%_?$1 北京 😀";

/** What every `Store` promises. `open` gives an empty one, and closes it when the test ends. */
export function storeContract(open: () => Promise<Store>): void {
  ledgerContract(open);

  test("events read back as written, by thread, by run and by range", async () => {
    const store = await open();
    const first = await record(store, "t", "a", started("one"), ...Array.from({ length: 70 }, (_, n) => note(`${n}`)));
    const claim = await store.claim("t");
    expect(claim.events).toEqual(first);
    const mixed = [
      ...stamped("t", "a", 71, [finished("cancelled")]),
      ...stamped("t", "b", 72, [started("two"), note("")]),
    ];
    await claim.append(mixed, { sync: true });
    await claim.append([]);
    const all = [...first, ...mixed];
    expect(await store.readThread("t")).toEqual(all);
    expect(await store.readRun("a")).toEqual(all.slice(0, 72));
    expect(await store.readRun("b", { after: 5, limit: 1 })).toEqual([all[72]]);
    for (const after of [0, 31, 32, 70, 74]) {
      for (const limit of [0, 1, 40]) {
        expect(await store.readThread("t", { after, limit })).toEqual(all.slice(after, after + limit));
      }
    }
    expect([await store.readThread("x"), await store.readRun("x"), await store.getRun("x")]).toEqual([
      [],
      [],
      undefined,
    ]);
    await expect(store.readThread("t", { limit: -1 })).rejects.toThrow("limit must be a whole number");
  });

  test("a range of bytes gives at least one event, and stops soon after its size", async () => {
    const store = await open();
    const all = await record(store, "t", "a", started("one"));
    for (let n = 0; n < 5; n++) all.push(...(await record(store, "t", "a", note("x".repeat(10_000)))));
    expect(await store.readRun("a", { after: 1, maxBytes: 0 })).toEqual([all[1]]);
    expect(await store.readThread("t", { after: 1, maxBytes: 25_000 })).toEqual(all.slice(1, 4));
    expect(await store.readRun("a", { limit: 2, maxBytes: 1e6 })).toEqual(all.slice(0, 2));
    expect(await store.readRun("a", { after: 6, maxBytes: 1e6 })).toEqual([]);
  });

  test("an event that JSON cannot hold is refused as unstorable, and another takes its place", async () => {
    const store = await open();
    const claim = await store.claim("t");
    const deep = JSON.parse(`${"[".repeat(20_000)}${"]".repeat(20_000)}`);
    const refused = claim.append(stamped("t", "a", 0, [started("", { context: deep })]));
    await expect(refused).rejects.toMatchObject({ code: "unstorable" });
    await claim.append(stamped("t", "a", 0, [started("")]));
    expect(await store.readThread("t")).toHaveLength(1);
    await store.check?.();
  });

  test("an ending leaves a notice only with its event, which one process wins and which goes with its thread", async () => {
    const store = await open();
    const notices = store.notices as Notices;
    const end = (threadId: string, at: number) =>
      stamped(threadId, `${threadId}!`, 0, [started(""), finished("waiting", { at })]);
    const [late, early, plain, lost] = await Promise.all([ODD, "early", "plain", "lost"].map((id) => store.claim(id)));
    await store.claim("lost", { takeOver: true });
    await Promise.allSettled([
      lost?.append(end("lost", 1), { notify: "shop" }),
      late?.append(end(ODD, 1.8e12), { notify: "shop" }),
      plain?.append(end("plain", 2)),
      early?.append(end("early", 3), { notify: "shop" }),
    ]);
    const first = { agent: "shop", threadId: "early", runId: "early!", seq: 2, attempts: 0, dueAt: 3 };
    const second = { ...first, threadId: ODD, runId: `${ODD}!`, dueAt: 1.8e12 };
    expect([await notices.list("shop", 9), await notices.list("hr", 9)]).toEqual([[first, second], []]);
    const won = await Promise.all([notices.postpone(first, 1.9e12), notices.postpone(first, 1.9e12)]);
    expect(won.sort()).toEqual([false, true]);
    expect(await notices.list("shop", 1)).toEqual([second]);
    await notices.remove(second);
    expect(await notices.list("shop", 9)).toEqual([{ ...first, attempts: 1, dueAt: 1.9e12 }]);
    await store.deleteThread("early");
    expect(await notices.list("shop", 9)).toEqual([]);
  });

  test("runs are listed by a user together with a prefix, and by whether their thread is held", async () => {
    const store = await open();
    for (const userId of ["ann", "ann~北", "anna", "bob"]) await record(store, userId, userId, started("", { userId }));
    const ids = async (query: RunQuery) => (await store.listRuns(query)).map(({ runId }) => runId);
    expect(await ids({ userId: "ann", orUserIdPrefix: "ann~" })).toEqual(["ann~北", "ann"]);
    const claim = await store.claim("bob");
    await claim.addSecrets({ name: "value" });
    expect([await store.readSecrets("bob"), await store.readSecrets("nobody")]).toEqual([{ name: "value" }, {}]);
    expect(await ids({ status: "running", unheld: true, limit: 1 })).toEqual(["anna"]);
    await claim.release();
    expect(await ids({ status: "running", unheld: true, limit: 1 })).toEqual(["bob"]);
  });

  test("sleeping runs are listed when due, earliest first, and no longer once they go on", async () => {
    const store = await open();
    const sleep = (id: string, wakeAt?: number, more = {}) =>
      record(store, id, id, started("", more), finished("waiting", { wakeAt }));
    await sleep("late", 1.8e12);
    await sleep("b", 20, { agent: ODD });
    await sleep("c", 20);
    await sleep("a", 10.5);
    await sleep("approval");
    await sleep("a-1.1", 5, { parent: { runId: "a" } });
    await sleep("copy", 5, { copyOf: "a" });
    const ids = async (query: RunQuery) => (await store.listRuns(query)).map(({ runId }) => runId).join();
    expect(await ids({ dueBy: 10 })).toBe("");
    expect(await ids({ dueBy: 20 })).toBe("a,b,c");
    expect(await ids({ dueBy: Infinity, agent: "agent" })).toBe("a,c,late");
    expect(await ids({ dueBy: 20, before: "a", limit: 1 })).toBe("b");
    expect(await ids({ agent: ODD })).toBe("b");
    await record(store, "a", "a", { type: "run.resumed" }, finished("waiting", { wakeAt: 30 }));
    await record(store, "b", "b", { type: "run.resumed" });
    expect(await ids({ dueBy: 30 })).toBe("c,a");
    expect(await ids({ agent: ODD, status: "running" })).toBe("b");
    await store.deleteThread("c");
    expect(await ids({ dueBy: 30 })).toBe("a");
    await expect(ids({ dueBy: Number.NaN })).rejects.toThrow("dueBy must be");
  });

  test("deleting a thread takes the sub-agents that its tools' own calls started", async () => {
    const store = await open();
    await record(store, "t", "r", started(""), finished("waiting", { wakeAt: 1 }));
    for (const [id, runId] of [
      ["r-2.1.1", "r"],
      ["r-2.1.1-1.1.3", "r-2.1.1"],
      ["r-other", "q"],
    ] as const) {
      await record(store, id, id, started("", { parent: { runId } }));
    }
    await store.deleteThread("t");
    expect(await store.listRuns()).toMatchObject([{ runId: "r-other" }]);
  });

  test("any text survives, and ids that differ only in odd characters stay apart", async () => {
    const store = await open();
    const events = await record(store, ODD, ODD, started(ODD, { userId: ODD }), note(ODD));
    for (const id of ["nul ", ODD.toWellFormed()]) await record(store, id, id, started("other", { userId: id }));
    expect(await store.readThread(ODD)).toEqual(events);
    expect(await store.readRun(ODD)).toEqual(events);
    for (const query of [{ userId: ODD }, { search: ODD }, { idPrefix: ODD.slice(0, -3) }, { threadId: ODD }]) {
      expect(await store.listRuns(query)).toMatchObject([{ task: ODD, runId: ODD }]);
    }
    const claim = await store.claim(ODD);
    await claim.addSecrets({ [ODD]: ODD });
    expect(await claim.readSecrets()).toEqual({ [ODD]: ODD });
    const heard = new Promise((resolve) => claim.listen(async (message) => resolve(message)));
    await store.send(ODD, cancel(ODD));
    expect(await heard).toEqual(cancel(ODD));
  });

  test("of many claims at once one wins, and the thread is free after its release", async () => {
    const store = await open();
    const results = await Promise.allSettled(Array.from({ length: 8 }, () => store.claim("t")));
    const winners = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
    expect(winners).toHaveLength(1);
    expect(results.filter((result) => result.status === "rejected")).toMatchObject(Array(7).fill({ reason: BUSY }));
    await winners[0]?.release();
    await expect(winners[0]?.append(stamped("t", "r", 0, [note("late")]))).rejects.toMatchObject(LOST);
    expect((await store.claim("t")).epoch).toBeGreaterThan(winners[0]?.epoch ?? Infinity);
    await winners[0]?.release();
    await expect(store.claim("t")).rejects.toMatchObject(BUSY);
  });

  test("a claim that was taken over writes nothing, frees nothing and fails no other", async () => {
    const store = await open();
    const [old, bystander] = await Promise.all([store.claim("t"), store.claim("u")]);
    const current = await store.claim("t", { takeOver: true });
    const events = stamped("t", "r", 0, [started("same")]);
    expect(
      await Promise.allSettled([old.append(events), bystander.append(stamped("u", "s", 0, [started("fine")]))]),
    ).toMatchObject([{ reason: LOST }, { status: "fulfilled" }]);
    expect(await store.listRuns()).toMatchObject([{ runId: "s" }]);
    await current.append(events);
    await expect(old.append(events)).rejects.toMatchObject(LOST);
    await expect(old.addSecrets({ a: "b" })).rejects.toMatchObject(LOST);
    await old.release();
    await expect(store.claim("t")).rejects.toMatchObject(BUSY);
    expect(await store.readThread("t")).toEqual(events);
  });

  test("an append that is out of order or cannot be stored leaves nothing behind", async () => {
    const store = await open();
    const claim = await store.claim("t");
    await expect(claim.append(stamped("t", "r", 1, [note("gap")]))).rejects.toThrow("Expected event 1");
    await expect(claim.append(stamped("u", "r", 0, [note("stray")]))).rejects.toThrow("Expected event 1");
    await expect(claim.append(stamped("t", "r", 0, [started(""), { ...note(""), big: 1n }]))).rejects.toThrow("BigInt");
    expect(await store.listRuns()).toEqual([]);
    const events = stamped("t", "r", 0, [started("good")]);
    const both = await Promise.allSettled([claim.append(events), claim.append(events)]);
    expect(both).toMatchObject([{ status: "fulfilled" }, { reason: { code: "conflict" } }]);
    expect(await store.readThread("t")).toEqual(events);
  });

  test("a run's summary is the fold of its events, across claims", async () => {
    const store = await open();
    const replied = { type: "model.replied", usage: { inputTokens: 3, outputTokens: 2, costUsd: 0.1 } };
    await record(
      store,
      "t",
      "r",
      started("task"),
      replied,
      finished("waiting", { reason: { code: "x", message: "y" } }),
    );
    await record(store, "u", "later", started("task", { at: 2000 }));
    await record(store, "t", "r", { type: "run.forked", from: "q", at: 3000 }, { type: "run.resumed" }, replied);
    expect(await store.getRun("r")).toEqual((await store.readRun("r")).reduce(summarise, undefined));
    expect(await store.listRuns()).toMatchObject([{ runId: "r", steps: 2, status: "running" }, { runId: "later" }]);
  });

  test("runs are listed newest first, filtered, and paged without gaps among equal times", async () => {
    const store = await open();
    await record(store, "t", "a1", started("Ärger in 北京", { userId: "ann", at: 5 }), finished());
    await record(store, "t", "a2", started("100% sure\n", { userId: "ann", at: 9 }), finished("failed"));
    await record(store, "u", "B1", started("other", { userId: "bo", at: 5 }));
    await record(store, "v", "b2", started("other", { at: 5 }));
    const ids = async (query?: RunQuery): Promise<string> =>
      (await store.listRuns(query)).map((run) => run.runId).join();
    expect(await ids()).toBe("a2,b2,B1,a1");
    expect(await ids({ limit: 2 })).toBe("a2,b2");
    expect(await ids({ before: "b2" })).toBe("B1,a1");
    expect(await ids({ before: "b2", userId: "ann" })).toBe("a1");
    expect(await ids({ before: "unknown" })).toBe("");
    expect(await ids({ threadId: "t", status: "failed" })).toBe("a2");
    expect(await ids({ search: "äRGER IN 北" })).toBe("a1");
    expect(await ids({ search: "%" })).toBe("a2");
    expect(await ids({ startedBefore: 9 })).toBe("b2,B1,a1");
    expect(await ids({ idPrefix: "b" })).toBe("b2");
    expect(await ids({ idPrefix: "_" })).toBe("");
    expect(await ids({ userId: "" })).toBe("");
    await Promise.all(Array.from({ length: 60 }, (_, n) => record(store, `t${n}`, `r${n}`, started("many"))));
    expect(await store.listRuns()).toHaveLength(50);
  });

  test("a search needs every word, in the task, a later message, the answer or the id, and a deleted run leaves none", async () => {
    const store = await open();
    const later = { type: "message.received", id: "m", input: [{ type: "text", text: "北京" }] } as const;
    await record(store, "t", "first-run", started(`Trip ${"x ".repeat(400)}zeppelin`), later, {
      ...finished(),
      output: "已退款\0",
    });
    await record(store, "u", "other", started("trip"), { ...finished(), output: { city: "Lisbon" } });
    const ids = async (search: string): Promise<string> =>
      (await store.listRuns({ search })).map((run) => run.runId).join();
    for (const search of ["ZEPPELIN  trip", "退 北京", "first", "first-run zep"])
      expect(await ids(search)).toBe("first-run");
    expect([await ids("lisbon trip"), await ids("lisbon zeppelin"), await ids("fir")]).toEqual(["other", "", ""]);
    await expect(ids(Array.from({ length: 33 }, (_, n) => n).join(" "))).rejects.toThrow("at most 32 words");
    await store.deleteThread("t");
    await record(store, "t", "first-run", started("anew"));
    expect(await ids("zeppelin")).toBe("");
  });

  test("deleting a user deletes others' forks of their runs", async () => {
    const store = await open();
    await record(store, "t", "hers", started("a", { userId: "ops", firstUserId: "ann" }));
    await record(store, "u", "not", started('"firstUserId":"ann"', { userId: "ops", firstUserId: "anna" }));
    await store.deleteUser("ann");
    expect(await store.listRuns()).toMatchObject([{ runId: "not" }]);
  });

  test("the inbox delivers earlier and later messages in order, once, to the current holder", async () => {
    const store = await open();
    await store.send("t", cancel("1"));
    await store.send("u", cancel("elsewhere"));
    const heard: string[] = [];
    const as = (who: string) => async (message: InboxMessage) => void heard.push(who + message.runId);
    (await store.claim("t")).listen(as("old"));
    await store.send("t", cancel("2"));
    await store.send("t", cancel("3"));
    await eventually(() => expect(heard).toEqual(["old1", "old2", "old3"]));
    const current = await store.claim("t", { takeOver: true });
    await store.send("t", cancel("4"));
    // The last message may come again, if the takeover overtook its removal.
    current.listen(async (message) => (message.runId === "3" ? undefined : as("new")(message)));
    await eventually(() => expect(heard).toEqual(["old1", "old2", "old3", "new4"]));
  });

  test("a message stays until a listener resolves", async () => {
    const store = await open();
    await store.send("t", cancel("r"));
    const first = await store.claim("t");
    await new Promise((called) => first.listen(() => new Promise(() => called(undefined))));
    await first.release();
    let tries = 0;
    (await store.claim("t")).listen(async () => {
      if (++tries === 1) throw new Error("not now");
    });
    await eventually(() => expect(tries).toBe(2));
  });

  test("secrets add up across claims and stay out of the journal", async () => {
    const store = await open();
    const claim = await store.claim("t");
    await Promise.all([claim.addSecrets({ a: "1" }), claim.addSecrets({ b: "2" }), claim.addSecrets({})]);
    await claim.release();
    expect(await (await store.claim("t")).readSecrets()).toEqual({ a: "1", b: "2" });
    expect(await (await store.claim("u")).readSecrets()).toEqual({});
    expect(await store.readThread("t")).toEqual([]);
  });

  test("deleting takes all of a thread, and its old claim never comes back", async () => {
    const store = await open();
    const kept = await record(store, "kept", "k", started("keep", { userId: "bo" }));
    await record(store, "shared", "s1", started("hers", { userId: "ann" }));
    await record(store, "shared", "s2", started("his", { userId: "bo" }));
    const old = await store.claim("t");
    await old.addSecrets({ a: "1" });
    await store.send("t", cancel("stale"));
    await store.deleteThread("t");
    await store.deleteThread("never there");
    await store.deleteUser("ann");
    const fresh = await store.claim("t");
    await expect(old.append(stamped("t", "r", 0, [started("ghost")]))).rejects.toMatchObject(LOST);
    await old.release();
    await expect(store.claim("t")).rejects.toMatchObject(BUSY);
    expect(await fresh.readSecrets()).toEqual({});
    await store.send("t", cancel("new"));
    expect(await new Promise((resolve) => fresh.listen(async (message) => resolve(message)))).toEqual(cancel("new"));
    expect(await store.listRuns()).toMatchObject([{ runId: "k" }]);
    expect([await store.readThread("shared"), await store.readThread("kept")]).toEqual([[], kept]);
  });

  test("closing finishes the appends in flight, then refuses work", async () => {
    const store = await open();
    const claim = await store.claim("t");
    await Promise.all([claim.append(stamped("t", "r", 0, [note("last")])), store.close()]);
    for (const attempt of [() => store.claim("u"), () => store.listRuns(), () => store.send("t", cancel("r"))]) {
      await expect(attempt()).rejects.toMatchObject({ code: "unavailable", message: "The store is closed." });
    }
    await claim.release();
  });
}
