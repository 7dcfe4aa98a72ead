import {
  type Claim,
  type JournalEvent,
  type Model,
  ModelError,
  type ModelInfo,
  type ModelReply,
  type ThreadState,
  Transcript,
} from "../../core/index.ts";
import { ResolvedAgent } from "../../runtime/config.ts";
import { Journal } from "../../runtime/journal.ts";
import type { AgentOptions } from "../../runtime/options.ts";
import { openSession } from "../../runtime/run.ts";
import type { Session } from "../../runtime/session.ts";
import { compact, measuring } from "../../runtime/step/compact.ts";
import { memoryStore } from "../../stores/memory.ts";
import { overflowOf } from "../../window/index.ts";

const NOWHERE: Claim = {
  epoch: 0,
  events: [],
  append: async () => {},
  listen: () => {},
  readSecrets: async () => ({}),
  addSecrets: async () => {},
  release: async () => {},
};

/** Today's agent on the recording's models, which cannot be asked anything, and a journal that keeps nothing. */
export class StandIn {
  readonly resolved: ResolvedAgent;
  readonly #store = memoryStore();
  #summary?: string;

  constructor(options: AgentOptions<unknown>, models: readonly ModelInfo[]) {
    const own = [options.model ?? []].flat().filter((model) => typeof model !== "string");
    const standIns = models.map((info): Model => {
      const real = own.find(({ id }) => id === info.id);
      return { ...info, countTokens: real?.countTokens?.bind(real), stream: async () => this.#recordedSummary() };
    });
    // A recorded result has been through `afterTool` already.
    const hooks = { ...options.hooks, afterTool: undefined };
    const model = standIns.length > 0 ? standIns : { id: "none", stream: async () => this.#recordedSummary() };
    this.resolved = new ResolvedAgent({ ...options, model, repairModel: undefined, hooks });
  }

  /** For the runtime's own checks, as if the run stood at this state. */
  at(thread: ThreadState): Session {
    const journal = new Journal(NOWHERE, thread.run?.threadId ?? "", [], new Transcript([], thread));
    return openSession({ agent: this.resolved, store: this.#store, journal });
  }

  /** The compactions that today's window would make before this request. `summary` is what the model wrote then. */
  async compactionsAt(
    thread: ThreadState,
    { model: id, protocol }: JournalEvent<"model.requested">,
    summary: string | undefined,
  ): Promise<JournalEvent<"context.compacted">[]> {
    const session = this.at(thread);
    const attempt = { position: this.resolved.models.findIndex((each) => each.id === id), protocol };
    const window = attempt.position < 0 ? undefined : measuring(session, attempt);
    if (!window || overflowOf(window) === undefined) return [];
    this.#summary = summary;
    const made = await compact(session, { type: "compact", ...attempt, refused: false }, new AbortController().signal);
    for (const event of made) if (event.type === "model.failed") throw new Error(event.reason.message);
    return made.filter((event) => event.type === "context.compacted") as JournalEvent<"context.compacted">[];
  }

  #recordedSummary(): ModelReply {
    if (this.#summary === undefined) throw new ModelError("bad_request", "The recording has no summary here.");
    return { text: this.#summary, calls: [], finish: "stop" };
  }
}
