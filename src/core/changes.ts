import { append } from "./chain.ts";
import { runtimeNote } from "./messages.ts";
import type { RunningThread, RunState } from "./state.ts";
import { addUsage, type Usage } from "./usage.ts";

// Small changes of state that the parts of the fold share.

export function withRun(thread: RunningThread, change: Partial<RunState>): RunningThread {
  return { ...thread, run: { ...thread.run, ...change } };
}

export function spend(thread: RunningThread, usage: Usage | undefined): RunningThread {
  return usage ? withRun(thread, { usage: addUsage(thread.run.usage, usage) }) : thread;
}

/** Adds a word from the runtime to what the model sees. */
export function tell(thread: RunningThread, text: string): RunningThread {
  return { ...thread, history: append(thread.history, runtimeNote(text, thread.seq)) };
}

export function including(names: readonly string[], name: string): readonly string[] {
  return names.includes(name) ? names : [...names, name];
}
