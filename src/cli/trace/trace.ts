import {
  type AgentConfig,
  counted,
  type EndStatus,
  isJournalled,
  type JournalEvent,
  type ModelInfo,
  type RunEvent,
  type RunResult,
  type RunState,
  stepsTaken,
  type ThreadState,
  Transcript,
  usageOf,
} from "../../core/index.ts";

import { type Colour, paint } from "../terminal/output.ts";
import { deadline, dotted, duration, safeLine } from "../terminal/text.ts";
import { CallTree } from "./call-tree.ts";
import { changeRows } from "./changes.ts";
import { rowsOf, sourceText, usageText, warning } from "./describe.ts";
import { heading, type Layout, layOut, type Row } from "./rows.ts";

const ENDINGS: Readonly<Record<EndStatus, readonly [string, Colour]>> = {
  completed: ["✓", "green"],
  waiting: ["?", "yellow"],
  stopped: ["■", "yellow"],
  cancelled: ["■", "yellow"],
  failed: ["✗", "red"],
};

/** Turns one run's events into lines. It knows nothing else, so a stored run reads as the live one did. */
export class Trace {
  readonly #layout: Layout;
  readonly #models: readonly ModelInfo[];
  readonly #earlierConfig?: AgentConfig;
  readonly #shownAddresses = new Set<string>();
  readonly #subagents = new Map<string, Trace>();
  readonly #transcript = new Transcript();
  readonly #tree: CallTree;
  /** A step's heading waits for the reply, so that it can hold the time and tokens, unless a row comes first. */
  #untitledStep?: string;
  #shownModel?: string;
  /** Worth a row only if another model takes over. Otherwise the ending says it. */
  #lastFailure?: JournalEvent<"model.failed">;

  /** `models` and `config` are the thread's, which a run's own events give only if they changed. */
  constructor(layout: Layout, models: readonly ModelInfo[] = [], config?: AgentConfig) {
    this.#earlierConfig = config;
    this.#layout = layout;
    this.#models = models;
    this.#tree = new CallTree(layout.full);
  }

  get result(): RunResult<unknown> | undefined {
    return this.#transcript.result;
  }

  get run(): RunState | undefined {
    return this.#transcript.thread.run;
  }

