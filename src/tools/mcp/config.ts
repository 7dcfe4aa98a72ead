import { UsageError } from "../../core/index.ts";
import type { ToolOptions } from "../tool.ts";

/** What you know of a tool that was not made by `tool()`. Without it, the tool is a write with untrusted output. */
export type ToolOverrides = Partial<Omit<ToolOptions<Record<string, unknown>>, "input" | "run">>;

/** One entry of `mcpServers`: either a `command` or a `url`. */
export interface McpServerConfig {
  readonly command?: string;
  readonly args?: readonly string[];
  /** All that the server gets, besides PATH, HOME and the like. Null takes one of those away. */
  readonly env?: Readonly<Record<string, string | null>>;
  readonly cwd?: string;
  readonly url?: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** For a sign-in, where the server does not register clients by itself or its own scopes are not enough. */
  readonly oauth?: {
    readonly clientId?: string;
    readonly clientSecret?: string;
    /** Separated by spaces. */
    readonly scope?: string;
    readonly callbackPort?: number;
  };
  /** False keeps the server's own instructions from the model. */
  readonly instructions?: boolean;
  /** "sse" picks the older HTTP transport. Anything else is told from `command` and `url`. */
  readonly type?: string;
  readonly disabled?: boolean;
  /** Believe what the server says of its tools' effects. Their output stays untrusted. */
  readonly trustAnnotations?: boolean;
  /** Only these tools, by the server's names for them. */
  readonly tools?: readonly string[];
  readonly disabledTools?: readonly string[];
  /** By the server's names for its tools. */
  readonly overrides?: Readonly<Record<string, ToolOverrides>>;
  /** Goes before each tool's name. The default is the server's name and "__". */
  readonly prefix?: string;
  /** For one call. The default is 60 s. */
  readonly timeoutMs?: number;
  /** For starting the server and listing its tools. The default is 60 s, since `npx` may have to download it. */
  readonly startTimeoutMs?: number;
}

export const CALL_TIMEOUT_MS = 60_000;

export type McpServers = Readonly<Record<string, McpServerConfig>>;

export function checkServer(name: string, { command, url }: McpServerConfig): void {
  if (Boolean(command) === Boolean(url)) {
    throw new UsageError(`The MCP server "${name}" needs either a "command" or a "url".`);
  }
  if (url && !(/^https?:\/\//i.test(url) && URL.canParse(url))) {
    throw new UsageError(`The "url" of the MCP server "${name}" must be an http:// or https:// address.`);
  }
}
