import {
  type AgentConfig,
  allCalls,
  counted,
  excerpt,
  isOpen,
  type Json,
  type ModelInfo,
  type RunEvent,
  type RunState,
  sliceText,
} from "../../core/index.ts";
import { clip, wrap } from "../terminal/layout.ts";
import { canRedraw, columnsOf, note, notice, paint, showTransient } from "../terminal/output.ts";
import { progressBar } from "../terminal/progress.ts";
import { dotted, safeLine, safeText } from "../terminal/text.ts";
import { layOut } from "./rows.ts";
import { Trace } from "./trace.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 80;
const TYPED_LINES = 2;
/** Where nothing can be redrawn, a tool that reports on every item must not fill the log. */
const LOGGED_PROGRESS_MS = 2000;
const STREAMED_LINES = 12;
const STREAMED_CHARACTERS = 4000;

export interface LiveOptions {
  readonly full?: boolean;
  readonly quiet?: boolean;
  /** The task stands on the screen already. */
  readonly justTyped?: boolean;
  /** What the person is typing meanwhile, to be shown below it all. */
  readonly typing?: { readonly draft: string };
}

export function terminalTrace(full?: boolean, models?: readonly ModelInfo[], config?: AgentConfig): Trace {
  return new Trace({ columns: columnsOf(process.stderr), full }, models, config);
}

/**
 * Prints a run's trace as it happens. On a terminal, what the model is writing and what is being waited for stand
 * below it until the journal has the outcome, so that only the trace remains.
 */
export class LiveTrace {
  readonly #trace: Trace;
  readonly #options: LiveOptions;
  #streamed = { text: "", isReasoning: false };
  /** The end of the progress of each call that is running. */
  readonly #progress = new Map<string, string>();
  #progressAt = 0;
  #changedAt = Date.now();
  /** Set while a local model reads its prompt. */
  #readingBar?: ReturnType<typeof progressBar>;

  constructor(options: LiveOptions, models: readonly ModelInfo[]) {
    this.#trace = terminalTrace(options.full, models);
    this.#options = options;
  }

  /** Takes in what happened before, without printing it. */
  catchUp(events: readonly RunEvent[]): void {
    for (const event of events) this.#trace.skip(event);
  }

  /** The run as its stored events have left it. */
  get run(): RunState | undefined {
    return this.#trace.run;
  }

  async during<Result>(work: (onEvent: (event: RunEvent) => void) => Promise<Result>): Promise<Result> {
    const timer = canRedraw() ? setInterval(() => this.draw(), FRAME_MS).unref() : undefined;
    try {
      return await work((event) => this.hear(event));
    } finally {
      clearInterval(timer);
      showTransient([]);
    }
  }

