import type { NewEvent } from "../../core/index.ts";
import { readAnswer } from "../../protocols/index.ts";
import type { Session } from "../session.ts";

/** The journal keeps the JSON that the model wrote. What a schema makes of it, such as a Date, is made on reading. */
export async function checkOutput({ agent, journal }: Session, text: string): Promise<NewEvent[]> {
  const { validateOutput = async (value: unknown) => ({ ok: true, value }) as const } = agent;
  const read = await readAnswer(text, journal.thread.config?.output?.schema ?? {}, validateOutput);
  return [{ type: "output.checked", ...(read.ok ? { value: read.value } : { problem: read.problem }) }];
}
