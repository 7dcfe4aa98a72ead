import { type Message, type ModelRequest, type ToolDefinition, textOf } from "../../core/index.ts";

const [SPACE, UNSPACED, LETTER, DIGIT, MARK] = [1, 2, 3, 4, 5];
/** By kind, how many characters one token holds at most. */
const LONGEST_PIECE = [0, Infinity, 2, 16, 3, Infinity];
/** Gateways that have no tokenizer report a quarter of the bytes. */
const BYTES_PER_TOKEN = 4;
const FRAME_TOKENS = 3;

/** The kind of each character that has been met. A pattern over the whole text took a fifteenth of a step. */
const kinds = new Uint8Array(0x10000);
const counted = new WeakMap<Message | readonly ToolDefinition[], number>();

function kindOf(character: string): number {
  if (/\s/.test(character)) return SPACE;
  // Classes of all Unicode take milliseconds to build, so ASCII does without.
  if (character < "\x80") return /[a-z]/i.test(character) ? LETTER : /\d/.test(character) ? DIGIT : MARK;
  if (/[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]/u.test(character)) return UNSPACED;
  return /[\p{L}\p{M}]/u.test(character) ? LETTER : /\p{N}/u.test(character) ? DIGIT : MARK;
}

/**
 * About the lowest count that a server could truly give for a text. Tokenizers first split text into runs of one kind of
 * character, with a lone mark joined to the word after it, and merge only within one.
 */
export function fewestTokens(text: string): number {
  let [pieces, last, length] = [0, SPACE, 0];
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    kinds[unit] ||= kindOf(text.charAt(index));
    const kind = kinds[unit] ?? MARK;
    if (kind === last && length++ < (LONGEST_PIECE[kind] ?? 0)) continue;
    const joinsMark = last === MARK && length === 1 && (kind === LETTER || kind === UNSPACED);
    if (kind !== SPACE && !joinsMark) pieces++;
    last = kind;
    length = 1;
  }
  return Math.min(pieces, Math.floor(Buffer.byteLength(text) / BYTES_PER_TOKEN));
}

/** Reasoning and images count for nothing, since templates drop the one and servers differ on the other. */
export function fewestInMessages(messages: readonly Message[]): number {
  return messages.reduce((sum, message) => sum + once(message, () => FRAME_TOKENS + fewestTokens(wordsOf(message))), 0);
}

export function fewestInRequest({ instructions, messages, tools }: ModelRequest): number {
  // Some templates write a schema more briefly than JSON does.
  const inTools = once(tools, () => Math.floor(fewestTokens(JSON.stringify(tools.map(definitionOf))) / 2));
  return fewestTokens(instructions) + inTools + fewestInMessages(messages);
}

export function wordsOf(message: Message): string {
  const calls = message.role === "assistant" ? message.calls : [];
  return textOf(message.parts) + calls.map((call) => call.tool + JSON.stringify(call.input)).join("");
}

function definitionOf({ name, description, inputSchema }: ToolDefinition): unknown {
  return [name, description, inputSchema];
}

function once(key: Message | readonly ToolDefinition[], count: () => number): number {
  const tokens = counted.get(key) ?? count();
  counted.set(key, tokens);
  return tokens;
}
