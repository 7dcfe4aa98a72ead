import type { ModelReply } from "../core/index.ts";
import {
  type Example,
  type Message,
  type Model,
  type ModelRequest,
  messageOf,
  type ProtocolName,
  plainTextOf,
  type Reason,
  type Usage,
} from "../core/index.ts";
import { tryInOrder } from "../models/fallback.ts";
import { protocolFor } from "../protocols/index.ts";
import { markMessage } from "../safety/index.ts";
import { estimateRequest, estimateTokens, fitWindow, windowBudget } from "../window/index.ts";
import { nearestExamples } from "./examples.ts";
import { recallFor } from "./remembering/index.ts";
import { offeredTools, requestBuilder } from "./request.ts";
import { type Session, warn } from "./session.ts";

const EXAMPLES_CHOSEN = 3;

/** A run can do without its memories, so failing to reach them is a warning. */
export async function recallMemories(session: Session): Promise<void> {
  const { journal, agent } = session;
  const { memory, memoryTokens } = agent.options;
  if (!memory || journal.thread.run.recalled || journal.thread.run.steps) return;
  try {
    const memories = await recallFor(memory, journal.thread, { tokens: memoryTokens });
    journal.record({ type: "memory.recalled", memories });
  } catch (error) {
    warn(session, { code: "memory_unavailable", message: `Nothing could be recalled: ${messageOf(error)}` });
  }
}

/** Once a run, so that every request of the run starts the same. */
export async function chooseExamples(session: Session, signal: AbortSignal): Promise<void> {
  const { run, config } = session.journal.thread;
  const { examples: given = [], embedder } = session.agent.options;
  if (run.examples || given.length === 0) return;
  const task = plainTextOf(run.input);
  const tools = offeredTools(config?.tools ?? [], run.policy);
  const usable = given.filter(({ calls }) => calls.every((call) => tools.some(({ name }) => name === call.tool)));
  let examples: readonly Example[] = usable;
  if (embedder && usable.length > EXAMPLES_CHOSEN) {
    examples = await nearestExamples(task, usable, embedder, EXAMPLES_CHOSEN, signal).catch((error) => {
      signal.throwIfAborted();
      warn(session, { code: "embedder_unavailable", message: `The first examples are used: ${messageOf(error)}` });
      return usable.slice(0, EXAMPLES_CHOSEN);
    });
  }
  signal.throwIfAborted();
  session.journal.record({ type: "examples.chosen", examples });
}

export interface Overflow {
  /** The real window, if the provider named it. */
  readonly contextWindow?: number;
}

/** Compacts when the next request would not fit. It is done here, not in `decide`, as each model has its own window. */
export async function makeRoom(
  session: Session,
  model: Model,
  protocol: ProtocolName,
  signal: AbortSignal,
  overflow?: Overflow,
): Promise<void> {
  const { journal, agent } = session;
  const { window = {} } = agent.options;
  if (!window) return;
  const build = requestBuilder(journal.thread, protocol);
  const named = overflow?.contextWindow && windowBudget({}, { id: model.id, contextWindow: overflow.contextWindow });
  const compactions = await fitWindow({
    thread: journal.thread,
    model,
    window,
    budget: Math.min(windowBudget(window, model), named || Number.POSITIVE_INFINITY),
    overflowed: overflow !== undefined,
    requestFor: (history: readonly Message[]) => build(history).sent,
    summarise: async (request: ModelRequest) => {
      const reply = await askAside(model, { ...request, messages: request.messages.map(markMessage) }, signal);
      const { text } = protocolFor("native")
        .reader(request, model, () => {})
        .finish(reply);
      return { text, usage: reply.usage };
    },
    onWarning: (warning: Reason) => warn(session, warning),
  });
  signal.throwIfAborted();
  for (const compaction of compactions) journal.record({ type: "context.compacted", ...compaction });
}

/** A request that is no step of the run: a summary, or a reply restated. */
export async function askAside(
  model: Model,
  request: ModelRequest,
  signal: AbortSignal,
): Promise<ModelReply & { usage: Usage }> {
  const attempt = (): Promise<ModelReply> => model.stream(request, { signal, onDelta: () => {} });
  const reply = await tryInOrder([model], attempt, { signal, onFailure: () => {} });
  return { ...reply, usage: reply.usage ?? estimateUsage(request, reply) };
}

/** Some endpoints report no usage, and the token limit must hold on them too. */
export function estimateUsage(request: ModelRequest, { text, reasoning = "", calls }: ModelReply): Usage {
  const written = text + reasoning + (calls.length > 0 ? JSON.stringify(calls) : "");
  return { inputTokens: estimateRequest(request), outputTokens: estimateTokens(written), estimated: true };
}
