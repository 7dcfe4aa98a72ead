export interface ClientOptions {
  /** Where the server is, with any base path. In a browser it may be relative. */
  readonly url: string | URL;
  /** An API key or a JWT. A function is asked before each request. */
  readonly token?: string | (() => string | undefined | Promise<string | undefined>);
  /** For cookies, other headers, or a handler in the same process. */
  readonly fetch?: (url: URL, init: RequestInit) => Promise<Response>;
  /** How long to keep trying a server that cannot be reached. The default is 60. */
  readonly retrySeconds?: number;
}

export type Query = Readonly<Record<string, string | number | boolean | undefined>>;

export interface RequestOptions {
  readonly method?: "POST" | "DELETE";
  readonly query?: Query;
  readonly body?: unknown;
  readonly headers?: Readonly<Record<string, string>>;
  readonly signal?: AbortSignal;
}

export class ClientError extends Error {
  override readonly name = "ClientError";
  /** The server's code, or "offline" when it gave no reply. */
  readonly code: string;
  readonly status?: number;
  readonly retryAfterSeconds?: number;
  /** For wording a refusal in another language: its `problem`, and the names and numbers in its message. */
  readonly facts?: Readonly<Record<string, string | number>>;

  constructor(code: string, message: string, response?: Response, facts?: ClientError["facts"]) {
    super(message);
    this.facts = facts;
    this.code = code;
    this.status = response?.status;
    this.retryAfterSeconds = Number(response?.headers.get("retry-after")) || undefined;
  }
}

const PASSING = ["offline", "unavailable", "draining", "too_early"];
const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 5000;

/** A relative address in which each value stays one segment. */
export function path(parts: TemplateStringsArray, ...values: readonly (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export function offline(error: unknown): ClientError {
  return new ClientError("offline", error instanceof Error ? error.message : String(error));
}

/** One attempt. A reply that is no success is thrown. */
export async function send(client: ClientOptions, address: string, options: RequestOptions = {}): Promise<Response> {
  const { method, query = {}, body, signal } = options;
  const page = (globalThis as { location?: { href: string } }).location?.href;
  const url = new URL(address, new URL(String(client.url).replace(/\/?$/, "/"), page));
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== "") url.searchParams.set(name, String(value));
  }
  const headers = new Headers(options.headers);
  const token = typeof client.token === "function" ? await client.token() : client.token;
  if (token) headers.set("authorization", `Bearer ${token}`);
  if (body !== undefined) headers.set("content-type", "application/json");
  const init = { method, headers, signal, body: JSON.stringify(body) };
  const response = await (client.fetch ?? fetch)(url, init).catch((error: unknown) => {
    signal?.throwIfAborted();
    throw offline(error);
  });
  if (response.ok) return response;
  // A proxy in front of the server answers in its own way.
  const { error } = ((await response.json().catch(() => {})) ?? {}) as { error?: Partial<ClientError> };
  const code = error?.code ?? (response.status >= 500 ? "unavailable" : "refused");
  throw new ClientError(code, error?.message ?? `HTTP ${response.status}`, response, error?.facts);
}

export async function sendForJson<Reply>(
  client: ClientOptions,
  address: string,
  options?: RequestOptions,
): Promise<Reply> {
  const response = await send(client, address, options);
  const text = await response.text().catch((error: unknown) => {
    options?.signal?.throwIfAborted();
    throw offline(error);
  });
  return text ? JSON.parse(text) : (undefined as Reply);
}

/** Waits between attempts, for as long as the client is to keep trying. */
export class Backoff {
  readonly #patienceMs: number;
  readonly #signal?: AbortSignal;
  #since?: number;
  #waitMs = FIRST_WAIT_MS;

  constructor({ retrySeconds = 60 }: ClientOptions, signal?: AbortSignal) {
    this.#patienceMs = retrySeconds * 1000;
    this.#signal = signal;
  }

  reset(): void {
    [this.#since, this.#waitMs] = [undefined, FIRST_WAIT_MS];
  }

  /** Throws the error, unless it may pass and there is time left. */
  async after(error: unknown): Promise<void> {
    this.#signal?.throwIfAborted();
    this.#since ??= Date.now();
    const leftMs = this.#since + this.#patienceMs - Date.now();
    if (!(error instanceof ClientError && PASSING.includes(error.code)) || leftMs <= 0) throw error;
    // Spread out, so that a restarted server's clients do not all come back at once.
    const waitMs = Math.max((error.retryAfterSeconds ?? 0) * 1000, this.#waitMs * (0.5 + Math.random()));
    this.#waitMs = Math.min(this.#waitMs * 2, LONGEST_WAIT_MS);
    await pause(Math.min(waitMs, leftMs), this.#signal);
    this.#signal?.throwIfAborted();
  }
}

/** Only for a request that counts once, however often it arrives. */
export async function sendUntilHeard<Reply>(
  client: ClientOptions,
  address: string,
  options?: RequestOptions,
): Promise<Reply> {
  for (const backoff = new Backoff(client, options?.signal); ; ) {
    try {
      return await sendForJson(client, address, options);
    } catch (error) {
      await backoff.after(error);
    }
  }
}

/** Ends early when the signal aborts. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", end);
  });
}
