import {
  allCalls,
  isJsonObject,
  type JournalEvent,
  type Memory,
  type NewMemory,
  type RunningThread,
  type RunState,
  type StepState,
  type Store,
  sliceText,
  Transcript,
} from "../../core/index.ts";
import { chunksOf } from "../../memory/chunks.ts";
import { drawsOn } from "../../memory/quoting.ts";
import type { Redactor } from "../../safety/index.ts";
import { type Background, byId, noteShown } from "./background.ts";
import { forgetting } from "./forgetting.ts";
import { memoryId, ownerOf } from "./identity.ts";
import { usersTaskOf, usersWordsIn } from "./own-words.ts";
import { redactedForGood } from "./redaction.ts";

/** The journal has the rest of a longer message. */
const CHARACTERS_KEPT = 8000;

/**
 * Saves a completed run's task and answer as separate memories: the user's words stay trusted whatever the run read
 * afterwards, and only the answer carries its taint. Attachments and tool output are not saved.
 */
export async function rememberExchange(
  memory: Memory,
  { thread, steps }: { readonly thread: RunningThread; readonly steps: readonly StepState[] },
  background: Background,
  { store, redactor }: { readonly store: Store; readonly redactor: Redactor },
): Promise<void> {
  const { run, taint } = thread;
  if (run.delegatedTask || run.policy.dryRun || run.policy.readOnly || changedMemory(steps)) return;
  const userId = ownerOf(run);
  const [shown, transcript] = [byId(background.shown), new Transcript()];
  noteShown(shown, transcript, await store.readThread(run.threadId, { after: background.seq }));
  // Cut after redaction, or the cut could leave half a key that no rule knows.
  const [task = "", answer = ""] = redactedForGood(
    redactor,
    [...background.sensitive, ...usersWordsIn(transcript.evidence)],
    [usersTaskOf(run).join("\n"), answerOf(run)],
  ).map((text) => sliceText(text, 0, CHARACTERS_KEPT));
  const origins = [...shown.values()].filter(drawsOn(task, answer)).map(({ id }) => id);

  const turn = (speaker: string, text: string, more: Partial<NewMemory>): NewMemory[] =>
    chunksOf(text).map((chunk, index) => ({
      id: memoryId(run.runId, speaker, index),
      kind: "exchange",
      text: `${speaker}: ${chunk}`,
      source: run.threadId,
      ...more,
    }));
  const answers = turn("Assistant", answer, { at: run.updatedAt, tainted: taint.length > 0, derivedFrom: origins });
  await memory.add(userId, [...turn("User", task, { at: run.startedAt, derivedFrom: [] }), ...answers]);

  // Looked at afterwards, so that a deletion at any moment is either seen here or sees what was added.
  if (!(await store.getRun(run.runId)))
    await forgetting(memory, (later) => memory.forgetThreads(userId, [run.threadId], later));
  const left = await Promise.all(origins.map((id) => memory.list(userId, { id })));
  if (left.every((found) => found.length > 0)) return;
  await forgetting(memory, async (later) => {
    for (const { id = "" } of answers) await memory.forget(userId, id, later);
  });
}

/** Removes what these runs left as exchanges, and the answers that drew on it. */
export async function forgetExchanges(memory: Memory, runs: readonly JournalEvent<"run.started">[]): Promise<void> {
  await forgetting(memory, async (later) => {
    for (const { runId, userId } of runs) {
      if (userId === undefined) continue;
      for (const speaker of ["Assistant", "User"]) {
        let index = 0;
        while (await memory.forget(userId, memoryId(runId, speaker, index), later)) index++;
      }
    }
  });
}

function answerOf({ ending, step }: RunState): string {
  const output = ending?.output ?? step?.text ?? "";
  return ending?.fallback ? "" : typeof output === "string" ? output : JSON.stringify(output);
}

/** Such a run's words would outlive the memory that they made, and bring back what was replaced or forgotten. */
function changedMemory(steps: readonly StepState[]): boolean {
  return steps.some(({ calls }) =>
    allCalls(calls).some(({ tool, result }) => {
      const data = result?.observation.ok && result.observation.data;
      return (tool === "remember" || tool === "forget") && isJsonObject(data) && !data.untrusted;
    }),
  );
}
