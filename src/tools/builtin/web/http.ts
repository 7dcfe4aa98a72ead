import type { z } from "zod";
import { isJsonObject, type Json, type JsonObject, messageOf, ToolError, UsageError } from "../../../core/index.ts";
import { readBody, sendRequest } from "../../../http/index.ts";

export interface Service {
  readonly name: string;
  readonly url: URL;
  readonly headers?: Readonly<Record<string, string>>;
  /** What the headers hold, to be hidden wherever the service repeats it. */
  readonly key?: string;
  /** Sent as JSON, by POST. */
  readonly body?: JsonObject;
  /** What an HTTP status means at this service, where its own message does not say. */
  readonly meanings?: Readonly<Record<number, string>>;
}

const MAX_REPLY_BYTES = 1_000_000;
/** Where services put the words of an error, perhaps one within another. */
const ERROR_KEYS = ["reason", "error", "detail", "message", "msg"];

/** Checked here because the HTTP client's own complaint would quote the key. */
export function checkKey(service: string, key: string): void {
  if (!/^[!-~]+$/.test(key)) throw new UsageError(`The ${service} key holds a space or a character that no key has.`);
}

/** `base` may have a path of its own, as behind a gateway. */
export function endpoint(setting: string, base: string, path: string): URL {
  if (!/^https?:\/\//i.test(base) || !URL.canParse(base)) throw new UsageError(`${setting} must be an http(s) URL.`);
  const url = new URL(base);
  url.pathname = url.pathname.replace(/\/$/, "") + path;
  return url;
}

export function isTransient(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

/** When every address of a host refuses the connection, the error has a code and no message. */
export function causeOf(error: unknown): string {
  return messageOf(error) || ((error as NodeJS.ErrnoException).code ?? "no reason given");
}

/** Asks a service whose address the developer fixed, through the proxy that the environment names. */
export async function getJson<Reply>(
  service: Service,
  query: Readonly<Record<string, string | number>>,
  shape: z.ZodType<Reply>,
  signal: AbortSignal,
): Promise<Reply> {
  const url = new URL(service.url);
  for (const [key, value] of Object.entries(query)) url.searchParams.set(key, String(value));
  const { status, text } = await get(url, service, signal);
  const json = parsed(text, service.key);
  if (status !== 200) {
    const reason = errorIn(json)?.slice(0, 300);
    const message = `${service.name} answered HTTP ${status}${reason ? `: ${reason}` : "."}`;
    throw new ToolError([message, service.meanings?.[status]].filter(Boolean).join(" "), {
      retryable: isTransient(status),
    });
  }
  const reply = shape.safeParse(json);
  if (!reply.success) throw new ToolError(`The reply from ${url.host} is not what ${service.name} documents.`);
  return reply.data;
}

async function get(url: URL, service: Service, signal: AbortSignal): Promise<{ status: number; text: string }> {
  try {
    const body = service.body && JSON.stringify(service.body);
    const headers = { ...service.headers, ...(body && { "content-type": "application/json" }) };
    const response = await sendRequest(url, { signal, headers, body, repeatable: true });
    const { bytes } = await readBody(response, MAX_REPLY_BYTES);
    return { status: response.status, text: bytes.toString() };
  } catch (error) {
    signal.throwIfAborted();
    throw new ToolError(`${service.name} cannot be reached at ${url.host}: ${causeOf(error)}`, {
      hint: "Tell the user; do not make up the data.",
      retryable: true,
    });
  }
}

function parsed(text: string, key: string | undefined): Json | undefined {
  try {
    return JSON.parse(text, (_name, value) => (key && typeof value === "string" ? value.replaceAll(key, "…") : value));
  } catch {
    return undefined;
  }
}

function errorIn(json: Json | undefined): string | undefined {
  if (typeof json === "string") return json;
  return isJsonObject(json) ? ERROR_KEYS.map((key) => errorIn(json[key])).find(Boolean) : undefined;
}
