import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scriptedModel } from "../../src/testing/index.ts";
import { folderOf } from "../../src/tools/builtin/call.test-kit.ts";
import { withFileRoot } from "../../src/tools/builtin/files/root.ts";
import reconciler from "./agent.ts";
import { writeExports } from "./exports.ts";

const code = `
  const [orders, payments] = await Promise.all(["orders.csv", "payments.csv"].map((path) => tools.read_table({ path })));
  const paid = Map.groupBy(payments, (row) => row.order);
  const found = [];
  for (const { id, amount } of orders) {
    const [first, second] = paid.get(id) ?? [];
    paid.delete(id);
    const problem = !first ? "unpaid" : second ? "paid twice" : Math.round(100 * (first.paid - amount)) ? "wrong amount" : "";
    if (problem) found.push(id + "," + problem);
  }
  for (const id of paid.keys()) found.push(id + ",no order");
  await tools.write_file({ path: "mismatches.csv", content: ["order,problem", ...found.sort()].join("\\n") });
  return found.length + " mismatches";`;

test("one program finds every planted mismatch, and writes them once it is approved", async () => {
  const root = folderOf({});
  const planted = writeExports(root);
  const model = scriptedModel([
    { tool: "run_code", input: { code } },
    ({ messages }) => /\d+ mismatches/.exec(messages.at(-1).parts[0].text)[0],
  ]);
  const agent = reconciler.with({ model });

  const waiting = await withFileRoot(root, () => agent.run("Reconcile orders.csv with payments.csv."));
  expect(waiting.pending).toMatchObject([{ tool: "write_file", preview: expect.stringContaining(`+${planted[0]}`) }]);
  expect(existsSync(join(root, "mismatches.csv"))).toBe(false);
  const decisions = { [waiting.pending[0].id]: { type: "approve" } };
  const done = await withFileRoot(root, () => agent.resume(waiting.runId, { decisions }));

  expect(done.output).toBe("50 mismatches");
  expect(readFileSync(join(root, "mismatches.csv"), "utf8").split("\n").slice(1)).toEqual(planted);
  expect(done.steps[0].calls[0].children.map(({ tool }) => tool)).toEqual(["read_table", "read_table", "write_file"]);
  expect(JSON.stringify(model.requests)).not.toContain("SO100001");
});
