import { type Model, type ModelInfo, messageOf, UsageError } from "../core/index.ts";
import { modelFrom } from "../models/resolve.ts";
import type { Blueprint } from "./blueprint.ts";

/**
 * Makes the models that a thread was using, when the agent's own differ and nobody chose that: they came from the
 * environment, or a model fell back to its provider's address. Undefined when the agent's own are to be used.
 */
export function threadModels(agent: Blueprint, used: readonly ModelInfo[]): (() => Model[]) | undefined {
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

/** The environment's model may lack its key, which is nothing to a thread that does not use it. */
function usable(agent: Blueprint): readonly Model[] {
  try {
    return agent.models;
  } catch {
    return [];
  }
}
