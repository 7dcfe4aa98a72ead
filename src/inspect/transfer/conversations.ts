import { hash } from "node:crypto";
import { isJsonObject, type Json, refuseUnknown, type Store, type ToolSpec, UsageError } from "../../core/index.ts";
import { localTime } from "../../runtime/clock.ts";
import { type Conversation, readConversation } from "../../runtime/history/read.ts";
import { screenTurns } from "../../runtime/history/record.ts";
import { checkIds } from "../../runtime/input.ts";
import { Journal } from "../../runtime/journal.ts";
import { Secrets } from "../../runtime/secrets.ts";
import { createRedactor, newMarker, type Redactor } from "../../safety/index.ts";
import { ofType } from "../history.ts";
import { conversationEvents, importedTool } from "./conversation-events.ts";

/** A list of messages, or a request's body: `{ messages, system?, tools? }`. */
export type LoggedConversation = readonly object[] | object;

export interface ConversationOptions {
  readonly from: "openai" | "anthropic" | "ai-sdk";
  readonly userId?: string;
  /** The default has the built-in rules. */
  readonly redactor?: Redactor;
}

export interface ImportedConversation {
  readonly threadId: string;
  /** False when the store had it already. */
  readonly isNew: boolean;
  /** One for each of the user's messages. */
  readonly runs: readonly { readonly runId: string; readonly failedCalls: number }[];
  /** What was mended or left out. */
  readonly warnings: readonly string[];
}

/** A conversation that has been read and found sound. */
export interface ReadLog extends Conversation {
  readonly tools: readonly ToolSpec[];
}

const FORMATS: readonly string[] = ["openai", "anthropic", "ai-sdk"];
const ID_CHARS = 20;

/** Stores another program's conversation as a thread that can be shown, diagnosed and forked. Nothing runs or is billed. */
export async function importConversation(
  store: Store,
  conversation: LoggedConversation,
  options: ConversationOptions,
): Promise<ImportedConversation> {
  refuseUnknown(options, { from: 1, userId: 1, redactor: 1 }, "importConversation()");
  return storeLog(store, readLog(conversation), options);
}

export function readLog(given: unknown): ReadLog {
  const body = isJsonObject(given) ? given : { messages: given as Json };
  const messages = body.messages ?? body.input;
  if (!Array.isArray(messages)) throw new UsageError("A conversation is a list of messages, or has one as `messages`.");
  const { turns, warnings } = readConversation(messages, "messages");
  if (!turns.some(({ role }) => role === "user")) throw new UsageError("The conversation has no message from a user.");
  const system = readConversation(
    [{ role: "system", content: body.system ?? body.instructions ?? "" }],
    "system",
  ).turns;
  return {
    turns: [...system, ...turns],
    warnings: warnings.map((warning) => ({ ...warning, turn: warning.turn + system.length })),
    tools: Array.isArray(body.tools) ? body.tools.flatMap(definitionIn) : [],
  };
}

function definitionIn(given: Json): ToolSpec[] {
  const tool = isJsonObject(given) ? (given.function ?? given) : undefined;
  if (!isJsonObject(tool) || typeof tool.name !== "string") return [];
  const schema = [tool.parameters, tool.input_schema, tool.inputSchema].find(isJsonObject);
  return [importedTool(tool.name, typeof tool.description === "string" ? tool.description : "", schema)];
}

/** The ids come from the content, so importing it again adds nothing. */
export async function storeLog(
  store: Store,
  log: ReadLog,
  { from, userId, redactor = createRedactor(undefined, []) }: ConversationOptions,
): Promise<ImportedConversation> {
  if (!FORMATS.includes(from)) throw new UsageError("`from` is openai, anthropic or ai-sdk.");
  checkIds({ userId });
  const idOf = (value: unknown): string => hash("sha256", JSON.stringify(value)).slice(0, ID_CHARS);
  const threadId = idOf([userId, log.turns]);
  const runIdAt = (position: number): string => (position === 0 ? threadId : idOf([threadId, position]));
  const claim = await store.claim(threadId);
  try {
    let events = claim.from ? await store.readThread(threadId) : claim.events;
    const isNew = events.length === 0;
    if (isNew) {
      const secrets = new Secrets(new Journal(claim, threadId, [], store));
      const turns = await screenTurns({ secrets, redactor }, log.turns);
      const tools = redactor.scrubJson(log.tools as unknown as Json) as unknown as ToolSpec[];
      const start = { importedFrom: from, userId, labels: ["imported"], fence: newMarker(), ...localTime(undefined) };
      events = conversationEvents({ ...log, turns }, { threadId, runIdAt, tools, start });
      await claim.append(events);
    }
    const failedCalls = new Map(ofType(events, "run.started").map(({ runId }) => [runId, 0]));
    for (const { runId, observation } of ofType(events, "tool.finished")) {
      if (!observation.ok) failedCalls.set(runId, (failedCalls.get(runId) ?? 0) + 1);
    }
    const runs = Array.from(failedCalls, ([runId, count]) => ({ runId, failedCalls: count }));
    return { threadId, isNew, runs, warnings: log.warnings.map(({ message }) => message) };
  } finally {
    await claim.release();
  }
}
