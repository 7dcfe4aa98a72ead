import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type RunEvent, UsageError } from "../../core/index.ts";
import { systemReason } from "../read-input.ts";
import { notice, print } from "../terminal/output.ts";

/** Prints each file's path. A file that is there already is never replaced. */
export function saveAttachments(events: readonly RunEvent[], folder: string): void {
  const files = events.flatMap((event) => filesIn(event, ""));
  if (files.length === 0) notice("The run has no attachments.");
  for (const { name, bytes } of files) {
    const path = join(folder, name);
    try {
      mkdirSync(folder, { recursive: true });
      writeFileSync(path, bytes, { flag: "wx", mode: 0o600 });
    } catch (cause) {
      const exists =
        (cause as NodeJS.ErrnoException).path === path && (cause as NodeJS.ErrnoException).code === "EEXIST";
      if (!exists || !readFileSync(path).equals(bytes)) {
        throw new UsageError(`Cannot write ${path}: ${systemReason(cause)}.`, "conflict", { cause });
      }
    }
    print(path);
  }
}

function filesIn(event: RunEvent, above: string): { name: string; bytes: Buffer }[] {
  if (event.type === "subagent.relayed") return filesIn(event.event, `${above}${event.callId}-`);
  if ((event.type !== "tool.finished" && event.type !== "tool.reported") || !event.observation.ok) return [];
  const { attachments = [] } = event.observation;
  return attachments.map(({ name, data }, at) => ({
    // A tool chose the name, so it must lead nowhere. Its end is kept for the sake of its extension.
    name: `${above}${event.callId}-${attachments.length > 1 ? `${at + 1}-` : ""}${[...name].slice(-50).join("")}`.replace(
      /[^\p{L}\p{N}._-]/gu,
      "_",
    ),
    bytes: Buffer.from(data, "base64"),
  }));
}
