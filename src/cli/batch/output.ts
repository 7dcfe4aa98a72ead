import * as fs from "node:fs";
import { dirname, resolve } from "node:path";
import { addUsage, isJsonObject, NO_USAGE, type RunResult, type Usage, UsageError } from "../../core/index.ts";
import { newId } from "../../runtime/input.ts";
import { protectPath } from "../../tools/builtin/files/protected-paths.ts";
import { readLines, STANDARD_INPUT, systemReason } from "../read-input.ts";
import { safeJson } from "../terminal/text.ts";
import type { BatchState } from "./state.ts";
import { LONGEST_LINE_MB, type Task } from "./tasks.ts";

export type Outcome = Pick<RunResult<unknown>, "status" | "usage"> &
  Partial<Pick<RunResult<unknown>, "runId" | "output" | "fallback" | "masked" | "reason" | "pending" | "wakeAt">>;

export type ResultLine = Pick<Task, "id" | "inputHash"> & Outcome & { readonly batch: string };

const LINE_START = '{"id":';

/** Where the output really is, so that every name for it leads to one lock. */
export function locateOutput(output: string, input: string): string {
  if (output === STANDARD_INPUT) throw new UsageError("--output takes a file, which a later start can carry on.");
  try {
    const found = fs.statSync(output, { throwIfNoEntry: false });
    if (found && !found.isFile()) throw new Error("it is not a regular file");
    const given = fs.statSync(input, { throwIfNoEntry: false });
    if (found && found.ino === given?.ino && found.dev === given.dev) throw new Error("it is the input");
    fs.accessSync(dirname(output), fs.constants.W_OK);
    const real = found ? fs.realpathSync(output) : resolve(output);
    // One task must not read or forge the results of the others.
    for (const path of [real, `${real}.state`]) protectPath(path, "hidden");
    return real;
  } catch (cause) {
    throw new UsageError(`Cannot write ${output}: ${systemReason(cause)}.`, "invalid", { cause });
  }
}

/** The file of results: one line for each id, added as its task ends. */
export class Output {
  readonly batchId: string;
  /** What the tasks whose lines were kept have used. */
  readonly usage: Usage;
  readonly #file: number;

  /** Takes out a last line that a kill cut short, and the lines of the tasks that this start will look at again. */
  static async open(path: string, state: BatchState): Promise<Output> {
    const found = fs.statSync(path, { throwIfNoEntry: false });
    if (!found?.size) {
      if (!found || !state.batchId) state.startBatch(newId());
      return new Output(path, state, NO_USAGE);
    }
    const draft = `${path}.state-draft`;
    const kept = fs.openSync(draft, "w", found.mode);
    try {
      let usage = NO_USAGE;
      let isFirst = true;
      for await (const { bytes, result } of resultsIn(path)) {
        const { id, status, runId, inputHash, batch } = result;
        if (isFirst && batch !== state.batchId) state.startBatch(batch);
        isFirst = false;
        if (runId !== undefined) state.setBegun(id, { runId, inputHash });
        const isOpen = status !== "completed" && status !== "cancelled";
        if ((isOpen && state.hasTask(id, runId && inputHash)) || !state.keepResult(id, status)) continue;
        usage = addUsage(usage, result.usage);
        fs.appendFileSync(kept, Buffer.concat([bytes, Buffer.from("\n")]));
      }
      if (!state.batchId) state.startBatch(newId());
      fs.fsyncSync(kept);
      fs.renameSync(draft, path);
      return new Output(path, state, usage);
    } finally {
      fs.closeSync(kept);
      fs.rmSync(draft, { force: true });
    }
  }

  private constructor(path: string, state: BatchState, usage: Usage) {
    this.#file = fs.openSync(path, "a", 0o600);
    this.batchId = state.batchId as string;
    this.usage = usage;
  }

  /** Not synced: the journal has the result, and a later start writes a lost line again. */
  add({ id, inputHash }: Task, outcome: Outcome): void {
    const { status, output, fallback, masked, reason, pending, wakeAt, usage, runId } = outcome;
    const waits = { pending: pending?.length ? pending : undefined, wakeAt };
    const line = {
      id,
      status,
      output,
      fallback,
      masked,
      reason,
      ...waits,
      usage,
      runId,
      batch: this.batchId,
      inputHash,
    };
    fs.appendFileSync(this.#file, `${safeJson(line satisfies ResultLine)}\n`);
  }

  close(): void {
    fs.closeSync(this.#file);
  }
}

async function* resultsIn(path: string): AsyncGenerator<{ bytes: Buffer; result: ResultLine }> {
  let line = 0;
  let torn: number | undefined;
  const refusal = (at: number): UsageError =>
    new UsageError(
      `Line ${at} of ${path} is not a batch's result, so the file is left alone. Mend it, or name another.`,
    );
  for await (const bytes of readLines(path, LONGEST_LINE_MB)) {
    line++;
    // A power cut may leave zeros where the last lines were to be.
    const text = bytes.toString().replaceAll("\0", "").trim();
    if (text === "") continue;
    if (torn) throw refusal(torn);
    const value = bytes.includes(0) ? undefined : parsed(text);
    if (isResult(value)) yield { bytes, result: value };
    else if (value === undefined && LINE_START.startsWith(text.slice(0, LINE_START.length))) torn = line;
    else throw refusal(line);
  }
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function isResult(value: unknown): value is ResultLine {
  if (!isJsonObject(value) || value.id === undefined || !isJsonObject(value.usage)) return false;
  return [value.status, value.batch, value.inputHash].every((each) => typeof each === "string");
}
