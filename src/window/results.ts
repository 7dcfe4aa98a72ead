import {
  type Message,
  observationText,
  READ_RESULT_TOOL,
  sliceText,
  type ToolMessage,
  type Transcript,
} from "../core/index.ts";
import type { Count } from "./count.ts";

const ARGUMENT_CHARS = 80;
const EXCERPT_CHARS = 60;
const MOST_FOUND = 10;

/** One line for each dropped call, so that its result can still be asked for. The newest lines that fit are kept. */
export function indexOfCalls(dropped: readonly Message[], earlier: string, tokens: number, count: Count): string {
  const results = dropped.filter(
    (message): message is ToolMessage => message.role === "tool" && message.call.tool !== READ_RESULT_TOOL,
  );
  const lines = results.map(({ seq, call, ok }) => {
    const input = JSON.stringify(call.input);
    const shown = input.length > ARGUMENT_CHARS ? `${sliceText(input, 0, ARGUMENT_CHARS)}…` : input;
    return `ref ${seq}: ${call.tool} ${shown}${ok ? "" : " (failed)"}`;
  });
  const kept: string[] = [];
  let left = tokens;
  for (const line of [...earlier.split("\n").filter(Boolean), ...lines].reverse()) {
    left -= count(line) + 1;
    if (left < 0) break;
    kept.push(line);
  }
  return kept.reverse().join("\n");
}

export type FoundResult = {
  readonly ref: number;
  readonly tool: string;
  readonly offset: number;
  readonly excerpt: string;
};

/** The newest results that hold some text, or came from a tool of that name, however long ago they left the window. */
export function findResults({ observations }: Transcript, text: string): FoundResult[] {
  const wanted = new RegExp(text.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const found: FoundResult[] = [];
  for (const { observation, seq } of [...observations.values()].reverse()) {
    if (found.length === MOST_FOUND) break;
    if (observation.tool === READ_RESULT_TOOL) continue;
    const whole = observationText(observation);
    const at = observation.tool === text ? 0 : whole.search(wanted);
    if (at < 0) continue;
    const offset = Math.max(0, at - EXCERPT_CHARS);
    found.push({ ref: seq, tool: observation.tool, offset, excerpt: sliceText(whole, offset, at + 2 * EXCERPT_CHARS) });
  }
  return found;
}
