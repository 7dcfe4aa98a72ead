import {
  type Claim,
  decide,
  type JournalEvent,
  type Model,
  ModelError,
  type ModelInfo,
  type NewEvent,
  type RunState,
  Transcript,
} from "../../core/index.ts";
import { ResolvedAgent } from "../../runtime/config.ts";
import { Journal } from "../../runtime/journal.ts";
import type { AgentOptions } from "../../runtime/options.ts";
import { perform, type SlowEffect } from "../../runtime/perform.ts";
import { openSession } from "../../runtime/run.ts";
import type { Session } from "../../runtime/session.ts";
import { memoryStore } from "../../stores/memory.ts";
import { standInFor } from "./stand-in-tool.ts";

const NOWHERE: Claim = {
  epoch: 0,
  events: [],
  append: async () => {},
  listen: () => {},
  readSecrets: async () => ({}),
  addSecrets: async () => {},
  release: async () => {},
};

/** A journal that goes on from where a transcript stands, stores nothing, and leaves the transcript as it is. */
export class Scratch extends Journal {
  readonly made: NewEvent[] = [];
  readonly #whole: Transcript;

  constructor(whole: Transcript, changes: Partial<RunState> = {}, claim: Claim = NOWHERE) {
    const run = { ...whole.thread.run, ...changes } as RunState;
    super(claim, run.threadId, [], new Transcript([], { ...whole.thread, run }));
    this.#whole = whole;
  }

  override async transcript(): Promise<Transcript> {
    return this.#whole;
  }

  override record(event: NewEvent): void {
    this.made.push(event);
    super.record(event);
  }
}

/** Today's agent, with the recording's models in place of its own and with nothing that reaches outside. */
export class StandIn {
  readonly resolved: ResolvedAgent;
  readonly #store = memoryStore();
  #reply: Model["stream"] = () => Promise.reject(new Error("A replay asks no model."));

  constructor(options: AgentOptions<unknown>, models: readonly ModelInfo[]) {
    const own = [options.model ?? []].flat().filter((model) => typeof model !== "string");
    const model = (models.length > 0 ? models : [{ id: "none" }]).map((info): Model => {
      const real = own.find(({ id }) => id === info.id);
      return { ...info, countTokens: real?.countTokens?.bind(real), stream: (...asked) => this.#reply(...asked) };
    });
    // A recorded result has been through `afterTool` already.
    const hooks = { ...options.hooks, afterTool: undefined };
    const unplugged = { repairModel: undefined, embedder: undefined, tools: options.tools?.map(standInFor) };
    this.resolved = new ResolvedAgent({ ...options, ...unplugged, model, hooks });
  }

  on(journal: Journal): Session 
    return openSession(this.resolved, this.#store, journal, undefined);

  perform(journal: Journal, effect: SlowEffect): Promise<NewEvent[]> 
    return perform(this.on(journal), effect, new AbortController());

  /** Takes a step that has started as far as its first request. `summary` is what the model wrote when it was asked for one. */
  async reachRequest(journal: Scratch, summary: JournalEvent<"context.compacted">["summary"]): Promise<void> {
    const reached = new Error("The request is not sent.");
    this.#reply = async () => {
      if (journal.made.at(-1)?.type === "model.requested") throw reached;
      if (summary === undefined) throw new ModelError("bad_request", "The recording has no summary here.");
      return { text: summary, calls: [], finish: "stop" };
    };
    try {
      for (let [effect] = decide(journal.thread); effect?.type === "askModel" || effect?.type === "compact"; ) {
        for (const event of await this.perform(journal, effect)) journal.record(event);
        [effect] = journal.thread.run.asking?.failures.length ? [] : decide(journal.thread);
      }
    } catch (error) {
      if (error !== reached) throw error;
    }
  }
}
