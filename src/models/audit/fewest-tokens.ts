import { type Message, type ModelRequest, type ToolDefinition, textOf } from "../../core/index.ts";

const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]`;
const MARK = String.raw`[^\s\p{L}\p{N}]`;
/** Tokenizers split text into about these pieces first, and merge only within one. */
const PIECE = String.raw`${MARK}?(?:${UNSPACED}{1,2}|(?:(?!${UNSPACED})[\p{L}\p{M}]){1,16})|\p{N}{1,3}|${MARK}+`;
/** Gateways that have no tokenizer report a quarter of the bytes. */
const BYTES_PER_TOKEN = 4;
const FRAME_TOKENS = 3;

/** Made on first use, since its classes take milliseconds to build. */
let piece: RegExp | undefined;
const counted = new WeakMap<Message | readonly ToolDefinition[], number>();

/** About the lowest count that a server could truly give for a text. */
export function fewestTokens(text: string): number {
  let pieces = 0;
  piece ??= new RegExp(PIECE, "gu");
  while (piece.test(text)) pieces++;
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
