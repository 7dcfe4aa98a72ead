import { type RunEvent, UsageError } from "../core/index.ts";
import { type PartialOutput, partialOutputs } from "../core/partial-output.ts";
import type { DriveOptions } from "./options.ts";
import type { AnyTools, EventOf, ResultOf } from "./typed.ts";

/** A run's events as they happen. The run starts at once; leaving the loop early cancels it. */
export interface RunStream<Output = string, Tools = AnyTools> extends AsyncIterable<EventOf<Tools>> {
  readonly result: Promise<ResultOf<Output, Tools>>;
  /** A structured answer, each time that it has grown. Read this or the events; `onEvent` hears those either way. */
  readonly partialOutput: AsyncIterable<PartialOutput<Output>>;
}

export function streamOf<Output, Tools>(
  options: DriveOptions<Tools>,
  run: (options: DriveOptions<Tools>) => Promise<ResultOf<Output, Tools>>,
): RunStream<Output, Tools> {
  const abandoned = new AbortController();
  let unread: RunEvent[] = [];
  let ended = false;
  let wake = (): void => {};
  const result = run({
    signal: options.signal ? AbortSignal.any([options.signal, abandoned.signal]) : abandoned.signal,
    onEvent: (typed) => {
      const event = typed as RunEvent;
      const joined = joinDeltas(unread.at(-1), event);
      if (joined) unread[unread.length - 1] = joined;
      else unread.push(event);
      wake();
      options.onEvent?.(typed);
    },
  });
  const end = (): void => {
    ended = true;
    wake();
  };
  result.then(end, end);

  let isBeingRead = false;
  async function* events(): AsyncGenerator<EventOf<Tools>> {
    // Each of two readers would get only some of the events.
    if (isBeingRead) throw new UsageError("A stream has one reader at a time. For a second, pass `onEvent`.");
    isBeingRead = true;
    try {
      while (!ended || unread.length > 0) {
        if (unread.length === 0) {
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
        }
        const batch = unread;
        unread = [];
        for (const event of batch) yield event as EventOf<Tools>;
      }
    } finally {
      isBeingRead = false;
      if (!ended) abandoned.abort();
      // Rethrows misuse, and lets a cancelled run close its history before the caller goes on.
      await result;
    }
  }
  const partialOutput = { [Symbol.asyncIterator]: () => partialOutputs<Output>(events() as AsyncIterable<RunEvent>) };
  return { result, partialOutput, [Symbol.asyncIterator]: events };
}

/** Text that arrives faster than it is read becomes one event, so a slow reader costs no more than the text itself. */
function joinDeltas(earlier: RunEvent | undefined, later: RunEvent): RunEvent | undefined {
  if (later.type !== "text.streamed" && later.type !== "reasoning.streamed") return undefined;
  return earlier?.type === later.type && earlier.step === later.step
    ? { ...later, text: earlier.text + later.text }
    : undefined;
}
