import { type JournalEvent, UsageError } from "../../core/index.ts";
import type { ExportedMemory } from "../../memory/transfer.ts";

/**
 * An export is JSON Lines:
 *
 *   {"format":"glassloop","version":1,"journal":1}
 *   {"thread":"ID","events":2}          with "secrets" only when they were asked for
 *   {"type":"run.started",…}            as many events as the thread's line says
 *   {"memory":{…}}
 *   {"end":{"threads":1,"memories":1}}  so that a file that was cut short is known
 */
export const FORMAT = { name: "glassloop", version: 1 } as const;

export interface ThreadRecord {
  readonly threadId: string;
  readonly events: readonly JournalEvent[];
  readonly secrets?: Readonly<Record<string, string>>;
}

/** `line` is where it starts in the file. */
export type FileRecord = { readonly line: number } & (ThreadRecord | { readonly memory: ExportedMemory });

/** A file's path, or its bytes or text in pieces of any size. */
export type ExportSource = string | URL | AsyncIterable<Uint8Array | string>;

export function badLine(line: number, problem: string, code?: "conflict"): UsageError {
  return new UsageError(`Line ${line}: ${problem}`, code);
}
