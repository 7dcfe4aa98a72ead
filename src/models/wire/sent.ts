import { crc32 } from "node:zlib";
import type { Json, JsonObject, WireRecord } from "../../core/index.ts";
import { isSecretName } from "../http/address.ts";
import { serialise } from "./serialise.ts";

/** Every API's body opens with its `fields`, and the tools and messages follow. */
interface Body {
  readonly body: Buffer;
  readonly fields: Readonly<Record<string, unknown>>;
}

/** Two APIs have the instructions among their fields. The journal holds those already. */
const INSTRUCTIONS = ["system", "instructions"];

function contentOf({ body }: Body, head: string): Buffer {
  return body.subarray(Buffer.byteLength(head) - 1);
}

/** Gives what the journal keeps of each of one model's requests. The fields seldom change, so the last ones' work is kept. */
export function wireRecorder(settings: JsonObject): (sent: Body & { readonly learnt?: JsonObject }) => WireRecord {
  let last: { readonly head: string; readonly fields: JsonObject; readonly checksum: number } | undefined;
  return (sent) => {
    const head = serialise(sent.fields);
    if (last?.head !== head) {
      const checksum = crc32(serialise(INSTRUCTIONS.map((name) => sent.fields[name])));
      last = { head, fields: fieldsToKeep(sent), checksum };
    }
    const form = { fields: last.fields, settings, learnt: sent.learnt };
    return { form, checksum: crc32(contentOf(sent, head), last.checksum) };
  };
}

/** The fields as a journal may hold them. `extraBody` can have a gateway's key, and `max_tokens` is no text. */
function fieldsToKeep({ fields }: Body): JsonObject {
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
  const content = contentOf(sent, serialise(sent.fields));
  return JSON.parse(serialise({ ...(kept ?? sent.fields), ...instructions }).slice(0, -1) + content);
}
