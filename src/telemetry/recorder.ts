import type { Context, SpanContext } from "@opentelemetry/api";
import { isJournalled, type JournalEvent, type RunEvent, type Store } from "../core/index.ts";
import { inputMessages, remoteParent } from "./conventions.ts";
import { DriveSpans } from "./drive-spans.ts";
import { RunFacts } from "./facts.ts";
import { Operation, type Telemetry } from "./operation.ts";

interface Watched {
  facts: RunFacts;
  /** When it was last started or resumed, and what was decided or said then, until it proves to be driven here. */
  taken?: { readonly at: number; readonly resumed: boolean };
  decisions: JournalEvent[];
  spans?: DriveSpans;
  /** The span of its last stretch in this process. */
  earlier?: SpanContext;
}

const MOST_RUNS_AT_REST = 1_000;

/** Sorts events by run, and gives each stretch of a run its spans and its place in a trace. */
export class Recorder {
  readonly #telemetry: Telemetry;
  readonly #store?: Pick<Store, "readRun">;
  readonly #driven = new Map<string, Watched>();
  /** Runs that wait, or are queued for a worker. Most never come back here, so the oldest are forgotten. */
  readonly #atRest = new Map<string, Watched>();
  /** By outermost run: its events wait in line while the store is asked about it. */
  readonly #lines = new Map<string, Promise<void>>();
  /** A sub-agent that shares this listener is heard twice: through its parent first, then by itself. */
  readonly #heard = new WeakSet<JournalEvent>();

  constructor(telemetry: Telemetry, store?: Pick<Store, "readRun">) {
    this.#telemetry = telemetry;
    this.#store = store;
  }

  hear(outer: RunEvent): void {
    let event = outer;
    let caller: { runId: string; callId: string } | undefined;
    for (; event.type === "subagent.relayed"; event = event.event) caller = event;
    if (!isJournalled(event) || this.#heard.has(event)) return;
    this.#heard.add(event);
    const stored = event;
    const active = this.#telemetry.api.context.active();
    const record = (history?: readonly JournalEvent[]): void => {
      const above = caller && this.#driven.get(caller.runId)?.spans?.contextOf(caller.callId);
      this.#record(stored, above, active, history);
    };
    const store = stored.type === "run.resumed" ? this.#store : undefined;
    const line = this.#lines.get(outer.runId);
    if (!store && !line) {
      record();
      return;
    }
    const next = Promise.resolve(line)
      .then(() => store?.readRun(stored.runId).catch(() => undefined))
      .then(record)
      .catch(process.emitWarning)
      .finally(() => this.#lines.get(outer.runId) === next && this.#lines.delete(outer.runId));
    this.#lines.set(outer.runId, next);
  }

  async close(): Promise<void> {
    await Promise.all(this.#lines.values());
    for (const { spans } of this.#driven.values()) spans?.abandon();
    this.#driven.clear();
  }

  #record(event: JournalEvent, above: Context | undefined, active: Context, history?: readonly JournalEvent[]): void {
    const { runId, type } = event;
    const run = this.#driven.get(runId) ??
      this.#atRest.get(runId) ?? { facts: new RunFacts(this.#telemetry.content), decisions: [] };
    // A late result is no sign that the run is being driven.
    if (type === "tool.reported" && !run.spans) return;
    if (type === "run.resumed") {
      run.spans?.abandon();
      run.spans = undefined;
    }
    if (history) run.facts = new RunFacts(this.#telemetry.content);
    for (const earlier of history ?? []) if (earlier.seq < event.seq) run.facts.learn(earlier);
    // `enqueue`, `settle` and `steer` journal some events and drive nothing, so only the others open a span.
    if (type === "run.started" || type === "run.resumed") run.taken = { at: event.at, resumed: type === "run.resumed" };
    else if (!run.spans && (type === "decision.made" || type === "message.received")) run.decisions.push(event);
    else if (type !== "agent.configured" && type !== "run.forked") {
      run.spans ??= this.#open(run, event, above, active);
      run.spans.draw(event);
    }
    run.facts.learn(event);
    if (type === "run.finished") run.spans = undefined;

    this.#driven.delete(runId);
    this.#atRest.delete(runId);
    const isOver = type === "run.finished" && (event.status === "completed" || event.status === "cancelled");
    if (!isOver) (run.spans ? this.#driven : this.#atRest).set(runId, run);
    if (this.#atRest.size > MOST_RUNS_AT_REST) this.#atRest.delete(this.#atRest.keys().next().value as string);
  }

  #open(run: Watched, first: JournalEvent, above: Context | undefined, active: Context): DriveSpans {
    const { facts, earlier, taken } = run;
    const remote = remoteParent(facts.traceparent);
    const agent = new Operation(this.#telemetry, {
      operation: "invoke_agent",
      subject: facts.agent,
      at: (taken ?? first).at,
      parent: above ?? (remote ? this.#telemetry.api.trace.setSpanContext(active, remote) : active),
      links: earlier && [{ context: earlier }],
      labels: { "gen_ai.agent.name": facts.agent },
      attributes: {
        "gen_ai.conversation.id": first.threadId,
        "glassloop.run.id": first.runId,
        "glassloop.run.labels": facts.labels && [...facts.labels],
        "glassloop.run.background": facts.background,
        // A queued run is taken up by `resume` too, but has not begun before.
        "glassloop.run.resumed": taken?.resumed === true && (facts.step > 0 || facts.agent === undefined),
      },
    });
    run.earlier = agent.span.spanContext();
    const spans = new DriveSpans(this.#telemetry, facts, agent);
    const { task } = facts;
    if (task) agent.setContent("gen_ai.input.messages", () => inputMessages(task));
    for (const decision of run.decisions.splice(0)) spans.draw(decision);
    run.taken = undefined;
    return spans;
  }
}
