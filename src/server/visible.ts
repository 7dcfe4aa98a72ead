import type { RunEvent } from "../core/index.ts";
import type { Caller } from "./auth.ts";

/** An event as this caller may see it. A user gets every event, for `seq` and the fold, but no raw-request material. */
export function visibleTo(caller: Caller, event: RunEvent): RunEvent {
  if (caller.role === "operator") return event;
  switch (event.type) {
    case "agent.configured": {
      const { name, tools, models, protocol } = event.config;
      const bare = tools.map((tool) => ({ ...tool, description: "", inputSchema: {} }));
      return { ...event, config: { name, instructions: "", tools: bare, models, protocol } };
    }
    case "examples.chosen":
      return { ...event, examples: [] };
    case "note.added":
      return { ...event, text: "" };
    case "run.started":
      return { ...event, context: undefined };
    case "run.forked": {
      const { type, threadId, runId, seq, at, from, step } = event;
      return { type, threadId, runId, seq, at, from, step };
    }
    case "model.replied":
      return {
        ...event,
        providerData: undefined,
        calls: event.calls.map((call) => ({ ...call, providerData: undefined })),
      };
    case "subagent.relayed":
      return { ...event, event: visibleTo(caller, event.event) };
    default:
      return event;
  }
}