  linesOf(event: RunEvent): string[] {
    if (event.type === "subagent.relayed") return this.#nested(event.callId, event.event);
    if (!isJournalled(event)) return [];
    const before = this.#transcript.thread;
    this.#transcript.add(event);
    const { run, taint } = this.#transcript.thread;
    if (!run) return [];
    const headings = this.#headings(event, run);
    const rows = this.#tree.arrange(event, run, [
      ...this.#fallback(event),
      ...rowsOf(event, run),
      ...this.#forDeveloper(event, before),
    ]);
    if (event.type === "run.finished") return [...rows.flatMap((row) => layOut(row, this.#layout)), ...headings];
    const sources = taint.slice(before.taint.length).map(sourceText);
    if (sources.length > 0)
      rows.push({ label: "taint", textColour: "dim", text: `untrusted text from ${sources.join(", ")}` });
    if (rows.length > 0) headings.push(...this.#stepHeading(""));
    return [...headings, ...rows.flatMap((row) => layOut(row, this.#layout))];
  }

  /** Takes in an event whose lines are not wanted. */
  skip(event: RunEvent): [] {
    this.linesOf(event);
    this.#shownAddresses.clear();
    this.#shownModel = undefined;
    return [];
  }

  #headings(event: JournalEvent, run: RunState): string[] {
    switch (event.type) {
      case "run.started": {
        this.#subagents.clear();
        const { dryRun, readOnly, allowTools, autoApprove } = run.policy;
        const policy = dotted(
          dryRun && "dry run",
          readOnly && "read-only",
          allowTools && `only ${allowTools.join(", ")}`,
          autoApprove && `approves ${autoApprove.join(", ")}`,
        );
        if (event.parent) return heading("bold", `● ${event.agent}`, policy, this.#layout);
        return heading(
          "bold",
          `● Run ${run.runId}`,
          dotted(run.userId && `user ${run.userId}`, event.labels?.join(", "), policy),
          this.#layout,
        );
      }
      case "run.resumed":
        this.#shownAddresses.clear();
        this.#shownModel = undefined;
        return heading("bold", "● Resumed", "", this.#layout);
      case "step.started":
        this.#untitledStep = `Step ${event.step}${event.last ? ", the last allowed" : ""}`;
        return [];
      case "model.requested":
      case "aside.requested":
        return this.#address(event.model);
      case "model.replied":
        return this.#replied(event, run);
      case "run.finished":
        this.#untitledStep = undefined;
        this.#lastFailure = undefined;
        return this.#ending(event, run);
      default:
        return [];
    }
  }

  /** Said before the first request goes there, since that may never be answered. */
  #address(model: string): string[] {
    const { address, ownAddress } =
      (this.#transcript.thread.config?.models ?? this.#models).find(({ id }) => id === model) ?? {};
    if (!address?.includes("://") || ownAddress || this.#shownAddresses.has(address)) return [];
    this.#shownAddresses.add(address);
    return layOut({ label: "sent to", colour: "yellow", text: address }, this.#layout);
  }

  #replied(event: JournalEvent<"model.replied">, run: RunState): string[] {
    const { model, protocol, startedAt = event.at } = run.step ?? {};
    const using = model && `${model}${protocol === "react" ? " (ReAct)" : ""}`;
    const details = dotted(using !== this.#shownModel && using, duration(event.at - startedAt), usageText(event.usage));
    this.#shownModel = using;
    if (this.#untitledStep) return this.#stepHeading(details);
    return layOut({ label: "reply", text: details, textColour: "dim" }, this.#layout);
  }

  #stepHeading(details: string): string[] {
    const title = this.#untitledStep;
    this.#untitledStep = undefined;
    return title ? heading("bold", title, details, this.#layout) : [];
  }

  #forDeveloper(event: JournalEvent, { config = this.#earlierConfig, run }: ThreadState): Row[] {
    if ("stack" in event && event.stack && this.#layout.full)
      return [{ label: "stack", text: event.stack, textColour: "dim" }];
    // Before its first step the run has used nothing that could change, and a handoff has a row of its own.
    const isChange = event.type === "agent.configured" && run?.step && config?.name === event.config.name;
    return isChange ? changeRows(config, event.config) : [];
  }

  #fallback(event: JournalEvent): Row[] {
    const failure = this.#lastFailure;
    if (event.type === "model.failed") this.#lastFailure = event.retryInMs === undefined ? event : undefined;
    if (event.type !== "model.requested") return [];
    this.#lastFailure = undefined;
    if (!failure || failure.model === event.model) return [];
    return [warning("fallback", `to ${event.model}, as ${failure.model} failed: ${failure.reason.message}`)];
  }

  #ending({ status, reason, fallback, wakeAt, at }: JournalEvent<"run.finished">, run: RunState): string[] {
    const [mark, colour] = ENDINGS[status];
    const details = dotted(counted(stepsTaken(run), "step"), duration(run.activeMs), usageText(usageOf(run)));
    const rows: Row[] = [];
    if (fallback) rows.push(warning("output", "is the agent's fallback value, as the model's never fitted the schema"));
    if (reason && status !== "waiting" && reason.code !== "cancelled")
      rows.push({ label: "reason", colour, text: reason.message });
    if (wakeAt !== undefined && !run.parentRunId) rows.push({ label: "wakes", colour, text: deadline(wakeAt, at) });
    return [
      ...heading(colour, `${mark} ${status}`, details, this.#layout),
      ...rows.flatMap((row) => layOut(row, this.#layout)),
    ];
  }

  /** Each line names its call, since sub-agents may work side by side. */
  #nested(callId: string, event: RunEvent): string[] {
    const margin = `  ${safeLine(callId)} │ `;
    const trace =
      this.#subagents.get(callId) ?? new Trace({ ...this.#layout, columns: this.#layout.columns - margin.length });
    this.#subagents.set(callId, trace);
    if (this.#tree.isFolded(callId)) return trace.skip(event);
    return trace.linesOf(event).map((line) => paint("dim", margin) + line);
  }
}
