import { cloneJson, type Json, messageOf, type Tool } from "../../core/index.ts";
import { toJson } from "../../tools/to-json.ts";
import { unwrapResult } from "../../tools/tool.ts";
import type { Session } from "../session.ts";

/** Passes a call's progress to whoever is watching, redacted like a result. Never throws into the tool. */
export function reportProgress(
  session: Session,
  callId: string,
  { show }: Tool,
  given: unknown,
  confirmed?: Promise<void>,
): void {
  const { journal, secrets, redactor } = session;
  const { threadId, runId } = journal.thread.run;
  const data =
    jsonOr(
      () => given,
      (error) => `Progress that cannot be shown: ${messageOf(error)}`,
    ) ?? null;
  // `show` is written for the result, and may well throw on progress.
  const display =
    show &&
    jsonOr(
      () => show(cloneJson(data)),
      () => undefined,
    );
  Promise.resolve(confirmed)
    .then(() => secrets.redact(redactor, { data, display }))
    .then(({ value }) => journal.broadcast({ type: "tool.progressed", threadId, runId, callId, ...value }))
    .catch(() => {});
}

function jsonOr(make: () => unknown, otherwise: (error: unknown) => Json | undefined): Json | undefined {
  try {
    const value = make();
    if (value instanceof Promise) value.catch(() => {});
    return value === undefined ? undefined : toJson(value);
  } catch (error) {
    return otherwise(error);
  }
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
