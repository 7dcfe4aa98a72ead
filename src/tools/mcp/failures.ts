import { existsSync } from "node:fs";
import type * as Sdk from "@modelcontextprotocol/client";
import { messageOf, ToolError } from "../../core/index.ts";
import type { McpServerConfig } from "./config.ts";
import type { Bearer } from "./oauth/bearer.ts";
import { GroupTransport } from "./stdio.ts";
import { REPLY_LOST } from "./transport.ts";

const SHORTEST_SECRET = 8;
const NEVER_SENT = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH|CONNECT_TIMEOUT/;
/** Besides our own, the codes with which a proxy says that the server behind it closed or timed out. */
const IN_DOUBT = [REPLY_LOST, -32_000, -32_001];

/** Words one server's failures for the model and the journal, and says whether a call may have taken effect. */
export class Failures {
  readonly #sdk: typeof Sdk;
  readonly #name: string;
  readonly #config: McpServerConfig;
  readonly #bearer?: Bearer;

  constructor(sdk: typeof Sdk, name: string, config: McpServerConfig, bearer?: Bearer) {
    this.#sdk = sdk;
    this.#name = name;
    this.#config = config;
    this.#bearer = bearer;
  }

  statusOf(error: unknown): number {
    if (error instanceof this.#sdk.InsufficientScopeError) return 403;
    if (error instanceof this.#sdk.SseError) return error.code ?? 0;
    // The older transport gives a refused message's status only in words.
    const [, inWords] = /^Error POSTing to endpoint \(HTTP (\d+)\)/.exec(messageOf(error)) ?? [];
    return error instanceof this.#sdk.SdkHttpError ? error.status : Number(inWords ?? 0);
  }

  ofStart(error: unknown, reason: string, transport: Sdk.Transport): ToolError {
    const said = transport instanceof GroupTransport ? transport.lastWords.trim() : "";
    const what = this.#config.url ? "cannot be reached" : "did not start";
    return this.#ofSignIn(error) ?? this.saying(`${what}: ${reason}${said && `. It said:\n${said}`}`);
  }

  ofList(error: unknown, transport: Sdk.Transport): ToolError {
    return this.#ofSignIn(error) ?? this.saying(`did not list its tools: ${this.reason(error, transport)}`);
  }

  ofCall(error: unknown, transport: Sdk.Transport): ToolError {
    const status = this.statusOf(error);
    const reason = this.reason(error, transport);
    const answered = error instanceof this.#sdk.ProtocolError && !IN_DOUBT.includes(error.code);
    if (answered || (status >= 400 && status < 500)) {
      return this.#ofSignIn(error) ?? this.saying(`refused the call: ${reason}`, { retryable: status === 429 });
    }
    if (NEVER_SENT.test(causeCode(error))) return this.saying(`cannot be reached: ${reason}`);
    return this.saying(`gave no result: ${reason}`, { retryable: true, outcomeUnknown: true });
  }

  #ofSignIn(error: unknown): ToolError | undefined {
    const lacksScope = error instanceof this.#sdk.InsufficientScopeError;
    if (!this.#bearer || !(lacksScope || this.statusOf(error) === 401)) return undefined;
    const { problem } = this.#bearer;
    if (problem && !lacksScope) return this.saying(`could not have its sign-in renewed just now: ${problem}`);
    const why = lacksScope ? `with the scope "${error.requiredScope ?? ""}" in its "oauth" setting` : "(HTTP 401)";
    const how = `On this machine, a person must run: glassloop sign-in ${this.#name} --mcp FILE`;
    return this.saying(`needs a sign-in ${why}. ${how}`, { hint: "You cannot sign in. Tell the user." });
  }

  reason(error: unknown, transport: Sdk.Transport): string {
    const { command, cwd } = this.#config;
    const { code } = error as { code?: unknown };
    if (code === "ENOENT" && cwd && !existsSync(cwd)) return `there is no folder ${cwd}`;
    if (code === "ENOENT")
      return `"${command}" was not found${command?.includes(" ") ? ' (arguments go in "args")' : ""}`;
    if (code === this.#sdk.SdkErrorCode.RequestTimeout) return "it did not answer in time (see startTimeoutMs)";
    if (error instanceof this.#sdk.ProtocolError) return error.message;
    if (transport instanceof GroupTransport && transport.ending) return `it ${transport.ending}`;
    const detail = error instanceof this.#sdk.SdkHttpError ? `HTTP ${error.status}` : causeCode(error);
    return `${this.#hidden(messageOf(error)).slice(0, 500)}${detail && ` (${detail})`}`;
  }

  saying(what: string, details: ConstructorParameters<typeof ToolError>[1] = { retryable: true }): ToolError {
    const told = this.#hidden(what);
    return new ToolError(
      `The MCP server "${this.#name}" ${told}${/[.\n]/.test(told.at(-1) ?? "") ? "" : "."}`,
      details,
    );
  }

  /** Servers repeat their settings when they complain. */
  #hidden(text: string): string {
    const { env, headers, url } = this.#config;
    const query = url ? [...new URL(url).searchParams.values(), new URL(url).password] : [];
    const tokens = Object.values(headers ?? {}).flatMap((value) => value.split(" "));
    const settings = [...Object.values(env ?? {}).map(String), ...tokens, ...query, ...(this.#bearer?.secrets ?? [])];
    const secrets = settings.filter((it) => it.length >= SHORTEST_SECRET);
    return secrets.reduce((rest, secret) => rest.replaceAll(secret, "[hidden]"), text);
  }
}

/** The system's code for a network failure, which `fetch` buries in its causes. */
function causeCode(error: unknown): string {
  const { cause, data } = (error ?? {}) as { cause?: { code?: unknown }; data?: { cause?: { code?: unknown } } };
  const inner = cause ?? data?.cause;
  return inner ? causeCode(inner) || String(inner.code ?? "") : "";
}
