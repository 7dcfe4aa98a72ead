import type { LiveEvent, RunEvent } from "../../core/index.ts";
import type { Watcher } from "../dispatcher.ts";

type Streamed = Extract<LiveEvent, { text: string }>;

/** Passes events to watchers, and keeps the text of each step under way for those who join in the middle of it. */
export class LiveRuns {
  readonly #watchers = new Map<string, Set<Watcher>>();
  readonly #streamed = new Map<string, { readonly rootId: string; readonly texts: Map<string, Streamed> }>();

  watch(runId: string, watcher: Watcher): () => void {
    const watchers = this.#watchers.get(runId) ?? new Set();
    this.#watchers.set(runId, watchers.add(watcher));
    for (const event of this.#streamed.get(runId)?.texts.values() ?? []) watcher.event(event);
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.#watchers.delete(runId);
    };
  }

  publish(event: RunEvent, rootId: string = event.runId): void {
    if (event.type === "text.streamed" || event.type === "reasoning.streamed") this.#keep(event, rootId);
    else if (event.type === "stream.reset" || event.type === "model.replied") this.#streamed.delete(event.runId);
    for (const watcher of this.#watchers.get(event.runId) ?? []) watcher.event(event);
    if (event.type === "subagent.relayed") this.publish(event.event, rootId);
  }

  /** The driver of this run, and so of its sub-agents, has let go. */
  forget(rootId: string): void {
    for (const [runId, kept] of this.#streamed) if (kept.rootId === rootId) this.#streamed.delete(runId);
  }

  #keep(event: Streamed, rootId: string): void {
    const kept = this.#streamed.get(event.runId) ?? { rootId, texts: new Map<string, Streamed>() };
    kept.texts.set(event.type, { ...event, text: (kept.texts.get(event.type)?.text ?? "") + event.text });
    this.#streamed.set(event.runId, kept);
  }
}
