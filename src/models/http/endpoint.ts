import {
  type Json,
  ModelError,
  type ModelErrorCode,
  messageOf,
  type StreamOptions,
  UsageError,
} from "../../core/index.ts";
import type { ResponseHeaders } from "../../http/index.ts";
import type { Provider } from "../providers.ts";
import { type ConnectionSettings, requireAtLeast, type Timeouts } from "../settings.ts";
import { parseJson } from "../wire/json-fields.ts";
import { isSecretName } from "./address.ts";
import { classify, windowNamedIn } from "./classify.ts";
import { type EventReader, exchange, type HttpResponse } from "./exchange.ts";
import { Pacer } from "./pacer.ts";
import { headerIn } from "./rate-limits.ts";
import { Refusal, readProviderError, retryVerdict } from "./refusal.ts";
import { sleep } from "./sleep.ts";
import { type HttpRequest, type Transport, transportFor } from "./transport.ts";

/** Placeholders such as "none" or "ollama" are not treated as secrets, or they would be redacted from ordinary text. */
const SHORTEST_SECRET = 8;
const NOTICEABLE_WAIT_MS = 1_000;
const QUICK_TIMEOUTS: Required<Timeouts> = { firstByteMs: 10_000, stallMs: 10_000, progressMs: 10_000 };
/** Failures that a wrong address causes. They are worth a retry only where the address has worked. */
const NO_SUCH_SERVER = /REFUSED|NOTFOUND|EAI_AGAIN|UNREACH|CONNECT_TIMEOUT|CERT|SSL|TLS|EPROTO|SIGNATURE|HPE_|INVALID/;
const PROXY_REFUSED = /^Proxy .*\(4\d\d\)/;

const pacers = new Map<string, Pacer>();

export interface Access extends ConnectionSettings {
  readonly model: string;
}

/** One provider's address and credentials: sends requests there, and reports failures with the key removed. */
export class Endpoint {
  readonly url: URL;
  readonly secrets: readonly string[];
  /** The headers of the latest response. */
  headers: ResponseHeaders = {};
  readonly #provider: Provider;
  readonly #access: Access;
  readonly #requestHeaders: Record<string, string>;
  readonly #timeouts: Required<Timeouts>;
  readonly #pacer: Pacer;
  readonly #transport: Transport;
  #hasAnswered = false;

