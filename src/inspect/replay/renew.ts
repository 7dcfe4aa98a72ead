import { readFile, realpath, rename, stat, writeFile } from "node:fs/promises";
import type { JournalEvent } from "../../core/index.ts";

/** By thread and `seq`: recorded events as today's agent would have journalled them. */
export type Renewals = Map<string, JournalEvent>;

export function keyOf({ threadId, seq }: Pick<JournalEvent, "threadId" | "seq">): string {
  return `${seq} ${threadId}`;
}

/** The export with those events replaced. Every other line stays as it is, so that a diff shows only the change. */
export async function renewedText(file: string | URL, renewals: Renewals): Promise<string> {
  const lines = new TextDecoder().decode(await readFile(file)).split("\n");
  const renewed = lines.map((line) => {
    const event = line.trim() && renewals.get(keyOf(JSON.parse(line.trim())));
    return event ? JSON.stringify(event) + (line.endsWith("\r") ? "\r" : "") : line;
  });
  return renewed.join("\n");
}

/** Whole or not at all. */
export async function replaceFile(file: string | URL, text: string): Promise<void> {
  const path = await realpath(file);
  const draft = `${path}.${process.pid}.tmp`;
  await writeFile(draft, text, { mode: (await stat(path)).mode });
  await rename(draft, path);
}
