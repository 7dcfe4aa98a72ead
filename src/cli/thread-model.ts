import { type Model, type ModelInfo, UsageError } from "../core/index.ts";
import { localStatus } from "../models/local/setup.ts";
import { type ModelSettings, modelFrom, resolveModel } from "../models/resolve.ts";
import { portableSettings } from "../runtime/thread-models.ts";
import type { AgentFlags } from "./flags.ts";
import { isLocal, type ModelChoice, providerOf, settingsIn, wireName } from "./model-choice.ts";
import { notice } from "./terminal/output.ts";

/** A model, or the name of a local one that may have to be fetched first. */
type Found = Model | string;

/**
 * The models that a thread goes on with: those that it was using, at their addresses, until a flag names another.
 * Undefined leaves it to `chosen`, which is what the flags, the agent file and the environment give a new thread.
 */
export function modelsOfThread(
  used: readonly ModelInfo[],
  chosen: ModelChoice,
  flags: AgentFlags,
): Found[] | undefined {
  const offered = [chosen.model ?? []].flat().map((each) => attempt(each, chosen.modelSettings));
  const { modelSettings = {} } = chosen;
  const isSameAddress = used.every(({ address }) => address && address === modelSettings.baseURL?.replace(/\/+$/, ""));
  const settings = isSameAddress ? modelSettings : { ...portableSettings(modelSettings), ...settingsIn(flags) };
  if (flags.baseUrl !== undefined) {
    if (flags.model || !isSameAddress) return undefined;
    return used.map((info) => modelFrom(info, settings));
  }
  if (flags.model) {
    const named = flags.model.map((name, at) => atThreadsAddress(name, offered[at], used, settings));
    if (named.every((each) => each === undefined)) return undefined;
    return flags.model.map(
      (name, at) => named[at] ?? (isLocal(name) ? name : resolveModel(name, chosen.modelSettings)),
    );
  }
  if (offered.length === used.length && used.every((info, at) => isSame(info, offered[at]))) return undefined;
  const kept = used.map((info) => offered.find((each) => isSame(info, each)) ?? recreate(info, settings));
  const other = offered.find((each) => each && !used.some((info) => isSame(info, each)));
  if (other) notice(`This thread stays with ${used.map(placeOf).join(", ")}. ${howToMove(other)}`);
  return kept;
}

export function placeOf({ id, address, ownAddress }: ModelInfo): string {
  return address && !ownAddress ? `${id} at ${address}` : id;
}

/** `--model` alone names no address, so the thread's own model, or a name with no provider, keeps the thread's address. */
function atThreadsAddress(
  name: string,
  usual: Model | undefined,
  used: readonly ModelInfo[],
  settings: ModelSettings,
): Found | undefined {
  if (isLocal(name)) return undefined;
  const isNamed = ({ id }: ModelInfo): boolean =>
    id === name || (wireName(id) === wireName(name) && !(providerOf(id) && providerOf(name)));
  const info = used.find(isNamed) ?? (usual || providerOf(name) ? undefined : used[0]);
  if (!info?.address || isLocal(info.id) || usual?.address === info.address) return undefined;
  const { id, address } = info;
  return recreate(isNamed(info) ? info : { id: `${id.slice(0, id.indexOf("/"))}/${name}`, address }, settings);
}

function recreate(info: ModelInfo, settings: ModelSettings): Found {
  const { id, address } = info;
  if (address) return isLocal(id) ? address : modelFrom(info, settings);
  if (localStatus().models.some(({ name }) => `local/${name}` === id)) return id;
  throw new UsageError(`This thread was using ${id}. Pass the --model (and any --base-url) to go on with.`);
}

/** The first release journalled no address. */
function isSame({ id, address }: ModelInfo, model: Model | undefined): boolean {
  return model?.id === id && (address ?? model.address) === model.address;
}

/** Undefined if the model cannot be made, as when its key is missing. The thread may not need it. */
function attempt(model: Found, settings: ModelSettings | undefined): Model | undefined {
  try {
    return typeof model === "string" ? resolveModel(model, settings) : model;
  } catch {
    return undefined;
  }
}

function howToMove({ id, address, ownAddress }: Model): string {
  if (isLocal(id)) return `To move it, pass --model ${address ?? id}.`;
  return `To move it, pass --model ${id}${address && !ownAddress ? ` --base-url ${address}` : ""}.`;
}
