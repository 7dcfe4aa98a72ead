import {
  allCalls,
  type EarlierMessage,
  type JournalEvent,
  observationText,
  type StepState,
  sliceText,
  textOf,
} from "../core/index.ts";
import { counted } from "../core/text.ts";
import { estimateTokens } from "../window/index.ts";

/** A label, and a text that may be shortened. */
export type Passage = readonly [label: string, text: string];

const LONGEST = 20_000;
const SHORTEST = 80;

/** One run, from its task to its last reply. `prefix` tells its steps from another run's. */
export function passagesOf(events: readonly JournalEvent[], steps: readonly StepState[], prefix = ""): Passage[] {
  let replies = 0;
  return events.flatMap((event): Passage[] => {
    // An imported run has only the date of its import.
    if (event.type === "run.started" && !event.importedFrom) return [[`User, on ${event.today}`, textOf(event.input)]];
    if (event.type === "run.started" || event.type === "message.received") return [["User", textOf(event.input)]];
    if (event.type === "history.added") return [[`Earlier, ${event.message.role}`, earlierText(event.message)]];
    if (event.type === "memory.recalled") return event.memories.map(({ text }) => ["Recalled from memory", text]);
    if (event.type === "model.failed")
      return [[`${prefix}Step ${replies + 1}, the request failed`, event.reason.message]];
    const step = event.type === "model.replied" ? steps[replies++] : undefined;
    if (!step) return [];
    const calls = allCalls(step.calls).filter(({ kind }) => !kind);
    return [
      [`${prefix}Step ${step.number}, the model wrote`, step.text],
      ...calls.flatMap(({ call, tool, input, result, parentId }): Passage[] => [
        [`  Call ${call.id} to ${tool}${parentId ? `, made by call ${parentId}` : ""}`, JSON.stringify(input)],
        [`  Result of ${call.id}`, result ? observationText(result.observation) : "(none yet)"],
      ]),
    ];
  });
}

function earlierText(message: EarlierMessage): string {
  if ("parts" in message) return textOf(message.parts);
  if (message.role === "tool") return observationText(message.observation);
  return [message.text, ...message.calls.map(({ tool, input }) => `${tool} ${JSON.stringify(input)}`)].join("\n");
}

/** As one text of about so many tokens at most. The longest passages lose their middles first, and each cut is marked. */
export function fitted(passages: readonly Passage[], tokens: number): string {
  for (let chars = LONGEST; ; chars >>= 1) {
    const text = passages.map(([label, whole]) => `${label}: ${shortened(whole, chars) || "(nothing)"}`).join("\n");
    if (chars < SHORTEST * 2 || estimateTokens(text) <= tokens) return text;
  }
}

function shortened(text: string, chars: number): string {
  const head = Math.floor(chars * 0.75);
  const gap = ` […${counted(text.length - chars, "character")} not shown to you…] `;
  const kept =
    text.length > chars ? sliceText(text, 0, head) + gap + sliceText(text, text.length - chars + head) : text;
  // Indented, so that no line of it can pass for a label.
  return kept.replaceAll("\n", "\n      ");
}

const MOST_TOKENS = 60_000;
const UNKNOWN_WINDOW = 32_000;

/** What a reviewer can be shown, leaving room for the question and its reply. */
export function roomIn(models: readonly { readonly contextWindow?: number }[]): number {
  return Math.min(MOST_TOKENS, ...models.map(({ contextWindow = UNKNOWN_WINDOW }) => contextWindow / 2));
}
