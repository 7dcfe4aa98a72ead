import { append, chainOf, toArray } from "./chain.ts";
import { withRun } from "./changes.ts";
import type { JournalEvent } from "./events.ts";
import { type Message, type Part, runtimeNote, type ToolCall } from "./messages.ts";
import { notes } from "./notes.ts";
import { toolMessage } from "./observation.ts";
import { addTaint, sourceOfEarlierReply, sourceOfPart, sourceOfResult } from "./policy/taint.ts";
import type { RunningThread } from "./state.ts";

/** Adds a message that was said before the thread began. It changes what the model sees and the taint, and allows nothing. */
export function addEarlier(thread: RunningThread, event: JournalEvent<"history.added">): RunningThread {
  const { message: earlier, runId, seq } = event;
  const adding = (message: Message, sources: readonly ReturnType<typeof sourceOfPart>[]): RunningThread => ({
    ...thread,
    history: append(thread.history, message),
    taint: sources.reduce(addTaint, thread.taint),
  });
  switch (earlier.role) {
    case "assistant": {
      const parts: Part[] = earlier.text ? [{ type: "text", text: earlier.text }] : [];
      const calls = earlier.calls.map(({ providerId, tool, input }, index): ToolCall => {
        const id = `0.${seq}.${index + 1}`;
        return { id, key: `${runId}:${id}`, providerId, tool, input };
      });
      // It may repeat any page that its model had read, whether or not that result came with it.
      return adding({ role: "assistant", parts, calls, seq }, [sourceOfEarlierReply(runId)]);
    }
    case "tool": {
      const call = nextUnanswered(thread);
      if (!call) return thread;
      const result = { observation: earlier.observation, shownChars: earlier.shownChars, untrusted: true, seq };
      return adding(toolMessage(call, result), [sourceOfResult(result, runId, call.id)]);
    }
    default: {
      const lead = earlier.role === "system" ? runtimeNote(notes.earlierSystem, seq).parts : [];
      const sources = earlier.parts.map((part) => sourceOfPart(part, runId));
      return adding({ role: "user", parts: [...lead, ...earlier.parts], seq }, sources);
    }
  }
}

function nextUnanswered({ history }: RunningThread): ToolCall | undefined {
  let [link, answered] = [history, 0];
  for (; link?.last.role === "tool"; link = link.rest) answered++;
  return link?.last.role === "assistant" ? link.last.calls[answered] : undefined;
}

/** Moves the task behind the earlier messages. It takes this event's `seq`, since compaction cuts the history by `seq`. */
export function endEarlier(thread: RunningThread, { seq }: JournalEvent<"history.ended">): RunningThread {
  const [task, ...earlier] = toArray(thread.history);
  if (task?.seq !== thread.run.taskSeq) return thread;
  // Some providers refuse a history that opens with the model's turn.
  const opening = earlier[0]?.role === "assistant" ? [runtimeNote(notes.opening, 0)] : [];
  return withRun({ ...thread, history: chainOf([...opening, ...earlier, { ...task, seq }]) }, { taskSeq: seq });
}
