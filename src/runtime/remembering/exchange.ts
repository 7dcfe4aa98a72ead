import {
  isJsonObject,
  type Memory,
  type NewMemory,
  plainTextOf,
  type RunningThread,
  type RunState,
  sliceText,
  toArray,
} from "../../core/index.ts";
import { chunksOf } from "../../memory/chunks.ts";
import { DEFAULT_USER, memoryId } from "./identity.ts";

/** The journal has the rest of a longer message. */
const CHARACTERS_KEPT = 8000;

/**
 * Saves a completed run's task and answer as separate memories: the user's words stay trusted whatever the run read
 * afterwards, and only the answer carries its taint. Attachments and tool output are not saved.
 */
export async function rememberExchange(memory: Memory, { run, taint }: RunningThread): Promise<void> {
  if (run.delegatedTask || run.policy.dryRun || run.policy.readOnly || changedMemory(run)) return;
  const task = plainTextOf(run.input.filter((part) => !part.untrusted));
  const output = run.ending?.output ?? run.steps?.last.text ?? "";
  const answer = run.ending?.fallback ? "" : typeof output === "string" ? output : JSON.stringify(output);
  const turn = (speaker: string, text: string, at: number, tainted: boolean): NewMemory[] =>
    chunksOf(sliceText(text, 0, CHARACTERS_KEPT)).map((chunk, index) => ({
      id: memoryId(run.runId, speaker, index),
      kind: "exchange",
      text: `${speaker}: ${chunk}`,
      source: run.threadId,
      tainted,
      at,
    }));
  await memory.add(run.userId ?? DEFAULT_USER, [
    ...turn("User", task, run.startedAt, false),
    ...turn("Assistant", answer, run.updatedAt, taint.length > 0),
  ]);
}

/** Such a run's words would outlive the memory that they made, and bring back what was replaced or forgotten. */
function changedMemory({ steps }: RunState): boolean {
  return toArray(steps).some(({ calls }) =>
    calls.some(({ tool, result }) => {
      const data = result?.observation.ok && result.observation.data;
      return (tool === "remember" || tool === "forget") && isJsonObject(data) && !data.untrusted;
    }),
  );
}

/** What was said in a memory, without the speaker's label that an exchange carries. */
export function wordsOf({ kind, text }: NewMemory): string {
  return kind === "exchange" ? text.replace(/^(?:User|Assistant): /u, "") : text;
}
