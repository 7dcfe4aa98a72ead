import {
  type Claim,
  decide,
  type JournalEvent,
  type Model,
  ModelError,
  type ModelInfo,
  type NewEvent,
  type RunState,
  type ThreadState,
  Transcript,
} from "../../core/index.ts";
import { ResolvedAgent } from "../../runtime/config.ts";
import { afterHandoff, handoffTargets } from "../../runtime/handoff.ts";
import { Journal } from "../../runtime/journal.ts";
import type { AgentOptions, Hooks } from "../../runtime/options.ts";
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

  constructor(whole: Transcript, changes: Partial<RunState> = {}) {
    const run = { ...whole.thread.run, ...changes } as RunState;
    super(NOWHERE, run.threadId, [], new Transcript([], { ...whole.thread, run }));
    this.#whole = whole;
  }

  override get steps(): Transcript["steps"] {
    return this.#whole.steps;
  }

  override async transcript(): Promise<Transcript> {
    return this.#whole;
  }

  override record(event: NewEvent): void {
    this.made.push(event);
    super.record(event);
  }
}

/** Today's agent that is at work on a recorded thread, with the recording's models in place of its own. */
export class StandIn {
  readonly resolved: ResolvedAgent;
  /** The real agent's. */
  readonly options: AgentOptions<unknown>;
  readonly #locals: unknown;
  readonly #store = memoryStore();
  #reply: Model["stream"] = () => Promise.reject(new Error("A replay asks no model."));

  constructor(owner: AgentOptions<unknown>, { config, run }: ThreadState, locals: unknown) {
    const target = config?.owner === undefined ? undefined : handoffTargets(owner).get(config.name);
    const options = target ? afterHandoff(owner, target) : owner;
    const { beforeModel } = options.hooks ?? {};
    const hooks: Hooks = {
      ...options.hooks,
      // A recorded result has been through it already.
      afterTool: undefined,
      beforeModel: async (...given) => {
        const changes = await beforeModel?.(...given);
        if (!changes?.model) return changes;
        const { model } = changes;
        return { ...changes, model: this.#model({ id: typeof model === "string" ? model : model.id }) };
      },
    };
    this.options = options;
    this.#locals = locals;
    this.resolved = new ResolvedAgent({
      ...{ ...options, hooks, repairModel: undefined, embedder: undefined },
      model: (config?.models.length ? config.models : [{ id: "none" }]).map((info) => this.#model(info)),
      instructions: run?.overrides?.instructions ?? options.instructions,
      tools: options.tools?.map(standInFor),
    }).forClient(run?.client);
  }

  #model(info: ModelInfo): Model {
    const real = [this.options.model]
      .flat()
      .find((each): each is Model => typeof each === "object" && each.id === info.id);
    const countTokens = real?.countTokens?.bind(real);
    return { ...info, countTokens, stream: (...asked) => this.#reply(...asked) };
  }

  on(journal: Journal): Session {
    const chosen = journal.thread.run.asking?.control?.model;
    const session = openSession({ agent: this.resolved, store: this.#store, journal }, { locals: this.#locals });
    return { ...session, stepModel: chosen && this.#model(chosen) };
  }

  perform(journal: Journal, effect: SlowEffect): Promise<NewEvent[]> {
    return perform(this.on(journal), effect, new AbortController());
  }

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
