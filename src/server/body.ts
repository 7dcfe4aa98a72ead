import type { IncomingMessage } from "node:http";
import { messageOf } from "../core/index.ts";
import { readAtMost } from "../http/index.ts";
import { HttpError } from "./errors.ts";

/** Far deeper JSON parses, and then overflows the stack of whatever copies it. */
const DEEPEST = 100;
const MOST_VALUES = 100_000;
const [QUOTE, BACKSLASH, COMMA, LIST, END_LIST, OBJECT, END_OBJECT] = Buffer.from('"\\,[]{}');

/**
 * No body reads as an empty object. One that is too large is refused without being read to its end. `incoming` is
 * Node's request, whose parser holds it to its `Content-Length`.
 */
export async function readJson(request: Request, maxBytes: number, incoming?: IncomingMessage): Promise<unknown> {
  const wasRead = incoming?.readableEnded;
  const bytes = await readUpTo(request, maxBytes, incoming !== undefined).catch((cause) => {
    if (wasRead)
      throw new HttpError("internal", "The app has read the body already. Mount `listener` before any body parser.", {
        cause,
      });
    throw new HttpError("hung_up", "The body was cut off.");
  });
  // A body that the app has unzipped and kept as `rawBody` is longer than its header says.
  if (!bytes || bytes.length > maxBytes) throw new HttpError("too_large", `A body may have up to ${maxBytes} bytes.`);
  if (bytes.length === 0) return {};
  // A page of another site can send other types without asking first.
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new HttpError("unsupported_type", "Send the body with `Content-Type: application/json`.");
  }
  return parseJson(bytes);
}

export function parseJson(bytes: Uint8Array): unknown {
  checkShape(bytes);
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    throw new HttpError("invalid", `The body is not JSON in UTF-8: ${messageOf(error)}`);
  }
}

/** On the bytes, because parsing and validating two million values would hold up every other request. */
function checkShape(bytes: Uint8Array): void {
  let [depth, values, inString] = [0, 1, false];
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) inString = !inString;
    else if (inString) at += byte === BACKSLASH ? 1 : 0;
    else if (byte === END_LIST || byte === END_OBJECT) depth--;
    else if (byte === COMMA || byte === LIST || byte === OBJECT) {
      if (byte !== COMMA && ++depth > DEEPEST)
        throw new HttpError("invalid", `JSON may nest up to ${DEEPEST} levels deep.`);
      if (++values > MOST_VALUES) throw new HttpError("invalid", `JSON may hold up to ${MOST_VALUES} values.`);
    }
  }
}

async function readUpTo(request: Request, maxBytes: number, fromSocket: boolean): Promise<Uint8Array | undefined> {
  const length = Number(request.headers.get("content-length"));
  if (length > maxBytes) return undefined;
  // This way makes no web stream, which would stay in memory for as long as the reply.
  if (fromSocket && length > 0) return new Uint8Array(await request.arrayBuffer());
  // Cancelling would close the connection before the refusal is sent.
  const { bytes, cut } = await readAtMost(request.body?.values({ preventCancel: true }) ?? [], maxBytes);
  return cut ? undefined : bytes;
}
