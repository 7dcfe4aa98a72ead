import assert from "node:assert/strict";
import { Agent, anthropic, type Model, openaiCompatible, type Tool, tool } from "glassloop";
import { type Api, type Reply, startEndpoint } from "./endpoint.ts";

export interface Scenario {
  readonly api: Api;
  readonly steps: number;
  readonly windowTokens: number;
  /** The control: the instructions begin with a clock. */
  readonly clock?: boolean;
}

export interface Measured {
  /** The share of all prompt bytes that repeated the start of the request before. */
  readonly repeated: number;
  /** Requests that did not extend the one before, although no compaction, handoff or recount lay between them. */
  readonly needlessBreaks: number;
  readonly counts: Readonly<Record<string, number>>;
}

const TOOLS = 150;
const SEARCH_EVERY = 8;
const STEER_EVERY = 15;
const RESULT_BYTES = 2048;

function ledger(branch: number): Tool {
  return tool({
    name: `read_ledger_${branch}`,
    description: `One page of the ledger of branch ${branch}`,
    input: { type: "object", properties: { page: { type: "number" } }, required: ["page"] },
    effect: "read",
    run({ page }) {
      let text = `Page ${page}, kept by clerk${page}@example.com. `;
      for (let row = 0; Buffer.byteLength(text) < RESULT_BYTES; row++) {
        text += `订单 ${Number(page) * 100 + row} 已从上海仓发货。It should arrive on Friday. `;
      }
      return text;
    },
  });
}

/** An agent's `instructions` are made once a run, so a clock that ticks at each step has to be put in by the model. */
function withClock(model: Model): Model {
  return {
    ...model,
    stream: (request, options) =>
      model.stream({ ...request, instructions: `It is ${performance.now()}. ${request.instructions}` }, options),
  };
}

function callAt(step: number, steps: number): Reply["call"] {
  const name = `read_ledger_${Math.floor(step / SEARCH_EVERY) % TOOLS}`;
  if (step === steps) return undefined;
  if (step === steps >> 1) return { name: "transfer_to_auditor", input: {} };
  if (step % SEARCH_EVERY === 1) return { name: "search_tools", input: { query: `ledger of branch ${step >> 3}` } };
  return { name: "call_tool", input: { name, input: { page: step } } };
}

/** One long run that searches for its tools, is steered, is handed to another agent half way, and is compacted. */
export async function measure({ api, steps, windowTokens, clock }: Scenario): Promise<Measured> {
  const counts = { searches: 0, steers: 0, handoffs: 0, masks: 0, summaries: 0 };
  const bytes = { all: 0, repeated: 0 };
  let [step, needlessBreaks, recounts, runId] = [0, 0, 0, ""];
  let last: Buffer = Buffer.alloc(0);
  let mayBreak = false;

  const endpoint = await startEndpoint(api, async (prompt, purpose) => {
    const differsAt = last.findIndex((byte, index) => byte !== prompt[index]);
    bytes.repeated += differsAt < 0 ? last.length : differsAt;
    bytes.all += prompt.length;
    if (differsAt >= 0 && purpose === "step" && !mayBreak) needlessBreaks++;
    // A request for a summary or a recount counts like any other, and is taken to evict the cache.
    [last, mayBreak] = [prompt, purpose === "recount"];
    if (purpose === "recount") {
      recounts++;
      return { reasoning: "", text: "." };
    }
    if (purpose === "summary")
      return { reasoning: "Sum up.", text: `Pages 1 to ${step} were read, and all agree. `.repeat(20) };
    if (++step % STEER_EVERY === 0 && step < steps) await agent.steer(runId, `Look closely at page ${step + 1}.`);
    const text = `Page ${step - 1} agrees with the shipping record, so I go on to the next. `.repeat(4);
    return { reasoning: `Step ${step} comes next. `.repeat(10), text, call: callAt(step, steps) };
  });

  const settings = { baseURL: endpoint.baseURL, apiKey: "unused", model: "scripted" };
  const provider = api === "Anthropic" ? anthropic(settings) : openaiCompatible(settings);
  const model = clock ? withClock(provider) : provider;
  const tools = Array.from({ length: TOOLS }, (_, branch) => ledger(branch));
  const common = { model, window: { tokens: windowTokens } };
  const auditor = new Agent({ ...common, name: "auditor", instructions: "You check the clerk's work.", tools });
  const agent: Agent = new Agent({
    ...common,
    name: "clerk",
    instructions: "You check ledgers.",
    tools: [...tools, auditor.asHandoff()],
    limits: { steps: steps + 1 },
    onEvent(event) {
      runId = event.runId;
      if (event.type === "message.received") counts.steers++;
      if (event.type === "agent.handedOff") counts.handoffs++;
      if (event.type === "tool.finished" && event.observation.tool === "search_tools") counts.searches++;
      if (event.type === "context.compacted") counts[event.strategy === "mask" ? "masks" : "summaries"]++;
      mayBreak ||= event.type === "context.compacted" || event.type === "agent.handedOff";
    },
  });
  const result = await agent.run("逐页核对 every ledger.").finally(endpoint.close);
  assert.equal(result.status, "completed", result.reason?.message);
  assert.equal(result.steps.length, steps);
  assert.deepEqual(
    result.steps.flatMap(({ observations }) => observations.filter(({ ok }) => !ok)),
    [],
  );
  for (const what of ["searches", "steers", "handoffs", "summaries"] as const) {
    assert.notEqual(counts[what], 0, `The run had no ${what}.`);
  }
  return { repeated: bytes.repeated / bytes.all, needlessBreaks, counts: { ...counts, recounts } };
}
