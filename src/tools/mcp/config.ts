import { z } from "zod";
import { isJsonObject, messageOf, UsageError } from "../../core/index.ts";
import type { ToolOptions } from "../tool.ts";

/** What you know of a tool that was not made by `tool()`. Without it, the tool is a write with untrusted output. */
export type ToolOverrides = Partial<Omit<ToolOptions<Record<string, unknown>>, "input" | "run">>;

/** One entry of `mcpServers`: either a `command` or a `url`. */
export interface McpServerConfig {
  readonly command?: string;
  readonly args?: readonly string[];
  /** All that the server gets, besides PATH, HOME and the like. */
  readonly env?: Readonly<Record<string, string>>;
  readonly cwd?: string;
  readonly url?: string;
  readonly headers?: Readonly<Record<string, string>>;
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

export type McpServers = Readonly<Record<string, McpServerConfig>>;

type Environment = Readonly<Record<string, string | undefined>>;

const VARIABLE = /\$\{(?:env:)?([^}:]+|input:[^}]+)(?::-([^}]*))?\}/g;

/** Other programs keep settings of their own in the same entries, so unknown keys are dropped, not refused. */
function entrySchema(env: Environment): z.ZodType<McpServerConfig> {
  const text = z.string().transform((value, context) =>
    value.replace(VARIABLE, (whole, name: string, otherwise?: string) => {
      const found = otherwise === undefined ? env[name] : env[name] || otherwise;
      if (found === undefined) context.addIssue(`the variable ${name} is not set`);
      return found ?? whole;
    }),
  );
  const word = z.preprocess((value) => (["number", "boolean"].includes(typeof value) ? String(value) : value), text);
  const milliseconds = z.number().positive();
  const overrides = z.strictObject({
    name: z.string(),
    description: z.string(),
    effect: z.enum(["read", "fetch", "write"]),
    approval: z.enum(["always", "unless-tainted", "never"]),
    approver: z.enum(["user", "operator"]),
    trusted: z.boolean(),
    idempotent: z.boolean(),
    requires: z.array(z.string()),
    timeoutMs: milliseconds,
  });
  return z
    .object({
      command: text,
      args: z.array(word),
      env: z.record(z.string(), word),
      cwd: text,
      url: text,
      headers: z.record(z.string(), word),
      type: z.string(),
      trustAnnotations: z.boolean(),
      tools: z.array(z.string()),
      disabledTools: z.array(z.string()),
      overrides: z.record(z.string(), overrides.partial()),
      prefix: z.string(),
      timeoutMs: milliseconds,
      startTimeoutMs: milliseconds,
      disabled: z.boolean(),
    })
    .partial();
}

/** The servers in the text of a file, with `${VARIABLE}` filled in. `file` names it in errors. */
export function parseMcpConfig(text: string, file: string, env: Environment = process.env): McpServers {
  const root = parseJson(text, file);
  const entries = isJsonObject(root) ? (root.mcpServers ?? root.servers) : undefined;
  if (!isJsonObject(entries)) {
    throw new UsageError(`${file} must look like { "mcpServers": { "NAME": { "command": "…", "args": [] } } }.`);
  }
  const schema = entrySchema(env);
  const enabled = Object.entries(entries).filter(([, entry]) => !(isJsonObject(entry) && entry.disabled === true));
  const servers = enabled.map(([name, entry]) => {
    const { data, error } = schema.safeParse(entry);
    if (data) return [name, data];
    const problems = error.issues.map(({ path, message }) => `${[name, ...path].join(".")}: ${message}`);
    throw new UsageError(`In ${file}, ${problems.join("; ")}.`);
  });
  return Object.fromEntries(servers);
}

function parseJson(text: string, file: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's message may quote the file, and such files hold keys.
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const where = position ? ` at line ${text.slice(0, Number(position)).split("\n").length}` : "";
    const advice = "It may hold no comments or trailing commas, and a backslash is written twice.";
    throw new UsageError(text.trim() ? `${file} is not valid JSON${where}. ${advice}` : `${file} is empty.`);
  }
}

export function checkServer(name: string, { command, url }: McpServerConfig): void {
  if (Boolean(command) === Boolean(url)) {
    throw new UsageError(`The MCP server "${name}" needs either a "command" or a "url".`);
  }
  if (url && !(/^https?:\/\//i.test(url) && URL.canParse(url))) {
    throw new UsageError(`The "url" of the MCP server "${name}" must be an http:// or https:// address.`);
  }
}
