import { ref, watch } from "vue";
import { learnServerTime } from "../clock.ts";

const TOKEN_KEY = "glassloop.token";

/** The API key or JWT. It lasts as long as the tab, and travels only in a header. */
export const token = ref(sessionStorage.getItem(TOKEN_KEY) ?? "");
watch(token, (value) => (value ? sessionStorage.setItem(TOKEN_KEY, value) : sessionStorage.removeItem(TOKEN_KEY)));

/** Set by any 401, since a token can expire at any time. */
export const signInNeeded = ref(false);

export class ApiError extends Error {
  /** The server's code, or "offline" when it gave no reply. */
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

export function asApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError("error", error instanceof Error ? error.message : `${error}`);
}

export type Query = Readonly<Record<string, string | number | boolean | undefined>>;

interface CallOptions {
  readonly method?: "POST" | "DELETE";
  readonly query?: Query;
  readonly body?: unknown;
  readonly headers?: Readonly<Record<string, string>>;
  readonly signal?: AbortSignal;
}

/** A relative address in which each value stays one segment. */
export function path(parts: TemplateStringsArray, ...values: readonly (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export async function call(address: string, options: CallOptions = {}): Promise<Response> {
  const { method, query = {}, body, signal } = options;
  const url = new URL(address, document.baseURI);
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== "") url.searchParams.set(name, String(value));
  }
  const headers = new Headers(options.headers);
  if (token.value) headers.set("Authorization", `Bearer ${token.value}`);
  if (body !== undefined) headers.set("Content-Type", "application/json");
  const response = await fetch(url, { method, headers, signal, body: JSON.stringify(body) }).catch((error: Error) => {
    throw new ApiError("offline", error.message);
  });
  learnServerTime(response);
  if (response.ok) return response;
  if (response.status === 401) signInNeeded.value = true;
  // A proxy in front of the server answers in its own way.
  const { error } = await response.json().catch(() => ({}));
  throw new ApiError(error?.code ?? "unavailable", error?.message ?? `HTTP ${response.status}`);
}

export async function json<Reply>(address: string, options?: CallOptions): Promise<Reply> {
  return (await call(address, options)).json();
}
