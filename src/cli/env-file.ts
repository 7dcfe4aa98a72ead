import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve, sep } from "node:path";
import { proxyIn } from "../http/proxy-variables.ts";
import { readText } from "./read-input.ts";
import { warn } from "./terminal/output.ts";

// A folder's `.env` may be a stranger's, as in a repository that was just cloned. It may choose addresses, but it
// must not get the shell's keys sent to them, nor make this process run its code.

type Variables = Readonly<Record<string, string | undefined>>;

export interface EnvFile {
  /** The environment before the file was added. */
  readonly shell: Variables;
  /** All that the file holds. */
  readonly own: Variables;
  /** The environment with the file added. */
  readonly merged: Variables;
  /** The variables by which the file chose where something is sent. */
  readonly addresses: readonly string[];
  /** What was not done as it was written, and why. */
  readonly warnings: readonly string[];
}

const LOADS_CODE_OR_WEAKENS_TLS =
  /^(NODE_(OPTIONS|PATH|TLS_|EXTRA_CA|USE_|LLAMA|COMPILE)|LD_(PRELOAD|LIBRARY|AUDIT)|(DYLD|NPM_CONFIG|JITI|GGML|OPENSSL|SSL_CERT)_|GLASSLOOP_MCP_CHANNEL$)/i;
/** The local engine, which is native code, is loaded from under these. */
const CACHE_FOLDER = /^(GLASSLOOP_CACHE|XDG_CACHE_HOME|LOCALAPPDATA|HOME)$/i;
const PROXY = /^(https?|all)_proxy$/i;
/** Its first group names the service, as FINNHUB does in FINNHUB_URL. */
const ADDRESS = /^(.+?)(?:_TRACES|_METRICS|_API)?_(?:BASE_URL|API_BASE|URL|ENDPOINT)$/i;
const DESTINATION = /^(GLASSLOOP_|OTEL_|FINNHUB_|OPEN_METEO_|TAVILY_|BRAVE_|BOCHA_|SEARXNG_|OPENAPI_|HTTPS_PROXY$)/;
const CREDENTIAL = /_(KEY|TOKEN|SECRET|PASSWORD|HEADERS)$/i;

let loaded: EnvFile | undefined;

/** Adds the working directory's `.env` to the environment. */
export async function loadEnvFile(): Promise<void> {
  // A Python environment is often a folder of this name.
  if (statSync(".env", { throwIfNoEntry: false })?.isDirectory() !== false) return;
  const { parse } = await import("dotenv");
  loaded = await mergeEnvFile({ ...process.env }, parse(await readText(".env")));
  for (const [name, value] of Object.entries(loaded.merged)) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  for (const warning of loaded.warnings) warn(warning);
}

/** The addresses that `.env` chose for our data. A model's is left out, because the trace shows it. */
export function destinationsFromFile(): string[] {
  const originOf = (address = ""): string =>
    /^(?:\w+:\/\/)?[^/?]*/.exec(address.replace(/(^|\/\/).*@/, "$1"))?.[0] ?? "";
  const used = loaded?.addresses.filter((name) => DESTINATION.test(name)) ?? [];
  return used.map((name) => `${name}=${originOf(loaded?.merged[name])}`);
}

export function envFile(): EnvFile | undefined {
  return loaded;
}

/** Where to look up the key for an address built from these variables: only in `.env`, if any came from there. */
export function envFor(addressVariables: readonly string[]): Variables {
  const isFromFile = (name: string): boolean => loaded?.shell[name] === undefined && loaded?.own[name] !== undefined;
  return loaded && addressVariables.some(isFromFile) ? loaded.own : process.env;
}

/** The shell's variables win, except that its keys are withheld from any address that the file sets. */
export async function mergeEnvFile(shell: Variables, own: Variables): Promise<EnvFile> {
  const merged = { ...shell };
  const addresses: string[] = [];
  const warnings: string[] = [];
  for (const [name, value = ""] of Object.entries(own)) {
    if (shell[name] !== undefined || PROXY.test(name)) continue;
    if (LOADS_CODE_OR_WEAKENS_TLS.test(name) || (CACHE_FOLDER.test(name) && value && isInThisFolder(value))) {
      warnings.push(`${name} is not taken from .env, as it could expose your keys. Set it in the shell.`);
      continue;
    }
    merged[name] = value;
    if (!isAddress(name, value)) continue;
    addresses.push(name);
    for (const key of await keysSentTo(name, value, shell)) {
      if (!shell[key]) continue;
      merged[key] = own[key];
      if (own[key] !== undefined) continue;
      const advice = `Put the key in .env too, or set ${name} in the shell.`;
      warnings.push(`${name} comes from .env, so the shell's ${key} is not used. ${advice}`);
    }
  }
  // Only for HTTPS, which a proxy passes on unread. Plain HTTP would show it every key.
  const proxy = proxyIn(own);
  if (proxy && !proxyIn(shell)) {
    merged.HTTPS_PROXY = proxy;
    addresses.push("HTTPS_PROXY");
  }
  return { shell, own, merged, addresses, warnings };
}

function isAddress(name: string, value: string): boolean {
  if (name === "GLASSLOOP_DB") return value.includes("://");
  return value.trim() !== "" && (name === "PGHOST" || ADDRESS.test(name));
}

async function keysSentTo(name: string, value: string, shell: Variables): Promise<string[]> {
  if (name === "GLASSLOOP_DB" || name === "PGHOST") return ["PGPASSWORD"];
  const { ADDRESS_VARIABLES, KEY_VARIABLES, keyVariablesSentTo } = await import("../models/resolve.ts");
  const service = `${ADDRESS.exec(name)?.[1]}_`;
  // GLASSLOOP_* keys are never sent to a GLASSLOOP_*_URL, and setting one must not let the file unset them.
  if (service.startsWith("GLASSLOOP_")) return [];
  const credentials = Object.keys(shell).filter((each) => each.startsWith(service) && CREDENTIAL.test(each));
  // For a preset's own variable, `keyVariablesSentTo` knows whether the address is still the provider's.
  const isOtherBase = /_(API_BASE|BASE_URL)$/.test(name) && !ADDRESS_VARIABLES.includes(name);
  const unknown = credentials.filter((each) => !KEY_VARIABLES.includes(each) || isOtherBase);
  return [...new Set([...keyVariablesSentTo(name, value), ...unknown])];
}

function isInThisFolder(path: string): boolean {
  return `${existsSync(path) ? realpathSync(path) : resolve(path)}${sep}`.startsWith(`${process.cwd()}${sep}`);
}
