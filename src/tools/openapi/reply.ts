import { isUtf8 } from "node:buffer";
import { unescape as decoded } from "node:querystring";
import { MIMEType } from "node:util";
import { type Json, mayHaveArrived, ToolError } from "../../core/index.ts";
import { type HttpResponse, readBody } from "../../http/index.ts";
import { createRedactor } from "../../safety/index.ts";
import { causeOf, isTransient } from "../builtin/web/http.ts";
import { toolResult, type WrappedResult } from "../tool.ts";
import { JSON_TYPE, TEXT_TYPE } from "./body.ts";
import type { Proof } from "./credentials.ts";
import type { Operation } from "./operations.ts";
import { shortened } from "./schemas.ts";

const LARGEST_BYTES = 10_000_000;
const LONGEST_ERROR = 2_000;
/** Those that say where a thing or its next page is, whether or not the document lists them. */
const USEFUL_HEADERS = ["location", "link", "x-total-count"];
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;

/** What the model reads of a response: `{ status, headers, body }`, or an error that says what to mend. */
export async function resultOf(operation: Operation, response: HttpResponse, proof: Proof): Promise<WrappedResult> {
  const { status } = response;
  const isRead = operation.method === "GET";
  // Servers repeat credentials, in errors and in links to the next page.
  const { scrub, scrubJson } = createRedactor(false, proof.secrets);
  const { bytes, problem } = await bodyOf(response);
  const type = mediaTypeOf(response);
  const text = textOf(bytes, type);
  if (status >= 300 && status !== 303 && status !== 304) {
    const { location, "retry-after": retryAfter } = response.headers;
    const said = [location && `to ${location}`, retryAfter && `(Retry-After: ${retryAfter})`, text?.trim()];
    const words = shortened(scrub(said.filter(Boolean).join(" ")), LONGEST_ERROR);
    throw new ToolError(`${operation.method} ${operation.path} answered HTTP ${status}${words ? `: ${words}` : "."}`, {
      hint: adviceFor(status, proof),
      retryable: isTransient(status) && !retryAfter,
      // A 302 may lead to the result or to a sign-in page.
      outcomeUnknown: status === 302 || mayHaveArrived({ status }),
    });
  }
  const wanted = new Set(
    [...USEFUL_HEADERS, ...operation.replyHeaders].filter((name) => !/cookie|^content-/.test(name)),
  );
  const shown = Object.entries(response.headers).filter(([name]) => wanted.has(name));
  const head = scrubJson({ status, ...(shown.length > 0 && { headers: Object.fromEntries(shown) }) });
  if (problem && isRead)
    throw new ToolError(problem, { hint: "If it is too large, ask for less: a filter or a page." });
  if (problem) return toolResult(head, { hint: "The request was accepted, so do not repeat it. Its reply was lost." });
  if (bytes.length === 0) return toolResult(head);
  if (text !== undefined) {
    const body = JSON_TYPE.test(type?.essence ?? "") ? jsonOf(text) : text;
    return toolResult({ ...head, body: scrubJson(body) });
  }
  const mediaType = type?.essence ?? "application/octet-stream";
  const name = scrub(fileNameOf(response) ?? operation.name).slice(0, 200);
  return toolResult(head, { attachments: [{ name, mediaType, data: bytes }] });
}

async function bodyOf(response: HttpResponse): Promise<{ bytes: Buffer; problem?: string }> {
  try {
    const { bytes, cut } = await readBody(response, LARGEST_BYTES);
    return cut ? { bytes, problem: `The reply is larger than ${LARGEST_BYTES / 1e6} MB.` } : { bytes };
  } catch (error) {
    return { bytes: Buffer.alloc(0), problem: `The reply broke off: ${causeOf(error)}` };
  } finally {
    response.body.destroy();
  }
}

function mediaTypeOf({ headers }: HttpResponse): MIMEType | undefined {
  try {
    return new MIMEType(String(headers["content-type"]));
  } catch {
    return undefined;
  }
}

/** Undefined for bytes that are not text in the charset that the server names, which then are attached as they are. */
function textOf(bytes: Buffer, type: MIMEType | undefined): string | undefined {
  if (type ? !JSON_TYPE.test(type.essence) && !TEXT_TYPE.test(type.essence) : !isUtf8(bytes)) return undefined;
  try {
    return new TextDecoder(type?.params.get("charset") ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** A whole number that JavaScript would round, as a long id is, is given as text. */
function jsonOf(text: string): Json {
  const isTooLong = (token: string): boolean => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  try {
    const value = JSON.parse(text);
    if (!/\d{16}/.test(text)) return value;
    return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (isTooLong(token) ? `"${token}"` : token)));
  } catch {
    return text;
  }
}

function fileNameOf({ headers }: HttpResponse): string | undefined {
  const disposition = Buffer.from(String(headers["content-disposition"]), "latin1").toString();
  const [, encoded] = /filename\*=utf-8'[^']*'([^;]+)/i.exec(disposition) ?? [];
  const name = encoded ? decoded(encoded) : /filename="?([^";]+)/i.exec(disposition)?.[1];
  return name?.split(/[/\\]/).pop() || undefined;
}

function adviceFor(status: number, { lacking }: Proof): string | undefined {
  if (status === 401 || status === 403) {
    if (lacking) return `No credential is set up for ${lacking}. You cannot supply one: tell the user.`;
    return "The API does not allow this with the credentials that are set up. You cannot change them: tell the user.";
  }
  if (status === 404) return "Check the ids in the path, as by listing or searching first.";
  if (status === 429) return "Too many requests. Make fewer, or tell the user to try later.";
  if (status === 400 || status === 422) return "Mend the arguments that it names, and call it again.";
  return status < 400 ? "A write is not sent on to another address. The API's address may need correcting." : undefined;
}
