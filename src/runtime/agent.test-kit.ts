import { Readable } from "node:stream";
import { expect } from "vitest";
import { z } from "zod";
import {
  Agent,
  type AgentOptions,
  type JournalEvent,
  type ModelRequest,
  memoryStore,
  type Tool,
  type ToolOptions,
  tool,
} from "../index.ts";
import { type Script, type ScriptedModel, scriptedModel } from "../testing/index.ts";

const input = z.object({ text: z.string().default("") });

export type Spy = Tool & { readonly inputs: string[] };

/** A tool of one text argument that remembers what it ran with. */
export function spy(
  name: string,
  effect: Tool["spec"]["effect"],
  options: Partial<ToolOptions<typeof input>> = {},
): Spy {
  const inputs: string[] = [];
  const made = tool({
    ...{ name, description: name, input, effect, ...options },
    run: (given, context) => {
      inputs.push(given.text);
      return options.run ? options.run(given, context) : `${name} did ${given.text}`;
    },
  });
  return { ...made, inputs };
}

export function call(name: string, text = ""): { tool: string; input: { text: string } } {
  return { tool: name, input: { text } };
}

export function scripted<Output = string>(
  script: Script<ModelRequest>,
  options: AgentOptions<Output> = {},
): { agent: Agent<Output>; model: ScriptedModel } {
  const model = scriptedModel(script, { priced: true });
  return { agent: new Agent({ model, ...options }), model };
}

/** The text of each message in the model's latest request. */
export function lastSeen({ requests }: ScriptedModel): string[] {
  const messages = requests.at(-1)?.messages ?? [];
  return messages.map(({ parts }) => parts.map((part) => (part.type === "text" ? part.text : part.url)).join("\n"));
}

export async function eventsOf<Type extends JournalEvent["type"]>(
  agent: Pick<Agent, "store">,
  runId: string,
  type: Type,
): Promise<JournalEvent<Type>[]> {
  const events = await agent.store.readRun(runId);
  return events.filter((event) => event.type === type) as JournalEvent<Type>[];
}

/** What every provider demands: each call is followed by its own result, in order, and no result stands alone. */
export function isValidHistory({ messages }: ModelRequest): boolean {
  const owed: string[] = [];
  for (const message of messages) {
    if (message.role === "tool" ? owed.shift() !== message.call.key : owed.length > 0) return false;
    if (message.role === "assistant") owed.push(...message.calls.map(({ key }) => key));
  }
  return owed.length === 0;
}

/** Every reader of a journal must make sense of the run: import's check, replay, diagnosis and `requestAt`. */
export async function expectInspectable(agent: Agent<unknown>, runId: string, model: ScriptedModel): Promise<void> {
  const { diagnose, exportRun, importJournal, replay, requestAt } = await import("../entries/inspect.ts");
  const copy = memoryStore();
  await importJournal(copy, Readable.from(exportRun(agent.store, runId)));
  const result = await agent.result(runId);
  expect((await diagnose(copy, runId)).tokens.total).toEqual(result?.usage);
  expect((await replay(agent, { store: agent.store, runId })).report).toMatch(/no difference/);
  const { request } = await requestAt(agent.store, runId, result?.steps.length ?? 0);
  expect(model.requests.map(({ messages }) => messages)).toContainEqual(request.messages);
}

export function gate<Value = void>(): { opened: Promise<Value>; open: (value: Value) => void } {
  let open = (_value: Value): void => {};
  const opened = new Promise<Value>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

export const forever = (): Promise<never> => new Promise(() => {});
