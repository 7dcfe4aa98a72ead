import { type Message, type ModelRequest, runtimeNote, type ToolChoice } from "../../core/index.ts";
import { wireName } from "./names.ts";

export type ForcedChoice = Exclude<ToolChoice, "none">;

export const ASKED_IN_WORDS = "cannot be made to call a tool here, so it is now asked in words";

/** The request's choice, if it demands a call. */
export function forcedChoice({ tools, toolChoice }: ModelRequest): ForcedChoice | undefined {
  return tools.length > 0 && toolChoice !== "none" ? toolChoice : undefined;
}

export function isAboutForcing(providerError: string): boolean {
  return /tool.?choice|forc(ed|es|ing) tool/i.test(providerError);
}

export function demandFor(choice: ForcedChoice, nameOf: (tool: string) => string = wireName): Message {
  return runtimeNote(`(Call ${choice === "required" ? "a tool" : nameOf(choice.tool)} now. Do not answer yet.)`, 0);
}

/** The messages with a forced choice put in words. Those go last, so that the cached prefix holds. */
export function withDemand(request: ModelRequest, nameOf?: (tool: string) => string): readonly Message[] {
  const { messages } = request;
  const choice = forcedChoice(request);
  if (!choice) return messages;
  const demand = demandFor(choice, nameOf);
  const last = messages.at(-1);
  // Many chat templates insist that the speakers take turns.
  if (last?.role === "user") return messages.with(-1, { ...last, parts: [...last.parts, ...demand.parts] });
  return [...messages, demand];
}
