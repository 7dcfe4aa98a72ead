import type { ToolCall } from "../../core/index.ts";
import type { CallIdStyle } from "../dialect.ts";

const SAFE_NAME = /^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$/;

const SAFE_KEY = /^[a-zA-Z0-9_.-]{1,64}$/;

const VALID_ID: Record<CallIdStyle, RegExp> = {
  any: /^[!-~]{1,40}$/,
  plain: /^[a-zA-Z0-9_-]{1,64}$/,
  nine: /^[a-zA-Z0-9]{9}$/,
  kimi: /^functions\.[\w-]+:\d+$/,
};

/** A name that every provider accepts. It depends on nothing else, so history stays the same as tools come and go. */
export function wireName(name: string): string {
  return SAFE_NAME.test(name) ? name : standIn(name, "tool");
}

/** A name for one of a tool's arguments that Anthropic accepts. */
export function wireKey(key: string): string {
  return SAFE_KEY.test(key) ? key : standIn(key, "key");
}

function standIn(name: string, otherwise: string): string {
  const readable = name.replace(/[^a-zA-Z0-9_-]+/g, "_").replace(/^[^a-zA-Z]+|_$/g, "");
  return `${readable.slice(0, 54) || otherwise}_${digest(name)}`;
}

/** The provider's own id where it is valid and not yet `taken`, else one made from the call's key. Adds to `taken`. */
export function wireCallId(call: ToolCall, style: CallIdStyle, taken: Set<string>): string {
  let id = call.providerId && VALID_ID[style].test(call.providerId) ? call.providerId : undefined;
  for (let round = 0; id === undefined || taken.has(id); round++) {
    id = style === "kimi" ? `functions.${wireName(call.tool)}:${taken.size + round}` : digest(`${call.key}#${round}`);
  }
  taken.add(id);
  return id;
}

/** Nine letters and digits from 64-bit FNV-1a. Nothing here is secret, and node:crypto is slow to load. */
function digest(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(36).padStart(9, "0").slice(-9);
}
