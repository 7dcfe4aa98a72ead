import { expect, onTestFinished, test } from "vitest";
import { selectSums } from "../ledger/sql.ts";
import { openDatabase } from "./open.ts";
import { selectRuns } from "./reads.ts";
import { MIGRATIONS } from "./schema.ts";

test.for([
  [{ dueBy: 1 }, "sleeping_runs "],
  [{ dueBy: 1, agent: "a", before: "r" }, "sleeping_runs_by_agent"],
  [{ dueBy: 1, agent: "a", status: "waiting" }, "sleeping_runs_by_agent"],
  [{ label: "l", agent: "a", before: "r" }, "labels USING PRIMARY KEY"],
  [{ agent: "a" }, "runs_by_agent"],
  [{ agent: "a", status: "running" }, "running_runs"],
  [{ agent: "a", status: "failed" }, "failed_runs"],
  [{ agent: "a", userId: "u" }, "runs_by_user"],
])("%j is read in order from an index", ([query, index]) => {
  const db = openDatabase(":memory:", { name: "journal", migrations: MIGRATIONS });
  onTestFinished(() => db.close());
  const { from, where, order, values } = selectRuns(query);
  const steps = db.all(`EXPLAIN QUERY PLAN SELECT summary FROM ${from} WHERE ${where} ORDER BY ${order}`, values);
  const plan = steps.map(({ detail }) => detail).join("\n");
  expect(plan).toContain(index);
  expect(plan).not.toContain("TEMP B-TREE");
});

test.for([{}, { orUserIdPrefix: "u~" }])("a user's usage is read from their own rows alone: %j", (more) => {
  const db = openDatabase(":memory:", { name: "journal", migrations: MIGRATIONS });
  onTestFinished(() => db.close());
  const { sql, values } = selectSums({ by: [], userId: "u", from: 0, to: 1, ...more }, "");
  const reads = db.all(`EXPLAIN QUERY PLAN ${sql}`, values).filter(({ detail }) => /^(SCAN|SEARCH)/.test(detail));
  expect(new Set(reads.map(({ detail }) => detail.split(" (")[0]))).toEqual(
    new Set(["SEARCH usage USING INDEX usage_by_user"]),
  );
});