  hear(event: RunEvent): void {
    if (this.#options.quiet) return void this.#trace.skip(event);
    let inner = event;
    while (inner.type === "subagent.relayed") inner = inner.event;
    if (inner.type === "prompt.read") {
      this.#readingBar ??= progressBar("items");
      this.#readingBar({ label: "Reading the prompt", done: inner.done, total: inner.total });
      return;
    }
    this.#readingBar = undefined;
    if (inner.type === "tool.progressed") this.#progressed(pathOf(event), inner.data);
    if (inner.type === "tool.finished" || inner.type === "tool.suspended") this.#progress.delete(pathOf(event));
    if (event.type === "run.finished") this.#progress.clear();
    // Sub-agents may stream side by side, which would mix their words.
    if (inner.type === "text.streamed" || inner.type === "reasoning.streamed") {
      if (inner === event) this.#stream(inner.text, inner.type === "reasoning.streamed");
      return;
    }
    if (["stream.reset", "step.started", "model.replied", "model.failed", "run.finished"].includes(event.type)) {
      this.#streamed = { text: "", isReasoning: false };
      this.#changedAt = Date.now();
    }
    if (event.type === "run.finished" && event.reason?.code === "superseded") {
      notice(`The unfinished run ${event.runId} in this thread was cancelled.`);
    }
    const lines = this.#trace.linesOf(event);
    note(event.type === "run.started" && this.#options.justTyped && !event.fromInbox ? lines.slice(0, 1) : lines);
  }

  #progressed(callId: string, data: Json): void {
    // Text is output, which goes on from what came before. Any other value replaces the last.
    const output = typeof data === "string" ? (this.#progress.get(callId) ?? "") + data : `${JSON.stringify(data)}\n`;
    this.#progress.set(callId, output.slice(-STREAMED_CHARACTERS));
    if (!canRedraw() && (this.#options.full || Date.now() - this.#progressAt >= LOGGED_PROGRESS_MS)) {
      const text = progressText([callId, output]);
      this.#progressAt = Date.now();
      note(layOut({ label: "progress", text }, { columns: columnsOf(process.stderr) }));
    }
  }

  #stream(more: string, isReasoning: boolean): void {
    const text = (isReasoning === this.#streamed.isReasoning ? this.#streamed.text : "") + more;
    // Dropped in big steps, so that the lines on show are seldom wrapped anew.
    const start = text.length > 2 * STREAMED_CHARACTERS ? text.length - STREAMED_CHARACTERS : 0;
    this.#streamed = { text: sliceText(text, start), isReasoning };
  }

  draw(): void {
    if (this.#readingBar) return;
    const { run } = this.#trace;
    const columns = Math.max(8, columnsOf(process.stderr) - 4);
    const draft = this.#options.typing?.draft;
    const typed = draft ? wrap(`you › ${safeText(draft)}▏`, columns).slice(-TYPED_LINES) : [];
    showTransient([...(run && !run.ending && !this.#options.quiet ? this.#underWay(run, columns) : []), ...typed]);
  }

  #underWay(run: RunState, columns: number): string[] {
    const height = Math.max(1, Math.min(STREAMED_LINES, (process.stderr.rows || 24) - 3 - TYPED_LINES));
    const progress = [...this.#progress].slice(-height).map((each) => clip(safeLine(progressText(each)), columns));
    const { text, isReasoning } = this.#streamed;
    const streamed = text.trim()
      ? safeText(text.trim())
          .split("\n")
          .flatMap((line) => wrap(line, columns))
      : [];
    const seconds = Math.floor((Date.now() - this.#changedAt) / 1000);
    const keys = dotted(this.#options.typing && "type to steer", "Ctrl-C cancels");
    const status = safeLine(dotted(activityOf(run), seconds > 0 && `${seconds} s`, keys));
    const frame = SPINNER.charAt(Math.floor(Date.now() / FRAME_MS) % SPINNER.length);
    return [
      ...[...progress, ...streamed].slice(-height).map((line) => `  ${paint(isReasoning ? "dim" : undefined, line)}`),
      `${paint("cyan", frame)} ${paint("dim", clip(status, columns))}`,
    ];
  }
}

function progressText([callId, output]: readonly [string, string]): string {
  return `${callId} ${excerpt(
    output
      .trimEnd()
      .split(/[\r\n]/)
      .at(-1) ?? "",
  )}`;
}

/** A call's id as seen from the top, as in "1.1/2.1" inside a sub-agent. */
function pathOf(event: RunEvent): string {
  const own = "callId" in event ? event.callId : "";
  return event.type === "subagent.relayed" ? `${own}/${pathOf(event.event)}` : own;
}

function activityOf(run: RunState): string {
  if (run.interrupt) return "stopping";
  if (run.asking) return dotted(`step ${run.asking.number}`, run.asking.model);
  const open = allCalls(run.step?.calls ?? []).filter(isOpen);
  const tools = new Set(open.flatMap(({ status, tool }) => (status === "running" ? [tool] : [])));
  const children = run.step?.childCalls ?? 0;
  return dotted(
    tools.size > 0 ? `running ${[...tools].join(", ")}` : "preparing",
    open.some(({ kind }) => kind === "sleep") && "sleeping",
    tools.size > 0 && children > 0 && counted(children, "call"),
  );
}