  constructor(provider: Provider, url: URL, access: Access, apiHeaders: Record<string, string> = {}) {
    this.url = url;
    this.#provider = provider;
    this.#access = access;
    this.#transport = transportFor(access.fetch);
    const key = access.apiKey?.trim();
    this.#requestHeaders = requestHeaders({ ...apiHeaders, ...keyHeader(provider, key), ...access.headers });
    const credentials = [...Object.entries(this.#requestHeaders), ...url.searchParams]
      .filter(([name]) => isSecretName(name))
      .map(([, value]) => value.replace(/^(Bearer|Basic) /, ""));
    this.secrets = [...new Set([key ?? "", ...credentials])].filter((value) => value.length >= SHORTEST_SECRET);

    requireAtLeast(1, access.timeouts ?? {}, "timeouts.");
    const { firstByteMs = 300_000, stallMs = 120_000, progressMs = 5 * stallMs } = access.timeouts ?? {};
    this.#timeouts = { firstByteMs, stallMs, progressMs };
    // Providers count limits by account and model. A custom fetch may lead anywhere, so it shares with nobody.
    const account = `${url.href} ${access.model} ${key}`;
    this.#pacer = (!access.fetch && pacers.get(account)) || new Pacer();
    if (!access.fetch) pacers.set(account, this.#pacer);
  }

  /** Posts when the rate limit allows. Events go to the reader; a reply that is one JSON document is returned. */
  async post(body: Buffer, tokens: number, options: StreamOptions, reader?: EventReader): Promise<Json | undefined> {
    const wait = this.#pacer.reserve(tokens, Date.now());
    if (wait >= NOTICEABLE_WAIT_MS) {
      const message = `Waiting ${Math.round(wait / 1000)} s to stay within the rate limit of ${this.url.host}.`;
      options.onDelta({ type: "warning", code: "rate_limit_near", message });
    }
    if (wait > 0) await sleep(wait, options.signal);
    const request = { url: this.url, headers: this.#requestHeaders, body };
    return this.#documentOf(await this.#send(request, options.signal, this.#timeouts, reader), this.url, reader);
  }

  /** A quick request beside the main one, such as for the list of models. */
  async quickRequest(url: URL, signal: AbortSignal, body?: Buffer): Promise<Json | undefined> {
    return this.#documentOf(
      await this.#send({ url, headers: this.#requestHeaders, body }, signal, QUICK_TIMEOUTS),
      url,
    );
  }

  /** Proves the address and the key at no cost: a model's API refuses a request without messages as invalid. */
  async probe(signal: AbortSignal): Promise<void> {
    const body = Buffer.from(JSON.stringify({ model: this.#access.model, messages: [] }));
    await this.quickRequest(this.url, signal, body).catch((refusal: unknown) => {
      if (!(refusal instanceof ModelError) || refusal.code !== "bad_request") throw refusal;
    });
  }

  /** Makes an error of a body that holds one, whether it came with a bad status or inside a stream. */
  refusal(body: string, status = 200, headers: ResponseHeaders = {}, url = this.url): Refusal {
    const providerError = readProviderError(status, headers, this.redact(body));
    const code = classify(providerError, this.#provider);
    const { retryAfterMs, text } = providerError;
    if (code === "rate_limit" && retryAfterMs) this.#pacer.hold(retryAfterMs, Date.now());
    const location = headerIn(headers, "location").split("?")[0];
    const said = (location ? `moved to ${this.redact(location)}` : providerError.message) || "no reason given";
    const what = status >= 300 ? `answered ${status}` : "reported an error";
    const where = code === "not_found" ? url.origin + url.pathname : url.host;
    const advice = this.#advice(code, retryAfterMs);
    return new Refusal(code, `${where} ${what}: ${said}${advice && ` (${advice})`}`, providerError, {
      status: providerError.status || undefined,
      retryAfterMs,
      retryable: code === "billing" || code === "auth" ? false : retryVerdict(headers),
      contextWindow: code === "context_overflow" ? windowNamedIn(text) : undefined,
    });
  }

  /** For a success whose body is not what this API sends. */
  strangeReply(): ModelError {
    const where = this.url.origin + this.url.pathname;
    const message = `${where} did not answer like a model's API (check the base URL; it often ends in /v1).`;
    return new ModelError("not_found", message);
  }

  redact(text: string): string {
    return this.secrets.reduce((rest, secret) => rest.replaceAll(secret, "[key]"), text);
  }

  #send(
    request: HttpRequest,
    signal: AbortSignal,
    timeouts: Required<Timeouts>,
    reader?: EventReader,
  ): Promise<HttpResponse> {
    return exchange(this.#transport, request, {
      signal,
      timeouts,
      reader,
      onHeaders: this.#note,
      explain: this.#explain,
    });
  }

  readonly #note = (headers: ResponseHeaders): void => {
    this.#hasAnswered = true;
    this.headers = headers;
    this.#pacer.observe(headers, Date.now());
  };

  readonly #explain = (error: unknown): ModelError => {
    const cause = (error instanceof Error && error.cause) || error;
    const code = String((cause as { code?: unknown } | undefined)?.code ?? "");
    const detail = this.redact(messageOf(cause).split("\n")[0] || code).slice(0, 200);
    if (PROXY_REFUSED.test(detail)) {
      const message = `The proxy refused the request to ${this.url.host}: ${detail} (check the proxy's address and password, or set NO_PROXY).`;
      return new ModelError("unavailable", message, { retryable: false });
    }
    if (!NO_SUCH_SERVER.test(code)) {
      return new ModelError("unavailable", `The connection to ${this.url.host} broke: ${detail}.`);
    }
    const message = `Cannot reach ${this.url.origin}: ${detail} (check the base URL, the proxy, and that the server is running).`;
    return new ModelError("unavailable", message, { retryable: this.#hasAnswered || code === "EAI_AGAIN" });
  };

  #documentOf({ status, headers, document }: HttpResponse, url: URL, reader?: EventReader): Json | undefined {
    if (status >= 300) throw this.refusal(document ?? "", status, headers, url);
    if (document === undefined) return undefined;
    const json = reader ? reader.parse(document) : parseJson(document);
    if (json !== undefined) return json;
    throw /^([{[]|$)/.test(document) ? cutShort() : this.strangeReply();
  }

  #advice(code: ModelErrorCode, retryAfterMs: number | undefined): string {
    const variable = this.#provider.keyVariable;
    if (code === "auth" && this.#access.apiKey) return `check ${variable ?? "the key"} and that it is for this address`;
    if (code === "auth")
      return "no key was sent: set apiKey, or set GLASSLOOP_API_KEY and give the address as --base-url";
    const { model } = this.#access;
    if (code === "not_found") return `check the base URL${model && ` and the model's name, "${model}"`}`;
    if (code === "billing") return "the account's credit or daily allowance is spent";
    return code === "rate_limit" && retryAfterMs ? `it asks for a wait of ${Math.ceil(retryAfterMs / 1000)} s` : "";
  }
}

export function cutShort(): ModelError {
  return new ModelError("unavailable", "The reply broke off before its end.");
}

function keyHeader(provider: Provider, key: string | undefined): Record<string, string> {
  if (!key) return {};
  return provider.keyHeader ? { [provider.keyHeader]: key } : { authorization: `Bearer ${key}` };
}

function requestHeaders(given: Record<string, string>): Record<string, string> {
  const headers: Record<string, string> = { "content-type": "application/json", "user-agent": "glassloop" };
  for (const [name, value] of Object.entries(given)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[^\t -~]/.test(value)) {
      const header = JSON.stringify(name);
      throw new UsageError(`The ${header} header may hold only plain ASCII on one line: check the key and headers.`);
    }
    headers[name.toLowerCase()] = value;
  }
  return headers;
}
