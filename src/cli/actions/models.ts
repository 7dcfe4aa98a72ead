import { localStatus } from "../../models/local/setup.ts";
import { listModels, providerKeysFound } from "../../models/resolve.ts";
import { EXIT } from "../exit.ts";
import { reportError } from "../process.ts";
import { notice, print, printJson } from "../terminal/output.ts";
import { safeLine } from "../terminal/text.ts";

interface ModelsFlags {
  readonly baseUrl?: string;
  readonly json?: boolean;
}

/** Prints names as `--model` takes them. */
export async function models(provider: string | undefined, flags: ModelsFlags): Promise<number> {
  const { baseUrl, json } = flags;
  const isOne = provider !== undefined || baseUrl !== undefined;
  const providers = isOne ? [provider] : configuredProviders();
  const lists = await Promise.allSettled(providers.map((each) => namesOf(each, baseUrl)));
  const failures = lists.flatMap((list) => (list.status === "rejected" ? [list.reason] : []));
  if (isOne && failures.length > 0) throw failures[0];
  const names = lists.flatMap((list) => (list.status === "fulfilled" ? list.value : []));
  if (json) printJson(names);
  else for (const name of names) print(safeLine(name));
  for (const failure of failures) reportError(failure);
  if (!isOne && providers.length === 1)
    notice("No provider's key is set. `glassloop models ollama` asks a server by name.");
  return failures.length > 0 ? EXIT.failed : EXIT.completed;
}

function configuredProviders(): string[] {
  const withKeys = providerKeysFound(process.env).map(({ provider }) => provider);
  return [...new Set([...withKeys, ...(process.env.OPENAI_BASE_URL?.trim() ? ["openai"] : []), "local"])];
}

async function namesOf(provider: string | undefined, baseURL: string | undefined): Promise<string[]> {
  const names =
    provider === "local"
      ? localStatus().models.flatMap(({ name, kind }) => (kind === "chat" ? [name] : []))
      : await listModels(provider, { baseURL });
  return names.map((name) => (provider ? `${provider}/${name}` : name));
}
