import {
  CALL_TOOL,
  isInStep,
  type Message,
  type ModelRequest,
  SEARCH_TOOLS,
  type StepControl,
  type ToolCall,
  type ToolDefinition,
  type ToolSpec,
} from "../../core/index.ts";
import { catalogOf, queryLanguageFor } from "./catalog.ts";

/** A step's tools as its model is shown them. */
export interface ToolView {
  /** What the model is sent. */
  readonly sent: readonly ToolDefinition[];
  /** What its reply is read against: the same, with the tools that `call_tool` reaches. */
  readonly read: readonly ToolDefinition[];
  /** The history with each call to a tool that is out of view as the model makes it, through `call_tool`. */
  history(messages: ModelRequest["messages"]): ModelRequest["messages"];
}

const views = new WeakMap<readonly ToolSpec[], ToolView>();

/** The same view from step to step unless a step names its own tools, so that renderings stay cached. */
export function toolView(offered: readonly ToolSpec[], control?: StepControl): ToolView {
  // No provider can be made to call a tool that the request does not define.
  const forced = typeof control?.toolChoice === "object" ? control.toolChoice.tool : undefined;
  if (control?.tools || forced) {
    return viewOf(
      offered.filter((spec) => spec.forDeferred || isInStep(spec.name, control)),
      forced,
    );
  }
  const view = views.get(offered) ?? viewOf(offered);
  views.set(offered, view);
  return view;
}

function viewOf(tools: readonly ToolSpec[], forced?: string): ToolView {
  const reaches = tools.filter(({ deferred, name }) => deferred && name !== forced);
  if (reaches.length === 0) {
    const sent = tools.some(({ forDeferred }) => forDeferred) ? tools.filter(({ forDeferred }) => !forDeferred) : tools;
    return { sent, read: sent, history: (messages) => messages };
  }
  const guide = `Give a tool's name, or a few words ${queryLanguageFor(reaches)}. There are ${reaches.length}. ${catalogOf(reaches)}`;
  const sent = tools
    .filter(({ deferred, name }) => !deferred || name === forced)
    .map((spec) => (spec.name === SEARCH_TOOLS ? { ...spec, description: `${spec.description} ${guide}` } : spec));
  const read = sent.map((spec) => (spec.name === CALL_TOOL ? { ...spec, reaches } : spec));
  return { sent, read, history: wrapper(new Set(sent.map(({ name }) => name))) };
}

/** A model that saw itself call a tool by name would do so again, and some providers refuse a call to one not defined. */
function wrapper(inView: ReadonlySet<string>): ToolView["history"] {
  const known = new WeakMap<Message, Message>();
  const wrap = (call: ToolCall): ToolCall =>
    inView.has(call.tool) ? call : { ...call, tool: CALL_TOOL, input: { name: call.tool, input: call.input } };
  return (messages) =>
    messages.map((message) => {
      if (message.role === "user") return message;
      const wrapped =
        known.get(message) ??
        (message.role === "tool"
          ? { ...message, call: wrap(message.call) }
          : { ...message, calls: message.calls.map(wrap) });
      known.set(message, wrapped);
      return wrapped;
    });
}
