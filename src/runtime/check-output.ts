import type { NewEvent } from "../core/index.ts";
import { readJsonAnswer } from "../protocols/index.ts";
import type { Session } from "./session.ts";

/** The journal keeps the JSON that the model wrote. What a schema makes of it, such as a Date, is made on reading. */
export async function checkOutput({ agent }: Session, text: string): Promise<NewEvent[]> {
  const read = readJsonAnswer(text);
  if (!read.ok) return [{ type: "output.checked", problem: read.problem }];
  const checked = await agent.validateOutput?.(structuredClone(read.value));
  return [
    { type: "output.checked", ...(checked?.ok === false ? { problem: checked.problem } : { value: read.value }) },
  ];
}
