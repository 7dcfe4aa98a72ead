import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { parse as parseEnv } from "dotenv";
import { type ParseError, parse } from "jsonc-parser";
import { z } from "zod";
import { isJsonObject, type Json, type JsonObject, messageOf, UsageError } from "../../core/index.ts";
import { protectPath } from "../builtin/files/protected-paths.ts";
import type { McpServerConfig, McpServers } from "./config.ts";
import { type Environment, fillIn, type Scope, Unsupported, variablesNamedIn, workspaceOf } from "./variables.ts";

export interface McpFileOptions {
  /** The variables for a server whose host is given by the named ones. The default is the process's. */
  readonly envFor?: (addressVariables: readonly string[]) => Environment;
  /** Hears of each server that is left out. The default is a process warning. */
  readonly onWarning?: (message: string) => void;
}

type Entry = McpServerConfig & { readonly envFile?: string; readonly sandboxEnabled?: boolean };

/** An address up to its path. A variable within it may have a default that holds a slash. */
const ORIGIN = /^(?:\w+:\/\/)?(?:\$\{[^}]*\}|[^/?])*/;

export function readMcpConfig(file: string): McpServers {
  return parseMcpConfig(readPrivate(file), file);
}

/** The servers in the text of `file`, with `${…}` filled in. One that only an editor could run is left out, by name. */
export function parseMcpConfig(text: string, file: string, options: McpFileOptions = {}): McpServers {
  const { envFor = (): Environment => process.env, onWarning = process.emitWarning } = options;
  const { entries, inputs } = sectionsOf(parseJson(text, file), file);
  const workspace = workspaceOf(file);
  const refusals: string[] = [];
  const servers = Object.entries(entries).flatMap(([name, entry]) => {
    const { disabled, url = "" } = isJsonObject(entry) ? entry : ({} as JsonObject);
    if (disabled === true) return [];
    const env = envFor(variablesNamedIn(ORIGIN.exec(String(url))?.[0] ?? ""));
    try {
      const { data, error } = entrySchema({ env, inputs, workspace: workspace ?? process.cwd() }).safeParse(entry);
      if (data) return [[name, serverOf(data, workspace)]];
      throw new UsageError(
        error.issues.map(({ path, message }) => `${[name, ...path].join(".")}: ${message}`).join("; "),
      );
    } catch (cause) {
      if (!(cause instanceof Unsupported))
        throw new UsageError(`In ${file}, ${messageOf(cause)}.`, "invalid", { cause });
      refusals.push(`The MCP server "${name}" in ${file} is not used, because ${cause.message}.`);
      return [];
    }
  });
  if (servers.length === 0 && refusals.length > 0) throw new UsageError(refusals.join("\n"));
  for (const refusal of refusals) onWarning(refusal);
  return Object.fromEntries(servers);
}

/** VS Code's settings hold under "mcp" what its mcp.json holds at the top. */
function sectionsOf(root: Json, file: string): { entries: JsonObject; inputs?: Json } {
  for (const section of isJsonObject(root) ? [root, root.mcp] : []) {
    if (!isJsonObject(section)) continue;
    const entries = section.mcpServers ?? section.servers;
    if (isJsonObject(entries)) return { entries, inputs: section.inputs };
  }
  throw new UsageError(`${file} must look like { "mcpServers": { "NAME": { "command": "…", "args": [] } } }.`);
}

function serverOf({ envFile, sandboxEnabled, ...server }: Entry, workspace: string | undefined): McpServerConfig {
  if (sandboxEnabled) throw new Unsupported('it sets "sandboxEnabled", and there is no sandbox here');
  if (/^(unix|pipe):/.test(server.url ?? "")) throw new Unsupported("it listens on a socket or a pipe");
  if (!server.command) return server;
  return {
    ...server,
    ...(workspace && { cwd: resolve(workspace, server.cwd ?? ".") }),
    ...(envFile && { env: { ...parseEnv(readPrivate(resolve(workspace ?? ".", envFile))), ...server.env } }),
  };
}

/** Other programs keep settings of their own in the same entries, so unknown keys are dropped, not refused. */
function entrySchema(scope: Scope): z.ZodType<Entry> {
  const text = z.string().transform((value, context) => fillIn(value, scope, (name) => context.addIssue(unset(name))));
  const word = z.preprocess((value) => (["number", "boolean"].includes(typeof value) ? String(value) : value), text);
  const milliseconds = z.number().positive();
  const oauth = z.object({ clientId: word, clientSecret: word, scope: text, callbackPort: z.int() });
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
      env: z.record(z.string(), word.nullable()),
      envFile: text,
      cwd: text,
      url: text,
      headers: z.record(z.string(), word),
      // Some programs write `false` for none.
      oauth: z.preprocess((value) => (isJsonObject(value) ? value : {}), oauth.partial()),
      instructions: z.unknown().transform((value) => value !== false),
      type: z.string(),
      sandboxEnabled: z.boolean(),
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

function unset(name: string): string {
  return `the variable ${name} is not set${name in process.env ? " where the server's address is" : ""}`;
}

/** Such files hold keys, and name programs that will be started, so the file tools are kept from them. */
function readPrivate(file: string): string {
  protectPath(file, "hidden");
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
  } catch (cause) {
    throw new UsageError(`${file} cannot be read: ${messageOf(cause)}`, "invalid", { cause });
  }
}

function parseJson(text: string, file: string): Json {
  if (text.trim() === "") throw new UsageError(`${file} is empty.`);
  const errors: ParseError[] = [];
  const value = parse(text, errors, { allowTrailingComma: true });
  if (!errors[0]) return value;
  const line = text.slice(0, errors[0].offset).split("\n").length;
  throw new UsageError(
    `${file} is not valid JSON at line ${line}. Check its quotes and commas, and write a backslash twice.`,
  );
}
