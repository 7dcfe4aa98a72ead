import {
  type ClientTerms,
  type EffectOf,
  type Example,
  messageOf,
  type NewEvent,
  plainTextOf,
  type RecalledMemory,
  type Step,
} from "../../core/index.ts";
import { orderByHealth } from "../../models/fallback.ts";
import { sharedBudgetSpent } from "../call/shared-budget.ts";
import { localTime } from "../clock.ts";
import { checkedChange } from "../known-options.ts";
import { recallFor } from "../memory/index.ts";
import type { StepChanges } from "../options.ts";
import { redactText, runContext, type Session, warn } from "../session.ts";
import { controlOf } from "./control.ts";
import { nearestExamples } from "./examples.ts";
import { offeredTools } from "./request.ts";

const EXAMPLES_CHOSEN = 3;

/** Gathers what the step's request needs from outside the journal, and starts the step. */
export async function prepareStep(
  session: Session,
  { step, last }: EffectOf<"prepareStep">,
  controller: AbortController,
): Promise<NewEvent[]> {
  const { journal, agent } = session;
  const reason = sharedBudgetSpent(session) ?? (await session.mayStep?.(journal.thread.run.runId));
  if (reason) return [{ type: "run.finished", status: "stopped", reason }];
  if (session.pause?.aborted) return [];
  await addHints(session, controller);
  await recallMemories(session);
  const added = await askHook(session, step);
  const control = await controlOf(session, added);
  const chosen = await chooseExamples(session, controller);
  const { waited, timeZone } = journal.thread.run;
  const clock = waited ? localTime(timeZone) : undefined;
  const now = clock && `${clock.today}, ${clock.time}`;
  return [
    ...(added?.note ? [{ type: "note.added", text: added.note } as const] : []),
    {
      type: "step.started",
      step,
      last: last || undefined,
      now,
      control,
      order: control?.model ? undefined : orderByHealth(agent.models),
    },
    ...chosen,
  ];
}

export async function askHook(session: Session, step: number): Promise<StepChanges | undefined> {
  const { agent, journal } = session;
  const { beforeModel } = agent.options.hooks ?? {};
  const forced = step === 1 ? forcedBy(journal.thread.run.client) : undefined;
  if (!beforeModel) return forced;
  const subject = {
    step,
    agent: agent.name,
    // Made on use, because it grows with the run. A copy, so that no hook can change the history.
    get steps(): readonly Step[] {
      return structuredClone(journal.result().steps);
    },
  };
  const changes = checkedChange("beforeModel", await beforeModel(subject, runContext(session)));
  // The hook may be the agent's guard, so its choice of tools outranks a client's.
  return forced && !changes?.tools && !changes?.toolChoice ? { ...changes, ...forced } : changes;
}

function forcedBy({ tools = [], toolChoice }: ClientTerms = {}): StepChanges | undefined {
  return toolChoice && { toolChoice, tools: toolChoice === "required" ? tools.map(({ name }) => name) : undefined };
}

/** A run can do without its memories, so failing to reach them is a warning. */
async function recallMemories(session: Session): Promise<void> {
  const { journal, agent } = session;
  const { memory, memoryTokens } = agent.options;
  if (!memory || journal.thread.run.recalled || journal.thread.run.step) return;
  try {
    const { userId } = journal.thread.run;
    if (userId !== undefined) await session.store.catchUpMemories?.(userId);
    const memories: RecalledMemory[] = [];
    // An imported note, or an exchange that the first release saved, may hold a secret.
    for (const found of await recallFor(memory, journal.thread, { tokens: memoryTokens })) {
      memories.push({ ...found, text: await redactText(session, found.text) });
    }
    if (!journal.thread.run.ending) journal.record({ type: "memory.recalled", memories });
  } catch (error) {
    warn(session, { code: "memory_unavailable", message: `Nothing could be recalled: ${messageOf(error)}` });
  }
}

/** A run can do without hints too. They are for the task's own words, and not for what it quotes. */
async function addHints(session: Session, controller: AbortController): Promise<void> {
  const { journal, agent } = session;
  const { run, config } = journal.thread;
  if (run.hinted || run.step) return;
  const tools = offeredTools(config?.tools ?? [], run.policy).map(({ name }) => agent.toolbox.get(name));
  const hints: string[] = [];
  for (const tool of tools) {
    if (!tool?.hintFor) continue;
    const task = plainTextOf(run.input.filter(({ untrusted }) => !untrusted));
    const hint = await tool.hintFor(task, controller.signal).catch(() => undefined);
    if (hint) hints.push(await redactText(session, hint));
  }
  if (hints.length > 0 && !journal.thread.run.ending) journal.record({ type: "hint.added", text: hints.join("\n") });
}

/** Once a run, so that every request of the run starts the same. */
async function chooseExamples(session: Session, controller: AbortController): Promise<NewEvent[]> {
  const { run, config } = session.journal.thread;
  const { examples: given = [], embedder } = session.agent.options;
  if (run.examples || given.length === 0) return [];
  const task = plainTextOf(run.input);
  const tools = offeredTools(config?.tools ?? [], run.policy);
  const usable = given.filter(({ calls }) => calls.every((call) => tools.some(({ name }) => name === call.tool)));
  let examples: readonly Example[] = usable;
  if (embedder && usable.length > EXAMPLES_CHOSEN) {
    examples = await nearestExamples(task, usable, embedder, EXAMPLES_CHOSEN, controller.signal).catch((error) => {
      warn(session, { code: "embedder_unavailable", message: `The first examples are used: ${messageOf(error)}` });
      return usable.slice(0, EXAMPLES_CHOSEN);
    });
  }
  return [{ type: "examples.chosen", examples }];
}
