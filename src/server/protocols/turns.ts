import {
  APP_SOURCE,
  type ClientTerms,
  isAppWords,
  needOf,
  type Part,
  type Pending,
  type RunResult,
  textOf,
} from "../../core/index.ts";
import type { View } from "../view.ts";

/** A message of a client that keeps the conversation itself. */
export interface Turn {
  readonly role: "system" | "user" | "assistant";
  readonly parts: readonly Part[];
}

const LEADS = { system: "The user's app said earlier:\n", user: "The user said earlier:\n" } as const;
const TAKEN_BACK: Part = {
  type: "text",
  text: "What the user's app said earlier no longer holds.",
  source: APP_SOURCE,
};

/**
 * Turns as parts of a task, with which they stay however the history is shortened. A client's system message counts as
 * its user's words, never as instructions.
 */
export function quote(turns: readonly Turn[]): Part[] {
  return turns.flatMap(({ role, parts }): Part[] => {
    if (role === "assistant" || parts.every((part) => part.type === "text" && part.text.trim() === "")) return [];
    const text = LEADS[role] + textOf(parts);
    return [
      { type: "text", text, ...(role === "system" && { source: APP_SOURCE }) },
      ...parts.filter(({ type }) => type === "image"),
    ];
  });
}

/**
 * A client's system messages, quoted, unless they are the latest that the thread has. None takes those back. When
 * turns are replaced the latest may go with them, so they are said anyway.
 */
export async function changedSystem(
  view: View,
  threadId: string,
  system: readonly Turn[],
  isReplacing = false,
): Promise<Part[]> {
  const [said, latest] = [quote(system), await view.appWordsOf(threadId)];
  const quoted = said.length === 0 && latest !== "" ? [TAKEN_BACK] : said;
  return textOf(quoted) === latest && !isReplacing ? [] : quoted;
}

export function withoutSystem(parts: readonly Part[]): Part[] {
  return parts.filter((part) => !isAppWords(part));
}

/** The calls that wait for the client, among all that a run waits for. */
export function clientCalls(pending: readonly Pending[], client: ClientTerms | undefined): Pending[] {
  const isTheirs = ({ tool }: Pending): boolean => client?.tools?.some(({ name }) => name === tool) === true;
  return pending.filter((each) => each.type === "input" && /^\d+\.\d+$/.test(each.id) && isTheirs(each));
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

export function describePending(pending: Pending): string {
  if (pending.type === "question") return pending.question;
  if (pending.type === "input" || pending.type === "code_changed") return needOf(pending);
  const need = pending.type === "approval" ? "needs approval" : "may or may not have taken effect";
  return `${pending.tool} ${need}${pending.why ? `: ${pending.why}` : "."}`;
}

export const KEPT_NOTE = "Your message is kept for when the run goes on. It neither approves nor cancels anything.";

export function describeSleep(wakeAt: number): string {
  return `The run is asleep until ${new Date(wakeAt).toISOString()}, and then goes on by itself.`;
}

/** What a chat shows for a run at rest. */
export function closingText({ runId, output, pending, reason, wakeAt }: RunResult<unknown>): string {
  if (output !== undefined) return asText(output);
  if (pending.length === 0) return wakeAt === undefined ? (reason?.message ?? "") : describeSleep(wakeAt);
  const asked = pending.map(describePending).join("\n");
  if (pending.every(({ type }) => type === "question")) return asked;
  return `${asked}\nThe run ${runId} waits for ${pending.every(({ type }) => type === "input") ? "it" : "a decision"}.`;
}
