import { createHash } from "node:crypto";
import { appendFileSync, closeSync, createReadStream, existsSync, openSync } from "node:fs";
import { rename, rm, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { ModelError, messageOf, UsageError } from "../../core/index.ts";
import { type HttpResponse, redirectTarget, sendRequest } from "../../http/index.ts";
import type { HubFile, HubSource } from "./catalog.ts";

const ADVICE = "Check the network or proxy, or set HF_ENDPOINT to a mirror of Hugging Face.";
const REFUSALS = [401, 403, 404, 451];
/** Attempts in a row that may end without a new byte. */
const MAX_STALLED_ATTEMPTS = 2;

/** The hub answered, and will not give this model. */
export class HubRefusal extends ModelError {}

export interface HubOptions {
  readonly signal?: AbortSignal;
  /** How long the hub may stay silent. */
  readonly patienceMs?: number;
}

const PATIENCE_MS = 10_000;
const MAX_REDIRECTS = 20;

export function hubAddress(): string {
  const address = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  const url = URL.parse(address);
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return address;
  throw new UsageError("HF_ENDPOINT must be an http:// or https:// address, with no user name or password.");
}

/** Resolves when the hub will give the model, without fetching it. */
export async function checkHub(source: HubSource, options: HubOptions): Promise<void> {
  await requestFile(source, source.files[0], { method: "HEAD" }, options, async () => {});
}

/** Fetches a file to `target`, carrying on from an earlier attempt. `target` appears only when its checksum is right. */
export async function download(
  source: HubSource,
  file: HubFile,
  target: string,
  options: HubOptions & { onBytes(done: number): void },
): Promise<void> {
  if (existsSync(target)) return;
  const partial = `${target}.part`;
  for (let stalled = 0, furthest = await sizeOf(partial); ; ) {
    try {
      await fetchRest(source, file, partial, options);
      break;
    } catch (error) {
      const size = await sizeOf(partial);
      stalled = size > furthest ? 0 : stalled + 1;
      furthest = Math.max(furthest, size);
      if (!(error instanceof ModelError && error.retryable) || stalled >= MAX_STALLED_ATTEMPTS) throw error;
    }
  }
  const hash = createHash("sha256");
  await pipeline(createReadStream(partial), hash, { signal: options.signal });
  if (hash.digest("hex") === file.sha256) return rename(partial, target);
  await rm(partial);
  const message = `${file.name} from ${hubAddress()} has the wrong checksum and was discarded. Try again, or set HF_ENDPOINT to another mirror.`;
  throw new ModelError("unavailable", message, { retryable: false });
}

async function fetchRest(
  source: HubSource,
  file: HubFile,
  partial: string,
  options: HubOptions & { onBytes(done: number): void },
): Promise<void> {
  const have = await sizeOf(partial);
  const headers = { "accept-encoding": "identity", ...(have > 0 && { range: `bytes=${have}-` }) };
  await requestFile(source, file, { headers }, options, async (response, resetTimeout) => {
    if (response.status === 416) return; // Nothing is left to send.
    // A mirror that ignores the range sends the whole file.
    let done = response.status === 206 ? have : 0;
    // Synchronous, because a body that is cut drops whatever has not been read from it yet.
    const output = openSync(partial, done > 0 ? "a" : "w");
    try {
      for await (const chunk of response.body) {
        resetTimeout();
        appendFileSync(output, chunk);
        done += chunk.length;
        options.onBytes(done);
      }
    } finally {
      closeSync(output);
    }
  });
}

/** `read` calls `resetTimeout` whenever data arrives. */
async function requestFile(
  source: HubSource,
  file: HubFile,
  init: { method?: string; headers?: Record<string, string> },
  { signal, patienceMs = PATIENCE_MS }: HubOptions,
  read: (response: HttpResponse, resetTimeout: () => void) => Promise<void>,
): Promise<void> {
  const hub = hubAddress();
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(new Error(`silent for ${patienceMs / 1000} s`)), patienceMs);
  let response: HttpResponse | undefined;
  try {
    const options = { ...init, signal: signal ? AbortSignal.any([signal, silence.signal]) : silence.signal };
    let url: URL | undefined = new URL(`${hub}/${source.repository}/resolve/${source.revision}/${file.name}`);
    let redirects = 0;
    do {
      response?.body.destroy();
      response = await sendRequest(url, options);
      url = redirectTarget(response, url);
    } while (url && redirects++ < MAX_REDIRECTS);
    const { status } = response;
    if (REFUSALS.includes(status)) {
      throw new HubRefusal("not_found", `${hub} refused ${source.repository} (HTTP ${status}). ${ADVICE}`, { status });
    }
    if (status >= 300 && status !== 416) throw new Error(`HTTP ${status}`);
    await read(response, () => timer.refresh());
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof HubRefusal || isDiskError(error)) throw error;
    const why = messageOf(silence.signal.reason ?? error) || (error as NodeJS.ErrnoException).code;
    throw new ModelError("unavailable", `Could not fetch ${source.repository} from ${hub} (${why}). ${ADVICE}`, {
      cause: error,
    });
  } finally {
    clearTimeout(timer);
    response?.body.destroy();
  }
}

/** Writing to a socket can fail too, but with codes of its own. */
function isDiskError(error: unknown): boolean {
  const { syscall = "", code = "" } = error as NodeJS.ErrnoException;
  return ["open", "write", "close"].includes(syscall) && !/^(EPIPE|ECONNRESET|EPROTO)$/.test(code);
}

async function sizeOf(path: string): Promise<number> {
  return existsSync(path) ? (await stat(path)).size : 0;
}
