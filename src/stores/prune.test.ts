import { expect, test } from "vitest";
import { closing, finished, record, started } from "./journal.test-kit.ts";
import { memoryStore } from "./memory.ts";
import { prune } from "./prune.ts";
import { sqliteStore } from "./sqlite/index.ts";

const before = new Date(2000);
const childOf = (runId) => started("part", { parent: { runId } });

test.for([memoryStore, () => sqliteStore(":memory:")])(
  "only old, ended threads go, with their sub-agents",
  async (open) => {
    const store = closing(open());
    await record(store, "old", "old", started(""), finished("cancelled"));
    await record(store, "child", "child", childOf("old"), finished("waiting"));
    await record(store, "grandchild", "grandchild", childOf("child"), finished());
    await record(store, "orphan", "orphan", childOf("deleted"), finished());
    await record(store, "waiting", "waiting", started(""), finished("waiting", { wakeAt: 1500 }));
    await record(store, "needed", "needed", childOf("waiting"), finished());
    await record(store, "running", "running", started(""));
    await record(store, "mixed", "m1", started(""), finished());
    await record(store, "mixed", "m2", started(""), finished("completed", { at: 2000 }));

    const expected = { threadIds: ["orphan", "grandchild", "child", "old"], runs: 4 };
    expect(await prune(store, { before, dryRun: true })).toEqual(expected);
    expect(await store.listRuns()).toHaveLength(9);
    expect(await prune(store, { before })).toEqual(expected);
    expect((await store.listRuns()).map((run) => run.runId)).toEqual(["m2", "m1", "running", "needed", "waiting"]);
  },
);

test("a thread that is held, or that gains a run during the prune, stays", async () => {
  const store = memoryStore();
  for (const id of ["held", "revived"]) await record(store, id, id, started(""), finished());
  await store.claim("held");
  const claim = async (threadId) => {
    if (threadId === "revived") await record(store, threadId, "new", started(""));
    return store.claim(threadId);
  };
  expect(await prune({ ...store, claim }, { before })).toEqual({ threadIds: [], runs: 0 });
  await expect(store.claim("revived")).resolves.toMatchObject({ events: { length: 3 } });
});

test("pruning reaches past the first page", async () => {
  const store = memoryStore();
  for (let n = 0; n < 1001; n++) await record(store, `t${n}`, `r${n}`, started(""), finished());
  expect((await prune(store, { before })).runs).toBe(1001);
  expect(await store.listRuns()).toEqual([]);
});

test("an invalid date is refused", async () => {
  await expect(prune(memoryStore(), { before: new Date("soon") })).rejects.toThrow("valid Date");
});
