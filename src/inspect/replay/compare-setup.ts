import {
  type AgentConfig,
  type Example,
  type JournalEvent,
  type ModelInfo,
  protocolOf,
  type RunningThread,
  sameJson,
  type ToolDefinition,
} from "../../core/index.ts";
import { listed } from "../../core/text.ts";
import type { AgentOptions } from "../../runtime/options.ts";
import { offeredTools } from "../../runtime/step/request.ts";
import { type Mismatch, mismatch } from "./difference.ts";

/** What a request is built from besides its history, which is the recording's. */
export function compareSetup(
  recorded: RunningThread,
  today: RunningThread,
  asked: JournalEvent<"model.requested">,
  options: AgentOptions<unknown>,
): Mismatch[] {
  const model: ModelInfo = recorded.config?.models.find(({ id }) => id === asked.model) ?? { id: asked.model };
  const protocol = protocolOf(today, model);
  const found = [
    compareInstructions(recorded.config, today.config),
    compareTools(definitionsOf(recorded), definitionsOf(today)),
    protocol !== asked.protocol && mismatch("request", "the protocol has changed.", asked.protocol, protocol),
    compareExamples(recorded.run.examples ?? [], definitionsOf(today), options),
  ];
  return found.filter((each) => !!each);
}

function compareInstructions(recorded?: AgentConfig, today?: AgentConfig): Mismatch | undefined {
  const [before, after] = [recorded?.output?.schema, today?.output?.schema];
  if (!sameJson(before, after)) return mismatch("instructions", "the output schema has changed.", before, after);
  if (recorded?.instructions === today?.instructions) return undefined;
  return mismatch("instructions", "the instructions have changed.", recorded?.instructions, today?.instructions);
}

function definitionsOf({ config, run }: RunningThread): ToolDefinition[] {
  const offered = offeredTools(config?.tools ?? [], run.policy);
  return offered.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
}

function compareTools(recorded: readonly ToolDefinition[], today: readonly ToolDefinition[]): Mismatch | undefined {
  if (sameJson(recorded, today)) return undefined;
  const [before, after] = [recorded.map(({ name }) => name), today.map(({ name }) => name)];
  if (sameJson(before, after)) {
    const at = recorded.findIndex((tool, index) => !sameJson(tool, today[index]));
    return mismatch("tools", `the definition of ${before[at]} has changed.`, recorded[at], today[at]);
  }
  const gone = before.filter((name) => !after.includes(name));
  const added = after.filter((name) => !before.includes(name));
  const changes = [
    gone.length > 0 && `no longer offered ${listed(gone)}`,
    added.length > 0 && `now offered ${listed(added)}`,
  ];
  const message = `the model is ${changes.filter(Boolean).join(", and ") || "offered the tools in another order"}.`;
  return mismatch("tools", message, before.join(", "), after.join(", "));
}

function compareExamples(
  recorded: readonly Example[],
  tools: readonly ToolDefinition[],
  { examples = [], embedder }: AgentOptions<unknown>,
): Mismatch | undefined {
  const usable = examples.filter(({ calls }) => calls.every((call) => tools.some(({ name }) => name === call.tool)));
  const couldBeChosen = recorded.length > 0 && recorded.every((one) => usable.some((each) => sameJson(each, one)));
  if (sameJson(recorded, usable) || (embedder && couldBeChosen)) return undefined;
  return mismatch("instructions", "the examples have changed.", recorded, usable);
}
