import type { LiveEvent, RunEvent } from "../../core/index.ts";
import type { Watcher } from "../dispatcher.ts";

type Streamed = Extract<LiveEvent, { text: string }>;

interface UnderWay {
  readonly texts: Map<string, Streamed>;
  /** Each running call's latest, unless it is text: a reader appends that, and may have had it already. */
  readonly progress: Map<string, LiveEvent>;
}

/** Passes events to watchers, and keeps the text and progress of each step under way for those who join in the middle of it. */
export class LiveRuns {
  readonly #watchers = new Map<string, Set<Watcher>>();
  readonly #underWay = new Map<string, UnderWay>();
  /** By top-level run, the sub-agents' runs that have been under way. */
  readonly #below = new Map<string, Set<string>>();

  watch(runId: string, watcher: Watcher): () => void {
    const watchers = this.#watchers.get(runId) ?? new Set();
    this.#watchers.set(runId, watchers.add(watcher));
    const kept = this.#underWay.get(runId);
    for (const event of kept ? [...kept.texts.values(), ...kept.progress.values()] : []) watcher.event(event);
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.#watchers.delete(runId);
    };
  }

  publish(event: RunEvent, rootId: string = event.runId): void {
    this.#keep(event, rootId);
    for (const watcher of this.#watchers.get(event.runId) ?? []) watcher.event(event);
    if (event.type === "subagent.relayed") this.publish(event.event, rootId);
  }

  /** The driver of this run, and so of its sub-agents, has let go. */
  forget(rootId: string): void {
    for (const runId of [rootId, ...(this.#below.get(rootId) ?? [])]) this.#underWay.delete(runId);
    this.#below.delete(rootId);
  }

  #keep(event: RunEvent, rootId: string): void {
    const kept = this.#underWay.get(event.runId);
    if (event.type === "text.streamed" || event.type === "reasoning.streamed") {
      const { texts } = kept ?? this.#begin(event.runId, rootId);
      texts.set(event.type, { ...event, text: (texts.get(event.type)?.text ?? "") + event.text });
    } else if (event.type === "tool.progressed" && typeof event.data !== "string")
      (kept ?? this.#begin(event.runId, rootId)).progress.set(event.callId, event);
    else if (event.type === "stream.reset" || event.type === "model.replied") kept?.texts.clear();
    else if (event.type === "tool.finished") kept?.progress.delete(event.callId);
    else if (event.type === "run.finished") this.#underWay.delete(event.runId);
  }

  #begin(runId: string, rootId: string): UnderWay {
    const kept = { texts: new Map(), progress: new Map() };
    if (runId !== rootId) this.#below.set(rootId, (this.#below.get(rootId) ?? new Set()).add(runId));
    this.#underWay.set(runId, kept);
    return kept;
  }
}
