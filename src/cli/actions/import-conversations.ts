import { decodeFile } from "../../core/decode.ts";
import { counted, excerpt, isJsonObject, messageOf, UsageError } from "../../core/index.ts";
import {
  type ConversationOptions,
  type ImportedConversation,
  type ReadLog,
  readLog,
  storeLog,
} from "../../inspect/transfer/conversations.ts";
import { createRedactor } from "../../safety/index.ts";
import { importAgent } from "../agent-file.ts";
import { openStore } from "../database.ts";
import type { StoreFlags } from "../flags.ts";
import { keysInEnvironment } from "../process.ts";
import { nameOf, readBytes } from "../read-input.ts";
import { shellCommand, withoutPassword } from "../resume-command.ts";
import { notice, print, printJson } from "../terminal/output.ts";

export interface ConversationFlags extends StoreFlags, Pick<ConversationOptions, "from"> {
  readonly user?: string;
  readonly json?: boolean;
}

/** The file is held whole, so that all of it is checked before any of it is stored. */
const LARGEST_MEGABYTES = 200;
const RUNS_SUGGESTED = 5;

export async function importConversations(file: string, flags: ConversationFlags): Promise<void> {
  const logs = logsIn(decodeFile(nameOf(file), await readBytes(file, LARGEST_MEGABYTES)));
  const rules = flags.agent === undefined ? undefined : (await importAgent(flags.agent)).options.redact;
  const options = { from: flags.from, userId: flags.user, redactor: createRedactor(rules, keysInEnvironment()) };
  const store = await openStore(flags, { create: true });
  const conversations: ImportedConversation[] = [];
  try {
    for (const log of logs) conversations.push(await storeLog(store, log, options));
  } finally {
    await store.close();
  }
  for (const { threadId, warnings, isNew } of conversations) {
    for (const warning of new Set(isNew ? warnings : [])) notice(`In ${threadId}: ${warning}`);
  }
  if (flags.json) printJson({ conversations });
  else print(reportOf(conversations, flags));
}

/** One conversation, a list of them, or one on each line. Lines that each hold a message are one conversation. */
export function logsIn(text: string): ReadLog[] {
  if (!text.trim()) throw new UsageError("The file is empty.");
  const found = valuesIn(text);
  const isMessage = (value: unknown): boolean => isJsonObject(value) && ("role" in value || "call_id" in value);
  const [first] = found;
  if (isJsonObject(first?.value) && first.value.format === "glassloop") {
    throw new UsageError("This file is from `glassloop export`. Import it without --from.");
  }
  const logs = isMessage(first?.value) ? [{ place: "", value: found.map(({ value }) => value) }] : found;
  return logs.map(({ place, value }) => {
    try {
      return readLog(value);
    } catch (cause) {
      if (!(cause instanceof UsageError) || !place) throw cause;
      throw new UsageError(`${place}: ${cause.message}`, "invalid", { cause });
    }
  });
}

function valuesIn(text: string): { place: string; value: unknown }[] {
  const parse = (json: string): unknown => {
    try {
      return JSON.parse(json);
    } catch (error) {
      return error;
    }
  };
  const whole = parse(text);
  if (Array.isArray(whole) && whole.length > 0)
    return whole.map((value, index) => ({ place: `Conversation ${index + 1}`, value }));
  if (!(whole instanceof Error)) return [{ place: "", value: whole }];
  const lines = text.split("\n").flatMap((line, index) => (line.trim() ? { place: `Line ${index + 1}`, line } : []));
  return lines.map(({ place, line }, index) => {
    const value = parse(line);
    if (!(value instanceof Error)) return { place, value };
    if (index === 0) throw new UsageError(`The file is neither JSON nor JSON Lines: ${excerpt(messageOf(whole))}`);
    throw new UsageError(`${place}: it is not one whole JSON value (${value.message}).`);
  });
}

function reportOf(conversations: readonly ImportedConversation[], { db, agent }: StoreFlags): string {
  const added = conversations.filter(({ isNew }) => isNew);
  const runs = added.flatMap((each) => each.runs);
  const known = conversations.length - added.length;
  const lines = [
    `Imported ${counted(added.length, "conversation")} as ${counted(runs.length, "run")}.` +
      (known > 0 ? ` ${counted(known, "was", "were")} here already.` : ""),
  ];
  const given = [...(db ? ["--db", withoutPassword(db)] : []), ...(agent ? ["--agent", agent] : [])];
  const command = (...words: string[]): string => `  ${shellCommand(["glassloop", ...words, ...given])}`;
  const failing = runs.filter(({ failedCalls }) => failedCalls > 0).sort((a, b) => b.failedCalls - a.failedCalls);
  if (failing.length > 0) {
    lines.push("", `Calls failed in ${counted(failing.length, "run")}, and most in:`);
    lines.push(...failing.slice(0, RUNS_SUGGESTED).map(({ runId }) => command("why", runId)));
  }
  return [...lines, "", "To list them:", command("runs", "--label", "imported")].join("\n");
}
