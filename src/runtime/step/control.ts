import { type Model, refuseUnknown, type StepControl, UsageError } from "../../core/index.ts";
import { createRedactor, joinRedactors } from "../../safety/index.ts";
import { infoOf } from "../config.ts";
import type { StepChanges } from "../options.ts";
import type { Session } from "../session.ts";
import { offeredTools } from "./request.ts";

/** What `beforeModel` chose, as the journal holds it, so that the request can be rebuilt. Refuses what cannot be. */
export async function controlOf(session: Session, changes: StepChanges = {}): Promise<StepControl | undefined> {
  const { tools, modelSettings } = changes;
  const toolChoice = changes.toolChoice === "auto" ? undefined : changes.toolChoice;
  if ([tools, toolChoice, changes.model, modelSettings].every((each) => each === undefined)) return undefined;
  checkTools(session, { tools, toolChoice });
  checkSettings(modelSettings);
  const model = changes.model === undefined ? undefined : await takeModel(session, changes.model);
  return {
    tools: tools && [...tools],
    toolChoice,
    model: model && infoOf(model),
    modelSettings: modelSettings && { ...modelSettings },
  };
}

function checkTools({ journal: { thread } }: Session, { tools, toolChoice }: StepControl): void {
  const all = (thread.config?.tools ?? []).filter(({ hidden }) => !hidden).map(({ name }) => name);
  if (tools !== undefined && !Array.isArray(tools))
    throw new UsageError("beforeModel must give `tools` as a list of names.");
  const unknown = tools?.find((name) => !all.includes(name));
  if (unknown !== undefined) throw new UsageError(`beforeModel names ${unknown}, which is not one of the tools.`);
  if (toolChoice === undefined || toolChoice === "none") return;
  if (toolChoice !== "required" && typeof toolChoice?.tool !== "string") {
    throw new UsageError('toolChoice is "auto", "none", "required" or { tool: "name" }.');
  }
  const offered = offeredTools(thread.config?.tools ?? [], thread.run.policy).filter(
    ({ name }) => tools?.includes(name) !== false,
  );
  if (offered.some(({ name }) => toolChoice === "required" || name === toolChoice.tool)) return;
  throw new UsageError(
    `toolChoice asks for ${toolChoice === "required" ? "a tool" : toolChoice.tool}, which this step does not offer.`,
  );
}

function checkSettings(settings: StepChanges["modelSettings"]): void {
  refuseUnknown(settings, { temperature: 1, maxOutputTokens: 1, thinking: 1 }, "A step's `modelSettings`");
  for (const [name, value] of Object.entries(settings ?? {})) {
    if (value === undefined || (name === "thinking" && typeof value === "boolean")) continue;
    if (name === "maxOutputTokens" && !(Number(value) >= 1))
      throw new UsageError("modelSettings.maxOutputTokens must be 1 or more.");
    if (!(Number.isFinite(value) && value >= 0)) throw new UsageError(`modelSettings.${name} must be a number from 0.`);
  }
}

/** A name is resolved as a fork's is, so that the agent's key and address do not follow it to another provider. */
async function takeModel(session: Session, given: string | Model): Promise<Model> {
  const { agent, journal } = session;
  const named =
    typeof given === "string" &&
    (agent.models.find(({ id }) => id === given) ?? agent.overridden({ model: given }).models[0]);
  const model = named || (given as Model);
  if (typeof model?.stream !== "function")
    throw new UsageError('beforeModel must give `model` as "provider/name" or a model.');
  await agent.requirePrices(journal.thread.run.limits, { stepModel: model });
  if (model !== session.stepModel)
    session.redactor = joinRedactors(session.redactor, createRedactor(false, model.secrets?.() ?? []));
  session.stepModel = model;
  return model;
}
