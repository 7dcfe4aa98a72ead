import { createHash } from "node:crypto";
import { decodeFile } from "../../core/decode.ts";
import { isJsonObject, type Json, messageOf, refuseUnknown, UsageError } from "../../core/index.ts";
import { INPUT_LIMIT, partsOf } from "../../runtime/input.ts";
import type { Input } from "../../runtime/options.ts";
import { nameOf, parseJson, readLines } from "../read-input.ts";

export interface Task {
  readonly id: string | number;
  readonly input: Input;
  readonly context?: Json;
  /** Tells whether an id still stands for the task that was run under it. */
  readonly inputHash: string;
}

export type TaskLine = { readonly line: number } & ({ readonly task: Task } | { readonly problem: string });

const LONGEST_ID = 200;
/** Room for the largest task in three-byte characters. */
export const LONGEST_LINE_MB = Math.ceil((INPUT_LIMIT * 3) / 2 ** 20);

/** Each line that is not blank, as a task or as the reason why it is none. */
export async function* readTasks(file: string, { takesContext }: { takesContext: boolean }): AsyncGenerator<TaskLine> {
  let line = 0;
  let isFirst = true;
  for await (const bytes of readLines(file, LONGEST_LINE_MB)) {
    line++;
    let read: TaskLine;
    try {
      const text = decodeFile("the line", bytes).trim();
      if (text === "") continue;
      if (isFirst && text.startsWith("[")) break;
      read = { line, task: taskIn(text, takesContext) };
    } catch (error) {
      read = { line, problem: messageOf(error) };
    }
    isFirst = false;
    yield read;
  }
  if (!isFirst) return;
  throw new UsageError(
    `${nameOf(file)} holds no line like {"id": "a", "input": "the task"}. If it is a JSON list, \`jq -c '.[]'\` makes lines of it.`,
  );
}

function taskIn(text: string, takesContext: boolean): Task {
  const value = parseJson(text, "The line");
  if (!isJsonObject(value)) throw new UsageError('The line must be an object, as in {"id": "a", "input": "the task"}.');
  refuseUnknown(value, { id: 1, input: 1, context: 1 }, "A task", "key");
  const { id, input, context } = value;
  if (!(typeof id === "number" || (typeof id === "string" && id.trim() !== "" && id.length <= LONGEST_ID))) {
    throw new UsageError(`A task needs an id: a number, or text of up to ${LONGEST_ID} characters.`);
  }
  if (input === undefined) throw new UsageError(`The task ${id} has no input.`);
  if (context !== undefined && !takesContext) throw new UsageError("A context is for the tools of an --agent file.");
  const inputHash = hashOf([partsOf(input as Input), context ?? null]);
  return { id, input: input as Input, context, inputHash };
}

/** As long as a run's id, and the same however the keys of an object are ordered. */
export function hashOf(value: unknown): string {
  const ordered = (_key: string, each: unknown): unknown =>
    isJsonObject(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each;
  return createHash("sha256").update(JSON.stringify(value, ordered)).digest("hex").slice(0, 20);
}
