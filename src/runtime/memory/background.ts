import { inspect } from "node:util";
import {
  findCall,
  hashJson,
  isJsonObject,
  type JournalEvent,
  type RecalledMemory,
  Transcript,
} from "../../core/index.ts";
import type { Session } from "../session.ts";
import { usersWordsIn } from "./own-words.ts";

/** What saving an exchange needs from all of its thread. It is kept with the snapshot, as the journal's memo. */
export type Background = {
  /** It covers the events up to this one, which is the last of a run. */
  readonly seq: number;
  /** A hash of the redaction options that chose `sensitive`. */
  readonly rules: number;
  /** Those of the user's words in which redaction finds something. */
  readonly sensitive: readonly string[];
  /** The id and text of each memory that the thread recalled or saved. */
  readonly shown: readonly (readonly [string, string])[];
};

/** The background of the latest run. Call it before the run's last commit, or what it has to read is read again next time. */
export async function backgroundOf({ journal, agent, redactor }: Session): Promise<Background> {
  const rules = hashJson(inspect(agent.options.redact, { depth: null, maxArrayLength: null }));
  const memo = journal.memo as Background | undefined;
  const known = memo?.rules === rules ? memo : { seq: 0, rules, sensitive: [], shown: [] };
  const [sensitive, shown] = [new Set(known.sensitive), new Map(known.shown)];
  let { seq } = known;
  const transcript = new Transcript();
  for await (const page of journal.earlierEvents(seq)) {
    noteShown(shown, transcript, page);
    for (const words of usersWordsIn(transcript)) if (redactor.erase(words) !== words) sensitive.add(words);
    transcript.evidence.length = 0;
    transcript.observations.clear();
    seq = transcript.thread.seq;
  }
  const background = { seq, rules, sensitive: [...sensitive], shown: [...shown] };
  journal.keep(background, { now: known.seq < (journal.claim.from?.seq ?? 0) });
  return background;
}

/** Adds the events to the transcript, and the memories that they show to `shown`. */
export function noteShown(shown: Map<string, string>, transcript: Transcript, events: readonly JournalEvent[]): void {
  for (const event of events) {
    transcript.add(event);
    if (event.type === "memory.recalled") for (const { id, text } of event.memories) shown.set(id, text);
    if (event.type !== "tool.finished" || !event.observation.ok) continue;
    const { data } = event.observation;
    const call = transcript.thread.run && findCall(transcript.thread.run, event.callId);
    if (call?.tool === "recall" && Array.isArray(data)) {
      for (const { id, text } of data as unknown as RecalledMemory[]) shown.set(id, text);
    } else if (call?.tool === "remember" && isJsonObject(data) && typeof data.remembered === "string") {
      shown.set(data.remembered, String(data.as ?? call.input.text));
    }
  }
}
