import type { JournalEvent, JsonObject, Part, StepControl } from "../core/index.ts";

/** What later events of a run take for granted. It can be learnt again from the journal. */
export class RunFacts {
  agent?: string;
  traceparent?: string;
  labels?: readonly string[];
  background?: boolean;
  /** Of the latest step. */
  control?: StepControl;
  /** The latest reply's calls and those below them, by id. */
  readonly calls = new Map<string, { tool: string; input: JsonObject; providerId?: string }>();
  step = 0;
  /** Until the first step, and only where content is recorded: a queue's worth of tasks can be large. */
  task?: readonly Part[];
  readonly #keepsTask: boolean;

  constructor(keepsTask: boolean) {
    this.#keepsTask = keepsTask;
  }

  learn(event: JournalEvent): void {
    if (event.type === "run.started") {
      this.agent = event.agent;
      this.traceparent = event.traceparent;
      this.labels = event.labels;
      this.background = event.background;
      if (this.#keepsTask) this.task = event.input;
    } else if (event.type === "step.started") {
      this.step = event.step;
      this.control = event.control;
      this.task = undefined;
    } else if (event.type === "model.replied") {
      this.calls.clear();
      for (const [at, call] of event.calls.entries()) this.calls.set(`${this.step}.${at + 1}`, { ...call });
    } else if (event.type === "tool.called") {
      this.calls.set(event.callId, { tool: event.tool, input: event.input });
    } else if (event.type === "tool.replaced") {
      this.#change(event.callId, { tool: event.tool });
    } else if (event.type === "tool.checked" && event.verdict.ok && event.verdict.input) {
      this.#change(event.callId, { input: event.verdict.input });
    } else if (event.type === "decision.made" && event.decision.type === "approve" && event.decision.input) {
      this.#change(event.callId, { input: event.decision.input });
    }
  }

  #change(callId: string, changes: { tool: string } | { input: JsonObject }): void {
    const call = this.calls.get(callId);
    if (call) Object.assign(call, changes);
  }
}
