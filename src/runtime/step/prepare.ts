import {
  type Example,
  type Message,
  type Model,
  type ModelRequest,
  messageOf,
  type ProtocolName,
  plainTextOf,
  type Reason,
  type RecalledMemory,
  withLearntWindow,
} from "../../core/index.ts";
import { protocolFor } from "../../protocols/index.ts";
import { Marking } from "../../safety/index.ts";
import { fitWindow, windowBudget } from "../../window/index.ts";
import { recallFor } from "../memory/index.ts";
import { redactText, type Session, warn } from "../session.ts";
import { askAside } from "./aside.ts";
import { nearestExamples } from "./examples.ts";
import { offeredTools, requestBuilder } from "./request.ts";

const EXAMPLES_CHOSEN = 3;

/** A run can do without its memories, so failing to reach them is a warning. */
export async function recallMemories(session: Session): Promise<void> {
  const { journal, agent } = session;
  const { memory, memoryTokens } = agent.options;
  if (!memory || journal.thread.run.recalled || journal.thread.run.steps) return;
  try {
    const { userId } = journal.thread.run;
    if (userId !== undefined) await session.store.catchUpMemories?.(userId);
    const memories: RecalledMemory[] = [];
    // An imported note, or an exchange that the first release saved, may hold a secret.
    for (const found of await recallFor(memory, journal.thread, { tokens: memoryTokens })) {
      memories.push({ ...found, text: await redactText(session, found.text) });
    }
    journal.record({ type: "memory.recalled", memories });
  } catch (error) {
    warn(session, { code: "memory_unavailable", message: `Nothing could be recalled: ${messageOf(error)}` });
  }
}

/** A run can do without hints too. They are for the task's own words, and not for what it quotes. */
export async function addHints(session: Session, signal: AbortSignal): Promise<void> {
  const { journal, agent } = session;
  const { run, config } = journal.thread;
  if (run.hinted || run.steps) return;
  const tools = offeredTools(config?.tools ?? [], run.policy).map(({ name }) => agent.toolbox.get(name));
  const hints: string[] = [];
  for (const tool of tools) {
    if (!tool?.hintFor) continue;
    const task = plainTextOf(run.input.filter(({ untrusted }) => !untrusted));
    const hint = await tool.hintFor(task, signal).catch(() => undefined);
    if (hint) hints.push(await redactText(session, hint));
  }
  signal.throwIfAborted();
  if (hints.length > 0) journal.record({ type: "hint.added", text: hints.join("\n") });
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

/** Compacts when the next request would not fit. It is done here, not in `decide`, as each model has its own window. */
export async function makeRoom(
  session: Session,
  model: Model,
  protocol: ProtocolName,
  signal: AbortSignal,
  overflowed = false,
): Promise<void> {
  const { journal, agent } = session;
  const { window = {} } = agent.options;
  if (!window) return;
  const build = requestBuilder(journal.thread, protocol, new Marking(journal.thread.fence, model, protocol));
  const compactions = await fitWindow({
    thread: journal.thread,
    model,
    window,
    budget: windowBudget(window, withLearntWindow(journal.thread, model)),
    overflowed,
    requestFor: (history: readonly Message[]) => build(history).sent,
    summarise: async (request: ModelRequest) => {
      const marking = new Marking(journal.thread.fence, model, "native");
      const reply = await askAside(
        session,
        model,
        "summary",
        { ...request, messages: marking.apply(request.messages) },
        signal,
      );
      const { text } = protocolFor("native")
        .reader(request, model, () => {})
        .finish(reply);
      return { text: session.redactor.scrub(marking.restoreText(text)) };
    },
    onWarning: (warning: Reason) => warn(session, warning),
  });
  signal.throwIfAborted();
  for (const compaction of compactions) journal.record({ type: "context.compacted", ...compaction });
}
