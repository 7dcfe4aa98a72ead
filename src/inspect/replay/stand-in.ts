import {
  type Claim,
  type JournalEvent,
  type Model,
  ModelError,
  type ModelInfo,
  type ModelReply,
  type RunEvent,
  type ThreadState,
} from "../../core/index.ts";
import { Blueprint } from "../../runtime/config.ts";
import { Journal } from "../../runtime/journal.ts";
import type { AgentOptions } from "../../runtime/options.ts";
import { openSession } from "../../runtime/run.ts";
import type { Session } from "../../runtime/session.ts";
import { makeRoom } from "../../runtime/step/prepare.ts";
import { memoryStore } from "../../stores/memory.ts";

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
  readonly blueprint: Blueprint;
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
    this.blueprint = new Blueprint({ ...options, model, repairModel: undefined, hooks });
  }

  /** For the runtime's own checks, as if the run stood at this state. */
  at(thread: ThreadState, listener?: (event: RunEvent) => void): Session {
    const journal = new Journal(NOWHERE, thread.run?.threadId ?? "", [listener]);
    journal.state = thread;
    return openSession(this.blueprint, this.#store, journal, undefined);
  }

  /** The compactions that today's window would make before this request. `summary` is what the model wrote then. */
  async compactionsAt(
    thread: ThreadState,
    { model: id, protocol }: JournalEvent<"model.requested">,
    summary: string | undefined,
  ): Promise<JournalEvent<"context.compacted">[]> {
    const made: JournalEvent<"context.compacted">[] = [];
    const session = this.at(thread, (event) => event.type === "context.compacted" && made.push(event));
    const model = this.blueprint.models.find((each) => each.id === id);
    this.#summary = summary;
    if (model) await makeRoom(session, model, protocol, new AbortController().signal);
    await session.journal.flush();
    return made;
  }

  #recordedSummary(): ModelReply {
    if (this.#summary === undefined) throw new ModelError("bad_request", "The recording has no summary here.");
    return { text: this.#summary, calls: [], finish: "stop" };
  }
}
