import { type Json, messageOf } from "../../core/index.ts";
import { toJson } from "../../tools/to-json.ts";
import { unwrapResult } from "../../tools/tool.ts";
import type { Session } from "../session.ts";

/** Passes a call's progress to whoever is watching, redacted like a result. Never throws into the tool. */
export function reportProgress(session: Session, callId: string, given: unknown, confirmed?: Promise<void>): void {
  const { journal, secrets, redactor } = session;
  const { threadId, runId } = journal.thread.run;
  let data: Json;
  try {
    data = toJson(given);
  } catch (error) {
    data = `Progress that cannot be shown: ${messageOf(error)}`;
  }
  Promise.resolve(confirmed)
    .then(() => secrets.redact(redactor, data))
    .then(({ value }) => journal.broadcast({ type: "tool.progressed", threadId, runId, callId, data: value }))
    .catch(() => {});
}

/** What `run` returned, or for an async generator its result, with each value on the way as progress. */
export async function resultOfRun(
  returned: unknown,
  progress: (data: unknown) => void,
  signal: AbortSignal,
): Promise<unknown> {
  const value = await returned;
  // Not any async iterable: a stream that a tool returns is a mistake, and is named as one.
  if (Object.prototype.toString.call(value) !== "[object AsyncGenerator]") return value;
  const generator = value as AsyncGenerator<unknown, unknown>;
  for (let last: unknown; ; ) {
    const next = await generator.next();
    if (next.done) return next.value === undefined ? last : next.value;
    if (signal.aborted) {
      await generator.return(undefined);
      signal.throwIfAborted();
    }
    last = next.value;
    progress(unwrapResult(last).data);
  }
}
