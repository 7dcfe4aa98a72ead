import { createHash } from "node:crypto";
import type * as Sdk from "@modelcontextprotocol/client";
import { isJsonObject, type Json, type JsonObject, LONGEST_TIMER_MS, sameJson, ToolError } from "../../core/index.ts";
import { createRedactor } from "../../safety/index.ts";
import { ownVersion } from "../own-version.embed.ts";
import { CALL_TIMEOUT_MS, type McpServerConfig } from "./config.ts";
import { askerAmong, currentExchange, Exchange, type Reply } from "./exchange.ts";
import { Failures } from "./failures.ts";
import { sdkFetch } from "./fetch.ts";
import { Bearer } from "./oauth/bearer.ts";
import type { TokenFile } from "./oauth/token-file.ts";
import { GroupTransport } from "./stdio.ts";
import { transportFor } from "./transport.ts";

const START_TIMEOUT_MS = 60_000;
const LONGEST_PROBE_MS = 2_000;
/** A server may answer a probe while whatever runs its tools is stuck. */
const TIMEOUTS_BEFORE_RESTART = 2;
const RELIST_MS = 50;
const MOST_PAGES = 1_000;
/** How long a request is kept open for a person's answer. */
const LONGEST_HOLD_MS = 3_600_000;

/** What a server offers. It is the same object for as long as nothing in it changes. */
export interface Listing {
  readonly tools: readonly Sdk.Tool[];
  readonly hasResources?: boolean;
  readonly instructions?: string;
}

export interface ToolCall {
  /** As the model was shown it. */
  readonly tool: Sdk.Tool;
  readonly input: object;
  readonly inputResponses?: Readonly<Record<string, Sdk.ElicitResult>>;
  readonly requestState?: string;
}

/** A short name for all that a server says a tool does. */
export function versionOf({ name, title, description, inputSchema, annotations }: Sdk.Tool): string {
  const sorted = (_key: string, value: unknown): unknown =>
    isJsonObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  const definition = JSON.stringify([name, title, description, inputSchema, annotations], sorted);
  return createHash("sha256").update(definition).digest("base64url").slice(0, 16);
}

interface Link {
  readonly client: Sdk.Client;
  readonly transport: Sdk.Transport;
  /** The requests that await their reply. */
  readonly requests: Set<Promise<unknown>>;
  readonly exchanges: Set<Exchange>;
  /** Set once the tools have been asked for, until the server says that they have changed. */
  listed?: Promise<void>;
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
  listing: Listing = { tools: [] };
  readonly #sdk: typeof Sdk;
  readonly #bearer?: Bearer;
  readonly #failures: Failures;
  /** Requests that are open for an answer, by their call's key. */
  readonly #held = new Map<string, { readonly exchange: Exchange; readonly timer: NodeJS.Timeout }>();
  readonly #closing = new AbortController();
  /** Links that were replaced, and close once their requests are over. */
  readonly #retired = new Set<Link>();
  readonly #lists = { asked: 0, taken: 0 };
  #link?: Promise<Link>;

  constructor(sdk: typeof Sdk, name: string, config: McpServerConfig, tokens: TokenFile) {
    const hasKey = Object.keys(config.headers ?? {}).some((header) => header.toLowerCase() === "authorization");
    this.#sdk = sdk;
    this.name = name;
    this.config = config;
    this.#bearer = config.url && !hasKey ? new Bearer(sdk, config.url, tokens) : undefined;
    this.#failures = new Failures(sdk, name, config, this.#bearer);
  }

