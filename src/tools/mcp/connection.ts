import { existsSync } from "node:fs";
import type * as Sdk from "@modelcontextprotocol/client";
import { LONGEST_TIMER_MS, messageOf, ToolError } from "../../core/index.ts";
import { ownVersion } from "../own-version.embed.ts";
import { CALL_TIMEOUT_MS, type McpServerConfig } from "./config.ts";
import { GroupTransport } from "./stdio.ts";
import { REPLY_LOST, transportFor } from "./transport.ts";

const START_TIMEOUT_MS = 60_000;
const LONGEST_PROBE_MS = 2_000;
/** A server may answer a probe while whatever runs its tools is stuck. */
const TIMEOUTS_BEFORE_RESTART = 2;
const MOST_PAGES = 1_000;
const SHORTEST_SECRET = 8;
const NEVER_SENT = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH|CONNECT_TIMEOUT/;
/** Besides our own, the codes with which a proxy says that the server behind it closed or timed out. */
const IN_DOUBT = [REPLY_LOST, -32_000, -32_001];

interface Link {
  readonly client: Sdk.Client;
  readonly transport: Sdk.Transport;
  /** The requests that await their reply. */
  readonly requests: Set<Promise<unknown>>;
  /** Calls that timed out since the last that was answered. */
  timeouts: number;
  /** A request went unanswered, so the server must show that it is alive before it gets another. */
  suspect?: boolean;
  probe?: Promise<boolean>;
}

/** One server. When it dies, hangs or forgets its session, the next request starts it or connects again. */
export class Connection {
  readonly name: string;
  readonly config: McpServerConfig;
  readonly #sdk: typeof Sdk;
  readonly #closing = new AbortController();
  /** Links that were replaced, and close once their requests are over. */
  readonly #retired = new Set<Link>();
  #link?: Promise<Link>;

  constructor(sdk: typeof Sdk, name: string, config: McpServerConfig) {
    this.#sdk = sdk;
    this.name = name;
    this.config = config;
  }

  /** Asks the server itself, never a cache, so it doubles as a health check. */
  listTools(signal?: AbortSignal): Promise<Sdk.Tool[]> {
    const options = { ...this.#starting, ...(signal && { signal }), cacheMode: "bypass" as const };
    return this.#request(
      // Asked for the tools of a server that has none, the SDK would complain on standard output.
      async ({ client }) =>
        client.getServerCapabilities()?.tools ? (await client.listTools(undefined, options)).tools : [],
      (error, { transport }) => this.#failure(`did not list its tools: ${this.#reason(error, transport)}`),
    );
  }

  call(tool: Sdk.Tool, input: object, signal: AbortSignal): Promise<Sdk.CallToolResult> {
    // The SDK throws on a result that misses its schema, which would make a write that happened look refused.
    const options = { signal, toolDefinition: { ...tool, outputSchema: undefined }, timeout: LONGEST_TIMER_MS };
    return this.#request(
      async (link) => {
        const result = await link.client.callTool({ name: tool.name, arguments: { ...input } }, options);
        link.timeouts = 0;
        return result;
      },
      (error, link) => {
        if (signal.reason?.name === "TimeoutError") link.timeouts++;
        return signal.aborted ? signal.reason : this.#callFailure(error, link.transport);
      },
    );
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const link = await this.#link?.catch(() => undefined);
    if (link?.transport instanceof this.#sdk.StreamableHTTPClientTransport) {
      const giveUp = setTimeout(() => void link.transport.close(), 1_000);
      await link.transport.terminateSession().catch(() => {});
      clearTimeout(giveUp);
    }
    await Promise.all([link, ...this.#retired].map((each) => each?.client.close()));
  }

  /** Sends again, on a new link, only what the server is known not to have acted on. */
  async #request<Reply>(
    send: (link: Link) => Promise<Reply>,
    failureOf: (error: unknown, link: Link) => unknown,
    mayRenew = true,
  ): Promise<Reply> {
    const opening = this.#open();
    const link = await opening;
    const renew = (): Promise<Reply> => {
      this.#forget(opening);
      this.#retire(link);
      return this.#request(send, failureOf, false);
    };
    if (mayRenew && !(await this.#isAlive(link))) return renew();
    const hadSession = link.transport.sessionId !== undefined;
    const sending = send(link);
    link.requests.add(sending);
    try {
      return await sending.finally(() => link.requests.delete(sending));
    } catch (error) {
      const status = this.#statusOf(error);
      // The specification says 404 for a forgotten session. Many servers say 400.
      if (mayRenew && hadSession && (status === 404 || status === 400)) return renew();
      if (!status && !(error instanceof this.#sdk.ProtocolError)) link.suspect = true;
      throw failureOf(error, link);
    }
  }

  async #isAlive(link: Link): Promise<boolean> {
    if (link.transport instanceof GroupTransport && link.transport.ending) return false;
    if (link.timeouts >= TIMEOUTS_BEFORE_RESTART) return false;
    if (!link.suspect) return true;
    link.probe ??= this.#answers(link).finally(() => {
      link.probe = undefined;
    });
    link.suspect = !(await link.probe);
    return !link.suspect;
  }

  /** The probe takes its time from the call that waits for it, so it must leave enough for a restart. */
  #answers({ client }: Link): Promise<boolean> {
    const timeout = Math.min(LONGEST_PROBE_MS, (this.config.timeoutMs ?? CALL_TIMEOUT_MS) / 4);
    return client.request({ method: "tools/list" }, { timeout }).then(
      () => true,
      (error) => error instanceof this.#sdk.ProtocolError,
    );
  }

