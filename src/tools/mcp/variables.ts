import { homedir } from "node:os";
import { basename, dirname, resolve, sep } from "node:path";
import { isJsonObject, type Json } from "../../core/index.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Scope {
  readonly env: Environment;
  /** What `${workspaceFolder}` stands for. */
  readonly workspace: string;
  /** The file's `inputs`: the values that VS Code would prompt for. */
  readonly inputs?: Json;
}

/** A server that is set up rightly for another program, in a way that cannot be honoured here. */
export class Unsupported extends Error {}

const VARIABLE = /\$\{(?:(\w+):(?!-))?([^}]+?)(?::-([^}]*))?\}/g;

/** The project of a file that an editor keeps in a folder of its own. */
export function workspaceOf(file: string): string | undefined {
  const folder = dirname(resolve(file));
  return [".vscode", ".cursor"].includes(basename(folder)) ? dirname(folder) : undefined;
}

export function variablesNamedIn(text: string): string[] {
  return Array.from(text.matchAll(VARIABLE), ([, kind, name = ""]) => (kind === "input" ? inputVariable(name) : name));
}

/** `onUnset` hears of each environment variable that has no value. */
export function fillIn(text: string, scope: Scope, onUnset: (name: string) => void): string {
  return text.replace(VARIABLE, (whole, kind: string | undefined, name: string, otherwise?: string) => {
    if (kind === "input") return inputValue(name, scope);
    if (kind !== undefined && kind !== "env") throw new Unsupported(`only an editor can fill in ${whole}`);
    const value = (kind ? undefined : predefined(scope).get(name)) ?? scope.env[name];
    const found = otherwise === undefined ? value : value || otherwise;
    if (found === undefined) onUnset(name);
    return found ?? whole;
  });
}

function predefined({ workspace }: Scope): Map<string, string> {
  return new Map([
    ["workspaceFolder", workspace],
    ["workspaceRoot", workspace],
    ["workspaceFolderBasename", basename(workspace)],
    ["cwd", process.cwd()],
    ["userHome", homedir()],
    ["pathSeparator", sep],
    ["/", sep],
  ]);
}

function inputValue(id: string, { env, inputs }: Scope): string {
  const declared = [inputs ?? []].flat().find((each) => isJsonObject(each) && each.id === id);
  const value = env[inputVariable(id)] ?? (isJsonObject(declared) ? declared.default : undefined);
  if (typeof value === "string") return value;
  throw new Unsupported(`it needs the input "${id}": set ${inputVariable(id)}`);
}

/** With a prefix, so that an input named "openai-api-key" does not take a key that nobody offered it. */
function inputVariable(id: string): string {
  return `MCP_INPUT_${id.toUpperCase().replace(/[^\p{L}\p{N}]+/gu, "_")}`;
}
