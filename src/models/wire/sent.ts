import { crc32 } from "node:zlib";
import type { Json, JsonObject } from "../../core/index.ts";
import { isSecretName } from "../http/address.ts";
import { serialise } from "./serialise.ts";

/** Every API's body opens with its `fields`, and the tools and messages follow. */
interface Body {
  readonly body: Buffer;
  readonly fields: Readonly<Record<string, unknown>>;
}

/** Two APIs have the instructions among their fields. The journal holds those already. */
const INSTRUCTIONS = ["system", "instructions"];

function contentOf({ body, fields }: Body): Buffer {
  return body.subarray(Buffer.byteLength(serialise(fields)) - 1);
}

export function checksumOf(sent: Body): number {
  return crc32(contentOf(sent), crc32(serialise(INSTRUCTIONS.map((name) => sent.fields[name]))));
}

/** The fields as a journal may hold them. `extraBody` can have a gateway's key, and `max_tokens` is no text. */
export function fieldsToKeep({ fields }: Body): JsonObject {
  const kept = Object.entries(fields).map(([name, value]) => [
    name,
    value && INSTRUCTIONS.includes(name) ? null : value,
  ]);
  const hide = (name: string, value: Json): Json =>
    typeof value === "string" && (isSecretName(name) || /passw/i.test(name)) ? "[REDACTED]" : value;
  return JSON.parse(JSON.stringify(Object.fromEntries(kept), hide));
}

/** The body, with fields that were kept from an earlier request in place of its own. */
export function bodyWith(sent: Body, kept: JsonObject | undefined): Json {
  const instructions = Object.fromEntries(INSTRUCTIONS.map((name) => [name, sent.fields[name]]));
  return JSON.parse(serialise({ ...(kept ?? sent.fields), ...instructions }).slice(0, -1) + contentOf(sent));
}
