import type { Model, Store } from "../core/index.ts";
import { memoryStore } from "../stores/memory.ts";

/** Two of these turns are worth a snapshot, and a few fill the window. */
export const FILLER = "lorem ipsum dolor ".repeat(200);

export interface Aging {
  readonly model: Model;
  readonly store: Store;
  /** The model's next replies. Without one it says "Noted.", and each summary is `summary`. */
  readonly replies: (string | { readonly tool: string; readonly input: object })[];
  summary: string;
  /** Each message of the latest request that was not for a summary. */
  seen: string;
  /** Whether anything has read the thread's first event since this was last asked. */
  readFromStart(): boolean;
}

/** A model with a small window, for an agent that has tools, and a store that tells how far back it was read. */
export function aging(): Aging {
  const inner = memoryStore();
  let fromStart = false;
  const readThread: Store["readThread"] = (threadId, range) => {
    fromStart ||= !range?.after;
    return inner.readThread(threadId, range);
  };
  const stream: Model["stream"] = async ({ tools, messages }) => {
    if (tools?.length) made.seen = JSON.stringify(messages);
    const reply = tools?.length ? (made.replies.shift() ?? "Noted.") : made.summary;
    if (typeof reply === "string") return { text: reply, calls: [], finish: "stop" };
    return { text: "", calls: [{ name: reply.tool, arguments: JSON.stringify(reply.input) }], finish: "stop" };
  };
  const made: Aging = {
    ...{ replies: [], summary: "They talked.", seen: "" },
    model: { id: "test/small", contextWindow: 8000, stream },
    store: { ...inner, readThread },
    readFromStart(): boolean {
      const was = fromStart;
      fromStart = false;
      return was;
    },
  };
  return made;
}