  /** Closes the link once its other calls have ended, since closing now would leave their outcomes unknown. */
  #retire(link: Link): void {
    if (this.#retired.has(link)) return;
    this.#retired.add(link);
    void Promise.allSettled(link.requests)
      .then(() => link.client.close())
      .finally(() => this.#retired.delete(link));
  }

  #statusOf(error: unknown): number {
    return error instanceof this.#sdk.SdkHttpError ? error.status : 0;
  }

  #callFailure(error: unknown, transport: Sdk.Transport): ToolError {
    const status = this.#statusOf(error);
    const reason = this.#reason(error, transport);
    const answered = error instanceof this.#sdk.ProtocolError && !IN_DOUBT.includes(error.code);
    if (answered || (status >= 400 && status < 500)) {
      return this.#failure(`refused the call: ${reason}`, { retryable: status === 429 });
    }
    if (NEVER_SENT.test(causeCode(error))) return this.#failure(`cannot be reached: ${reason}`);
    return this.#failure(`gave no result: ${reason}`, { retryable: true, outcomeUnknown: true });
  }

  get #starting(): Sdk.RequestOptions {
    const timeout = Math.min(this.config.startTimeoutMs ?? START_TIMEOUT_MS, LONGEST_TIMER_MS);
    return { timeout, signal: this.#closing.signal };
  }

  #open(): Promise<Link> {
    if (this.#closing.signal.aborted) return Promise.reject(this.#failure("was closed", { retryable: false }));
    if (this.#link) return this.#link;
    const forget = (): void => this.#forget(opening);
    // Some older stdio servers hang or exit on the newer revision's first request, so they get the older handshake.
    const opening = this.#connect(this.config.url && this.config.type !== "sse" ? "auto" : "legacy");
    opening.then(({ client }) => {
      client.onclose = forget;
      // On the older transport, the session and every awaited reply end with the one stream.
      client.onerror = (error) => void (error instanceof this.#sdk.SseError && client.close());
    }, forget);
    this.#link = opening;
    return opening;
  }

  #forget(link: Promise<Link>): void {
    if (this.#link === link) this.#link = undefined;
  }

  async #connect(mode: "legacy" | "auto"): Promise<Link> {
    const options = { versionNegotiation: { mode }, listMaxPages: MOST_PAGES };
    const client = new this.#sdk.Client({ name: "glassloop", version: ownVersion() }, options);
    const transport = await transportFor(this.#sdk, this.config);
    try {
      await client.connect(transport, this.#starting);
      return { client, transport, requests: new Set(), timeouts: 0 };
    } catch (error) {
      const reason = this.#reason(error, transport);
      await transport.close();
      if (mode === "legacy" && error instanceof this.#sdk.ProtocolError) return this.#connect("auto");
      const said = transport instanceof GroupTransport ? transport.lastWords.trim() : "";
      const what = this.config.url ? "cannot be reached" : "did not start";
      throw this.#failure(`${what}: ${reason}${said && `. It said:\n${said}`}`);
    }
  }

  #reason(error: unknown, transport: Sdk.Transport): string {
    const { command, cwd } = this.config;
    const { code } = error as { code?: unknown };
    if (code === "ENOENT" && cwd && !existsSync(cwd)) return `there is no folder ${cwd}`;
    if (code === "ENOENT")
      return `"${command}" was not found${command?.includes(" ") ? ' (arguments go in "args")' : ""}`;
    if (code === this.#sdk.SdkErrorCode.RequestTimeout) return "it did not answer in time (see startTimeoutMs)";
    if (error instanceof this.#sdk.ProtocolError) return error.message;
    if (transport instanceof GroupTransport && transport.ending) return `it ${transport.ending}`;
    const detail = error instanceof this.#sdk.SdkHttpError ? `HTTP ${error.status}` : causeCode(error);
    return `${messageOf(error).slice(0, 500)}${detail && ` (${detail})`}`;
  }

  /** Servers repeat their settings when they complain, and the message goes to the model and the journal. */
  #failure(what: string, details: ConstructorParameters<typeof ToolError>[1] = { retryable: true }): ToolError {
    const { env, headers, url } = this.config;
    const query = url ? [...new URL(url).searchParams.values(), new URL(url).password] : [];
    const tokens = Object.values(headers ?? {}).flatMap((value) => value.split(" "));
    const settings = [...Object.values(env ?? {}).map(String), ...tokens, ...query];
    const secrets = settings.filter((it) => it.length >= SHORTEST_SECRET);
    const told = secrets.reduce((text, secret) => text.replaceAll(secret, "[hidden]"), what);
    return new ToolError(`The MCP server "${this.name}" ${told}${/[.\n]/.test(told.at(-1) ?? "") ? "" : "."}`, details);
  }
}

/** The system's code for a network failure, which `fetch` buries in its causes. */
function causeCode(error: unknown): string {
  const { cause, data } = (error ?? {}) as { cause?: { code?: unknown }; data?: { cause?: { code?: unknown } } };
  const inner = cause ?? data?.cause;
  return inner ? causeCode(inner) || String(inner.code ?? "") : "";
}
