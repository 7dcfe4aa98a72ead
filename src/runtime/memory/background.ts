import { inspect } from "node:util";
import {
  findCall,
  hashJson,
  isJsonObject,
  type JournalEvent,
  type RecalledMemory,
  Transcript,
  toArray,
} from "../../core/index.ts";
import { gistOf } from "../../memory/quoting.ts";
import { recentEvidence } from "../evidence.ts";
import type { Session } from "../session.ts";
import { type Shown, stillInView } from "./in-view.ts";
import { usersWordsIn } from "./own-words.ts";
import { fromShown } from "./shown.ts";

/** What saving an exchange needs from all of its thread. It is kept with the snapshot. */
export interface Background {
  /** It covers the events up to this one, which is the last of a run. */
  readonly seq: number;
  /** A hash of the redaction options that chose `sensitive`. */
  readonly rules: number;
  /** Those of the user's words in which redaction finds something. */
  readonly sensitive: readonly string[];
  /** The memories that the thread recalled or saved, and could still repeat. */
  readonly shown: readonly Shown[];
}

const MEMO = "memory";

/** The background of the latest run. Call it before the run's last commit, or what it has to read is read again next time. */
export async function backgroundOf({ journal, agent, redactor }: Session): Promise<Background> {
  const rules = hashJson(inspect(agent.options.redact, { depth: null, maxArrayLength: null }));
  const memo = journal.recall<Background>(MEMO);
  const known = memo?.rules === rules ? memo : { seq: 0, rules, sensitive: [], shown: [] };
  const [sensitive, all] = [new Set(known.sensitive), byId(known.shown)];
  let [seq, droppedThrough] = [known.seq, 0];
  const transcript = new Transcript();
  for await (const page of journal.earlierEvents(seq)) {
    noteShown(all, transcript, page);
    for (const words of usersWordsIn(transcript.evidence.splice(0)))
      if (redactor.erase(words) !== words) sensitive.add(words);
    for (const event of page)
      if (event.type === "context.compacted" && event.strategy !== "mask") droppedThrough = event.through;
    transcript.observations.clear();
    seq = transcript.thread.seq;
  }
  const listed = [...all.values()];
  const shown = droppedThrough > 0 ? stillInView(listed, droppedThrough, toArray(journal.state.history)) : listed;
  const background = { seq, rules, sensitive: [...sensitive], shown };
  journal.keep(MEMO, background, { now: droppedThrough > 0 || known.seq < (journal.claim.from?.seq ?? 0) });
  return background;
}

/** What the user has said in the runs that the window covers, and whatever they said earlier that holds a secret. */
export async function usersWordsOn(session: Session): Promise<string[]> {
  const { sensitive } = await backgroundOf(session);
  return [...new Set([...sensitive, ...usersWordsIn(await recentEvidence(session.journal))])];
}

export function byId(shown: readonly Shown[]): Map<string, Shown> {
  return new Map(shown.map((each) => [each.id, each]));
}

/** Adds the events to the transcript, and the memories that they show to `shown`. */
export function noteShown(shown: Map<string, Shown>, transcript: Transcript, events: readonly JournalEvent[]): void {
  for (const event of events) {
    transcript.add(event);
    const note = ({ id, text }: Pick<RecalledMemory, "id" | "text">): void => {
      const isResult = event.type === "tool.finished" || shown.get(id)?.isResult;
      shown.set(id, { id, seq: event.seq, isResult, ...gistOf(fromShown(text)) });
    };
    if (event.type === "memory.recalled") event.memories.forEach(note);
    if (event.type !== "tool.finished" || !event.observation.ok) continue;
    const { data } = event.observation;
    const call = transcript.thread.run && findCall(transcript.thread.run, event.callId);
    if (call?.tool === "recall" && Array.isArray(data)) {
      for (const found of data) if (isJsonObject(found)) note({ id: String(found.id), text: String(found.text) });
    } else if (call?.tool === "remember" && isJsonObject(data) && typeof data.remembered === "string") {
      note({ id: data.remembered, text: String(data.as ?? call.input.text) });
    }
  }
}
