import { createHash } from "node:crypto";
import { appendFileSync, closeSync, createReadStream, existsSync, openSync } from "node:fs";
import { rename, rm, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { EnvHttpProxyAgent, fetch, type Response } from "undici";
import { ModelError, messageOf, UsageError } from "../../core/index.ts";
import type { HubFile, HubSource } from "./catalog.ts";

const ADVICE = "Check the network or proxy, or set HF_ENDPOINT to a mirror of Hugging Face.";
const REFUSALS = [401, 403, 404, 451];
/** Attempts in a row that may end without a new byte. */
const FRUITLESS_ATTEMPTS = 2;

/** The hub answered, and will not give this model. */
export class HubRefusal extends ModelError {}

export interface HubOptions {
  readonly signal?: AbortSignal;
  /** How long the hub may stay silent. */
  readonly patienceMs?: number;
}

const PATIENCE_MS = 10_000;

export function hubAddress(): string {
  const address = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  const url = URL.parse(address);
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return address;
  throw new UsageError("HF_ENDPOINT must be an http:// or https:// address, with no user name or password.");
}

/** Resolves when the hub will give the model, without fetching it. */
export async function checkHub(source: HubSource, options: HubOptions): Promise<void> {
  await ask(source, source.files[0], { method: "HEAD" }, options, async () => {});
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
  for (let fruitless = 0, furthest = await sizeOf(partial); ; ) {
    try {
      await fetchRest(source, file, partial, options);
      break;
    } catch (error) {
      const size = await sizeOf(partial);
      fruitless = size > furthest ? 0 : fruitless + 1;
      furthest = Math.max(furthest, size);
      if (!(error instanceof ModelError && error.retryable) || fruitless >= FRUITLESS_ATTEMPTS) throw error;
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
  await ask(source, file, { headers }, options, async (response, heard) => {
    if (response.status === 416) return; // Nothing is left to send.
    // A mirror that ignores the range sends the whole file.
    let done = response.status === 206 ? have : 0;
    // Synchronous, because a body that is cut drops whatever has not been read from it yet.
    const output = openSync(partial, done > 0 ? "a" : "w");
    try {
      for await (const chunk of response.body ?? []) {
        heard();
        appendFileSync(output, chunk);
        done += chunk.length;
        options.onBytes(done);
      }
    } finally {
      closeSync(output);
    }
  });
}

/** One request. `read` calls `heard` for each sign of life, which puts off the time-out. */
async function ask(
  source: HubSource,
  file: HubFile,
  init: { method?: string; headers?: Record<string, string> },
  { signal, patienceMs = PATIENCE_MS }: HubOptions,
  read: (response: Response, heard: () => void) => Promise<void>,
): Promise<void> {
  const hub = hubAddress();
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(new Error(`silent for ${patienceMs / 1000} s`)), patienceMs);
  const dispatcher = new EnvHttpProxyAgent();
  try {
    const response = await fetch(`${hub}/${source.repository}/resolve/${source.revision}/${file.name}`, {
      ...init,
      dispatcher,
      signal: signal ? AbortSignal.any([signal, silence.signal]) : silence.signal,
    });
    const { status } = response;
    if (REFUSALS.includes(status)) {
      throw new HubRefusal("not_found", `${hub} refused ${source.repository} (HTTP ${status}). ${ADVICE}`, { status });
    }
    if (!response.ok && status !== 416) throw new Error(`HTTP ${status}`);
    await read(response, () => timer.refresh());
  } catch (error) {
    signal?.throwIfAborted();
    // A failed system call that fetch has not wrapped is the disk's, not the hub's.
    if (error instanceof HubRefusal || (error instanceof Error && "syscall" in error)) throw error;
    const why = messageOf((error instanceof Error && error.cause) || error) || messageOf(error);
    throw new ModelError("unavailable", `Could not fetch ${source.repository} from ${hub} (${why}). ${ADVICE}`, {
      cause: error,
    });
  } finally {
    clearTimeout(timer);
    await dispatcher.destroy();
  }
}

async function sizeOf(path: string): Promise<number> {
  return existsSync(path) ? (await stat(path)).size : 0;
}
