// A user's program, which check-package.ts bundles. It uses each part that needs more than JavaScript source.
import { match, ok, rejects, strictEqual } from "node:assert";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Agent } from "glassloop";
import { postgresStore } from "glassloop/postgres";
import { serve } from "glassloop/server";
import { sqliteStore } from "glassloop/sqlite";
import { scriptedModel } from "glassloop/testing";
import { calculator, codeTool, fileTools } from "glassloop/tools";

const CODE = `
  const rows = await tools.read_table({ path: "orders.csv" });
  const found = await tools.search_files({ pattern: "t[aeiou]+" });
  const product = await tools.calculator({ expression: "6 * 7" });
  return [rows.length, JSON.stringify(found).includes("tea,3"), JSON.stringify(product).includes("42")].join("+");`;

async function main(): Promise<void> {
  const root = mkdtempSync("data-");
  writeFileSync(join(root, "orders.csv"), "item,price\ntea,3\nrice,4\n");
  const tools = [calculator(), ...fileTools({ root })];
  const store = sqliteStore(`${root}.db`);
  const model = scriptedModel([{ tool: "run_code", input: { code: CODE } }, "Done."]);
  const agent = new Agent({ model, store, tools: [codeTool({ tools })] });
  const server = await serve(agent, { port: 0, drainSeconds: 0 });
  const get = async (path: string): Promise<string> => {
    const response = await fetch(new URL(path, server.url));
    strictEqual(response.status, 200, path);
    return response.text();
  };

  const headers = { "content-type": "application/json", accept: "application/json" };
  const request = { method: "POST", headers, body: '{"input":"Go"}' };
  const { runId } = JSON.parse(await (await fetch(new URL("/chat", server.url), request)).text());
  match(JSON.stringify(await store.readRun(runId)), /2\+true\+true/);
  ok((await get(/src="(.+?)"/.exec(await get("/"))?.[1] ?? "/no-script")).length > 10_000);
  match(JSON.parse(await get("/openapi.json")).info.version, /^\d+\.\d+/);
  await rejects(async () => postgresStore(`postgres:///none?host=${resolve(root)}`).readRun("none"), /npm install pg/);

  const { agentId } = (await store.getRun(runId)) ?? {};
  await server.close();
  await store.close();
  console.log(agentId);
}

void main();
