import { type JournalEvent, type Observation, type Part, type ReadCall, Transcript } from "../../core/index.ts";
import type { Turn } from "../../runtime/history/read.ts";

export interface SaidCall extends ReadCall {
  /** Unique in the thread, and fit for any provider. */
  readonly id: string;
  /** Unset while the call is under way or waits. */
  observation?: Observation;
}

export type SaidTurn =
  | Exclude<Turn, { role: "assistant" }>
  | { readonly role: "assistant"; readonly text: string; readonly reasoning?: string; readonly calls: SaidCall[] };

/** All that was said in a thread, compacted or not, without replaced turns or what the runtime added for the model. */
export function turnsOf(events: readonly JournalEvent[]): SaidTurn[] {
  const turns: SaidTurn[] = [];
  const transcript = new Transcript();
  const ids = new Set<string>();
  /** Where each run's turns begin. */
  const starts = new Map<string, number>();
  /** The latest reply's. */
  let calls: SaidCall[] = [];
  const say = (parts: readonly Part[]): void => void (parts.length > 0 && turns.push({ role: "user", parts }));
  const reply = (seq: number, said: { text: string; reasoning?: string; calls?: readonly ReadCall[] }): void => {
    calls = (said.calls ?? []).map(({ providerId = "", tool, input }, index) => {
      const id = /^[\w-]{1,40}$/.test(providerId) && !ids.has(providerId) ? providerId : `call_${seq}_${index + 1}`;
      ids.add(id);
      return { id, tool, input };
    });
    const { text, reasoning } = said;
    if (text.trim() || calls.length > 0) turns.push({ role: "assistant", text, reasoning, calls });
  };
  for (const event of events) {
    const replaces = event.type === "run.started" ? event.replaces : undefined;
    const waiting = replaces ? [] : transcript.thread.inbox;
    transcript.add(event);
    if (replaces) turns.length = starts.get(replaces.runId) ?? turns.length;
    if (event.type === "run.started") starts.set(event.runId, turns.length);
    if (event.type === "step.started" || (event.type === "run.started" && !event.fromInbox)) say(waiting);
    if (event.type === "run.started") say(event.input);
    else if (event.type === "history.ended") {
      turns.push(...turns.splice(0, 1));
      starts.set(event.runId, turns.length - 1);
    } else if (event.type === "model.interrupted" || (event.type === "model.replied" && !event.fault))
      reply(event.seq, event);
    else if (event.type === "history.added" && event.message.role === "assistant") reply(event.seq, event.message);
    else if (event.type === "history.added" && "parts" in event.message) turns.push(event.message);

    const result = transcript.observations.get(event.seq);
    if (!result) continue;
    const call =
      "callId" in event ? calls[Number(event.callId.split(".")[1]) - 1] : calls.find((each) => !each.observation);
    if (call) call.observation = result.observation;
  }
  say(transcript.thread.inbox);
  return turns;
}
