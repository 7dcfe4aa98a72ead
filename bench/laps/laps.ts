import assert from "node:assert/strict";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Agent, type JsonObject, type ModelRequest, type Tool, type ToolOptions, tool } from "glassloop";
import { type ScriptedCall, scriptedModel } from "glassloop/testing";
import { codeTool } from "glassloop/tools";
import { z } from "zod";

export interface Lap {
  readonly name: string;
  /** The smaller of its two sizes. */
  readonly size: number;
  /** One whole run, which throws unless all of the work was done. */
  run(size: number): Promise<void>;
}

const KEY = `sk-${"a1B2c3D4".repeat(6)}`;
const NOUNS = "order invoice ticket parcel refund contract supplier payment meeting report".split(" ");
const numbered = z.object({ n: z.number() });

function times<Item>(count: number, make: (n: number) => Item): Item[] {
  return Array.from({ length: count }, (_, n) => make(n));
}

function callsTo(name: string, count: number, input = (n: number): JsonObject => ({ n })): ScriptedCall[] {
  return times(count, (n) => ({ tool: name, input: input(n) }));
}

function echo(more: Partial<ToolOptions<typeof numbered>> = {}): Tool {
  return tool({ name: "echo", description: "Gives n", input: numbered, effect: "read", run: ({ n }) => n, ...more });
}

function catalogue(count: number): Tool[] {
  return times(count, (n) => {
    const noun = NOUNS[n % NOUNS.length];
    const description = `Look up one ${noun} of branch ${n} by its number.`;
    return tool({ name: `get_${noun}_${n}`, description, input: numbered, effect: "read", run: () => n });
  });
}

/** A step with these calls, then an answer. Gives the results, and the request that held them. */
async function step(
  tools: readonly Tool[],
  calls: readonly ScriptedCall[],
  options: { readonly window?: false } = {},
): Promise<{ results: unknown[]; request: ModelRequest | undefined }> {
  const model = scriptedModel([{ calls }, "Done."], { contextWindow: 100_000_000 });
  const limits = { callsPerStep: 100_000, childCalls: 100_000 };
  const { status, reason, steps } = await new Agent({ model, tools, limits, ...options }).run("Go.");
  assert.equal(status, "completed", reason?.message);
  const results = (steps[0]?.observations ?? []).map((observation) => {
    if (!observation.ok) assert.fail(observation.error);
    return observation.data;
  });
  assert.equal(results.length, calls.length);
  return { results, request: model.requests.at(-1) };
}

async function echoes(size: number, each: Tool): Promise<void> {
  const { results } = await step([each], callsTo("echo", size));
  assert.deepEqual(results, times(size, Number));
}

async function children(size: number, together: boolean): Promise<void> {
  const child = echo();
  const parent = echo({
    name: "parent",
    uses: [child],
    async run(_, { call }) {
      if (together) return Promise.all(times(size, (n) => call(child, { n })));
      const results: unknown[] = [];
      for (let n = 0; n < size; n++) results.push(await call(child, { n }));
      return results;
    },
  });
  assert.deepEqual((await step([parent], callsTo("parent", 1))).results, [times(size, Number)]);
}

/** One program, which makes this many calls. */
export async function program(calls: number): Promise<void> {
  const code = `let sum = 0; for (let n = 0; n < ${calls}; n++) sum += await tools.echo({ n: 1 }); return "sum " + sum;`;
  const runCode = codeTool({ tools: [echo()], limits: { calls: 100_000 } });
  const { results } = await step([runCode], [{ tool: "run_code", input: { code } }]);
  assert.match(JSON.stringify(results), new RegExp(`sum ${calls}\\b`));
}

export const LAPS: readonly Lap[] = [
  { name: "Calls in a step", size: 200, run: (size) => echoes(size, echo()) },
  {
    name: "Calls whose results come one by one",
    size: 200,
    run(size) {
      let turn: Promise<unknown> = Promise.resolve();
      const run = ({ n }: { n: number }): Promise<unknown> => {
        turn = turn.then(() => nextTurn(n));
        return turn;
      };
      return echoes(size, echo({ run }));
    },
  },
  { name: "Writes in a step", size: 200, run: (size) => echoes(size, echo({ effect: "write", approval: "never" })) },
  { name: "Children, one after another", size: 200, run: (size) => children(size, false) },
  { name: "Children, all at once", size: 200, run: (size) => children(size, true) },
  {
    name: "Programs started",
    size: 1,
    async run(size) {
      for (let n = 0; n < size; n++) await program(0);
    },
  },
  { name: "A program's calls", size: 200, run: program },
  {
    name: "Tools of an agent",
    size: 200,
    async run(size) {
      assert.deepEqual((await step(catalogue(size), callsTo("get_invoice_1", 1))).results, [1]);
    },
  },
  {
    name: "Searches in a step, among 500 tools",
    size: 50,
    async run(size) {
      const query = (n: number): JsonObject => ({ query: `${NOUNS[n % NOUNS.length]} of branch ${n}` });
      const { results } = await step(catalogue(500), callsTo("search_tools", size, query));
      for (const [n, found] of results.entries()) assert.match(JSON.stringify(found), new RegExp(`_${n}"`));
    },
  },
  {
    name: "Megabytes of a result, redacted and marked",
    size: 1,
    async run(size) {
      const row = (n: number): string => `订单 ${n} left the warehouse on Friday, for 17.50. `;
      const block = (n: number): string => `${times(190, (at) => row(n * 190 + at)).join("\n")} api_key=${KEY}\n`;
      const text = times(size * 100, block).join("");
      // With no window the whole result is sent, so all of it is marked.
      const { request } = await step([echo({ run: () => text })], callsTo("echo", 1), { window: false });
      const sent = JSON.stringify(request?.messages.at(-1)?.parts);
      assert(sent.length > size * 900_000 && sent.includes("<untrusted-") && !sent.includes(KEY));
    },
  },
];
