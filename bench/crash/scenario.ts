// The runs that get killed. Each tool notes its execution in a ledger file, which is the outside world.
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  Agent,
  type Decision,
  type ModelRequest,
  type Pending,
  type RunResult,
  type Store,
  type Tool,
  tool,
} from "glassloop";
import { type ScriptedReply, scriptedModel } from "glassloop/testing";
import { orderAgent } from "../../examples/orders/agent.ts";

export const RUN_ID = "run";
export const OUTPUT = "all done";
export const INPUT = { signedBy: "Wang" };

export interface Scenario {
  agent(folder: string, store: Store): Agent;
  /** The writes that must happen exactly once. */
  readonly writes: readonly string[];
  /** The write that may be repeated, under one key. */
  readonly idempotent: string;
}

export const SCENARIOS = {
  calls: {
    agent: everyKindOfCall,
    writes: ["charge", "mail", "archive", "notify", "reserve", "invoice", "confirm"],
    idempotent: "upsert",
  },
  orders: { agent: orderExample, writes: ["charge", "send_receipt"], idempotent: "ship" },
} satisfies Record<string, Scenario>;

export type ScenarioName = keyof typeof SCENARIOS;

export interface Entry {
  readonly tool: string;
  readonly key: string;
  /** A value from `once`, and one from input. */
  readonly order?: string;
  readonly signedBy?: string;
}

function note(folder: string, entry: Entry): void {
  appendFileSync(join(folder, "ledger"), `${JSON.stringify(entry)}\n`);
}

export function readLedger(folder: string): Entry[] {
  const path = join(folder, "ledger");
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n") : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

function orderExample(folder: string, store: Store): Agent {
  const model = stepwise([{ tool: "place_order", input: { product: "teapot", quantity: 2 } }, OUTPUT]);
  return orderAgent((name, details, key) => note(folder, { ...details, tool: name, key })).with({ model, store });
}

function everyKindOfCall(folder: string, store: Store): Agent {
  const noting = (
    name: string,
    options: Pick<Parameters<typeof tool>[0], "effect" | "approval" | "idempotent">,
  ): Tool =>
    tool({
      ...{ name, description: name, input: { type: "object" }, ...options },
      run: async (input, { idempotencyKey }) => {
        // The waits are where a kill leaves it in doubt whether the effect happened.
        await sleep(3);
        note(folder, { ...(input as object), tool: name, key: idempotencyKey });
        await sleep(3);
        return `${name} done`;
      },
    });
  const clerk = new Agent({
    name: "clerk",
    model: stepwise([{ calls: [{ tool: "archive" }, { tool: "notify" }] }, "filed"]),
    tools: [noting("archive", { effect: "write", approval: "never" }), noting("notify", { effect: "write" })],
  });
  const [check, reserve] = [
    noting("check", { effect: "read" }),
    noting("reserve", { effect: "write", approval: "never" }),
  ];
  const [invoice, confirm] = [
    noting("invoice", { effect: "write" }),
    noting("confirm", { effect: "write", approval: "never" }),
  ];
  const bill = tool({
    ...{ name: "bill", description: "bill", input: { type: "object" }, effect: "read", uses: [invoice] },
    run: (input, { call }) => call(invoice, input),
  });
  const fulfil = tool({
    ...{ name: "fulfil", description: "fulfil", input: { type: "object" }, effect: "read" },
    uses: [check, reserve, bill, confirm],
    async run(_input, { call, once, sleep, waitFor }) {
      const order = await once("order", () => randomUUID());
      await Promise.all([call(check, { order }), call(reserve, { order })]);
      // One sleep passes in the process, and one outlasts it.
      await sleep(5);
      await call(bill, { order });
      await sleep(3600_000);
      await call(confirm, { order, ...(await waitFor<object>("delivery")) });
    },
  });
  return new Agent({
    store,
    model: stepwise([
      { calls: [{ tool: "look" }, { tool: "charge" }, { tool: "mail" }, { tool: "upsert" }] },
      { tool: "clerk", input: { task: "file it" } },
      { tool: "fulfil" },
      OUTPUT,
    ]),
    tools: [
      noting("look", { effect: "read" }),
      noting("charge", { effect: "write", approval: "never" }),
      noting("mail", { effect: "write" }),
      noting("upsert", { effect: "write", approval: "never", idempotent: true }),
      clerk.asTool(),
      fulfil,
    ],
  });
}

/** Goes by the history, so that it carries on rightly in a new process. */
function stepwise(replies: readonly ScriptedReply[]): ReturnType<typeof scriptedModel> {
  return scriptedModel(
    ({ messages }: ModelRequest) => replies[messages.filter(({ role }) => role === "assistant").length] ?? "lost",
  );
}

/**
 * Plays the person and the clock: approves what is asked, sends input, skips sleeps, and settles an unknown outcome by looking at
 * the world. It leaves `Date.now` ahead.
 */
export async function seeThrough(
  agent: Agent,
  folder: string,
): Promise<{ result: RunResult; unknownOutcomes: number }> {
  let unknownOutcomes = 0;
  const decide = ({ type, tool: name }: Pending): Decision => {
    if (type === "input") return { type, data: INPUT };
    if (type !== "unknown_outcome") return { type: "approve" };
    unknownOutcomes++;
    return readLedger(folder).some((entry) => entry.tool === name) ? { type: "happened" } : { type: "retry" };
  };
  const { now } = Date;
  const skipTo = (time = 0): void => {
    const aheadMs = Math.max(time, Date.now()) - now();
    Date.now = (): number => now() + aheadMs;
  };
  // The process that was killed may have skipped ahead already.
  const stored = await agent.store.readRun(RUN_ID);
  skipTo(stored.at(-1)?.at);
  let result = stored.length > 0 ? await agent.resume(RUN_ID) : await agent.run("go", { runId: RUN_ID });
  while (result.status === "waiting") {
    if (result.pending.length === 0) skipTo(result.wakeAt);
    const decisions = Object.fromEntries(result.pending.map((each) => [each.id, decide(each)]));
    result = await agent.resume(RUN_ID, { decisions });
  }
  return { result, unknownOutcomes };
}