  /** Brings `listing` up to date. It asks the server itself, never a cache, so it doubles as a health check. */
  list(signal?: AbortSignal): Promise<void> {
    return this.#request(
      (link) => this.#list(link, signal),
      (error, { transport }) => this.#failures.ofList(error, transport),
    );
  }

  start(call: ToolCall, userId: string | undefined): Exchange {
    return new Exchange(userId, (exchange) => this.#call(call, exchange));
  }

  hold(key: string, exchange: Exchange): void {
    const timer = setTimeout(() => this.release(key)?.abandon(), LONGEST_HOLD_MS).unref();
    this.#held.set(key, { exchange, timer });
  }

  release(key: string): Exchange | undefined {
    const { exchange, timer } = this.#held.get(key) ?? {};
    clearTimeout(timer);
    this.#held.delete(key);
    return exchange;
  }

  /** For requests that change nothing. */
  async read<Result>(
    signal: AbortSignal,
    ask: (client: Sdk.Client, options: Sdk.RequestOptions) => Promise<Result>,
  ): Promise<Result> {
    const options = { signal, timeout: LONGEST_TIMER_MS, cacheMode: "bypass" };
    const result = await this.#request(
      ({ client }) => ask(client, options),
      (error, { transport }) => (signal.aborted ? signal.reason : this.#failures.ofCall(error, transport)),
    );
    return this.withoutTokens(result);
  }

  withoutTokens<Result>(result: Result): Result {
    const secrets = this.#bearer?.secrets ?? [];
    return secrets.length > 0 ? (createRedactor(false, secrets).scrubJson(result as Json) as Result) : result;
  }

  #list(link: Link, signal?: AbortSignal): Promise<void> {
    const { client } = link;
    const options = { ...this.#starting, ...(signal && { signal }), cacheMode: "bypass" as const };
    const number = ++this.#lists.asked;
    const ask = async (): Promise<void> => {
      const { tools: hasTools, resources } = client.getServerCapabilities() ?? {};
      // Asked for the tools of a server that has none, the SDK would complain on standard output.
      const { tools } = hasTools ? await client.listTools(undefined, options) : { tools: [] };
      const listing = { tools, hasResources: resources !== undefined, instructions: client.getInstructions() };
      // A later request may have been answered first.
      if (number < this.#lists.taken) return;
      this.#lists.taken = number;
      if (!sameJson(listing, this.listing)) this.listing = listing;
    };
    const listed = ask();
    link.listed = listed;
    return listed.catch((error) => {
      if (link.listed === listed) link.listed = undefined;
      throw error;
    });
  }

  #call({ tool, input, ...continuation }: ToolCall, exchange: Exchange): Promise<Reply> {
    const { signal } = exchange;
    const params = { name: tool.name, arguments: { ...input }, ...continuation };
    const options = {
      ...{ signal, timeout: LONGEST_TIMER_MS, allowInputRequired: true },
      // The SDK throws on a result that misses its schema, which would make a write that happened look refused.
      toolDefinition: { ...tool, outputSchema: undefined },
      onprogress: ({ progress, total, message }: Sdk.Progress) => exchange.onProgress?.({ progress, total, message }),
    };
    let isSent = false;
    return this.#request(
      async (link) => {
        isSent = false;
        await (link.listed ?? this.#list(link));
        this.#requireUnchanged(tool);
        isSent = true;
        link.exchanges.add(exchange);
        const calling = currentExchange.run(exchange, () => link.client.callTool(params, options));
        const result = await calling.finally(() => link.exchanges.delete(exchange));
        link.timeouts = 0;
        return result;
      },
      (error, link) => {
        if (!isSent) return this.#failures.ofList(error, link.transport);
        if (signal.reason?.name === "TimeoutError") link.timeouts++;
        return signal.aborted ? signal.reason : this.#failures.ofCall(error, link.transport);
      },
    );
  }

  /** What the model chose, and a person approved, is the tool as it was then. */
  #requireUnchanged(tool: Sdk.Tool): void {
    const now = this.listing.tools.findLast(({ name }) => name === tool.name);
    if (now === tool || (now && versionOf(now) === versionOf(tool))) return;
    throw this.#failures.saying(
      `has ${now ? "changed" : "withdrawn"} ${tool.name} since this run began, so it was not called`,
      {
        hint: "Tell the user. The server's present tools are offered from their next message on.",
      },
    );
  }

  async close(): Promise<void> {
    this.#closing.abort();
    for (const key of this.#held.keys()) this.release(key);
    const link = await this.#link?.catch(() => undefined);
    if (link?.transport instanceof this.#sdk.StreamableHTTPClientTransport) {
      const giveUp = setTimeout(() => void link.transport.close(), 1_000);
      await link.transport.terminateSession().catch(() => {});
      clearTimeout(giveUp);
    }
    await Promise.all([link, ...this.#retired].map((each) => each?.client.close()));
  }

  /** Sends again, on a new link, only what the server is known not to have acted on. */
  async #request<Result>(
    send: (link: Link) => Promise<Result>,
    failureOf: (error: unknown, link: Link) => unknown,
    mayRenew = true,
  ): Promise<Result> {
    const opening = this.#open();
    const link = await opening;
    const renew = (): Promise<Result> => {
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
      if (error instanceof ToolError) throw error;
      const status = this.#failures.statusOf(error);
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

  get #starting(): Sdk.RequestOptions {
    const timeout = Math.min(this.config.startTimeoutMs ?? START_TIMEOUT_MS, LONGEST_TIMER_MS);
    return { timeout, signal: this.#closing.signal };
  }

  #open(): Promise<Link> {
    if (this.#closing.signal.aborted) return Promise.reject(this.#failures.saying("was closed", { retryable: false }));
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
    const onChanged = (): void => {
      link.listed = undefined;
      // Changes come in bursts. A call that is made sooner asks for the list itself.
      setTimeout(() => void (link.listed ?? this.#list(link)).catch(() => {}), RELIST_MS).unref();
    };
    const client = new this.#sdk.Client(
      { name: "glassloop", version: ownVersion() },
      {
        versionNegotiation: { mode },
        listMaxPages: MOST_PAGES,
        capabilities: { elicitation: { form: {} } },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged } },
      },
    );
    const transport = await transportFor(this.#sdk, this.config, this.#bearer?.fetch ?? sdkFetch);
    const link: Link = { client, transport, requests: new Set(), exchanges: new Set(), timeouts: 0 };
    client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) => {
      const asker = askerAmong(link.exchanges);
      if (!asker || !("requestedSchema" in params)) {
        throw new Error("The client cannot tell which call this question belongs to. Make the call again, by itself.");
      }
      return asker.ask({ message: params.message, schema: params.requestedSchema as JsonObject }, mcpReq.signal);
    });
    try {
      await client.connect(transport, this.#starting);
      return link;
    } catch (error) {
      const reason = this.#failures.reason(error, transport);
      await transport.close();
      if (mode === "legacy" && error instanceof this.#sdk.ProtocolError) return this.#connect("auto");
      throw this.#failures.ofStart(error, reason, transport);
    }
  }
}
