import type { RunEvent } from "./events.ts";
import { type Json, sameJson } from "./json.ts";
import { PartialJson } from "./partial-json.ts";

/** An answer as far as it is written. It is JSON that no schema has seen, so any string may be unfinished. */
export type PartialOutput<Output> = Output extends string | Date
  ? string
  : Output extends readonly (infer Item)[]
    ? readonly PartialOutput<Item>[]
    : Output extends object
      ? { readonly [Key in keyof Output]?: PartialOutput<Output[Key]> }
      : Output;

/** A long list is copied for each partial, so it gets one only every so many characters. That keeps the total cost linear. */
const COPIES_FOR_A_CHARACTER = 32;

/** The answer each time that it has grown, and last the one that passed the schema. It starts again when the model does. */
export async function* partialOutputs<Output>(events: AsyncIterable<RunEvent>): AsyncGenerator<PartialOutput<Output>> {
  let json = new PartialJson();
  let last: Json | undefined;
  let [version, chars] = [0, 0];
  for await (const event of events) {
    if (event.type === "step.started" || event.type === "stream.reset") [json, version] = [new PartialJson(), 0];
    else if (event.type === "text.streamed") {
      json.push(event.text);
      chars += event.text.length;
      if (json.version === version || json.cost > chars * COPIES_FOR_A_CHARACTER) continue;
      [last, version, chars] = [json.value, json.version, 0];
      yield last as PartialOutput<Output>;
    } else if (event.type === "output.checked" && "value" in event && !sameJson(event.value, last)) {
      yield event.value as PartialOutput<Output>;
    }
  }
}
