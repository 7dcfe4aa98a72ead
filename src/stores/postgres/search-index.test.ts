import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { closing, eventually, finished, record, started } from "../journal.test-kit.ts";
import { wordsOf } from "../search.ts";
import { gramsOf, longestGramsOf } from "./grams.ts";
import { connectionsOf, postgresStore } from "./index.ts";
import { SearchIndex } from "./search-index.ts";
import { freshDatabase, skipPostgres } from "./server.test-kit.ts";

test("a text has every gram of whatever it contains", () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab é\n北京😀"), maxLength: 8 });
  const holds = fc.property(text, text, text, (before, part, after) => {
    expect(gramsOf(before + part + after)).toEqual(expect.arrayContaining(longestGramsOf(part)));
  });
  fc.assert(holds, { seed: 1, numRuns: 500 });
  expect(["A", "AB", "ABCD", "北", "北京市"].map((word) => longestGramsOf(word).length)).toEqual([1, 1, 2, 1, 2]);
});

describe.skipIf(skipPostgres)("Postgres's search index", () => {
  const said = (text) => ({ type: "message.received", id: text.slice(0, 9), input: [{ type: "text", text }] });

  async function open() {
    const store = closing(postgresStore(await freshDatabase()));
    await store.listRuns();
    const { pool } = connectionsOf(store);
    return { store, pool, query: (sql, values) => pool.query(sql, values) };
  }

  test("it fills by itself in a large store, and a search finds the same before and after", async () => {
    const { store, pool, query } = await open();
    await record(
      store,
      "t",
      "old-run",
      started("Zeppelin", { labels: ["air"] }),
      finished("completed", { output: "已退款" }),
    );
    await record(store, "u", "newer", started("zeppelin trip"), finished());
    await pool.query(`INSERT INTO glassloop_runs (run_id, thread, started_at, status, search, summary)
      SELECT 'r' || n, 0, 2000 + n, 'completed', 'COMMON', '{"runId":"r' || n || '"}' FROM generate_series(1, 5100) n`);
    const queries = [
      [{ search: "PPEL" }, "newer,old-run"],
      [{ search: "ppel", before: "newer" }, "old-run"],
      [{ search: "ppel", label: "air" }, "old-run"],
      [{ search: "退 zep" }, "old-run"],
      [{ search: "old- 退款" }, "old-run"],
      [{ search: "款退" }, ""],
      [{ search: "ip" }, "newer"],
      [{ search: "common", limit: 2 }, "r5100,r5099"],
    ];
    const found = () =>
      Promise.all(queries.map(async ([wanted]) => (await store.listRuns(wanted)).map(({ runId }) => runId).join()));
    const expected = queries.map(([, ids]) => ids);
    expect(await found()).toEqual(expected);
    await eventually(async () => expect(await new SearchIndex(query).candidates(wordsOf("退款"))).toEqual(["old-run"]));
    expect(await found()).toEqual(expected);
    await store.deleteThread("t");
    expect(await pool.query("SELECT FROM glassloop_search_grams WHERE of_run = 'old-run'")).toEqual([]);
  });

  test("words that come after a run was indexed, or while it is, are not missed, and nor is a huge run", async () => {
    const { store, query } = await open();
    const index = new SearchIndex(query);
    const candidates = (search) => index.candidates(wordsOf(search));
    await record(store, "t", "r", started("first"), finished("waiting"));
    await index.indexBatch();
    expect([await candidates("first"), await candidates("second")]).toEqual([["r"], []]);
    await record(store, "t", "r", said("second"));
    expect(await candidates("second")).toEqual(["r"]);
    const overtaken = new SearchIndex(async (sql, values) => {
      if (values) await record(store, "t", "r", said("third"));
      return query(sql, values);
    });
    await overtaken.indexBatch();
    expect(await candidates("third")).toEqual(["r"]);
    await record(store, "u", "huge", started("go"), ...Array(11).fill(said("x".repeat(100_000))), finished());
    await index.indexBatch();
    expect([(await candidates("third")).sort(), await candidates("fourth")]).toEqual([["huge", "r"], ["huge"]]);
  });
});
