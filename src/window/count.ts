import { type Message, type ModelRequest, sliceText, type ToolDefinition } from "../core/index.ts";
import { estimateChars, estimateTokens } from "./estimate.ts";

export type Count = (text: string) => number;

/** Role markers and separators that a chat template puts round a message, a call or a tool's definition. */
export const FRAME_TOKENS = 8;
/** The tags round untrusted text. */
export const MARKING_TOKENS = 28;
/** Providers charge by an image's size in pixels, which is not known here. This is a large one. */
const IMAGE_TOKENS = 1600;
/** No byte-level tokenizer spends more than this on one UTF-16 unit. */
const MOST_TOKENS_PER_CHAR = 3;
const LONGEST_WORD = 32;

/** An upper bound on any count, which costs nothing to work out. */
export const atMost: Count = (text) => text.length * MOST_TOKENS_PER_CHAR;

interface Counted {
  readonly byIdentity: WeakMap<object, number>;
  instructions?: { readonly text: string; readonly tokens: number };
}

const countedBy = new WeakMap<Count, Counted>();

function countedWith(count: Count): Counted {
  let counted = countedBy.get(count);
  if (!counted) {
    counted = { byIdentity: new WeakMap() };
    countedBy.set(count, counted);
  }
  return counted;
}

export function countMessage(message: Message, count: Count): number {
  let tokens = FRAME_TOKENS;
  for (const part of message.parts) tokens += part.type === "text" ? count(part.text) : IMAGE_TOKENS;
  if (message.role !== "assistant") return tokens;
  for (const { tool, input } of message.calls) tokens += FRAME_TOKENS + count(tool) + count(JSON.stringify(input));
  // Several providers insist on being sent a model's reasoning again.
  return tokens + (message.reasoning ? count(message.reasoning) : 0);
}

function countTools(tools: readonly ToolDefinition[], count: Count): number {
  const countTool = ({ name, description, inputSchema }: ToolDefinition): number =>
    FRAME_TOKENS + count(JSON.stringify({ name, description, parameters: inputSchema }));
  return tools.reduce((sum, tool) => sum + countTool(tool), 0);
}

/** The tokens of a request. Each message and list of tools is counted once, however many requests hold it. */
export function estimateRequest(request: ModelRequest, count: Count = estimateTokens): number {
  const { instructions, tools, messages } = request;
  const counted = countedWith(count);
  const { byIdentity } = counted;
  const keep = (key: object, tokens: number): number => {
    byIdentity.set(key, tokens);
    return tokens;
  };
  if (counted.instructions?.text !== instructions) {
    counted.instructions = { text: instructions, tokens: FRAME_TOKENS + count(instructions) };
  }
  let tokens = counted.instructions.tokens + (byIdentity.get(tools) ?? keep(tools, countTools(tools, count)));
  for (const message of messages) tokens += byIdentity.get(message) ?? keep(message, countMessage(message, count));
  return tokens;
}

/** The start of a text that fits in `tokens`. However long the text, only about that much of it is read. */
export function clip(text: string, tokens: number, count: Count): string {
  if (atMost(text) <= tokens) return text;
  if (count === estimateTokens) return sliceText(text, 0, estimateChars(text, tokens));
  // The estimate is seldom more than twice an exact count, so this much is enough to fill the room.
  let kept = sliceText(text, 0, estimateChars(text, tokens * 3));
  for (let used = count(kept); used > tokens && kept; used = count(kept)) {
    kept = sliceText(kept, 0, Math.floor((kept.length * tokens * 0.97) / used));
  }
  return kept;
}

/** As `clip`, but shows the cut and drops a word cut in two, since half a number reads as another number. */
export function shorten(text: string, tokens: number, count: Count): string {
  if (clip(text, tokens, count).length === text.length) return text;
  const kept = clip(text, Math.max(0, tokens - 1), count);
  const whole = kept.slice(0, -LONGEST_WORD) + kept.slice(-LONGEST_WORD).replace(/[\w.,[]+$/, "");
  return whole && `${whole}…`;
}
