import { chainOf, toArray } from "./chain.ts";
import type { Withdrawal } from "./events.ts";
import type { Part } from "./messages.ts";
import { notes } from "./notes.ts";
import type { ThreadState } from "./state.ts";

/** Takes turns out of what the model sees. The thread's taint stays, and so does all that it was allowed. */
export function withdraw(thread: ThreadState, { from }: Withdrawal): ThreadState {
  return {
    ...thread,
    history: chainOf(toArray(thread.history).filter(({ seq }) => seq < from)),
    omittedImages: thread.omittedImages.filter(({ seq }) => seq < from),
    measured: undefined,
    inbox: [],
  };
}

/** What the model must still know of those turns. It joins the task, which no compaction drops. */
export function notesOnWithdrawal({ taint }: ThreadState, { writes, summarised }: Withdrawal): Part[] {
  const note = (text: string): Part => ({ type: "text", text, note: "runtime" });
  const lines = writes.map(({ tool, input, outcome, result }) => {
    return `- ${tool} ${input}: ${outcome === "done" ? "done" : "may have taken effect"}${result ? `. Result: ${result}` : ""}`;
  });
  const list = { ...note(lines.join("\n")), ...(taint.length > 0 && { untrusted: true, source: "earlier writes" }) };
  return [
    ...(summarised ? [note(notes.staleSummary)] : []),
    ...(writes.length > 0 ? [note(notes.standingWrites), list] : []),
  ];
}
