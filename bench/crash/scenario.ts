// One run with every kind of call. Each tool notes its execution in a ledger file, which is the outside world.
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

export const RUN_ID = "run";
/** The writes that must happen exactly once. */
export const WRITES = ["charge", "mail", "archive", "notify"];

export interface Entry {
  readonly tool: string;
  readonly key: string;
}

export function readLedger(folder: string): Entry[] {
  const path = join(folder, "ledger");
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n") : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

export function scenarioAgent(folder: string, store: Store): Agent {
  const noting = (
    name: string,
    options: Pick<Parameters<typeof tool>[0], "effect" | "approval" | "idempotent">,
  ): Tool =>
    tool({
      ...{ name, description: name, input: { type: "object" }, ...options },
      run: async (_input, { idempotencyKey }) => {
        // The waits are where a kill leaves it in doubt whether the effect happened.
        await sleep(3);
        appendFileSync(join(folder, "ledger"), `${JSON.stringify({ tool: name, key: idempotencyKey })}\n`);
        await sleep(3);
        return `${name} done`;
      },
    });
  const clerk = new Agent({
    name: "clerk",
    model: stepwise([{ calls: [{ tool: "archive" }, { tool: "notify" }] }, "filed"]),
    tools: [noting("archive", { effect: "write", approval: "never" }), noting("notify", { effect: "write" })],
  });
  return new Agent({
    store,
    model: stepwise([
      { calls: [{ tool: "look" }, { tool: "charge" }, { tool: "mail" }, { tool: "upsert" }] },
      { tool: "clerk", input: { task: "file it" } },
      "all done",
    ]),
    tools: [
      noting("look", { effect: "read" }),
      noting("charge", { effect: "write", approval: "never" }),
      noting("mail", { effect: "write" }),
      noting("upsert", { effect: "write", approval: "never", idempotent: true }),
      clerk.asTool(),
    ],
  });
}

/** Goes by the history, so that it carries on rightly in a new process. */
function stepwise(replies: readonly ScriptedReply[]): ReturnType<typeof scriptedModel> {
  return scriptedModel(
    ({ messages }: ModelRequest) => replies[messages.filter(({ role }) => role === "assistant").length] ?? "lost",
  );
}

/** Plays the person: approves what is asked, and settles an unknown outcome by looking at the world. */
export async function seeThrough(
  agent: Agent,
  folder: string,
): Promise<{ result: RunResult; unknownOutcomes: number }> {
  let unknownOutcomes = 0;
  const decide = ({ type, tool: name }: Pending): Decision => {
    if (type !== "unknown_outcome") return { type: "approve" };
    unknownOutcomes++;
    return readLedger(folder).some((entry) => entry.tool === name) ? { type: "happened" } : { type: "retry" };
  };
  let result = (await agent.store.getRun(RUN_ID))
    ? await agent.resume(RUN_ID)
    : await agent.run("go", { runId: RUN_ID });
  while (result.status === "waiting") {
    const decisions = Object.fromEntries(result.pending.map((each) => [each.id, decide(each)]));
    result = await agent.resume(RUN_ID, { decisions });
  }
  return { result, unknownOutcomes };
}
