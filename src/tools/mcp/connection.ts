import { existsSync } from "node:fs";
import type * as Sdk from "@modelcontextprotocol/client";
import { LONGEST_TIMER_MS, messageOf, ToolError } from "../../core/index.ts";
import { ownVersion } from "../own-version.ts";
import type { McpServerConfig } from "./config.ts";
import { GroupTransport } from "./stdio.ts";
import { REPLY_LOST, transportFor } from "./transport.ts";

const START_TIMEOUT_MS = 60_000;
const MOST_PAGES = 1_000;
const SHORTEST_SECRET = 8;
const NEVER_SENT = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH|CONNECT_TIMEOUT/;
/** Besides our own, the codes with which a proxy says that the server behind it closed or timed out. */
const IN_DOUBT = [REPLY_LOST, -32_000, -32_001];

interface Link {
  readonly client: Sdk.Client;
  readonly transport: Sdk.Transport;
  /** The calls that await their result. */
  readonly calls: Set<Promise<unknown>>;
}

/** One server. When it dies or forgets its session, the next call starts it or connects again. */
export class Connection {
  readonly name: string;
  readonly config: McpServerConfig;
  readonly #sdk: typeof Sdk;
  readonly #closing = new AbortController();
  #link?: Promise<Link>;

  constructor(sdk: typeof Sdk, name: string, config: McpServerConfig) {
    this.#sdk = sdk;
    this.name = name;
    this.config = config;
  }

  /** Asks the server itself, never a cache, so it doubles as a health check. */
  async listTools(signal?: AbortSignal): Promise<Sdk.Tool[]> {
    const { client, transport } = await this.#open();
    // The SDK would say so on standard output.
    if (!client.getServerCapabilities()?.tools) return [];
    try {
      return (await client.listTools(undefined, { ...this.#starting, ...(signal && { signal }), cacheMode: "bypass" }))
        .tools;
    } catch (error) {
      throw this.#failure(`did not list its tools: ${this.#reason(error, transport)}`);
    }
  }

  async call(tool: Sdk.Tool, input: object, signal: AbortSignal, mayRenew = true): Promise<Sdk.CallToolResult> {
    const opening = this.#open();
    const { client, transport, calls } = await opening;
    const renew = (): Promise<Sdk.CallToolResult> => {
      this.#forget(opening);
      // Closing sooner would leave the other calls in doubt, when each is about to be refused like this one.
      void Promise.allSettled(calls).then(() => client.close());
      return this.call(tool, input, signal, false);
    };
    const hadSession = transport.sessionId !== undefined;
    if (mayRenew && transport instanceof GroupTransport && transport.ending) return renew();
    // The SDK throws on a result that misses its schema, which would make a write that happened look refused.
    const options = { signal, toolDefinition: { ...tool, outputSchema: undefined }, timeout: LONGEST_TIMER_MS };
    const calling = client.callTool({ name: tool.name, arguments: { ...input } }, options);
    calls.add(calling);
    try {
      return await calling.finally(() => calls.delete(calling));
    } catch (error) {
      signal.throwIfAborted();
      const status = error instanceof this.#sdk.SdkHttpError ? error.status : 0;
      // The specification says 404 for a forgotten session. Many servers say 400.
      if (mayRenew && hadSession && (status === 404 || status === 400)) return renew();
      const reason = this.#reason(error, transport);
      const answered = error instanceof this.#sdk.ProtocolError && !IN_DOUBT.includes(error.code);
      if (answered || (status >= 400 && status < 500)) {
        throw this.#failure(`refused the call: ${reason}`, { retryable: status === 429 });
      }
      if (NEVER_SENT.test(causeCode(error))) throw this.#failure(`cannot be reached: ${reason}`);
      throw this.#failure(`gave no result: ${reason}`, { retryable: true, outcomeUnknown: true });
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const link = await this.#link?.catch(() => undefined);
    if (!link) return;
    const { client, transport } = link;
    if (transport instanceof this.#sdk.StreamableHTTPClientTransport) {
      const giveUp = setTimeout(() => void transport.close(), 1_000);
      await transport.terminateSession().catch(() => {});
      clearTimeout(giveUp);
    }
    await client.close();
  }

  get #starting(): Sdk.RequestOptions {
    const timeout = Math.min(this.config.startTimeoutMs ?? START_TIMEOUT_MS, LONGEST_TIMER_MS);
    return { timeout, signal: this.#closing.signal };
  }

  #open(): Promise<Link> {
    if (this.#closing.signal.aborted) return Promise.reject(this.#failure("was closed", { retryable: false }));
    if (this.#link) return this.#link;
    const forget = (): void => this.#forget(opening);
    // Some older stdio servers hang or exit on the newer revision's first request, so they are greeted the old way.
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
      return { client, transport, calls: new Set() };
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
    const secrets = [...Object.values(env ?? {}), ...tokens, ...query].filter((it) => it.length >= SHORTEST_SECRET);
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
