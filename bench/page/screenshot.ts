// Makes docs/page.png. The runtime, server and tools are real, the model is scripted, and so token counts are estimates.
// npm run script bench/page/screenshot.ts
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Agent, memoryStore } from "glassloop";
import { serve } from "glassloop/server";
import { type ScriptedTurn, scriptedModel } from "glassloop/testing";
import { calculator, fileTools } from "glassloop/tools";
import { buildPage, launch } from "../../web/test/chromium.test-kit.ts";

const FILES = {
  "november.csv": "item,amount\ntrain,1280\ndinner,86.5\nhotel,640\nlicence,399\n",
  "report.md": "October: 1,910.00\nNovember: to do\n",
};

const TASKS: Readonly<Record<string, readonly ScriptedTurn[]>> = {
  "Which files are in this folder?": [{ calls: [{ tool: "list_files" }] }, { text: "november.csv and report.md." }],
  "十一月最大的一笔支出是多少？": [
    { calls: [{ tool: "analyze_table", input: { path: "november.csv" } }] },
    { text: "1280 元。" },
  ],
  "Find the missing December figures": Array(4).fill({
    calls: [{ tool: "read_file", input: { path: "december.csv" } }],
  }),
  "What is 6% tax on 399?": [
    { calls: [{ tool: "calculator", input: { expression: "399 * 0.06" } }] },
    { text: "23.94" },
  ],
  "Put November's total in the report, with the change since October": [
    {
      text: "I need November's total and the report as it stands, and can read both at once.",
      calls: [
        { tool: "analyze_table", input: { path: "november.csv" } },
        { tool: "read_file", input: { path: "report.md" } },
      ],
    },
    {
      text: "Now the change since October.",
      calls: [{ tool: "calculator", input: '{"expression": "2405.5 - 1910",}' }],
    },
    {
      text: "I will replace the placeholder line.",
      calls: [{ tool: "write_file", input: { path: "report.md", replace: "to do", content: "2,405.50 (+495.50)" } }],
    },
  ],
};

const root = await mkdtemp(join(tmpdir(), "glassloop-shot-"));
for (const [name, text] of Object.entries(FILES)) await writeFile(join(root, name), text);
const model = scriptedModel(Object.values(TASKS).flatMap((turns) => turns.map((turn) => ({ ...turn, delayMs: 20 }))));
const agent = new Agent({
  store: memoryStore(),
  name: "expenses",
  model,
  tools: [...fileTools({ root }), calculator()],
});
let runId = "";
for (const task of Object.keys(TASKS)) ({ runId } = await agent.run(task));

const [browser, webDir] = await Promise.all([launch(), buildPage()]);
const server = await serve(agent, { port: 0, log: false, webDir });
const page = await browser.newPage({
  viewport: { width: 1360, height: 1032 },
  deviceScaleFactor: 1.25,
  locale: "en-GB",
});
await page.goto(`${server.url}/#/runs/${runId}`);
await page.getByRole("button", { name: "Approve" }).waitFor();
await page.locator("aside [aria-current]").waitFor();
await page.screenshot({ path: join(import.meta.dirname, "..", "..", "docs", "page.png") });
await Promise.all([browser.close(), server.close(), rm(root, { recursive: true }), rm(webDir, { recursive: true })]);
