import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { ToolError } from "../../../core/index.ts";

export interface Batch {
  /** Whole lines with no final line feed, or one piece of a very long line. */
  readonly text: string;
  /** The first line began in an earlier batch. */
  readonly continues: boolean;
  /** For a piece of a line that goes on: where the next piece starts. */
  readonly resumesAt?: number;
  /** How many matching lines to pass over, and then how many to quote. */
  readonly skip: number;
  readonly quote: number;
}

export interface Matches {
  readonly lines: number;
  readonly count: number;
  readonly quotes: readonly {
    readonly line: number;
    readonly text: string;
    readonly isWhole: boolean;
    readonly value?: string;
  }[];
  /** How many lines have each captured value. */
  readonly groups: ReadonlyMap<string, number>;
}

export interface Search {
  readonly regex: RegExp;
  /** The name or number of the capture group to count by. */
  readonly field?: string;
  /** Quotes each line whole, however long. */
  readonly whole?: boolean;
}

const BATCH_TIME_MS = 5000;

/** Runs in the worker from its source text, so it may use nothing from outside itself and declare no function. */
function matchLines({ regex, field, whole }: Search, { text, continues, resumesAt, skip, quote }: Batch): Matches {
  const [quoted, around, longestKey] = [whole ? Infinity : 400, 150, 200];
  const quotes: Matches["quotes"][number][] = [];
  const groups = new Map<string, number>();
  const lines = text.split("\n");
  let count = 0;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as string;
    // The edges of a piece are not the edges of its line, so ^ and $ must not match there.
    regex.lastIndex = continues && at === 0 ? 1 : 0;
    const match = regex.exec(line);
    if (!match || (resumesAt !== undefined && match.index > resumesAt)) continue;
    const value = field === undefined ? undefined : (match.groups?.[field] ?? match[Number(field)] ?? "");
    if (value !== undefined) {
      const key = value.slice(0, longestKey);
      groups.set(key, (groups.get(key) ?? 0) + 1);
    }
    if (++count <= skip || quotes.length >= quote) continue;
    const start = line.length > quoted ? Math.max(0, match.index - around) : 0;
    // Words cut in two are dropped, because half of a key would get past redaction.
    let shown = line.slice(start, start + quoted);
    if (start > 0 || (continues && at === 0)) shown = `…${shown.replace(/^[\w-]{1,120}(?![\w-])/, "")}`;
    if (start + quoted < line.length) shown = `${shown.replace(/(?<![\w-])[\w-]{1,120}$/, "")}…`;
    quotes.push({ line: at, text: shown.toWellFormed(), isWhole: shown === line, value });
  }
  return { lines: lines.length, count, quotes, groups };
}

/** Matches on a thread of its own, which can be killed: no pattern can hold up the process. */
export class LineMatcher {
  readonly #worker: Worker;
  readonly #signal: AbortSignal;

  constructor(search: Search, signal: AbortSignal) {
    const source = `
      const { parentPort, workerData } = require("node:worker_threads");
      const matchLines = ${matchLines};
      parentPort.on("message", (batch) => parentPort.postMessage(matchLines(workerData, batch)));`;
    this.#worker = new Worker(source, { eval: true, workerData: search, execArgv: [], env: {} });
    // An error that comes after `match` has stopped listening must not crash the process.
    this.#worker.on("error", () => {});
    this.#signal = signal;
  }

  async match(batch: Batch): Promise<Matches> {
    this.#signal.throwIfAborted();
    const giveUp = new AbortController();
    const abort = (): void => giveUp.abort();
    const timer = setTimeout(abort, BATCH_TIME_MS);
    this.#signal.addEventListener("abort", abort);
    try {
      this.#worker.postMessage(batch);
      const [matches] = await once(this.#worker, "message", { signal: giveUp.signal });
      return matches;
    } catch (error) {
      this.#signal.throwIfAborted();
      if (!giveUp.signal.aborted && !(error instanceof RangeError)) throw error;
      throw new ToolError("The pattern takes too long to match, so the search was stopped.", {
        hint: "Avoid nested repeats such as (a+)+, and a leading .* or \\w+. Start the pattern with fixed text.",
      });
    } finally {
      clearTimeout(timer);
      this.#signal.removeEventListener("abort", abort);
    }
  }

  async close(): Promise<void> {
    await this.#worker.terminate();
  }
}
