import { type Model, type ModelInfo, messageOf, UsageError } from "../core/index.ts";
import { providerNamed } from "../models/providers.ts";
import { type ModelSettings, modelFrom } from "../models/resolve.ts";
import type { AgentOptions } from "./options.ts";

interface Modelled {
  readonly options: AgentOptions<unknown>;
  readonly models: readonly Model[];
}

/**
 * Makes the models that a thread was using, when the agent's own differ and nobody chose that: they came from the
 * environment, or a model fell back to its provider's address. Undefined when the agent's own are to be used.
 */
export function threadModels(agent: Modelled, used: readonly ModelInfo[]): (() => Model[]) | undefined {
  const { model: named, modelSettings = {} } = agent.options;
  if (modelSettings.baseURL) return undefined;
  const again = (info: ModelInfo): Model => {
    try {
      return modelFrom(info, modelSettings);
    } catch (cause) {
      const problem = `This thread uses ${info.id}, and keeps it until another \`model\` is named.`;
      throw new UsageError(`${problem} ${messageOf(cause)}`, "conflict", { cause });
    }
  };
  const own = usable(agent);
  if (named === undefined) {
    const isSame = (info: ModelInfo): boolean =>
      info.id === own[0]?.id && (info.address ?? own[0].address) === own[0].address;
    return used.length === 1 && used.every(isSame) ? undefined : () => used.map(again);
  }
  const specs = [named].flat();
  const moved = own.map((model, at) =>
    typeof specs[at] === "string" && model.ownAddress
      ? used.find(({ id, address, ownAddress }) => id === model.id && address && !ownAddress)
      : undefined,
  );
  return moved.some(Boolean) ? () => own.map((model, at) => (moved[at] ? again(moved[at]) : model)) : undefined;
}

/** Without the address, key and price, which are one model's own and must not follow to another provider. */
export function portableSettings({
  temperature,
  maxOutputTokens,
  thinking,
  timeouts,
}: ModelSettings = {}): ModelSettings {
  const portable = Object.entries({ temperature, maxOutputTokens, thinking, timeouts });
  return Object.fromEntries(portable.filter(([, value]) => value !== undefined));
}

/** Whether two models are in the same hands. The first release journalled no address, and some models have none. */
export function isSameProvider(used: ModelInfo, now: ModelInfo): boolean {
  if (used.address !== undefined) return used.address === now.address;
  return used.id === now.id || (now.ownAddress === true && used.id.split("/")[0] === now.id.split("/")[0]);
}

/** Whether these models would show a thread to a provider that has not had it. A model in this process is nobody's. */
export function hasNewProvider(used: readonly ModelInfo[], now: readonly ModelInfo[]): boolean {
  return now.some((model) => !model.id.startsWith("local/") && !used.some((each) => isSameProvider(each, model)));
}

/** The environment's model may lack its key, which is nothing to a thread that does not use it. */
function usable(agent: Modelled): readonly Model[] {
  try {
    return agent.models;
  } catch {
    return [];
  }
}

type ModelChoice = Pick<AgentOptions, "model" | "modelSettings">;

/** The agent's address and key are its own provider's, and must not follow a fork to another. */
export function modelNamed(
  name: string,
  { model = process.env.GLASSLOOP_MODEL, modelSettings }: ModelChoice,
): ModelChoice {
  const own = [model ?? []].flat();
  const made = own.find((each): each is Model => typeof each !== "string" && each.id === name);
  if (made) return { model: made };
  const home = homeOf(name);
  if (!home || own.some((each) => typeof each === "string" && homeOf(each) === home)) return { model: name };
  return { model: name, modelSettings: portableSettings(modelSettings) };
}

function homeOf(name: string): string | undefined {
  const [prefix = ""] = name.split("/", 1);
  return prefix === "local" || (name.includes("/") && providerNamed(prefix)) ? prefix : undefined;
}
