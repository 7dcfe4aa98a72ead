/**
 * A run of 1,000 steps with 2 KB results in a 32,000-token window, over HTTP and on SQLite. Exits 1 if a check fails.
 *
 *   npx tsx --conditions glassloop-source bench/long-run/run.ts [--steps N] [--strategy slide]
 *
 * The model is scripted, since what is measured is the runtime. Afterwards it reads every result back by its ref.
 */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Agent, openaiCompatible, tool } from "glassloop";
import { sqliteStore } from "glassloop/sqlite";
import { z } from "zod";
import { isValidHistory, type Received, type Reply, startProvider } from "./provider.ts";

const { values } = parseArgs({
  options: { steps: { type: "string", default: "1000" }, strategy: { type: "string", default: "summary" } },
});
const STEPS = z.coerce.number().int().min(100).parse(values.steps);
const strategy = z.enum(["summary", "slide"]).parse(values.strategy);
const WINDOW = 32_000;
const RESULT_BYTES = 2048;
const TASK = "逐页核对发货记录, and say when every page has been read.";
/** How much a late step may cost over an early one and still be called flat. */
const FLAT = { time: 1.5, bytes: 1.1 };

function page(number: number): string {
  let text = `Page ${number} begins. `;
  for (let row = 0; Buffer.byteLength(text) < RESULT_BYTES; row++) {
    text += `订单 ${number * 7919 + row} 已从上海仓发货，金额 ${(number * 31 + row * 17) % 1000}.50 元。It should arrive on Friday. `;
  }
  return text;
}

const seen = { overflows: 0, invalid: 0, withoutTask: 0, withoutRecent: 0, mostTokens: 0, bytes: 0, repeatedBytes: 0 };
const stepMs: number[] = [];
let lastPrompt = Buffer.alloc(0);
let pagesAsked = 0;

function inspect(request: Received): void {
  seen.mostTokens = Math.max(seen.mostTokens, request.tokens);
  if (request.tokens > WINDOW) seen.overflows++;
  if (!isValidHistory(request.messages)) seen.invalid++;
}

/** The runtime checks that the prompt was read whole, and drops the reply. */
function isRecount({ max_tokens }: Received): boolean {
  return max_tokens === 1;
}

function readPages(request: Received): Reply {
  // A summary's request counts against reuse too, and is taken to evict the cache.
  const prompt = Buffer.from(request.prompt);
  const differsAt = prompt.findIndex((byte, index) => byte !== lastPrompt[index]);
  seen.repeatedBytes += differsAt < 0 ? prompt.length : differsAt;
  seen.bytes += prompt.length;
  lastPrompt = prompt;
  stepMs[pagesAsked] = (stepMs[pagesAsked] ?? 0) + request.gapMs;
  if (isRecount(request)) return { text: "." };
  if (!request.tools) return { text: `Pages 1 to ${pagesAsked} were read, and every order was shipped. `.repeat(20) };

  const recent = [0, 1, 2, 3, 4].map((back) => pagesAsked - back).filter((number) => number > 0);
  if (!request.prompt.includes(TASK)) seen.withoutTask++;
  if (!recent.every((number) => request.prompt.includes(page(number)))) seen.withoutRecent++;
  return pagesAsked < STEPS ? { tool: "read_page", input: { number: ++pagesAsked } } : { text: "Done." };
}

let pageAsked = 0;
let readBack = 0;

/** Knows only what a model would: it searches for a page, then reads the ref that the search gave. */
function readOldPages(request: Received): Reply {
  const { messages, tools } = request;
  if (!tools || isRecount(request)) return { text: "Old pages are being read again." };
  const newest = messages.at(-1)?.content ?? "";
  const ref = /"ref":(\d+),"tool":"read_page"/.exec(newest)?.[1];
  if (ref) return { tool: "read_result", input: { ref: Number(ref) } };
  if (newest.includes(page(pageAsked))) readBack++;
  return pageAsked < STEPS ? { tool: "read_result", input: { find: `Page ${++pageAsked} begins` } } : { text: "Done." };
}

let script = readPages;
const provider = await startProvider((request) => {
  inspect(request);
  return script(request);
});
const folder = mkdtempSync(join(tmpdir(), "glassloop-long-run-"));
const store = sqliteStore(join(folder, "journal.db"));
const agent = new Agent({
  model: openaiCompatible({ baseURL: provider.url, model: "scripted" }),
  tools: [
    tool({
      name: "read_page",
      description: "One page of the shipping record",
      input: z.object({ number: z.number() }),
      effect: "read",
      run: ({ number }) => page(number),
    }),
  ],
  store,
  window: { tokens: WINDOW, strategy },
  limits: { steps: 3 * STEPS, tokens: 3 * STEPS * WINDOW },
});

const first = await agent.run(TASK);
const events = await store.readRun(first.runId);
script = readOldPages;
const second = await agent.run("Read each page again.", { threadId: first.threadId });
await store.close();
provider.close();
rmSync(folder, { recursive: true });

const stepBytes: number[] = [];
const compactions = { mask: 0, summary: 0, slide: 0 };
let step = 0;
for (const event of events) {
  if (event.type === "step.started") step = event.step;
  if (event.type === "context.compacted") compactions[event.strategy]++;
  stepBytes[step] = (stepBytes[step] ?? 0) + Buffer.byteLength(JSON.stringify(event));
}

/** The mean of the second and of the last fifth of the run. The first fifth warms up and fills the window. */
function earlyAndLate(perStep: readonly number[]): [early: number, late: number] {
  const fifth = Math.floor(STEPS / 5);
  const meanFrom = (start: number): number => perStep.slice(start, start + fifth).reduce((a, b) => a + b) / fifth;
  return [meanFrom(fifth), meanFrom(STEPS - fifth)];
}

const [earlyMs, lateMs] = earlyAndLate(stepMs);
const [earlyBytes, lateBytes] = earlyAndLate(stepBytes);
const reuse = seen.repeatedBytes / seen.bytes;
const endings = [first, second].map(({ status, reason }) => reason?.message ?? status);
const checks: [what: string, holds: boolean, figure: string][] = [
  ["both runs complete", endings.every((each) => each === "completed") && pagesAsked === STEPS, endings.join(", ")],
  ["no request overflows", seen.overflows === 0, `the largest has ${seen.mostTokens} of ${WINDOW} tokens`],
  ["every history is valid", seen.invalid === 0, `${seen.invalid} invalid`],
  ["the task is in every step's request", seen.withoutTask === 0, `${seen.withoutTask} without`],
  ["so are the last five results, whole", seen.withoutRecent === 0, `${seen.withoutRecent} without`],
  ["every result can be read back", readBack === STEPS, `${readBack} of ${STEPS}`],
  ["time per step is flat", lateMs <= earlyMs * FLAT.time, `${earlyMs.toFixed(2)} ms, then ${lateMs.toFixed(2)}`],
  ["event bytes per step are flat", lateBytes <= earlyBytes * FLAT.bytes, `${earlyBytes | 0}, then ${lateBytes | 0}`],
  ["85% of prompt bytes repeat the last prefix", reuse >= 0.85, `${(reuse * 100).toFixed(1)}%`],
];
console.log(`${STEPS} steps; compactions: ${JSON.stringify(compactions)}`);
for (const [what, holds, figure] of checks) console.log(`${holds ? "ok  " : "FAIL"}  ${what}: ${figure}`);
process.exitCode = checks.every(([, holds]) => holds) ? 0 : 1;
