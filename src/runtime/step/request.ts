import {
  type Example,
  isOffered,
  type Message,
  type ModelRequest,
  omitImages,
  omittedImagesOf,
  type Part,
  type ProtocolName,
  type RunningThread,
  type RunPolicy,
  type ToolSpec,
  withoutTime,
} from "../../core/index.ts";
import { exampleMessages, protocolFor } from "../../protocols/index.ts";
import type { Marking } from "../../safety/index.ts";
import { toolView } from "../../tools/search/view.ts";

export interface Request {
  /** What the run asks, before examples and protocol. The reply is read against this. */
  readonly neutral: ModelRequest;
  /** What the model is given. */
  readonly sent: ModelRequest;
}

/** Builds requests from journalled state alone, which is what lets any past request be shown exactly. */
export function requestBuilder(
  thread: RunningThread,
  protocol: ProtocolName,
  marking: Pick<Marking, "apply">,
): (history: readonly Message[]) => Request {
  const { config, run } = thread;
  const { examples = [] } = run;
  const { control, last } = run.asking ?? {};
  const view = toolView(offeredTools(config?.tools ?? [], run.policy), control);
  const toolChoice = last ? "none" : control?.toolChoice;
  return (history) => {
    const neutral: ModelRequest = {
      instructions: config?.instructions ?? "",
      messages: marking.apply(omitImages(history, omittedImagesOf(thread))),
      tools: view.read,
      ...(toolChoice && { toolChoice }),
      ...(control?.modelSettings && { settings: control.modelSettings }),
      ...(config?.output && { outputSchema: config.output.schema }),
    };
    const shown = examples.length > 0 ? [...datedExamples(examples, history), ...neutral.messages] : neutral.messages;
    const taught = { ...neutral, tools: view.sent, messages: view.history(shown) };
    return { neutral, sent: protocolFor(protocol).prepare(taught) };
  };
}

const dated = new WeakMap<readonly Example[], { date: Part | undefined; messages: readonly Message[] }>();

/** A real task ends with the date. Unless the examples' tasks do too, a weak model sees no likeness and ignores them. */
function datedExamples(examples: readonly Example[], history: readonly Message[]): readonly Message[] {
  const isDate = (part: Part): boolean => part.type === "text" && part.note === "date";
  const date = history.find(({ parts }) => parts.some(isDate))?.parts.find(isDate);
  const known = dated.get(examples);
  if (known && known.date === date) return known.messages;
  // With the hour, no two threads would begin alike, and the provider's cache would never hold the examples.
  const day = date?.type === "text" && { ...date, text: withoutTime(date.text) };
  const messages = exampleMessages(examples).map((each) =>
    day && each.role === "user" ? { ...each, parts: [...each.parts, day] } : each,
  );
  dated.set(examples, { date, messages });
  return messages;
}

const offeredByPolicy = new WeakMap<RunPolicy, { all: readonly ToolSpec[]; offered: readonly ToolSpec[] }>();

/** The same array from step to step, and the agent's own when all are offered, so that models serialise it once. */
export function offeredTools(all: readonly ToolSpec[], policy: RunPolicy): readonly ToolSpec[] {
  const known = offeredByPolicy.get(policy);
  if (known?.all === all) return known.offered;
  const offered = all.every((spec) => isOffered(spec, policy)) ? all : all.filter((spec) => isOffered(spec, policy));
  offeredByPolicy.set(policy, { all, offered });
  return offered;
}
