import { type ModelInfo, openCalls, type RunEvent, type RunState, sliceText } from "../../core/index.ts";
import { clip, wrap } from "../terminal/layout.ts";
import { canRedraw, columnsOf, note, notice, paint, showTransient } from "../terminal/output.ts";
import { progressBar } from "../terminal/progress.ts";
import { dotted, safeLine, safeText } from "../terminal/text.ts";
import { Trace } from "./trace.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 80;
const STREAMED_LINES = 12;
const STREAMED_CHARACTERS = 4000;

export interface LiveOptions {
  readonly full?: boolean;
  readonly quiet?: boolean;
  /** The task stands on the screen already. */
  readonly justTyped?: boolean;
}

export function terminalTrace(full?: boolean, models?: readonly ModelInfo[]): Trace {
  return new Trace({ columns: columnsOf(process.stderr), full }, models);
}

/**
 * Prints a run's trace as it happens. On a terminal, what the model is writing and what is being waited for stand
 * below it until the journal has the outcome, so that only the trace remains.
 */
export class LiveTrace {
  readonly #trace: Trace;
  readonly #options: LiveOptions;
  #streamed = { text: "", isReasoning: false };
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

  async during<Result>(work: (onEvent: (event: RunEvent) => void) => Promise<Result>): Promise<Result> {
    if (this.#options.quiet) return work(() => {});
    const timer = canRedraw() ? setInterval(() => this.#draw(), FRAME_MS).unref() : undefined;
    try {
      return await work((event) => this.#hear(event));
    } finally {
      clearInterval(timer);
      showTransient([]);
    }
  }

  #hear(event: RunEvent): void {
    let inner = event;
    while (inner.type === "subagent.relayed") inner = inner.event;
    if (inner.type === "prompt.read") {
      this.#readingBar ??= progressBar("items");
      this.#readingBar({ label: "Reading the prompt", done: inner.done, total: inner.total });
      return;
    }
    this.#readingBar = undefined;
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
    note(event.type === "run.started" && this.#options.justTyped ? lines.slice(0, 1) : lines);
  }

  #stream(more: string, isReasoning: boolean): void {
    const text = (isReasoning === this.#streamed.isReasoning ? this.#streamed.text : "") + more;
    // Dropped in big steps, so that the lines on show are seldom wrapped anew.
    const start = text.length > 2 * STREAMED_CHARACTERS ? text.length - STREAMED_CHARACTERS : 0;
    this.#streamed = { text: sliceText(text, start), isReasoning };
  }

  #draw(): void {
    const { run } = this.#trace;
    if (!run || run.ending || this.#readingBar) return;
    const columns = Math.max(2, columnsOf(process.stderr) - 4);
    const height = Math.max(1, Math.min(STREAMED_LINES, (process.stderr.rows || 24) - 3));
    const { text, isReasoning } = this.#streamed;
    const streamed = text.trim()
      ? safeText(text.trim())
          .split("\n")
          .flatMap((line) => wrap(line, columns))
      : [];
    const seconds = Math.floor((Date.now() - this.#changedAt) / 1000);
    const status = safeLine(dotted(activityOf(run), seconds > 0 && `${seconds} s`, "Ctrl-C cancels"));
    const frame = SPINNER.charAt(Math.floor(Date.now() / FRAME_MS) % SPINNER.length);
    showTransient([
      ...streamed.slice(-height).map((line) => `  ${paint(isReasoning ? "dim" : undefined, line)}`),
      `${paint("cyan", frame)} ${paint("dim", clip(status, columns))}`,
    ]);
  }
}

function activityOf(run: RunState): string {
  if (run.interrupt) return "stopping";
  if (run.asking) return dotted(`step ${run.asking.number}`, run.asking.model);
  const tools = openCalls(run).flatMap(({ status, tool }) => (status === "running" ? [tool] : []));
  return tools.length > 0 ? `running ${[...new Set(tools)].join(", ")}` : "preparing";
}
