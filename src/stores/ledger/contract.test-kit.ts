import { expect, test } from "vitest";
import type { Store, UsageQuery } from "../../core/index.ts";
import { finished, record, stamped, started } from "../journal.test-kit.ts";

type Draft = Parameters<typeof record>[3];

const usage = { inputTokens: 10, outputTokens: 1, cachedTokens: 4 };
const asked = (model: string): Draft => ({ type: "model.requested", model });
const step = (model = "m", cost: object = { costUsd: 0.1 }, at = 1000): Draft[] => [
  asked(model),
  { type: "model.replied", usage: { ...usage, ...cost }, at },
];

/** Each row as its keys, then runs, requests and input tokens. */
async function lines(store: Store, query: UsageQuery): Promise<string[]> {
  const { rows } = await store.usage(query);
  return rows.map(({ usage, ...rest }) => [...Object.values(rest), usage.inputTokens].join(" "));
}

/** What every `Store` promises of its ledger. */
export function ledgerContract(open: () => Promise<Store>): void {
  test("usage is totalled by user, label and model, with each run once and currencies apart", async () => {
    const store = await open();
    expect(await store.usage({ timeZone: "UTC" })).toEqual({
      rows: [],
      total: { runs: 0, requests: 0, usage: { inputTokens: 0, outputTokens: 0 } },
      timeZone: "UTC",
    });
    const odd = 'nul\0\n"%北';
    await record(store, "a", "a", started("", { userId: "ann", labels: ["x", odd, "x"] }), ...step(), asked("m"));
    await record(store, "a", "a", ...step().slice(1), ...step(), finished());
    await record(
      store,
      "b",
      "b",
      started("", { userId: "ann~1", labels: ["x"] }),
      ...step(odd, { costIn: { CNY: 2 } }),
    );
    await record(store, "c", "c", started("", { userId: odd, labels: ["xx"] }), ...step("free", { estimated: true }));
    await record(store, "d", "d", started(""), finished("cancelled"));
    const { total } = await store.usage({ by: ["label"] });
    expect(total).toEqual({
      runs: 4,
      requests: 5,
      usage: {
        ...{ inputTokens: 50, outputTokens: 5, cachedTokens: 20, estimated: true },
        ...{ costUsd: 0.3, costIn: { CNY: 2 }, unpricedTokens: 11 },
      },
    });
    expect(await lines(store, { by: ["label"] })).toEqual([`${odd} 1 3 30`, "x 2 4 40", "xx 1 1 10", "1 0 0"]);
    expect(await lines(store, { by: ["user", "model"], label: "x" })).toEqual(["ann m 1 3 30", `ann~1 ${odd} 1 1 10`]);
    expect(await lines(store, { by: ["user"], model: "free" })).toEqual([`${odd} 1 1 10`]);
    expect(await lines(store, { by: ["user"], userId: "ann" })).toEqual(["ann 1 3 30"]);
    expect((await store.usage({ userId: "ann", orUserIdPrefix: "ann~" })).total.runs).toBe(2);
    expect((await store.usage({ userId: "ann", orUserIdPrefix: "ann~", from: 1001 })).total.runs).toBe(0);
    expect(await store.listRuns({ label: odd })).toMatchObject([{ runId: "a" }]);
    expect(await store.listRuns({ label: "x" })).toMatchObject([{ runId: "b", labels: ["x"] }, { runId: "a" }]);
    expect(await store.listRuns({ label: "x", before: "b", userId: "ann" })).toMatchObject([{ runId: "a" }]);
    await store.deleteThread("d");
    await store.deleteThread("c");
    await record(store, "e", "e", started(""));
    expect(await store.listRuns({ label: "xx" })).toEqual([]);
  });

  test("usage falls on the days of a time zone", async () => {
    const store = await open();
    const times = ["2026-03-07T18:14:59.999Z", "2026-03-07T18:15Z", "2026-03-09T03:59Z", "2026-03-09T04:00Z"];
    await record(store, "t", "r", started(""), ...times.flatMap((time) => step("m", {}, Date.parse(time))));
    expect(await lines(store, { by: ["day"], timeZone: "Asia/Kathmandu" })).toEqual([
      "2026-03-07 1 1 10",
      "2026-03-08 0 1 10",
      "2026-03-09 0 2 20",
    ]);
    // That day has 23 hours there.
    const short = { from: "2026-03-08", to: "2026-03-08", timeZone: "America/New_York" };
    expect(await lines(store, { by: ["day"], ...short })).toEqual(["2026-03-08 0 1 10"]);
    const [from, to] = [times[1], times[3]].map((time) => Date.parse(time as string));
    expect((await store.usage({ from, to })).total.requests).toBe(2);
    for (const bad of [{ from: "2026-02-30" }, { to: Number.NaN }, { timeZone: "Mars" }, { by: ["x"] }, { since: 1 }]) {
      await expect(store.usage(bad as UsageQuery)).rejects.toThrow(Object.keys(bad)[0]);
    }
  });

  test("usage counts every request under its model, a sub-agent as no run, and nothing that a fork copied", async () => {
    const store = await open();
    const history: Draft[] = [
      { type: "aside.finished", model: "small", usage },
      { type: "model.failed", model: "small" },
      ...[
        asked("bad"),
        { type: "model.failed", model: "bad" },
        asked("bad"),
        { type: "model.failed", model: "bad", usage },
      ],
      ...[asked("crashed"), { type: "run.resumed" }, ...step(), asked("m"), { type: "model.interrupted", usage }],
    ];
    await record(store, "t", "r", started("", { userId: "ann" }), ...history, finished("cancelled"));
    await record(store, "c", "r-1.1", started("", { userId: "ann", parent: { runId: "r" } }), ...step(), finished());
    const fork = await store.claim("f");
    const copy = stamped("f", "1~f", 0, [started("", { copyOf: "r" }), ...history]);
    const forked = { type: "run.forked", from: "r" };
    await fork.append([
      ...copy,
      ...stamped("f", "f", copy.length, [started(""), ...step(), forked, ...step(), forked]),
    ]);
    await fork.release();
    await record(store, "f", "f", ...step("other"));
    expect(await lines(store, { by: ["user", "model"] })).toEqual([
      "ann bad 0 2 10",
      "ann crashed 0 1 0",
      "ann m 0 3 30",
      "ann small 1 1 10",
      "other 1 1 10",
    ]);
    expect(await store.listRuns({ topLevel: true })).toMatchObject([{ runId: "f" }, { runId: "r" }]);
  });

  test("usage outlives its thread, is not charged again by an import, and is not charged by a lost claim", async () => {
    const store = await open();
    const drafts = [started(""), ...step(), finished()];
    await record(store, "t", "r", ...drafts);
    const before = await store.usage();
    await store.deleteThread("t");
    await record(store, "t", "r", ...drafts);
    const lost = await store.claim("u");
    await store.claim("u", { takeOver: true });
    await expect(lost.append(stamped("u", "s", 0, drafts))).rejects.toThrow();
    expect([await store.usage(), before.total.runs]).toEqual([before, 1]);
    await store.deleteThread("t");
    await record(store, "t", "r", started(""), ...step("m", {}, 2000));
    expect((await store.usage()).total.runs).toBe(2);
  });

  test("deleting a user takes their name off usage, pruned or not, and leaves the totals whole", async () => {
    const store = await open();
    const users = {
      ann: ["ann", "for=ann", "team=a"],
      "ann~user~bo": ["for=bo"],
      "ann~user~cy": [],
      anna: ["for=ann"],
    };
    for (const [userId, labels] of Object.entries(users)) {
      await record(store, userId, userId, started("", { userId, labels }), ...step());
      await store.deleteThread(userId);
    }
    const { total } = await store.usage();
    await store.deleteUser("ann~user~bo");
    expect(await lines(store, { by: ["user"] })).toEqual(["ann 2 2 20", "anna 1 1 10", "ann~user~cy 1 1 10"]);
    await store.deleteUser("ann");
    expect(await lines(store, { by: ["user", "label"] })).toEqual(["anna for=ann 1 1 10", "team=a 1 1 10", "2 2 20"]);
    expect((await store.usage()).total).toEqual(total);
  });
}
